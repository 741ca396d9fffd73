//! Servers, stores and the binary, as the tests use them.
//!
//! The site under test is at 127.0.0.1. Other hosts are names under `.localhost`.

mod api;
mod chromium;
mod command;
mod editable;
pub mod folio;
mod hall;
mod mongod;
mod portal;
mod server;
mod town;
mod window;

use std::sync::{Arc, Mutex};

pub use api::*;
pub use chromium::*;
pub use command::*;
pub use editable::*;
pub use hall::*;
pub use mongod::*;
pub use portal::*;
pub use server::*;
use tempfile::TempDir;
pub use town::*;
use webtraverser::check::{self, Checked, Checker, CheckerBuilder};
use webtraverser::{Event, Finding, Report, Settings, Store, Traverser, TraverserBuilder, mongodb};
pub use window::*;

/// Makes two tests of each `async fn(&TestStore)`, one for each store.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                super::$test(&$crate::support::TestStore::sqlite().await).await;
            }
        )*}
        on_mongodb!($($test),*);
    };
}

/// Makes a test of each `async fn(&TestStore)`, for MongoDB alone.
macro_rules! on_mongodb {
    ($($test:ident),* $(,)?) => {
        mod mongodb {$(
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs MONGODB_URI, which scripts/test provides"]
            async fn $test() {
                let store = $crate::support::TestStore::mongodb().await;
                super::$test(&store).await;
                store.database().drop().await.unwrap();
            }
        )*}
    };
}

/// An empty store of a test's own.
pub struct TestStore {
    pub store: Store,
    /// What `--store` takes.
    pub location: String,
    database: Option<mongodb::Database>,
    _folder: Option<TempDir>,
}

impl TestStore {
    pub async fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = folder.path().join("store.db").display().to_string();
        Self {
            store: Store::open(&location).await.unwrap(),
            location,
            database: None,
            _folder: Some(folder),
        }
    }

    pub async fn mongodb() -> Self {
        let uri = std::env::var("MONGODB_URI").expect("MONGODB_URI is set");
        let name = format!("webtraverser_test_{:x}", fastrand::u64(..));
        let (scheme, rest) = uri.split_once("://").unwrap();
        let (server, options) = rest.split_once('?').unwrap_or((rest, ""));
        let server = server.split('/').next().unwrap();
        let location =
            format!("{scheme}://{server}/{name}?{options}").trim_end_matches('?').to_owned();
        let database = mongodb::Client::with_uri_str(&location).await.unwrap().database(&name);
        Self {
            store: Store::mongodb(database.clone()),
            location,
            database: Some(database),
            _folder: None,
        }
    }

    pub fn database(&self) -> &mongodb::Database {
        self.database.as_ref().unwrap()
    }

    pub fn crawler(&self, site: &Server) -> TraverserBuilder {
        Traverser::builder([site.url("/")]).store(self.store.clone())
    }

    pub fn auditor(&self, site: &Server) -> TraverserBuilder {
        Traverser::auditor(site.url("/")).store(self.store.clone())
    }

    pub fn command(&self, arguments: &str) -> Command {
        Command::new(arguments).args(["--store", &self.location])
    }
}

pub async fn run(builder: TraverserBuilder) -> webtraverser::Summary {
    builder.build().await.unwrap().start().await.unwrap()
}

pub async fn report(builder: TraverserBuilder) -> Report {
    builder.build().await.unwrap().audit().await.unwrap()
}

pub async fn audit(site: &Server) -> Report {
    audit_with(&site.url("/"), |_| {}).await
}

pub async fn audit_with(url: &str, change: impl FnOnce(&mut Settings)) -> Report {
    let store = TestStore::sqlite().await;
    report(Traverser::auditor(url).store(store.store.clone()).configure(change)).await
}

/// A checker without the delay.
pub fn checker() -> CheckerBuilder {
    Checker::builder().delay(millis(0))
}

/// The results in the order in which they finish.
pub async fn check(
    builder: CheckerBuilder,
    requests: impl IntoIterator<Item: Into<check::Request>>,
) -> Vec<Checked> {
    let mut results = Vec::new();
    builder.build().unwrap().check_each(requests, |checked| results.push(checked)).await;
    results
}

/// Each finding as "verdict reason target", with its origin left out.
pub fn findings(report: &Report) -> Vec<String> {
    let line = |Finding { url, problem, .. }: &Finding| {
        format!("{} {} {}", problem.verdict, problem.reason, target(url))
    };
    report.findings.iter().map(line).collect()
}

/// A report as the next run gives it, if nothing has changed.
pub fn aged(report: &Report) -> Report {
    let mut report = report.clone();
    report.findings.iter_mut().for_each(|finding| finding.new = false);
    report
}

/// A URL without its origin.
pub fn target(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(start, _)| &url[start..])
}

/// A list that inspectors and subscribers can add to.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub async fn until_it_has(&self, words: &str) {
        until(|| self.lines().iter().any(|line| line.contains(words))).await;
    }

    pub fn clear(&self) {
        self.0.lock().unwrap().clear();
    }

    pub fn sorted(&self) -> Vec<String> {
        let mut lines = self.lines();
        lines.sort();
        lines
    }

    /// A subscriber that adds what `describe` makes of each event.
    pub fn of_events(
        &self,
        describe: fn(Event<'_>) -> Option<String>,
    ) -> impl Fn(Event<'_>) + use<> {
        let log = self.clone();
        move |event| describe(event).into_iter().for_each(|line| log.push(line))
    }
}

/// Waits for something that another task or process will bring about.
pub async fn until(is_done: impl Fn() -> bool) {
    let wait = async {
        while !is_done() {
            tokio::time::sleep(millis(5)).await;
        }
    };
    tokio::time::timeout(millis(30_000), wait).await.expect("it happens within 30 s");
}

/// A word that no other number has.
pub fn spell_number(number: i64) -> String {
    number.to_string().bytes().map(|digit| char::from(digit + b'a' - b'0')).collect()
}

pub fn millis(count: u64) -> std::time::Duration {
    std::time::Duration::from_millis(count)
}
