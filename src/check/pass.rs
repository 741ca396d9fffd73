//! The one task that owns a list's state: every request, and then a second look at the failures.

use bytes::Bytes;
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep_until};

use super::inquiry::Answer;
use super::plan::Plan;
use super::{Checked, Checker, Done, Driver, Info};
use crate::link::{Problem, Reason, SECOND_LOOK_PAUSE};

pub(super) struct Pass {
    checker: Checker,
    plan: Plan,
    results: Sender<Checked>,
    /// The failures that may pass, and when the last was seen.
    provisional: (Vec<usize>, Instant),
}

impl Pass {
    pub fn new(checker: &Checker, plan: Plan, results: Sender<Checked>) -> Self {
        let provisional = (Vec::new(), Instant::now());
        Self { checker: checker.clone(), plan, results, provisional }
    }

    pub async fn run(mut self) {
        if let Err(error) = self.checker.validate_requests(&self.plan.requests) {
            let problem = Problem::new(Reason::LocalFailure, format!("not requested: {error}"));
            for index in 0..self.plan.requests.len() {
                self.send_result(index, self.create_refusal(index, problem.clone()), Bytes::new())
                    .await;
            }
            return;
        }
        for index in std::mem::take(&mut self.plan.refused) {
            let Err(problem) = self.plan.requests[index].target() else { continue };
            self.report(index, self.create_refusal(index, problem), Bytes::new()).await;
        }
        self.drive().await;
        let (failures, last_seen) = (std::mem::take(&mut self.provisional.0), self.provisional.1);
        if !failures.is_empty() {
            self.plan.look_again(failures);
            sleep_until(last_seen + SECOND_LOOK_PAUSE).await;
            self.drive().await;
        }
    }

    async fn drive(&mut self) {
        let mut driver = Driver::new(&self.checker);
        while let Ok(Some(Done { id, answer, .. })) = driver.next(&mut self.plan).await {
            self.finish(id, answer).await;
        }
    }

    async fn finish(&mut self, index: usize, answer: Answer) {
        let Answer { info, body, is_provisional, .. } = answer;
        if is_provisional {
            self.provisional.0.push(index);
            self.provisional.1 = Instant::now();
            return;
        }
        self.report(index, info, body).await;
    }

    /// Gives the result to its own entry, and to each twin.
    async fn report(&mut self, index: usize, info: Info, body: Bytes) {
        let entries = Vec::from_iter(std::iter::once(index).chain(self.plan.twins_of(index)));
        let copies = std::iter::repeat_n((info, body), entries.len());
        for (index, (info, body)) in entries.into_iter().zip(copies) {
            self.send_result(index, info, body).await;
        }
    }

    async fn send_result(&self, index: usize, info: Info, body: Bytes) {
        let request = self.plan.requests[index].clone();
        // When no one listens any more, this task is about to be aborted.
        self.results.send(Checked { index, request, info, body }).await.ok();
    }

    /// The result for the entry at `index`, which `problem` keeps from being requested.
    fn create_refusal(&self, index: usize, problem: Problem) -> Info {
        let method = self.plan.requests[index].own_method().unwrap_or(&self.checker.0.method);
        Answer::withheld(method.clone(), problem).info
    }
}
