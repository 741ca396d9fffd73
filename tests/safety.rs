//! Secrets, private addresses, and input past the limits.

use std::io::Read;

use crate::support::*;

#[tokio::test]
async fn secrets_go_only_to_the_origin_that_the_user_named() {
    let other = serve(|_| page("")).await;
    let site = site([
        (
            "/",
            links(["away", &other.url("/other-port"), &other.url_as("other", "/other-host")])
                .header("Set-Cookie", "id=renewed"),
        ),
        ("/away", redirect(302, &other.url_as("other", "/redirected"))),
    ])
    .await;
    let command = Command::new(&format!("audit http://me:s3cret@127.0.0.1:{}/ -v -H X-Token:s3cret --cookie-jar jar --store db", site.port))
        .file("jar", "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\ts3cret\nother.localhost\tFALSE\t/\tFALSE\t0\tid\ts3cret");
    let finished = command.expect(0).await;

    let secrets = |request: &Request| {
        ["authorization", "x-token", "cookie", "referer"]
            .map(|name| request.headers.get(name).cloned())
    };
    let sent = secrets(site.requests().last().unwrap()).map(Option::unwrap);
    assert_eq!(sent, ["Basic bWU6czNjcmV0", "s3cret", "id=renewed", &site.url("/")]);
    assert_eq!(other.requests().len(), 3);
    assert!(other.all_requests().iter().flat_map(secrets).all(|secret| secret.is_none()));
    let stored = String::from_utf8_lossy(&std::fs::read(command.path("db")).unwrap()).into_owned();
    assert!(
        stored.contains("/other-port")
            && !(stored + &finished.out + &finished.err).contains("s3cret")
    );
}

/// The site counts as public here because only the proxy knows its name.
#[tokio::test]
async fn a_public_page_cannot_aim_us_at_this_machine() {
    let inside = serve(|_| page("")).await;
    let spellings = [
        inside.url("/1"),
        inside.url_as("name", "/2"),
        format!("http://0x7f.1:{}/3", inside.port),
        "/4".into(),
    ];
    let proxy = site([
        ("http://site.test/", links(spellings)),
        ("http://site.test/4", redirect(302, &inside.url("/"))),
    ])
    .await;
    let command = Command::new("audit http://site.test/ -f json")
        .env("http_proxy", &proxy.url(""))
        .env("no_proxy", "127.0.0.1,localhost");

    let report = command.expect(0).await.json();
    let reasons: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|finding| &finding["reason"]).collect();
    assert_eq!(reasons, ["private_address"; 4]);
    assert!(inside.all_requests().is_empty());

    command.args(["--allow-private"]).expect(0).await;
    assert_eq!(inside.take_targets(), ["/", "/1", "/2", "/3"]);
}

#[tokio::test]
async fn input_past_a_limit_gets_a_finding() {
    let mut member = Vec::new();
    flate2::read::GzEncoder::new(&[b' '; 1 << 20][..], Default::default())
        .read_to_end(&mut member)
        .unwrap();
    let site = site([
        ("/", page(anchors(["announced", "bomb", "endless", "nested", &"u".repeat(40_000)]))),
        (
            "/announced",
            raw(
                "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99999999999\r\n\r\n",
            ),
        ),
        ("/bomb", file("text/html", member.repeat(4000)).header("Content-Encoding", "gzip")),
        ("/endless", page(" ".repeat(1 << 20)).endless(millis(0))),
        ("/nested", file("text/css", "a{".repeat(100_000))),
    ])
    .await;
    let mut found = findings(&audit(&site).await);
    assert!(found.pop().unwrap().starts_with("unverified url_too_long /uuu"));
    assert_eq!(
        found,
        [
            "warning too_large /announced",
            "warning too_large /bomb",
            "warning too_large /endless",
            "warning too_deep /nested"
        ]
    );
}

#[tokio::test]
async fn a_page_cannot_put_control_characters_on_the_terminal() {
    let site =
        site([("/", page("<a href=gone>\x1b[2J\u{9b}1m\x07</a><a href='http://[\x1b]0;title'>"))])
            .await;
    for format in ["text", "json", "jsonl"] {
        let finished =
            Command::new(&format!("audit {} -v -f {format}", site.url("/"))).expect(1).await;
        assert!(finished.out.contains("[2J") && finished.out.contains("]0;title"));
        assert!(!(finished.out + &finished.err).contains(|c: char| c.is_control() && c != '\n'));
    }
}

/// The proxy answers for every host, so no connection is made to any of them.
#[tokio::test]
async fn a_public_server_cannot_lead_a_private_site_s_audit_to_a_private_address() {
    let proxy = site([
        (
            "http://127.0.0.1:3000/",
            links([
                "http://10.0.0.2/",
                "http://203.0.113.1/a",
                "http://203.0.113.1/b",
                "http://203.0.113.1/c",
                "http://203.0.113.1/page",
            ]),
        ),
        ("http://203.0.113.1/a", redirect(302, "http://10.0.0.1/")),
        ("http://203.0.113.1/b", redirect(302, "http://127.0.0.1:3001/")),
        ("http://203.0.113.1/c", redirect(302, "http://127.0.0.1:3000/back")),
        ("http://203.0.113.1/page", links(["http://10.0.0.3/"])),
    ])
    .await;
    audit_with("http://127.0.0.1:3000/", |settings| {
        settings.fetch.proxy = Some(proxy.url("").parse().unwrap());
        settings.scope.off_site = webtraverser::OffSite::Follow;
    })
    .await;
    let requests = proxy.all_requests();
    let is_requested = |prefix| requests.iter().any(|request| request.target.starts_with(prefix));
    assert_eq!(["http://10.0.0.2/", "http://127.0.0.1:3000/back"].map(is_requested), [true; 2]);
    assert_eq!(
        ["http://10.0.0.1", "http://10.0.0.3", "http://127.0.0.1:3001"].map(is_requested),
        [false; 3]
    );
}
