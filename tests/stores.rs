//! Opening a store, and what others find in it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Instant;

use bson::{Document, doc};
use webtraverser::Page;

use crate::support::*;

#[tokio::test]
async fn a_file_that_is_not_ours_or_is_newer_is_refused_and_left_alone() {
    let store = TestStore::sqlite().await;
    rusqlite::Connection::open(&store.location)
        .unwrap()
        .pragma_update(None, "user_version", 3)
        .unwrap();
    store.command("status").expect_error(["format 3", "upgrade"]).await;
    store.command("reset --name site --force").expect_error(["format 3", "upgrade"]).await;

    let command = Command::new("audit localhost --store notes.txt")
        .file("notes.txt", "These are notes, and no database at all.");
    command.expect_error(["notes.txt", "not a database"]).await;
    rusqlite::Connection::open(command.path("other.db"))
        .unwrap()
        .execute("CREATE TABLE mine (a)", [])
        .unwrap();
    let before = std::fs::read(command.path("other.db")).unwrap();
    command
        .then("audit localhost --store other.db")
        .expect_error(["another program's database"])
        .await;
    assert_eq!(std::fs::read(command.path("other.db")).unwrap(), before);
}

#[tokio::test]
async fn an_unreachable_mongodb_is_an_error_soon_and_without_the_password() {
    let (port, _reserved) = closed_port();
    let started = Instant::now();
    for (uri, word) in [
        (
            format!("mongodb://me:s3cret@127.0.0.1:{port}/db?tlsCertificateKeyFilePassword=s3cret"),
            "127.0.0.1",
        ),
        (format!("mongodb://me:s3cret@127.0.0.1:{port}/db"), "no MongoDB server answered"),
        (format!("mongodb://me:s3cret/s3cret@s3cret@127.0.0.1:{port}"), "percent-encoded"),
        (format!("mongodb://me:s3cret@127.0.0.1:{port}/?bogus=1"), "Unsupported option"),
        (format!("mongodb:/me:s3cret@127.0.0.1:{port}"), "mongodb://"),
        (format!("127.0.0.1:{port}"), "mongodb://"),
        (format!("mongo://me:s3cret@127.0.0.1:{port}"), "mongodb://"),
    ] {
        assert!(
            !Command::new(&format!("audit localhost --store {uri}"))
                .expect_error([word])
                .await
                .contains("s3cret")
        );
    }
    assert!(started.elapsed() < millis(20_000));
}

#[tokio::test]
#[ignore = "needs MONGODB_URI, which scripts/test provides"]
async fn traversers_share_a_mongodb_client_and_leave_documents_that_an_application_can_query() {
    let (site, store) = (hub(2, |_| page("")).await, TestStore::mongodb().await);
    let collection = |name: &str| store.database().collection::<Document>(name);
    collection("one_notes").insert_one(doc! { "mine": true }).await.unwrap();
    let emit = |page: Page| async move {
        Ok(page.emit(serde_json::json!({ "path": page.url().path() }))?)
    };
    let one = store.crawler(&site).name("one").inspect(emit).build().await.unwrap();
    let (first, second) = tokio::join!(one.start(), run(store.crawler(&site).name("two")));
    assert_eq!((first.unwrap().tally.requested, second.tally.requested), (3, 3));

    let query = doc! {
        "url": site.url("/2"), "from": site.url("/"), "status": 200,
        "last_checked": { "$lte": bson::DateTime::now() }, "records.path": "/2",
    };
    assert_eq!(collection("one_visited").count_documents(query).await.unwrap(), 1);
    assert_eq!(collection("one_queue").list_index_names().await.unwrap().len(), 2);

    assert_eq!(
        one.remove_collections().await.unwrap(),
        ["one_queue", "one_visited", "one_records", "one_results", "one_state"]
    );
    let mut left = store.database().list_collection_names().await.unwrap();
    left.sort();
    assert_eq!(left, ["one_notes", "two_queue", "two_state", "two_visited"]);

    collection("mail_queue").insert_one(doc! { "to": "someone" }).await.unwrap();
    assert_eq!(
        store.command("reset --name mail --force").expect(0).await.out,
        "Nothing to drop.\n"
    );
    store
        .command(&format!("crawl {} --name mail", site.url("/")))
        .expect_error(["mail_queue", "another application"])
        .await;

    collection("two_state").update_one(doc! {}, doc! { "$set": { "format": 3 } }).await.unwrap();
    store
        .command(&format!("crawl {} --name two", site.url("/")))
        .expect_error(["format 3", "upgrade"])
        .await;
    store.command("reset --name two --force").expect_error(["format 3", "upgrade"]).await;
    assert!(store.store.reset(&"two".parse().unwrap(), true).await.is_err());
    assert_eq!(collection("two_visited").count_documents(doc! {}).await.unwrap(), 3);
    store.database().drop().await.unwrap();
}

fn get_mode(path: impl AsRef<Path>) -> u32 {
    path.as_ref().metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_new_store_and_its_log_are_private() {
    let site = serve(|_| page("Home").after(millis(20_000))).await;
    let command =
        Command::new(&format!("audit {} --store new/store.db", site.url("/"))).after("umask 0");
    let _running = command.spawn();
    until(|| !site.all_requests().is_empty()).await;
    let paths = ["new", "new/store.db", "new/store.db-wal", "new/store.db-shm"];
    assert_eq!(paths.map(|path| get_mode(command.path(path))), [0o700, 0o600, 0o600, 0o600]);
}

#[tokio::test]
async fn only_the_default_store_is_made_private_if_it_exists() {
    let default_path = ".local/state/webtraverser/store.db";
    let command = Command::new("status").file(default_path, "").file("shared.db", "");
    let paths =
        [".local/state/webtraverser", default_path, "shared.db"].map(|path| command.path(path));
    for (path, mode) in paths.iter().zip([0o755, 0o644, 0o664]) {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    }
    command.expect(0).await;
    command.then("status --store shared.db").expect(0).await;
    assert_eq!(paths.map(get_mode), [0o700, 0o600, 0o664]);
}
