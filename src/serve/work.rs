//! Takes a job from wherever it stands to its end.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;

use super::attempt::{Attempt, Setback};
use super::job::{Kind, Record, Status, Task};
use super::{Event, Service, callback};
use crate::link::shorten;
use crate::queue::{Held, QueueError};
use crate::redact::redact_secrets;

const MAX_CAUSE_LENGTH: usize = 512;

/// A job fails when a process has died during this many of its attempts, since it may be the cause.
const MAX_CRASH_COUNT: u32 = 4;

pub(super) async fn see_to(
    service: Arc<Service>,
    mut held: Held<Record>,
) -> Result<Held<Record>, QueueError> {
    let record = &mut held.job.record;
    // The same server takes a job again after a store error or an eviction, which is no crash.
    if record.attempt_owner.take().is_some_and(|owner| owner != service.instance_id) {
        record.crash_count += 1;
        held.save().await?;
    }
    while !held.job.record.has_ended() {
        let attempt = match held.job.record.crash_count {
            MAX_CRASH_COUNT.. => Err(Setback::from_fatal_cause(format!(
                "the server process died during {MAX_CRASH_COUNT} attempts at this job"
            ))),
            _ => service.run_attempt(&mut held).await?,
        };
        held.give_up_slot();
        service.note(held.job.id, &mut held.job.record, attempt);
        let record = &held.job.record;
        match record.has_ended() && record.callback.is_none() {
            true => held.close().await?,
            false => held.save().await?,
        }
        if !held.job.record.has_ended() {
            tokio::time::sleep(service.settings.cooldown).await;
        }
    }
    held.give_up_slot();
    if held.job.record.kind() != Kind::Capture {
        held.drop_input().await?;
    }
    callback::deliver(&service, &mut held).await.map(|()| held)
}

impl Service {
    /// Runs one attempt, during which the stored record names this server as its owner.
    ///
    /// At shutdown it clears the owner and never returns, so the job stays open for the next server.
    async fn run_attempt(&self, held: &mut Held<Record>) -> Attempt {
        // Last attempts run one at a time, so that a job which kills the process fails alone.
        let is_last_attempt = held.job.record.crash_count + 1 == MAX_CRASH_COUNT;
        if is_last_attempt {
            held.give_up_slot();
        }
        let _isolation =
            OptionFuture::from(is_last_attempt.then(|| self.last_attempt_lock.lock())).await;
        held.take_slot().await;
        let tracker_token = self.running_attempts.token();
        if !self.shutdown.is_cancelled() {
            let record = &mut held.job.record;
            record.retries =
                Some(record.retries.unwrap_or(0) + u32::from(record.status == Status::Retry));
            record.attempt_owner = Some(self.instance_id);
            record.set_status(Status::Started);
            held.save().await?;
            let attempt = AssertUnwindSafe(self.attempt(held)).catch_unwind();
            let result = self.shutdown.run_until_cancelled(attempt).await;
            held.job.record.attempt_owner = None;
            match result {
                Some(Ok(attempt)) => return attempt,
                Some(Err(_)) => return Ok(Err(Setback::from_fatal_cause("the attempt panicked"))),
                None => held.save().await?,
            }
        }
        drop(tracker_token);
        std::future::pending().await
    }

    fn note(&self, id: i64, record: &mut Record, attempt: Result<u16, Setback>) {
        let kind = record.kind();
        let (status, ending) = match attempt {
            Ok(page_status) => {
                (self.tell)(Event::Completed { kind, id });
                (Status::Completed, if page_status >= 400 { "404" } else { "COMPLETED" }.into())
            }
            Err(Setback { cause, detail, may_pass }) => {
                let is_final = !may_pass
                    || record.retries >= Some(self.settings.retries)
                    || matches!(record.task, Task::Eager { .. });
                let cause = redact_secrets(&cause).into_owned();
                let whole = detail.map_or(cause.clone(), |detail| format!("{cause}: {detail}"));
                (self.tell)(Event::Failed { kind, id, cause: &redact_secrets(&whole), is_final });
                (
                    if is_final { Status::Failure } else { Status::Retry },
                    shorten(&cause, MAX_CAUSE_LENGTH).into(),
                )
            }
        };
        record.ending = Some(ending);
        record.set_status(status);
    }
}
