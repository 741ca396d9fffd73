use foldhash::HashSet;

use super::*;
use crate::admission::Usage;
use crate::admission::sketch::tests::sketch_text;
use crate::link::{Links, Outcome};

const OWN_TEXT: &str = "several entirely unseen words";

/// Visits `pages` in order, each as its target, its text and its links, and gives the decision on
/// each new link of the last one. The text `noindex` sets the robots `<meta>`.
fn decide_last_page(pages: &[(&str, &str, &str)]) -> String {
    let (mut policy, mut known, mut views) =
        (ViewPolicy::default(), HashSet::default(), HashSet::default());
    let mut decisions = Vec::new();
    for (index, &(target, text, hrefs)) in pages.iter().enumerate() {
        let url = format!("http://s{target}");
        known.insert(url.clone());
        let urls =
            hrefs.split_whitespace().map(|href| Url::parse(&url).unwrap().join(href).unwrap());
        let urls = urls.filter(|link| !known.contains(link.as_str()));
        let mut links: Vec<_> =
            urls.map(|link| NewLink::new(link, Usage::Navigation, true)).collect();
        let visit = VisitedPage {
            url: &url,
            from: None,
            depth: 0,
            outcome: &Outcome::default(),
            links: &Links::default(),
            sketch: Some(&sketch_text(target, text)),
            is_page: true,
            is_start: index == 0,
            is_view: views.contains(&url),
            is_unindexed: text == "noindex",
        };
        policy.observe_visit(&visit, &mut links, &|url| known.contains(url));
        decisions.clear();
        for NewLink { url, is_view, skip_reason, .. } in links {
            decisions.push(if skip_reason.is_some() {
                "skip"
            } else if is_view {
                "view"
            } else {
                "page"
            });
            known.extend(skip_reason.is_none().then(|| url.to_string()));
            views.extend(is_view.then(|| url.to_string()));
        }
    }
    decisions.join(" ")
}

#[test]
fn a_content_page_has_each_of_its_views_checked() {
    for (target, hrefs, expected) in [
        ("/list", "?sort=price ?page=2 ?brand=oak /item", "view page page page"),
        (
            "/wiki/Oak",
            "/w?title=Oak&oldid=4 /w?title=Oak&action=info /w?title=Oak&pagefrom=B",
            "view view page",
        ),
        (
            "/repo",
            "/repo/blob/0123456789abcdef0123456789abcdef01234567/a /repo/revisions/4",
            "view view",
        ),
        ("/list", "/article?id=5&sort=new ?type=all", "page view"),
        ("/wiki/Links/Oak", "/w?title=Links/Oak&limit=20", "view"),
    ] {
        assert_eq!(decide_last_page(&[("/", "", ""), (target, "", hrefs)]), expected, "{hrefs}");
    }
}

#[test]
fn views_of_a_view_are_followed_only_if_it_is_productive() {
    let list = ("/list", "", "?sort=price ?brand=oak ?colour=red ?page=2 /item/1");
    for (target, text, hrefs, expected) in [
        ("/list?sort=price", "", "?sort=name ?sort=price&page=2 /item/1", "skip skip"),
        ("/list?sort=price", "", "?sort=name ?sort=price&page=2 /item/2", "view view page"),
        ("/list?sort=price", OWN_TEXT, "?sort=name", "view"),
        ("/list?brand=oak", "Oak", "?brand=oak&colour=red ?brand=oak&sort=price", "view skip"),
        ("/list?brand=oak", "", "?brand=oak&colour=red /item/2", "view page"),
        ("/list?brand=oak", "", "?brand=oak&month=5", "page"),
        // No shorter URL has these values, so they may name pages.
        ("/list?brand=oak", "", "?brand=oak&item=5 ?brand=elm ?brand=oak&page=3", "page page view"),
    ] {
        assert_eq!(decide_last_page(&[list, (target, text, hrefs)]), expected, "{target} {hrefs}");
    }
}

#[test]
fn paginations_are_followed_but_not_multiplied() {
    let overview = ("/all", "", "?a-page=2 ?b-page=2");
    let second = ("/all?a-page=2", OWN_TEXT, "?a-page=3 ?a-page=2&b-page=2");
    assert_eq!(decide_last_page(&[("/", "", "/all"), overview, second]), "page skip");
}

#[test]
fn dates_and_numbered_paths_are_no_combinations() {
    for pages in [
        [("/tide", "", "?day=2031-01-02"), ("/tide?day=2031-01-02", "", "?day=2031-02-01")],
        [("/law/", "", "1 2"), ("/law/1", "", "/law/1/2")],
    ] {
        assert_eq!(decide_last_page(&pages), "page");
    }
}

#[test]
fn a_tool_of_every_page_repeats_its_links_as_views() {
    let pages = [
        ("/w?id=oak", "", "?id=oak&do=index ?id=elm"),
        ("/w?id=oak&do=index", "", "?id=oak&group=trees"),
        ("/w?id=elm", "", "?id=elm&do=index"),
        ("/w?id=elm&do=index", "", "?id=elm&group=trees"),
    ];
    assert_eq!(decide_last_page(&pages[..2]), "page");
    assert_eq!(decide_last_page(&pages), "view");
}

#[test]
fn an_empty_month_has_no_export_checked() {
    for (text, expected) in [("", "skip"), (OWN_TEXT, "view")] {
        let month = ("/chart?year=2031&month=5", text, "/chart.pdf?year=2031&month=5");
        assert_eq!(decide_last_page(&[("/", "", ""), month]), expected);
    }
}

#[test]
fn an_old_revision_has_no_link_followed() {
    let pages = [("/", "", "/w?id=a&rev=4"), ("/w?id=a&rev=4", OWN_TEXT, "?id=a&rev=3 /removed")];
    assert_eq!(decide_last_page(&pages), "skip skip");
}

#[test]
fn facets_in_the_path_stop_at_pairs_and_trees_do_not() {
    for (hrefs, expected) in
        [("oak/red/low /shop/low/red", "skip skip"), ("oak/red/low oak/red/oak", "page page")]
    {
        let pages = [
            ("/shop/", "", "oak red low"),
            ("/shop/oak", "", "/shop/oak/red"),
            ("/shop/oak/red", "", &*hrefs.replace("oak/red/", "/shop/oak/red/")),
        ];
        assert_eq!(decide_last_page(&pages), expected);
    }
}

#[test]
fn nofollow_counts_only_where_the_start_page_lacks_it() {
    for (start_text, expected) in [("", "skip page"), ("noindex", "view page")] {
        let pages = [("/", start_text, "/log"), ("/log", "noindex", "?limit=50 /about")];
        assert_eq!(decide_last_page(&pages), expected);
    }
}

#[test]
fn samples_are_dropped_after_a_worthless_streak() {
    for (sample, indexable_count, worthless_count, is_dropped) in [
        (Sample::Combination(1), 0, 20, true),
        (Sample::Combination(1), 0, 19, false),
        (Sample::BehindNofollow(1), 10, 20, true),
        // A template may set `noindex,nofollow` on this whole section.
        (Sample::BehindNofollow(1), 9, 100, false),
        (Sample::NofollowResource(1), 10, 0, true),
        (Sample::NofollowResource(1), 9, 0, false),
        (Sample::ReturnLink(1), 0, 5, true),
        (Sample::ReturnLink(1), 0, 4, false),
    ] {
        let mut sampler = Sampler::default();
        (0..indexable_count).for_each(|_| sampler.observe_content(1, &Links::default()));
        for _ in 0..worthless_count {
            sampler.add_sample("visited", sample);
            sampler.observe_visit("visited", false, false, true);
        }
        sampler.add_sample("queued", sample);
        assert_eq!(
            sampler.take_redundant("queued"),
            is_dropped,
            "{indexable_count} {worthless_count}"
        );
    }
}

#[test]
fn a_link_from_a_content_page_keeps_a_sample() {
    let (mut sampler, mut links) = (Sampler::default(), Links::default());
    links.push_unplaced("linked", crate::link::LinkKind::Resource);
    ["linked", "other"].iter().for_each(|url| sampler.add_sample(url, Sample::NofollowResource(1)));
    (0..10).for_each(|_| sampler.observe_content(1, &links));
    assert_eq!(["linked", "other"].map(|url| sampler.take_redundant(url)), [false, true]);
}
