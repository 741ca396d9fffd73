//! A run removes only what it has seen to be gone.

use serde_json::json;

use crate::support::*;

on_both_stores!(a_narrower_run_keeps_the_records_outside_its_scope);

fn build_event_markup(name: &str) -> String {
    let event = json!({ "@type": "Event", "name": name, "startDate": "2131-05-01" });
    format!("<script type=application/ld+json>{event}</script>")
}

async fn serve_portal() -> Editable {
    editable([
        ("/in/", links(["/in/near", "/in/list", "/out/list"])),
        ("/in/near", page(build_event_markup("Near"))),
        ("/in/list", links(["/in/deep"])),
        ("/in/deep", page(build_event_markup("Deep"))),
        ("/out/list", links(["/out/far"])),
        ("/out/far", page(build_event_markup("Far"))),
        ("/second", page(build_event_markup("Second"))),
    ])
    .await
}

/// Runs `crawl` with `arguments`, and returns the sorted names of the events that it writes.
async fn crawl_event_names(store: &TestStore, arguments: &str) -> String {
    let command = store.command(&format!("crawl {arguments} --events --recheck-after 0 -f json"));
    let events = command.expect(0).await.json();
    let mut names: Vec<_> =
        events.as_array().unwrap().iter().map(|event| event["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names.join(" ")
}

async fn a_narrower_run_keeps_the_records_outside_its_scope(store: &TestStore) {
    let site = serve_portal().await;
    let (start, all_names) = (site.url("/in/"), "Deep Far Near Second");
    let both_starts = format!("{start} {}", site.url("/second"));
    assert_eq!(crawl_event_names(store, &both_starts).await, all_names);
    for options in [
        "",
        "--max-depth 0",
        "--max-depth 1",
        "--exclude list",
        "--include near",
        "--stay-under",
        "--stay-under --off-site check",
    ] {
        assert_eq!(
            crawl_event_names(store, &format!("{start} {options}")).await,
            all_names,
            "{options}"
        );
    }

    site.set("/in/", links(["/in/list", "/out/list"]));
    let narrow = format!("{start} --exclude /out/");
    assert_eq!(
        crawl_event_names(store, &narrow).await,
        "Deep Far Second",
        "what it sees to be gone is removed"
    );
    site.set("/out/list", links(["/in/"]));
    assert_eq!(crawl_event_names(store, &both_starts).await, "Deep Second");
    assert_eq!(crawl_event_names(store, &format!("{start} --prune")).await, "Deep");
}

#[tokio::test]
async fn a_page_above_the_size_limit_keeps_its_records_and_links() {
    let (site, store) = (serve_portal().await, TestStore::sqlite().await);
    let html = build_event_markup("List") + &anchors(["/in/deep"]);
    site.set("/in/list", page(&html));
    let names = crawl_event_names(&store, &site.url("/in/")).await;
    assert_eq!(names, "Deep Far List Near");
    site.set("/in/list", page(html + &" ".repeat(33 << 20)));
    assert_eq!(crawl_event_names(&store, &site.url("/in/")).await, names);
}

#[tokio::test]
async fn start_urls_that_differ_in_their_query_have_a_crawl_each() {
    let routes = [("/", "All"), ("/?city=north", "North"), ("/?city=south", "South")];
    let site = site(routes.map(|(target, name)| (target, page(build_event_markup(name))))).await;
    let store = TestStore::sqlite().await;
    // Format 1 gave this name to the crawl of any query.
    let path_name = webtraverser::Preset::Crawl.default_name(&site.url("/").parse().unwrap());
    crawl_event_names(&store, &format!("{} --name {path_name}", site.url("/?city=north"))).await;
    for (target, name) in routes {
        assert_eq!(crawl_event_names(&store, &site.url(target)).await, name);
    }
    for (target, name) in routes {
        let exported =
            store.command(&format!("export {} -f json", site.url(target))).expect(0).await.json();
        assert_eq!((exported.as_array().unwrap().len(), &exported[0]["name"]), (1, &json!(name)));
    }
    assert_eq!(store.store.crawls().await.unwrap().len(), 3);
}

#[tokio::test]
async fn a_narrower_run_posts_no_page_as_removed() {
    let (site, store) = (serve_portal().await, TestStore::sqlite().await);
    let hook = serve(|_| status(204)).await;
    let crawl = store.command(&format!("crawl {} --notify {}", site.url("/in/"), hook.url("/")));
    crawl.expect(0).await;
    let narrower = crawl.args(["--max-depth", "0"]).expect(0).await;
    assert!(narrower.err.contains("keep their records: 5;"), "{}", narrower.err);
    assert_eq!(hook.requests().len(), 1);
}

#[tokio::test]
async fn a_page_that_moves_beyond_max_depth_is_removed_only_if_the_limit_is_unchanged() {
    for (first_options, expected) in [("--max-depth 1", "Near"), ("", "Far Near")] {
        let site = editable([
            ("/", links(["/near", "/far"])),
            ("/near", page(build_event_markup("Near") + &anchors(["/far"]))),
            ("/far", page(build_event_markup("Far"))),
        ])
        .await;
        let (store, start) = (TestStore::sqlite().await, site.url("/"));
        crawl_event_names(&store, &format!("{start} {first_options}")).await;
        site.set("/", links(["/near"]));
        for _ in 0..2 {
            let names = crawl_event_names(&store, &format!("{start} --max-depth 1")).await;
            assert_eq!(names, expected, "{first_options}");
        }
    }
}

#[tokio::test]
async fn records_of_other_hosts_and_of_actions_stay_when_their_option_is_dropped() {
    let proxy = editable([
        ("http://own.example/", links(["http://other.example/", "/?action=delete"])),
        ("http://own.example/?action=delete", page(build_event_markup("Action"))),
        ("http://other.example/", page(build_event_markup("Other") + &anchors(["/deep"]))),
        ("http://other.example/deep", page(build_event_markup("Deep"))),
    ])
    .await;
    let store = TestStore::sqlite().await;
    let start = format!("http://own.example/ --proxy {} --allow-private", proxy.url(""));
    for options in
        ["--off-site follow --allow-action delete", "--off-site check", "--off-site check", ""]
    {
        let names = crawl_event_names(&store, &format!("{start} {options}")).await;
        assert_eq!(names, "Action Deep Other", "{options}");
    }
    proxy.set("http://other.example/", status(410));
    assert_eq!(crawl_event_names(&store, &format!("{start} --off-site check")).await, "Action");
}
