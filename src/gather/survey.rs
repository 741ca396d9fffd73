//! The first pass over a crawl's visits. It keeps little of each record. No I/O.

use foldhash::HashMap;

use super::harvest::first_of;
use super::keys::{address, name_key};
use super::sighting::Sighting;
use super::{Harvest, PageNote, Plain};
use crate::events::Status;
use crate::link::digest;
use crate::store::{Note, NoteKind, Visit};

/// Notes are sorted and cut when this many have piled up.
const NOTES_AT_ONCE: usize = 10_000;

#[derive(Default)]
pub(super) struct Survey {
    sightings: Vec<Sighting>,
    plain: Vec<Plain>,
    /// Where addresses redirect.
    forwards: HashMap<u64, u64>,
    /// By address and name, what a page says of its event in a record that lacks a start.
    statuses: HashMap<(u64, u64), Status>,
    harvest: Harvest,
}

impl Survey {
    pub fn add(&mut self, visit: Visit) {
        let first = self.sightings.len();
        for (index, record) in visit.records.iter().enumerate() {
            match Sighting::of(record, &visit.url, index) {
                Some(sighting) => self.sightings.push(sighting),
                None => self.plain.push(Plain::new((digest(&visit.url), index), record)),
            }
        }
        let crowd = self.sightings.len() - first;
        self.sightings[first..].iter_mut().for_each(|sighting| sighting.crowd = crowd);
        self.forwards
            .extend(visit.outcome.final_url().map(|to| (address(&visit.url), address(to))));

        // An error page or a refused page says nothing of whether the inspectors work.
        let has_failed = visit.has_note(NoteKind::Error);
        let is_read = visit.notes.is_some() && visit.outcome.opens() && !visit.has_error();
        self.harvest.inspected += usize::from(is_read || has_failed);
        self.harvest.failed += usize::from(has_failed);
        visit.notes.into_iter().flatten().for_each(|note| self.add_note(note, &visit.url));
    }

    fn add_note(&mut self, Note { kind, message, record }: Note, page: &str) {
        // An event that is put off often loses its date.
        if let Some(record) = record
            && let (Some(name), Some(status)) =
                (record["name"].as_str(), record["eventStatus"].as_str())
            && Status::parse(status) != Status::Scheduled
        {
            self.statuses.insert((address(page), name_key(name)), Status::parse(status));
        }
        let Harvest { left_out, note_count, notes, .. } = &mut self.harvest;
        *left_out += usize::from(kind == NoteKind::LeftOut);
        *note_count += 1;
        notes.push(PageNote { kind, page: page.into(), message });
        if notes.len() == NOTES_AT_ONCE {
            *notes = first_of(std::mem::take(notes));
        }
    }

    pub fn finish(mut self) -> (Vec<Sighting>, Vec<Plain>, Harvest) {
        for sighting in self.sightings.iter_mut().filter(|sighting| !sighting.is_on_own_page()) {
            sighting.home = self.forwards.get(&sighting.home).copied().unwrap_or(sighting.home);
            sighting.overruled = self.statuses.get(&(sighting.home, sighting.name)).copied();
        }
        self.harvest.notes = first_of(self.harvest.notes);
        (self.sightings, self.plain, self.harvest)
    }
}
