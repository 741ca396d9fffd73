//! HTTP as servers really speak it, and the verdict for each answer.

use std::io::Read;

use crate::support::*;

/// Audits a page that links to each route, and returns the report.
async fn audit_of<const N: usize>(routes: [(&'static str, Reply); N]) -> webtraverser::Report {
    let site =
        serve(move |request| match routes.iter().find(|(target, _)| *target == request.target) {
            Some((_, reply)) => reply.clone(),
            None if request.target == "/" => links(routes.iter().map(|(target, _)| target)),
            None => status(404),
        })
        .await;
    audit_with(&site.url("/"), |settings| settings.fetch.timeout = millis(1500)).await
}

#[tokio::test]
async fn odd_answers_that_browsers_take_are_ok() {
    let many_headers = (0..500).fold(page(""), |reply, n| reply.header(&format!("X-{n}"), "1"));
    let report = audit_of([
        ("/no-reason", raw("HTTP/1.0 200\n\nfine")),
        ("/junk", raw("HTTP/1.1 200 OK\r\njunk\r\nA : b\r\nFolded: a\r\n b\r\n\r\n")),
        ("/hints", raw("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n")),
        ("/large", page("").header("Content-Security-Policy", &"x".repeat(200_000))),
        ("/many", many_headers),
        ("/radio", file("audio/mpeg", [0; 4096]).endless(millis(10))),
        ("/unlabelled", status(200).body([0]).endless(millis(500))),
        ("/app", redirect(302, "app://open")),
        ("/choices", status(300)),
    ])
    .await;
    assert_eq!((findings(&report), report.summary.ok), (vec![], 10));
}

#[tokio::test]
async fn each_failure_has_its_verdict_and_reason() {
    let report = audit_of([
        ("/401", status(401)),
        ("/403", status(403)),
        ("/500", status(500)),
        ("/999", status(999)),
        ("/challenge", status(403).header("cf-mitigated", "challenge")),
        ("/challenge-page", page("<title>Just a moment...</title>").with_status(503)),
        ("/closed", raw("")),
        (
            "/cut",
            raw("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>"),
        ),
        ("/drip", page("x").endless(millis(100))),
        ("/garbage", raw("SSH-2.0-server\r\n\r\n")),
        ("/gzip", page("not gzip, whatever it says").header("Content-Encoding", "gzip")),
        ("/length", raw("HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n")),
        ("/location-bad", redirect(302, "http://[")),
        ("/location-file", redirect(302, "file:///etc/hosts")),
        ("/location-none", status(302)),
        ("/loop", redirect(302, "/loop")),
        ("/silent", page("").after(millis(60_000))),
    ])
    .await;
    let expected = [
        "unverified login_required /401",
        "broken http_status /403",
        "broken http_status /500",
        "unverified forbidden /999",
        "unverified bot_challenge /challenge",
        "unverified bot_challenge /challenge-page",
        "broken connection /closed",
        "broken connection /cut",
        "broken timeout /drip",
        "broken undecodable /garbage",
        "broken undecodable /gzip",
        "unverified malformed_http /length",
        "broken invalid_url /location-bad",
        "broken invalid_url /location-file",
        "warning empty_redirect /location-none",
        "broken redirect_loop /loop",
        "broken timeout /silent",
    ];
    assert_eq!(findings(&report), expected);
}

#[tokio::test]
async fn causes_on_other_hosts_are_named() {
    let other = site([("/403", status(403))]).await;
    let (port, _reserved) = closed_port();
    let targets = [
        format!("http://a.localhost:{port}/"),
        other.url_as("b", "/403"),
        "http://c.invalid/".into(),
        format!("https://d.localhost:{}/", other.port),
    ];
    let report = audit(&site([("/", links(targets))]).await).await;
    let causes: Vec<_> = report
        .findings
        .iter()
        .map(|finding| format!("{}: {}", finding.problem.verdict, finding.problem.message))
        .collect();
    let expected = [
        "broken: connection refused",
        "unverified: 403 Forbidden, which may be meant for robots only",
        "broken: the host name c.invalid does not exist",
        "broken: the server does not speak TLS on this port",
    ];
    assert_eq!(causes, expected);
}

#[tokio::test]
async fn redirects_are_reported_at_the_link_with_their_chain() {
    let site = serve(|request| match request.target.as_str() {
        "/" => links(["moved", "temporary", "dead", "far/"]),
        "/moved" => redirect(301, "/é"),
        "/%C3%A9" | "/temporary" => redirect(307, "/page"),
        "/page" => page(""),
        "/dead" => redirect(302, "/gone"),
        far if far.starts_with("/far/") && !far.contains("webtraverser") => {
            redirect(302, &format!("{far}x"))
        }
        _ => status(404),
    })
    .await;
    let report = audit(&site).await;
    assert_eq!(
        findings(&report),
        [
            "broken http_status /dead",
            "broken too_many_redirects /far/",
            "warning permanent_redirect /moved"
        ]
    );
    assert_eq!(
        report.findings[0].problem.message,
        format!("404 Not Found (after a redirect to {})", site.url("/gone"))
    );
    assert_eq!(
        report.findings[2].problem.message,
        format!("moved permanently to {}", site.url("/%C3%A9"))
    );
    assert_eq!(
        report.findings[2].redirects.iter().map(|hop| hop.status).collect::<Vec<_>>(),
        [301, 307]
    );
    assert!(
        audit_with(&site.url("/"), |settings| {
            settings.fetch.accept = "301,404".parse().unwrap();
            settings.scope.exclude = vec!["far".parse().unwrap()];
        })
        .await
        .findings
        .is_empty()
    );
}

#[tokio::test]
async fn cookies_last_for_one_redirect_chain() {
    let site = hub(2, |request| match request.headers.get("cookie") {
        Some(cookie) if *cookie == format!("for={}", request.target) => page(""),
        Some(_) => status(400),
        None => {
            redirect(302, &request.target).header("Set-Cookie", &format!("for={}", request.target))
        }
    })
    .await;
    assert_eq!(
        findings(&audit_with(&site.url("/"), |settings| settings.fetch.max_concurrent = 1).await),
        [""; 0]
    );
}

#[tokio::test]
async fn a_compressed_page_is_read() {
    let mut body = Vec::new();
    flate2::read::GzEncoder::new(&b"<a href=gone>"[..], Default::default())
        .read_to_end(&mut body)
        .unwrap();
    let site = site([("/", file("text/html", body).header("Content-Encoding", "gzip"))]).await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /gone"]);
    assert!(site.requests()[0].headers["accept-encoding"].contains("gzip"));
}

#[tokio::test]
async fn a_stale_socket_costs_no_attempt() {
    let site = hub(30, |request| match (request.on_socket, request.earlier) {
        (1.., _) => raw(""),
        _ => page(""),
    })
    .await;
    assert_eq!(audit(&site).await.summary.ok, 31);
    assert!(site.requests().iter().all(|request| request.earlier <= 1));
}

#[tokio::test]
async fn a_failure_gets_a_retry_if_it_may_pass_and_always_a_second_look() {
    let site = hub(3, |request| match (request.target.as_str(), request.earlier) {
        ("/1", 0) | ("/2", 0 | 1) => status(503),
        ("/3", 0) => status(404),
        ("/3", _) => links(["found-late"]),
        _ => page(""),
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /found-late"]);
    assert_eq!(
        site.take_targets(),
        ["/", "/1", "/1", "/2", "/2", "/2", "/3", "/3", "/found-late", "/found-late"]
    );
}
