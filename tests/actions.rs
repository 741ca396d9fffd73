//! Links that change state are not requested.

use serde_json::json;

use crate::support::*;

async fn serve_application() -> Editable {
    let home = "<a href=/logout>Log out</a><a href=/notes/7 data-method=delete>x</a>
        <a href=/x/8 onclick='return confirm()'>x</a><a href=/leave-now>Bye</a>
        <a href=/help/delete>Delete</a><a href=/list>List</a>";
    editable([
        ("/", page(home)),
        ("/leave-now", redirect(302, "/account/signout")),
        ("/help/delete", links(["/gone"])),
        ("/list", page("<a href=/notes/9 data-method=delete>x</a><a href=/notes/9>Note</a>")),
        ("/notes/9", page("Note")),
    ])
    .await
}

#[tokio::test]
async fn a_signed_in_audit_skips_actions_also_behind_redirects_and_on_unchanged_pages() {
    let site = serve_application().await;
    let command = Command::new(&format!("audit {} -f json -H X-Token:secret", site.url("/")));
    // The second run gets 304 for every page, and so has only the stored links.
    for _ in 0..2 {
        let finished = command.expect(1).await;
        assert_eq!(finished.urls(), [site.url("/gone")]);
        assert_eq!(finished.json()["summary"]["skipped"], json!({ "action": 4 }));
        let expected = ["/", "/gone", "/gone", "/help/delete", "/leave-now", "/list", "/notes/9"];
        assert_eq!(site.take_targets(), expected);
    }
}

#[tokio::test]
async fn allow_action_overrides_the_rule_by_pattern() {
    let site = serve_application().await;
    let arguments =
        format!("crawl {} -H X-Token:secret --allow-action /x/|/notes/7", site.url("/"));
    Command::new(&arguments).expect(0).await;
    let targets = site.take_targets();
    let requested = ["/x/8", "/notes/7", "/logout"].map(|target| targets.contains(&target.into()));
    assert_eq!(requested, [true, true, false]);
}

#[tokio::test]
async fn a_start_url_is_requested_but_its_redirect_to_an_action_is_not() {
    let site = site([("/logout", redirect(302, "/posts/7/delete"))]).await;
    let command = Command::new(&format!("crawl {} -H X-Token:secret", site.url("/logout")));
    command.expect_error(["no page was read", "1 action"]).await;
    assert_eq!(site.take_targets(), ["/logout"]);
}

#[tokio::test]
async fn targets_for_scripts_and_programs_may_refuse_a_plain_get() {
    let html = "<link rel=alternate href=/feed><link rel=alternate href=/gone>
        <a href=/form data-remote=true>Form</a><a href=/failing data-remote=true>More</a><a href=/plain>Plain</a>";
    let site = site([
        ("/", page(html)),
        ("/feed", status(401)),
        ("/form", status(406)),
        ("/failing", status(500)),
        ("/plain", status(406)),
    ])
    .await;
    let report = audit(&site).await;
    let targets: Vec<_> = report.findings.iter().map(|finding| target(&finding.url)).collect();
    assert_eq!(targets, ["/failing", "/gone", "/plain"]);
}
