//! What users stored with a release opens, whole, in this one.

use std::fs::File;
use std::path::{Path, PathBuf};

use bson::{Document, doc};
use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::*;

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// A start time for the copy of the unfinished run, which is resumed only up to an age of 30 days.
fn get_recent_start() -> String {
    (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(20 * 24)).to_string()
}

#[tokio::test]
async fn a_file_of_format_1_is_reported_and_goes_on() {
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("store.db");
    let mut packed = GzDecoder::new(File::open(fixture("format-1/sqlite/store.db.gz")).unwrap());
    std::io::copy(&mut packed, &mut File::create(&copy).unwrap()).unwrap();
    let get_format = || {
        let connection = rusqlite::Connection::open(&copy).unwrap();
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0)).unwrap()
    };
    let redate = "UPDATE crawls SET state = json_set(state, '$.runs[0].started', ?)
        WHERE name = 'crawl-slow.example'";
    rusqlite::Connection::open(&copy).unwrap().execute(redate, [get_recent_start()]).unwrap();
    let store = copy.to_str().unwrap();
    Command::new("export portal.example").args(["--store", store]).expect(0).await;
    assert_eq!(get_format(), 1, "reading leaves the file open to 0.1.0");
    is_whole(store, "format-1/sqlite/expected.json").await;
    assert_eq!(get_format(), 2);
}

#[tokio::test]
#[ignore = "needs MONGODB_URI, which scripts/test provides"]
async fn mongodb_documents_of_format_1_are_reported_and_go_on() {
    let store = TestStore::mongodb().await;
    let files = fixture("format-1/mongodb").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().unwrap() == "bson") {
        let collection = store.database().collection(file.file_stem().unwrap().to_str().unwrap());
        let mut bytes = &std::fs::read(&file).unwrap()[..];
        while !bytes.is_empty() {
            collection.insert_one(Document::from_reader(&mut bytes).unwrap()).await.unwrap();
        }
    }
    let redate = doc! { "$set": { "state.runs.0.started": get_recent_start() } };
    let state = store.database().collection::<Document>("crawl-slow.example_state");
    assert_eq!(state.update_many(doc! {}, redate).await.unwrap().modified_count, 1);
    is_whole(&store.location, "format-1/mongodb/expected.json").await;
    store.database().drop().await.unwrap();
}

async fn is_whole(store: &str, expected: &str) {
    let mut expected: Value =
        serde_json::from_slice(&std::fs::read(fixture(expected)).unwrap()).unwrap();
    let crawls = expected["status"]["crawls"].as_array_mut().unwrap();
    let redated = crawls.iter_mut().find(|crawl| crawl["name"] == "crawl-slow.example").unwrap();
    redated["runs"][0].as_object_mut().unwrap().remove("started");
    let command = |line: &str| Command::new(&format!("{line} -f json")).args(["--store", store]);
    for (key, line) in [
        ("report", "report hall.example"),
        ("export", "export portal.example"),
        ("status", "status"),
    ] {
        assert_holds(&command(line).expect(0).await.json(), &expected[key]);
    }

    let proxy = site([
        ("http://hall.example/", links(["programme.html"])),
        ("http://hall.example/programme.html", status(503)),
        ("http://portal.example/", page("<title>Host 12</title>")),
        ("http://slow.example/programme.html", page("")),
    ])
    .await;
    let by_proxy = format!("--proxy {} --allow-private", proxy.url(""));

    // The page that fails has only its stored links, and the finding that they lead to is not new.
    let report = command(&format!("audit http://hall.example/ {by_proxy}")).expect(1).await.json();
    let mut archive = expected["report"]["findings"][0].clone();
    archive["referrers"].as_array_mut().unwrap().remove(0);
    archive["referrer_count"] = json!(1);
    assert_holds(&report["findings"][0], &archive);

    // The stored visits have no signals, and still show that the portal had content.
    let portal = command(&format!("crawl http://portal.example/ --events {by_proxy}"));
    portal.expect_error(["placeholder"]).await;
    assert_holds(&command("export portal.example").expect(0).await.json(), &expected["export"]);

    proxy.take_targets();
    let resumed = command(&format!("crawl http://slow.example/ {by_proxy}")).expect(0).await;
    assert!(
        resumed.err.starts_with("Resuming run 1") && resumed.json()["summary"]["complete"] == true
    );
    assert_eq!(
        proxy.take_targets(),
        ["http://slow.example/archive.html", "http://slow.example/programme.html"]
    );

    let api = Api::start(&serving(&by_proxy).args(["--store", store])).await;
    assert_holds(&api.record("check/1").await["result"], &expected["check"]["result"]);
    assert_eq!(ending(&api.ended("capture/1").await), json!(["COMPLETED", "COMPLETED", 200, 0]));
}

/// A later release may add keys.
fn assert_holds(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, then)| assert_holds(&now[key], then))
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{now} for {then}");
            items.iter().enumerate().for_each(|(index, then)| assert_holds(&now[index], then));
        }
        _ => assert_eq!(now, then),
    }
}
