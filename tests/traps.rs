//! Endless families of URLs are cut, and long finite ones are not.

use crate::support::*;

/// Audits a site whose home page links to `entrance`, and returns the findings and the number of
/// requests. `answer` gets each other target, with the number at its end.
async fn audit_family(
    entrance: &'static str,
    answer: impl Fn(&str, i64) -> Reply + Send + Sync + 'static,
) -> (Vec<String>, usize) {
    let site = serve(move |request| match request.target.as_str() {
        "/" => links([entrance]),
        other if other == "/robots.txt" || other == "/gone" || other.contains("webtraverser") => {
            status(404)
        }
        other => answer(
            other,
            other.rsplit(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap_or(0),
        ),
    })
    .await;
    let report = audit_with(&site.url("/"), |settings| settings.max_total_links = Some(6000)).await;
    assert!(report.summary.complete, "a cut leaves the run complete");
    (findings(&report), site.requests().len())
}

fn token() -> String {
    format!("{:032x}", fastrand::u128(..))
}

#[tokio::test]
async fn a_calendar_is_cut_after_its_last_event_and_the_way_in_is_named() {
    let site =
        serve(|request| match request.target.strip_prefix("/cal?y=").map(str::parse::<i64>) {
            Some(Ok(2130)) => page(format!("Jubilee {}", anchors(["/gone", "?y=2131"]))),
            Some(Ok(year)) => page(format!(
                "No events in {year} {}",
                anchors([year - 1, year + 1].map(|year| format!("?y={year}")))
            )),
            _ if request.target == "/" => page("\n<a href=/cal?y=2030>Calendar</a>"),
            _ => status(404),
        })
        .await;
    let store = TestStore::sqlite().await;
    let auditor = || store.auditor(&site).recheck_after(millis(600_000));
    let first = report(auditor()).await;
    assert_eq!(findings(&first), ["warning trap /cal?y=2030", "broken http_status /gone"]);
    let [way_in] = &first.findings[0].referrers[..] else { panic!("{first:?}") };
    assert_eq!(
        (target(&way_in.page), way_in.line, way_in.text.as_str()),
        ("/", Some(2), "Calendar")
    );
    assert!(site.take_targets().len() < 1000);
    assert_eq!(
        findings(&report(auditor()).await),
        findings(&first),
        "also when the visits are reused"
    );
}

#[tokio::test]
async fn a_calendar_with_days_views_and_a_login_link_is_cut() {
    let (found, requests) =
        audit_family("/month/2030?n=500", |target, number| match target.starts_with("/month") {
            true => {
                let days = (10..40).map(|day| format!("/day/2030-{day}/{number}"));
                let others = [
                    format!("?n={}", number + 1),
                    format!("?view=list&n={number}"),
                    format!("/login?next={}", target.replace('&', "%26")),
                ];
                page(format!(
                    "{} {}",
                    ["March", "April", "May"][number as usize % 3],
                    anchors(days.chain(others))
                ))
            }
            false => page("Nothing here"),
        })
        .await;
    assert_eq!(found[0], "warning trap /month/2030?n=500");
    assert!(requests < 2000, "{requests}");
}

#[tokio::test]
async fn session_ids_are_cut_whether_or_not_their_name_is_known() {
    for (parameter, length) in [(";jsessionid=", 32), ("?s=", 32), ("?s=", 8), ("/", 12)] {
        let (found, requests) = audit_family("/start", move |target, _| {
            let pages = ["/a", "/b", "/c", "/d", "/e"]
                .map(|name| format!("{name}{parameter}{}", &token()[..length]));
            page(format!(
                "Page {} {}",
                &target[..2],
                anchors(pages.into_iter().chain(["/gone".into()]))
            ))
        })
        .await;
        assert!(
            found.contains(&"broken http_status /gone".into())
                && found.len() == 2
                && found[0].starts_with("warning trap /"),
            "{found:?}"
        );
        assert!(requests < 300, "{requests}");
    }
}

#[tokio::test]
async fn circles_through_redirects_and_other_families_are_cut() {
    let redirected = audit_family("/go/1", |target, number| match target.starts_with("/go") {
        true => redirect(302, &format!("/show?n={number}")),
        false => links([format!("/go/{}", number + 1)]),
    });
    let alternating = audit_family("/go/1", |target, number| match target.starts_with("/go") {
        true => links([format!("/back/{number}")]),
        false => links([format!("/go/{}", number + 1)]),
    });
    for (found, requests) in <[_; 2]>::from(tokio::join!(redirected, alternating)) {
        assert!(
            found.len() == 1 && found[0].starts_with("warning trap") && requests < 1000,
            "{found:?} {requests}"
        );
    }
}

#[tokio::test]
async fn worthless_new_urls_keep_no_trap_alive() {
    let (found, requests) = audit_family("/list?n=1", |target, number| match &target[..3] {
        "/li" => links([
            format!("?n={}", number + 1),
            format!("/s.css?v={}", token()),
            format!("/feed/{number}"),
            format!("/print?o={number}"),
            format!("/dead/{number}"),
        ]),
        "/de" => status(404),
        "/s." => file("text/css", "p {}"),
        "/fe" => file("application/rss+xml", "<rss/>"),
        _ => page(format!("Nothing, says request {}", token())),
    })
    .await;
    assert!(
        found.last().unwrap() == "warning trap /list?n=1" && requests < 1000,
        "{found:?} {requests}"
    );
}

#[tokio::test]
async fn an_archive_of_dated_pictures_is_crawled_whole() {
    let (found, _) =
        audit_family("/2020/05/1", |target, number| match (target.ends_with(".png"), number) {
            (true, _) => file("image/png", "the same length"),
            (false, 600) => links(["/gone"]),
            (false, _) => page(format!("<img src={number}.png><a href={}>Next</a>", number + 1)),
        })
        .await;
    assert_eq!(found, ["broken http_status /gone"]);
}

#[tokio::test]
async fn paths_that_stack_up_are_cut() {
    for hrefs in [&["www.other.test/"][..], &["a/", "b/", "c/", "d/", "e/", "f/", "g/", "h/"]] {
        let (found, requests) = audit_family("/ev/", move |target, _| {
            page(format!("You are at {} {}", target.len(), anchors(hrefs)))
        })
        .await;
        assert!(found.len() == 1 && found[0].starts_with("warning trap /ev/"), "{found:?}");
        assert!(requests < 1000, "{requests}");
    }
}

#[tokio::test]
async fn a_long_archive_is_crawled_whole() {
    let next = |number: i64| {
        if number < 2100 { format!("/news?page={}", number + 1) } else { "/gone".into() }
    };
    let own_words = audit_family("/news?page=1000", move |_, number| {
        page(spell_number(number) + &anchors([next(number)]))
    });
    let own_stories =
        audit_family("/news?page=1000", move |target, number| match target.starts_with("/news") {
            true => links([format!("/story/{number}"), next(number)]),
            false => page(format!("Story {number}")),
        });
    for (found, _) in <[_; 2]>::from(tokio::join!(own_words, own_stories)) {
        assert_eq!(found, ["broken http_status /gone"]);
    }
}

#[tokio::test]
async fn finite_sites_that_differ_only_in_numbers_are_crawled_whole() {
    type Body = fn(i64) -> String;
    let bodies: [Body; 3] = [
        |number| format!("<h1>Page {number}</h1><img src=/scans/{number:04}.jpg>"),
        |number| (1..5).map(|hour| format!("<p>{} cm", number * hour * 37 % 911)).collect(),
        |number| {
            let event = r#"{"@type": "Event", "name": "Tour", "startDate": "YEAR-05-01"}"#;
            let event = event.replace("YEAR", &(2100 + number).to_string());
            format!("<script type=application/ld+json>{event}</script>")
        },
    ];
    for body in bodies {
        let site = serve(move |request| match request.target.strip_prefix("/?n=") {
            Some("600") => page("End"),
            Some(number) => {
                let number: i64 = number.parse().unwrap();
                page(body(number) + &anchors([format!("?n={}", number + 1)]))
            }
            None => status(404),
        })
        .await;
        let store = TestStore::sqlite().await;
        let crawler =
            webtraverser::Traverser::builder([site.url("/?n=1")]).store(store.store.clone());
        let summary = run(crawler.inspector(webtraverser::Events)).await;
        assert_eq!((summary.tally.ok, summary.traps.len()), (600, 0), "{}", body(1));
    }
}

#[tokio::test]
async fn teasers_counters_and_day_numbers_keep_no_calendar_alive() {
    let (found, request_count) = audit_family("/month?n=1", |target, number| {
        if !target.starts_with("/month") {
            return page(format!("Story {}", spell_number(number)));
        }
        let mut random = fastrand::Rng::with_seed(number.cast_unsigned());
        let teasers: String = (0..3)
            .map(|_| random.i64(0..20))
            .map(|story| format!("<a href=/story/{story}>{}</a>", spell_number(story)))
            .collect();
        let days: String = (1..=28 + number % 4).map(|day| format!("<td>{day}")).collect();
        let footer = format!("<p>Visitor {}, made in 0.{:03} s", random.u32(5000..), random.u8(..));
        page(format!(
            "<table>{days}</table>{teasers}{footer}{}",
            anchors([format!("?n={}", number + 1)])
        ))
    })
    .await;
    assert_eq!(found, ["warning trap /month?n=1"]);
    assert!(request_count < 600, "{request_count}");
}
