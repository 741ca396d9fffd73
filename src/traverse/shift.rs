//! A process's time in one run: it joins, works, and starts over whenever it has lost its footing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::visit::Visitor;
use super::worker::Worker;
use super::{Config, Error, Event, RunContext, Step, Traverser};
use crate::fetch::SharedTurns;
use crate::queue::{Joined, Membership, Phase, QueueError, Terms};
use crate::store::{RunId, StoreError};
use crate::task::unwind;

/// How long a request waits to ask for its turn again when the store could not say.
const TURN_RETRY: Duration = Duration::from_secs(1);

/// Works until the run ends, or until cancelled. `None` if the terms give no run.
pub(super) async fn work(
    traverser: &Traverser,
    terms: &Terms,
) -> Result<Option<RunContext>, Error> {
    let (config, began) = (&traverser.0, Instant::now());
    let join = async {
        let fetcher = traverser.fetcher().await?;
        Ok::<_, Error>((fetcher, Membership::join(&config.store, &config.name, terms).await?))
    };
    let joined = config.grace.allow(Step::Leave, join).await.ok_or(Error::Cancelled)??;
    let (fetcher, Some((mut member, joined))) = joined else { return Ok(None) };
    let run = member.run();
    if joined != Joined::Began {
        config
            .subscribers
            .emit(Event::Resumed { run: run.number, shared: joined == Joined::Shared });
    }
    fetcher.share(turns_in_store(config.clone(), run.id));
    let visitor = Arc::new(Visitor::new(config.clone(), run, fetcher));
    let context_visitor = visitor.clone();

    // A caller such as `main` has a thread of its own, which each finished job would have to wake.
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        // In this same task, so that a worker which a subscriber blocks loses its leases.
        let heartbeat = member.heartbeat();
        let worked = tokio::select! {
            worked = visitor.config.grace.allow(Step::Leave, persevere(&visitor, &mut member)) => worked,
            never = heartbeat => match never {},
        };
        (worked, member)
    }));
    let (worked, member) = unwind(task.await);
    if let Some(browser) = &config.browser {
        browser.close().await;
    }
    if let Some(Err(error)) = worked {
        return Err(after_failure(config, error).await.into());
    }
    Ok(Some(RunContext::new(context_visitor, member, began).await?))
}

/// After an eviction or a fault of the store, nothing in memory is trusted: it goes on as after a crash.
async fn persevere(visitor: &Arc<Visitor>, member: &mut Membership) -> Result<(), QueueError> {
    while let Err(mut fault) = Worker::new(visitor.clone(), member).work().await {
        loop {
            match fault {
                QueueError::Store(error) => member.patience.bear(error).await?,
                QueueError::Evicted => {}
                other => return Err(other),
            }
            match member.rejoin().await {
                Err(error @ QueueError::Store(_)) => fault = error,
                rejoined => break rejoined?,
            }
        }
    }
    if member.run().phase != Phase::Closed && !member.is_closer() {
        // It was cancelled. Should this fail, its leases run out by themselves.
        member.leave().await.ok();
    }
    Ok(())
}

/// A forced reset shows in SQLite as a missing table, and in MongoDB it leaves this worker's last
/// writes in collections of their own.
async fn after_failure(config: &Config, error: QueueError) -> QueueError {
    let Config { store, name, .. } = config;
    if matches!(error, QueueError::Reset(_) | QueueError::Store(StoreError::Sqlite { .. }))
        && let Ok(None) = store.floor(name).await
    {
        store.backend().remove(name).await.ok();
        return QueueError::Reset(name.clone());
    }
    error
}

fn turns_in_store(config: Arc<Config>, run: RunId) -> SharedTurns {
    Box::new(move |host, gap| {
        let config = config.clone();
        let take = async move { config.backend().take_turn(&config.name, run, host, gap).await };
        take.map(|wait| wait.unwrap_or(Some(TURN_RETRY))).boxed()
    })
}
