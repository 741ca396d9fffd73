//! Pages that would cost an inspector superlinear time or memory, and pages that are merely large.

use serde_json::{Value, json};
use webtraverser::scraper::Selector;
use webtraverser::{NoteKind, Page, Select};

use crate::support::*;

on_both_stores!(
    a_refused_page_keeps_its_records_and_is_reported,
    large_previous_visits_are_loaded_a_few_at_a_time_and_none_is_lost,
);

async fn a_refused_page_keeps_its_records_and_is_reported(store: &TestStore) {
    let event = json!({ "@type": "Event", "name": "Fair", "startDate": "2041-05-12" });
    let markup = format!("<h1>Title</h1><script type=application/ld+json>{event}</script>");
    let site = editable([("/", page(&markup))]).await;
    let options = "--events --select title=h1 --recheck-after 0 -f json";
    let command = store.command(&format!("crawl {} {options}", site.url("/")));
    let expected = command.expect(0).await.json();
    assert_eq!(expected.as_array().unwrap().len(), 2);

    site.set("/", page(markup.replace("Title", "Other") + &"<div>".repeat(60_000)));
    let finished = command.expect(0).await;
    assert_eq!(finished.json(), expected);
    assert!(finished.err.contains("refused") && finished.err.contains("4096"), "{}", finished.err);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_library_inspector_emits_nothing_from_the_empty_tree_of_a_refused_page() {
    let site = site([("/", page("<h1>Title</h1>".to_owned() + &"<div>".repeat(60_000)))]).await;
    let count_headings = |page: Page| async move {
        Ok(page.emit(page.dom().select(&Selector::parse("h1").unwrap()).count())?)
    };
    let store = TestStore::sqlite().await;
    let summary = run(store.crawler(&site).inspect(count_headings)).await;
    let harvest = summary.harvest.as_ref().unwrap();
    assert_eq!((harvest.records.total, harvest.notes[0].kind), (0, NoteKind::Refused));
    assert!(!summary.is_degraded());
}

/// The number of records that `select` takes from `markup`, or the message of its refusal.
async fn count_records(select: Select, markup: String) -> Result<usize, String> {
    let (site, store) = (site([("/", page(markup))]).await, TestStore::sqlite().await);
    let harvest = run(store.crawler(&site).inspector(select)).await.harvest.unwrap();
    harvest.notes.first().map_or(Ok(harvest.records.total), |note| {
        assert_eq!((note.kind, harvest.records.total), (NoteKind::Refused, 0));
        Err(note.message.clone())
    })
}

fn select_items(item: &str, field: &str) -> Select {
    Select::default().for_each(item).unwrap().field("value", field).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn positional_selectors_stay_within_the_linear_budget_on_a_large_table() {
    let table = format!("<table>{}", "<tr><td>a<td>b".repeat(20_000));
    for field in ["tr:nth-child(odd) > td", "table:has(td) tr:nth-last-child(even) td"] {
        assert_eq!(count_records(select_items("tr", field), table.clone()).await, Ok(10_000));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn quadratic_matching_and_repeated_text_are_refused() {
    let nested_blanks = "<div>".repeat(1000) + &" ".repeat(100_000);
    for (select, markup, expected) in [
        (select_items("h2 ~ p", ""), "<p>text".repeat(20_000), "steps"),
        (select_items("div", ""), nested_blanks, "steps"),
        (select_items("body", "div"), "<div>".repeat(100) + &"x".repeat(100_000), "4 MiB"),
    ] {
        let message = count_records(select, markup).await.unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_deepest_accepted_tree_does_not_overflow_the_stack() {
    let markup = "<span>".repeat(4000) + "<i>text";
    assert_eq!(count_records(select_items("body:has(i)", "i"), markup).await, Ok(1));
}

/// The bodies come to 576 MiB. Peak memory is read from `/proc`.
#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn large_bodies_are_not_in_memory_at_once() {
    let body = format!("<p id=end>Text<!--{}-->", "x".repeat(24 << 20));
    let large_pages = serve(move |_| page(&body).after(millis(500))).await;
    let urls = (0..24).map(|index| large_pages.url_as(&format!("host{index}"), "/#end"));
    let site = site([("/", links(urls))]).await;
    let command = Command::new(&format!("audit {} --timeout 50 -f json", site.url("/")));
    let child = command.spawn();
    let status_path = format!("/proc/{}/status", child.id().unwrap());
    let read_peak_kib = || {
        let status = std::fs::read_to_string(&status_path).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<usize>().ok()
    };
    let track_peak = async {
        let mut peak_kib = 0;
        while let Some(current) = read_peak_kib() {
            peak_kib = current;
            tokio::time::sleep(millis(10)).await;
        }
        peak_kib
    };
    let (finished, peak_kib) = tokio::join!(Finished::of(child), track_peak);
    assert_eq!(finished.json()["summary"]["ok"], Value::from(25), "{finished:#?}");
    assert!((24 << 10..350 << 10).contains(&peak_kib), "{peak_kib} KiB");
}

async fn large_previous_visits_are_loaded_a_few_at_a_time_and_none_is_lost(store: &TestStore) {
    let site = hub(12, |request| page(&request.target)).await;
    let emit = |page: Page| async move { Ok(page.emit(page.url().path().repeat(1 << 20))?) };
    let crawler = store.crawler(&site).inspect(emit).build().await.unwrap();
    let first = crawler.start().await.unwrap();
    site.take_targets();
    let second = crawler.start().await.unwrap();
    assert_eq!((first.tally.visited, second.tally.visited, site.requests().len()), (13, 13, 0));
    assert_eq!(second.harvest.unwrap().records.total, 13);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_page_behind_a_redirect_is_read() {
    let large_page = page(format!("<!--{}--><a href=gone>link</a>", "x".repeat(3 << 20)));
    let site = site([("/", redirect(302, "/home")), ("/home", large_page)]).await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /gone"]);
}
