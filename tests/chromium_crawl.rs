//! `--render` and `--capture`.

use serde_json::Value;

use crate::support::*;

fn built(html: &str) -> Reply {
    page(format!(
        "<body><script>setTimeout(() => document.body.innerHTML = `{}`, 50)</script>",
        html.replace("</", "<\\/")
    ))
}

fn findings_of(report: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        format!(
            "{} {}",
            finding["reason"].as_str().unwrap(),
            target(finding["url"].as_str().unwrap())
        )
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_audit_takes_links_and_anchors_from_the_page_after_its_scripts() {
    let _turn = browser_turn().await;
    let loads = "<script src=/excluded.js></script><script src=/forbidden.js></script><script>fetch('/api')</script>";
    let site = site([
        ("/robots.txt", file("text/plain", "User-agent: *\nDisallow: /forbidden")),
        (
            "/",
            built(&anchors([
                "/gone",
                "/moved#made",
                "/moved#never",
                "/forwards#any",
                "/loads",
                "/spins",
            ])),
        ),
        ("/moved", redirect(302, "/app")),
        ("/app", built("<h1 id=made>Made</h1>")),
        ("/forwards", page("<script>location = '/plain'</script>")),
        ("/plain", links(["/gone-too"])),
        ("/loads", page(loads)),
        ("/spins", page("<a href=/still-followed></a><script>for (;;);</script>")),
    ])
    .await;
    let command = Command::new(&format!(
        "audit {} -f json --exclude excluded -H X-Key:k --timeout 6 --tabs 2",
        site.url("/")
    ))
    .with_browser();
    command.expect_error(["empty shell", "--render"]).await;
    site.take_targets();

    let report = command.clone().args(["--render"]).expect(1).await.json();
    assert_eq!(
        findings_of(&report),
        [
            "robots /forbidden.js",
            "http_status /gone",
            "http_status /gone-too",
            "missing_fragment /moved#never",
            "not_rendered /spins",
            "http_status /still-followed"
        ]
    );
    assert!(
        site.requests().iter().all(
            |request| request.headers.contains_key("x-key") || request.target == "/favicon.ico"
        )
    );
    let asked = site.take_targets();
    let count = |target: &str| asked.iter().filter(|asked| *asked == target).count();
    assert_eq!(
        ["/", "/app", "/plain", "/api", "/excluded.js", "/forbidden.js"].map(count),
        [1, 1, 1, 1, 0, 0]
    );
    command.until_no_browser_is_left().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn events_come_from_the_rendered_page_also_when_only_its_data_has_changed() {
    let _turn = browser_turn().await;
    let script = "<script>fetch('/data').then(answer => answer.text()).then(text => document.head.append(
        Object.assign(document.createElement('script'), { type: 'application/ld+json', text })))</script>";
    let site = serve(move |request| match request.target.as_str() {
        "/" if request.headers.contains_key("if-none-match") => status(304),
        "/" => page(script).header("ETag", "\"1\""),
        "/data" => page(format!(r#"{{"@context":"https://schema.org","@type":"Event","name":"Talk {}","startDate":"2031-03-04"}}"#, request.earlier)),
        _ => status(404),
    })
    .await;
    let command =
        Command::new(&format!("crawl {} --events --render --recheck-after 0", site.url("/")))
            .with_browser();
    for name in ["Talk 0", "Talk 1"] {
        assert_eq!(command.expect(0).await.json()["name"], name);
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn capture_saves_each_pages_three_files_and_changes_no_result() {
    let _turn = browser_turn().await;
    let site =
        site([("/", links(["/a?b=c", "/gone"])), ("/a?b=c", built("<a href=/unseen>Built</a>"))])
            .await;
    for (name, code) in [("crawl", 0), ("audit", 1)] {
        let command =
            Command::new(&format!("{name} {} --capture out", site.url("/"))).with_browser();
        assert!(!command.expect(code).await.out.contains("unseen"));
        let mut files = Vec::from_iter(
            command.path("out").read_dir().unwrap().map(|file| file.unwrap().path()),
        );
        files.retain(|file| file.display().to_string().contains("_a_b_c_"));
        files.sort();
        assert_eq!((command.path("out").read_dir().unwrap().count(), files.len()), (6, 3));
        assert_eq!(png_size(&std::fs::read(&files[1]).unwrap()), [1280, 800]);
        assert_eq!(std::fs::read_to_string(&files[2]).unwrap(), "Built");
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn what_scripts_do_to_a_page_raises_no_false_alarm_and_hides_no_fault() {
    let _turn = browser_turn().await;
    let script = |source: &str| file("text/javascript", source);
    let preloads = r#"<script type=speculationrules>{"prefetch": [{"urls": ["/excluded"]}], "prerender": [{"urls": ["/excluded-too"]}]}</script>
        <script>navigator.serviceWorker?.register('/worker.js'); self.SharedWorker && new SharedWorker('/worker.js')</script>"#;
    let site = serve(move |request| match request.target.split('?').next().unwrap() {
        "/" => links(["/app/", "/leaves", "/reloads#part", "/mends", "/latin", "/lacks#part", "/again", "/preloads"]),
        "/app/" => page("<img src=ok><a href=../../next></a><script>history.replaceState(null, '', 'en/home')</script>"),
        "/leaves" => page("<script>location = '/next'</script><a href=/gone-below></a>"),
        "/reloads" => page("<body><script>localStorage.seen ? document.write('<a id=part href=/gone-later></a>') : location.reload(); localStorage.seen = 1</script>"),
        "/mends" => page("<img src=/gone.png onerror=this.remove()><script type=module>import '/gone.js'</script>"),
        "/latin" => file("text/html; charset=iso-8859-1", "<body><script src=/latin.js></script>"),
        "/latin.js" => file("text/javascript", b"document.write('<a href=/caf\xe9></a>')".as_slice()),
        "/lacks" => page("<script src=/excluded.js></script>"),
        "/again" => page("<script>location.replace('?' + Date.now())</script>"),
        "/preloads" => page(preloads),
        "/worker.js" => script("fetch('/excluded')"),
        "/app/ok" | "/next" | "/caf%C3%A9" => page("Fine"),
        _ => status(404),
    })
    .await;
    let command = Command::new(&format!(
        "audit {} -f json --render --exclude excluded --max-links 40",
        site.url("/")
    ))
    .with_browser();
    let report = command.expect(1).await.json();
    assert_eq!(
        findings_of(&report),
        ["/gone-below", "/gone-later", "/gone.js", "/gone.png"]
            .map(|target| format!("http_status {target}"))
    );
    assert!(
        report["summary"]["complete"] == true && !site.take_targets().concat().contains("excluded")
    );
}
