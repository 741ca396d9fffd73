//! Finds what each event was in the list so far, so that it keeps its UID when it changes. No I/O.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::harvest::first_of;
use super::sighting::Sighting;
use super::{Changes, EventName, Harvest};
use crate::link::digest;

/// An event of the list.
#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub uid: String,
    /// Grows with each change.
    pub sequence: u64,
    pub modified: Timestamp,
    pub sighting: Sighting,
}

#[derive(Default)]
pub(super) struct Descent {
    pub to_write: Vec<Known>,
    pub removed: Vec<Known>,
    /// For each event that is new, the digest of its page's URL.
    pub added_pages: Vec<u64>,
}

/// How many events of one list have each home, each anchor and name, and each name.
struct Census(HashMap<(Option<u64>, Option<u64>), usize>);

impl Census {
    fn of<'a>(events: impl Iterator<Item = &'a Sighting>) -> Self {
        let mut counts = HashMap::default();
        for event in events {
            let name = Some(event.name);
            for key in [(Some(event.home), None), (Some(event.anchor()), name), (None, name)] {
                *counts.entry(key).or_default() += 1;
            }
        }
        Self(counts)
    }

    fn has_home_to_itself(&self, event: &Sighting) -> bool {
        self.0[&(Some(event.home), None)] == 1
    }

    fn is_series(&self, event: &Sighting) -> bool {
        self.0[&(Some(event.anchor()), Some(event.name))] > 1
    }

    /// Whether it gives no URL, and no other event has its name.
    fn is_known_by_name(&self, event: &Sighting) -> bool {
        !event.names_home && self.0[&(None, Some(event.name))] == 1
    }
}

/// The run in which changes are seen.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub run_number: u64,
    pub at: Timestamp,
}

/// Also counts the events into `harvest`.
pub(super) fn trace(
    mut old: Vec<Known>,
    mut new: Vec<Sighting>,
    seen: Seen,
    harvest: &mut Harvest,
) -> Descent {
    let now = seen.at;
    // One that comes back must not have a lower number than when it went.
    let sequence = seen.run_number - 1;
    let (total, census) = (new.len(), Census::of(new.iter()));
    let mut taken: HashSet<_> = old.iter().map(|known| known.uid.clone()).collect();
    let (mut descent, mut added, mut changed) = (Descent::default(), Vec::new(), Vec::new());

    for (mut known, sighting) in pair_up(&mut old, &mut new, &census, now) {
        let is_news =
            (known.sighting.news, known.sighting.overruled) != (sighting.news, sighting.overruled);
        if known.sighting != sighting {
            known.sighting = sighting;
            if is_news {
                (known.sequence, known.modified) = (known.sequence + 1, now);
                changed.push(known.name());
            }
            descent.to_write.push(known);
        }
    }
    for sighting in new {
        let known = Known {
            uid: new_uid(&sighting, &census, &mut taken),
            sequence,
            modified: now,
            sighting,
        };
        added.push(known.name());
        descent.added_pages.push(known.sighting.origin.0);
        descent.to_write.push(known);
    }
    harvest.events =
        Changes { total, added: added.len(), changed: changed.len(), removed: old.len() };
    (harvest.added, harvest.changed) = (first_of(added), first_of(changed));
    harvest.removed = first_of(old.iter().map(Known::name).collect());
    descent.removed = old;
    descent
}

/// Takes the pairs out of the two lists, the surest first.
fn pair_up(
    old: &mut Vec<Known>,
    new: &mut Vec<Sighting>,
    of_new: &Census,
    now: Timestamp,
) -> Vec<(Known, Sighting)> {
    old.sort_by_cached_key(|known| {
        (known.sighting.start.day, known.sighting.start.time, known.uid.clone())
    });
    let of_old = &Census::of(old.iter().map(|known| &known.sighting));
    let today = Offset::UTC.to_datetime(now).date();
    let is_over = |event: &Sighting| {
        event.start.instant().map_or(event.start.day <= today, |start| start <= now)
    };
    let mut pairs = Vec::new();
    // `key` is also told whether the event is of the old list.
    let mut by = |key: &dyn Fn(&Sighting, &Census, bool) -> Option<u64>| {
        pairs.extend(pair_off(
            old,
            new,
            |known| key(&known.sighting, of_old, true),
            |event| key(event, of_new, false),
        ));
    };
    by(&|event, _, _| key((event.home, event.name, &event.start, &event.place)));
    // It has another address, another place, or another time of day.
    by(&|event, _, _| key((event.name, &event.start, &event.place)));
    by(&|event, _, _| key((event.anchor(), event.name, &event.start)));
    by(&|event, _, _| key((event.anchor(), event.name, event.start.day)));
    // It has got a page of its own, or has lost that, and its details with it.
    for had_page in [false, true] {
        by(&|event, _, is_old| {
            key((event.name, event.start.day))
                .filter(|_| event.has_own_page() == (had_page == is_old))
        });
    }
    // It says from where it has moved.
    by(&|event, _, is_old| {
        let start = if is_old { &event.start } else { event.previous_start.as_ref()? };
        key((event.anchor(), event.name, start.day))
    });
    // It has moved. But where a past date is dropped and a new one added, that is the next of a series.
    by(&|event, census, is_old| {
        let may_recur = census.is_series(event) || event.anchor() == event.site;
        key((event.anchor(), event.name)).filter(|_| !(is_old && may_recur && is_over(event)))
    });
    by(&|event, census, is_old| {
        key(event.name).filter(|_| census.is_known_by_name(event) && !(is_old && is_over(event)))
    });
    // It has another name: in its own slot of a programme, or on a page of its own.
    by(&|event, _, _| {
        let has_slot = event.start.time.is_some() && event.place.is_known();
        key((event.home, &event.start, &event.place)).filter(|_| has_slot || event.is_alone_at_home)
    });
    by(&|event, census, _| key(event.home).filter(|_| census.has_home_to_itself(event)));
    pairs
}

fn key(parts: impl Hash) -> Option<u64> {
    Some(FixedState::default().hash_one(parts))
}

/// Made from as little as tells it apart, so that another store gives the same UID also after a move.
fn new_uid(event: &Sighting, census: &Census, taken: &mut HashSet<String>) -> String {
    let (anchor, name) = (event.anchor(), event.name);
    let basis = if census.is_series(event) {
        format!("{anchor} {name} {} {}", event.start, json!(event.place))
    } else if census.is_known_by_name(event) {
        format!("{} {name}", event.site)
    } else if census.has_home_to_itself(event) {
        anchor.to_string()
    } else {
        format!("{anchor} {name}")
    };
    let mut uids = (0_u32..)
        .map(|attempt| format!("{:016x}@webtraverser", digest(format!("{basis} {attempt}"))));
    uids.find(|uid| taken.insert(uid.clone())).expect("there is no end to them")
}

impl Known {
    /// Adds to the event's record what its page could not say.
    pub fn complete(&self, record: &mut Map<String, Value>, page: &str) {
        let Self { uid, sequence, modified, sighting } = self;
        record.extend(sighting.overruled.map(|status| ("eventStatus".into(), json!(status))));
        if record.get("url").is_none_or(Value::is_null) {
            record.insert("url".into(), page.into());
        }
        let added =
            [("uid", json!(uid)), ("sequence", json!(sequence)), ("dateModified", json!(modified))];
        record.extend(added.map(|(name, value)| (name.into(), value)));
    }

    fn name(&self) -> EventName {
        EventName {
            start_date: self.sighting.start.to_string(),
            name: self.sighting.title.clone(),
            uid: self.uid.clone(),
        }
    }
}

/// Takes out of two lists the items that have the same key, each with the first such of the other.
pub(super) fn pair_off<A, B, K: Hash + Eq>(
    first: &mut Vec<A>,
    second: &mut Vec<B>,
    key_of_first: impl Fn(&A) -> Option<K>,
    key_of_second: impl Fn(&B) -> Option<K>,
) -> Vec<(A, B)> {
    let mut waiting = HashMap::<K, VecDeque<usize>>::default();
    for (index, key) in
        first.iter().enumerate().filter_map(|(index, item)| Some((index, key_of_first(item)?)))
    {
        waiting.entry(key).or_default().push_back(index);
    }
    let (mut unpaired, mut pairs): (Vec<_>, _) = (first.drain(..).map(Some).collect(), Vec::new());
    for item in std::mem::take(second) {
        let partner = key_of_second(&item).and_then(|key| waiting.get_mut(&key)?.pop_front());
        match partner.and_then(|index| unpaired[index].take()) {
            Some(partner) => pairs.push((partner, item)),
            None => second.push(item),
        }
    }
    first.extend(unpaired.into_iter().flatten());
    pairs
}
