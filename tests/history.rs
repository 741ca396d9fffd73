//! What is new, since when it has failed, and what is fixed.

use bson::doc;
use webtraverser::{OffSite, Report, TraverserBuilder};

use crate::support::*;

on_both_stores!(
    a_finding_is_new_once_and_keeps_its_date_until_it_is_fixed,
    an_incomplete_run_fixes_nothing_and_forgets_nothing,
    fail_on_chooses_the_exit_status,
);

/// Each finding as "+target" if it is new and "=target" if not, and each fix as "-target".
async fn changes(builder: TraverserBuilder) -> String {
    describe(&report(builder).await)
}

fn describe(Report { findings, fixed, .. }: &Report) -> String {
    let findings =
        findings.iter().map(|finding| (if finding.new { '+' } else { '=' }, &finding.url));
    let all = findings.chain(fixed.iter().map(|url| ('-', url)));
    all.map(|(sign, url)| format!("{sign}{}", target(url))).collect::<Vec<_>>().join(" ")
}

async fn a_finding_is_new_once_and_keeps_its_date_until_it_is_fixed(store: &TestStore) {
    let site = editable([("/", links(["a", "b", "c#part", "d"])), ("/c", page(""))]).await;
    let first = report(store.auditor(&site)).await;
    assert_eq!(describe(&first), "+/a +/b +/c#part +/d");

    tokio::time::sleep(millis(1000)).await;
    site.set("/", links(["a", "c#part", "d", "e"]));
    site.set("/a", page(""));
    site.set("/c", page("<p id=part>"));
    let second = report(store.auditor(&site)).await;
    assert_eq!(describe(&second), "=/d +/e -/a -/b -/c#part");
    assert_eq!(second.findings[0].since, first.findings[3].since);
    assert!(second.findings[1].since > second.findings[0].since);

    site.set("/a", status(410));
    let fresh = store.auditor(&site).configure(|settings| settings.fresh = true);
    assert_eq!(changes(fresh).await, "+/a =/d =/e");
}

async fn an_incomplete_run_fixes_nothing_and_forgets_nothing(store: &TestStore) {
    let home = links(["a", "b", "c"]);
    let site = editable([("/", home.clone())]).await;
    assert_eq!(changes(store.auditor(&site)).await, "+/a +/b +/c");
    site.set("/a", page(""));
    assert_eq!(changes(store.auditor(&site).max_total_links(3)).await, "=/b");
    site.set("/", status(404));
    assert_eq!(changes(store.auditor(&site)).await, "+/");
    site.set("/", home);
    assert_eq!(changes(store.auditor(&site)).await, "=/b =/c -/a");
}

async fn fail_on_chooses_the_exit_status(store: &TestStore) {
    let site = editable([
        ("/", links(["old", "locked"])),
        ("/old", redirect(301, "/")),
        ("/locked", status(401)),
    ])
    .await;
    let exits = async || {
        let mut exits = Vec::new();
        for rule in ["new", "new", "broken", "warning", "never"] {
            exits.extend(
                store
                    .command(&format!("audit {} --fail-on {rule}", site.url("/")))
                    .run()
                    .await
                    .code,
            );
        }
        exits
    };
    assert_eq!(exits().await, [0, 0, 0, 1, 0]);
    site.set("/old", status(404));
    assert_eq!(exits().await, [1, 0, 1, 1, 0]);
    site.set("/", status(404));
    assert_eq!(exits().await, [2; 5]);
}

#[tokio::test]
async fn a_verdict_that_changes_is_new_only_if_it_is_graver_or_the_link_was_mended() {
    let (site, store) =
        (editable([("/", links(["a"])), ("/b", page(""))]).await, TestStore::sqlite().await);
    for (reply, expected) in [
        (status(401), "+/a"),
        (status(404), "+/a"),
        (status(401), "=/a"),
        (status(410), "=/a"),
        (redirect(301, "/b"), "+/a -/a"),
        (page(""), "-/a"),
    ] {
        site.set("/a", reply);
        assert_eq!(changes(store.auditor(&site)).await, expected);
    }
}

#[tokio::test]
async fn what_a_run_merely_did_not_look_at_is_not_fixed() {
    let (other, store) = (site([]).await, TestStore::sqlite().await);
    let listing = links(["/gone", "/in/p#part", &other.url_as("other", "/off")]);
    let site =
        editable([("/in/", links(["/out", "p"])), ("/out", listing), ("/in/p", page(""))]).await;
    let auditor = || webtraverser::Traverser::auditor(site.url("/in/")).store(store.store.clone());
    assert_eq!(changes(auditor()).await, "+/gone +/in/p#part +/off");

    type Change = fn(&mut webtraverser::ScopeSettings);
    let narrower: [(Change, &str); 4] = [
        (|scope| scope.max_depth = Some(0), ""),
        (|scope| scope.stay_under = true, ""),
        (|scope| scope.off_site = OffSite::Skip, "=/gone =/in/p#part"),
        (|scope| scope.exclude = vec!["gone|/p$".parse().unwrap()], "=/off"),
    ];
    for (change, expected) in narrower {
        assert_eq!(
            changes(auditor().configure(|settings| change(&mut settings.scope))).await,
            expected
        );
    }
    site.set("/in/p", status(501));
    assert_eq!(changes(auditor()).await, "=/gone +/in/p =/off");
    site.set("/in/p", page("Text"));
    assert_eq!(changes(auditor()).await, "=/gone =/in/p#part =/off -/in/p");
    site.set("/out", redirect(302, "/in/p"));
    assert_eq!(changes(auditor()).await, "");
    site.set("/out", status(410));
    assert_eq!(changes(auditor()).await, "+/out -/gone -/in/p#part -/off");
}

#[tokio::test]
async fn a_link_that_is_mended_and_breaks_again_is_new_again() {
    let robots = |lines: &str| file("text/plain", lines);
    let home = page("<form action=/search></form><a href=/old>Old</a>");
    let routes = [("/", home), ("/old", links(["gone"])), ("/robots.txt", robots("Sitemap: /map"))];
    let (site, store) = (editable(routes).await, TestStore::sqlite().await);
    assert_eq!(changes(store.auditor(&site)).await, "+/gone +/map +/search");
    site.set("/", page("<form action=/search></form>"));
    site.set("/search", status(400));
    site.set("/robots.txt", robots(""));
    assert_eq!(changes(store.auditor(&site)).await, "-/map -/search");
    site.set("/", page("<form action=/search></form><a href=/gone>Gone</a>"));
    site.set("/search", status(404));
    assert_eq!(changes(store.auditor(&site)).await, "+/gone +/search");
}

#[tokio::test]
async fn a_run_that_was_given_up_leaves_no_history() {
    let (site, store) = (editable([("/", links(["a"]))]).await, TestStore::sqlite().await);
    assert_eq!(changes(store.auditor(&site)).await, "+/a");
    site.set("/", links(["b"]));
    let fresh = || store.auditor(&site).configure(|settings| settings.fresh = true);
    for _ in 0..3 {
        let mut ending = fresh().build().await.unwrap().traverse().await.unwrap();
        assert_eq!(describe(&ending.report().await.unwrap()), "+/b -/a");
        drop(ending);
        // Its heartbeat ends in a task of its own.
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_finding_that_no_run_comes_to_is_forgotten_after_a_hundred() {
    let (site, store) = (editable([("/", links(["a"]))]).await, TestStore::sqlite().await);
    let narrow = || store.auditor(&site).configure(|settings| settings.scope.max_depth = Some(0));
    assert_eq!(changes(store.auditor(&site)).await, "+/a");
    for (runs, expected) in [(100, "=/a"), (101, "+/a")] {
        for _ in 0..runs {
            assert_eq!(changes(narrow()).await, "");
        }
        assert_eq!(changes(store.auditor(&site)).await, expected);
    }
}

#[tokio::test]
async fn a_trap_is_the_same_one_under_another_date() {
    let site =
        serve(|request| match request.target.strip_prefix("/cal?y=").map(str::parse::<u32>) {
            Some(Ok(year)) => {
                links((1..20).map(|step| format!("?y={}", year * 20 % 999_983 + step)))
            }
            _ if request.target == "/" => links([format!("cal?y={}", 2030 + request.earlier)]),
            _ => status(404),
        })
        .await;
    let store = TestStore::sqlite().await;
    for expected in ["+/cal?y=2030", "=/cal?y=2031"] {
        assert_eq!(changes(store.auditor(&site)).await, expected);
    }
}

#[tokio::test]
async fn the_text_report_says_what_has_changed() {
    let site = editable([("/", links(["a", "b"]))]).await;
    let command = Command::new(&format!("audit {}", site.url("/")));
    command.expect(1).await;
    site.set("/", links(["b", "c"]));
    let text = command.expect(1).await.out.replace(&site.url(""), "");
    for part in [
        "/b\n  404 Not Found; since 20",
        "/c\n  404 Not Found; new;",
        "\nfixed /a\n",
        "1 new, 1 fixed, 1 unchanged.\n\nBROKEN /c",
    ] {
        assert!(text.contains(part), "{part} in {text}");
    }
}

/// Each run finds other URLs than the last.
async fn run_often(store: &TestStore, site: &Server, runs: usize) {
    for _ in 0..runs {
        report(store.auditor(site).configure(|settings| settings.fetch.delay = millis(1))).await;
    }
}

async fn ever_changing_site() -> Server {
    serve(|request| match request.target.as_str() {
        "/" => links((0..5).map(|n| format!("gone-{n}-{}", 1000 + request.earlier))),
        _ => status(404),
    })
    .await
}

#[tokio::test]
async fn a_file_does_not_grow_with_the_number_of_runs() {
    let (site, store) = (ever_changing_site().await, TestStore::sqlite().await);
    let pages = || {
        let file = rusqlite::Connection::open(&store.location).unwrap();
        file.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0)).unwrap()
    };
    run_often(&store, &site, 10).await;
    let early = pages();
    run_often(&store, &site, 40).await;
    assert!(pages() <= early + 2, "{early} pages, then {}", pages());
}

#[tokio::test]
#[ignore = "needs MONGODB_URI, which scripts/test provides"]
async fn mongodb_does_not_grow_with_the_number_of_runs() {
    let (site, store) = (ever_changing_site().await, TestStore::mongodb().await);
    let size = async || {
        let stats = store.database().run_command(doc! { "dbStats": 1 }).await.unwrap();
        (stats.get_i64("objects").unwrap(), stats.get_f64("dataSize").unwrap())
    };
    // A report has the counts of its last 30 runs.
    run_often(&store, &site, 31).await;
    let early = size().await;
    run_often(&store, &site, 12).await;
    let late = size().await;
    assert!(late.0 == early.0 && late.1 < early.1 * 1.05, "{early:?}, then {late:?}");
    store.database().drop().await.unwrap();
}
