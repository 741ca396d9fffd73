//! Flags, variables and the config file.

use crate::support::*;

const EXAMPLE: &str = include_str!("../config.example.toml");

/// The example with every key switched on.
fn example_keys() -> impl Iterator<Item = &'static str> {
    EXAMPLE
        .lines()
        .filter_map(|line| line.strip_prefix('#'))
        .filter(|line| line.starts_with(char::is_alphabetic))
}

#[tokio::test]
async fn the_example_has_a_key_for_every_option() {
    let help = Command::new("audit -h").expect(0).await.out
        + &Command::new("crawl -h").expect(0).await.out
        + &Command::new("check -h").expect(0).await.out
        + &Command::new("serve -h").expect(0).await.out;
    let flag_only =
        ["help", "config", "standby", "method", "data", "column", "requests", "credentials-for"];
    let declarations =
        help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let names =
        declarations.map(|line| line.split("--").nth(1).unwrap().split([' ', '[']).next().unwrap());
    let mut met = std::collections::HashSet::new();
    let options: Vec<_> = names
        .filter(|name| !flag_only.contains(name) && met.insert(*name))
        .map(|name| name.replace('-', "_"))
        .collect();
    let keys: Vec<_> = example_keys().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(options, keys);
}

#[tokio::test]
async fn the_example_loads_and_its_paths_are_relative_to_it() {
    let proxy = site([("http://site.test/", page("fine"))]).await;
    let command = Command::new(&format!(
        "audit http://site.test/ --config in/all.toml --proxy {}",
        proxy.url("")
    ))
    .file(
        "in/all.toml",
        example_keys()
            .filter(|line| {
                !["every", "cron", "timezone", "capture"].iter().any(|key| line.starts_with(key))
            })
            .collect::<Vec<_>>()
            .join("\n"),
    )
    .file("in/cookies.txt", "site.test\tFALSE\t/\tFALSE\t0\tseen\t1");
    command.expect(0).await;
    assert!(command.path("in/crawls.db").exists() && command.path("in/report.json").exists());
    let headers = &proxy.requests()[0].headers;
    let sent = ["user-agent", "accept-language", "authorization", "cookie"]
        .map(|name| headers[name].as_str());
    assert_eq!(sent, ["my-checker/1.0", "de", "Basic dXNlcjpwYXNzd29yZA==", "seen=1"]);
}

#[tokio::test]
async fn flags_beat_variables_which_beat_the_file() {
    let site = site([("/", page("Home")), ("/robots.txt", file("text/plain", ""))]).await;
    let command = Command::new(&format!("audit {}", site.url("/")))
        .file("webtraverser.toml", "\u{feff}user-agent = 'fïle'\r\nignore_robots = true\r\n");
    let with_variable = command.clone().env("WEBTRAVERSER_USER_AGENT", "variable");
    let with_flag = with_variable.clone().args(["--user-agent", "flag", "--ignore-robots=false"]);
    for command in [command, with_variable, with_flag] {
        command.expect(0).await;
    }
    let seen: Vec<_> = site
        .all_requests()
        .iter()
        .map(|request| format!("{} {}", request.headers["user-agent"], request.target))
        .collect();
    assert_eq!(
        seen,
        [
            "fïle /",
            "fïle /sitemap.xml",
            "variable /",
            "variable /sitemap.xml",
            "flag /robots.txt",
            "flag /",
            "flag /sitemap.xml"
        ]
    );
}

#[tokio::test]
async fn a_mistake_in_the_file_is_named_without_its_secrets() {
    for (content, word) in [
        ("max_link = 3", "unknown key `max_link`"),
        ("exclude = ['fine', '(open']", "(open"),
        ("timeout = 'soon'", "`timeout`"),
        ("concurrency = [1]", "`concurrency`"),
        ("\nbasic_auth = me:s3cret", "line 2"),
    ] {
        let command = Command::new("audit localhost").file("webtraverser.toml", content);
        assert!(!command.expect_error(["webtraverser.toml", word]).await.contains("s3cret"));
    }
    Command::new("audit localhost --config none.toml").expect_error(["none.toml"]).await;
}

#[tokio::test]
async fn status_does_not_write_over_the_output_that_the_file_names() {
    let command = Command::new("status")
        .file("webtraverser.toml", "output = 'report.txt'")
        .file("report.txt", "mine");
    command.expect(0).await;
    assert_eq!(std::fs::read_to_string(command.path("report.txt")).unwrap(), "mine");
}

#[tokio::test]
async fn an_empty_variable_is_unset_and_a_bad_one_is_named() {
    Command::new("status").env("WEBTRAVERSER_STORE", "").expect(0).await;
    Command::new("audit localhost")
        .env("WEBTRAVERSER_TIMEOUT", "soon")
        .expect_error(["WEBTRAVERSER_TIMEOUT", "soon"])
        .await;
}

#[tokio::test]
async fn a_name_in_the_file_does_not_reset_another_site() {
    let site = site([("/", page("Home"))]).await;
    let crawl = Command::new(&format!("crawl {}", site.url("/")))
        .file("webtraverser.toml", "name = 'live'\nstore = '~/kept.db'");
    crawl.expect(0).await;
    crawl.then("reset other.test").expect_error(["live starts at http://127.0.0.1"]).await;
    crawl.then("status -o kept.db").expect_error(["it is a database"]).await;
    assert!(
        crawl
            .then(&format!("reset {}", site.url("/")))
            .expect(0)
            .await
            .out
            .contains("live_visited")
    );
}
