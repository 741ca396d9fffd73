//! What `--notify` posts, and when.

use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(
    an_audit_posts_only_when_something_is_new_or_fixed,
    a_crawl_posts_the_pages_that_were_added_changed_or_removed,
    a_notice_that_is_refused_comes_with_the_next_run,
);

/// The notices that have come since the last call, with the site's origin left out.
fn take_notices(hook: &Server, site: &Server) -> Vec<Value> {
    let bodies = hook.requests().into_iter().map(|request| request.body.replace(&site.url(""), ""));
    let notices = bodies.map(|body| serde_json::from_str(&body).unwrap()).collect();
    hook.take_targets();
    notices
}

async fn an_audit_posts_only_when_something_is_new_or_fixed(store: &TestStore) {
    let (site, hook) = (editable([("/", links(["a"]))]).await, serve(|_| status(204)).await);
    let command = store.command(&format!(
        "audit {} -H X-Token:s3cret --notify {}",
        site.url("/"),
        hook.url("/")
    ));
    command.expect(1).await;
    let headers = &hook.all_requests()[0].headers;
    assert!(headers["content-type"] == "application/json" && !headers.contains_key("x-token"));
    command.expect(1).await;
    site.set("/", links(["b"]));
    command.expect(1).await;

    let notices = take_notices(&hook, &site);
    let gist = |notice: &Value| {
        json!([
            notice["run"],
            notice["summary"]["broken"],
            notice["new"][0]["url"],
            notice["fixed"]
        ])
    };
    assert_eq!(
        notices.iter().map(gist).collect::<Value>(),
        json!([[1, 1, "/a", []], [3, 1, "/b", ["/a"]]])
    );
    assert!(notices[1]["text"].as_str().unwrap().contains("1 new, 1 fixed"));
}

async fn a_crawl_posts_the_pages_that_were_added_changed_or_removed(store: &TestStore) {
    let routes = [("/a", page("a")), ("/b", page("b")), ("/c", page("c")), ("/d", page("d"))];
    let (site, hook) = (editable(routes).await, serve(|_| status(200)).await);
    site.set("/", links(["a", "b", "c", "d", "never"]));
    let command = store.command(&format!(
        "crawl {} --recheck-after 0 --notify {}",
        site.url("/"),
        hook.url("/")
    ));
    let changes = async || {
        command.expect(0).await;
        let lists = |notice: &Value| json!([notice["added"], notice["changed"], notice["removed"]]);
        take_notices(&hook, &site).iter().map(lists).collect::<Vec<_>>()
    };
    assert_eq!(changes().await, [json!([["/", "/a", "/b", "/c", "/d"], [], []])]);
    site.set("/a", page("a<!-- made just now -->"));
    assert!(changes().await.is_empty());

    site.set("/", links(["a", "b", "d", "e", "never"]));
    site.set("/a", page("other words"));
    site.set("/b", status(404));
    site.set("/d", status(501));
    site.set("/e", page(""));
    assert_eq!(changes().await, [json!([["/e"], ["/a", "/d"], ["/b", "/c"]])]);
    assert!(changes().await.is_empty());
}

async fn a_notice_that_is_refused_comes_with_the_next_run(store: &TestStore) {
    let site = editable([("/", links(["a"]))]).await;
    let hook = serve(|request| status(if request.earlier < 3 { 403 } else { 200 })).await;
    let url = hook.url("/s3cret").replace("//", "//me:s3cret@");
    let command = store.command(&format!("audit {} -q --notify {url}", site.url("/")));
    let message = command.expect(1).await.err;
    assert!(
        message.contains("could not notify")
            && message.contains("403")
            && !message.contains("s3cret"),
        "{message}"
    );
    assert_eq!(hook.requests()[0].headers["authorization"], "Basic bWU6czNjcmV0");
    hook.take_targets();

    site.set("/a", page(""));
    for _ in 0..2 {
        assert_eq!(command.expect(0).await.err, "");
    }
    let runs: Vec<_> =
        take_notices(&hook, &site).iter().map(|notice| notice["run"].clone()).collect();
    assert_eq!(runs, [1, 2]);
}

#[tokio::test]
async fn a_run_by_hand_leaves_its_notice_for_the_next_that_posts() {
    let (site, hook) = (editable([("/", page("Home"))]).await, serve(|_| status(204)).await);
    let by_hand = Command::new(&format!("audit {}", site.url("/")));
    let posting = by_hand.clone().args(["--notify", &hook.url("/")]);
    posting.expect(0).await;
    site.set("/", links(["a"]));
    by_hand.expect(1).await;
    posting.expect(1).await;
    let [notice] = take_notices(&hook, &site).try_into().unwrap();
    assert_eq!((&notice["run"], &notice["new"][0]["url"]), (&2.into(), &"/a".into()));
}

#[tokio::test]
async fn a_notice_that_is_too_large_for_its_hook_holds_up_no_other() {
    let site = editable([("/", links(["a", "b"]))]).await;
    let hook =
        serve(|request| status(if request.body.contains("\"run\":1") { 413 } else { 204 })).await;
    let command = Command::new(&format!("audit {} -q --notify {}", site.url("/"), hook.url("/")));
    assert!(command.expect(1).await.err.contains("dropped: 413"));
    site.set("/a", page(""));
    assert_eq!((command.expect(1).await.err.as_str(), hook.runs()), ("", 3));
}

#[tokio::test]
async fn a_notice_is_shortened_after_status_413() {
    let site = site([("/", links((0..200).map(|index| format!("#missing-{index}"))))]).await;
    let hook = serve(|request| status(if request.body.len() > 8000 { 413 } else { 204 })).await;
    let command = Command::new(&format!("audit {} -q --notify {}", site.url("/"), hook.url("/")));
    assert_eq!(command.expect(1).await.err, "");
    let notice = take_notices(&hook, &site).pop().unwrap();
    assert_eq!(
        (&notice["counts"]["new"], notice["new"].as_array().unwrap().len()),
        (&200.into(), 12)
    );
}

#[tokio::test]
async fn a_refusal_shows_its_body_but_not_the_webhook_url() {
    let site = site([("/", links(["a"]))]).await;
    let echo = |request: &Request| format!("invalid_payload\n\x1b at {}", request.target);
    let hook = serve(move |request| file("text/plain", echo(request)).with_status(400)).await;
    let url = hook.url("/hooks/s3cret1?id=s3cret2");
    let message =
        Command::new(&format!("audit {} -q --notify {url}", site.url("/"))).expect(1).await.err;
    assert!(message.contains("400") && message.contains("invalid_payload"), "{message}");
    assert!(!message.contains("s3cret") && !message.contains('\x1b'), "{message}");
}

#[tokio::test]
async fn each_format_has_its_keys_and_no_secrets() {
    let (site, hook) =
        (site([("/", links(["gone?access_token=s3cret"]))]).await, serve(|_| status(200)).await);
    for (options, expected_keys) in [
        ("", "crawl run health text summary counts new fixed"),
        ("--notify-format slack", "text mrkdwn unfurl_links unfurl_media blocks"),
        ("--notify-format teams", "type attachments"),
        ("--notify-format google-chat", "text"),
        ("--notify-format discord", "content allowed_mentions flags"),
    ] {
        let urls = format!("{} --notify {}", site.url("/"), hook.url("/"));
        Command::new(&format!("audit {urls} {options}")).expect(1).await;
        let body = hook.requests().pop().unwrap().body;
        let payload: serde_json::Map<String, Value> = serde_json::from_str(&body).unwrap();
        assert_eq!(Vec::from_iter(payload.keys().cloned()).join(" "), expected_keys);
        assert!(body.contains("gone?access_token=***") && !body.contains("s3cret"), "{body}");
    }
    Command::new("audit localhost --notify-format irc").expect_error(["irc", "google-chat"]).await;
}
