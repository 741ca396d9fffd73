//! Drops queued URLs of a kind whose first samples have all been worthless.

use foldhash::HashMap;

use crate::link::{Links, TargetUrl, UrlKey};

/// After this many worthless samples in a row, the rest of their kind in a section is dropped.
const MAX_WORTHLESS_SAMPLES: u32 = 20;

/// After this many links to one target have opened, those with other return addresses are dropped.
const MAX_RETURN_LINKS: u32 = 5;

/// With this many indexable pages in a section, no template sets `noindex,nofollow` on all of it.
const MIN_INDEXABLE_PAGES: u32 = 10;

/// The most sections that are tracked. URLs in later ones are never dropped.
const MAX_SECTION_COUNT: usize = 1 << 16;

/// Why a URL is queued only as a sample. Each has the hash of its group, as a rule its section.
#[derive(Clone, Copy)]
pub(super) enum Sample {
    /// It combines filters. It is worthless if it shows nothing new.
    Combination(u64),
    /// Only `noindex,nofollow` pages link to it. It is worthless if it is no indexable page.
    BehindNofollow(u64),
    /// A generated style sheet or script that only such pages, in this section, load.
    NofollowResource(u64),
    /// It takes a visitor back to its page, as a login link does. The hash is of the rest of its URL.
    ReturnLink(u64),
}

#[derive(Clone, Copy, Default)]
struct Section {
    indexable_count: u32,
    worthless_combinations: u32,
    worthless_behind_nofollow: u32,
    return_links: u32,
}

#[derive(Default)]
pub(super) struct Sampler {
    queued: HashMap<UrlKey, Sample>,
    sections: HashMap<u64, Section>,
}

impl Sampler {
    pub fn add_sample(&mut self, url: &str, sample: Sample) {
        self.queued.insert(UrlKey::of(url), sample);
    }

    /// Records the visit of `url`, if that is a sample.
    pub fn observe_visit(
        &mut self,
        url: &str,
        is_productive: bool,
        is_indexable: bool,
        opens: bool,
    ) {
        let (streak, has_worth) = match self.queued.remove(&UrlKey::of(url)) {
            Some(Sample::Combination(section)) => (
                &mut self.sections.entry(section).or_default().worthless_combinations,
                is_productive,
            ),
            Some(Sample::BehindNofollow(section)) => (
                &mut self.sections.entry(section).or_default().worthless_behind_nofollow,
                is_indexable,
            ),
            Some(Sample::ReturnLink(target)) => {
                (&mut self.sections.entry(target).or_default().return_links, !opens)
            }
            Some(Sample::NofollowResource(_)) | None => return,
        };
        *streak = if has_worth { 0 } else { *streak + 1 };
    }

    /// Records an indexable content page in `section`. What its `links` lead to is no mere sample.
    pub fn observe_content(&mut self, section: u64, links: &Links) {
        if self.sections.len() < MAX_SECTION_COUNT {
            self.sections.entry(section).or_default();
        }
        self.sections.entry(section).and_modify(|section| section.indexable_count += 1);
        let mut targets = links.targets();
        while !self.queued.is_empty()
            && let Some(target) = targets.next()
        {
            if let TargetUrl::Resolved(url) = target.url
                && let key = UrlKey::of(url)
                && !matches!(
                    self.queued.get(&key),
                    None | Some(Sample::Combination(_) | Sample::ReturnLink(_))
                )
            {
                self.queued.remove(&key);
            }
        }
    }

    /// Whether the queued `url` is to be dropped. It is then forgotten.
    pub fn take_redundant(&mut self, url: &str) -> bool {
        if self.queued.is_empty() {
            return false;
        }
        let get_section = |hash| self.sections.get(hash).copied().unwrap_or_default();
        let is_selective = |section: Section| section.indexable_count >= MIN_INDEXABLE_PAGES;
        let key = UrlKey::of(url);
        let is_redundant = self.queued.get(&key).is_some_and(|sample| match sample {
            Sample::Combination(hash) => {
                get_section(hash).worthless_combinations >= MAX_WORTHLESS_SAMPLES
            }
            Sample::BehindNofollow(hash) => {
                let section = get_section(hash);
                is_selective(section) && section.worthless_behind_nofollow >= MAX_WORTHLESS_SAMPLES
            }
            Sample::ReturnLink(hash) => get_section(hash).return_links >= MAX_RETURN_LINKS,
            Sample::NofollowResource(hash) => is_selective(get_section(hash)),
        });
        is_redundant && self.queued.remove(&key).is_some()
    }
}
