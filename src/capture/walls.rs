//! Recognizes captures of pages that have status 200 and stand in for the content. No I/O.

use url::Url;

use crate::classify::{PageView, classify_page};
use crate::extract::{LinksTaken, Source};
use crate::link::{ContentType, Media};

/// Whether the rendered `html` of `url` is a maintenance notice, a bot challenge or a login form.
pub(super) fn is_wall(url: &Url, html: &[u8]) -> bool {
    let content_type = ContentType { media: Media::Html, charset: Some(encoding_rs::UTF_8) };
    let extracted =
        Source::decode(html, content_type, None).extract(url, Some(LinksTaken::Pages), None);
    let class = classify_page(&PageView {
        cache: Default::default(),
        requested_url: url,
        final_url: url,
        forward_url: None,
        is_blank: false,
        text: &extracted.text,
        outline: &extracted.outline,
        anchors: extracted.anchors.as_ref(),
        links: &extracted.links,
        is_traversed: &|link| Url::parse(link).is_ok_and(|link| link.host() == url.host()),
        has_records: false,
        has_event: false,
        is_start: false,
        is_rendered: true,
    })
    .class;
    !class.is_content()
}
