//! The audit of a built site, from its folder.

use std::os::unix::fs::symlink;

use serde_json::json;
use webtraverser::Report;

use crate::support::*;

const AUDIT: &str = "audit ./public --base-url https://site.example/docs --off-site skip -f json";

fn under_base(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|path| format!("https://site.example/docs/{path}")).collect()
}

#[tokio::test]
async fn urls_resolve_as_on_a_static_host() {
    let good = "guide guide/ guide/index.html#top-of-guide about about.html?x#team /docs /docs/about#team \
        https://site.example/docs/about http://SITE.example:80/docs/guide//logo.png a%20b%25%23.html \
        café.html caf%c3%a9 %61bout bare#here .well-known/key.txt /outside ../docs/about";
    let bad = "About.html about/ empty/ guide%2Findex.html guide#nope guide/Logo.png about.html/x";
    let audit = Command::new(AUDIT)
        .file("public/index.html", anchors(good.split(' ').chain(bad.split(' '))))
        .file("public/guide/index.html", "<h1 id=top-of-guide><img src=logo.png>")
        .file("public/guide/logo.png", "")
        .file("public/about.html", "<p id=team>")
        .file("public/a b%#.html", "")
        .file("public/café.html", "")
        .file("public/bare", "<!doctype html><p id=here>")
        .file("public/.well-known/key.txt", "")
        .file("public/empty/notes.txt", "")
        .file("public/robots.txt", "User-agent: *\nDisallow: /");
    let finished = audit.expect(1).await;
    let mut expected = under_base(&Vec::from_iter(bad.split(' ')));
    expected.sort();
    assert_eq!(finished.urls(), expected);
    let findings = &finished.json()["findings"];
    assert_eq!(findings[0]["suggestion"], "https://site.example/docs/about.html");
    assert_eq!(findings[6]["suggestion"], "https://site.example/docs/guide/logo.png");
}

#[tokio::test]
async fn each_file_is_read_once_whether_many_urls_lead_to_it_or_none() {
    let audit = Command::new(AUDIT)
        .file("public/a/index.html", anchors(["../a", "./", "index.html", "?page=2", "#gone"]))
        .file(
            "public/orphan.htm",
            "<p>\n  <link rel=stylesheet href=s.css?v=1><link rel=stylesheet href=s.css>",
        )
        .file("public/s.css", "a { background: url(gone.png) }")
        .file(
            "public/sitemap.xml",
            "<urlset><url><loc>https://site.example/docs/listed</loc></url></urlset>",
        )
        .file("public/.cache/old.html", anchors(["hidden"]));
    let finished = audit.expect(1).await;
    assert_eq!(finished.urls(), under_base(&["a/#gone", "gone.png", "listed"]));
    let report = finished.json();
    let referrer = json!({
        "page": "https://site.example/docs/a/", "file": "public/a/index.html", "line": 5, "column": 10,
        "text": "link", "href": "#gone", "element": "a",
    });
    assert_eq!(report["findings"][0]["referrers"], json!([referrer]));
    assert_eq!(report["findings"][1]["referrers"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][2]["referrers"][0]["file"], "public/sitemap.xml");
    assert_eq!(report["summary"]["pages"], 2);
}

#[tokio::test]
async fn nothing_outside_the_folder_is_read() {
    let hrefs = [
        "out.html",
        "up/secret.html",
        "up/none",
        "lost",
        "in.html#x",
        "loop",
        "pipe",
        "..%2Fsecret.html",
        "dead",
    ];
    let audit = Command::new(AUDIT)
        .file("public/index.html", anchors(hrefs) + "<p id=x>")
        .file("secret.html", anchors(["leaked"]));
    let absolute = audit.path("secret.html").display().to_string();
    for (link, to) in [
        ("out.html", "../secret.html"),
        ("unlinked.html", &absolute),
        ("up", ".."),
        ("lost", "../none"),
        ("in.html", "index.html"),
        ("loop", "loop"),
        ("dead", "none"),
    ] {
        symlink(to, audit.path("public").join(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo")
            .arg(audit.path("public/pipe"))
            .status()
            .unwrap()
            .success()
    );
    let report = serde_json::from_str(&audit.expect(1).await.out).unwrap();
    let mut expected = Vec::new();
    for name in [
        "..%2Fsecret.html",
        "dead",
        "loop",
        "lost",
        "out.html",
        "pipe",
        "unlinked.html",
        "up",
        "up/none",
        "up/secret.html",
    ] {
        let is_link = name.starts_with(['o', 'u']) || name == "lost";
        let cause = if is_link { "unverified outside_folder" } else { "broken http_status" };
        expected.push(format!("{cause} /docs/{name}"));
    }
    assert_eq!(findings(&report), expected);
    assert_eq!(report.findings[6].file.as_deref(), Some("public/unlinked.html"));
}

#[tokio::test]
async fn only_what_the_folder_does_not_hold_is_asked_of_the_network() {
    let host = site([("/shop", links(["followed"]))]).await;
    let audit = Command::new(&format!("audit public -f json --base-url {}", host.url("/docs/")))
        .file("public/index.html", anchors(["/shop", "/closed", "inner.html"]))
        .file("public/inner.html", "Sorry, not found");
    let refused = serde_json::from_str(&audit.expect(0).await.out).unwrap();
    assert_eq!(
        findings(&refused),
        ["unverified private_address /closed", "unverified private_address /shop"]
    );
    assert!(host.all_requests().is_empty());

    assert_eq!(audit.args(["--allow-private"]).expect(1).await.urls(), [host.url("/closed")]);
    let mut asked = Vec::from_iter(host.all_requests().into_iter().map(|request| request.target));
    asked.sort();
    asked.dedup();
    assert_eq!(asked, ["/closed", "/robots.txt", "/shop"]);
}

#[tokio::test]
async fn a_folder_has_a_history_of_its_own() {
    let audit = Command::new("audit one --fail-on new")
        .file("one/index.html", anchors(["a.html", "b.html"]))
        .file("two/index.html", anchors(["a.html"]));
    audit.expect(1).await;
    assert!(
        audit.then("audit two").expect(1).await.out.starts_with("1 new, 0 fixed, 0 unchanged.")
    );
    let audit = audit.file("one/b.html", "");
    assert!(audit.expect(0).await.out.starts_with("0 new, 1 fixed, 1 unchanged."));
    assert!(
        audit
            .then("report ./one/")
            .expect(0)
            .await
            .out
            .contains("fixed https://site.invalid/b.html")
    );
    assert!(audit.then("reset one").expect(0).await.out.starts_with("Dropped folder-"));
    audit.then("report one").expect_error(["no finished audit"]).await;
}

#[tokio::test]
async fn what_is_no_site_is_refused_with_the_cause() {
    let command =
        Command::new("audit ./missing").file("docs/readme.md", "").file("public/index.html", "");
    command.expect_error(["folder missing", "No such file"]).await;
    for (arguments, cause) in [
        ("audit docs", "holds no HTML page"),
        ("audit dist --base-url site.example", "folder dist"),
        ("audit ./public/index.html", "Not a directory"),
        ("audit public --render", "cannot open a folder"),
        ("audit public --base-url ftp://site.example", "http or https"),
        ("crawl ./public", "only an audit takes a folder"),
    ] {
        command.then(arguments).expect_error([cause]).await;
    }
}

#[tokio::test]
async fn a_fault_is_fixed_also_when_its_page_is_deleted() {
    let audit = Command::new(AUDIT)
        .file("public/index.html", "")
        .file("public/old.html", anchors(["gone"]));
    audit.expect(1).await;
    assert_eq!(audit.clone().args(["--exclude", "old"]).expect(0).await.json()["fixed"], json!([]));
    std::fs::remove_file(audit.path("public/old.html")).unwrap();
    assert_eq!(audit.expect(0).await.json()["fixed"], json!(under_base(&["gone"])));
}

#[tokio::test]
async fn a_link_that_leaves_out_the_base_path_is_pointed_out_without_a_request() {
    let audit = Command::new(AUDIT)
        .file("public/index.html", anchors(["/", "/shop", "/guide/", "Style.css?v=3"]))
        .file("public/guide/index.html", "")
        .file("public/style.css", "");
    let report: Report = serde_json::from_str(&audit.expect(1).await.out).unwrap();
    assert_eq!(
        findings(&report),
        ["broken http_status /docs/Style.css?v=3", "unverified outside_folder /guide/"]
    );
    let suggestions = report.findings.into_iter().map(|finding| finding.suggestion.unwrap());
    assert_eq!(Vec::from_iter(suggestions), under_base(&["style.css?v=3", "guide/"]));
}

#[tokio::test]
async fn it_has_no_traps_and_ends_though_links_to_folders_go_round() {
    let mut audit = Command::new(AUDIT)
        .file("public/a/index.html", anchors(["up/a/", "here/here/", "up/gone"]));
    symlink("..", audit.path("public/a/up")).unwrap();
    symlink(".", audit.path("public/a/here")).unwrap();
    for page in 0..100 {
        let links = anchors((0..25).map(|link| format!("missing-{page}-{link}.html")));
        audit = audit.file(&format!("public/page-{page}.html"), links);
    }
    let summary = &audit.expect(1).await.json()["summary"];
    assert_eq!([&summary["broken"], &summary["warning"]], [2501, 0]);
}
