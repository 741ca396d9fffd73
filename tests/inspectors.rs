//! The library's inspectors and events.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::TryStreamExt;
use serde_json::json;
use webtraverser::scraper::Selector;
use webtraverser::{Event, InspectError, Inspector, Page, async_trait};

use crate::support::*;

/// Logs what it is given.
struct Logger(Log);

#[async_trait]
impl Inspector for Logger {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        let from = page.from().map_or("-", |from| from.path());
        self.0.push(format!(
            "{} from {from}: {} {}",
            page.url().path(),
            page.status(),
            page.html().lines().next().unwrap_or_default()
        ));
        Ok(())
    }
}

#[tokio::test]
async fn each_page_is_inspected_once_and_error_pages_too() {
    let site = site([
        ("/", page(format!("home\n{}", anchors(["old", "older", "flaky", "gone", "file.pdf"])))),
        ("/old", redirect(301, "/new")),
        ("/older", redirect(301, "/new")),
        ("/new", file("text/html; charset=latin1", b"caf\xe9".to_vec())),
        ("/flaky", page("sorry").with_status(500)),
        ("/file.pdf", file("application/pdf", "%PDF")),
    ])
    .await;
    let (store, log) = (TestStore::sqlite().await, Log::default());
    run(store.crawler(&site).max_concurrent(1).inspector(Logger(log.clone()))).await;
    assert_eq!(
        log.sorted(),
        [
            "/ from -: 200 home",
            "/flaky from /: 500 sorry",
            "/gone from /: 404 ",
            "/new from /: 200 café"
        ]
    );
}

#[tokio::test]
async fn inspectors_run_in_series_and_can_steer_the_crawl() {
    let site = site([
        ("/", page("<h1>Home</h1><a href=stop></a><a href=skip></a>").header("X-Next", "added")),
        ("/stop", page("")),
        ("/skip", links(["never"])),
        ("/added", page("")),
    ])
    .await;
    let (store, log) = (TestStore::sqlite().await, Log::default());
    let steer = |page: Page| async move {
        tokio::time::sleep(millis(20)).await;
        match page.url().path() {
            "/" => page.add_link(page.headers()["x-next"].to_str()?)?,
            "/stop" => page.stop_chain(),
            _ => page.skip_links(),
        }
        Ok(())
    };
    let headings = |page: Page| async move {
        let selector = Selector::parse("h1").unwrap();
        page.dom()
            .select(&selector)
            .try_for_each(|h1| page.emit(json!({ "h1": h1.inner_html() })))?;
        Ok(())
    };
    let crawler = store
        .crawler(&site)
        .inspect(steer)
        .inspect(headings)
        .inspector(Logger(log.clone()))
        .build()
        .await
        .unwrap();
    assert!(crawler.records().try_next().await.unwrap().is_none());
    tokio::spawn({
        let crawler = crawler.clone();
        async move { crawler.start().await.unwrap() }
    })
    .await
    .unwrap();

    assert_eq!(site.take_targets(), ["/", "/added", "/skip", "/stop"]);
    assert!(log.lines().len() == 3 && !log.lines().concat().contains("/stop from"));
    let records: Vec<_> =
        crawler.records().map_ok(|record| (record.page, record.value)).try_collect().await.unwrap();
    assert_eq!(records, [(site.url("/"), json!({ "h1": "Home" }))]);
}

#[tokio::test]
async fn an_inspector_that_fails_or_panics_gives_an_event_and_the_crawl_goes_on() {
    let (site, store) = (hub(3, |_| page("")).await, TestStore::sqlite().await);
    let (errors, pages) = (Log::default(), Log::default());
    let faulty = |page: Page| async move {
        match page.url().path() {
            "/" => panic!("on purpose"),
            "/1" => Err("bad page".into()),
            _ => Ok(()),
        }
    };
    let subscriber = errors.of_events(|event| match event {
        Event::Error { url, error, .. } => Some(format!("{} {error}", target(url))),
        _ => None,
    });
    let summary = run(store
        .crawler(&site)
        .inspect(faulty)
        .inspector(Logger(pages.clone()))
        .on_event(subscriber))
    .await;
    assert_eq!(errors.lines(), ["/ panicked: on purpose", "/1 bad page"]);
    assert_eq!((summary.tally.ok, pages.lines().len()), (4, 4));
}

#[tokio::test]
async fn no_more_pages_are_inspected_at_once_than_max_concurrent() {
    let (site, store) = (hub(12, |_| page("")).await, TestStore::sqlite().await);
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let shared = counts.clone();
    let slow = move |_| {
        let counts = shared.clone();
        async move {
            counts[1].fetch_max(counts[0].fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            tokio::time::sleep(millis(100)).await;
            counts[0].fetch_sub(1, Ordering::SeqCst);
            Ok(())
        }
    };
    run(store.crawler(&site).max_concurrent(3).inspect(slow)).await;
    assert_eq!(counts[1].load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn events_tell_what_became_of_each_link() {
    let site = site([("/", links(["mailto:a@b", "http://other.invalid/x", "gone", "/"]))]).await;
    let (store, log) = (TestStore::sqlite().await, Log::default());
    for _ in 0..2 {
        let subscriber = log.of_events(|event| {
            Some(match event {
                Event::Inspect { url, .. } => format!("inspect {}", target(url)),
                Event::Visited(visit) => format!("visited {}", target(&visit.url)),
                Event::AlreadyChecked(visit) => format!("already {}", target(&visit.url)),
                Event::UnsupportedProtocol { url, .. } => format!("protocol {url}"),
                Event::DifferentHostname { url, .. } => format!("hostname {url}"),
                Event::Finished(summary) => format!("finished {}", summary.run),
                _ => return None,
            })
        });
        run(store.crawler(&site).on_event(subscriber)).await;
    }
    let rest = "protocol mailto:a@b, hostname http://other.invalid/x, visited /, inspect /gone, visited /gone";
    assert_eq!(
        log.lines().join(", "),
        format!("inspect /, {rest}, finished 1, already /, {rest}, finished 2")
    );
}
