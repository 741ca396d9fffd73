//! A run that has failed, or has not finished, does not look like one that passed.

use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn a_new_link_to_a_broken_target_is_new_but_one_that_a_narrower_run_missed_is_not() {
    let site = editable([("/", links(["/gone", "/old"])), ("/old", links(["/gone"]))]).await;
    let store = TestStore::sqlite().await;
    let audit = store.command(&format!("audit {} --fail-on new", site.url("/")));
    audit.expect(1).await;
    for _ in 0..2 {
        audit.clone().args(["--exclude", "/old"]).expect(0).await;
    }
    audit.expect(0).await;

    site.set("/old", links(["/gone", "/new"]));
    site.set("/new", links(["/gone"]));
    audit.expect(1).await;
    audit.expect(0).await;
}

#[tokio::test]
async fn new_links_stay_new_if_the_process_is_killed_after_its_run_has_closed() {
    // The report is larger than a pipe's buffer, so the process waits for a reader.
    let site = site([("/", links((0..2000).map(|number| format!("#missing-{number}"))))]).await;
    let store = TestStore::sqlite().await;
    let audit =
        store.command(&format!("audit {} --name site --fail-on new -f json", site.url("/")));
    let mut child = audit.spawn();
    let name = "site".parse().unwrap();
    let is_closed = async || {
        store
            .store
            .status(&name)
            .await
            .unwrap()
            .is_some_and(|status| status.runs[0].ended.is_some())
    };
    while !is_closed().await {
        tokio::time::sleep(millis(100)).await;
    }
    child.kill().await.unwrap();
    assert_eq!(audit.expect(1).await.json()["findings"][0]["new"], true);
    audit.expect(0).await;
}

#[tokio::test]
async fn an_interrupted_report_says_so_in_formats_without_a_summary() {
    let site = site([("/", links(["/slow"])), ("/slow", page("").after(millis(60_000)))]).await;
    let audit = Command::new(&format!("audit {} -o links.csv -o links.jsonl", site.url("/")));
    let child = audit.spawn();
    until(|| site.asked().iter().any(|target| target == "GET /slow")).await;
    Finished::by(child, Signal::TERM).await;
    for name in ["links.csv", "links.jsonl"] {
        let report = audit.read(name);
        assert!(
            report.contains("incomplete_run") && report.contains("it was interrupted"),
            "{report}"
        );
    }
}

#[tokio::test]
async fn results_that_are_lost_in_a_closed_pipe_fail_the_command() {
    let site = site([("/", page("<h1>Home</h1>"))]).await;
    let store = TestStore::sqlite().await;
    for command in ["crawl --select title=h1", "export", "audit", "report"] {
        let mut child = store.command(&format!("{command} {}", site.url("/"))).spawn();
        drop(child.stdout.take());
        let Finished { code, err, .. } = Finished::of(child).await;
        assert!(code == Some(2) && err.contains("output was closed"), "{command}: {err}");
    }
}

#[tokio::test]
async fn an_output_file_may_end_in_a_date() {
    let site = site([("/", page("Home"))]).await;
    let audit = Command::new(&format!("audit {} -o report-2027.01.08", site.url("/")));
    audit.expect(0).await;
    assert!(audit.read("report-2027.01.08").contains("0 broken"));
}
