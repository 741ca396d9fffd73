use serde_json::json;

use super::*;
use crate::link::Redirect;
use crate::store::{Entry, Note, NoteKind, Role, Visit};

fn visit(path: &str) -> Visit {
    let (url, host) = (format!("http://s{path}"), String::new());
    let entry = Entry {
        url,
        host,
        from: None,
        depth: 0,
        wave: 0,
        role: Role::Link,
        second_look: false,
        charset: None,
    };
    Visit::begin(&entry, RunId(1))
}

/// A page, from "/path: event, event". An event is its name and its day in May, and may have
/// ">url", "@place", "<previous day" and "!status".
fn page(text: &str) -> Visit {
    let (path, events) = text.split_once(": ").unwrap();
    let record = |event: &str| {
        let words: Vec<_> = event.split(' ').collect();
        let marked = |mark| words.iter().find_map(|word| word.strip_prefix(mark));
        json!({
            "name": words[0], "startDate": format!("2031-05-{}", words[1]), "url": marked('>'), "location": marked('@'),
            "previousStartDate": marked('<').map(|day| format!("2031-05-{day}")), "eventStatus": marked('!'),
        })
    };
    Visit { records: events.split(", ").map(record).collect(), ..visit(path) }
}

fn events_of(visits: impl IntoIterator<Item = Visit>) -> Vec<sighting::Sighting> {
    let mut survey = Survey::default();
    visits.into_iter().for_each(|visit| survey.add(visit));
    merge::one_for_each_event(survey.finish().0)
}

/// Each event that stands, as its name, its day and its page. The order of the pages must not matter.
fn merged(pages: &[&str]) -> String {
    let describe = |event: &sighting::Sighting| {
        let path =
            pages.iter().map(|text| page(text).url).find(|url| digest(url) == event.origin.0);
        format!("{} {} {}", event.title, &event.start.to_string()[8..], &path.unwrap()[8..])
    };
    let events = events_of(pages.iter().map(|text| page(text)));
    assert!(events == events_of(pages.iter().rev().map(|text| page(text))));
    let mut lines: Vec<_> = events.iter().map(describe).collect();
    lines.sort();
    lines.join(", ")
}

#[test]
fn an_event_on_several_pages_is_one_and_its_own_page_wins() {
    for (pages, expected) in [
        (&["/: A 01 >/a, B 02 >/b", "/a: A 01T19:00"][..], "A 01T19:00 /a, B 02 /"),
        // The list is stale, or spells the name or the address its own way.
        (&["/: A 01 >/a", "/2: A 08 >/a", "/a: A 08 >/a"], "A 08 /a"),
        (&["/: Short 01 >https://www.s/a/?utm_source=list#top", "/a: Long 01"], "Long 01 /a"),
        (&["/: A 01 >/a", "/a: POSTPONED:A 08"], "POSTPONED:A 08 /a"),
        // Its page points on to a shop, or was reached with a query.
        (&["/: A 01 >/a, B 02", "/a: A 08 >//t/1"], "A 08 /a, B 02 /"),
        (&["/: A 01 >/a", "/a?from=list: A 08 >/a"], "A 08 /a?from=list"),
        (
            &[
                "/: A 02T00:30Z, B 03",
                "/a: A 01T20:30-04:00 @Hall,9000,Ghent, A 01T20:30-04:00 @Hall,Ghent,9000",
            ],
            "A 01T20:30-04:00 /a, B 03 /",
        ),
        (&["/: Jazz 01 >/a @Online", "/a: Jazz-2031 01 @Zoom"], "Jazz-2031 01 /a"),
        (
            &["/: New:A 01T19:00 >/a", "/2: A-(free) 01T19:00 >/a", "/a: A 01T19:00"],
            "A 01T19:00 /a",
        ),
        // No URL ties them.
        (
            &["/: A 01 @Dock, B 01", "/2: A 01 @Dock-Centre, C 01, D 01"],
            "A 01 /, B 01 /, C 01 /2, D 01 /2",
        ),
        (&["/: A 01 @Dock, B 01", "/a: A 01 @Dock,Room-2"], "A 01 /a, B 01 /"),
        (&["/: A 01 @The-Hall-Ghent, B 01", "/a: A 01 @Hall,Ghent"], "A 01 /a, B 01 /"),
        (&["/: A 01 @Hall, B 01", "/a: a 01T19:00 @Hall,Ghent"], "B 01 /, a 01T19:00 /a"),
        (&["/: A 01 >//t/1, B 01", "/a: A 01 >//t/1"], "A 01 /a, B 01 /"),
        (&["/: A 01 >//t/1, B 01", "/a: A 08 <01 >//t/1"], "A 08 /a, B 01 /"),
        // Two syntaxes on one page, a sidebar, and a page under two URLs.
        (
            &["/a: A 01, A 01T19:00, B 02 >/b", "/b: B 02, A 01 >/a", "/a?x: A 01 >/a"],
            "A 01T19:00 /a, B 02 /b",
        ),
        (&["/en: A 01 >/en @Hall", "/de: A 01 >/de @Hall !cancelled"], "A 01 /de"),
    ] {
        assert_eq!(merged(pages), expected);
    }
}

#[test]
fn namesakes_and_the_dates_of_a_series_are_several() {
    for (pages, expected) in [
        (
            &["/: A 01 >/a", "/a: A 01T14:00, A 01T19:00, A 08"][..],
            "A 01T14:00 /a, A 01T19:00 /a, A 08 /a",
        ),
        (&["/: A 01 @Room-1, A 01 @Room-12"], "A 01 /, A 01 /"),
        (&["/: A 01 @Studio, A 01 @Studio-2"], "A 01 /, A 01 /"),
        (&["/: A 01 @Studio,Lane-2, A 01 @Studio-2,Lane-2"], "A 01 /, A 01 /"),
        (
            &["/: A 01 @Hall, B 02", "/2: A 01 @Small-Hall, C 03"],
            "A 01 /, A 01 /2, B 02 /, C 03 /2",
        ),
        (&["/: A 01 @Studio, A 01 @Studio(2), A 01 @Studio,Room-3"], "A 01 /, A 01 /, A 01 /"),
        (
            &["/: A 01 @Dock,Studio, B 02", "/2: A 01 @Dock,Studio-II, C 03"],
            "A 01 /, A 01 /2, B 02 /, C 03 /2",
        ),
        // Parts of an open day give its page.
        (
            &["/x: A 01T10:00 >/day", "/y: B 01T10:00 >/day", "/day: Day 01T10:00"],
            "A 01T10:00 /x, B 01T10:00 /y, Day 01T10:00 /day",
        ),
        (
            &["/: A 01T10:00 >/day, B 01T11:00 >/day", "/day: Day 01T10:00"],
            "A 01T10:00 /, B 01T11:00 /, Day 01T10:00 /day",
        ),
        (
            &["/: A 01T10:00 >/day, B 01T10:00 >/day", "/day: Day 01T10:00"],
            "A 01T10:00 /, B 01T10:00 /, Day 01T10:00 /day",
        ),
        (
            &["/: A 01T10:00 >/day @Lab", "/day: Day 01T10:00 @Campus"],
            "A 01T10:00 /, Day 01T10:00 /day",
        ),
        (&["/x: A 01 >/x", "/y: A 01 >/y"], "A 01 /x, A 01 /y"),
        // Its page shows only the next date.
        (&["/: A 01 >/a, A 08 >/a, A 15 >/a", "/a: A 01"], "A 01 /a, A 08 /, A 15 /"),
        (&["/: A 01T14:00 >/a, A 01T19:00 >/a", "/a: A 01T14:00"], "A 01T14:00 /a, A 01T19:00 /"),
        (&["/x: A 01 @Library", "/y: A 01 @Library-Annex"], "A 01 /x, A 01 /y"),
        (&["/: A 01 >/, B 01 >/", "/?page=2: A 08 >/"], "A 01 /, A 08 /?page=2, B 01 /"),
        (&["/all: Gala 09 >/f#gala", "/f: Fest 01"], "Fest 01 /f, Gala 09 /all"),
        // All of a venue's events give its home page, which has the next one.
        (&["/all: A 01 >/, B 02 >/, C 03 >/", "/: A 01"], "A 01 /, B 02 /all, C 03 /all"),
        // A festival's acts give the festival's page, and one begins with it.
        (
            &["/all: Act 01T19:00 >/f, Other 01T21:00 >/f", "/f: Fest 01"],
            "Act 01T19:00 /all, Fest 01 /f, Other 01T21:00 /all",
        ),
    ] {
        assert_eq!(merged(pages), expected);
    }
}

#[test]
fn its_own_page_wins_through_a_redirect_and_without_a_date() {
    let mut moved = visit("/old");
    moved.outcome.redirects.push(Redirect { status: 301, to: "http://s/a".into() });
    let record = Some(json!({ "name": "B", "eventStatus": "EventPostponed" }));
    let put_off = Visit {
        notes: Some(vec![Note { kind: NoteKind::LeftOut, message: String::new(), record }]),
        ..visit("/b")
    };
    let events = events_of([page("/: A 01 >/old, B 03 >/b"), moved, page("/a: A 02"), put_off]);
    let gist: Vec<_> =
        events.iter().map(|event| (event.start.day.day(), event.overruled)).collect();
    assert_eq!(gist, [(2, None), (3, Some(crate::events::Status::Postponed))]);
}

/// The events added, changed and removed from one list to the next, on the 5th of May.
fn changes(before: &[&str], after: &[&str]) -> [usize; 3] {
    let (now, mut harvest) =
        (Seen { run_number: 1, at: "2031-05-05T12:00Z".parse().unwrap() }, Harvest::default());
    let mut trace = |known, pages: &[&str]| {
        lineage::trace(known, events_of(pages.iter().map(|text| page(text))), now, &mut harvest)
    };
    let known = trace(Vec::new(), before).to_write;
    trace(known, after);
    [harvest.events.added, harvest.events.changed, harvest.events.removed]
}

#[test]
fn an_event_that_changes_is_still_that_event() {
    for (before, after) in [
        (&["/a: A 10"][..], &["/a: A 20"][..]),
        (&["/a: A 01"], &["/a: Renamed 20 @Elsewhere"]),
        (&["/a: A 10 >/a"], &["/b: A 10 >/b"]),
        (&["/a: A 10, A 17, A 24"], &["/a: A 10, A 18, A 24"]),
        (&["/a: A 01, A 17"], &["/a: A 17, A 24 <01"]),
        (&["/: A 10, B 11", "/2: C 12, D 13"], &["/: B 11, C 12", "/2: D 13, A 20"]),
        (&["/: A 10T19:00 @Hall, B 11"], &["/: Renamed 10T19:00 @Hall, B 11"]),
        (&["/: A 10, B 11"], &["/: A 10, B 11", "/a: A 10T19:00 @Hall"]),
        // The last page of a list has only it.
        (&["/: B 11, C 12", "/2: A 20"], &["/: A 10, B 11", "/2: C 12"]),
    ] {
        assert_eq!(changes(before, after), [0, 1, 0], "{before:?} to {after:?}");
    }
}

#[test]
fn one_that_takes_anothers_place_is_not() {
    for (before, after) in [
        (&["/a: A 01, A 08"][..], &["/a: A 08, A 15"][..]),
        (&["/a: A 05T09:00Z, A 12T09:00Z"], &["/a: A 12T09:00Z, A 19T09:00Z"]),
        (&["/x: A 10 >/x"], &["/y: A 17 >/y"]),
        (&["/: A 10, B 11"], &["/: C 10, B 11"]),
        (&["/: A 01, B 11"], &["/: A 08, B 11"]),
    ] {
        assert_eq!(changes(before, after), [1, 0, 1], "{before:?} to {after:?}");
    }
}

#[test]
fn the_dates_of_a_series_keep_their_days_when_their_time_changes() {
    let seen = Seen { run_number: 1, at: "2031-05-01T00:00Z".parse().unwrap() };
    let mut harvest = Harvest::default();
    let known = lineage::trace(
        Vec::new(),
        events_of([page("/a: A 12T19:00, A 13T19:00")]),
        seen,
        &mut harvest,
    );
    lineage::trace(known.to_write, events_of([page("/a: A 13T20:00")]), seen, &mut harvest);
    assert_eq!(harvest.removed[0].start_date, "2031-05-12T19:00");
}

#[test]
fn an_open_day_in_a_thousand_places_is_a_thousand_events() {
    let list: Vec<_> = (0..1000).map(|n| format!("Open 01 @Room-{n}")).collect();
    let pages = ["/1", "/2"].map(|path| page(&format!("{path}: {}", list.join(", "))));
    assert_eq!(events_of(pages).len(), 1000);
}

/// Subscribers' calendars hold these UIDs, which hash the JSON of `Place`.
#[test]
fn new_uids_match_format_1() {
    let pages = [
        "/series: Yoga 01T09:00 @Studio-2, Yoga 08T09:00 @Studio-2",
        "/list: Talk 02, Film 03 >/film, Act 04 >/festival, Choir 04 >/festival",
    ];
    let seen = Seen { run_number: 1, at: jiff::Timestamp::UNIX_EPOCH };
    let events = events_of(pages.map(page));
    let stored = lineage::trace(Vec::new(), events, seen, &mut Harvest::default()).to_write;
    let uids: Vec<_> = stored.iter().map(|event| event.uid.as_str()).collect();
    let expected = [
        "8733046759e2d605",
        "5fbd945a9e1d3a02",
        "b5567236b855d5ad",
        "e594a53a5021f907",
        "514bb8f944bba70a",
        "ddc454b8989a9a62",
    ];
    assert_eq!(uids, expected.map(|hash| format!("{hash}@webtraverser")));
}
