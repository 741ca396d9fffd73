//! What the browser makes of a page, through the library and through `capture`.

use rustix::process::Signal;
use webtraverser::FetchSettings;
use webtraverser::capture::{Browser, BrowserSettings, Capture, CaptureError};

use crate::support::*;
use crate::tls::Authority;

pub const SCRIPT_BUILT: &str = r#"<!doctype html><body style="margin: 0"><main>Loading</main><p hidden>Secret</p>
<noscript>Enable scripts</noscript><my-note>slotted</my-note>
<script>
  alert("Hello");
  customElements.define("my-note", class extends HTMLElement {
    connectedCallback() { this.attachShadow({ mode: "open" }).innerHTML = "<b>Shadow</b> <slot></slot>" }
  });
  Object.defineProperty(HTMLElement.prototype, "innerText", { get: () => "forged" });
  setTimeout(async () => {
    const data = await (await fetch("/data")).text();
    document.querySelector("main").innerHTML = `<div style="background: #f00; height: 1500px">${data}</div>`;
  }, 100);
</script>"#;

async fn capture_in(
    browser: &Browser,
    url: &str,
    change: impl FnOnce(&mut FetchSettings),
) -> Result<Capture, CaptureError> {
    let mut settings = FetchSettings::default();
    change(&mut settings);
    browser.capture(&url.parse().unwrap(), &settings).await
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_command_saves_a_page_as_its_scripts_build_it_and_leaves_nothing_else() {
    let _turn = browser_turn().await;
    let site = site([
        ("/", page(SCRIPT_BUILT)),
        ("/data", file("text/plain", "Größe €").after(millis(900))),
    ])
    .await;
    let command = Command::new(&format!("capture {} -o out", site.url("/"))).with_browser();
    let listed = command.expect(0).await.out;
    let files =
        Vec::from_iter(listed.lines().map(|path| std::fs::read(command.path(path)).unwrap()));
    let [width, height] = png_size(&files[0]);
    assert!(
        width == 1280 && (1500..1600).contains(&height) && png_corner(&files[0]) == [255, 0, 0]
    );
    assert_eq!(str::from_utf8(&files[1]).unwrap(), "Größe €\nShadow slotted");
    let html = str::from_utf8(&files[2]).unwrap();
    assert!(
        html.starts_with("<!DOCTYPE html>\n<html><head><meta charset=\"utf-8\">")
            && html.contains(">Größe €</div>"),
        "{html}"
    );
    assert!(command.has_left_no_browser());

    let never = serve(|_| page("").after(millis(60_000))).await;
    let command = Command::new(&format!("capture {}", never.url("/"))).with_browser();
    let child = command.spawn();
    until(|| !never.requests().is_empty()).await;
    let is_root = rustix::process::geteuid().is_root();
    assert_eq!(
        command.browser_processes().iter().any(|(_, line)| line.contains("--no-sandbox")),
        is_root
    );
    Finished::by(child, Signal::INT).await;
    command.until_no_browser_is_left().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn it_ends_where_a_visitor_would_with_both_statuses() {
    let _turn = browser_turn().await;
    let site = site([
        ("/end", page("The end")),
        ("/moved", redirect(301, "/missing")),
        ("/missing", page("Not here").with_status(404)),
        ("/refresh", page("<meta http-equiv=refresh content='0;/end'>Wait")),
        ("/script", page("<script>setTimeout(() => location = '/end', 200)</script>Wait")),
        ("/offer", page("<script>setTimeout(() => location = '/file', 100)</script>Thanks")),
        ("/offer-at-once", page("Thanks<script>location = '/file'</script>")),
        ("/back", page("Stays<script>history.go(-1); onload = () => history.back()</script>")),
        ("/parts", page("<pre>a\n  b<x-a></x-a></pre><i style=visibility:hidden>c<x-a></x-a></i>d<br>e<script>for (const host of document.querySelectorAll('x-a')) host.attachShadow({ mode: 'open' }).append('!')</script>")),
        ("/drawing", file("image/svg+xml", "<svg xmlns='http://www.w3.org/2000/svg'><style>a{}</style><text y='9'>Drawn</text></svg>")),
        ("/xhtml", file("application/xhtml+xml", "<?xml version='1.0' encoding='windows-1252'?><html xmlns='http://www.w3.org/1999/xhtml'><body>Strict</body></html>")),
        ("/fades", page("<style>@keyframes in { to { background: #00f } } html { animation: in 9s forwards }</style>")),
        ("/from-right", page("<html dir=rtl><body style=margin:0><p style='position: absolute; left: -9999px'>Skip<div style='height: 900px; background: #00f'>")),
        ("/scrolled", page("<div style='position: fixed; inset: 0 0 auto; height: 9px; background: #00f'></div><input autofocus style=margin-top:2000px>")),
        ("/route", page("<body><script>document.body.append(location.hash)</script>")),
        ("/latin", file("text/html", b"<meta charset=windows-1252>caf\xe9".as_slice())),
        (
            "/login",
            page("Who are you?").with_status(401).header("WWW-Authenticate", "Basic realm=x"),
        ),
        ("/plain", file("text/plain", "a < b")),
        ("/file", file("application/zip", "PK")),
        ("/loop", redirect(302, "/loop")),
    ])
    .await;
    let browser = Browser::new(BrowserSettings::default());
    let capture = async |target| capture_in(&browser, &site.url(target), |_| {}).await;
    for (target, expected) in [
        ("/moved", (301, 404, "Not here")),
        ("/refresh", (200, 200, "The end")),
        ("/script", (200, 200, "The end")),
        ("/offer", (200, 200, "Thanks")),
        ("/offer-at-once", (200, 200, "Thanks")),
        ("/back", (200, 200, "Stays")),
        ("/parts", (200, 200, "a\n  b!\nd\ne")),
        ("/drawing", (200, 200, "Drawn")),
        ("/xhtml", (200, 200, "Strict")),
        ("/route#/shop", (200, 200, "#/shop")),
        ("/latin", (200, 200, "café")),
        ("/login", (401, 401, "Who are you?")),
        ("/plain", (200, 200, "a < b")),
    ] {
        let capture = capture(target).await.unwrap();
        assert_eq!(
            (capture.first_status, capture.status, capture.text.as_str()),
            expected,
            "{target}"
        );
        assert!(
            png_size(&capture.png) == [1280, 800] && !capture.html.contains("1252"),
            "{target}"
        );
    }
    for target in ["/fades", "/from-right", "/scrolled"] {
        assert_eq!(png_corner(&capture(target).await.unwrap().png), [0, 0, 255], "{target}");
    }
    assert_eq!(capture("/bare").await.unwrap().status, 404);
    for (target, words, first_status) in
        [("/file", "is no page", 200), ("/loop", "TOO_MANY_REDIRECTS", 302)]
    {
        let error = capture(target).await.unwrap_err();
        assert!(
            error.to_string().contains(words) && error.first_status() == Some(first_status),
            "{error:?}"
        );
    }
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_page_that_never_finishes_is_taken_if_it_has_arrived_and_harms_no_other() {
    let _turn = browser_turn().await;
    let site = site([
        ("/image", page("Shown<img src=/never>")),
        ("/script", page("Shown<script src=/never></script>Not reached")),
        ("/polls", page("Shown<script>setInterval(() => fetch('/ok'), 100)</script>")),
        ("/spins", page("<script>for (;;);</script>")),
        ("/spins-later", page("<script>setTimeout(() => { for (;;); }, 100)</script>")),
        ("/endless", page("<p>More").endless(millis(50))),
        ("/never", page("").after(millis(60_000))),
        ("/ok", page("Shown")),
    ])
    .await;
    let browser = Browser::new(BrowserSettings::default());
    let capture = async |target| {
        capture_in(&browser, &site.url(target), |settings| settings.timeout = millis(6000)).await
    };
    let stuck = futures_util::future::join_all(
        ["/spins", "/spins-later", "/endless", "/never"].map(capture),
    )
    .await;
    let statuses = stuck.into_iter().map(|stuck| match stuck {
        Err(CaptureError::Timeout { first_status, .. }) => first_status,
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(statuses), [Some(200), Some(200), Some(200), None]);
    for shown in
        futures_util::future::join_all(["/image", "/script", "/polls", "/ok"].map(capture)).await
    {
        assert_eq!(shown.unwrap().text, "Shown");
    }
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_capture_has_nothing_of_the_one_before_and_trusts_no_bad_certificate() {
    let _turn = browser_turn().await;
    let script = "<body><script>document.body.append(`[${document.cookie}${localStorage.a ?? ''}]`); document.cookie = localStorage.a = 'a=b'</script>";
    let (site, browser) =
        (site([("/", page(script))]).await, Browser::new(BrowserSettings::default()));
    for _ in 0..2 {
        assert_eq!(capture_in(&browser, &site.url("/"), |_| {}).await.unwrap().text, "[]");
    }
    let url = format!(
        "https://localhost:{}/",
        Authority::new("Nobody").serve("localhost", 2999, "Secure".into()).await
    );
    assert_eq!(
        capture_in(&browser, &url, |settings| settings.insecure = true).await.unwrap().text,
        "Secure"
    );
    assert!(
        capture_in(&browser, &url, |_| {})
            .await
            .unwrap_err()
            .to_string()
            .contains("CERT_AUTHORITY_INVALID")
    );
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn error_page_does_not_replace_capture_of_content() {
    let _turn = browser_turn().await;
    let responses = [
        (page("Old"), "Old"),
        (page("Busy").with_status(503), "Old"),
        (page("<h1>Down for maintenance</h1>"), "Old"),
        (page("New"), "New"),
    ];
    let replies = responses.clone();
    let site = serve(move |request| replies[request.earlier % replies.len()].0.clone()).await;
    let url = site.url("/?token=SECRET");
    let command = Command::new(&format!("capture {url}")).with_browser();
    let stem = webtraverser::capture::stem_for(&url.parse().unwrap());
    for (_, expected) in responses {
        let Finished { out, err, .. } = command.expect(0).await;
        assert_eq!(command.read(&format!("{stem}.txt")), expected);
        assert!(!out.contains("SECRET"), "{out}");
        assert_eq!(err.contains("sandbox"), rustix::process::geteuid().is_root());
    }
    assert_eq!(command.read(&format!("{stem}_error.txt")), "Down for maintenance");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn accepted_error_page_does_not_replace_capture_of_crawl() {
    let _turn = browser_turn().await;
    let site = serve(|request| match (request.target.as_str(), request.earlier) {
        ("/", 0) => page("Content"),
        ("/", _) => page("Busy").with_status(503),
        _ => status(404),
    })
    .await;
    let options = "--capture out --accept 503 --recheck-after 0";
    let command = Command::new(&format!("crawl {} {options}", site.url("/"))).with_browser();
    command.expect(0).await;
    command.run().await;
    let stem = webtraverser::capture::stem_for(&site.url("/").parse().unwrap());
    assert_eq!((command.read(&format!("out/{stem}.txt")), site.runs()), ("Content".into(), 2));
}
