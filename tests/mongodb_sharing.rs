//! An application that adds documents and fields to a crawl's collections.

use bson::{Document, doc};
use futures_util::TryStreamExt;
use serde_json::json;

use crate::support::*;

on_mongodb!(
    foreign_documents_survive_runs_and_reset,
    foreign_fields_survive_changes_removal_and_reset,
    foreign_fields_of_a_format_1_record_survive,
    foreign_fields_follow_a_record_down_its_list,
);

fn create_crawl(store: &TestStore, site: &Server) -> Command {
    store
        .command(&format!("crawl {} --name site --events --recheck-after 0 -f json", site.url("/")))
}

fn create_event_page(extra_key: &str, value: &str) -> Reply {
    let event =
        json!({ "@type": "Event", "name": "Fair", "startDate": "2041-05-12", extra_key: value });
    page(format!("<h1>Fair</h1><script type=application/ld+json>{event}</script>"))
}

async fn find_all(store: &TestStore, name: &str, filter: Document) -> Vec<Document> {
    store.database().collection(name).find(filter).await.unwrap().try_collect().await.unwrap()
}

async fn annotate_all(store: &TestStore, name: &str) {
    let update = doc! { "$set": { "review": { "by": "editor", "at": bson::DateTime::MIN } } };
    store.database().collection::<Document>(name).update_many(doc! {}, update).await.unwrap();
}

async fn foreign_documents_survive_runs_and_reset(store: &TestStore) {
    let site = site([("/", create_event_page("description", "Stalls"))]).await;
    let crawl = create_crawl(store, &site);
    let expected = crawl.expect(0).await.json();
    // These are fields by which our own documents are selected.
    let foreign = doc! { "_id": 1, "run": 1, "reason": "mine", "provisional": true, "url": 7 };
    let names = ["site_records", "site_visited", "site_queue"];
    for name in names {
        store.database().collection::<Document>(name).insert_one(&foreign).await.unwrap();
    }
    assert_eq!(crawl.expect(0).await.json(), expected);

    store.command("reset --name site").expect(0).await;
    for name in names {
        assert_eq!(find_all(store, name, doc! {}).await, std::slice::from_ref(&foreign), "{name}");
    }
    assert_eq!(crawl.expect(0).await.json()[0]["name"], "Fair");
}

async fn foreign_fields_survive_changes_removal_and_reset(store: &TestStore) {
    let home = links(["fair", "other"]);
    let site = editable([("/", home), ("/fair", create_event_page("endDate", "2041-05-13"))]).await;
    let crawl = create_crawl(store, &site);
    crawl.expect(0).await;
    for name in ["site_records", "site_visited", "site_state"] {
        annotate_all(store, name).await;
    }
    let count_annotated = async |name: &str, mut filter: Document| {
        filter.insert("review.by", "editor");
        find_all(store, name, filter).await.len()
    };

    site.set("/fair", create_event_page("description", "Stalls"));
    site.set("/other", page("It exists now"));
    assert_eq!(crawl.expect(0).await.json()[0].get("review"), None);
    let updated = doc! { "description": "Stalls", "endDate": { "$exists": false } };
    assert_eq!(count_annotated("site_records", updated.clone()).await, 1);
    assert_eq!(count_annotated("site_visited", doc! { "reason": { "$exists": false } }).await, 3);
    assert_eq!(count_annotated("site_state", doc! {}).await, 1);

    site.set("/", links(["other"]));
    crawl.expect(0).await;
    assert_eq!(count_annotated("site_records", doc! { "name": { "$exists": false } }).await, 1);

    store.command("reset --name site").expect(0).await;
    let remains = find_all(store, "site_visited", doc! {}).await;
    assert!(
        remains.len() == 3 && remains.iter().all(|document| document.len() == 2),
        "{remains:?}"
    );

    site.set("/", links(["fair", "other"]));
    crawl.expect(0).await;
    assert_eq!(count_annotated("site_records", updated).await, 1);
    assert_eq!(count_annotated("site_visited", doc! { "status": 200 }).await, 3);
}

async fn foreign_fields_of_a_format_1_record_survive(store: &TestStore) {
    let site = editable([("/", create_event_page("endDate", "2041-05-13"))]).await;
    let crawl = create_crawl(store, &site);
    crawl.expect(0).await;
    let records = store.database().collection::<Document>("site_records");
    records.update_many(doc! {}, doc! { "$unset": { "_fields": true } }).await.unwrap();
    annotate_all(store, "site_records").await;

    site.set("/", create_event_page("description", "Stalls"));
    crawl.expect(0).await;
    let expected =
        doc! { "review.by": "editor", "description": "Stalls", "endDate": { "$exists": false } };
    assert_eq!(find_all(store, "site_records", expected).await.len(), 1);
}

async fn foreign_fields_follow_a_record_down_its_list(store: &TestStore) {
    let site = editable([("/", page("<li>Old"))]).await;
    let crawl = store
        .command(&format!("crawl {} --name site --recheck-after 0 -f json", site.url("/")))
        .file("webtraverser.toml", "[[select]]\nitem = 'li'\nfields = { title = '' }\n");
    crawl.expect(0).await;
    annotate_all(store, "site_records").await;

    site.set("/", page("<li>New<li>Old<li>Last"));
    let records = crawl.expect(0).await.json();
    assert_eq!([0, 1, 2].map(|index| &records[index]["title"]), ["New", "Old", "Last"]);
    let annotated = find_all(store, "site_records", doc! { "review.by": "editor" }).await;
    assert!(annotated.len() == 1 && annotated[0].get_str("title").unwrap() == "Old");
}
