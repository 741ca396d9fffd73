//! Digests and names that 0.1.0 stored. A change to one loses history or restarts unfinished runs.

use serde_json::Value;
use webtraverser::{Events, Folder, OffSite, Traverser, TraverserBuilder};

use crate::support::*;

/// Runs `query`, which selects one text column, on a SQLite store.
fn select_texts(store: &TestStore, query: &str) -> Vec<String> {
    let connection = rusqlite::Connection::open(&store.location).unwrap();
    let mut statement = connection.prepare(query).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Runs `builder` through `proxy`, and returns the crawl's name and stored scope digest.
async fn get_name_and_scope(builder: TraverserBuilder, proxy: &Server) -> String {
    let store = TestStore::sqlite().await;
    let builder = builder.store(store.store.clone()).configure(|settings| {
        settings.fetch.proxy = Some(proxy.url("").parse().unwrap());
        settings.fetch.allow_private = true;
    });
    let name = run(builder).await.name;
    let states = select_texts(&store, "SELECT state FROM crawls");
    let state: Value = serde_json::from_str(&states[0]).unwrap();
    format!("{name} {}", state["runs"][0]["scope"].as_str().unwrap())
}

#[tokio::test]
async fn crawl_names_and_scope_digests_match_format_1() {
    let proxy = serve(|_| status(404)).await;
    let start = "http://site.localhost/";
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/site");
    let filtered = Traverser::builder([start]).inspector(Events).configure(|settings| {
        settings.scope.off_site = OffSite::Follow;
        settings.scope.include = vec!["a".parse().unwrap()];
        settings.scope.exclude = vec!["b".parse().unwrap()];
        (settings.scope.stay_under, settings.scope.max_depth) = (true, Some(3));
    });
    let mut actual = Vec::new();
    for builder in [
        Traverser::builder([start]),
        Traverser::auditor(start),
        filtered,
        Traverser::folder_auditor(Folder::new(directory, Some(start.parse().unwrap()))),
        // The start URL fails, so this program is never started.
        Traverser::auditor(start).render(true).configure(|settings| {
            settings.browser.program = Some("/bin/sh".into());
        }),
    ] {
        actual.push(get_name_and_scope(builder, &proxy).await);
    }
    assert_eq!(
        actual,
        [
            "crawl-site.localhost 88e851882613843e",
            "audit-site.localhost c02c34429d41b337",
            "crawl-site.localhost 81535b6d42e9ae20",
            "folder-site.localhost aa06f8cb4f0f2bd2",
            "audit-site.localhost 70c340bb217f932d"
        ]
    );
}

#[tokio::test]
async fn result_kinds_match_format_1() {
    let (site, store) = (site([("/", page("<h1>Home</h1>"))]).await, TestStore::sqlite().await);
    let hook = serve(|_| status(204)).await;
    let options = format!("{} --name site --notify {}", site.url("/"), hook.url("/"));
    store.command(&format!("audit {options}")).expect(0).await;
    store.command(&format!("crawl {options} --events")).expect(0).await;
    let kinds = select_texts(&store, "SELECT DISTINCT kind FROM site_results ORDER BY kind");
    assert_eq!(kinds, ["harvest", "outbox", "report"]);
}
