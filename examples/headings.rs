//! Counts a site's headings with a closure that uses the DOM. The benchmark times it.
//!
//! Usage: `headings URL STORE CONCURRENCY`

use std::error::Error;
use std::sync::Arc;

use webtraverser::scraper::Selector;
use webtraverser::{Page, Store, Traverser};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let Ok([url, store, concurrency]) =
        <[_; 3]>::try_from(Vec::from_iter(std::env::args().skip(1)))
    else {
        return Err("usage: headings URL STORE CONCURRENCY".into());
    };
    let headings = Arc::new(Selector::parse("h1, h2, h3")?);
    let traverser = Traverser::builder([url])
        .store(Store::sqlite(store).await?)
        .max_concurrent(concurrency.parse()?)
        .inspect(move |page: Page| {
            let headings = headings.clone();
            async move { Ok(page.emit(page.dom().select(&headings).count())?) }
        })
        .build()
        .await?;
    println!("visited {} URLs", traverser.start().await?.tally.visited);
    Ok(())
}
