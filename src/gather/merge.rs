//! Picks one sighting for each event, among those of all pages. No I/O.

use foldhash::{HashMap, HashSet};
use jiff::civil::Date;

use super::keys::{Place, has_words_of};
use super::sighting::Sighting;

/// So many days, on however many pages, are a series and no leftovers of a move.
const DAYS_OF_A_SERIES: usize = 3;

/// Past this many events of one name and day, the rest are compared only at the very same place.
const NAMESAKES: usize = 256;

pub(super) fn one_for_each_event(mut sightings: Vec<Sighting>) -> Vec<Sighting> {
    settle_homes(&mut sightings);
    sightings.sort_by_key(|sighting| (sighting.home, sighting.name, !sighting.is_on_own_page()));
    let mut candidates: Vec<_> =
        sightings.chunk_by(|a, b| a.home == b.home).flat_map(under_own_page).collect();
    drop(sightings);
    candidates.sort_by_key(Sighting::rank);

    let mut events = without_repeats(candidates);
    // A list may still have the date from which an event says that it has moved.
    let left = |event: &Sighting| {
        let previous =
            event.previous_start.as_ref().filter(|previous| previous.day != event.start.day)?;
        Some((event.home, event.name, previous.day))
    };
    let left: HashSet<_> = events.iter().filter_map(left).collect();
    events.retain(|event| {
        event.is_on_own_page() || !left.contains(&(event.home, event.name, event.start.day))
    });
    events.sort_by_key(|event| {
        (event.start.day, event.start.time, event.name, event.home, event.origin)
    });
    events
}

/// Keeps the first sighting of each event.
fn without_repeats(sightings: Vec<Sighting>) -> Vec<Sighting> {
    let mut events = HashMap::<(u64, Date, Option<Place>), Vec<Sighting>>::default();
    for sighting in sightings {
        let (name, day) = (sighting.name, sighting.start.day);
        // In another offset it may be another day.
        let days = [day.yesterday(), Ok(day), day.tomorrow()].into_iter().flatten();
        let at_its_place = (name, day, Some(sighting.place.clone()));
        let groups = days.map(|day| (name, day, None)).chain([at_its_place.clone()]);
        let mut namesakes = groups
            .filter_map(|key| events.get(&key))
            .flat_map(|group| group.iter().take(NAMESAKES));
        if !namesakes.any(|kept| is_same_event(kept, &sighting)) {
            let is_crowded =
                events.get(&(name, day, None)).is_some_and(|group| group.len() >= NAMESAKES);
            events
                .entry(if is_crowded { at_its_place } else { (name, day, None) })
                .or_default()
                .push(sighting);
        }
    }
    events.into_values().flatten().collect()
}

/// A page to which lists point for an event is its own page, though it points on to a ticket shop.
fn settle_homes(sightings: &mut [Sighting]) {
    let homes = |are_own: bool| -> HashSet<_> {
        let of_kind = sightings.iter().filter(|sighting| sighting.is_on_own_page() == are_own);
        of_kind.map(|sighting| (sighting.home, sighting.name)).collect()
    };
    let (confirmed, pointed_to) = (homes(true), homes(false));
    for sighting in sightings {
        if pointed_to.contains(&(sighting.page, sighting.name))
            && !confirmed.contains(&(sighting.home, sighting.name))
        {
            sighting.home = sighting.page;
        }
    }
}

/// The sightings with one home, without those of other pages for which that page speaks itself.
fn under_own_page(of_home: &[Sighting]) -> Vec<Sighting> {
    let names: Vec<_> = of_home.chunk_by(|a, b| a.name == b.name).collect();
    let own: Vec<_> = of_home.iter().filter(|sighting| sighting.is_on_own_page()).collect();
    let mut names_by_page_and_day = HashMap::<_, HashSet<_>>::default();
    for listed in of_home {
        let key = (listed.origin.0, listed.start.day);
        names_by_page_and_day.entry(key).or_default().insert(listed.name);
    }
    // Lists spell a name in their own ways. But an act may well begin on its festival's first day,
    // and several events of one day, or those in another venue, are not the page's own.
    let is_respelt = |listed: &Sighting| {
        let [only] = own[..] else { return false };
        let is_other_spelling = || {
            only.place.may_be(&listed.place)
                && (names.len() == 2
                    || only.start.time.is_some() && has_words_of(&listed.title, &only.title))
        };
        only.start.agrees_with(&listed.start)
            && !only.is_long
            && names_by_page_and_day[&(listed.origin.0, listed.start.day)].len() == 1
            && !only.has_other_venue(listed)
            && (has_words_of(&only.title, &listed.title) || is_other_spelling())
    };
    let mut kept = Vec::new();
    for namesakes in &names {
        let (own, listed) = namesakes.split_at(namesakes.partition_point(Sighting::is_on_own_page));
        kept.extend_from_slice(own);
        if own.is_empty() {
            kept.extend(listed.iter().filter(|listed| !is_respelt(listed)).cloned());
        } else if shows_only_the_next(own, listed) {
            kept.extend(listed.iter().filter(|listed| !is_among(own, listed)).cloned());
        }
    }
    let is_alone = kept.iter().all(|sighting| sighting.name == kept[0].name);
    kept.iter_mut().for_each(|sighting| sighting.is_alone_at_home = is_alone);
    kept
}

fn is_among(others: &[Sighting], sighting: &Sighting) -> bool {
    others.iter().any(|other| other.start.agrees_with(&sighting.start))
}

/// Whether a series' own page has one day of it, and the lists have the rest.
fn shows_only_the_next(own: &[Sighting], listed: &[Sighting]) -> bool {
    let mut by_page = HashMap::<_, HashSet<_>>::default();
    for sighting in listed {
        by_page.entry(sighting.page).or_default().insert((sighting.start.day, sighting.start.time));
    }
    let days: HashSet<_> = listed.iter().map(|sighting| sighting.start.day).collect();
    let is_listed_with_others =
        is_among(listed, &own[0]) && by_page.values().any(|starts| starts.len() > 1);
    own.iter().all(|sighting| sighting.start.day == own[0].start.day && !sighting.is_long)
        && (days.len() >= DAYS_OF_A_SERIES || is_listed_with_others)
}

/// For two of one name.
fn is_same_event(a: &Sighting, b: &Sighting) -> bool {
    let is_at_one_place = || match a.home == b.home {
        true => a.place.may_be(&b.place) || a.is_alone_at_home && a.place.has_name_of(&b.place),
        // With a page each, they must surely be.
        false
            if a.stands_alone()
                && b.stands_alone()
                && (a.names_home && b.names_home || a.place.is_known() && b.place.is_known()) =>
        {
            a.place.has_name_of(&b.place) && a.place.may_be(&b.place)
        }
        false => a.place.may_be(&b.place),
    };
    a.start.agrees_with(&b.start) && is_at_one_place() && !a.has_other_venue(b)
}
