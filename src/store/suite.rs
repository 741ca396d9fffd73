//! One suite for the [`Backend`] contract, run against both stores.

use std::sync::Arc;

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::link::{
    Anchors, ContentSketch, LinkKind, Links, Outcome, PageClass, PageSignals, Problem, Reason,
    Redirect, Validators, Verdict,
};

macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                let store = super::Store::sqlite(folder.path().join("new/store.db")).await.unwrap();
                super::$test(&super::Fixture::new(store).await).await;
            }
        )*}
        mod mongodb {$(
            #[tokio::test]
            #[ignore = "needs MONGODB_URI, which scripts/test provides"]
            async fn $test() {
                let client = ::mongodb::Client::with_uri_str(std::env::var("MONGODB_URI").unwrap()).await.unwrap();
                let database = client.database(&format!("webtraverser_test_{:x}", fastrand::u64(..)));
                super::$test(&super::Fixture::new(super::Store::mongodb(database.clone())).await).await;
                database.drop().await.unwrap();
            }
        )*}
    };
}

on_both_stores!(
    a_state_is_swapped_only_from_its_revision,
    entries_come_back_once_and_oldest_first,
    racing_claims_share_no_entry,
    only_the_holder_removes_an_entry_until_it_is_released,
    runs_and_waves_keep_apart,
    a_visit_comes_back_whole,
    a_visit_of_any_size_comes_back_whole,
    a_late_visit_replaces_nothing,
    scans_and_counts_see_one_run,
    a_host_gives_one_turn_in_each_gap,
    the_first_result_of_a_run_stands_until_it_is_dropped,
    records_come_back_whole_and_in_order_and_late_writes_change_none,
    jobs_get_rising_ids_and_come_back_in_pages_and_late_writes_change_none,
    removal_drops_one_crawl,
);

const RUN: RunId = RunId(1 << 41);
const LATER: RunId = RunId(RUN.0 + 1);
const ME: Lease = Lease { run: RUN, holder: 1 };
const OTHER: Lease = Lease { run: RUN, holder: 2 };

struct Fixture {
    store: Store,
    crawl: CrawlName,
}

impl std::ops::Deref for Fixture {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.store.backend
    }
}

impl Fixture {
    async fn new(store: Store) -> Self {
        let crawl = "sqlite_site.test".parse().unwrap();
        store.backend().create(&crawl).await.unwrap();
        Self { store, crawl }
    }

    async fn write(&self, lease: Lease, batch: Batch) -> Vec<bool> {
        self.commit(&self.crawl, lease, Arc::new(batch)).await.unwrap()
    }

    async fn enqueue(&self, lease: Lease, entries: impl IntoIterator<Item = Entry>) -> Vec<bool> {
        let found = entries.into_iter().map(|entry| NewEntry { entry, leased: false }).collect();
        self.write(lease, Batch { found, ..Batch::default() }).await
    }

    async fn record(&self, visits: impl IntoIterator<Item = Visit>) {
        self.write(ME, Batch { visits: visits.into_iter().collect(), ..Batch::default() }).await;
    }

    async fn take(&self, lease: Lease, host: &str, limit: usize) -> Vec<String> {
        let entries = self.claim(&self.crawl, lease, 1, vec![host.into()], limit).await.unwrap();
        entries.into_iter().map(|entry| entry.url).collect()
    }

    async fn stored(&self, url: &str) -> Option<Visit> {
        self.visits(&self.crawl, vec![url.into()]).await.unwrap().pop()
    }

    async fn scanned(&self, run: RunId, scan: Scan) -> Vec<Visit> {
        self.scan(&self.crawl, run, scan).try_collect().await.unwrap()
    }
}

/// An entry of wave 1, whose host is the first letter of its URL.
fn entry(url: &str) -> Entry {
    let (url, host, from) = (url.into(), url[..1].into(), Some("from".into()));
    Entry {
        url,
        host,
        from,
        depth: 3,
        wave: 1,
        role: Role::Link,
        second_look: false,
        charset: Some("GBK".into()),
    }
}

fn visit(url: &str, run: RunId) -> Visit {
    let mut anchors = Anchors::default();
    anchors.push("é");
    let mut links = Links::default();
    links.push_unplaced("http://s/#x", LinkKind::Page);
    Visit {
        url: url.into(),
        from: None,
        depth: 2,
        last_checked: Timestamp::from_millisecond(1_900_000_000_123).unwrap(),
        outcome: Outcome { status: Some(200), ..Outcome::default() },
        source: Source::Requested,
        records: vec![json!({ "b": [1, 2.5, null], "$a.x": { "$date": "text" } })],
        run,
        is_first: false,
        role: Role::Sitemap,
        on_site: true,
        provisional: false,
        reading: Some(u64::MAX),
        is_repeated: false,
        is_regression: true,
        signals: Some(PageSignals::from_class(PageClass::LoginWall)),
        sketch: Some(ContentSketch {
            text_features: vec![7, u32::MAX],
            ..ContentSketch::default()
        }),
        edition: Some(8),
        notes: Some(vec![Note {
            kind: NoteKind::LeftOut,
            message: "why".into(),
            record: Some(json!({})),
        }]),
        probed: Some(9),
        change: Some(Change::Added),
        validators: Validators { etag: Some("tag".into()), last_modified: Some("date".into()) },
        anchors: Some(anchors),
        links,
    }
}

fn failure(url: &str, run: RunId) -> Visit {
    let redirects = vec![Redirect { status: 302, to: "there".into() }];
    let outcome =
        Outcome { status: None, redirects, problem: Some(Problem::new(Reason::Dns, "why")) };
    Visit { outcome, provisional: true, anchors: None, reading: None, ..visit(url, run) }
}

async fn a_state_is_swapped_only_from_its_revision(store: &Fixture) {
    let state = |revision, n: i64| State { revision, value: json!({ "n": n, "list": ["a"] }) };
    assert_eq!(store.load_state(&store.crawl).await.unwrap(), None);
    for (revision, n, swapped) in
        [(2, 0, false), (1, 1, true), (1, 2, false), (2, 3, true), (2, 4, false)]
    {
        assert_eq!(store.swap_state(&store.crawl, state(revision, n)).await.unwrap(), swapped);
    }
    assert_eq!(store.load_state(&store.crawl).await.unwrap(), Some(state(2, 3)));
    assert!(store.now().await.unwrap().duration_since(Timestamp::now()).abs().as_secs() < 600);
}

async fn entries_come_back_once_and_oldest_first(store: &Fixture) {
    assert_eq!(store.enqueue(ME, ["a9", "b1", "a1"].map(entry)).await, [true; 3]);
    assert_eq!(store.enqueue(ME, ["a5", "a9"].map(entry)).await, [true, false]);
    assert_eq!(store.take(ME, "a", 2).await, ["a9", "a1"]);
    let hosts = vec!["a".into(), "b".into(), "c".into()];
    assert_eq!(store.claim(&store.crawl, ME, 1, hosts, 9).await.unwrap(), ["a5", "b1"].map(entry));
    assert_eq!(
        store.queue_size(&store.crawl, RUN).await.unwrap(),
        QueueSize { entries: 4, leased: 4 }
    );
}

async fn racing_claims_share_no_entry(store: &Fixture) {
    let mut urls: Vec<_> = (0..2000).map(|n| format!("a{n}")).collect();
    store.enqueue(ME, urls.iter().map(|url| entry(url))).await;
    let claim =
        |holder| store.claim(&store.crawl, Lease { run: RUN, holder }, 1, vec!["a".into()], 500);
    let claims = try_join_all((1..=4).map(claim)).await.unwrap();
    let mut claimed: Vec<_> = claims.into_iter().flatten().map(|entry| entry.url).collect();
    claimed.sort();
    urls.sort();
    assert_eq!(claimed, urls);
}

async fn only_the_holder_removes_an_entry_until_it_is_released(store: &Fixture) {
    let leased = |url| Batch {
        found: vec![NewEntry { entry: entry(url), leased: true }],
        ..Batch::default()
    };
    let finish = |url: &str| Batch { finished: vec![entry(url)], ..Batch::default() };
    store.write(ME, leased("a1")).await;
    store.write(OTHER, leased("a2")).await;
    store.write(Lease { run: RUN, holder: 3 }, leased("a3")).await;
    store.write(OTHER, finish("a1")).await;
    assert!(store.take(OTHER, "a", 9).await.is_empty());

    store.release(&store.crawl, RUN, 2, vec![2]).await.unwrap();
    store.write(ME, finish("a1")).await;
    assert_eq!(store.take(OTHER, "a", 9).await, ["a1"]);
    store.write(OTHER, finish("a1")).await;
    assert_eq!(store.queue_size(&store.crawl, RUN).await.unwrap().entries, 2);
}

async fn runs_and_waves_keep_apart(store: &Fixture) {
    let later = Lease { run: LATER, holder: 1 };
    store.enqueue(ME, [entry("a1"), Entry { second_look: true, ..entry("a2") }]).await;
    let entries = [
        Entry { wave: 2, ..entry("c1") },
        entry("a1"),
        entry("a3"),
        Entry { second_look: true, ..entry("b1") },
    ];
    assert_eq!(store.enqueue(later, entries).await, [true; 4]);
    assert_eq!(store.first_wave(&store.crawl, LATER).await.unwrap(), Some(1));
    assert_eq!(store.queued_hosts(&store.crawl, LATER, 1).await.unwrap(), ["a", "b"]);
    assert!(store.take(later, "c", 9).await.is_empty());

    store.clear_queue(&store.crawl, LATER).await.unwrap();
    assert_eq!(store.first_wave(&store.crawl, RUN).await.unwrap(), None);
    assert_eq!(store.urls(&store.crawl, LATER).try_collect::<Vec<_>>().await.unwrap(), ["b1"]);
}

async fn a_visit_comes_back_whole(store: &Fixture) {
    store.record([visit("a", RUN), failure("b", RUN)]).await;
    assert_eq!(store.stored("a").await, Some(visit("a", RUN)));
    assert_eq!(store.stored("b").await, Some(failure("b", RUN)));
    assert_eq!(store.stored("c").await, None);
}

async fn a_visit_of_any_size_comes_back_whole(store: &Fixture) {
    let with_links =
        |url, length| Visit { links: Links::from_packed(vec![7; length]), ..visit(url, RUN) };
    let odd = Visit { records: vec![json!({ "n\0": u64::MAX })], ..visit("odd", RUN) };
    let long_url = "u".repeat(crate::link::MAX_URL_LENGTH);
    let visits = [
        with_links("a", 17 << 20),
        with_links("b", 7 << 20),
        with_links("c", 7 << 20),
        with_links(&long_url, 7 << 20),
        odd,
    ];
    store.record(visits.clone()).await;
    for visit in visits {
        assert!(store.stored(&visit.url).await == Some(visit));
    }
}

async fn a_late_visit_replaces_nothing(store: &Fixture) {
    store.record([failure("a", LATER)]).await;
    store.record([visit("a", RUN)]).await;
    assert_eq!(store.stored("a").await, Some(failure("a", LATER)));
    // Each takes itself for the first, wrongly.
    store.record([Visit { is_first: true, ..visit("a", LATER) }]).await;
    store.record([Visit { is_first: true, ..failure("a", LATER) }]).await;
    assert_eq!(store.stored("a").await, Some(visit("a", LATER)));

    let other_links = Visit { links: Links::default(), ..visit("a", RunId(LATER.0 + 1)) };
    store.record([other_links.clone()]).await;
    assert_eq!(store.stored("a").await, Some(other_links));
}

async fn scans_and_counts_see_one_run(store: &Fixture) {
    store.record((0..600).map(|n| visit(&format!("a{n}"), LATER))).await;
    store.record([failure("b", LATER), failure("old", RUN)]).await;
    let whole = visit("", LATER);
    let count = async |scan, has: &dyn Fn(&Visit) -> bool| {
        store.scanned(LATER, scan).await.into_iter().filter(has).count()
    };
    assert_eq!(count(Scan::Links, &|visit| visit.links == whole.links).await, 601);
    assert_eq!(count(Scan::Records, &|visit| visit.records == whole.records).await, 601);
    assert_eq!(count(Scan::Anchors, &|visit| visit.anchors == whole.anchors).await, 600);
    assert_eq!(count(Scan::Bare, &|visit| visit.links.is_empty()).await, 601);
    for (scan, url) in [(Scan::Faults, "b"), (Scan::Provisional, "b"), (Scan::LeftBehind, "old")] {
        let visits = store.scanned(LATER, scan).await;
        assert_eq!(visits.into_iter().map(|visit| visit.url).collect::<Vec<_>>(), [url]);
    }

    let mut counts = store.count(&store.crawl, LATER).await.unwrap();
    counts.sort_by_key(|count| count.verdict);
    let of = |verdict, visits| Count { verdict, source: Source::Requested, visits };
    assert_eq!(counts, [of(Verdict::Broken, 1), of(Verdict::Ok, 600)]);

    store.record([visit("older", RUN)]).await;
    store.remove_visits(&store.crawl, LATER, vec!["older".into(), "b".into()]).await.unwrap();
    assert!(store.stored("older").await.is_none() && store.stored("b").await.is_some());
    assert!(store.stored("old").await.is_some());

    store.prune(&store.crawl, LATER).await.unwrap();
    assert_eq!(
        (store.stored("old").await, store.scanned(RUN, Scan::Links).await.len()),
        (None, 601)
    );
}

async fn a_host_gives_one_turn_in_each_gap(store: &Fixture) {
    let hour = Duration::from_secs(3600);
    let take = |host: &str, gap| store.take_turn(&store.crawl, RUN, host.into(), gap);
    let waits = try_join_all((0..4).map(|_| take("a", hour))).await.unwrap();
    let waits: Vec<_> =
        waits.into_iter().flatten().map(|wait| (wait.as_secs() + 30) / 60).collect();
    assert_eq!(waits, [60; 3]);
    assert_eq!(take("b", hour).await.unwrap(), None);

    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(take("a", Duration::from_millis(10)).await.unwrap(), None);
    store.prune(&store.crawl, LATER).await.unwrap();
    assert_eq!(take("b", hour).await.unwrap(), None);
}

async fn the_first_result_of_a_run_stands_until_it_is_dropped(store: &Fixture) {
    let key = |kind, run| ResultKey { kind, run };
    let large: Vec<_> = (0..=250).cycle().take(17 << 20).collect();
    for (key, bytes, is_first) in [
        (key("a", LATER), large.clone(), true),
        (key("a", LATER), vec![1; 9 << 20], false),
        (key("a", RUN), vec![], true),
        (key("ab", RUN), vec![2], true),
    ] {
        assert_eq!(store.save_result(&store.crawl, key, bytes).await.unwrap(), is_first);
    }
    assert_eq!(store.result_runs(&store.crawl, "a").await.unwrap(), [RUN, LATER]);

    store.drop_result(&store.crawl, key("a", RUN)).await.unwrap();
    for (key, bytes) in
        [(key("a", RUN), None), (key("a", LATER), Some(large)), (key("ab", RUN), Some(vec![2]))]
    {
        assert!(store.load_result(&store.crawl, key).await.unwrap() == bytes, "{key:?}");
    }
}

fn gathered(key: &str, order: &str, record: Value) -> Gathered {
    Gathered {
        key: key.into(),
        order: order.into(),
        memo: key.into(),
        record: serde_json::from_value(record).unwrap(),
    }
}

async fn records_come_back_whole_and_in_order_and_late_writes_change_none(store: &Fixture) {
    let odd = [
        json!({ "_id": 1, "_json": "[]" }),
        json!({ "$set": { "a.b": u64::MAX } }),
        json!({ "a": { "$date": "text", "$oid": 1.5 } }),
    ];
    let records: Vec<_> = (0..600).map(|n| json!({ "z": n, "a": [null] })).chain(odd).collect();
    let all =
        records.iter().enumerate().rev().map(|(n, record)| {
            gathered(&format!("{n:03}"), &(n / 100).to_string(), record.clone())
        });
    store.put_records(&store.crawl, LATER, all.collect()).await.unwrap();
    store.put_records(&store.crawl, RUN, vec![gathered("001", "9", json!({}))]).await.unwrap();
    store.drop_records(&store.crawl, RUN, vec!["002".into()]).await.unwrap();
    store.drop_records(&store.crawl, LATER, vec!["000".into()]).await.unwrap();

    assert_eq!(store.records(&store.crawl).try_collect::<Vec<_>>().await.unwrap(), records[1..]);
    let memos: Vec<_> = store.memos(&store.crawl).try_collect().await.unwrap();
    assert_eq!((memos.len(), memos.iter().min().unwrap().as_str()), (602, "001"));
}

async fn jobs_get_rising_ids_and_come_back_in_pages_and_late_writes_change_none(store: &Fixture) {
    let queue = &store.crawl;
    store.create_jobs(queue).await.unwrap();
    let mut ids = try_join_all((0..6).map(|_| store.next_job_id(queue))).await.unwrap();
    ids.sort_unstable();
    assert_eq!(ids, [1, 2, 3, 4, 5, 6]);
    let job = |id, revision| StoredJob {
        id,
        revision,
        is_open: revision == 1,
        record: json!({ "a": [id, null] }),
    };
    for (id, revision, is_put) in [
        (1, 1, true),
        (2, 1, true),
        (3, 1, true),
        (5, 1, true),
        (3, 2, true),
        (3, 2, false),
        (3, 1, false),
        (4, 2, false),
    ] {
        assert_eq!(store.put_job(queue, job(id, revision)).await.unwrap(), is_put);
    }
    let all = JobPage::below(i64::MAX, 10);
    for (page, expected) in [
        (all, vec![job(5, 1), job(3, 2), job(2, 1), job(1, 1)]),
        (JobPage { only_open: true, limit: 2, ..all }, vec![job(5, 1), job(2, 1)]),
        (JobPage { skip: 1, ..JobPage::below(5, 1) }, vec![job(2, 1)]),
    ] {
        assert_eq!(store.jobs(queue, page).await.unwrap(), expected);
    }
    assert!(store.remove(queue).await.unwrap().contains(&queue.collection("jobs")));
}

async fn removal_drops_one_crawl(store: &Fixture) {
    let names = ["site", "Site", "site_queue"].map(|name| name.parse::<CrawlName>().unwrap());
    for name in &names {
        store.create(name).await.unwrap();
        store.put_records(name, RUN, vec![gathered("a", "a", json!({}))]).await.unwrap();
        store.take_turn(name, RUN, "a".into(), Duration::ZERO).await.unwrap();
        store.save_result(name, ResultKey { kind: "a", run: RUN }, vec![]).await.unwrap();
        store.swap_state(name, State { revision: 1, value: json!({}) }).await.unwrap();
    }
    assert_eq!(
        store.remove(&names[0]).await.unwrap(),
        ["site_queue", "site_visited", "site_records", "site_hosts", "site_results", "site_state"]
    );
    assert!(store.remove(&names[0]).await.unwrap().is_empty());
    assert_eq!(store.crawls().await.unwrap(), names[1..]);
    assert_eq!(store.remove(&names[1]).await.unwrap().len(), 6);
}
