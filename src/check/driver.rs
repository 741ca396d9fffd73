//! Starts each request of a [`Backlog`] when it has its turn.
//!
//! An open lane has one claim on a turn, which `fetch` grants when the host is ready and a slot is
//! free. Another lane is opened only when a slot would stand empty, so a million hosts cost little.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::task::JoinSet;

use super::inquiry::{Answer, Inquiry};
use super::{Checker, Config, Request};
use crate::fetch::{Look, Slot, Socket};
use crate::task::unwind;

/// Requests that wait, in a numbered lane for each host.
pub(crate) trait Backlog {
    /// What it knows an entry by.
    type Id: Send + 'static;
    type Error;

    /// Whether [`open_lane`](Self::open_lane) has one to give.
    fn has_lane(&self) -> bool;

    /// A lane with requests. It is not given again until [`take`](Self::take) has found it empty.
    fn open_lane(&mut self) -> Option<Opening>;

    fn take(&mut self, lane: usize) -> Result<Option<Entry<Self::Id>>, Self::Error>;

    /// How many of `slots` one lane may hold, as a slow host would come to hold them all.
    fn share(&self, slots: usize) -> usize;
}

pub(crate) struct Opening {
    pub lane: usize,
    pub host: Arc<str>,
    pub socket: Socket,
}

pub(crate) struct Entry<Id> {
    pub id: Id,
    pub request: Request,
    pub look: Look,
}

pub(crate) struct Done<Id> {
    pub lane: usize,
    pub id: Id,
    pub answer: Answer,
}

/// Dropping it stops the requests.
pub(crate) struct Driver<B: Backlog> {
    config: Arc<Config>,
    open: HashMap<usize, Lane>,
    /// The lanes that may have room for another claim.
    stirred: Vec<usize>,
    share: usize,
    awaits_vacancy: bool,
    claims: FuturesUnordered<BoxFuture<'static, Granted<B::Id>>>,
    jobs: JoinSet<Done<B::Id>>,
}

struct Lane {
    host: Arc<str>,
    socket: Socket,
    running: usize,
    has_claim: bool,
    is_empty: bool,
}

enum Granted<Id> {
    Turn { lane: usize, id: Id, inquiry: Inquiry, turn: Result<Option<Slot>, Box<Answer>> },
    Vacancy,
}

impl<B: Backlog> Driver<B> {
    pub fn new(Checker(config): &Checker) -> Self {
        Self {
            config: config.clone(),
            open: HashMap::default(),
            stirred: Vec::new(),
            share: 0,
            awaits_vacancy: false,
            claims: FuturesUnordered::new(),
            jobs: JoinSet::new(),
        }
    }

    /// The next answer, or `None` if nothing waits or is under way. It is safe to cancel.
    pub async fn next(&mut self, backlog: &mut B) -> Result<Option<Done<B::Id>>, B::Error> {
        loop {
            self.make_claims(backlog)?;
            tokio::select! {
                biased;
                Some(done) = self.jobs.join_next() => {
                    let done = unwind(done);
                    self.stir(done.lane, |lane| lane.running -= 1);
                    return Ok(Some(done));
                }
                Some(granted) = self.claims.next() => match granted {
                    Granted::Turn { lane, id, inquiry, turn: Ok(turn) } => {
                        self.stir(lane, |lane| (lane.has_claim, lane.running) = (false, lane.running + 1));
                        self.jobs.spawn(async move { Done { lane, id, answer: inquiry.answer(turn).await } });
                    }
                    Granted::Turn { lane, id, turn: Err(answer), .. } => {
                        self.stir(lane, |lane| lane.has_claim = false);
                        return Ok(Some(Done { lane, id, answer: *answer }));
                    }
                    Granted::Vacancy => self.fill_vacancy(backlog.open_lane()),
                },
                else => return Ok(None),
            }
        }
    }

    fn stir(&mut self, number: usize, change: impl FnOnce(&mut Lane)) {
        self.open.get_mut(&number).map(change);
        self.stirred.push(number);
    }

    fn fill_vacancy(&mut self, opening: Option<Opening>) {
        self.awaits_vacancy = false;
        let Some(Opening { lane: number, host, socket }) = opening else { return };
        let lane = Lane { host, socket, running: 0, has_claim: false, is_empty: false };
        self.open.entry(number).or_insert(lane);
        self.stir(number, |lane| lane.is_empty = false);
    }

    fn make_claims(&mut self, backlog: &mut B) -> Result<(), B::Error> {
        let slots = self.config.fetcher.settings().max_concurrent;
        loop {
            let share = backlog.share(slots);
            if std::mem::replace(&mut self.share, share) < share {
                self.stirred.extend(self.open.keys());
            }
            let Some(number) = self.stirred.pop() else { break };
            self.claim_turn(number, backlog)?;
        }
        if !self.awaits_vacancy && backlog.has_lane() {
            self.awaits_vacancy = true;
            let config = self.config.clone();
            self.claims
                .push(async move { config.fetcher.slot().map(|_| Granted::Vacancy).await }.boxed());
        }
        Ok(())
    }

    fn claim_turn(&mut self, number: usize, backlog: &mut B) -> Result<(), B::Error> {
        let Some(lane) = self.open.get_mut(&number).filter(|lane| !lane.has_claim) else {
            return Ok(());
        };
        if !lane.is_empty && lane.running < self.share {
            let entry = backlog.take(number)?;
            (lane.has_claim, lane.is_empty) = (entry.is_some(), entry.is_none());
            if let Some(Entry { id, request, look }) = entry {
                let (config, host) = (self.config.clone(), lane.host.clone());
                let inquiry = Inquiry { config, request, look, socket: lane.socket };
                self.claims.push(Box::pin(async move {
                    Granted::Turn {
                        lane: number,
                        id,
                        turn: inquiry.await_turn(&host).await,
                        inquiry,
                    }
                }));
            }
        }
        if lane.is_empty && lane.running == 0 {
            self.open.remove(&number);
        }
        Ok(())
    }
}
