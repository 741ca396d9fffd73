//! When each host was last asked, by any worker and by the server's clock.

use std::time::Duration;

use bson::{Document, doc};
use mongodb::Collection;
use mongodb::options::{ReturnDocument, WriteConcern};

use crate::store::{CLOCK_SLACK, Result, RunId};

pub(super) async fn take(
    hosts: &Collection<Document>,
    run: RunId,
    host: &str,
    gap: Duration,
) -> Result<Option<Duration>> {
    // The clock has whole milliseconds, and may be about to show the next.
    let gap = gap.as_millis() as i64 + 1;
    let longest = gap + CLOCK_SLACK.as_millis() as i64;
    let wait = doc! { "$subtract": [{ "$add": ["$last_turn", gap] }, "$$NOW"] };
    let must_wait = doc! { "$and": [{ "$gt": ["$wait", 0] }, { "$lte": ["$wait", longest] }] };
    let change = vec![
        doc! { "$set": { "run": { "$max": ["$run", run.0] }, "wait": wait } },
        doc! { "$set": {
            "last_turn": { "$cond": [&must_wait, "$last_turn", "$$NOW"] },
            "wait": { "$cond": [&must_wait, "$wait", null] },
        } },
    ];
    // Waiting for the disk would come between the turn and its request, and shorten the next gap.
    let turn = hosts
        .find_one_and_update(doc! { "_id": host }, change)
        .upsert(true)
        .return_document(ReturnDocument::After)
        .write_concern(WriteConcern::nodes(1))
        .await?;
    let wait = turn.and_then(|turn| turn.get_i64("wait").ok());
    Ok(wait.map(|wait| Duration::from_millis(wait.cast_unsigned())))
}
