//! When `check` sends: its slots, its delay, and stopping it.

use futures_util::StreamExt;
use rustix::process::Signal;
use webtraverser::Checker;

use crate::support::*;

fn urls(site: &Server, host: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| site.url_as(host, &format!("/{host}{n}"))).collect()
}

fn order(results: &[webtraverser::check::Checked]) -> Vec<&str> {
    results.iter().map(|checked| target(checked.request.url())).collect()
}

#[tokio::test]
async fn it_fills_its_slots_and_never_takes_more() {
    for hosts in [&["a"][..], &["a", "b", "c", "d", "e", "f"]] {
        let site = serve(|_| page("").after(millis(200))).await;
        let list = hosts.iter().flat_map(|host| urls(&site, host, 12 / hosts.len()));
        assert_eq!(check(checker().parallel(4), list).await.len(), 12);
        assert_eq!(site.most_at_once(), 4);
    }
}

#[tokio::test]
async fn a_host_that_waits_holds_up_no_other() {
    let site = serve(|_| page("")).await;
    let list = [urls(&site, "a", 3), urls(&site, "b", 2), urls(&site, "c", 1)].concat();
    let results = check(checker().parallel(1).delay(millis(500)), list).await;
    assert_eq!(order(&results), ["/a0", "/b0", "/c0", "/a1", "/b1", "/a2"]);
    let requests = site.requests();
    assert!(
        requests[5].at - requests[0].at >= millis(900)
            && requests[5].at - requests[3].at >= millis(400)
    );
}

#[tokio::test]
async fn a_slow_host_leaves_slots_to_the_others() {
    let site = serve(|request| {
        page("").after(millis(if request.target.starts_with("/slow") { 60_000 } else { 0 }))
    })
    .await;
    let list = [urls(&site, "slow", 40), urls(&site, "fast", 30)].concat();
    let results =
        checker().parallel(4).build().unwrap().check(list).take(30).collect::<Vec<_>>().await;
    assert!(order(&results).iter().all(|target| target.starts_with("/fast")));
}

#[tokio::test]
async fn the_fallback_and_redirects_within_a_host_wait_for_no_delay() {
    let site = serve(|request| match (request.method.as_str(), request.target.as_str()) {
        (_, "/") => redirect(301, "/new"),
        ("HEAD", _) => status(405),
        _ => page(""),
    })
    .await;
    let checked = check(Checker::builder().delay(millis(600_000)), [site.url("/")]);
    assert!(tokio::time::timeout(millis(20_000), checked).await.unwrap()[0].info.outcome.opens());
    assert_eq!(site.asked(), ["HEAD /", "HEAD /new", "GET /", "GET /new"]);
}

#[tokio::test]
async fn a_redirect_to_another_host_waits_for_that_host() {
    let end = serve(|_| page("")).await;
    let to = end.url_as("end", "/");
    let site = serve(move |_| redirect(302, &to)).await;
    check(checker().delay(millis(500)), [site.url_as("a", "/"), site.url_as("b", "/")]).await;
    let requests = end.requests();
    assert!(requests[1].at - requests[0].at >= millis(400));
}

#[tokio::test]
async fn a_host_that_says_later_is_asked_again() {
    let site = serve(|request| if request.earlier == 0 { status(429) } else { page("") }).await;
    assert!(check(checker(), [site.url("/")]).await[0].info.outcome.opens());
    assert_eq!(site.asked(), ["HEAD /", "GET /"]);
    assert!(site.requests()[1].at - site.requests()[0].at >= millis(400));
}

#[tokio::test]
async fn a_long_run_is_announced_and_keeps_its_results_when_it_is_stopped() {
    let site = serve(|_| page("")).await;
    let list = urls(&site, "a", 26);
    let command = Command::new("check list.txt -o out.json").file("list.txt", list.join("\n"));
    let (child, messages) = command.spawn_heard();
    messages.until_it_has("at least 2m 5s: 26 of the URLs are on a.localhost, and --delay").await;
    until(|| site.requests().len() == 2).await;
    Finished::by(child, Signal::INT).await;

    let requests = site.requests();
    assert!(requests[1].at - requests[0].at >= millis(4500), "the default delay");
    let document = command.json_file("out.json").unwrap();
    let count = |group: &str| document[group].as_array().unwrap().len();
    assert_eq!(document["success"][0]["url"], list[0]);
    assert_eq!((count("success") + count("unchecked"), count("failed")), (26, 0));
}
