//! Describes a page for the classifiers and for link admission.

use serde_json::Value;
use url::Url;

use crate::admission::{SketchBuilder, needs_sketch, sketch_file};
use crate::classify::{PageView, classify_page};
use crate::events::Listed;
use crate::extract::{Extracted, LinksTaken, Source};
use crate::fetch::Response;
use crate::link::{ContentSketch, LinkKind, Links, Outline, PageSignals};
use crate::store::{Role, Visit};
use crate::traverse::scope::Scope;

/// What extraction does not tell of a page's markup.
#[derive(Clone, Copy)]
pub(super) struct MarkupFacts {
    pub is_blank: bool,
    pub is_rendered: bool,
}

/// A page after extraction and inspection.
pub(super) struct PageContent<'a> {
    pub extracted: &'a Extracted,
    /// Those of `extracted`, as the inspectors have left them.
    pub links: &'a Links,
    pub records: &'a [Value],
    /// An inspector has refused it, so a lack of records proves nothing.
    pub is_refused: bool,
    pub markup: MarkupFacts,
    pub is_start: bool,
}

/// What a visit shows for comparison with other visits.
pub(super) enum Content<'a> {
    Page {
        text: &'a [u8],
        outline: &'a Outline,
    },
    /// A file that was not read, by its `Content-Length`.
    File(&'a [u8]),
    /// The same for a feed or other data, which programs generate for any URL.
    Data(&'a [u8]),
}

/// Classifies the page at `final_url`, where a request for `requested_url` has ended.
pub(super) fn classify_response(
    requested_url: &Url,
    final_url: &Url,
    page: &PageContent<'_>,
    scope: &Scope,
) -> PageSignals {
    let Extracted { anchors, text, outline, .. } = page.extracted;
    classify_page(&PageView {
        cache: Default::default(),
        requested_url,
        final_url,
        // Only a page that forwards at once, or is incomplete, has no anchors.
        forward_url: anchors.is_none().then(|| find_forward_url(page.links)).flatten(),
        is_blank: page.markup.is_blank,
        text,
        outline,
        anchors: anchors.as_ref(),
        links: page.links,
        is_traversed: &|url| url.parse().is_ok_and(|url| scope.traverses(&url)),
        has_records: page.is_refused || !page.records.is_empty(),
        has_event: page.is_refused
            || page.records.iter().any(|record| Listed::of(record).is_some()),
        is_start: page.is_start,
        is_rendered: page.markup.is_rendered,
    })
}

/// The same for a `response` that no visit reads, with the role and the records of `visit`.
pub(in crate::traverse) fn classify_body(
    requested_url: &Url,
    response: &Response,
    visit: &Visit,
    is_rendered: bool,
    scope: &Scope,
) -> PageSignals {
    let source = Source::decode(response.body.bytes(), response.content_type, None);
    let extracted = &source.extract(&response.url, Some(LinksTaken::Pages), None);
    let markup = MarkupFacts { is_blank: source.text.trim().is_empty(), is_rendered };
    let (records, is_start) = (&visit.records, visit.role.is_start());
    let page = PageContent {
        extracted,
        links: &extracted.links,
        records,
        is_refused: false,
        markup,
        is_start,
    };
    classify_response(requested_url, &response.url, &page, scope)
}

/// The sketch of `visit`, which is at `url`, if link admission needs one.
pub(super) fn sketch_content(
    url: &Url,
    visit: &Visit,
    content: Content<'_>,
) -> Option<ContentSketch> {
    if visit.role != Role::View && !needs_sketch(url, visit.from.as_deref(), &visit.links) {
        return None;
    }
    Some(match content {
        // One failure is like the next.
        _ if !visit.outcome.opens() => sketch_file("", b""),
        Content::File(length) => sketch_file(url.path(), length),
        Content::Data(length) => sketch_file("", length),
        Content::Page { text, outline } => {
            let mut builder = SketchBuilder::new(url);
            outline
                .split_blocks(text)
                .for_each(|(block, is_link)| builder.add_text(block, is_link));
            outline.get_image_sources().for_each(|source| builder.add_image(source));
            for event in visit.records.iter().filter_map(Listed::of) {
                builder.add_item(format!("{} {}", event.name, event.start).as_bytes());
            }
            builder.build()
        }
    })
}

/// The target of a refresh, or of a script's navigation. Neither is in a link's element.
fn find_forward_url(links: &Links) -> Option<Url> {
    let mut targets = links.targets();
    while let Some(target) = targets.next() {
        let mut mentions = target.mentions().filter(|mention| mention.kind == LinkKind::Page);
        if mentions.any(|mention| mention.element.text().is_none_or(|name| name == "meta")) {
            return target.url.text().parse().ok();
        }
    }
    None
}
