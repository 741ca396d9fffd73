//! From a portal to a calendar feed, and the other exports.

use bson::{Document, doc};
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(
    a_portal_gives_its_feed_also_after_events_are_changed_cancelled_and_removed,
    the_last_good_feed_stays_while_the_portal_or_a_page_is_down,
    export_writes_every_format_and_another_chain_starts_afresh,
    workers_that_share_a_crawl_write_one_feed,
);

fn crawl(store: &TestStore, site: &Server) -> Command {
    store.command(&format!("crawl {} --events --recheck-after 0 -o events.ics", site.url("/")))
}

fn feed(command: &Command) -> String {
    std::fs::read_to_string(command.path("events.ics")).unwrap()
}

/// These properties of each event, on one line.
fn properties(feed: &str, names: &[&str]) -> Vec<String> {
    let event = |event: &str| {
        let value = |name| {
            event
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .map(|rest| rest.split_once(':').unwrap().1)
        };
        names.iter().map(|&name| value(name).unwrap_or("-")).collect::<Vec<_>>().join(" | ")
    };
    feed.replace("\r\n ", "").split("BEGIN:VEVENT").skip(1).map(event).collect()
}

async fn a_portal_gives_its_feed_also_after_events_are_changed_cancelled_and_removed(
    store: &TestStore,
) {
    let site = portal().await;
    let command = crawl(store, &site);
    let told = command.expect(0).await.err.replace(&site.url(""), "");
    assert!(
        told.starts_with("left out: /page-2.html: the event \"Lantern Walk\" has a startDate"),
        "{told}"
    );
    assert!(told.ends_with("start: 1.\n6 events: 6 added, 0 changed, 0 removed\n"), "{told}");
    let first = feed(&command);
    assert_eq!(
        properties(
            &first.replace(&site.url(""), ""),
            &["SUMMARY", "DTSTART", "DTEND", "LOCATION", "URL"]
        ),
        [
            "Jazz & Tea | 20310512T173000Z | 20310512T200000Z | Corn Exchange\\, 1 Quay Street\\, Saltmarsh | /events/jazz.html",
            "Harbour Festival | 20310620 | 20310623 | The Old Harbour | /events/harbour.html",
            "Pottery for Beginners | 20310902T180000 | - | Kiln Yard | /events/pottery.html",
            "Pottery for Beginners | 20310909T180000 | - | Kiln Yard | /events/pottery.html",
            "Tide Data Hackathon | 20311004T090000Z | - | Café Löwe | /events/tides.html",
            "Flea Market | 20311101 | 20311102 | The Quay | /page-2.html",
        ]
    );

    site.take_downloads();
    let told = command.expect(0).await.err;
    assert!(
        told.contains("Lantern Walk")
            && told.ends_with("6 events: 0 added, 0 changed, 0 removed\n"),
        "{told}"
    );
    assert!(site.take_downloads().iter().all(|target| target.starts_with("/calendar")));
    assert_eq!(feed(&command), first);

    // The lists still have the old date, and know nothing of the cancellation.
    site.set("/events/jazz.html", edited("events/jazz.html", [("2031-05-12", "2031-05-19")]));
    site.set(
        "/events/harbour.html",
        edited("events/harbour.html", [("EventScheduled", "EventCancelled")]),
    );
    site.set("/events/tides.html", status(404));
    site.set(
        "/page-2.html",
        edited(
            "page-2.html",
            [("org/Hackathon", "org/Thing"), ("some time in December", "2031-12-13")],
        ),
    );
    let told = command.expect(0).await.err;
    assert!(told.ends_with(" trap.\n6 events: 1 added, 2 changed, 1 removed\n"), "{told}");
    assert!(told.starts_with("warning: ") && told.contains("endless URLs"), "{told}");
    assert_eq!(
        properties(&feed(&command), &["SUMMARY", "DTSTART", "STATUS", "SEQUENCE"]),
        [
            "Jazz & Tea | 20310519T173000Z | CONFIRMED | 1",
            "Harbour Festival | 20310620 | CANCELLED | 1",
            "Pottery for Beginners | 20310902T180000 | CONFIRMED | 0",
            "Pottery for Beginners | 20310909T180000 | CONFIRMED | 0",
            "Flea Market | 20311101 | CONFIRMED | 0",
            "Lantern Walk | 20311213 | CONFIRMED | 2",
        ]
    );
    let (mut before, now) = (properties(&first, &["UID"]), properties(&feed(&command), &["UID"]));
    before.remove(4);
    assert_eq!(before, now[..5]);

    command.clone().args(["--name", "anew"]).expect(0).await;
    assert_eq!(properties(&feed(&command), &["UID"]), now, "also with no history");
}

async fn the_last_good_feed_stays_while_the_portal_or_a_page_is_down(store: &TestStore) {
    let site = portal().await;
    let command = crawl(store, &site).args(["--exclude", "calendar"]);
    command.expect(0).await;
    let (good, notice) =
        (feed(&command), page("<h1>Down for maintenance</h1><a href=mailto:a@b>Mail</a>"));
    site.set("/sorry", notice.clone());
    for down in [status(501), status(404), page(""), notice.clone(), redirect(302, "/sorry")] {
        site.set("/", down);
        command.expect_error(["did not open"]).await;
        assert_eq!(feed(&command), good);
    }
    assert_eq!(
        store.command(&format!("export {} -f ics", site.url("/"))).expect(0).await.out,
        good
    );

    site.set("/", edited("index.html", []));
    site.set("/page-2.html", redirect(302, "/sorry"));
    site.set("/events/harbour.html", notice);
    site.set("/events/jazz.html", edited("events/harbour.html", []).with_status(501));
    assert!(command.expect(0).await.err.ends_with("6 events: 0 added, 0 changed, 0 removed\n"));
    assert_eq!(feed(&command), good);

    site.set("/", page("Nothing is planned."));
    command.expect_error(["--accept-degraded"]).await;
    let accepting = command.clone().args(["--accept-degraded"]);
    assert!(accepting.expect(0).await.err.ends_with("0 events: 0 added, 0 changed, 6 removed\n"));
    assert!(feed(&command).contains("BEGIN:VTIMEZONE"));
}

async fn export_writes_every_format_and_another_chain_starts_afresh(store: &TestStore) {
    let site = portal().await;
    let url = site.url("/");
    let export = |options: &str| store.command(&format!("export {url} {options}"));
    export("").expect_error(["no crawl named crawl-127.0.0.1"]).await;
    let crawl = |chain: &str| store.command(&format!("crawl {url} --exclude calendar {chain}"));
    let printed = crawl("--events").expect(0).await.out;

    assert_eq!(export("").expect(0).await.out, printed);
    let lines: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(export("-f json").expect(0).await.json(), json!(lines));
    assert_eq!(
        json!([
            lines[0]["page"],
            lines[0]["description"],
            lines[0]["offers"],
            lines[0]["item"]["location"]
        ]),
        json!([site.url("/events/jazz.html"), "Standards, scones; and a trio.\nDoors open at seven.", [{ "price": 12.5, "priceCurrency": "EUR" }], { "@id": "#hall" }])
    );
    let to_file = export("-o Events.CSV");
    to_file.expect(0).await;
    let mut table = csv::Reader::from_path(to_file.path("Events.CSV")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    assert_eq!(
        (rows.len(), &*rows[0]["organizer"], &*rows[4]["location"]),
        (6, "Saltmarsh Jazz Club", "Café Löwe")
    );

    site.take_targets();
    let told = crawl("--select title=h1").expect(0).await.err;
    assert!(
        told.ends_with(
            "7 records: 7 added, 0 changed, 0 removed\n0 events: 0 added, 0 changed, 6 removed\n"
        ),
        "{told}"
    );
    assert_eq!(site.take_targets().len(), 7);
    assert!(export("-f ics").expect(0).await.err.contains("Not in the calendar"));
    let records = export("").expect(0).await.out;
    crawl("").expect(0).await;
    assert_eq!(export("").expect(0).await.out, records, "a mere list of pages takes nothing away");

    crawl("--name plain").expect(0).await;
    let nothing = export("--name plain").expect(0).await;
    assert!(nothing.out.is_empty() && nothing.err.contains("no records"));
}

async fn workers_that_share_a_crawl_write_one_feed(store: &TestStore) {
    let site = hub(200, |request| {
        let event = json!({ "@type": "Event", "name": request.target, "startDate": "2031-05-12" });
        page(format!("<script type=application/ld+json>{event}</script>")).after(millis(100))
    })
    .await;
    let hook = serve(|_| status(204)).await;
    let crawl = |chain: &str| {
        store.command(&format!("crawl {} -f ics --notify {} {chain}", site.url("/"), hook.url("/")))
    };
    let (command, stranger) = (crawl("--events"), crawl("--select a=b"));
    let with_another_chain = async {
        until(|| site.requests().len() > 10).await;
        stranger.expect_error(["in use", "inspectors"]).await;
    };
    let (first, second, ()) =
        tokio::join!(command.expect(0), command.expect(0), with_another_chain);
    assert!(first.out == second.out && properties(&first.out, &["UID"]).len() == 200);
    assert!(
        [first, second]
            .iter()
            .all(|worker| worker.err.ends_with("200 events: 200 added, 0 changed, 0 removed\n"))
    );

    let [notice] = hook.requests().try_into().unwrap();
    let notice: Value = serde_json::from_str(&notice.body).unwrap();
    assert_eq!(
        (&notice["counts"]["events"]["added"], &notice["added"][0]["name"]),
        (&json!(200), &json!("/1"))
    );
}

#[tokio::test]
#[ignore = "needs MONGODB_URI, which scripts/test provides"]
async fn an_application_can_query_the_events_in_mongodb() {
    let (site, store) = (portal().await, TestStore::mongodb().await);
    crawl(&store, &site).args(["--name", "town", "--exclude", "calendar"]).expect(0).await;
    let records = store.database().collection::<Document>("town_records");
    let query = doc! { "startDate": { "$gte": "2031-09" }, "location.name": "Kiln Yard" };
    assert_eq!(records.count_documents(query).await.unwrap(), 2);
    store.database().drop().await.unwrap();
}

#[tokio::test]
async fn a_run_that_is_resumed_at_its_end_still_tells_what_has_changed() {
    let (site, store) = (portal().await, TestStore::sqlite().await);
    let crawler = || {
        store
            .crawler(&site)
            .inspector(webtraverser::Events)
            .configure(|settings| settings.scope.max_depth = Some(2))
    };
    drop(crawler().build().await.unwrap().traverse().await.unwrap());
    let resumed = run(crawler()).await;
    assert_eq!((resumed.run, resumed.harvest.unwrap().events.added), (1, 6));
}

#[tokio::test]
async fn an_outage_inside_the_window_loses_nothing_that_only_a_sitemap_names() {
    let site =
        editable([("/", page("")), ("/robots.txt", file("text/plain", "Sitemap: /map"))]).await;
    site.set("/map", file("text/plain", site.url("/jazz")));
    site.set("/jazz", edited("events/jazz.html", []));
    let command = Command::new(&format!("crawl {} --events -o events.ics", site.url("/")));
    command.expect(0).await;
    site.set("/robots.txt", status(501));
    command.expect_error(["robots.txt is unavailable"]).await;
    assert!(feed(&command).contains("Jazz"));
}

#[tokio::test]
async fn a_notice_is_no_record_and_a_word_is_no_notice() {
    let site = editable([("/", links(["a"])), ("/a", page("<h1>Bike maintenance</h1>"))]).await;
    let command =
        Command::new(&format!("crawl {} --select title=h1 --recheck-after 0", site.url("/")));
    command.expect(0).await;
    site.set("/a", page("Bike maintenance is called off"));
    assert!(command.expect(0).await.err.ends_with("1 removed\n"));
    site.set("/", page("<h1>We are down for maintenance</h1>"));
    command.expect_error(["site is down"]).await;
}

#[tokio::test]
async fn an_events_own_page_is_read_though_only_the_markup_leads_there() {
    let listed = json!({ "@type": "Event", "name": "Jazz & Tea", "startDate": "2031-01-01", "url": "/?p=5" });
    let site = site([
        ("/", page(format!("<script type=application/ld+json>{listed}</script>"))),
        ("/?p=5", redirect(301, "/jazz")),
        ("/jazz", edited("events/jazz.html", [])),
    ])
    .await;
    let feed =
        Command::new(&format!("crawl {} --events -f ics", site.url("/"))).expect(0).await.out;
    assert_eq!(properties(&feed, &["DTSTART"]), ["20310512T173000Z"]);
}
