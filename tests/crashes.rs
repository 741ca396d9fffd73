//! Processes that are killed or told to stop, and disks that fail them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustix::process::Signal;
use webtraverser::{Preset, Shortfall};

use crate::support::*;

on_both_stores!(
    a_run_that_is_killed_again_and_again_gives_the_undisturbed_report,
    a_trap_is_cut_at_the_same_place_after_a_crash,
    a_crash_after_the_last_page_loses_neither_what_is_new_nor_what_is_fixed,
    a_resumed_crawl_prints_every_page_once,
    a_signal_stops_a_run_whose_requests_hang,
);

async fn a_run_that_is_killed_again_and_again_gives_the_undisturbed_report(store: &TestStore) {
    const KILLS: usize = 12;
    let site = town(1200, millis(10)).await;
    let command = store.command(&format!("audit {} -f json", site.url("/")));
    let expected = command.clone().args(["--name", "undisturbed"]).expect(1).await.timeless();
    let needed = site.take_targets().len();

    let mut random = fastrand::Rng::with_seed(4);
    // No one asks after the dead, so they keep their process ids.
    let mut dead = Vec::new();
    for kill in 0..KILLS {
        let (child, point) = (command.spawn(), site.requests().len() + random.usize(..120));
        // Some die before their first request.
        until(|| kill % 4 == 0 || site.requests().len() > point).await;
        tokio::time::sleep(millis(random.u64(..30))).await;
        signal(&child, Signal::KILL);
        dead.push(child);
    }
    let (killed, name) =
        (Instant::now(), Preset::Audit.default_name(&site.url("/").parse().unwrap()));
    while !store.store.status(&name).await.unwrap().unwrap().workers.is_empty() {
        assert!(killed.elapsed() < millis(10_000), "no lease is waited out");
    }
    let finished = command.expect(1).await;
    assert_eq!(finished.timeless(), expected);
    assert!(finished.err.contains("Resuming run 1"), "{finished:#?}");
    // A second's work is 600 requests.
    assert!(site.requests().len() < needed + KILLS * 100);
}

async fn a_trap_is_cut_at_the_same_place_after_a_crash(store: &TestStore) {
    let site =
        serve(|request| match request.target.strip_prefix("/cal?y=").map(str::parse::<u32>) {
            Some(Ok(year)) => {
                let pause = millis(if year == 2200 && request.earlier == 1 { 60_000 } else { 0 });
                page(format!("No events <a href=?y={}>next</a>", year + 1)).after(pause)
            }
            _ if request.target == "/" => links(["cal?y=2000"]),
            _ => status(404),
        })
        .await;
    let command = store.command(&format!("audit {} -f json", site.url("/")));
    let expected = command.clone().args(["--name", "undisturbed"]).expect(0).await.timeless();
    assert_eq!(expected["findings"][0]["url"], site.url("/cal?y=2000"));
    site.take_targets();

    let mut child = command.spawn();
    until(|| site.requests().len() == 202).await;
    child.kill().await.unwrap();
    assert_eq!(command.expect(0).await.timeless(), expected);
}

async fn a_crash_after_the_last_page_loses_neither_what_is_new_nor_what_is_fixed(
    store: &TestStore,
) {
    let site = editable([("/", links(["a", "b"])), ("/b", page(""))]).await;
    let hook =
        serve(|request| status(204).after(millis(if request.earlier == 0 { 60_000 } else { 0 })))
            .await;
    let command = store.command(&format!("audit {} -f json", site.url("/")));
    command.expect(1).await;
    site.set("/a", page(""));
    site.set("/b", status(404));

    let command = command.args(["--notify", &hook.url("/")]);
    let mut child = command.spawn();
    until(|| hook.runs() == 1).await;
    child.kill().await.unwrap();
    site.take_targets();
    let report = command.expect(1).await.json();
    assert_eq!(
        (&report["findings"][0]["new"], &report["fixed"][0]),
        (&true.into(), &site.url("/a").into())
    );
    assert_eq!((site.requests().len(), hook.runs()), (0, 2));
}

async fn a_resumed_crawl_prints_every_page_once(store: &TestStore) {
    let site = hub(300, |_| page("").after(millis(10))).await;
    let command = store.command(&format!("crawl {}", site.url("/")));
    let mut child = command.spawn();
    until(|| site.requests().len() > 150).await;
    child.kill().await.unwrap();
    let out = command.expect(0).await.out;
    let distinct: std::collections::HashSet<_> = out.lines().collect();
    assert_eq!((out.lines().count(), distinct.len()), (301, 301));
}

async fn a_signal_stops_a_run_whose_requests_hang(store: &TestStore) {
    let site = hub(4, |request| match request.target.as_str() {
        "/1" => status(401),
        "/2" => links(["5"]).after(millis(200)),
        _ => page("").after(millis(60_000)),
    })
    .await;
    for stop in [Signal::INT, Signal::TERM] {
        let child = store.command(&format!("audit {} --fresh", site.url("/"))).spawn();
        until(|| site.requests().len() == 6).await;
        let Finished { out, err, .. } = Finished::by(child, stop).await;
        assert!(out.starts_with("Incomplete: it was interrupted.") && out.contains("401"), "{out}");
        assert!(err.contains("same command"), "{err}");
        site.take_targets();
    }
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_store_that_can_grow_no_more_is_named_and_its_run_is_resumed() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let site = town(900, millis(5)).await;
    let command = Command::new(&format!("audit {} -f json --store full.db", site.url("/")));
    let child = command.spawn();
    until(|| site.requests().len() > 200).await;
    let size = command.path("full.db-wal").metadata().unwrap().len();
    prlimit(Some(pid(&child)), Resource::Fsize, Rlimit { current: Some(size), maximum: None })
        .unwrap();
    let failed = Finished::of(child).await;
    let is_clear = failed.err.contains("full.db failed") && failed.err.contains("same command");
    assert!(failed.code == Some(2) && is_clear, "{failed:#?}");

    let resumed = command.expect(1).await;
    assert!(resumed.err.contains("Resuming run 1"));
    assert_eq!(
        resumed.timeless(),
        command.args(["--name", "undisturbed"]).expect(1).await.timeless()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_that_is_taken_away_is_noticed_and_serves_again_when_it_is_back() {
    let site = town(900, millis(10)).await;
    let command = Command::new(&format!("audit {} -f json --store disk/s.db", site.url("/")));
    let child = command.spawn();
    until(|| site.requests().len() > 200).await;
    std::fs::rename(command.path("disk"), command.path("away")).unwrap();
    let failed = Finished::of(child).await;
    assert!(
        failed.code == Some(2) && failed.err.contains("s.db was deleted or moved"),
        "{failed:#?}"
    );

    std::fs::rename(command.path("away"), command.path("disk")).unwrap();
    assert!(command.expect(1).await.err.contains("Resuming run 1"));
    assert!(site.requests().len() < 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn results_that_cannot_be_written_are_there_for_the_next_try() {
    let folder = Command::new("").file("out/report.json", "old");
    let (out, is_removed) = (folder.path("out"), Arc::new(AtomicBool::new(false)));
    let site = serve(move |request| {
        if !is_removed.swap(true, Ordering::SeqCst) {
            std::fs::remove_dir_all(&out).unwrap();
        }
        if request.target == "/" { links(["gone"]) } else { status(404) }
    })
    .await;
    let command = folder.then(&format!("audit {} -o out/report.json", site.url("/")));
    command.expect_error(["cannot write out/report.json"]).await;
    std::fs::create_dir(command.path("out")).unwrap();
    command.expect(1).await;
    let report = command.json_file("out/report.json").unwrap();
    assert_eq!((site.runs(), &report["findings"][0]["new"]), (1, &true.into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_that_stops_reading_holds_up_no_other_run() {
    let site = hub(1000, |_| status(401)).await;
    let command = Command::new(&format!("audit {} -f json", site.url("/")));
    let pager = command.spawn();
    until(|| site.requests().len() == 1001).await;
    command.expect(0).await;
    assert_eq!(Finished::of(pager).await.json()["summary"]["unverified"], 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signal_stops_a_command_whose_output_no_one_reads() {
    let site = hub(3000, |_| status(401)).await;
    let command = Command::new(&format!("crawl {} -f jsonl", site.url("/")));
    let mut child = command.spawn();
    let _unread = child.stdout.take();
    // The requests stop when the pipe is full.
    let last = || site.requests().last().map(|request| request.at.elapsed());
    until(|| site.requests().len() > 200 && last() > Some(millis(1000))).await;
    signal(&child, Signal::TERM);
    let status = tokio::time::timeout(millis(4000), child.wait()).await;
    assert_eq!(status.unwrap().unwrap().code(), Some(130));
}

#[tokio::test]
async fn what_a_limit_cut_off_stays_counted_after_a_crash_and_is_visited_without_the_limit() {
    let site = serve(|request| match request.target.as_str() {
        "/robots.txt" => file("text/plain", "Sitemap: /1\nSitemap: /2\nSitemap: /3\nSitemap: /4"),
        "/" => page("Home"),
        _ => file("text/xml", "<urlset/>").after(millis(200)),
    })
    .await;
    let store = TestStore::sqlite().await;
    let crash = async || {
        let crawler =
            store.crawler(&site).recheck_after(millis(0)).max_queue_size(2).build().await.unwrap();
        site.take_targets();
        tokio::select! {
            _ = crawler.start() => panic!("it was to be dropped half way"),
            () = until(|| site.requests().len() == 3) => {}
        }
    };
    crash().await;
    let resumed = run(store.crawler(&site).max_queue_size(2)).await;
    assert_eq!((resumed.run, resumed.incomplete), (1, vec![Shortfall::QueueFull { dropped: 2 }]));
    crash().await;
    let unlimited = run(store.crawler(&site)).await;
    assert_eq!((unlimited.run, unlimited.tally.visited), (3, 5));
}
