//! Asking for a page only if it has changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::TryStreamExt;
use webtraverser::{InspectError, Inspector, Page, async_trait};

use crate::support::*;

on_both_stores!(
    an_unchanged_site_gives_the_same_report_without_a_download,
    a_change_shows_at_once_whichever_page_it_is_on,
    records_stand_on_304_only_if_every_inspector_says_so,
);

async fn an_unchanged_site_gives_the_same_report_without_a_download(store: &TestStore) {
    let site = editable([
        ("/", page("<link rel=stylesheet href=s.css><a href=old#nope>x</a><a href=gone>y</a>")),
        ("/s.css", file("text/css", "a { background: url(a.png), url(b.png) }")),
        ("/a.png", file("image/png", "png")),
        ("/old", redirect(301, "/new")),
        ("/new", links(["deep#here"])),
        ("/deep", page("<p id=here>")),
    ])
    .await;
    let first = report(store.auditor(&site)).await;
    assert_eq!((first.findings.len(), site.take_downloads().len()), (4, 5));
    for _ in 0..2 {
        let again = report(store.auditor(&site)).await;
        assert_eq!((again, site.take_downloads()), (aged(&first), vec![]));
    }
}

async fn a_change_shows_at_once_whichever_page_it_is_on(store: &TestStore) {
    let site = editable([
        ("/", links(["a#part", "b", "c", "moved"])),
        ("/a", page("<p id=part>")),
        ("/b", links(["under-b"])),
        ("/moved", redirect(302, "/a")),
    ])
    .await;
    assert_eq!(
        findings(&report(store.auditor(&site)).await),
        ["broken http_status /c", "broken http_status /under-b"]
    );
    site.take_downloads();
    site.set("/a", page("<p id=renamed>"));
    site.set("/b", status(404));
    site.set("/c", page(""));
    site.set("/moved", redirect(301, "/a"));
    assert_eq!(
        findings(&report(store.auditor(&site)).await),
        [
            "broken missing_fragment /a#part",
            "broken http_status /b",
            "warning permanent_redirect /moved"
        ]
    );
    assert!(!site.take_downloads().contains(&"/".into()));
}

struct Paths;

#[async_trait]
impl Inspector for Paths {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        Ok(page.emit(page.url().path())?)
    }

    fn records_stand(&self) -> bool {
        true
    }
}

async fn records_stand_on_304_only_if_every_inspector_says_so(store: &TestStore) {
    let site = editable([("/", links(["a"])), ("/a", page(""))]).await;
    let declared = || store.crawler(&site).recheck_after(millis(0)).inspector(Paths);
    let with_closure = || declared().inspect(|_| async { Ok(()) });
    let mut seen = Vec::new();
    for builder in [with_closure(), with_closure(), declared(), declared()] {
        let crawler = builder.build().await.unwrap();
        let tally = crawler.start().await.unwrap().tally;
        let records: Vec<_> = crawler.records().try_collect().await.unwrap();
        seen.push((site.take_downloads().len(), tally.unchanged, records.len()));
    }
    assert_eq!(seen, [(2, 0, 2), (2, 0, 2), (2, 0, 2), (0, 2, 2)]);
}

#[tokio::test]
async fn a_date_serves_too_and_a_file_put_back_to_an_older_one_is_noticed() {
    let is_put_back = Arc::new(AtomicBool::new(false));
    let flag = is_put_back.clone();
    let site = serve(move |request| {
        let (reply, date) = match flag.load(Ordering::SeqCst) {
            _ if request.target != "/" => return status(404),
            false => (page(""), "Tue, 02 Jan 2001 00:00:00 GMT"),
            true => (links(["gone"]), "Mon, 01 Jan 2001 00:00:00 GMT"),
        };
        let is_conditional = request.headers.contains_key("if-modified-since");
        if is_conditional { status(304) } else { reply }.header("Last-Modified", date)
    })
    .await;
    let store = TestStore::sqlite().await;
    report(store.auditor(&site)).await;
    assert_eq!(run(store.auditor(&site)).await.tally.unchanged, 1);
    is_put_back.store(true, Ordering::SeqCst);
    assert_eq!(findings(&report(store.auditor(&site)).await), ["broken http_status /gone"]);
}

#[tokio::test]
async fn a_server_that_chokes_on_conditions_has_no_broken_page() {
    let site = serve(|request| match request.headers.get("if-none-match") {
        Some(_) => status(412),
        None if request.target == "/" => page("").header("ETag", "\"1\""),
        None => status(404),
    })
    .await;
    let store = TestStore::sqlite().await;
    for _ in 0..2 {
        assert_eq!(report(store.auditor(&site)).await.summary.ok, 1);
    }
}

#[tokio::test]
async fn a_soft_404_is_judged_again_when_the_site_answers_otherwise_for_what_is_not_there() {
    let catches_all = Arc::new(AtomicBool::new(true));
    let flag = catches_all.clone();
    let site = serve(move |request| match request.target.as_str() {
        "/" => links(["old"]),
        "/landing" if request.headers.contains_key("if-none-match") => status(304),
        "/landing" => page("Welcome").header("ETag", "\"1\""),
        other if other == "/old" || flag.load(Ordering::SeqCst) => redirect(302, "/landing"),
        _ => status(404),
    })
    .await;
    let store = TestStore::sqlite().await;
    assert_eq!(findings(&report(store.auditor(&site)).await), ["warning soft_404 /old"]);
    catches_all.store(false, Ordering::SeqCst);
    assert!(report(store.auditor(&site)).await.findings.is_empty());
}
