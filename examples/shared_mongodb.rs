//! Crawls several portals at once through one MongoDB client, with a custom inspector ahead of the
//! built-in one, and then queries their events as an application would.
//!
//! ```sh
//! cargo run --example shared_mongodb -- mongodb://localhost portal.example other.example
//! ```

use std::error::Error;

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use webtraverser::mongodb::bson::{Document, doc};
use webtraverser::mongodb::{Client, Database};
use webtraverser::{Events, InspectError, Inspector, Page, Store, Traverser, async_trait};

/// Keeps the inspectors after it from the portal's archive, and goes no deeper there.
struct SkipArchive;

#[async_trait]
impl Inspector for SkipArchive {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        if page.url().path().starts_with("/archive") {
            page.skip_links();
            page.stop_chain();
        }
        Ok(())
    }

    /// It would do the same again, so a page that has not changed need not be downloaded.
    fn records_stand(&self) -> bool {
        true
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let uri = arguments.next().ok_or("give a mongodb:// URI, and then the portals' URLs")?;
    let database = Client::with_uri_str(uri).await?.database("portals");
    try_join_all(arguments.map(|portal| crawl(portal, &database))).await?;
    Ok(())
}

async fn crawl(portal: String, database: &Database) -> Result<(), Box<dyn Error>> {
    let traverser = Traverser::builder([&portal])
        .store(Store::mongodb(database.clone()))
        .inspector(SkipArchive)
        .inspector(Events)
        .build()
        .await?;
    if let Some(failure) = traverser.start().await?.unreached() {
        return Err(failure.to_string().into());
    }

    let records = database.collection::<Document>(&format!("{}_records", traverser.name()));
    let taking_place = doc! { "eventStatus": { "$ne": "EventCancelled" } };
    let mut events = records.find(taking_place).sort(doc! { "startDate": 1 }).limit(10).await?;
    while let Some(event) = events.try_next().await? {
        println!("{portal}: {} {:?}", event.get_str("startDate")?, event.get_str("name")?);
    }
    Ok(())
}
