//! What one run takes from the run before.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use futures_util::TryStreamExt;
use webtraverser::{Event, Page};

use crate::support::*;

on_both_stores!(
    a_second_crawl_requests_only_failures_until_a_reset,
    an_audit_always_asks_its_own_site,
    a_page_that_fails_keeps_its_links_and_records_until_it_is_gone,
);

async fn a_second_crawl_requests_only_failures_until_a_reset(store: &TestStore) {
    let site = site([
        ("/", links(["moved"])),
        ("/moved", redirect(301, "/a")),
        ("/a", links(["b", "gone"])),
        ("/b", page("")),
    ])
    .await;
    let all = ["/", "/a", "/b", "/gone", "/gone", "/moved"];
    let crawl = store.command(&format!("crawl {}", site.url("/")));
    let first = crawl.expect(0).await;
    assert_eq!(site.take_targets(), all);

    let second = crawl.expect(0).await;
    assert_eq!((site.take_targets(), second.out), (vec!["/gone".into(); 2], first.out));
    assert!(second.err.contains("not requested again: 4;"));

    crawl.clone().args(["--recheck-after", "0"]).expect(0).await;
    assert_eq!(site.take_targets(), all);
    store.command(&format!("reset {}", site.url("/"))).expect(0).await;
    crawl.expect(0).await;
    assert_eq!(site.take_targets(), all);
}

async fn an_audit_always_asks_its_own_site(store: &TestStore) {
    let other = site([("/p", page(""))]).await;
    let site = site([("/", links([other.url_as("other", "/p#nope")]))]).await;
    let (first, second) = (report(store.auditor(&site)).await, report(store.auditor(&site)).await);
    assert_eq!(
        (findings(&second), &second),
        (vec!["warning missing_fragment /p#nope".into()], &aged(&first))
    );
    assert_eq!((site.requests().len(), other.requests().len()), (2, 1));
}

async fn a_page_that_fails_keeps_its_links_and_records_until_it_is_gone(store: &TestStore) {
    let code = Arc::new(AtomicU16::new(200));
    let list_status = code.clone();
    let site = serve(move |request| match request.target.as_str() {
        "/" => links(["list"]),
        "/list" => links(["item"]).with_status(list_status.load(Ordering::SeqCst)),
        _ => page(""),
    })
    .await;
    let inspector = |page: Page| async move {
        if page.status() == 200 {
            page.emit(page.url().path())?;
        }
        Ok(())
    };
    let crawler =
        store.crawler(&site).recheck_after(millis(0)).inspect(inspector).build().await.unwrap();
    for (status, expected) in
        [(200, &["/", "/item", "/list"][..]), (501, &["/", "/item", "/list"]), (404, &["/"])]
    {
        code.store(status, Ordering::SeqCst);
        crawler.start().await.unwrap();
        let mut records: Vec<_> =
            crawler.records().map_ok(|record| record.value).try_collect().await.unwrap();
        records.sort_by_key(ToString::to_string);
        assert_eq!(records, expected, "{status}");
    }
}

#[tokio::test]
async fn being_seen_again_does_not_move_the_window() {
    let (site, store, log) =
        (site([("/", page("Home"))]).await, TestStore::sqlite().await, Log::default());
    for _ in 0..2 {
        let subscriber = log.of_events(|event| {
            if let Event::Visited(visit) = event {
                Some(visit.last_checked.as_millisecond().to_string())
            } else {
                None
            }
        });
        run(store.crawler(&site).on_event(subscriber)).await;
        tokio::time::sleep(millis(30)).await;
    }
    assert_eq!(log.lines()[0], log.lines()[1]);
    assert_eq!(run(store.crawler(&site).recheck_after(millis(50))).await.tally.requested, 1);
}

#[tokio::test]
async fn a_visit_that_was_read_another_way_does_not_stand() {
    let (site, store) = (site([("/", page("Home"))]).await, TestStore::sqlite().await);
    let inspected = || store.crawler(&site).inspect(|_| async { Ok(()) });
    let failing = || store.crawler(&site).inspect(|_| async { Err("no".into()) });
    let insecure = || store.crawler(&site).configure(|settings| settings.fetch.insecure = true);
    let mut requested = Vec::new();
    for crawler in
        [insecure(), store.crawler(&site), inspected(), inspected(), failing(), failing()]
    {
        requested.push(run(crawler).await.tally.requested);
    }
    assert_eq!(requested, [1, 1, 1, 0, 1, 1]);
}
