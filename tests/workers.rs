//! Several processes at one run.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::support::*;

on_both_stores!(
    four_workers_work_side_by_side_and_give_one_report,
    the_limits_hold_for_all_workers_together,
    many_workers_end_at_their_budget_though_one_leaves,
    the_delay_and_crawl_delay_hold_for_all_workers_together,
    a_killed_workers_entries_pass_to_the_others,
    a_forced_reset_stops_the_worker_and_leaves_nothing,
);

mod frozen {
    use super::*;

    on_mongodb!(its_entries_pass_on_and_its_late_results_do_no_harm);

    async fn its_entries_pass_on_and_its_late_results_do_no_harm(store: &TestStore) {
        // What the frozen worker is told differs from what anyone is told later.
        let asked = AtomicUsize::new(0);
        let site = hub(40, move |_| match asked.fetch_add(1, Ordering::SeqCst) {
            ..9 => links(["/stale"]).after(millis(3000)),
            _ => page(""),
        })
        .await;
        let command = store.command(&format!("audit {} -f json --concurrency 9", site.url("/")));
        let frozen = command.spawn();
        until(|| site.requests().len() == 10).await;
        signal(&frozen, Signal::STOP);

        let began = std::time::Instant::now();
        let other = command.expect(0).await;
        assert!(began.elapsed() < millis(30_000) && other.err.contains("Joining"), "{other:#?}");
        assert_eq!(other.json()["summary"]["ok"], 41);

        signal(&frozen, Signal::CONT);
        assert_eq!(Finished::of(frozen).await.out, other.out);
        let status = &store.command("status -f json").expect(0).await.json()["crawls"][0];
        assert_eq!((&status["queue"], &status["visited"]), (&0.into(), &41.into()));
    }
}

async fn together(workers: usize, command: &Command, code: i32) -> Vec<Finished> {
    join_all((0..workers).map(|_| command.expect(code))).await
}

async fn four_workers_work_side_by_side_and_give_one_report(store: &TestStore) {
    let site = town(1000, millis(100)).await;
    let command = store.command(&format!("audit {} -f json", site.url("/")));
    let watch = async {
        until(|| site.requests().len() > 400).await;
        store.command("status -f json").expect(0).await.json()["crawls"][0].take()
    };
    let (workers, status) = tokio::join!(together(4, &command, 1), watch);
    assert!(workers.iter().all(|worker| worker.out == workers[0].out));
    assert!((3 * 6 + 1..=4 * 6).contains(&site.most_at_once()));
    let second_looks = |request: &Request| usize::from(request.target.contains("gone"));
    assert!(site.requests().iter().all(|request| request.earlier <= second_looks(request)));

    assert_eq!(status["workers"].as_array().unwrap().len(), 4);
    assert!(status["queue"].as_u64() > Some(0) && status["visited"].as_u64() > Some(0));
    let alone = command.args(["--name", "alone", "--concurrency", "50"]).expect(1).await;
    assert_eq!(alone.timeless(), workers[0].timeless());
}

async fn the_limits_hold_for_all_workers_together(store: &TestStore) {
    let site = hub(900, |_| page("").after(millis(50))).await;
    for (limit, pages) in [("--max-links 400", 400), ("--max-queue 300", 301)] {
        let command = store.command(&format!("crawl {} --recheck-after 0 {limit}", site.url("/")));
        let workers = together(3, &command, 0).await;
        assert!(workers.iter().all(|worker| worker.out.lines().count() == pages));
        assert_eq!((site.distinct(), site.take_targets().len()), (pages, pages), "{limit}");
    }
}

async fn many_workers_end_at_their_budget_though_one_leaves(store: &TestStore) {
    let site = hub(2000, |_| page("").after(millis(200))).await;
    let command = store.command(&format!("audit {} -f json --max-links 600", site.url("/")));
    let (leaver, others) = (command.spawn(), together(9, &command, 0));
    let leave = async {
        until(|| site.requests().len() > 400).await;
        signal(&leaver, Signal::TERM);
    };
    let (workers, ()) = tokio::join!(others, leave);
    assert!(workers.iter().all(|worker| worker.json()["summary"]["checked"] == 600));
}

async fn the_delay_and_crawl_delay_hold_for_all_workers_together(store: &TestStore) {
    for (option, robots) in [("--delay 100ms", ""), ("", "User-agent: *\nCrawl-delay: 0.1")] {
        let site = serve(move |request| match request.target.as_str() {
            "/robots.txt" => file("text/plain", robots),
            "/" => links((0..30).map(|n| n.to_string())),
            _ => page(""),
        })
        .await;
        let command =
            store.command(&format!("crawl {} --concurrency 1 -v {option}", site.url("/")));
        let workers = together(3, &command, 0).await;
        assert!(workers.iter().all(|worker| worker.err.contains("request http")));
        // One request may be late, and so close to the next. No stretch of them is too dense.
        let times: Vec<_> = site.requests().iter().map(|request| request.at).collect();
        assert!(times.len() == 31 && times.windows(11).all(|ten| ten[10] - ten[0] > millis(800)));
    }
}

async fn a_killed_workers_entries_pass_to_the_others(store: &TestStore) {
    let site = town(900, millis(30)).await;
    let command = store.command(&format!("audit {} -f json", site.url("/")));
    let (survivor, mut random) = (command.spawn(), fastrand::Rng::with_seed(2));
    for around in [100, 300, 500] {
        let (mut victim, point) = (command.spawn(), around + random.usize(..100));
        until(|| site.requests().len() > point).await;
        victim.kill().await.unwrap();
    }
    let report = Finished::of(survivor).await.timeless();
    assert!(site.requests().len() < 1100);
    assert_eq!(
        report,
        command.args(["--name", "alone", "--concurrency", "50"]).expect(1).await.timeless()
    );
}

async fn a_forced_reset_stops_the_worker_and_leaves_nothing(store: &TestStore) {
    let site = town(5000, millis(10)).await;
    let command = store.command(&format!("crawl {} -o pages.txt", site.url("/")));
    let worker = command.spawn();
    until(|| site.requests().len() > 200).await;
    let reset = store.command(&format!("reset {}", site.url("/")));
    reset.expect_error(["in use"]).await;
    reset.clone().args(["--force"]).expect(0).await;
    let stopped = Finished::of(worker).await;
    assert!(stopped.code == Some(2) && stopped.err.contains("was reset"), "{stopped:#?}");
    assert_eq!(reset.expect(0).await.out, "Nothing to drop.\n");
}
