//! A `folio` run that meets slow hosts and outages, or is stopped and goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use rustix::process::Signal;

use crate::support::folio::*;
use crate::support::*;

const PROGRESS: &str = "folio_progress_0.db";

/// A site whose even pages are gone, and that holds back those from 50 on while the flag is set.
async fn stalling_site() -> (Server, Arc<AtomicBool>) {
    let is_stalled = Arc::new(AtomicBool::new(true));
    let flag = is_stalled.clone();
    let site = serve(move |request| match request.target[1..].parse::<usize>() {
        Ok(50..) if flag.load(SeqCst) => page("").after(millis(60_000)),
        Ok(number) if number % 2 == 1 => page(""),
        _ => status(404),
    });
    (site.await, is_stalled)
}

/// The last title has the first one's link.
fn titles(site: &Server) -> Catalogue {
    Catalogue::of((0..=120).map(|n| site.url(&format!("/{}", n % 120))))
}

fn all_rows() -> Vec<String> {
    (0..=120).step_by(2).map(|n| format!("in{n},site/{},404,True,", n % 120)).collect()
}

fn least_requested(site: &Server) -> usize {
    site.take_targets().iter().map(|target| target[1..].parse().unwrap()).min().unwrap()
}

#[tokio::test]
async fn a_stopped_run_goes_on_without_its_finished_batches() {
    for (strategy, stop) in
        [("Srs", Signal::KILL), ("SrsInstanceIds", Signal::INT), ("Inventory", Signal::KILL)]
    {
        let (site, is_stalled) = stalling_site().await;
        // The reading is cut short too.
        let flag = is_stalled.clone();
        let is_late =
            |target: &str| ["offset=75", &id(74), &id(99)].iter().any(|part| target.contains(part));
        let mishap = move |request: &Request| {
            let is_held =
                flag.load(SeqCst) && is_late(&request.target) && !request.target.contains(&id(73));
            is_held.then(|| status(503).after(millis(60_000)))
        };
        let folio = titles(&site).unless(mishap).start().await;
        let command = folio.command(strategy, &[]);
        let (child, log) = command.spawn_heard();
        log.until_it_has("Wrote result_0.csv").await;
        command.expect_error(["another run", PROGRESS]).await;
        signal(&child, stop);
        assert_eq!(Finished::of(child).await.code, (stop == Signal::INT).then_some(130));
        assert_eq!((results(&command, "").len(), least_requested(&site)), (1, 0));

        is_stalled.store(false, SeqCst);
        let told = command.expect(1).await.err;
        assert!(
            told.contains("Resuming")
                && told.contains("Read 121 records")
                && told.contains("60 ok, 60 bad"),
            "{told}"
        );
        assert_eq!((rows(&command, &site), least_requested(&site)), (all_rows(), 50), "{strategy}");
        assert!(!command.path(PROGRESS).exists() && folio.calls("identifiers") <= 2);

        command.expect(1).await;
        assert_eq!(site.take_targets().len(), 120, "a finished run is not resumed");
    }
}

#[tokio::test]
async fn other_settings_begin_again_but_spare_what_worked_and_fresh_spares_nothing() {
    for (flag, block_list, requests) in [("-q", "/118", 119 - 25), ("--fresh", "", 120)] {
        let (site, is_stalled) = stalling_site().await;
        let folio = titles(&site).start().await;
        let command = folio.command("Srs", &[]);
        let (child, log) = command.spawn_heard();
        log.until_it_has("Wrote result_0.csv").await;
        until(|| site.requests().len() == 50 + 8).await;
        Finished::by(child, Signal::TERM).await;
        is_stalled.store(false, SeqCst);
        site.take_targets();

        let command =
            command.file("p", folio.properties("Srs", &[("block_list", block_list)])).args([flag]);
        command.expect(1).await;
        let mut expected = all_rows();
        expected.retain(|row| block_list.is_empty() || !row.contains(block_list));
        assert_eq!((rows(&command, &site), site.take_targets().len()), (expected, requests));
    }
}

#[tokio::test]
async fn what_was_read_before_folio_failed_is_tested_and_the_rest_waits_for_the_next_run() {
    let (site, is_stalled) = stalling_site().await;
    is_stalled.store(false, SeqCst);
    let mishap = |request: &Request| {
        (request.target.contains("offset=75") && request.earlier == 0).then(|| status(403))
    };
    let folio = titles(&site).unless(mishap).start().await;
    let command = folio.command("Srs", &[]);
    command.expect_error(["403", "run the same command again"]).await;
    assert_eq!((results(&command, "").len(), site.take_targets().len()), (1, 75));
    command.expect(1).await;
    assert_eq!((rows(&command, &site), least_requested(&site)), (all_rows(), 75));
}

#[tokio::test]
async fn a_slow_host_holds_up_only_its_own_batches() {
    let (slow, site) = (hub(0, |_| page("").after(millis(60_000))).await, site([]).await);
    let urls = (0..400).map(|n| {
        if n < 200 { slow.url_as("slow", &format!("/{n}")) } else { site.url(&format!("/{n}")) }
    });
    let folio = Catalogue::of(urls).start().await;
    let command = folio.command("Srs", &[("request_timeout", "50")]);
    let _child = command.spawn();
    until(|| results(&command, "").len() == 4).await;
    assert_eq!(Vec::from_iter(results(&command, "").into_keys()), [200, 250, 300, 350]);
}

#[tokio::test]
async fn a_host_that_is_down_for_a_while_gives_no_false_alarm() {
    let outage = Arc::new(std::sync::OnceLock::new());
    let site = hub(0, move |request| {
        let begun = if request.target == "/5" {
            Some(outage.get_or_init(Instant::now))
        } else {
            outage.get()
        };
        if begun.is_some_and(|begun| begun.elapsed() < millis(2500)) {
            status(502)
        } else {
            page("")
        }
    })
    .await;
    let folio = Catalogue::of((0..40).map(|n| site.url(&format!("/{n}")))).start().await;
    let command = folio.command("Srs", &[("default_crawl_delay", "0.1")]);
    command.expect(0).await;
    assert!(rows(&command, &site).is_empty() && site.requests().len() > 50);
}
