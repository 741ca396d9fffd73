//! The end of a crawl that has inspectors: its records, and what there is to say about them.

use anyhow::{Result, bail};
use futures_util::{StreamExt, TryStreamExt};
use webtraverser::report::{RecordFormat, harvest_lines};
use webtraverser::{Ending, Error, Harvest, NoteKind, PageNote, Record};

use super::console::Console;
use super::export;
use super::runs::{Runs, out_of_time};

/// Notes that are printed without `-v`.
const NOTES_SHOWN: usize = 10;

/// Writes the records. When the run stops short, the last good file stays.
pub fn write(runs: &Runs, ending: &Ending) -> impl Future<Output = Result<()>> + use<> {
    let Runs { destination, console, cancellation, .. } = runs;
    let (destination, console, cancellation) =
        (destination.clone(), console.clone(), cancellation.clone());
    let (traverser, run) = (ending.traverser().clone(), ending.summary().clone());
    async move {
        if run.has_results() && run.harvest.is_some() {
            tokio::select! {
                written = export::export(traverser.store(), traverser.name(), &destination, &console) => written?,
                () = out_of_time(&cancellation) => bail!(Error::Cancelled),
            };
        } else if run.is_interrupted()
            && !destination.is_file()
            && let format @ (RecordFormat::Jsonl | RecordFormat::Json) =
                destination.record_format()?
        {
            let so_far = traverser
                .records()
                .map_ok(Record::with_page)
                .err_into()
                .take_until(out_of_time(&cancellation));
            export::write(so_far, format, &destination).await?;
        }
        Ok(())
    }
}

pub fn tell_notes(harvest: &Harvest, console: &Console) {
    let shown =
        if console.verbose { harvest.notes.len() } else { harvest.notes.len().min(NOTES_SHOWN) };
    for PageNote { kind, page, message, .. } in &harvest.notes[..shown] {
        match kind {
            NoteKind::Error => console.complain(&anyhow::anyhow!("{page}: {message}")),
            NoteKind::LeftOut => console.say(format_args!("left out: {page}: {message}")),
            _ => console.say(format_args!("warning: {page}: {message}")),
        }
    }
    if harvest.note_count > shown {
        console.say(format_args!("and {} more; -v lists up to 1,000", harvest.note_count - shown));
    }
}

pub fn tell_counts(harvest: &Harvest, expects_events: bool, console: &Console) {
    if harvest.failed > 0 {
        console.say(format_args!("Pages on which an inspector failed: {}.", harvest.failed));
    }
    if harvest.left_out > 0 {
        console.say(format_args!(
            "Events left out, for lack of a name or a readable start: {}.",
            harvest.left_out
        ));
    }
    harvest_lines(harvest, expects_events).into_iter().for_each(|line| console.say(line));
}
