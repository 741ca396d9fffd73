//! Runs that are stopped, resumed and shared.

use rustix::process::Signal;
use webtraverser::{Error, Event, QueueError, Shortfall};

use crate::support::*;

on_both_stores!(
    an_interrupted_audit_reports_so_far_and_resumes,
    a_killed_crawl_resumes_at_once_within_its_budget,
    workers_share_a_run_and_visit_each_url_once,
    interval_works_on_every_run_until_cancelled,
    a_crawl_in_use_is_neither_reset_nor_begun_anew,
);

async fn slow_site(pages: usize) -> Server {
    hub(
        pages,
        |request| if request.target == "/1" { status(404) } else { page("").after(millis(20)) },
    )
    .await
}

/// Presses Ctrl-C when the command is well under way.
async fn interrupt(command: &Command, site: &Server) -> Finished {
    let child = command.spawn();
    until(|| site.requests().len() > 50).await;
    signal(&child, Signal::INT);
    Finished::of(child).await
}

async fn an_interrupted_audit_reports_so_far_and_resumes(store: &TestStore) {
    let site = slow_site(400).await;
    let command = store.command(&format!("audit {} -f json", site.url("/")));
    let stopped = interrupt(&command, &site).await;
    assert_eq!(
        (stopped.code, stopped.json()["findings"][0]["reason"].as_str()),
        (Some(130), Some("unconfirmed"))
    );
    assert!(stopped.err.contains("same command"));

    let resumed = command.expect(1).await;
    assert!(resumed.err.contains("Resuming run 1"));
    assert!(site.requests().len() < 440, "only what was under way is repeated");
    assert_eq!(
        resumed.timeless(),
        command.args(["--name", "undisturbed"]).expect(1).await.timeless()
    );
}

async fn a_killed_crawl_resumes_at_once_within_its_budget(store: &TestStore) {
    let site = slow_site(600).await;
    let command = store.command(&format!("crawl {} --max-links 400 -f json", site.url("/")));
    let mut child = command.spawn();
    until(|| site.requests().len() > 100).await;
    child.kill().await.unwrap();
    let resumed = command.expect(0).await;
    assert!(
        resumed.err.contains("Resuming run 1"),
        "and not joining a dead worker: {}",
        resumed.err
    );
    assert_eq!((site.distinct(), resumed.json()["summary"]["visited"].as_u64()), (400, Some(400)));
}

async fn workers_share_a_run_and_visit_each_url_once(store: &TestStore) {
    let site = hub(300, |request| {
        links([format!("{}0", request.target).replace("000", ""), "7".into()]).after(millis(20))
    })
    .await;
    let logs = [Log::default(), Log::default(), Log::default()];
    let worker =
        |log: &Log| {
            report(store.auditor(&site).on_event(
                log.of_events(|event| matches!(event, Event::Visited(_)).then(String::new)),
            ))
        };
    let (first, second, third) = tokio::join!(worker(&logs[0]), worker(&logs[1]), worker(&logs[2]));
    assert!(first == second && second == third && first.summary.complete);
    assert_eq!(
        (site.requests().len(), site.distinct() as u64),
        (site.distinct(), first.summary.ok)
    );
    assert!(logs.iter().all(|log| log.lines().len() > 20));
}

async fn interval_works_on_every_run_until_cancelled(store: &TestStore) {
    let (site, log) = (slow_site(150).await, Log::default());
    let subscriber = log.of_events(|event| {
        if let Event::Finished(summary) = event { Some(summary.run.to_string()) } else { None }
    });
    let builder = store
        .crawler(&site)
        .configure(|settings| settings.interval = millis(20))
        .on_event(subscriber);
    let standby = builder.recheck_after(millis(0)).build().await.unwrap();
    let elsewhere = async {
        until(|| log.lines() == ["1"]).await;
        tokio::time::sleep(millis(200)).await;
        assert_eq!(run(store.crawler(&site).recheck_after(millis(0))).await.run, 2);
        until(|| log.lines() == ["1", "2"]).await;
        standby.cancel();
    };
    tokio::join!(standby.interval(), elsewhere).0.unwrap();
    standby.remove_collections().await.unwrap();
    assert_eq!(store.store.crawls().await.unwrap(), []);
}

async fn a_crawl_in_use_is_neither_reset_nor_begun_anew(store: &TestStore) {
    let site = hub(1, |_| page("").after(millis(60_000))).await;
    let busy = store.crawler(&site).build().await.unwrap();
    let fresh =
        store.crawler(&site).configure(|settings| settings.fresh = true).build().await.unwrap();
    let meanwhile = async {
        until(|| site.requests().len() == 2).await;
        let status = store.store.status(busy.name()).await.unwrap().unwrap();
        assert_eq!((status.queue, status.visited, status.workers.len()), (1, 1, 1));
        assert!(matches!(fresh.start().await, Err(Error::Queue(QueueError::InUse { .. }))));
        assert!(
            store.crawler(&site).max_total_links(9).build().await.unwrap().start().await.is_err()
        );
        assert!(busy.remove_collections().await.is_err());
        store
            .command(&format!("reset {}", site.url("/")))
            .expect_error(["in use", "--force"])
            .await;
        busy.cancel();
    };
    assert_eq!(
        tokio::join!(busy.start(), meanwhile).0.unwrap().incomplete,
        [Shortfall::Interrupted]
    );
}

#[tokio::test]
async fn an_unfinished_run_is_resumed_only_under_its_own_scope() {
    let (site, store) = (slow_site(3).await, TestStore::sqlite().await);
    let token = webtraverser::CancellationToken::new();
    token.cancel();
    let stopped = || store.crawler(&site).cancellation(token.clone());
    let narrower = || stopped().configure(|settings| settings.scope.max_depth = Some(1));
    let mut runs = Vec::new();
    for crawler in [
        stopped(),
        stopped(),
        narrower(),
        narrower(),
        narrower().configure(|settings| settings.fresh = true),
    ] {
        runs.push(run(crawler).await.run);
    }
    assert_eq!(runs, [1, 1, 2, 2, 3]);
}

#[tokio::test]
async fn an_output_file_survives_an_interruption_and_is_whole_after_the_resume() {
    let site = slow_site(200).await;
    let command =
        Command::new(&format!("crawl {} -o pages.txt", site.url("/"))).file("pages.txt", "old");
    let lines = || std::fs::read_to_string(command.path("pages.txt")).unwrap().lines().count();
    assert_eq!((interrupt(&command, &site).await.code, lines()), (Some(130), 1));
    command.expect(0).await;
    assert_eq!(lines(), 201);
}
