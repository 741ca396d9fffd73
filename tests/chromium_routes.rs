//! Single-page apps under `--render`.

use crate::support::*;

/// An app that shows `/data/ROUTE.html`, with routes in the fragment or in the path.
async fn serve_app(route_prefix: &'static str) -> Server {
    let shell = "<div id=app></div><script>
        const route = (location.hash.slice(1) || location.pathname).split('?')[0].slice(1) || 'home';
        fetch('/optional.json');
        fetch(`/data/${route}.html`).then(r => r.text()).then(html => app.innerHTML = html);
        </script>";
    let link_routes =
        move |routes: &[&str]| anchors(routes.iter().map(|route| format!("{route_prefix}{route}")));
    serve(move |request| match request.target.as_str() {
        "/data/home.html" => page(link_routes(&["guide", "missing"])),
        "/data/guide.html" => page(
            link_routes(&["guide?id=setup", "faq?id=why"])
                + "<h2 id=setup>Setup</h2><img src=/gone.png>",
        ),
        "/data/faq.html" => page("Answers"),
        target if target.contains('.') => status(404),
        _ => page(shell),
    })
    .await
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn routes_are_rendered_once_and_one_without_content_is_broken() {
    let _turn = browser_turn().await;
    for prefix in ["/#/", "/"] {
        let site = serve_app(prefix).await;
        let command =
            Command::new(&format!("audit {} --render -f json", site.url("/"))).with_browser();
        let mut expected = [site.url(&format!("{prefix}missing")), site.url("/gone.png")];
        expected.sort();
        assert_eq!(command.expect(1).await.urls(), expected);
        let mut targets = site.take_targets();
        targets.retain(|target| target.starts_with("/data/"));
        let expected = ["faq", "guide", "home", "missing", "missing"];
        assert_eq!(targets, expected.map(|route| format!("/data/{route}.html")));
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_rendered_page_sends_no_request_that_changes_state() {
    let _turn = browser_turn().await;
    let html = "<h1>Notes</h1><iframe src=/logout></iframe><script>
        fetch('/notes/7', { method: 'DELETE' });
        fetch('/notes/8', { method: 'POST' });
        fetch('/admin?action=purge');
        fetch('/graphql', { method: 'POST' });
        document.body.insertAdjacentHTML('beforeend', '<a href=/notes/9 data-method=delete>x</a>');
        </script>";
    let site = site([("/", page(html))]).await;
    let arguments = format!("audit {} --render -f json -H X-Token:secret", site.url("/"));
    let report = Command::new(&arguments).with_browser().expect(0).await.json();
    assert_eq!(report["summary"]["skipped"]["action"], 5);
    let mut targets = site.take_targets();
    targets.retain(|target| target != "/favicon.ico");
    assert_eq!(targets, ["/", "/graphql"]);
}
