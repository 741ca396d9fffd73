//! `/sitemap.xml` is read although robots.txt does not name it.

use crate::support::*;

/// A site whose page `/orphan` only its sitemap lists.
async fn serve_site_with_orphan() -> Editable {
    let site = editable([("/", page("Home")), ("/orphan", links(["/gone"]))]).await;
    let sitemap = format!("<urlset><url><loc>{}</loc></url></urlset>", site.url("/orphan"));
    site.set("/sitemap.xml", redirect(301, "/map.xml"));
    site.set("/map.xml", file("text/xml", sitemap));
    site
}

fn count_probes(site: &Server) -> usize {
    site.all_requests().iter().filter(|request| request.target == "/sitemap.xml").count()
}

#[tokio::test]
async fn the_probe_costs_one_request_and_no_budget() {
    let site = serve_site_with_orphan().await;
    let report = audit_with(&site.url("/"), |settings| settings.max_total_links = Some(3)).await;
    assert_eq!(findings(&report), ["broken http_status /gone"]);
    assert!(report.summary.complete);
    assert_eq!(count_probes(&site), 1);
}

#[tokio::test]
async fn a_missing_sitemap_is_a_finding_only_if_a_page_links_to_it() {
    for (home, sitemap, expected) in [
        (page("Home"), status(404), &[][..]),
        (page("Home"), status(501), &[]),
        (page("Home"), page("Catch-all"), &[]),
        (links(["/sitemap.xml"]), status(404), &["broken http_status /sitemap.xml"]),
    ] {
        let report = audit(&site([("/", home), ("/sitemap.xml", sitemap)]).await).await;
        assert_eq!(findings(&report), expected);
        assert_eq!(report.summary.checked, 1 + expected.len() as u64);
    }
}

#[tokio::test]
async fn there_is_no_probe_where_robots_txt_names_or_forbids_a_sitemap() {
    for robots in ["Sitemap: /map.xml", "User-agent: *\nDisallow: /sitemap.xml"] {
        let site = serve_site_with_orphan().await;
        site.set("/robots.txt", file("text/plain", robots));
        audit(&site).await;
        assert_eq!(count_probes(&site), 0, "{robots}");
    }
}

#[tokio::test]
async fn a_sitemap_that_fails_for_the_moment_keeps_its_pages() {
    let (site, store) = (serve_site_with_orphan().await, TestStore::sqlite().await);
    report(store.auditor(&site)).await;
    site.set("/sitemap.xml", status(501));
    let expected = ["broken http_status /gone", "broken http_status /sitemap.xml"];
    assert_eq!(findings(&report(store.auditor(&site)).await), expected);
}
