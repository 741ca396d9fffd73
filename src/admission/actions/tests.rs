use super::*;
use crate::admission::OffSite;
use crate::extract::{LinksTaken, Source};
use crate::link::{ContentType, TargetUrl};

/// In which requests a link is skipped.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Skipped {
    Always,
    WithCredentials,
    Never,
}

fn create_policy(has_credentials: bool, allowed: &[&str]) -> ActionPolicy {
    let allow_actions = allowed.iter().map(|pattern| pattern.parse().unwrap()).collect();
    let settings = ScopeSettings { allow_actions, ..ScopeSettings::new(OffSite::Check) };
    let start: Url = "http://s/".parse().unwrap();
    let site = SiteScope::new(&settings, [(&start, start.clone())], None);
    let has_credentials = move |url: &Url| has_credentials && host_of(url) == "s";
    ActionPolicy::new(&settings, site.into(), Arc::new(has_credentials))
}

fn evaluate_modes(link: &LinkCandidate<'_>) -> Skipped {
    match [false, true].map(|mode| create_policy(mode, &[]).evaluate_link(link).is_some()) {
        [true, true] => Skipped::Always,
        [false, true] => Skipped::WithCredentials,
        [false, false] => Skipped::Never,
        [true, false] => panic!("{} is skipped only without credentials", link.url),
    }
}

/// Checks the first target of each line of `markup`.
fn assert_all(expected: Skipped, markup: &str) {
    let evaluate_line = |html: &str| {
        let content_type = ContentType::parse("text/html; charset=utf-8").unwrap();
        let source = Source::decode(html.as_bytes(), content_type, None);
        let page =
            source.extract(&"http://s/".parse().unwrap(), Some(LinksTaken::Everything), None);
        let mut targets = page.links.targets();
        let target = targets.next().unwrap();
        let TargetUrl::Resolved(url) = target.url else { panic!("{html}") };
        evaluate_modes(&LinkCandidate::from_target(&url.parse().unwrap(), target))
    };
    let lines = markup.lines().map(str::trim).map(|html| (html, evaluate_line(html)));
    let wrong: Vec<_> = lines.filter(|(_, actual)| *actual != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

#[test]
fn clear_actions_are_always_skipped() {
    assert_all(
        Skipped::Always,
        r#"<a href=/notes/7 data-method=DELETE>x</a>
        <a href=/notes/7 data-turbo-method=post>x</a>
        <a href=/notes/7 hx-delete=/notes/7>x</a>
        <a href=/x/7 data-confirm="Sure?">x</a>
        <a href=/x/7 onclick="return window.confirm('Sure?')">x</a>
        <a href="/c?c=4&_wpnonce=5f3a9c01de">x</a>
        <a href="/c?id=4&csrf_token=5f3a9c01de">x</a>
        <a href="/c?task=x&0123456789abcdef0123456789abcdef=1">x</a>
        <a href="/w?title=Home&action=rollback">x</a>
        <a href="/index.php?do=deletecomment&id=4">x</a>
        <a href="/index.php?board=1;action=logout">x</a>
        <a href="/index.php?route=checkout/cart/remove&key=4">x</a>
        <a href="/shop/?add-to-cart=12">x</a>
        <a href="/?logout">x</a>
        <a href="/seite?aktion=l%C3%B6schen&id=3">x</a>
        <a href=/posts/7/delete>x</a>
        <a href=/vote/7 rel=nofollow>x</a>
        <a href="/w?id=start&do=edit" rel=nofollow>x</a>
        <a href=/like/7 rel=nofollow>Like</a>
        <a href=/cart/add/5>Add to cart</a>
        <a href="/p?id=5" rel=nofollow>Ajouter au panier</a>
        <a href=/logout>Log out</a>
        <a href=/panier/ajouter/3></a>
        <a href="/cart.php?add=14"></a>
        <a href="/member?mylogout=">x</a>
        <a href="/users/ann.lee?csrf_token=5f3a9c01de">x</a>
        <a href=/users/ann.lee wire:confirm=Sure>x</a>
        <a href=http://other/list?action=unsubscribe>x</a>"#,
    );
}

#[test]
fn possible_actions_are_skipped_with_credentials() {
    assert_all(
        Skipped::WithCredentials,
        r#"<a href=/user/logout>x</a>
        <a href=/users/sign_out>x</a>
        <a href=/wiki/Special:UserLogout>x</a>
        <a href=/logout.html>x</a>
        <a href=/konto/abmelden>x</a>
        <a href="/index.php?title=Special:UserLogout&returnto=Home">x</a>
        <a href=/session/x>Se déconnecter</a>
        <a href=/session/x>Cerrar sesión</a>
        <a href=/session/x>Log out (admin)</a>
        <a href=/session/x title=Uitloggen><svg></svg></a>
        <a href=/session/x><img alt=""></a><a href=/session/x>Выйти</a>
        <a href=/n/7/x>Verwijderen</a>
        <a href=/n/7/x>Delete this note</a>
        <a href=/delete.html>delete</a>
        <a href=/account/delete-avatar>x</a>
        <a href=/item_delete.php?id=3>x</a>
        <a href=/blog/my-post/delete>x</a>
        <a href=/wiki/Home/supprimer>x</a>
        <a href=/docs/delete?id=5>x</a>
        <a href=/files/delete/plan.pdf>x</a>
        <a href=/issues/7/close>x</a>
        <a href=/projects/7/archive>x</a>
        <a href=/cache/clear>x</a>
        <a href="/w?title=Home&action=watch">x</a>
        <a href="/w?id=3&what=delete">x</a>
        <a href="/w?t=Home&token=0c1d2e3f4051">x</a>
        <a href="/w?id=3&action=frobnicate" rel=nofollow>x</a>
        <a href="/?setlang=de">Deutsch</a>
        <a href="/t?id=3&z=1">Close</a>
        <a href=/secure/Logout.jspa>x</a>
        <a href=/member/out.html>Log out</a>
        <a href=/files/plan.pdf data-confirm=Sure>Delete</a>
        <a href="/x?i=7">Projekt löschen</a>
        <a href="/x?i=7">Remove from the list</a>
        <a href="/x?i=7">🗑 Delete</a>
        <a href="/x?i=7">Cancel order</a>
        <a href=/u/10>Salir</a>
        <img src=/logout>
        <form action=/logout>"#,
    );
}

#[test]
fn content_that_resembles_an_action_is_never_skipped() {
    assert_all(
        Skipped::Never,
        r#"<a href=/help/how-to-delete-a-page>How to delete a page</a>
        <a href=/w?id=howto:logout title=howto:logout>How to log out</a>
        <a href=/w?id=howto:delete>delete</a>
        <a href="/w?id=start&do=backlink" rel=nofollow>x</a>
        <a href="/issues?page=2&set_filter=1">2</a>
        <a href="/wiki/QuickInstall?format=txt" rel=nofollow>x</a>
        <a href=/help/delete-account>Delete account</a>
        <a href=/docs/3/reference/delete.html>delete</a>
        <a href=/sql-delete.html>DELETE</a>
        <a href=/wiki/Delete>Delete</a>
        <a href="/index.php?title=Delete">Delete</a>
        <a href=/2023/05/restore-faith/>Restore faith</a>
        <a href=/vote-for-change>Vote for change</a>
        <a href=/issues/17>Remove old logo</a>
        <a href="/viewtopic.php?t=5">Delete duplicate rows</a>
        <a href=/hotels/del-mar>Del Mar</a>
        <a href=/products/trash-can>Trash can</a>
        <a href="/get?f=a&expires=99&nonce=0c1d2e3f4051">Plan</a>
        <a href=/archive/2023>Archive</a>
        <a href=/install>Install</a>
        <a href="/watch?v=abc">A film</a>
        <a href="/search?q=delete">x</a>
        <a href="/list?deleted=1">x</a>
        <a href="/w?title=Home&action=edit">Edit</a>
        <a href="/w?id=home&do=login&sectok=" rel=nofollow>Log in</a>
        <a href="/login?next=/logout">Log in</a>
        <a href="/list?page_token=0c1d2e3f4051">Next</a>
        <a href="/?page_id=2" rel=nofollow>About</a>
        <a href="/report.pdf?token=0c1d2e3f4051">Report</a>
        <a href=/big.zip onclick="return confirm('2 GB')">Download</a>
        <a href=/icons/delete.png>Delete</a>
        <a href=/notes/7 data-method=get>Note</a>
        <a href=/notes/7 data-method=delete>Delete</a><a href=/notes/7>Note</a>
        <a href=/gone rel="nofollow ugc">see</a>
        <a href=http://other/ onclick="return confirm('You are leaving')">Partner</a>
        <a href="http://other/auth?client_id=a&nonce=0c1d2e3f4051">Log in</a>
        <img src="/thumbnail?id=3&token=0c1d2e3f4051" alt=Delete>"#,
    );
}

#[test]
fn urls_without_markup_are_judged_by_their_usage() {
    for (target, usage, expected) in [
        ("/logout", Usage::Redirect, Skipped::WithCredentials),
        ("/#/logout", Usage::Navigation, Skipped::WithCredentials),
        ("/c?c=4&action=trash", Usage::Redirect, Skipped::Always),
        ("/files/7?token=0c1d2e3f4051", Usage::Redirect, Skipped::Never),
        ("/api/notes/7", Usage::Submission, Skipped::Always),
        ("/api/vote", Usage::Post, Skipped::Always),
        ("/api/notes/7", Usage::Post, Skipped::WithCredentials),
        ("/graphql", Usage::Post, Skipped::Never),
    ] {
        let url = format!("http://s{target}").parse().unwrap();
        assert_eq!(evaluate_modes(&LinkCandidate::new(&url, usage)), expected, "{target}");
    }
}

#[test]
fn an_allowed_pattern_overrides_the_rule() {
    let policy = create_policy(true, &["/commands/"]);
    for (target, is_skipped) in [("/commands/logout", false), ("/logout", true)] {
        let url = format!("http://s{target}").parse().unwrap();
        let reason = policy.evaluate_link(&LinkCandidate::new(&url, Usage::Navigation));
        assert_eq!(reason.is_some(), is_skipped, "{target}");
    }
}
