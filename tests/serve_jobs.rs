//! The jobs of `serve` in each store: checks, lists, callbacks, kills and several servers.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(
    a_check_gives_its_result_to_the_callback_and_with_its_record,
    many_clients_get_every_callback_and_can_page_through_the_list,
    a_failing_callback_is_repeated_and_its_job_is_not,
    every_job_that_got_its_201_outlives_a_kill,
    job_fails_after_four_crashes_and_survives_orderly_shutdowns,
    servers_share_the_jobs_and_take_over_those_of_one_that_stops,
    jobs_go_on_after_a_reset_and_leave_a_crawl_of_their_name_alone,
);

fn server(store: &TestStore) -> Command {
    serving("--allow-private --retries 0").args(["--store", &store.location])
}

fn order(site: &Server, target: &str) -> Value {
    json!({ "url": site.url(target), "status_only": true, "callback": site.url("/hook") })
}

/// A site that holds every answer back while its flag is set.
async fn stalling_site() -> (Server, Arc<AtomicBool>) {
    let is_stalled = Arc::new(AtomicBool::new(true));
    let flag = is_stalled.clone();
    let stalls = move |request: &Request| flag.load(SeqCst) && request.target != "/quick";
    (
        serve(move |request| page("").after(millis(if stalls(request) { 60_000 } else { 0 })))
            .await,
        is_stalled,
    )
}

fn ids(records: &[Value]) -> Vec<u64> {
    records.iter().filter_map(|record| record["id"].as_u64()).collect()
}

async fn a_check_gives_its_result_to_the_callback_and_with_its_record(store: &TestStore) {
    let site = site([("/", page("")), ("/hook", status(204))]).await;
    let (command, [good, bad, hook]) =
        (server(store), ["/", "/gone", "/hook"].map(|target| site.url(target)));
    let api = Api::start(&command).await;
    let order = format!(
        r#"{{"document": {{"$a": [{{"url": "{good}", "n": 1.10}}, {{"url": "{bad}"}}]}}, "callback": "{hook}"}}"#
    );
    assert_eq!(json_of(api.post("check", "application/json", order), 201).await["id"], 1);
    let record = api.ended("check/1").await;
    let validity = |status, code| json!({ "status": status, "http_resp_code": code, "message": format!("HTTP response code: {code}") });
    let result = json!({
        "success": [{ "url": good, "n": 1.1, "validity": validity("success", 200) }],
        "failed": [{ "url": bad, "validity": validity("failed", 404) }],
    });
    assert_eq!((&record["job_status"], &record["result"]), (&json!("COMPLETED"), &result));
    until(|| site.posts() == [result.clone()]).await;
    assert!(site.requests().last().unwrap().body.contains("1.10"));
    Finished::by(api.process, Signal::TERM).await;
    assert!(
        store.command("reset --name url_checker").expect(0).await.out.contains("url_checker_queue")
    );
}

async fn many_clients_get_every_callback_and_can_page_through_the_list(store: &TestStore) {
    let (site, command) = (serve(|_| page("")).await, server(store));
    let api = Api::start(&command).await;
    let client = async |_| {
        for _ in 0..26 {
            api.submit("capture", order(&site, "/")).await;
        }
    };
    join_all((0..20).map(client)).await;
    until(|| site.requests().len() == 2 * 520).await;
    assert_eq!(HashSet::from_iter(ids(&site.posts())), HashSet::<u64>::from_iter(1..=520));
    for (query, expected) in [
        ("", 1..=520),
        ("limit=500", 21..=520),
        ("limit=502&offset=3", 16..=517),
        ("before=4", 1..=3),
    ] {
        let list = api.record(&format!("capture?{query}")).await;
        assert_eq!(ids(list.as_array().unwrap()), Vec::from_iter(expected.rev()), "{query}");
    }
    assert_eq!(api.record("capture?limit=0").await, json!([]));
}

async fn a_failing_callback_is_repeated_and_its_job_is_not(store: &TestStore) {
    let site = serve(|request| match (request.target.as_str(), request.earlier) {
        ("/hook", 0) => status(500),
        ("/hook", 1) => redirect(301, "/elsewhere"),
        _ => page(""),
    })
    .await;
    let command = server(store);
    let mut api = Api::start(&command).await;
    let record = api.run("capture", order(&site, "/")).await;
    api.log.until_it_has("a redirect is not followed").await;
    tokio::time::sleep(millis(500)).await;
    api.process.kill().await.unwrap();
    let api = Api::start(&command).await;
    until(|| site.posts().len() == 3).await;
    assert!(
        site.requests()[3].at - site.requests()[2].at >= millis(2000),
        "a restart shortens no pause"
    );
    assert_eq!((site.posts(), api.record("capture/1").await), (vec![record.clone(); 3], record));
    assert_eq!(site.take_targets(), ["/", "/hook", "/hook", "/hook"]);
}

async fn every_job_that_got_its_201_outlives_a_kill(store: &TestStore) {
    let ((site, is_stalled), command) = (stalling_site().await, server(store));
    let mut api = Api::start(&command).await;
    api.run("capture", order(&site, "/quick")).await;
    api.submit(
        "check",
        json!({ "document": { "url": site.url("/") }, "callback": site.url("/hook") }),
    )
    .await;
    for _ in 0..100 {
        api.submit("capture", order(&site, "/")).await;
    }
    api.process.kill().await.unwrap();
    assert_eq!(site.take_targets().iter().filter(|target| *target == "/quick").count(), 1);

    is_stalled.store(false, SeqCst);
    let api = Api::start(&command).await;
    until(|| HashSet::<u64>::from_iter(ids(&site.posts())).len() == 101).await;
    let records = api.record("capture").await;
    assert!(
        records
            .as_array()
            .unwrap()
            .iter()
            .all(|record| ending(record) == json!(["COMPLETED", "COMPLETED", 200, 0]))
    );
    assert_eq!(api.ended("check/1").await["result"]["failed"], json!([]));
    assert!(!site.take_targets().contains(&"/quick".into()));
}

async fn servers_share_the_jobs_and_take_over_those_of_one_that_stops(store: &TestStore) {
    let (site, is_stalled) = stalling_site().await;
    let commands = [server(store), server(store), server(store)];
    let (mut first, second) = (Api::start(&commands[0]).await, Api::start(&commands[1]).await);
    for number in 0..140 {
        first.submit("capture", order(&site, &format!("/{number}"))).await;
    }
    // Each has 64 slots.
    until(|| site.requests().len() == 128).await;
    assert_eq!(site.distinct(), 128);
    is_stalled.store(false, SeqCst);
    let third = Api::start(&commands[2]).await;
    until(|| site.posts().len() == 12).await;
    Finished::by(second.process, Signal::INT).await;
    until(|| site.posts().len() == 12 + 64).await;
    first.process.kill().await.unwrap();
    until(|| site.posts().len() == 140).await;
    assert_eq!(HashSet::<u64>::from_iter(ids(&site.posts())).len(), 140);
    assert_eq!(third.record("capture/last").await["id"], 140);
}

async fn jobs_go_on_after_a_reset_and_leave_a_crawl_of_their_name_alone(store: &TestStore) {
    let (site, command) = (serve(|_| page("")).await, server(store));
    let api = Api::start(&command).await;
    store.command("reset --name url_capture").expect_error(["in use"]).await;
    store.command("reset --name url_capture --force").expect(0).await;
    api.log.until_it_has("error: ").await;
    while store.store.status(&"url_capture".parse().unwrap()).await.unwrap().is_none() {
        tokio::time::sleep(millis(50)).await;
    }
    tokio::time::sleep(millis(200)).await;
    assert_eq!(api.run("capture", order(&site, "/")).await["job_status"], "COMPLETED");
    Finished::by(api.process, Signal::TERM).await;

    store.command("reset --name url_checker").expect(0).await;
    run(store.crawler(&site).name("url_checker")).await;
    command.expect_error(["a crawl named url_checker"]).await;
}

async fn job_fails_after_four_crashes_and_survives_orderly_shutdowns(store: &TestStore) {
    let ((site, is_stalled), command) = (stalling_site().await, server(store));
    let mut api = Api::start(&command).await;
    for _ in 0..2 {
        api.submit("check", json!({ "document": { "url": site.url("/") } })).await;
    }
    // The last attempts run one at a time, so only one job is running at the fourth crash.
    let stops = [[(Signal::TERM, 2); 4].as_slice(), &[(Signal::KILL, 2); 3], &[(Signal::KILL, 1)]];
    for (stop, running_count) in stops.concat() {
        until(|| site.requests().len() == running_count).await;
        signal(&api.process, stop);
        api.process.wait().await.unwrap();
        site.take_targets();
        is_stalled.store(running_count == 2, SeqCst);
        api = Api::start(&command).await;
    }
    let mut records = [api.ended("check/1").await, api.ended("check/2").await];
    records.sort_by_key(|record| record["job_status"].to_string());
    assert_eq!(records[0]["job_status"], "COMPLETED");
    assert_eq!(records[1]["error"], "the server process died during 4 attempts at this job");
}
