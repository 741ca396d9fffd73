//! Which links an audit finds, and how they go on the wire.

use crate::support::*;

#[tokio::test]
async fn a_url_goes_on_the_wire_as_a_browser_sends_it() {
    let written = [
        " /a b ",
        "/line-\nbreak",
        "\\c\\d",
        "/é?é",
        "/e%2Ff//g",
        "/h?z&amp;a=&quot;&copy=1",
        "/i/../j",
    ];
    let site =
        serve(move |request| if request.target == "/" { links(written) } else { status(204) })
            .await;
    assert!(audit(&site).await.findings.is_empty());
    assert_eq!(
        site.take_targets(),
        [
            "/",
            "/%C3%A9?%C3%A9",
            "/a%20b",
            "/c/d",
            "/e%2Ff//g",
            "/h?z&a=%22&copy=1",
            "/j",
            "/line-break"
        ]
    );
}

#[tokio::test]
async fn a_legacy_charset_decides_the_query() {
    let html = b"<meta charset=windows-1251><a href='/\xe4?\xe4'>".to_vec();
    let site = site([("/", file("text/html", html)), ("/%D0%B4?%E4", page(""))]).await;
    assert_eq!(audit(&site).await.summary.ok, 2);
}

#[tokio::test]
async fn sheets_and_frames_inherit_the_charset_that_they_do_not_declare() {
    let site = site([
        (
            "/",
            file(
                "text/html; charset=windows-1251",
                "<link rel=stylesheet href=s.css><iframe src=frame></iframe>",
            ),
        ),
        ("/s.css", file("text/css", b"p { background: url(\xe4.png) }".to_vec())),
        ("/frame", file("text/html", b"<a href=\xe4>".to_vec())),
    ])
    .await;
    assert_eq!(
        findings(&audit(&site).await),
        ["broken http_status /%D0%B4", "broken http_status /%D0%B4.png"]
    );
}

#[tokio::test]
async fn sheets_are_read_from_where_their_redirects_end() {
    let site = site([
        ("/", page("<link rel=stylesheet href=s.css>").header("Refresh", "9; url=/next")),
        ("/s.css", redirect(302, "/v2/s.css")),
        ("/v2/s.css", file("text/css", "@import 'more.css';")),
        ("/v2/more.css", file("text/css", "\np { background: url(gone.png) }")),
    ])
    .await;
    let report = audit(&site).await;
    assert_eq!(findings(&report), ["broken http_status /next", "broken http_status /v2/gone.png"]);
    let referrer = &report.findings[1].referrers[0];
    assert_eq!(
        (target(&referrer.page), referrer.line, referrer.column),
        ("/v2/more.css", Some(2), Some(17))
    );
    assert_eq!(report.findings[0].referrers[0].line, None);
}

#[tokio::test]
async fn only_what_a_browser_takes_for_a_page_has_links() {
    let site = site([
        ("/", links(["text", "unlabelled", "xhtml", "error"])),
        ("/text", file("text/plain", "<a href=/no>")),
        ("/unlabelled", status(200).body("<html><a href=/1>")),
        ("/xhtml", file("application/xhtml+xml", "<script src='/'/><a href='/2'/>")),
        ("/error", links(["/no"]).with_status(410)),
    ])
    .await;
    assert_eq!(
        findings(&audit(&site).await),
        ["broken http_status /1", "broken http_status /2", "broken http_status /error"]
    );
}

#[tokio::test]
async fn a_form_is_broken_only_if_its_action_is_gone() {
    let html = "<form action=/search></form><form action=/gone></form><link rel=pingback href=/rpc><form action=/both></form><a href=/both>";
    let site = site([
        ("/", page(html)),
        ("/search", status(400)),
        ("/rpc", status(405)),
        ("/both", status(400)),
    ])
    .await;
    assert_eq!(
        findings(&audit(&site).await),
        ["broken http_status /both", "broken http_status /gone"]
    );
}

#[tokio::test]
async fn a_link_that_is_no_url_is_given_as_written() {
    let site =
        site([("/", links(["http://[oops", "mailto:a@b", "javascript:void(0)", "tel:1"]))]).await;
    assert_eq!(findings(&audit(&site).await), ["broken invalid_url http://[oops"]);
}
