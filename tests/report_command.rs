//! `webtraverser report`, and several outputs at once.

use rustix::process::Signal;

use crate::support::*;

on_both_stores!(report_gives_the_last_finished_audit_with_no_request);

async fn report_gives_the_last_finished_audit_with_no_request(store: &TestStore) {
    let site = editable([("/", links(["gone", "slow"])), ("/slow", page(""))]).await;
    let [audit, report] =
        ["audit", "report"].map(|name| store.command(&format!("{name} {} -f json", site.url("/"))));
    report.expect_error(["no finished audit named audit-127.0.0.1"]).await;
    audit.expect(1).await;
    let second = audit.expect(1).await.out;

    site.set("/slow", page("").after(millis(60_000)));
    site.take_targets();
    let third = audit.spawn();
    until(|| site.requests().iter().any(|request| request.target == "/slow")).await;
    Finished::by(third, Signal::INT).await;

    let requests = site.all_requests().len();
    let finished = report.expect(0).await;
    assert_eq!((finished.out, site.all_requests().len()), (second, requests));
    assert!(finished.err.contains("Run 3 is not finished"));
}

#[tokio::test]
async fn each_file_has_the_format_of_its_ending_and_the_others_that_of_the_flag() {
    let starts = [
        ("a.json", "{\n  \"summary\""),
        ("a.CSV", "url,verdict"),
        ("a.xml", "<?xml"),
        ("a.sarif", "{\n  \"$schema\""),
        ("a.html", "<!doctype"),
        ("a.md", "## Links"),
        ("a.txt", "1 new"),
        ("summary", "## Links"),
    ];
    let outputs = starts.map(|(file, _)| format!("-o {file}")).join(" ");
    let audit = Command::new(&format!("audit public {outputs} -o - -f markdown"))
        .file("public/index.html", anchors(["gone"]));
    let finished = audit.expect(1).await;
    for (file, start) in starts {
        assert!(audit.read(file).starts_with(start), "{file}");
    }
    assert_eq!(finished.out, audit.read("a.md"));
    assert!(finished.err.starts_with("1 new, 0 fixed, 0 unchanged."));

    let audit = audit.then("audit public").file("webtraverser.toml", "output = ['b.html', '-']");
    assert!(audit.expect(1).await.out.starts_with("0 new") && audit.path("b.html").exists());
}

#[tokio::test]
async fn an_output_that_fails_costs_no_other_and_a_bad_one_no_work() {
    let command = Command::new("audit public -o /dev/full -o a.json").file("public/index.html", "");
    command.expect_error(["No space left"]).await;
    assert!(command.json_file("a.json").is_some());
    for (arguments, cause) in [
        ("audit public -o a.html -o missing/b.json", "cannot write missing/b.json"),
        ("audit public -o a.html -o b.ics", "no ics format"),
        ("crawl site.test -o a.json -o b.json", "only `audit` and `report`"),
        ("check site.test -o a.html", "no html format"),
        ("report", "give the audit's start URL"),
    ] {
        command.then(arguments).expect_error([cause]).await;
    }
    assert!(!command.path("a.html").exists());
}
