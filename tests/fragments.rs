//! `#fragments`, through redirects and in any order.

use crate::support::*;

#[tokio::test]
async fn a_fragment_needs_its_anchor_whichever_page_comes_first() {
    let site = site([
        (
            "/",
            links([
                "#self",
                "early#here",
                "late#nope",
                "late#caf%C3%A9",
                "file#page=2",
                "gone#a",
                "gone#b",
            ]),
        ),
        ("/early", page("<p id=here>")),
        ("/late", page("<a name=café href=early#nope>").after(millis(200))),
        ("/file", file("application/pdf", "%PDF")),
    ])
    .await;
    let expected = [
        "broken missing_fragment /#self",
        "broken missing_fragment /early#nope",
        "broken http_status /gone",
        "broken missing_fragment /late#nope",
    ];
    assert_eq!(findings(&audit(&site).await), expected);
}

#[tokio::test]
async fn a_redirect_keeps_the_fragment_unless_it_brings_one() {
    let site = site([
        ("/", links(["new", "old#here", "old#nope", "good#nope", "bad", "stub#nope"])),
        ("/old", redirect(302, "/new")),
        ("/good", redirect(302, "/old#here")),
        ("/bad", redirect(302, "/new#nope")),
        ("/stub", page("<meta http-equiv=refresh content='0; url=/new'>")),
        ("/new", page("<p id=here>")),
    ])
    .await;
    assert_eq!(
        findings(&audit(&site).await),
        ["warning missing_fragment /bad", "broken missing_fragment /old#nope"]
    );
}

#[tokio::test]
async fn on_another_host_a_missing_anchor_is_a_warning() {
    let other = site([("/p", redirect(302, "/q")), ("/q", page("<p id=here>"))]).await;
    let site =
        site([("/", links([other.url_as("other", "/p#here"), other.url_as("other", "/p#nope")]))])
            .await;
    assert_eq!(findings(&audit(&site).await), ["warning missing_fragment /p#nope"]);
}

#[tokio::test]
async fn a_refresh_inside_srcdoc_does_not_forward_its_parent() {
    let frame = r#"<iframe srcdoc="<meta http-equiv=refresh content='0;url=/'>"></iframe>"#;
    let stub = "<iframe srcdoc='<noscript>'></iframe><meta http-equiv=refresh content='0;url=/'>";
    let site =
        site([("/", links(["p#gone", "stub#gone"])), ("/p", page(frame)), ("/stub", page(stub))])
            .await;
    assert_eq!(findings(&audit(&site).await), ["broken missing_fragment /p#gone"]);
}
