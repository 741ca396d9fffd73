//! Filters, sort orders and revisions do not multiply, and hide no content.

use webtraverser::SkipReason;

use crate::support::*;

on_both_stores!(workers_that_share_a_run_do_not_multiply_filters);

const BRAND_COUNT: i64 = 12;

/// A shop whose filters add up. `separator` joins brands after `prefix`, and the footer has a broken link.
async fn serve_shop(prefix: &'static str, separator: &'static str) -> Server {
    serve(move |request| {
        let target = request.target.as_str();
        let selection = if target == "/shop/" { Some("") } else { target.strip_prefix(prefix) };
        let Some(selection) = selection.filter(|_| !target.contains("webtraverser")) else {
            return match target {
                "/" => links(["/shop/"]),
                _ if target.starts_with("/item/") => page(target),
                _ => status(404),
            };
        };
        let brands = || (10..10 + BRAND_COUNT).map(spell_number);
        let selected: Vec<_> =
            selection.split(separator).filter(|brand| !brand.is_empty()).collect();
        let filters = brands().filter(|brand| !selected.contains(&brand.as_str()));
        let filters = filters.map(|brand| {
            format!("{prefix}{}", [&selected[..], &[&brand]].concat().join(separator))
        });
        let items = brands().map(|brand| format!("/item/{brand}"));
        links(filters.chain(items).chain(["/gone".into()]))
    })
    .await
}

#[tokio::test]
async fn filters_in_the_query_or_the_path_are_not_multiplied() {
    for (prefix, separator, max_request_count) in [
        ("/shop/?brand=", ",", 160),
        ("/shop/?brand=", "&brand=", 160),
        ("/shop/", "/", 160),
        ("/shop/brand/", "+", 160),
    ] {
        let site = serve_shop(prefix, separator).await;
        let report = audit(&site).await;
        assert_eq!(findings(&report), ["broken http_status /gone"]);
        assert!(report.summary.complete && report.summary.skipped[&SkipReason::View] > 0);
        let targets = site.take_targets();
        let item_count = targets.iter().filter(|target| target.starts_with("/item/")).count();
        assert_eq!(item_count as i64, BRAND_COUNT);
        assert!(targets.len() <= max_request_count, "{prefix} {}", targets.len());
    }
}

async fn workers_that_share_a_run_do_not_multiply_filters(store: &TestStore) {
    let site = serve_shop("/shop/?brand=", ",").await;
    let (first, second) = tokio::join!(report(store.auditor(&site)), report(store.auditor(&site)));
    for report in [first, second] {
        let referrers: Vec<_> =
            report.findings[0].referrers.iter().map(|link| target(&link.page)).collect();
        assert_eq!(referrers, ["/shop/"]);
        assert!(report.summary.skipped[&SkipReason::View] > 0);
    }
    // Single filters and pairs, but no triple.
    assert!(site.take_targets().iter().all(|target| target.matches(',').count() < 2));
}

#[tokio::test]
async fn an_archive_behind_two_choices_is_crawled_whole() {
    let site = serve(|request| match request.target.split(['=', '&']).collect::<Vec<_>>()[..] {
        ["/"] => links((1..=5).map(|year| format!("?year={year}"))),
        ["/?year", year] => links((1..=12).map(|month| format!("?year={year}&month={month}"))),
        ["/?year", year, "month", month] => links([format!("/post/{year}-{month}")]),
        _ if request.target.starts_with("/post/") => page("Post"),
        _ => status(404),
    })
    .await;
    audit(&site).await;
    assert_eq!(
        site.take_targets().iter().filter(|target| target.starts_with("/post/")).count(),
        60
    );
}

#[tokio::test]
async fn content_that_only_a_paginated_filter_lists_is_found() {
    let site = serve(|request| {
        let target = request.target.as_str();
        let sort_orders = ["/issues?sort=old", "/issues?state=closed&sort=old"].map(String::from);
        match target.strip_prefix("/issues?state=closed&sort=new&page=").map(str::parse::<i64>) {
            Some(Ok(number)) => {
                let next =
                    (number < 30).then(|| format!("?state=closed&sort=new&page={}", number + 1));
                links(next.into_iter().chain([format!("/issue/{number}")]).chain(sort_orders))
            }
            _ if target == "/" => links(["/issues"]),
            _ if target.starts_with("/issues") => links(["/issues?state=closed&sort=new&page=1"]),
            _ if target == "/issue/30" => links(["/gone"]),
            _ if target.starts_with("/issue/") => page(target),
            _ => status(404),
        }
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /gone"]);
}

#[tokio::test]
async fn only_the_revisions_that_a_page_links_to_are_checked() {
    let site = serve(|request| match request.target.strip_prefix("/page?rev=") {
        Some("7") => status(404),
        Some(number) => {
            let number: i64 = number.parse().unwrap();
            page(
                spell_number(number)
                    + &anchors([format!("?rev={}", number + 1), "/removed".into()]),
            )
        }
        None if request.target == "/" => links(["/page?rev=7", "/page?rev=8"]),
        None => status(404),
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /page?rev=7"]);
    assert_eq!(site.distinct(), 3);
}

#[tokio::test]
async fn a_section_whose_template_says_nofollow_is_crawled_whole() {
    let site = serve(|request| match request.target.strip_prefix("/news/") {
        Some(number) if let Ok(number) = number.parse::<i64>() => {
            let next = if number < 60 { (number + 1).to_string() } else { "/gone".into() };
            let robots = "<meta name=robots content=noindex,nofollow>";
            page(format!("{robots}{} {}", spell_number(number), anchors([next])))
        }
        None if request.target == "/" => links(["/news/1", "/a", "/b", "/c", "/d", "/e", "/f"]),
        None if request.target.len() == 2 => page("About"),
        _ => status(404),
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["broken http_status /gone"]);
}
