//! The limits are exact.

use webtraverser::{Event, Shortfall};

use crate::support::*;

on_both_stores!(
    the_budget_is_met_exactly,
    only_queued_requests_count_towards_the_budget,
    the_budget_holds_across_workers,
    a_full_queue_takes_what_fits_and_counts_the_rest,
    depth_is_the_shortest_path_whichever_page_is_slow,
    depth_is_the_shortest_path_through_redirects_and_second_looks,
    limits_hold_across_a_resume,
);

async fn the_budget_is_met_exactly(store: &TestStore) {
    let site = hub(100, |_| page("")).await;
    for (limit, requests, is_complete) in
        [(1, 1, false), (37, 37, false), (101, 101, true), (500, 101, true)]
    {
        let log = Log::default();
        let subscriber =
            log.of_events(|event| matches!(event, Event::MaxTotalLinks { .. }).then(String::new));
        let crawler = store
            .crawler(&site)
            .max_total_links(limit)
            .recheck_after(millis(0))
            .on_event(subscriber);
        let summary = run(crawler).await;
        assert_eq!(
            (site.take_targets().len(), summary.is_complete()),
            (requests, is_complete),
            "{limit}"
        );
        assert_eq!(log.lines().len(), usize::from(!is_complete));
        assert_eq!(store.store.status(&summary.name).await.unwrap().unwrap().queue, 0);
    }
}

async fn only_queued_requests_count_towards_the_budget(store: &TestStore) {
    let site = site([
        ("/", links(["no1", "no2", "no3", "moved", "gone", "a", "b"])),
        ("/robots.txt", file("text/plain", "User-agent: *\nDisallow: /no")),
        ("/moved", redirect(302, "/landed")),
        ("/landed", page("")),
        ("/a", page("")),
        ("/b", page("")),
    ])
    .await;
    let summary = run(store.crawler(&site).max_total_links(4)).await;
    assert_eq!(site.take_targets(), ["/", "/a", "/gone", "/gone", "/landed", "/moved"]);
    assert_eq!(summary.incomplete, [Shortfall::MaxLinks { limit: 4 }]);

    // What the window answers is free, so the next run gets further.
    assert!(run(store.crawler(&site).max_total_links(2)).await.is_complete());
    assert_eq!(site.take_targets(), ["/b", "/gone", "/gone"]);
}

async fn the_budget_holds_across_workers(store: &TestStore) {
    let site = hub(400, |_| page("").after(millis(30))).await;
    let worker = || run(store.crawler(&site).max_total_links(250));
    let (first, second, third) = tokio::join!(worker(), worker(), worker());
    assert_eq!(
        [first, second, third].map(|summary| (summary.run, summary.tally.requested)),
        [(1, 250); 3]
    );
    assert_eq!(site.requests().len(), 250);
}

async fn a_full_queue_takes_what_fits_and_counts_the_rest(store: &TestStore) {
    // Page 1 offers page 100 once more, when there is room again.
    let site = hub(100, |request| links((request.target == "/1").then_some("100"))).await;
    let log = Log::default();
    let subscriber = log.of_events(|event| match event {
        Event::QueueFull { from, dropped } => Some(format!("{} {dropped}", target(from))),
        _ => None,
    });
    let summary = run(store.crawler(&site).max_queue_size(10).on_event(subscriber)).await;
    assert_eq!(site.requests().len(), 12);
    assert_eq!(
        (summary.incomplete, log.lines()),
        (vec![Shortfall::QueueFull { dropped: 89 }], vec!["/ 90".into()])
    );
}

async fn depth_is_the_shortest_path_whichever_page_is_slow(store: &TestStore) {
    let site = site([
        ("/", links(["slow", "quick"])),
        ("/slow", links(["two"]).after(millis(300))),
        ("/quick", links(["detour"])),
        ("/detour", links(["two"])),
        ("/two", links(["three"])),
        ("/three", links(["four"])),
    ])
    .await;
    assert!(
        run(store.crawler(&site).configure(|settings| settings.scope.max_depth = Some(3)))
            .await
            .is_complete()
    );
    assert_eq!(site.take_targets(), ["/", "/detour", "/quick", "/slow", "/three", "/two"]);
}

async fn depth_is_the_shortest_path_through_redirects_and_second_looks(store: &TestStore) {
    let site = serve(|request| match (request.target.as_str(), request.earlier) {
        ("/", _) => links(["a", "old", "flaky"]),
        ("/a", _) => links(["new", "b"]),
        ("/old", _) => redirect(302, "/new").after(millis(200)),
        ("/new", _) => links(["two"]),
        ("/two", _) => links(["three"]),
        ("/b", _) | ("/flaky", 1..) => links(["c"]),
        ("/c", _) => links(["d"]),
        ("/flaky" | "/robots.txt", _) => status(404),
        _ => links(["four"]),
    })
    .await;
    run(store.crawler(&site).configure(|settings| settings.scope.max_depth = Some(3))).await;
    assert_eq!(
        site.take_targets(),
        ["/", "/a", "/b", "/c", "/d", "/flaky", "/flaky", "/new", "/old", "/three", "/two"]
    );
}

async fn limits_hold_across_a_resume(store: &TestStore) {
    let stopped_after_home = |builder: webtraverser::TraverserBuilder| {
        let token = webtraverser::CancellationToken::new();
        let stop = token.clone();
        run(builder.cancellation(token).on_event(move |event| {
            if let Event::Visited(_) = event {
                stop.cancel();
            }
        }))
    };
    let site = hub(3, |_| links(["3"]).after(millis(100))).await;
    stopped_after_home(store.crawler(&site).name("budget")).await;
    assert_eq!(
        run(store.crawler(&site).name("budget").max_total_links(2)).await.tally.requested,
        2
    );

    let narrow = || store.crawler(&site).name("queue").max_queue_size(2);
    assert!(
        stopped_after_home(narrow())
            .await
            .incomplete
            .contains(&Shortfall::QueueFull { dropped: 1 })
    );
    assert_eq!(run(narrow()).await.incomplete, []);
}

#[tokio::test]
async fn a_limit_of_zero_is_refused() {
    let error = webtraverser::Traverser::builder(["site.test"])
        .max_concurrent(0)
        .build()
        .await
        .unwrap_err();
    assert_eq!(error.to_string(), "max_concurrent must be at least 1");
}
