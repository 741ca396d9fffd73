//! Writes a crawl's pages: lines as they are visited, and from the store whatever that leaves out.
//! So the list is whole also when the run was resumed or shared.

use std::hash::BuildHasher;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use futures_util::TryStreamExt;
use webtraverser::report::{Format, PageList};
use webtraverser::{CancellationToken, Error, Event, Summary, Traverser, Visit};

use super::console::Console;
use super::output::{Destination, Output, Reader};
use super::runs::{Runs, out_of_time};

#[derive(Clone)]
pub struct Listing {
    destination: Destination,
    cancellation: CancellationToken,
    is_scheduled: bool,
    /// A file or a JSON document has none, and is written at the end.
    printer: Option<Arc<Mutex<Printer>>>,
}

/// Prints the visits of each commit together.
struct Printer {
    output: Output,
    console: Console,
    list: PageList,
    lines: Vec<u8>,
    /// Digests of the URLs that this run has printed.
    printed: HashSet<u64>,
    state: Result<Reader>,
}

impl Listing {
    pub fn new(Runs { destination, console, cancellation, timetable, .. }: &Runs) -> Result<Self> {
        let (format, mut printer) = (destination.format()?, None);
        if !destination.is_file() && format != Format::Json {
            printer = Some(Arc::new(Mutex::new(Printer {
                output: destination.open()?,
                console: console.clone(),
                list: PageList::new(format),
                lines: Vec::new(),
                printed: HashSet::default(),
                state: Ok(Reader::Listening),
            })));
        }
        Ok(Self {
            destination: destination.clone(),
            cancellation: cancellation.clone(),
            is_scheduled: timetable.is_some(),
            printer,
        })
    }

    pub fn is_live(&self) -> bool {
        self.printer.is_some()
    }

    /// It cancels the crawl when its lines can no longer be written. A schedule outlasts a full disk.
    pub fn subscriber(&self) -> impl Fn(Event<'_>) + use<> {
        let listing = self.clone();
        move |event| {
            let Some(mut printer) = listing.printer() else { return };
            match printer.state {
                Ok(Reader::Listening) => printer.state = printer.print(event),
                Err(_) if listing.is_scheduled => printer.printed.clear(),
                _ => listing.cancellation.cancel(),
            }
        }
    }

    /// Fails, once, if a line could not be written.
    pub fn check(&self) -> Result<()> {
        let failed = self.printer().filter(|printer| printer.state.is_err());
        failed.map_or(Ok(()), |mut printer| {
            std::mem::replace(&mut printer.state, Ok(Reader::Listening)).map(drop)
        })
    }

    /// Whether the reader has closed the pipe.
    pub fn is_abandoned(&self) -> bool {
        self.printer().is_some_and(|printer| matches!(printer.state, Ok(Reader::Gone)))
    }

    /// Writes those of the run's pages that have not been printed.
    pub fn complete(self, traverser: Traverser, run: Summary) -> impl Future<Output = Result<()>> {
        let printed = self.printer().map(|mut printer| std::mem::take(&mut printer.printed));
        async move {
            if printed.as_ref().is_some_and(|printed| {
                run.is_interrupted() || printed.len() as u64 == run.tally.visited
            }) {
                return Ok(());
            }
            let (mut output, mut list) =
                (self.destination.open()?, PageList::new(self.destination.format()?));
            let (mut visits, printed) = (traverser.visits(&run), printed.unwrap_or_default());
            let write = async {
                while let Some(visit) = visits.try_next().await?
                    && (printed.contains(&digest(&visit))
                        || output.write(|out| list.write(out, &visit))? == Reader::Listening)
                {
                }
                anyhow::Ok(())
            };
            tokio::select! {
                written = write => written?,
                // A list that says it is incomplete may be cut short. Any other is left for the resume.
                () = out_of_time(&self.cancellation) => anyhow::ensure!(run.is_interrupted(), Error::Cancelled),
            }
            output.write(|out| list.finish(out, &run))?;
            output.finish()
        }
    }

    fn printer(&self) -> Option<MutexGuard<'_, Printer>> {
        Some(self.printer.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Printer {
    fn print(&mut self, event: Event<'_>) -> Result<Reader> {
        match event {
            Event::Visited(visit) if self.printed.insert(digest(visit)) => {
                self.list.write(&mut self.lines, visit)?
            }
            Event::Progress { .. } if !self.lines.is_empty() => {
                let lines = std::mem::take(&mut self.lines);
                return self.console.aside(|| {
                    self.output.write(|out| out.write_all(&lines).and_then(|()| out.flush()))
                });
            }
            Event::Finished(_) => self.printed.clear(),
            _ => {}
        }
        Ok(Reader::Listening)
    }
}

fn digest(visit: &Visit) -> u64 {
    FixedState::default().hash_one(&visit.url)
}
