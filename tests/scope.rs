//! Which URLs a run requests.

use webtraverser::{OffSite, Traverser};

use crate::support::*;

#[tokio::test]
async fn other_hosts_are_skipped_checked_or_followed() {
    let other = site([("/a", links(["deep"])), ("/b", page("")), ("/deep", page(""))]).await;
    let site = site([
        ("/", links(["away", &other.url_as("other", "/a")])),
        ("/away", redirect(302, &other.url_as("other", "/b"))),
    ])
    .await;
    for (off_site, requested) in [
        (OffSite::Skip, &[][..]),
        (OffSite::Check, &["/a", "/b"]),
        (OffSite::Follow, &["/a", "/b", "/deep"]),
    ] {
        assert!(
            audit_with(&site.url("/"), |settings| settings.scope.off_site = off_site)
                .await
                .findings
                .is_empty()
        );
        assert_eq!(other.take_targets(), requested);
    }
}

#[tokio::test]
async fn the_site_is_where_the_start_url_redirects() {
    let new = site([
        ("/home", links(["gone"])),
        ("/robots.txt", file("text/plain", "Sitemap: /map")),
        ("/map", page("<urlset/>")),
    ])
    .await;
    let old = site([("/", redirect(301, &new.url_as("new", "/home")))]).await;
    let report =
        audit_with(&old.url("/"), |settings| settings.scope.off_site = OffSite::Skip).await;
    assert_eq!(findings(&report), ["broken http_status /gone"]);
    assert_eq!(new.take_targets(), ["/gone", "/gone", "/home", "/map"]);
}

#[tokio::test]
async fn several_start_urls_make_one_site_and_one_failure_leaves_it_incomplete() {
    let second = site([("/", page("")), ("/only-linked-from-first", page(""))]).await;
    let first = site([("/", links([second.url_as("second", "/only-linked-from-first")]))]).await;
    let store = TestStore::sqlite().await;
    let starts = [first.url("/"), first.url("/"), second.url_as("second", "/"), first.url("/typo")];
    let summary = run(Traverser::builder(starts).store(store.store.clone())).await;
    assert_eq!((summary.tally.ok, summary.tally.broken), (3, 1));
    assert_eq!(
        summary.incomplete[0].to_string(),
        format!("{} did not open: 404 Not Found", first.url("/typo"))
    );
}

#[tokio::test]
async fn what_is_excluded_is_not_requested_even_through_a_redirect() {
    let site = site([
        ("/", links(["in/a", "in/logout", "in/via", "out"])),
        ("/in/a", page("")),
        ("/in/via", redirect(302, "logout")),
    ])
    .await;
    Command::new(&format!("audit {} --include /in/ --exclude logout", site.url("/")))
        .expect(0)
        .await;
    assert_eq!(site.take_targets(), ["/", "/in/a", "/in/via"]);
}

#[tokio::test]
async fn staying_under_checks_what_lies_outside_and_goes_no_further() {
    let site = site([
        ("/docs/", links(["a", "/blog"])),
        ("/docs/a", page("")),
        ("/blog", links(["/post"])),
    ])
    .await;
    Command::new(&format!("audit {} --stay-under", site.url("/docs/"))).expect(0).await;
    assert_eq!(site.take_targets(), ["/blog", "/docs/", "/docs/a"]);
    Command::new(&format!("crawl {} --stay-under", site.url("/docs/"))).expect(0).await;
    assert_eq!(site.take_targets(), ["/docs/", "/docs/a"]);
}

#[tokio::test]
async fn other_protocols_can_be_recorded() {
    let site = site([("/", links(["mailto:a@b", "irc://127.0.0.1"]))]).await;
    let report = audit_with(&site.url("/"), |settings| settings.scope.check_protocol = false).await;
    assert_eq!(
        findings(&report),
        [
            "unverified unsupported_scheme irc://127.0.0.1",
            "unverified unsupported_scheme mailto:a@b"
        ]
    );
}

#[tokio::test]
async fn the_page_that_a_start_url_redirects_to_is_exempt_from_filters_also_when_reused() {
    let site = site([
        ("/", redirect(302, "/en/")),
        ("/en/", links(["/docs/a", "/b"])),
        ("/docs/a", links(["gone"])),
    ])
    .await;
    let command = Command::new(&format!("crawl {}", site.url("/")));
    command.expect(0).await;
    let filtered =
        command.args(["--include", "/docs/"]).expect(0).await.out.replace(&site.url(""), "");
    assert_eq!(
        filtered.lines().map(|line| line.split(" (").next().unwrap()).collect::<Vec<_>>(),
        ["200 /", "200 /en/", "200 /docs/a", "404 /docs/gone"]
    );
}
