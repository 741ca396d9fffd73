//! What a run leaves out is counted by reason.

use serde_json::json;
use webtraverser::SkipReason;

use crate::support::*;

on_both_stores!(a_resumed_run_counts_each_url_once);

#[tokio::test]
async fn distinct_urls_are_counted_and_verbose_prints_each() {
    let common = ["/old/a", "/old/a#part", "http://other.localhost/", "mailto:a@example.org"];
    let site = site([
        (
            "/",
            page(
                anchors(common) + &anchors(["/a", "/?logout"]) + "<link rel=shortlink href=/?p=1>",
            ),
        ),
        ("/a", page(anchors(common) + &anchors(["/old/b", "/deep"]))),
    ])
    .await;
    let options = "--exclude /old/ --off-site skip --max-depth 1 -v -f json";
    let finished = Command::new(&format!("audit {} {options}", site.url("/"))).expect(0).await;
    let expected = json!({ "scheme": 1, "off_site": 1, "excluded": 2, "endpoint": 1, "action": 1, "depth": 1 });
    assert_eq!(finished.json()["summary"]["skipped"], expected);
    let lines: Vec<_> = finished.err.lines().filter(|line| line.starts_with("skip ")).collect();
    assert_eq!(lines.len(), 7, "{lines:?}");
    assert!(lines.contains(&&*format!("skip {}: depth", site.url("/deep"))));
}

#[tokio::test]
async fn limits_are_reasons_too() {
    let site = hub(10, |_| page("Text")).await;
    for (options, expected) in [
        ("--max-links 4", json!({ "max_links": 7 })),
        ("--max-queue 4", json!({ "queue_full": 6 })),
    ] {
        let command = Command::new(&format!("crawl {} -f json {options}", site.url("/")));
        assert_eq!(command.expect(0).await.json()["summary"]["skipped"], expected);
    }
}

async fn a_resumed_run_counts_each_url_once(store: &TestStore) {
    let site = hub(2, |request| {
        let reply = links([
            "mailto:all@example.org",
            &format!("mailto:{}@example.org", &request.target[1..]),
        ]);
        reply.after(millis(if request.target == "/2" && request.earlier == 0 { 60_000 } else { 0 }))
    })
    .await;
    let log = Log::default();
    let subscriber = log.of_events(|event| match event {
        webtraverser::Event::Visited(visit) => Some(visit.url.clone()),
        _ => None,
    });
    let crawler = store.crawler(&site).on_event(subscriber).build().await.unwrap();
    let interrupt = async {
        until(|| log.lines().len() == 2 && site.distinct() == 3).await;
        crawler.cancel();
    };
    let (interrupted, ()) = tokio::join!(crawler.start(), interrupt);
    assert_eq!(interrupted.unwrap().skipped, [(SkipReason::Scheme, 2)].into());
    assert_eq!(run(store.crawler(&site)).await.skipped, [(SkipReason::Scheme, 3)].into());
}
