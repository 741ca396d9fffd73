//! An outage of our own resolver is not blamed on the links, in any command.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::folio::*;
use crate::support::*;

/// While this file is in the working directory, the mock resolver does not respond.
const OUTAGE_FILE: &str = "resolver-down";

/// Every name resolves to 127.0.0.1, except those that start with `missing` (NXDOMAIN) or
/// `servfail`. One that starts with `pinned` also resolves during an outage, as from the hosts file.
fn add_mock_resolver(command: Command) -> Command {
    let library = command.path("resolver.so");
    let mut compiler = std::process::Command::new("rustc");
    compiler.args(["--edition=2024", "--crate-type=cdylib", "tests/preload/resolver.rs", "-o"]);
    assert!(compiler.arg(&library).status().unwrap().success());
    command.env("LD_PRELOAD", library.to_str().unwrap())
}

/// A server that creates `outage_path` at its first request for `/outage`.
async fn serve_until_outage(outage_path: PathBuf) -> Server {
    serve(move |request| {
        if request.target == "/outage" && request.earlier == 0 {
            std::fs::write(&outage_path, "").unwrap();
        }
        page("").header("Connection", "close")
    })
    .await
}

fn format_url(server: &Server, name: &str, target: &str) -> String {
    format!("http://{name}.internal:{}{target}", server.port)
}

/// The `reason` of each of `urls` under `check`, or "ok".
async fn get_check_reasons(command: Command, urls: &[String], exit_status: i32) -> Vec<String> {
    let output = command.stdin(urls.join("\n")).expect(exit_status).await.out;
    let mut lines: Vec<Value> = output.lines().flat_map(serde_json::from_str).collect();
    lines.sort_by_key(|line| line["index"].as_u64());
    lines.iter().map(|line| line["reason"].as_str().unwrap_or("ok").into()).collect()
}

fn create_check_command() -> Command {
    add_mock_resolver(Command::new("check --delay 0 --parallel 1 --format jsonl"))
}

#[tokio::test]
async fn reachable_ip_address_does_not_hide_resolver_outage_from_audit() {
    let other = serve(|_| page("")).await;
    let urls = ["a", "b"].map(|name| format_url(&other, name, "/"));
    let site = site([("/", links(urls.into_iter().chain([other.url_as("up", "/")])))]).await;
    let command = Command::new(&format!("audit {} --format json", site.url("/")));
    let report = add_mock_resolver(command).file(OUTAGE_FILE, "").expect(0).await.json();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(Vec::from_iter(findings.iter().map(|found| &found["reason"])), ["network_down"; 2]);
}

#[tokio::test]
async fn hosts_that_need_no_name_server_do_not_hide_resolver_outage_from_check() {
    let server = serve(|_| page("")).await;
    for reachable_url in [server.url("/"), format_url(&server, "pinned", "/")] {
        let command = create_check_command().file(OUTAGE_FILE, "");
        let urls = [reachable_url, format_url(&server, "a", "/")];
        assert_eq!(get_check_reasons(command, &urls, 0).await, ["ok", "network_down"]);
    }
}

#[tokio::test]
async fn dead_names_are_broken_while_resolver_works() {
    let server = serve(|_| page("")).await;
    let urls = ["a", "missing1", "missing2", "missing3", "servfail"]
        .map(|name| format_url(&server, name, "/"));
    let reasons = get_check_reasons(create_check_command(), &urls, 1).await;
    assert_eq!(reasons, ["ok", "dns", "dns", "dns", "dns"]);
    assert_eq!(server.asked(), ["GET /"], "a probe sends no request");
}

#[tokio::test]
async fn check_detects_outage_that_begins_halfway() {
    let command = create_check_command();
    let server = serve_until_outage(command.path(OUTAGE_FILE)).await;
    let urls = [("a", "/outage"), ("a", "/2"), ("b", "/3")]
        .map(|(name, target)| format_url(&server, name, target));
    assert_eq!(get_check_reasons(command, &urls, 0).await, ["ok", "network_down", "network_down"]);
}

#[tokio::test]
async fn jobs_name_resolver_outage() {
    let server = serve(|_| page("")).await;
    let command = add_mock_resolver(serving("--allow-private --retries 0")).file(OUTAGE_FILE, "");
    let (api, url) = (Api::start(&command).await, format_url(&server, "a", "/"));
    let document = json!([{ "url": server.url("/") }, { "url": url }]);
    let check = api.run("check", json!({ "document": document })).await;
    let capture = api.run("capture", json!({ "url": url, "status_only": true })).await;
    for message in
        [&check["result"]["failed"][0]["validity"]["message"], &capture["capture_status"]]
    {
        assert!(message.as_str().unwrap().ends_with("the network seems to be down"), "{message}");
    }
}

#[tokio::test]
async fn folio_stops_at_outage_and_resumes_without_false_rows() {
    let command = add_mock_resolver(Command::new("folio -c p --allow-private --parallel 1"));
    let server = serve_until_outage(command.path(OUTAGE_FILE)).await;
    let urls = [("a", "/outage"), ("a", "/2"), ("servfail", "/3")]
        .map(|(name, target)| format_url(&server, name, target));
    let folio = Catalogue::of(urls.clone()).start().await;
    let command = command.file("p", folio.properties("Srs", &[]));
    command.expect_error(["the network seems to be down"]).await;
    assert!(results(&command, "").is_empty());

    std::fs::remove_file(command.path(OUTAGE_FILE)).unwrap();
    command.expect(1).await;
    assert_eq!(rows(&command, &server), [format!("in2,{},0,True,", urls[2])]);
}
