//! Inspectors that are other programs.

use serde_json::{Value, json};

use crate::support::*;

/// A crawl through a shell script, which is given `$page` and must print the answer.
fn crawl_with(site: &Server, options: &str, body: &str) -> Command {
    let script = format!(
        "echo $$ >> started\nwhile IFS= read -r page; do\n{body}\ndone\nsleep 0.1\necho ended > ended"
    );
    let command = Command::new(&format!("crawl {} -f json {options}", site.url("/")));
    command.args(["--exec", "sh inspector.sh"]).file("inspector.sh", script)
}

fn text_of(command: &Command, file: &str) -> String {
    std::fs::read_to_string(command.path(file)).unwrap()
}

/// The path of each record's page.
fn pages(finished: &Finished) -> Vec<String> {
    let records: Vec<Value> = serde_json::from_str(&finished.out).unwrap();
    records.iter().map(|record| target(record["page"].as_str().unwrap()).into()).collect()
}

#[tokio::test]
async fn one_process_gets_each_page_as_a_line_and_may_end_in_peace() {
    let html = "<p>$(touch hacked) `x`\n\u{2028}é";
    let site =
        site([("/", links(["a"])), ("/a", page(html).header("X-Two", "1").header("X-Two", "2"))])
            .await;
    let command = crawl_with(&site, "", r#"printf '{"records": [%s]}\n' "$page""#);
    let records = command.expect(0).await.json();
    let seen = ["from", "url", "status", "html"].map(|key| &records[1][key]);
    assert_eq!(json!(seen), json!([site.url("/"), site.url("/a"), 200, html]));
    assert_eq!(
        (&records[0]["from"], &records[1]["headers"]["x-two"]),
        (&Value::Null, &json!("1, 2"))
    );
    assert_eq!(
        (text_of(&command, "started").lines().count(), &*text_of(&command, "ended")),
        (1, "ended\n")
    );
}

#[tokio::test]
async fn a_process_that_dies_hangs_or_talks_nonsense_costs_only_its_page() {
    let site = hub(8, |request| page(format!("case-{}", &request.target[1..]))).await;
    let body = r#"case $page in
        *case-1*) exit 3;;
        *case-2*) sleep 600 & echo $! > sleeper; wait;;
        *case-3*) echo hello;;
        *case-4*) echo '{"records": 5}';;
        *case-5*) printf '{}\n{"records": ["stray"]}\n';;
        *case-6*) echo '{"level": "info"}'; sleep 0.2; echo '{"records": ["late"]}';;
        *) echo '{"records": [1]}';;
    esac"#;
    let command = crawl_with(&site, "--timeout 2", body);
    let finished = command.expect(0).await;
    assert_eq!(pages(&finished), ["/", "/7", "/8"]);
    for cause in [
        "exit status: 3",
        "no answer within 2s",
        "`hello`",
        "expected a sequence",
        "more than one line",
        "failed: 6.",
    ] {
        assert!(finished.err.contains(cause), "{cause} in {}", finished.err);
    }
    let state =
        std::fs::read_to_string(format!("/proc/{}/stat", text_of(&command, "sleeper").trim()));
    assert!(state.as_ref().map_or(true, |state| state.contains(") Z")), "{state:?}");
}

#[tokio::test]
async fn a_page_keeps_its_records_and_added_links_when_the_program_fails_on_it() {
    let site = editable([("/", page("good")), ("/hidden", page("good"))]).await;
    let body =
        r#"case $page in *good*) echo '{"records": [1], "links": ["hidden"]}';; *) exit;; esac"#;
    let command = crawl_with(&site, "--recheck-after 0", body);
    command.expect(0).await;
    site.set("/", page("bad"));
    assert_eq!(pages(&command.expect(0).await), ["/", "/hidden"]);
}

#[tokio::test]
async fn the_chain_runs_in_the_order_given_and_a_changed_script_sees_every_page() {
    let site = site([("/", page("<h1>Title</h1><a href=a>")), ("/a", page(""))]).await;
    let stop = r#"echo '{"records": [{"by": "script"}], "stop": true, "skip_links": true}'"#;
    let keys = async |command: &Command| {
        let records = command.expect(0).await.json();
        records
            .as_array()
            .unwrap()
            .iter()
            .map(|record| record.as_object().unwrap().keys().next().unwrap().clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(keys(&crawl_with(&site, "--select title=h1", stop)).await, ["title", "by"]);
    let command = crawl_with(&site, "", stop).args(["--select", "title=h1"]);
    assert_eq!(keys(&command).await, ["by"]);

    let configured = command.then(&format!("crawl {} -f json --config c.toml", site.url("/")));
    assert_eq!(
        keys(&configured.clone().file("c.toml", "select = 'title=h1'\nexec = 'sh inspector.sh'"))
            .await,
        ["title", "by"]
    );
    assert_eq!(
        keys(&configured.file("c.toml", "exec = 'sh inspector.sh'\nselect = 'title=h1'")).await,
        ["by"]
    );

    let script = text_of(&command, "inspector.sh").replace("\"by\"", "\"new\"");
    assert_eq!(keys(&command.file("inspector.sh", script)).await, ["new"]);
}

#[tokio::test]
async fn a_command_that_never_works_is_an_error_and_replaces_no_file() {
    let site = hub(2, |_| page("")).await;
    let command = Command::new(&format!("crawl {} -o r.csv --exec no-such-program", site.url("/")))
        .file("r.csv", "old");
    command.expect_error(["no-such-program", "failed on every page"]).await;
    assert_eq!(text_of(&command, "r.csv"), "old");
}

#[tokio::test]
async fn a_program_that_never_answers_is_not_waited_for_on_every_page() {
    let site = hub(30, |_| page("")).await;
    let command = crawl_with(&site, "--timeout 1", ":");
    command.expect_error(["must flush", "failed on every page"]).await;
    assert_eq!(text_of(&command, "started").lines().count(), 3);
}

#[tokio::test]
async fn a_file_that_was_only_found_runs_no_command() {
    let site = hub(1, |_| page("")).await;
    let command = Command::new(&format!("crawl {}", site.url("/")))
        .file("webtraverser.toml", "exec = 'touch ran'");
    command.expect_error(["names a command", "--config"]).await;
    assert!(!command.path("ran").exists());
}

#[tokio::test]
async fn the_python_example_counts_words() {
    let site = site([("/", page("<p>one two</p>drei"))]).await;
    let command = Command::new(&format!("crawl {} -f json", site.url("/")))
        .args(["--exec", "python3 count.py"])
        .file("count.py", include_str!("../examples/word_count.py"))
        .env("PATH", &std::env::var("PATH").unwrap());
    assert_eq!(command.expect(0).await.json()[0]["words"], 3);
}

/// Crawls 12 pages with a Python program whose `handle(index, page, line)` must write `line`, and
/// checks that each page has its own record. Returns standard error and the number of processes.
async fn crawl_with_handler(echoes_url: bool, handler: &str) -> (String, usize) {
    let script = format!(
        "import json, sys, threading, time
open('started', 'a').write('process\\n')
def write(line): sys.stdout.write(line + '\\n'); sys.stdout.flush()
def handle(index, page, line):
{handler}
for index, page in enumerate(map(json.loads, sys.stdin)):
    url = {{'url': page['url']}} if {} else {{}}
    handle(index, page, json.dumps({{'records': [{{'seen': page['url']}}], **url}}))",
        u8::from(echoes_url)
    );
    let site = hub(11, |request| page(&request.target)).await;
    let command = Command::new(&format!("crawl {} -f json", site.url("/")))
        .args(["--exec", "python3 inspector.py"])
        .file("inspector.py", script)
        .env("PATH", &std::env::var("PATH").unwrap());
    let finished = command.expect(0).await;
    let records: Vec<Value> = serde_json::from_str(&finished.out).unwrap();
    let is_paired = records.iter().all(|record| record["seen"] == record["page"]);
    assert!(records.len() == 12 && is_paired, "{finished:#?}");
    (finished.err, text_of(&command, "started").lines().count())
}

const DUPLICATE_FROM_TIMER: &str = "    time.sleep(0.1); write(line)
    if index == 2: threading.Timer(0.05, write, [line]).start()";

#[tokio::test]
async fn an_extra_line_shifts_no_records() {
    for handler in [
        "    write(line)\n    if index == 2: time.sleep(0.1); write(line)",
        "    write(line)\n    if index == 2: time.sleep(0.1); write('{\"records\": [1]}')",
        "    write(line)\n    if index == 2: time.sleep(0.1); write('progress: 3 pages')",
        DUPLICATE_FROM_TIMER,
    ] {
        let (stderr, _) = crawl_with_handler(false, handler).await;
        assert!(stderr.contains("a line that answers no page"), "{handler}: {stderr}");
    }
}

#[tokio::test]
async fn answers_with_a_url_are_paired_by_it_in_one_process() {
    let (stderr, process_count) = crawl_with_handler(true, DUPLICATE_FROM_TIMER).await;
    assert!(stderr.contains("was discarded") && process_count == 1, "{process_count}: {stderr}");
}

#[tokio::test]
async fn a_program_may_write_blank_lines_or_exit_after_each_page() {
    let blank_lines = "    write(line); time.sleep(0.01); write('')";
    assert_eq!(crawl_with_handler(false, blank_lines).await.1, 1);
    assert_eq!(crawl_with_handler(false, "    write(line); sys.exit()").await.1, 12);
}
