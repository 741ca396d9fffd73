use url::Url;

use super::*;
use crate::extract::{LinksTaken, Source};
use crate::link::PageClass::*;
use crate::link::{ContentType, Reason};

const PASSWORD: &str = "<form method=post><input name=user><input type=password></form>";

/// The class of `html`, which is at the end of `route`: targets that are separated by ` > `.
fn classify_html(route: &str, html: &str) -> PageClass {
    let parse = |target| Url::parse("http://s/").unwrap().join(target).unwrap();
    let (requested, last) = route.split_once(" > ").unwrap_or((route, route));
    let html = html.replace("PASSWORD", PASSWORD).replace("LONG", &"word ".repeat(300));
    let source = Source::decode(
        html.as_bytes(),
        ContentType::parse("text/html; charset=utf-8").unwrap(),
        None,
    );
    let page = source.extract(&parse(last), Some(LinksTaken::Pages), None);
    let signals = classify_page(&PageView {
        cache: Default::default(),
        requested_url: &parse(requested),
        final_url: &parse(last),
        forward_url: None,
        is_blank: html.trim().is_empty(),
        text: &page.text,
        outline: &page.outline,
        anchors: page.anchors.as_ref(),
        links: &page.links,
        is_traversed: &|_| false,
        has_records: false,
        has_event: false,
        is_start: false,
        is_rendered: false,
    });
    signals.class
}

#[test]
fn login_walls_differ_from_pages_with_a_login_box() {
    for (route, html, expected) in [
        ("/a", "PASSWORD", LoginWall),
        (
            "/a",
            "<h1>Intranet</h1>PASSWORD<a href=/forgot-password>x</a><a href=/sign_up>x</a>",
            LoginWall,
        ),
        ("/a", "<title>Log In ‹ Town</title>PASSWORD<a href=/reset>Lost?</a>", LoginWall),
        ("/a", "<h1>Anmeldung</h1>PASSWORD<a href=/hilfe>Hilfe</a>", LoginWall),
        ("/a", "<h1>Login required</h1><a href=/enter>Go</a>", LoginWall),
        ("/a > /users/sign_in", "<div id=app></div>", LoginWall),
        ("/a > /w?title=Special:UserLogin", "LONG PASSWORD", LoginWall),
        ("/a > http://id/auth?redirect_uri=x", "Your e-mail", LoginWall),
        ("/a > /docs/sso/", "LONG", Content),
        ("/a > /door?back=/a", "LONG PASSWORD<a href=/b>b</a>", LoginWall),
        ("/login", "<h1>Sign in</h1>PASSWORD", LoginPage),
        ("/a", "<h1>News</h1>PASSWORD<a href=/b>b</a>", Content),
        ("/a", "<h1>How to log in</h1>LONG PASSWORD", Content),
        ("/a", "<h1>Login</h1><a href=/b>b</a>", Content),
        ("/a > /kurs/anmeldung", "<a href=/b>b</a>", Content),
        ("/a > /why-we-dropped-the-login", "<a href=/b>b</a>", Content),
    ] {
        assert_eq!(classify_html(route, html), expected, "{route} {html}");
    }
}

#[test]
fn stand_ins_differ_from_small_pages() {
    for (html, expected) in [
        (" \n", Blank),
        ("<title>Just a moment...</title><script src=c.js></script>", Challenge),
        ("Please verify that you are human.", Challenge),
        ("<title>App</title><script src=a.js></script>", ScriptShell),
        ("<h1>Shop</h1><div id=root></div><script type=module src=a.js></script>", ScriptShell),
        (
            "<noscript>We are sorry but this shop does not work properly without JavaScript enabled.</noscript><script src=a.js></script>",
            ScriptShell,
        ),
        ("<h1>Welcome to nginx!</h1>", Placeholder),
        ("This domain is for sale <a href=/imprint>Imprint</a>", Placeholder),
        ("<h1>This domain is for sale</h1><a href=/a>A</a><a href=/b>B</a>", Placeholder),
        ("<a href=/b>Menu</a><h1>Just a moment</h1>", Challenge),
        ("<a href=/b>Menu</a><h1>Down for maintenance</h1>", Placeholder),
        ("<h1>Ann Smith</h1>Potter<script src=count.js></script>", DeadEnd),
        ("Hello<script src=count.js></script>", DeadEnd),
        ("<img src=poster.jpg><script src=count.js></script>", DeadEnd),
        ("<script type=application/ld+json>{}</script>", DeadEnd),
        ("<h1>Bike maintenance</h1>", DeadEnd),
        ("<div id=app><a href=/b>b</a></div><script src=a.js></script>", Content),
        ("<h1>Coming soon: the gala</h1><a href=/b>b</a>", Content),
        ("<h1>Scheduled maintenance</h1>Are you a robot? LONG", Content),
    ] {
        assert_eq!(classify_html("/a", html), expected, "{html}");
    }
}

#[test]
fn a_regression_needs_earlier_content_except_at_the_start() {
    let signals =
        |class, heading_hash| Some(PageSignals { heading_hash, ..PageSignals::from_class(class) });
    let hub = |link_count, heading_hash| {
        signals(Content, heading_hash).map(|signals| PageSignals {
            link_count,
            text_hash: Some(0),
            ..signals
        })
    };
    let (login, outage) = (Some(Reason::LoginRequired), Some(Reason::Maintenance));
    for (previous, current, at_start, elsewhere) in [
        (None, signals(LoginWall, 1), login, None),
        (None, signals(ScriptShell, 1), Some(Reason::ScriptShell), None),
        (None, signals(Placeholder, 1), None, None),
        (signals(DeadEnd, 1), signals(LoginWall, 1), login, login),
        (signals(Content, 1), signals(LoginPage, 1), login, None),
        (signals(DeadEnd, 1), signals(Placeholder, 1), outage, outage),
        (signals(Content, 1), signals(Blank, 0), outage, outage),
        (signals(Content, 1), signals(DeadEnd, 2), outage, None),
        (signals(Content, 1), signals(DeadEnd, 1), None, None),
        (hub(40, 1), hub(3, 2), outage, None),
        (hub(40, 1), hub(3, 1), None, None),
        (hub(40, 1), hub(6, 2), None, None),
        (signals(Content, 1), None, outage, None),
        (signals(Placeholder, 1), signals(Placeholder, 1), None, None),
    ] {
        let reasons = [true, false].map(|is_start| {
            detect_regression(previous, current, is_start).map(|problem| problem.reason)
        });
        assert_eq!(reasons, [at_start, elsewhere], "{previous:?} {current:?}");
    }
}
