//! What GitHub's code scanning requires of SARIF.

use serde_json::Value;

use crate::support::*;

fn get_results(log: &Value) -> &[Value] {
    log["runs"][0]["results"].as_array().unwrap()
}

#[tokio::test]
async fn results_past_the_limit_are_counted_and_each_finding_keeps_one() {
    let markup = anchors((0..2600).map(|index| format!("index.html#missing-{index}")));
    let mut audit =
        Command::new("audit public -f sarif").file("public/index.html", "<h1>Home</h1>");
    for index in 0..10 {
        audit = audit.file(&format!("public/{index}.html"), &markup);
    }
    let log = audit.expect(1).await.json();
    let results = get_results(&log);
    assert_eq!(results.len(), 25_000);
    let get_url = |result: &Value| {
        result["message"]["text"].as_str().unwrap().split(' ').next().map(String::from)
    };
    assert_eq!(results.iter().map(get_url).collect::<std::collections::HashSet<_>>().len(), 2600);
    let notification = &log["runs"][0]["invocations"][0]["toolExecutionNotifications"][1];
    assert!(notification["message"]["text"].as_str().unwrap().contains("25000: 1000."));
    let rule = &log["runs"][0]["tool"]["driver"]["rules"][0];
    assert!(rule["fullDescription"]["text"].is_string() && rule["help"]["text"].is_string());
}

#[tokio::test]
async fn paths_are_resolved_and_relative_to_the_repository() {
    let command =
        Command::new("").file(".git/HEAD", "").file("site/build/index.html", anchors(["gone"]));
    std::os::unix::fs::symlink("site/build", command.path("public")).unwrap();
    let absolute = command.path("site/build").display().to_string();
    for (directory, path) in [(".", "./public/"), (".", &absolute), ("site", "../site/./build")] {
        let audit =
            command.then(&format!("audit {path} -f sarif")).after(&format!("cd {directory}"));
        let log = audit.expect(1).await.json();
        let location = &get_results(&log)[0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], "site/build/index.html", "{path}");
    }
}
