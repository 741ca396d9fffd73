//! How many requests go at once, and how a host is given its time.

use std::time::Duration;

use crate::support::*;

fn span(requests: &[Request]) -> Duration {
    requests.last().unwrap().at - requests[0].at
}

#[tokio::test]
async fn the_site_and_each_other_host_have_their_own_limit() {
    let other = serve(|_| page("").after(millis(200))).await;
    let elsewhere: Vec<_> = (0..12).map(|n| other.url_as("other", &format!("/{n}"))).collect();
    let site = hub(18, move |_| links(&elsewhere).after(millis(200))).await;
    assert_eq!(audit(&site).await.summary.ok, 31);
    assert_eq!((site.most_at_once(), other.most_at_once()), (6, 4));
}

#[tokio::test]
async fn other_hosts_share_32_slots() {
    let others = serve(|_| page("").after(millis(300))).await;
    let site =
        site([("/", links((0..300).map(|n| others.url_as(&format!("host{n}"), "/"))))]).await;
    assert_eq!(audit(&site).await.summary.ok, 301);
    assert_eq!(others.most_at_once(), 32);
}

#[tokio::test]
async fn a_delay_is_kept_between_requests() {
    let site = hub(5, |_| page("")).await;
    audit_with(&site.url("/"), |settings| settings.fetch.delay = millis(100)).await;
    let requests = site.all_requests();
    assert!(span(&requests) >= millis(90) * (requests.len() as u32 - 1));
}

#[tokio::test]
async fn a_host_that_says_429_is_waited_for_while_the_others_go_on() {
    let limited = serve(|request| match request.earlier {
        0 if request.target == "/0" => status(429).header("Retry-After", "2"),
        _ => page("").after(millis(100)),
    })
    .await;
    let quick = serve(|_| page("")).await;
    let to_limited = (0..40).map(|n| limited.url_as("limited", &format!("/{n}")));
    let site = site([(
        "/",
        links(to_limited.chain((0..40).map(|n| quick.url_as("quick", &format!("/{n}"))))),
    )])
    .await;
    assert_eq!(audit(&site).await.summary.ok, 81);
    let (limited, quick) = (limited.requests(), quick.requests());
    assert!(
        limited[4].at - limited[0].at >= millis(2000),
        "only the four under way went before the wait"
    );
    assert!(quick.last().unwrap().at < limited[4].at);
}

#[tokio::test]
async fn a_wait_of_over_a_minute_is_not_sat_out() {
    let site = hub(3, |request| match request.target.as_str() {
        "/1" => status(429).header("Retry-After", "61"),
        "/2" => status(503).header("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"),
        _ => page(""),
    })
    .await;
    assert_eq!(
        findings(&audit(&site).await),
        ["unverified rate_limited /1", "unverified rate_limited /2"]
    );
    assert_eq!(site.take_targets(), ["/", "/1", "/2", "/3"]);
}

#[tokio::test]
async fn a_wait_of_nothing_is_still_a_pause() {
    let site = hub(1, |request| {
        if request.earlier == 0 { status(429).header("Retry-After", "0") } else { page("") }
    })
    .await;
    assert_eq!(audit(&site).await.summary.ok, 2);
    assert!(span(&site.requests()[1..]) >= millis(500));
}
