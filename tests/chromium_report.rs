//! The HTML report in the real browser.

use serde_json::json;

use crate::support::*;

const TARGETS: &str = ".head h2";

#[tokio::test]
#[ignore = "needs chromium"]
async fn the_keyboard_reaches_every_filter_and_nothing_from_a_page_runs() {
    let _turn = browser_turn().await;
    let report = audited_hall("-o report.html").await;
    report.expect(0).await;
    let mut window = Window::open(&report.path("report.html")).await;
    assert_eq!(
        window.texts("#changes, #incomplete, #plain").await,
        ["1 new, 1 fixed, 6 unchanged."]
    );
    assert_eq!(window.texts(".bar").await.len(), 2);
    assert_eq!(window.texts(".verdict").await, ["broken"; 5]);
    let shown = HOSTILE.replace('\x1b', r"\u{1b}");
    assert!(window.texts(".link").await.iter().any(|link| link.contains(&shown)));
    assert_eq!(window.evaluate("document.querySelectorAll('img, #list b').length").await, 0);

    window.press("/ Tab ArrowRight").await;
    assert_eq!(window.texts(TARGETS).await, ["http://tickets.example/hall"]);
    let chain = ["301 http://tickets.example/venues", "302 http://tickets.example/venues/hall"];
    assert_eq!(window.texts(".chain li").await, chain);
    window.press("ArrowLeft Tab ArrowRight").await;
    assert_eq!(window.texts(TARGETS).await, ["https://hall.example/caf%C3%A9#apetite"]);
    window.press("ArrowRight").await;
    assert_eq!(window.texts(TARGETS).await, ["https://hall.example/old.html"]);
    window.press("ArrowRight Tab ArrowRight").await;
    assert_eq!(window.texts("#status").await, ["5 findings on 7 pages"]);
    window.press("/ C a f é").await;
    assert_eq!(window.texts(TARGETS).await, ["public/café.html", "public/index.html"]);

    window.press("q").await;
    assert_eq!(window.texts("#status, .card").await, ["No finding fits."]);

    window.press("Escape t e r r a c e Tab Tab Tab ArrowLeft Tab Tab Enter / Escape Paste").await;
    let pasted = window.evaluate("document.activeElement.value").await;
    assert_eq!(pasted, "https://hall.example/Terrace.jpg");

    let requests =
        window.events.iter().filter(|event| event["method"] == "Network.requestWillBeSent");
    let mut urls = requests.map(|event| event["params"]["request"]["url"].as_str().unwrap());
    assert!(urls.next().unwrap().starts_with("file:") && urls.all(|url| url.starts_with("data:")));
    let complaints = ["Runtime.exceptionThrown", "Log.entryAdded"];
    assert_eq!(
        window.events.iter().find(|event| complaints.iter().any(|&name| event["method"] == name)),
        None
    );
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn it_fits_a_phone_follows_the_dark_setting_and_can_be_read_without_scripts() {
    let _turn = browser_turn().await;
    let long = format!("<a href=gone-{}>{}</a>", "x".repeat(300), "y".repeat(150));
    let audit = Command::new("audit . --max-links 2 -o report.html")
        .file("index.html", format!("{long}<a href=more>more</a>"));
    audit.expect(1).await;
    let mut window = Window::open(&audit.path("report.html")).await;
    assert_eq!(
        window.texts("header > :first-child").await,
        ["Incomplete: the limit of 2 links was reached."]
    );

    let phone = json!({ "width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": false });
    window.call("Emulation.setDeviceMetricsOverride", phone).await;
    assert!(window.texts(TARGETS).await[0].ends_with(&"x".repeat(300)));
    assert!(window.evaluate("document.documentElement.scrollWidth").await.as_u64().unwrap() <= 320);

    for (scheme, is_bright) in [("light", true), ("dark", false)] {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        window.call("Emulation.setEmulatedMedia", features).await;
        let red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) > 128";
        assert_eq!(window.evaluate(red).await, is_bright);
    }

    audit.then("audit ./clean -o clean.html").file("clean/index.html", "").expect(0).await;
    window.load(&audit.path("clean.html")).await;
    assert_eq!(window.texts("#status, #incomplete, #chart").await, ["There are no findings."]);

    window.call("Emulation.setScriptExecutionDisabled", json!({ "value": true })).await;
    window.load(&audit.path("report.html")).await;
    assert!(
        window
            .texts("#plain, #controls")
            .await
            .concat()
            .contains("BROKEN https://site.invalid/gone-x")
    );
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn of_50_000_findings_only_a_part_is_in_the_page_and_search_finds_any() {
    let _turn = browser_turn().await;
    let links = anchors((0..50_000).map(|number| format!("#n{number}x")));
    let audit = Command::new("audit . -o report.html").file("index.html", links);
    audit.expect(1).await;
    let mut window = Window::open(&audit.path("report.html")).await;
    assert_eq!(window.texts("#status").await, ["50,000 findings"]);
    assert_eq!(window.texts(TARGETS).await.len(), 50);
    window.evaluate("document.querySelector('#list > div > .more').focus()").await;
    window.press("Enter").await;
    assert_eq!(window.texts(TARGETS).await.len(), 100);
    window.press("/ n 9 9 9 9 x").await;
    assert_eq!(window.texts(TARGETS).await, ["https://site.invalid/#n9999x"]);
}
