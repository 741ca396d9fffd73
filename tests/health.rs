//! A run that did not see its site is degraded, and publishes nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};
use webtraverser::{Events, HealthIssue, Notifier, Shortfall};

use crate::support::*;

on_both_stores!(
    a_collapsed_portal_keeps_its_feed_until_it_recovers_or_is_accepted,
    each_start_url_is_judged_on_its_own,
    an_audit_that_loses_its_site_halfway_changes_no_finding,
);

const LOGIN: &str = "<title>Sign in</title><form method=post><input type=password></form>";
const EVENT_COUNT: i64 = 6;

fn build_event_page(portal: &str, number: i64) -> Reply {
    let name = format!("{portal} {}", spell_number(number));
    let event =
        json!({ "@type": "Event", "name": name, "startDate": format!("2999-05-0{}", number + 1) });
    page(format!("<h1>{name}</h1><script type=application/ld+json>{event}</script>"))
}

/// Sets the pages of a portal under `directory`, whose start page lists its first `event_count` events.
fn set_portal(site: &Editable, directory: &str, event_count: i64) {
    site.set(directory, links((0..event_count).map(|number| number.to_string())));
    for number in 0..EVENT_COUNT {
        site.set(&format!("{directory}{number}"), build_event_page(directory, number));
    }
}

fn count_events(command: &Command) -> i64 {
    command.read("feed.ics").matches("BEGIN:VEVENT").count() as i64
}

/// The `health` of each notice since the last call.
fn take_health(hook: &Server) -> Vec<Value> {
    let notices = hook.posts().into_iter().map(|notice| notice["health"].clone()).collect();
    hook.take_targets();
    notices
}

async fn a_collapsed_portal_keeps_its_feed_until_it_recovers_or_is_accepted(store: &TestStore) {
    let (site, hook) = (editable([("/login", page(LOGIN))]).await, serve(|_| status(204)).await);
    let options = format!("--events -o feed.ics --recheck-after 0 --notify {}", hook.url("/"));
    let command = store.command(&format!("crawl {} {options}", site.url("/")));
    set_portal(&site, "/", EVENT_COUNT);
    command.expect(0).await;
    let feed = command.read("feed.ics");
    assert_eq!(take_health(&hook), ["healthy"]);

    for (is_at_start, reply, cause) in [
        (true, redirect(302, "/login"), "login wall"),
        (true, redirect(302, &site.url_as("id", "/login")), "login wall"),
        (true, page("<title>Host 12</title>Nothing has been uploaded."), "placeholder"),
        (true, page("<div id=app></div><script src=/app.js></script>"), "--render"),
        (
            true,
            page("<h1>Neu ab Mai</h1><a href=/team>Team</a><a href=/impressum>Impressum</a>"),
            "placeholder",
        ),
        (true, page("Checking your browser"), "human"),
        (false, page(LOGIN), "6 of 6 pages"),
        (false, page("<h1>A new design</h1>"), "6 of 6 upcoming events"),
    ] {
        match is_at_start {
            true => site.set("/", reply),
            false => {
                (0..EVENT_COUNT).for_each(|number| site.set(&format!("/{number}"), reply.clone()))
            }
        }
        // A degraded run does not become the measure of the next.
        for _ in 0..2 {
            command.expect_error([cause]).await;
        }
        let export = store.command(&format!("export {} -f ics", site.url("/"))).expect(0).await;
        assert!(command.read("feed.ics") == feed && export.out == feed, "{cause}");
        set_portal(&site, "/", EVENT_COUNT);
        assert!(command.expect(0).await.err.ends_with("0 added, 0 changed, 0 removed\n"));
        assert_eq!(take_health(&hook), ["degraded", "degraded", "recovered"]);
    }

    (0..EVENT_COUNT).for_each(|number| site.set(&format!("/{number}"), page(LOGIN)));
    command.clone().args(["--accept-degraded"]).expect(0).await;
    command.expect(0).await;
    assert_eq!(count_events(&command), 0);
}

async fn each_start_url_is_judged_on_its_own(store: &TestStore) {
    let (site, hook) = (editable([]).await, serve(|_| status(204)).await);
    let starts = format!("{} {}", site.url("/north/"), site.url("/south/"));
    let options = format!("--events -o feed.ics --recheck-after 0 --notify {}", hook.url("/"));
    let command = store.command(&format!("crawl {starts} {options}"));
    set_portal(&site, "/north/", EVENT_COUNT);
    set_portal(&site, "/south/", EVENT_COUNT);
    command.expect(0).await;

    site.set("/north/", status(501));
    set_portal(&site, "/south/", EVENT_COUNT - 1);
    command.expect_error(["/north/ did not open"]).await;
    assert_eq!(count_events(&command), 2 * EVENT_COUNT - 1);

    set_portal(&site, "/north/", EVENT_COUNT);
    (0..EVENT_COUNT).for_each(|number| site.set(&format!("/north/{number}"), page("A new design")));
    set_portal(&site, "/south/", EVENT_COUNT - 2);
    command.expect_error(["/north/ is degraded"]).await;
    assert_eq!(count_events(&command), 2 * EVENT_COUNT - 2);
    assert_eq!(take_health(&hook), ["healthy", "degraded", "degraded"]);

    // What was removed does not come back with a run that prunes nothing.
    set_portal(&site, "/north/", EVENT_COUNT);
    command.clone().args(["--max-links", "9"]).expect(0).await;
    assert!(!command.read("feed.ics").contains("SUMMARY:/south/ f"));
}

/// A site with a broken link on each of its 12 pages, which answers with `wall` once the counter is used up.
async fn serve_failing_site(wall: Reply) -> (Server, Arc<AtomicI64>) {
    let remaining = Arc::new(AtomicI64::new(i64::MAX));
    let counter = remaining.clone();
    let site = serve(move |request| match &request.target[1..] {
        "robots.txt" | "sitemap.xml" => status(404),
        "login" => page(LOGIN),
        _ if counter.fetch_sub(1, Ordering::SeqCst) <= 0 => wall.clone(),
        "" => links((0..12).map(|number| number.to_string())),
        number if number.parse::<u8>().is_ok() => {
            page(format!("<a href=/gone{number}>{number}</a>"))
        }
        _ => status(404),
    });
    (site.await, remaining)
}

async fn an_audit_that_loses_its_site_halfway_changes_no_finding(store: &TestStore) {
    for wall in [page(LOGIN), redirect(302, "/login"), status(501)] {
        let (site, remaining) = serve_failing_site(wall).await;
        let first = report(store.auditor(&site)).await;
        // Too few pages are affected for their share alone to degrade the run.
        remaining.store(12, Ordering::SeqCst);
        let degraded = report(store.auditor(&site)).await;
        assert!(
            matches!(degraded.summary.incomplete[..], [Shortfall::Degraded { .. }]),
            "{degraded:?}"
        );
        assert!(degraded.fixed.is_empty() && !degraded.fails(webtraverser::FailOn::New));
        remaining.store(i64::MAX, Ordering::SeqCst);
        assert_eq!(report(store.auditor(&site)).await, aged(&first));
    }
}

#[tokio::test]
async fn a_first_run_is_degraded_if_it_loses_its_site_or_never_sees_it() {
    for (wall, request_count, cause) in [
        (page(LOGIN), 6, "login wall"),
        (redirect(302, "/login"), 6, "login wall"),
        (status(501), 6, "501"),
        (page(LOGIN), 0, "login wall"),
        (page("<meta http-equiv=refresh content='0; url=/login'>"), 0, "login wall"),
        (file("application/pdf", "%PDF"), 0, "no page was read"),
        (page(""), 0, "no page was read"),
    ] {
        let (site, remaining) = serve_failing_site(wall).await;
        remaining.store(request_count, Ordering::SeqCst);
        Command::new(&format!("audit {}", site.url("/"))).expect_error([cause]).await;
    }
}

#[tokio::test]
async fn an_unknown_text_in_place_of_many_pages_is_a_wall() {
    let site = editable([("/", links((0..8).map(|number| number.to_string())))]).await;
    let set_pages = |build: &dyn Fn(u8) -> String| {
        (0..8).for_each(|number| site.set(&format!("/{number}"), page(build(number))));
    };
    let command = Command::new(&format!("audit {} -f json", site.url("/")));
    set_pages(&|number| format!("Page {number} <a href=/gone>Old</a>"));
    command.expect(1).await;
    set_pages(&|_| "Zugriff verweigert".into());
    for _ in 0..2 {
        command.expect_error(["8 of 8 pages", "same text"]).await;
    }
    set_pages(&|number| format!("Page {number}"));
    assert_eq!(command.expect(0).await.json()["fixed"], json!([site.url("/gone")]));
}

#[tokio::test]
async fn normal_change_stays_healthy() {
    let site = editable([("/members", page(LOGIN))]).await;
    let command =
        Command::new(&format!("crawl {} --events -o feed.ics --recheck-after 0", site.url("/")));
    set_portal(&site, "/", EVENT_COUNT);
    command.expect(0).await;
    site.set("/", links(["0", "1", "2", "members"]));
    command.expect(0).await;
    assert_eq!(count_events(&command), 3);
    site.set("/2", page("Called off"));
    command.expect(0).await;
    assert_eq!(count_events(&command), 2);
    let selecting = command.then(&format!("crawl {} --select title=h1", site.url("/")));
    assert_eq!(selecting.expect(0).await.out.lines().count(), 2);
}

#[tokio::test]
async fn the_library_publishes_only_a_run_that_has_results() {
    let (site, store) = (editable([]).await, TestStore::sqlite().await);
    let publish = async || {
        let crawler = store.crawler(&site).inspector(Events).recheck_after(millis(0));
        let ending = crawler.build().await.unwrap().traverse().await.unwrap();
        let mut is_written = false;
        let write = async {
            is_written = true;
            Ok::<_, webtraverser::Error>(())
        };
        let summary = ending.publish(write, &Notifier::default(), None).await.unwrap().summary;
        (is_written, summary)
    };
    set_portal(&site, "/", EVENT_COUNT);
    assert!(matches!(publish().await, (true, summary) if !summary.is_degraded()));
    (0..EVENT_COUNT).for_each(|number| site.set(&format!("/{number}"), page("A new design")));
    let (is_written, summary) = publish().await;
    assert!(!is_written && !summary.is_complete());
    let cause = summary.get_degradations().next();
    assert!(matches!(cause, Some(Shortfall::Degraded { cause: HealthIssue::RecordsVanished, .. })));
}
