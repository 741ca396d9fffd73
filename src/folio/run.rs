//! The one task that owns a run: it takes pages and answers as they come, and writes what is finished.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::batch::BatchFile;
use super::catalogue::{Cursor, Page, PageRecord, Reader, Record};
use super::finding::{Finding, OK};
use super::ledger::{Ledger, State};
use super::rota::{Doubt, Rota};
use super::{Event, FolioError, Observer, Result, Settings, Skip, Tally, batch};
use crate::check::{Answer, Backlog, Checker, Done, Driver, Request, Source};
use crate::fetch::{FetchSettings, Look, Stage};
use crate::link::{Outcome, Reason, host_of};
use crate::redact::redact_secrets;
use crate::task::unwind;

/// The most work that a crash can undo.
const TICK: Duration = Duration::from_millis(100);

/// Tests the catalogue's links and writes a file for each batch. It resumes an unfinished run.
///
/// It waits for the disk on the task that runs it, for milliseconds at a time, and for some seconds
/// while it sorts a million ids.
pub async fn run(
    settings: &Settings,
    observer: impl Fn(Event<'_>) + Send + Sync + 'static,
    cancellation: &CancellationToken,
) -> Result<Tally> {
    if settings.end.is_some_and(|end| end <= settings.start) {
        return Err(FolioError::Offsets);
    }
    let (checker, tell) = (checker(settings)?, Arc::new(observer) as Observer);
    let folder = &settings.output_dir;
    std::fs::create_dir_all(folder).map_err(FolioError::file(folder))?;
    let path = folder.join(format!("folio_progress_{}.db", settings.start));
    let mut ledger = Ledger::open(&path, beginning(settings), settings.fresh)?;
    let opened = cancellation.run_until_cancelled(open_reader(settings, &mut ledger, &tell)).await;
    let mut run = Run { settings, ledger, rota: Rota::new(settings.fetch.delay)?, tell };
    let ended = match opened.unwrap_or(Err(FolioError::Cancelled)) {
        Ok(reader) => run.work(reader, &checker, cancellation).await,
        Err(error) => Err(error),
    };
    let tally = run.ledger.state.tally.clone();
    let leftovers = batch::leftovers(settings, run.ledger.state.cursor.position);
    if ended.is_ok() && !leftovers.is_empty() {
        (run.tell)(Event::Leftovers(&leftovers));
    }
    if ended.is_ok() || run.ledger.is_blank().unwrap_or(false) {
        run.ledger.remove()?;
    }
    ended.map(|()| tally)
}

fn checker(settings: &Settings) -> Result<Checker> {
    let Settings { max_crawl_delay, fetch, .. } = settings.clone();
    let fetch = FetchSettings { max_crawl_delay, ..fetch };
    let builder = Checker::builder().method(Method::GET).configure(|usual| *usual = fetch);
    Ok(builder.build_for(Source::Catalogue)?)
}

fn host(url: &str) -> String {
    Url::parse(url).map(|url| host_of(&url).into()).unwrap_or_default()
}

fn beginning(settings: &Settings) -> State {
    State {
        terms: settings.terms(),
        begun: Timestamp::now(),
        cursor: Cursor::at(settings.start),
        tally: Tally::default(),
    }
}

/// `None` if all has been read, so that FOLIO is not needed.
async fn open_reader(
    settings: &Settings,
    ledger: &mut Ledger,
    tell: &Observer,
) -> Result<Option<Reader>> {
    let State { terms, begun, cursor, tally } = ledger.state.clone();
    let has_other_terms = terms != settings.terms();
    let cursor = if has_other_terms { Cursor::at(settings.start) } else { cursor };
    let reader = match cursor.is_at_end {
        true => None,
        false => Some(Reader::open(settings, cursor, tell).await?),
    };
    if has_other_terms || reader.as_ref().is_some_and(Reader::has_lost_its_place) {
        ledger.restart(beginning(settings))?;
        tell(Event::ReadingAgain);
    } else if tally.records > 0 {
        tell(Event::Resumed { begun });
    }
    Ok(reader)
}

struct Run<'a> {
    settings: &'a Settings,
    ledger: Ledger,
    rota: Rota,
    tell: Observer,
}

impl Run<'_> {
    async fn work(
        &mut self,
        reader: Option<Reader>,
        checker: &Checker,
        cancellation: &CancellationToken,
    ) -> Result<()> {
        self.ledger.each_untested(|id, url| self.rota.add(&host(url), id, url))?;
        // Without them, a resumed run that has only dead hosts left would look like an outage.
        self.ledger.scan_answered_urls(|_, url| {
            Url::parse(url).iter().for_each(|url| checker.outage_detector().record_response(url));
            Ok(())
        })?;
        let (sender, mut pages) = mpsc::channel(4);
        let mut reading =
            reader.map(|reader| AbortOnDropHandle::new(tokio::spawn(reader.read(sender))));
        let (mut driver, mut ticks) = (Driver::new(checker), interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut read, mut is_idle) = (Ok(()), false);
        while reading.is_some() || self.ledger.state.tally.tested < self.ledger.state.tally.urls {
            tokio::select! {
                () = cancellation.cancelled() => return self.save().and(Err(FolioError::Cancelled)),
                page = pages.recv(), if reading.is_some() => match page {
                    Some(page) => self.take_page(page)?,
                    None => if let Some(reading) = reading.take() {
                        read = unwind(reading.await);
                        self.tell_end_of_reading(&read)?;
                    },
                },
                done = driver.next(&mut self.rota), if !is_idle => match done? {
                    Some(done) => self.take_answer(done)?,
                    None => is_idle = true,
                },
                _ = ticks.tick() => {
                    self.save()?;
                    self.rota.wake(is_idle && reading.is_none())?;
                    (self.tell)(Event::Progress(&self.ledger.state.tally));
                }
            }
            is_idle &= !self.rota.has_lane();
        }
        self.save().and(read)
    }

    fn tell_end_of_reading(&self, read: &Result<()>) -> Result<()> {
        let tally = &self.ledger.state.tally;
        match read {
            Ok(()) => (self.tell)(Event::Read { longest_wait: self.rota.longest_wait()?.as_ref() }),
            Err(error) if tally.tested < tally.urls => (self.tell)(Event::ReadingFailed(error)),
            Err(_) => {}
        }
        Ok(())
    }

    fn take_page(&mut self, Page { first, records, cursor }: Page) -> Result<()> {
        for (position, PageRecord { links, exclusive_hrid }) in (first..).zip(records) {
            let batch = self.settings.batch_of(position);
            if position == batch {
                self.ledger.add_batch(batch)?;
            }
            if let Some(hrid) = exclusive_hrid {
                let is_complete = match &links {
                    Ok(record) => record.urls.iter().all(|url| self.settings.lists.admit(url)),
                    Err(skip) => !matches!(skip, Skip::Unparsed | Skip::Excluded),
                };
                self.ledger.add_record(&hrid, is_complete)?;
            }
            let tally = &mut self.ledger.state.tally;
            tally.records += 1;
            match links {
                Ok(Record { hrid, urls }) => {
                    urls.iter().try_for_each(|url| self.take_link(batch, &hrid, url))?
                }
                Err(skip) => *tally.skipped.entry(skip).or_default() += 1,
            }
        }
        self.ledger.state.cursor = cursor;
        Ok(())
    }

    fn take_link(&mut self, batch: u64, hrid: &str, given: &str) -> Result<()> {
        let tally = &mut self.ledger.state.tally;
        tally.links += 1;
        if !self.settings.lists.admit(given) {
            tally.filtered += 1;
            return Ok(());
        }
        let target = Request::new(given).target();
        let url = target.as_ref().map_or(given, |url| url.as_str());
        let Some(id) = self.ledger.add_link(batch, hrid, given, url)? else { return Ok(()) };
        match target {
            Ok(url) => self.rota.add(host_of(&url), id, url.as_str()),
            Err(problem) => {
                self.settle(id, given, &Outcome { problem: Some(problem), ..Outcome::default() })
            }
        }
    }

    fn take_answer(&mut self, Done { lane, id, answer }: Done<i64>) -> Result<()> {
        let (request, look) = self.rota.take_back(id);
        let Answer { info, failed_at, is_provisional, .. } = answer;
        let reason = info.outcome.reason();
        if reason == Some(Reason::NetworkDown) {
            return self.rota.doubt(lane, id, request.url(), Doubt::Outage);
        }
        // Unlike a list, a catalogue has the time to let such a host calm down.
        if is_provisional || look == Look::First && reason == Some(Reason::RateLimited) {
            let doubt = match failed_at {
                Some(Stage::CutOff) => Doubt::Silence,
                Some(Stage::Withheld) if reason == Some(Reason::RateLimited) => Doubt::Refused,
                _ if info
                    .outcome
                    .final_url()
                    .is_some_and(|url| host(url) != host(request.url())) =>
                {
                    Doubt::Beyond
                }
                _ if reason == Some(Reason::Timeout) => Doubt::Silence,
                _ => Doubt::Host,
            };
            return self.rota.doubt(lane, id, request.url(), doubt);
        }
        if info.outcome.status.is_some() && (look == Look::First || !info.outcome.may_pass()) {
            self.rota.answered(lane)?;
        }
        self.settle(id, request.url(), &info.outcome)
    }

    fn settle(&mut self, id: i64, url: &str, outcome: &Outcome) -> Result<()> {
        let finding = Finding::of(outcome);
        let problem = outcome.problem.as_ref().filter(|_| finding.code != OK);
        (self.tell)(Event::Tested {
            url: &redact_secrets(url),
            code: finding.code,
            cause: problem.map(|problem| redact_secrets(&problem.message)).as_deref(),
        });
        self.ledger.settle(id, &finding)
    }

    /// The findings are safe before a file shows them, and a file before its batch is forgotten.
    fn save(&mut self) -> Result<()> {
        // A run that fails before it has read anything leaves nothing behind.
        if self.ledger.state.tally.records > 0 {
            self.ledger.commit()?;
        }
        while let Some(offset) = self.ledger.ready_batch()? {
            let cursor = &self.ledger.state.cursor;
            if !cursor.is_at_end && cursor.position < offset + self.settings.batch_limit {
                break;
            }
            let BatchFile { path, row_count, kept_count } =
                batch::write(&self.ledger, offset, self.settings)?;
            let tally = &mut self.ledger.state.tally;
            tally.files += u64::from(row_count.is_some());
            tally.rows += row_count.unwrap_or(0);
            self.ledger.close_batch(offset)?;
            self.ledger.commit()?;
            let (path, tally) = (&path, &self.ledger.state.tally);
            (self.tell)(row_count.map_or(Event::FileKept { path }, |rows| Event::Written {
                path,
                rows,
                tally,
            }));
            if kept_count > 0 {
                (self.tell)(Event::RowsKept { path, count: kept_count });
            }
        }
        Ok(())
    }
}
