//! What is stored stands in for a page only if a request would give the same.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

#[tokio::test]
async fn another_header_password_cookie_or_proxy_reads_the_page_again() {
    let echo = |name: &'static str| {
        move |request: &Request| {
            let values = ["accept-language", "authorization", "cookie"]
                .map(|header| request.headers.get(header));
            page(format!("<h1>{name} {values:?}</h1>"))
        }
    };
    let (site, proxy) = (serve(echo("site")).await, serve(echo("proxy")).await);
    let store = TestStore::sqlite().await;
    let crawl = store.command(&format!("crawl {} --select text=h1 --ignore-robots", site.url("/")));
    let mut texts = std::collections::HashSet::new();
    for (option, value, cookie) in [
        ("--header", "Accept-Language: de", ""),
        ("--header", "Accept-Language: nl", ""),
        ("--basic-auth", "user:first", ""),
        ("--basic-auth", "user:second", ""),
        ("--cookie-jar", "jar.txt", "first"),
        ("--cookie-jar", "jar.txt", "second"),
        ("--timeout", "30", ""),
        ("--proxy", &proxy.url(""), ""),
    ] {
        let jar = format!("127.0.0.1\tFALSE\t/\tFALSE\t0\tuser\t{cookie}\n");
        let output = crawl.clone().file("jar.txt", jar).args([option, value]).expect(0).await.out;
        assert!(texts.insert(output), "{option} {value} {cookie}");
    }
    let crawl = crawl.env("no_proxy", "").env("NO_PROXY", "");
    assert!(crawl.expect(0).await.out.contains("site"));
    assert!(crawl.env("http_proxy", &proxy.url("")).expect(0).await.out.contains("proxy"));
}

#[tokio::test]
async fn a_rollback_is_seen_although_the_304_has_no_date() {
    let is_rolled_back = Arc::new(AtomicBool::new(false));
    let state = is_rolled_back.clone();
    let site =
        serve(move |request| match (request.target.as_str(), state.load(Ordering::SeqCst)) {
            ("/", _) if request.headers.contains_key("if-modified-since") => status(304),
            ("/", false) => page("Home").header("Last-Modified", "Mon, 07 Nov 1994 08:00:00 GMT"),
            ("/", true) => {
                links(["/gone"]).header("Last-Modified", "Sun, 06 Nov 1994 08:00:00 GMT")
            }
            _ => status(404),
        })
        .await;
    let store = TestStore::sqlite().await;
    run(store.auditor(&site)).await;
    assert_eq!(run(store.auditor(&site)).await.tally.unchanged, 1);
    is_rolled_back.store(true, Ordering::SeqCst);
    assert_eq!(findings(&report(store.auditor(&site)).await), ["broken http_status /gone"]);
}

#[tokio::test]
async fn a_file_that_keeps_its_length_is_compared_by_its_bytes_or_its_validators() {
    let (site, store) = (editable([("/", links(["/a.pdf"]))]).await, TestStore::sqlite().await);
    let crawl = store.command(&format!("crawl {} --recheck-after 0 -f json", site.url("/")));
    let mut changes = Vec::new();
    for (byte, length, upload) in
        [(1, 9, "1"), (1, 9, "2"), (2, 9, "2"), (2, 2 << 20, "2"), (3, 2 << 20, "2")]
    {
        site.set("/a.pdf", file("application/pdf", vec![byte; length]).header("X-Upload", upload));
        let output = crawl.expect(0).await.json();
        let pdf =
            output["pages"].as_array().unwrap().iter().find(|page| page["depth"] == 1).unwrap();
        changes.push(pdf["change"].as_str().unwrap_or("same").to_owned());
    }
    assert_eq!(changes, ["added", "same", "changed", "changed", "changed"]);
}

#[tokio::test]
async fn an_unfinished_audit_of_a_directory_begins_anew() {
    let store = TestStore::sqlite().await;
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("index.html"), anchors(["about.html"])).unwrap();
    std::fs::write(directory.path().join("about.html"), "About").unwrap();
    let create_auditor = || {
        let folder = webtraverser::Folder::new(directory.path(), None);
        webtraverser::Traverser::folder_auditor(folder).store(store.store.clone())
    };
    drop(create_auditor().build().await.unwrap().traverse().await.unwrap());
    std::fs::remove_file(directory.path().join("about.html")).unwrap();
    assert_eq!(report(create_auditor()).await.summary.broken, 1);
}
