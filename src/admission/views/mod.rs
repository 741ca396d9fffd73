//! Keeps views of content from multiplying: sort orders, filters, diffs, revisions and reply links.
//!
//! A view is checked once where a content page links to it. The views that a view links to are
//! followed only if it is *productive*: it links to a new content URL, or shows new text. Views are
//! visited a level after their page, so that the content which they repeat is known by then.
//!
//! `query` and `shape` read one URL, `facets` and `relation` compare it with others, and `sampling`
//! handles the links that no URL alone can settle.

mod facets;
mod query;
mod relation;
mod sampling;
mod shape;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use url::Url;

use super::recent_set::RecentSet;
use super::sketch::{SENTENCE_WEIGHT, get_feature_weight};
use super::{NewLink, Priority, VisitedPage};
use crate::link::{SkipReason, UrlKey};
use query::ParameterKind::{Paging, Presentation};
pub(crate) use query::get_page_identity;
use query::has_return_parameter;
use relation::{LinkClassifier, Relation};
use sampling::{Sample, Sampler};
use shape::UrlShape;

#[derive(Default)]
pub(super) struct ViewPolicy {
    classifier: LinkClassifier,
    sampler: Sampler,
    text_features: RecentSet,
    /// A start page is indexable, so `noindex,nofollow` tells pages of this site apart.
    trusts_robots_meta: bool,
    /// The queued URLs whose relation to their referrer matters at their visit.
    queued: HashMap<UrlKey, Relation>,
}

/// What a visited page has turned out to be.
struct Page {
    section: u64,
    /// It shows nothing of its own.
    is_view: bool,
    /// It is a view, or its URL could be one.
    is_variant: bool,
    /// It is a by-product of another page. None of its links is followed.
    is_auxiliary: bool,
    /// It says `noindex,nofollow` on a site that does not say so everywhere.
    is_unindexed: bool,
    /// Its query adds one parameter to a known URL.
    is_refinement: bool,
    has_query: bool,
    is_dated: bool,
    has_own_text: bool,
    has_new_content_url: bool,
    is_productive: bool,
}

/// Whether the redirects of a view, which end at `url`, end at a view.
pub(crate) fn is_view_redirect(url: &Url) -> bool {
    url.query().is_some() || UrlShape::new(url).is_auxiliary()
}

impl ViewPolicy {
    /// Marks the views among `links`, and skips those that `visit` does not justify. Returns whether
    /// the page of `visit` is a view.
    pub fn observe_visit(
        &mut self,
        visit: &VisitedPage<'_>,
        links: &mut [NewLink],
        is_known: &dyn Fn(&str) -> bool,
    ) -> bool {
        let Ok(url) = Url::parse(visit.url) else { return visit.is_view };
        let shape = UrlShape::new(&url);
        if visit.is_start && visit.outcome.redirects.is_empty() {
            self.trusts_robots_meta |= !visit.is_unindexed;
            self.classifier.ignores_auxiliary |= shape.is_auxiliary();
        }
        let queued_as = self.queued.remove(&UrlKey::of(visit.url));
        let relations = self.classifier.classify_links(&shape, queued_as, links, is_known);
        let page =
            self.assess_page(visit, &shape, queued_as, relations.contains(&Relation::Content));

        let is_content = visit.is_page && !page.is_view && !page.is_unindexed;
        self.sampler.observe_visit(
            visit.url,
            page.is_productive || !page.is_view,
            is_content,
            visit.outcome.opens(),
        );
        if is_content {
            self.sampler.observe_content(page.section, visit.links);
        }
        for (link, relation) in links.iter_mut().zip(relations) {
            match page.admits(link, relation) {
                true => self.admit_link(link, relation, &page),
                false => link.skip_reason = Some(SkipReason::View),
            }
        }
        page.is_view
    }

    /// Whether the queued `url` is of a kind that has proved worthless. It is then forgotten.
    pub fn take_redundant(&mut self, url: &str) -> bool {
        self.sampler.take_redundant(url)
    }

    fn assess_page(
        &mut self,
        visit: &VisitedPage<'_>,
        shape: &UrlShape,
        queued_as: Option<Relation>,
        has_new_content_url: bool,
    ) -> Page {
        let is_refinement = queued_as == Some(Relation::Refinement);
        let is_unindexed = visit.is_unindexed && self.trusts_robots_meta && !visit.is_start;
        let is_auxiliary = visit.is_view
            && (self.classifier.is_auxiliary(shape)
                || is_unindexed && queued_as == Some(Relation::Tool));
        // An old revision must not make the text of the current one look known.
        let sketch = visit.sketch.filter(|_| !is_auxiliary);
        let new_text_weight = sketch.map_or(0, |sketch| {
            let features = sketch.text_features.iter().copied();
            features
                .filter(|&feature| self.text_features.insert(feature.into()))
                .map(get_feature_weight)
                .sum()
        });
        // A filter's label weighs less than one sentence.
        let has_own_text = new_text_weight >= SENTENCE_WEIGHT;
        let is_view = match is_refinement {
            true => visit.is_page && new_text_weight == 0,
            false => visit.is_view && (is_unindexed || !has_own_text),
        };
        let has_view_parameter = shape.has_kind(Paging) || shape.has_kind(Presentation);
        Page {
            section: shape.get_section_hash(),
            is_view,
            is_variant: !visit.is_start && (is_view || is_refinement || has_view_parameter),
            is_auxiliary,
            is_unindexed,
            is_refinement,
            has_own_text,
            has_query: shape.has_query() && !visit.is_start,
            is_dated: shape.is_dated(),
            has_new_content_url,
            is_productive: has_new_content_url || has_own_text && !is_unindexed,
        }
    }

    fn admit_link(&mut self, link: &mut NewLink, relation: Relation, page: &Page) {
        if !link.is_traversed {
            return;
        }
        let url = link.url.as_str();
        link.is_view = match relation {
            Relation::Content | Relation::Resource | Relation::Refinement => false,
            Relation::Pagination | Relation::FilteredPagination => page.is_view,
            _ => true,
        };
        let get_section = || UrlShape::new(&link.url).get_section_hash();
        let sample = match relation {
            Relation::Combination => Some(Sample::Combination(get_section())),
            Relation::Refinement if page.is_view && !page.is_unindexed => {
                Some(Sample::Combination(get_section()))
            }
            Relation::Content | Relation::Refinement if page.is_unindexed => {
                Some(Sample::BehindNofollow(get_section()))
            }
            Relation::Resource if page.is_unindexed && link.url.query().is_some() => {
                Some(Sample::NofollowResource(page.section))
            }
            Relation::Tool if has_return_parameter(&link.url) => {
                Some(Sample::ReturnLink(get_page_identity(url)))
            }
            _ => None,
        };
        sample.into_iter().for_each(|sample| self.sampler.add_sample(url, sample));
        if matches!(relation, Relation::Refinement | Relation::Tool | Relation::Combination) {
            self.queued.insert(UrlKey::of(url), relation);
        }
        let is_pagination = matches!(relation, Relation::Pagination | Relation::FilteredPagination);
        if sample.is_some() || relation == Relation::Refinement || link.is_view && !is_pagination {
            link.priority = Priority::Deferred;
        }
    }
}

impl Page {
    /// Whether `link`, which has this `relation` to it, is followed.
    fn admits(&self, link: &NewLink, relation: Relation) -> bool {
        use Relation::*;
        match relation {
            _ if self.is_auxiliary => false,
            // A generated resource, such as a counter, may have a new URL in each view.
            Resource if self.is_view && link.url.query().is_some() => self.is_productive,
            Content | Resource => true,
            Export => !self.is_view && (self.has_own_text || !self.is_dated),
            Pagination | FilteredPagination if self.is_unindexed => {
                self.has_new_content_url || self.has_own_text
            }
            Pagination => true,
            // A selector may list nothing until a second choice is made, so those are sampled.
            Refinement | Combination if self.is_refinement && !self.is_unindexed => true,
            FilteredPagination | Refinement => self.is_productive || !self.is_view,
            _ if self.is_unindexed => false,
            PagingCombination => self.has_new_content_url || !self.is_variant,
            Auxiliary | Tool => !self.is_view,
            Combination if self.has_query => self.is_productive,
            Presentation | Combination => self.is_productive || !self.is_variant,
        }
    }
}
