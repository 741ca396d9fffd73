//! What the commands print, and how they end.

use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(audit_lists_each_broken_target_once, status_and_reset_take_a_url_or_a_name);

async fn sample_site() -> Server {
    site([
        ("/", page(include_str!("../fixtures/site/index.html"))),
        ("/programme.html", page(include_str!("../fixtures/site/programme.html"))),
        ("/style.css", file("text/css", include_str!("../fixtures/site/style.css"))),
    ])
    .await
}

async fn audit_lists_each_broken_target_once(store: &TestStore) {
    let site = sample_site().await;
    let finished = store.command(&format!("audit {}", site.url("/"))).expect(1).await;
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/site");
    let folder = store.command("audit --base-url hall.example").args([sample]).expect(1).await;
    let text = folder.out.replace(sample, "fixtures/site");
    assert!(
        include_str!("../README.md").contains(&format!("```text\n{text}```")),
        "the README should show:\n{text}"
    );
    let without_places = |text: &str| {
        Vec::from_iter(text.lines().filter(|line| !line.starts_with("    "))).join("\n")
    };
    assert_eq!(
        without_places(&finished.out).replace(&site.url(""), "https://hall.example"),
        without_places(&text)
    );
    assert_eq!(finished.err, "");
}

async fn status_and_reset_take_a_url_or_a_name(store: &TestStore) {
    let site = hub(2, |_| page("fine")).await;
    let url = site.url("/");
    for command in ["audit", "crawl", "crawl --name mine"] {
        store.command(&format!("{command} {url}")).expect(0).await;
    }
    let crawls = async |arguments: &str| {
        let status = store.command(&format!("status -f json {arguments}")).expect(0).await.json();
        let line = |crawl: &Value| {
            format!(
                "{} {} {}",
                &crawl["name"].as_str().unwrap()[..4],
                crawl["queue"],
                crawl["visited"]
            )
        };
        status["crawls"].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    assert_eq!(crawls("").await, ["audi 0 3", "craw 0 3", "mine 0 3"]);
    assert_eq!(crawls(&url).await, ["audi 0 3", "craw 0 3"]);
    assert!(
        store
            .command("status --name mine")
            .expect(0)
            .await
            .out
            .contains("closed. Visited 3 URLs: 3 ok")
    );

    let dropped = store.command(&format!("reset -f json {url}")).expect(0).await.json();
    let dropped = dropped["dropped"].as_array().unwrap();
    assert_eq!(
        dropped.iter().filter(|name| name.as_str().unwrap().ends_with("_visited")).count(),
        2
    );
    store.command(&format!("status {url}")).expect_error(["no crawl named audit-127.0.0.1"]).await;
    let text = store.command("reset --name mine").expect(0).await.out;
    assert!(
        text.starts_with("Dropped mine_queue, mine_visited, ") && text.ends_with(" mine_state.\n")
    );
    assert_eq!(store.command("reset --name mine").expect(0).await.out, "Nothing to drop.\n");
}

#[tokio::test]
async fn json_has_each_linking_page_once() {
    let site = hub(5, |_| page("\n  <a href=/gone>Old programme</a> <a href=/gone#again>")).await;
    let command = Command::new(&format!("audit {}", site.url("/")));
    command.expect(1).await;

    let referrer = |n| json!({ "page": site.url(&format!("/{n}")), "line": 2, "column": 11, "text": "Old programme", "href": "/gone", "element": "a" });
    let expected = json!({
        "summary": { "checked": 7, "pages": 6, "ok": 6, "broken": 1, "warning": 0, "unverified": 0, "skipped": {}, "complete": true },
        "findings": [{
            "url": site.url("/gone"), "verdict": "broken", "reason": "http_status", "message": "404 Not Found",
            "status": 404, "template": "a", "new": false, "referrer_count": 5, "referrers": (1..=5).map(referrer).collect::<Value>(),
        }],
        "fixed": [],
    });
    assert_eq!(command.args(["--format", "json"]).expect(1).await.timeless(), expected);
}

#[tokio::test]
async fn an_incomplete_audit_says_so_first() {
    let site = hub(9, |_| status(404)).await;
    let command = Command::new(&format!("audit {} --max-links 2", site.url("/")));
    let text = command.expect(1).await.out;
    let notice = "Incomplete: the limit of 2 links was reached.";
    assert!(text.starts_with(notice) && text.lines().last().unwrap().starts_with(notice), "{text}");
    let summary = &command.args(["-f", "json"]).expect(1).await.json()["summary"];
    assert_eq!(
        (&summary["complete"], &summary["incomplete"]),
        (&json!(false), &json!([{ "reason": "max_links", "limit": 2 }]))
    );
}

#[tokio::test]
async fn crawl_prints_a_line_a_page() {
    let site = sample_site().await;
    let command = Command::new(&format!("crawl {} --recheck-after 0", site.url("/")));
    let finished = command.expect(0).await;
    assert_eq!(
        finished.out.replace(&site.url(""), ""),
        "200 /\n200 /programme.html\n404 /archive.html (broken: 404 Not Found)\n"
    );
    assert_eq!(
        finished.err,
        "Visited 3 URLs: 2 ok, 1 broken, 0 warnings, 0 unverified. Skipped: 1 scheme.\n"
    );

    let finished = command.clone().args(["-q", "-f", "jsonl"]).expect(0).await;
    let lines: Vec<Value> =
        finished.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (lines.len(), &lines[1]["from"], &lines[2]["status"]),
        (3, &json!(site.url("/")), &json!(404))
    );
    assert_eq!(finished.err, "");

    let document = command.args(["-f", "json"]).expect(0).await.json();
    assert_eq!(
        (document["pages"].as_array().unwrap().len(), &document["summary"]["complete"]),
        (3, &json!(true))
    );
}

#[tokio::test]
async fn an_output_file_is_replaced_only_by_a_run_that_reached_the_site() {
    let site = sample_site().await;
    let command =
        Command::new(&format!("crawl {} -o pages.jsonl", site.url("/"))).file("pages.jsonl", "old");
    assert_eq!(command.expect(0).await.out, "");
    let written = std::fs::read_to_string(command.path("pages.jsonl")).unwrap();
    assert!(written.starts_with("{\"url\":"));
    command
        .then(&format!("crawl {} -o pages.jsonl", site.url("/typo")))
        .expect_error(["404"])
        .await;
    assert_eq!(std::fs::read_to_string(command.path("pages.jsonl")).unwrap(), written);
    site.take_targets();
    command
        .then(&format!("audit {} -o no/folder.txt", site.url("/")))
        .expect_error(["no/folder.txt"])
        .await;
    assert!(site.requests().is_empty());
}

#[tokio::test]
async fn a_closed_pipe_stops_a_crawl_with_a_failing_status() {
    let site = hub(2000, |_| page("").after(millis(20))).await;
    let command = Command::new(&format!("crawl {}", site.url("/")));
    let mut child = command.spawn();
    drop(child.stdout.take());
    let finished = Finished::of(child).await;
    assert!(finished.code == Some(2) && finished.err.contains("standard output was closed"));
    assert!(site.requests().len() < 1000);
}

#[tokio::test]
async fn bad_input_is_named() {
    let (port, _reserved) = closed_port();
    for (arguments, words) in [
        ("audit http://[oops".into(), ["http://[oops", "IPv6"]),
        ("audit ftp://site.test/".into(), ["ftp://site.test/", "http or https"]),
        ("audit localhost --exclude (open".into(), ["(open", "--exclude"]),
        ("audit localhost --timeout soon".into(), ["soon", "--timeout"]),
        ("audit localhost --accept 4xx".into(), ["4xx", "--accept"]),
        ("audit localhost --name a/b".into(), ["a/b", "--name"]),
        ("audit localhost --cookie-jar none.txt".into(), ["none.txt", "cookie file"]),
        ("audit localhost --every 0".into(), ["--every", "more than 0"]),
        ("audit localhost --every 1h --cron @daily".into(), ["--every", "--cron"]),
        ("crawl localhost --cron nightly".into(), ["nightly", "0 3 * * *"]),
        ("crawl localhost --cron @daily --timezone Mars".into(), ["Mars", "time zone"]),
        ("audit localhost --cron @daily --cookie-jar none.txt".into(), ["none.txt", "cookie file"]),
        ("audit localhost --notify hooks/1".into(), ["--notify", "http or https"]),
        ("audit localhost --timezone UTC".into(), ["--timezone", "--cron"]),
        ("reset".into(), ["start URL", "--name"]),
        (format!("audit 127.0.0.1:{port}"), ["https://127.0.0.1", "connection refused"]),
    ] {
        Command::new(&arguments).expect_error(words).await;
    }
}

#[tokio::test]
async fn the_default_store_is_in_the_state_folder_and_looking_makes_none() {
    let site = sample_site().await;
    let status = Command::new("status");
    let store = status.path(".local/state/webtraverser/store.db");
    status.expect(0).await;
    assert!(!store.exists());
    status.then(&format!("crawl {}", site.url("/"))).expect(0).await;
    assert!(store.exists());
}

#[tokio::test]
async fn each_command_has_an_example_and_is_completed() {
    let version = Command::new("--version").expect(0).await.out;
    assert_eq!(version, format!("webtraverser {}\n", env!("CARGO_PKG_VERSION")));
    let help = Command::new("--help").expect(0).await.out;
    let listed = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(
        listed.filter(|name| name.starts_with(char::is_alphabetic) && *name != "help"),
    );
    let script = Command::new("completions fish").expect(0).await.out;
    assert_eq!(names.len(), 11);
    for name in names {
        let help = Command::new(&format!("{name} --help")).expect(0).await.out;
        let (_, example) = help.split_once("Example").expect(name);
        assert!(
            example.contains(&format!("webtraverser {name} "))
                && script.contains(&format!("-a \"{name}\""))
        );
    }
}
