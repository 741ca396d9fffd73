//! Runs on a timetable.

use std::time::Instant;

use futures_util::future::join_all;
use rustix::process::Signal;
use webtraverser::{Event, Timetable, Traverser};

use crate::support::*;

on_both_stores!(
    runs_follow_one_another_through_failures_and_replace_their_file_whole,
    a_restart_neither_skips_nor_doubles_a_run,
    a_cron_time_that_passes_while_nothing_runs_is_made_up_for_once,
    workers_on_one_schedule_share_each_run,
);

async fn runs_so_far(store: &TestStore) -> Option<u64> {
    let name = store.store.crawls().await.unwrap().pop()?;
    Some(store.store.status(&name).await.unwrap()?.runs.first().map_or(0, |run| run.number))
}

async fn runs_follow_one_another_through_failures_and_replace_their_file_whole(store: &TestStore) {
    let site = editable([("/", page("Home").after(millis(120)))]).await;
    let command = store
        .command(&format!("audit {} --every 50ms -o out/r.json", site.url("/")))
        .file("out/other", "");
    let (child, said) = command.spawn_heard();
    // Each look also shows that the file is never half written.
    let shows = async |count: u64, key: &str| {
        until(|| {
            command.json_file("out/r.json").is_some_and(|report| report["summary"][key] == count)
        })
        .await;
    };
    shows(1, "ok").await;
    site.set("/", status(404).after(millis(120)));
    shows(1, "unverified").await;
    said.until_it_has("did not open: 404").await;
    std::fs::rename(command.path("out"), command.path("away")).unwrap();
    site.set("/", page("Home").after(millis(120)));
    said.until_it_has("cannot write").await;
    std::fs::create_dir(command.path("out")).unwrap();
    shows(1, "ok").await;

    Finished::by(child, Signal::TERM).await;
    assert_eq!(command.json_file("out/r.json").unwrap()["summary"]["complete"], true);
    assert_eq!(site.most_at_once(), 1);
}

async fn a_restart_neither_skips_nor_doubles_a_run(store: &TestStore) {
    let site =
        hub(1, |request| page("").after(millis(if request.earlier == 0 { 60_000 } else { 0 })))
            .await;
    let command = store.command(&format!("crawl {} --every 1h -o pages.json", site.url("/")));
    let mut child = command.spawn();
    until(|| site.requests().len() == 2).await;
    child.kill().await.unwrap();

    // The first restart finishes the run, and the second has nothing to do until the same time.
    let mut due = Vec::new();
    for _ in 0..2 {
        let (child, said) = command.spawn_heard();
        said.until_it_has("The next run is due at").await;
        due.extend(said.lines().pop());
        Finished::by(child, Signal::INT).await;
    }
    assert_eq!((runs_so_far(store).await, &due[0]), (Some(1), &due[1]));
    assert_eq!(command.json_file("pages.json").unwrap()["summary"]["ok"], 2);
}

async fn a_cron_time_that_passes_while_nothing_runs_is_made_up_for_once(store: &TestStore) {
    let site = site([("/", page("Home"))]).await;
    let due = webtraverser::jiff::Timestamp::now() + millis(8000);
    let expression = due.in_tz("Asia/Kolkata").unwrap().strftime("%S %M %H * * *").to_string();
    let command = store
        .command(&format!("audit {} --timezone Asia/Kolkata", site.url("/")))
        .args(["--cron", &expression]);
    let (mut child, said) = command.spawn_heard();
    said.until_it_has("The next run is due at").await;
    child.kill().await.unwrap();
    assert_eq!(runs_so_far(store).await, Some(0));

    until(|| webtraverser::jiff::Timestamp::now() > due).await;
    for _ in 0..2 {
        let (child, said) = command.spawn_heard();
        said.until_it_has("The next run is due at").await;
        Finished::by(child, Signal::TERM).await;
    }
    assert_eq!((site.runs(), runs_so_far(store).await), (1, Some(1)));
}

async fn workers_on_one_schedule_share_each_run(store: &TestStore) {
    let site = hub(30, |request| page(request.earlier.to_string()).after(millis(20))).await;
    let hook = serve(|_| status(204)).await;
    let options = format!("--every 2s --recheck-after 0 --notify {}", hook.url("/"));
    let (command, began) =
        (store.command(&format!("crawl {} {options}", site.url("/"))), Instant::now());
    let workers = [command.spawn(), command.spawn(), command.spawn()];
    until(|| hook.runs() >= 3).await;
    join_all(workers.map(|worker| Finished::by(worker, Signal::TERM))).await;

    let runs = runs_so_far(store).await.unwrap();
    assert!(runs <= began.elapsed().as_secs() / 2 + 1);
    assert!(site.requests().iter().all(|request| (request.earlier as u64) < runs));
    let notices = hook.requests();
    assert!(
        notices
            .iter()
            .zip(1..)
            .all(|(notice, run)| notice.body.contains(&format!("\"run\":{run},")))
    );
}

#[tokio::test]
async fn the_default_window_is_at_most_half_the_period() {
    let store = TestStore::sqlite().await;
    let site = site([("/", page("Home"))]).await;
    let second_run = async |builder: webtraverser::TraverserBuilder| {
        let mut schedule = builder.schedule(Timetable::every(millis(400)).unwrap()).await.unwrap();
        schedule.next_run().await.unwrap().unwrap().close().await.unwrap();
        let ending = schedule.next_run().await.unwrap().unwrap();
        let window = ending.traverser().settings().recheck_site_after;
        (window, ending.close().await.unwrap().tally.reused)
    };
    assert_eq!(second_run(store.crawler(&site)).await.0, millis(200));
    assert_eq!(
        second_run(store.crawler(&site).recheck_after(millis(600_000))).await,
        (millis(600_000), 1)
    );
}

#[tokio::test]
async fn a_schedule_can_be_spawned_and_ends_when_it_is_cancelled() {
    let (store, token) = (TestStore::sqlite().await, webtraverser::CancellationToken::new());
    let stop = token.clone();
    let builder = Traverser::auditor("localhost").store(store.store.clone()).cancellation(token);
    let builder = builder.on_event(move |event| {
        if let Event::Waiting { .. } = event {
            stop.cancel();
        }
    });
    let task = tokio::spawn(async move {
        let mut schedule = builder.schedule(Timetable::cron("0 0 29 2 *", None).unwrap()).await?;
        let Some(ending) = schedule.next_run().await else { return Ok(None) };
        let mut ending = ending?;
        let (report, notifier) = (ending.report().await?, webtraverser::Notifier::new("").unwrap());
        notifier.of_audit(&ending, &report).await.and(notifier.of_crawl(&ending).await).unwrap();
        ending.close().await.map(Some)
    });
    assert!(task.await.unwrap().unwrap().is_none());
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn memory_and_open_files_are_flat_over_200_runs() {
    let site = hub(20, |request| links([format!("gone-{}", request.earlier)])).await;
    let command = Command::new(&format!("audit {} -q --every 1ms -o r.json", site.url("/")));
    let child = command.spawn();
    let process = std::path::PathBuf::from(format!("/proc/{}", child.id().unwrap()));
    let mut use_after = Vec::new();
    for runs in [50, 100, 100] {
        for _ in 0..runs / 10 {
            until(|| site.runs() >= 10).await;
            site.take_targets();
        }
        let status = std::fs::read_to_string(process.join("status")).unwrap();
        let kilobytes = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        use_after.push((
            kilobytes.parse::<u64>().unwrap(),
            process.join("fd").read_dir().unwrap().count(),
        ));
    }
    let (early, late) = (use_after[0], use_after[2]);
    assert!(late.0 < early.0 + 3000 && late.1 < early.1 + 20, "{use_after:?}");
}
