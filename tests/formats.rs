//! Each format of an audit's report: its snapshot, and what a parser of others reads from it.

use std::collections::HashMap;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};
use webtraverser::regex::Regex;
use webtraverser::scraper::{Html, Selector};

use crate::support::*;

const INVALID: &str = "http://[\"<b>";

/// The report, after holding it against its snapshot.
async fn written_as(format: &str) -> String {
    let report = audited_hall(&format!("--format {format}")).await.expect(0).await.out;
    let mut steady = report.replace(env!("CARGO_PKG_VERSION"), "VERSION");
    for (changing, standing) in [
        (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\dZ| UTC)", "TIME"),
        (r"(?s)<style>\n.*?</style>", "<style>…</style>"),
        (r"(?s)<script>\n.*?</script>", "<script>…</script>"),
    ] {
        steady = Regex::new(changing).unwrap().replace_all(&steady, standing).into();
    }
    insta::assert_snapshot!(format, steady);
    assert!(!report.contains('\x1b'));
    report
}

fn printable() -> String {
    HOSTILE.replace('\x1b', r"\u{1b}")
}

#[tokio::test]
async fn text() {
    let report = written_as("text").await;
    assert!(report.starts_with("1 new, 1 fixed, 6 unchanged.\n") && report.contains(&printable()));
}

#[tokio::test]
async fn json() {
    let report: Value = serde_json::from_str(&written_as("json").await).unwrap();
    let finding = &report["findings"][0];
    assert_eq!([&finding["url"], &finding["referrers"][0]["text"]], [INVALID, HOSTILE]);
}

#[tokio::test]
async fn csv() {
    let report = written_as("csv").await;
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(report.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 16);
    assert_eq!([&rows[0]["url"], &rows[0]["text"]], [INVALID, &format!("'{}", printable())]);
}

#[tokio::test]
async fn junit() {
    let report = written_as("junit").await;
    let document = roxmltree::Document::parse(&report).unwrap();
    let all = |name| Vec::from_iter(document.descendants().filter(|node| node.has_tag_name(name)));
    for (attribute, element, count) in [
        ("tests", "testcase", 9),
        ("failures", "failure", 5),
        ("skipped", "skipped", 1),
        ("errors", "error", 0),
    ] {
        assert_eq!(all("testsuite")[0].attribute(attribute).unwrap(), count.to_string());
        assert_eq!(all(element).len(), count);
    }
    let failure = all("failure")[1];
    assert_eq!(failure.parent().unwrap().attribute("name"), Some(INVALID));
    assert!(failure.text().unwrap().contains(&printable()));
}

#[tokio::test]
async fn sarif() {
    let log: Value = serde_json::from_str(&written_as("sarif").await).unwrap();
    let (run, results) = (&log["runs"][0], log["runs"][0]["results"].as_array().unwrap());
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!((log["version"].as_str(), results.len()), (Some("2.1.0"), 16));
    assert!(results.iter().all(|result| rules.iter().any(|rule| rule["id"] == result["ruleId"])));
    let place = json!({
        "artifactLocation": { "uri": "public/caf%C3%A9.html" },
        "region": { "startLine": 2, "startColumn": 36 },
    });
    assert_eq!(results[2]["locations"][0]["physicalLocation"], place);
    assert!(results[1]["message"]["text"].as_str().unwrap().contains("`[a] (b)` {{0}}"));
}

#[tokio::test]
async fn markdown() {
    let (report, mut codes) = (written_as("markdown").await, Vec::new());
    for event in Parser::new_ext(&report, Options::all()) {
        match event {
            Event::Code(code) => codes.push(code.to_string()),
            Event::Text(text) => assert!(!text.contains(['@', '/', '#', '<']), "{text}"),
            Event::Start(
                Tag::Heading { .. } | Tag::Paragraph | Tag::Strong | Tag::List(_) | Tag::Item,
            ) => {}
            other => assert!(matches!(other, Event::End(_)), "{other:?}"),
        }
    }
    assert!(codes.contains(&INVALID.into()) && codes.contains(&format!("\"{}\"", printable())));
}

#[tokio::test]
async fn html() {
    let page = Html::parse_document(&written_as("html").await);
    let all = |selector| Vec::from_iter(page.select(&Selector::parse(selector).unwrap()));
    assert_eq!((all("script").len(), all("img, [src], pre *").len()), (2, 0));
    let data: Value = serde_json::from_str(&String::from_iter(all("#data")[0].text())).unwrap();
    assert_eq!(data["findings"][1]["referrers"][0]["text"], HOSTILE);
    assert!(String::from_iter(all("pre")[0].text()).contains(&printable()));
}

#[tokio::test]
async fn markdown_stays_within_what_a_job_summary_may_hold() {
    let links = anchors((0..4000).map(|number| format!("#{number}{}", "x".repeat(100))));
    let report = Command::new("audit . -f markdown").file("index.html", links).expect(1).await.out;
    let left = 4000 - report.lines().filter(|line| line.starts_with("- ")).count();
    assert!((900_000..1 << 20).contains(&report.len()));
    assert!(report.ends_with(&format!("\nAnd {left} more, which the other formats list.\n")));
}

#[tokio::test]
async fn an_incomplete_run_is_marked_in_each_format_that_has_a_summary() {
    let audit =
        Command::new("audit public --max-links 1 -o r.md -o r.xml -o r.sarif -o r.html -o r.txt")
            .file("public/index.html", "<a href=more>more</a>");
    audit.expect(0).await;
    for file in ["r.md", "r.xml", "r.sarif", "r.html", "r.txt"] {
        assert!(audit.read(file).contains("the limit of 1 links was reached"), "{file}");
    }
    let log = audit.json_file("r.sarif").unwrap();
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
}
