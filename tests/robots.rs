//! robots.txt and sitemaps.

use std::io::Read;

use crate::support::*;

fn text(body: &str) -> Reply {
    file("text/plain", body)
}

fn sitemap(root: &str, urls: &[&str]) -> String {
    let entries: String = urls.iter().map(|url| format!("\n<e><loc>{url}</loc></e>")).collect();
    format!("<{root}>{entries}</{root}>")
}

#[tokio::test]
async fn what_robots_forbids_is_unverified_also_behind_a_redirect() {
    let other = site([("/robots.txt", text("User-agent: *\nDisallow: /")), ("/p", page(""))]).await;
    let site = site([
        ("/", links(["no", "via", &other.url_as("other", "/p")])),
        ("/via", redirect(302, "/no/2")),
        ("/robots.txt", redirect(301, "/rules")),
        ("/rules", page("User-agent: webtraverser\nDisallow: /no")),
    ])
    .await;
    assert_eq!(findings(&audit(&site).await), ["unverified robots /no", "unverified robots /via"]);
    assert_eq!(site.take_targets(), ["/", "/rules", "/via"]);
    assert_eq!(other.all_requests().len(), 1, "a single look does not ask");

    let followed = audit_with(&site.url("/"), |settings| {
        settings.scope.off_site = webtraverser::OffSite::Follow
    })
    .await;
    assert_eq!(findings(&followed)[2], "unverified robots /p");
}

#[tokio::test]
async fn a_start_url_that_robots_keeps_from_us_is_an_error_that_names_the_way_out() {
    for robots in [text("User-agent: *\nDisallow: /"), status(503), raw("")] {
        let site = site([("/", page("Home")), ("/robots.txt", robots)]).await;
        for name in ["audit", "crawl"] {
            Command::new(&format!("{name} {}", site.url("/")))
                .expect_error(["robots.txt", "--ignore-robots"])
                .await;
        }
        assert!(site.requests().is_empty());
        Command::new(&format!("audit {} --ignore-robots", site.url("/"))).expect(0).await;
    }
}

#[tokio::test]
async fn a_robots_file_that_is_refused_or_recovers_holds_nothing_up() {
    let refused = site([("/", page("Home")), ("/robots.txt", status(403))]).await;
    let recovers = serve(|request| {
        if request.target != "/" && request.earlier < 2 { status(500) } else { page("Home") }
    })
    .await;
    for site in [refused, recovers] {
        assert_eq!(audit(&site).await.summary.ok, 1);
    }
}

#[tokio::test]
async fn crawl_delay_is_kept_and_told() {
    let site = site([
        ("/", links(["a", "b"])),
        ("/a", page("")),
        ("/b", page("")),
        ("/robots.txt", text("User-agent: *\nCrawl-delay: 0.3")),
    ])
    .await;
    let finished = Command::new(&format!("crawl {}", site.url("/"))).expect(0).await;
    assert!(finished.err.contains("asks for 300ms between requests"));
    let requests = site.all_requests();
    assert!(requests[3].at - requests[0].at >= millis(850));
}

#[tokio::test]
async fn sitemaps_are_read_by_their_content() {
    let mut zipped = Vec::new();
    let listed = sitemap("urlset", &["/gone", "/orphan", "http://other.invalid/"]);
    flate2::read::GzEncoder::new(listed.as_bytes(), Default::default())
        .read_to_end(&mut zipped)
        .unwrap();
    let site = site([
        ("/", links(["index"])),
        ("/robots.txt", text("Sitemap: /index\nSitemap: /none")),
        ("/index", page(sitemap("sitemapindex", &["/index", "/zipped", "/moved"]))),
        ("/zipped", file("image/png", zipped)),
        ("/moved", redirect(302, "/page")),
        ("/page", page("<p>No sitemap")),
        ("/orphan", links(["gone-too"])),
    ])
    .await;
    let report = audit(&site).await;
    let expected = [
        "broken http_status /gone",
        "broken http_status /gone-too",
        "warning bad_sitemap /moved",
        "broken http_status /none",
    ];
    assert_eq!(findings(&report), expected);
    let referrer = |index: usize| {
        (
            target(&report.findings[index].referrers[0].page),
            report.findings[index].referrers[0].line,
        )
    };
    assert_eq!([referrer(0), referrer(3)], [("/zipped", Some(2)), ("/robots.txt", None)]);
}

#[tokio::test]
async fn a_sitemap_is_read_when_a_page_links_to_it_before_its_index_does() {
    let site = site([
        ("/", links(["sitemap-1.xml"])),
        ("/robots.txt", text("Sitemap: /index")),
        ("/index", text(&sitemap("sitemapindex", &["/sitemap-1.xml"]))),
        ("/sitemap-1.xml", file("text/xml", sitemap("urlset", &["/gone"]))),
    ])
    .await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /gone"]);
}

#[tokio::test]
async fn a_sitemap_can_be_the_start_url() {
    let site = serve(|request| match request.target.as_str() {
        "/map.txt" => text(&format!("http://{0}/gone\nhttp://{0}/\n", request.headers["host"])),
        "/" => page("Home"),
        "/map" => redirect(301, "/map.xml"),
        "/map.xml" => page(sitemap("urlset", &["/gone", "/"])),
        _ => status(404),
    })
    .await;
    for start in ["/map.txt", "/map"] {
        assert_eq!(
            findings(&audit_with(&site.url(start), |_| {}).await),
            ["broken http_status /gone"]
        );
    }
}

#[tokio::test]
async fn endlessly_nested_indexes_are_cut() {
    let site = serve(|request| match request.target.as_str() {
        "/robots.txt" => text("Sitemap: /m"),
        "/" => page("Home"),
        map => file("text/xml", sitemap("sitemapindex", &[&format!("{map}m")])),
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["warning too_deep /mmmmmmmmmm"]);
}
