//! From an answer to the content of its visit: links, anchors and the inspectors' records.

use std::sync::Arc;

use encoding_rs::Encoding;
use url::Url;

use super::Task;
use super::signals::{
    Content, MarkupFacts, PageContent, classify_body, classify_response, sketch_content,
};
use crate::classify::{detect_missing_page, is_login_redirect};
use crate::extract::{Extracted, MAX_SITEMAP_SIZE, Source, read_sitemap};
use crate::fetch::{Body, MAX_BODY_SIZE, Response};
use crate::inspect::{Captured, Effects, PageParts};
use crate::link::{LinkKind, Links, Media, PageClass, PageSignals, Problem, Reason, digest};
use crate::store::{NoteKind, Role, Visit};
use crate::traverse::soft404::{NotFound, hints_at_absence};
use crate::traverse::{Event, Preset, change};

/// A larger page at the end of redirects is not read twice to see whether it is a wall.
const MAX_WALL_SIZE: usize = 1 << 20;

/// A crawl compares a file of up to this size by its bytes, and a larger one by its headers.
const MAX_COMPARED_FILE_SIZE: usize = 1 << 20;

/// The same for a file without `ETag` and `Last-Modified`, whose headers show only its length.
const MAX_COMPARED_UNVERSIONED_FILE_SIZE: usize = 16 << 20;

/// What is kept of a response while the inspectors have it.
struct ResponseHead {
    url: Url,
    media: Media,
    is_page: bool,
    /// Empty for a page, whose text is compared instead.
    content_length: Vec<u8>,
    /// What tells two versions of a file apart. Empty for a page.
    file_version: Vec<u8>,
}

impl ResponseHead {
    fn from_response(response: &Response, is_page: bool) -> Self {
        let length = response.headers.get("content-length").filter(|_| !is_page);
        let content_length: Vec<_> =
            length.map(|length| length.as_bytes().into()).unwrap_or_default();
        let file_version = match &response.body {
            _ if is_page => Vec::new(),
            Body::Whole(bytes) => digest(bytes).to_le_bytes().into(),
            _ => [&content_length, get_validator(response).unwrap_or_default()].concat(),
        };
        Self {
            file_version,
            url: response.url.clone(),
            media: response.content_type.media,
            is_page,
            content_length,
        }
    }
}

impl Task<'_> {
    /// How much of a body is wanted. Anything else is judged by its headers, and may be endless.
    pub(super) fn body_limit(&self, response: &Response) -> Option<usize> {
        let is_wanted = match response.content_type.media {
            // For the inspectors, and to tell a bot challenge from a refusal.
            media if !response.status.is_success() => media.is_page() || media == Media::Data,
            _ if self.entry.role == Role::Sitemap => return Some(MAX_SITEMAP_SIZE),
            Media::Data if self.may_be_sitemap(response) => return Some(MAX_SITEMAP_SIZE),
            // Another host's page is read only for its anchors.
            Media::Html | Media::Xhtml => self.traverses(response) || self.is_audit(),
            Media::Css => self.traverses(response) && self.is_audit(),
            Media::Data | Media::Other => false,
        };
        let is_small_file = || {
            let length = response
                .headers
                .get("content-length")
                .and_then(|value| value.to_str().ok()?.parse().ok());
            let max_size = match get_validator(response) {
                Some(_) => MAX_COMPARED_FILE_SIZE,
                None => MAX_COMPARED_UNVERSIONED_FILE_SIZE,
            };
            length.is_some_and(|length: usize| length <= max_size)
        };
        let is_wanted = is_wanted
            || !self.is_audit()
                && response.status.is_success()
                && self.traverses(response)
                && is_small_file();
        is_wanted.then_some(MAX_BODY_SIZE)
    }

    /// Whether the end of a redirect chain is a page or a sheet of the site. A "not found" page is
    /// none, as its warning belongs to the link.
    pub(super) fn deserves_own_visit(
        &self,
        response: &Response,
        not_found: Option<&NotFound>,
    ) -> bool {
        let is_absent = |not_found: &NotFound| {
            let source = || Source::decode(response.body.bytes(), response.content_type, None);
            matches!(not_found, NotFound::Says { .. })
                && not_found
                    .by_text(self.url, &source().extract(&response.url, None, None).text)
                    .is_some()
        };
        let media = response.content_type.media;
        has_content(response)
            && (media.is_page() || media == Media::Css && self.is_audit())
            && self.entry.role != Role::Sitemap
            && self.traverses(response)
            && self.as_sitemap(response).is_none()
            && !not_found.is_some_and(is_absent)
    }

    /// Sets the signals of a URL whose redirects end at `response`, and returns whether that is a
    /// wall in place of the content which it had at its `previous` visit.
    pub(super) fn is_redirect_to_wall(
        &mut self,
        response: &Response,
        previous: Option<&Visit>,
    ) -> bool {
        if !response.content_type.media.is_page() {
            return false;
        }
        let is_changed = |previous: &Visit| {
            !previous.outcome.opens() || previous.outcome.final_url() != Some(response.url.as_str())
        };
        let is_suspect = self.entry.role.is_start()
            || previous.is_some_and(is_changed)
            || is_login_redirect(self.url, &response.url);
        self.visit.signals = Some(if is_suspect && response.body.bytes().len() <= MAX_WALL_SIZE {
            let is_rendered = self.visitor.config.settings.render;
            classify_body(self.url, response, &self.visit, is_rendered, self.scope)
        } else {
            let signals =
                previous.filter(|previous| !is_changed(previous)).and_then(|visit| visit.signals);
            signals.unwrap_or(PageSignals::from_class(PageClass::Content))
        });
        self.detect_wall(previous, self.visit.signals).is_some()
    }

    /// Makes requests, so it comes before the job has a slot.
    pub(super) async fn probe_folder(&mut self) -> Option<Arc<NotFound>> {
        let Self { visitor, url, scope, .. } = *self;
        let not_found = self
            .may_be_soft_404()
            .then(|| visitor.probes.of_folder(url, &visitor.fetcher, scope))?
            .await?;
        self.visit.probed = Some(not_found.digest());
        Some(not_found)
    }

    pub(super) async fn read(&mut self, response: Response, not_found: Option<Arc<NotFound>>) {
        self.visitor.backlog.wait_for_capacity().await;
        let mut source = Source::decode(
            response.body.bytes(),
            response.content_type,
            self.inherited_charset(&response),
        );
        let has_content = has_content(&response) && self.visit.outcome.opens();
        let mut captured = None;
        if has_content && self.is_for_browser(&response) {
            captured = Box::pin(self.in_browser(&response, &source)).await;
        }
        let rendered = captured.as_ref().filter(|_| self.visitor.config.settings.render);
        let (mut extracted, is_page) = match (has_content, rendered) {
            (true, Some(captured)) => {
                (self.extract_rendered(&response, &mut source, captured), true)
            }
            (true, None) => self.extract(&response, &source),
            (false, _) => (Extracted::default(), response.status.as_u16() >= 400),
        };
        self.add_warning(extracted.problem.take());
        if is_page && self.visitor.config.settings.render {
            self.resolve_routes(&response, &mut extracted);
        }
        if let Some(Ok(capture)) = rendered {
            self.check_route(capture);
        }
        if !self.visit.outcome.opens() && rendered.is_some_and(Result::is_ok) {
            // As on any error page, links and anchors do not count.
            (extracted.links, extracted.anchors) = Default::default();
        }
        self.visit.links = std::mem::take(&mut extracted.links);
        if self.traverses(&response) && !self.visit.provisional {
            let markup = MarkupFacts {
                is_blank: source.text.trim().is_empty(),
                is_rendered: rendered.is_some(),
            };
            let head = ResponseHead::from_response(&response, is_page);
            let html = (is_page && !self.visitor.config.chain.is_empty())
                .then(|| source.text.into_owned());
            // Either way the slot is given back here, and not before the inspectors are done.
            match html {
                Some(html) => self.inspect(response, html, captured).await,
                None => drop(response),
            }
            self.describe_content(&head, &extracted, markup);
            if is_page && self.visit.outcome.opens() && self.may_be_soft_404() {
                self.check_soft_404(extracted.text, not_found).await;
            }
        }
        self.visit.anchors = extracted.anchors.filter(|_| self.is_audit());
    }

    /// Sets the visit's signals, sketch and edition.
    fn describe_content(
        &mut self,
        head: &ResponseHead,
        extracted: &Extracted,
        markup: MarkupFacts,
    ) {
        let ResponseHead { url, content_length, file_version, is_page, media } = head;
        if *is_page && self.visit.outcome.opens() && self.entry.role != Role::Sitemap {
            let page = PageContent {
                links: &self.visit.links,
                extracted,
                records: &self.visit.records,
                is_refused: self.visit.has_note(NoteKind::Refused),
                markup,
                is_start: self.entry.role.is_start(),
            };
            self.visit.signals = Some(classify_response(self.url, url, &page, self.scope));
        }
        let content = match media {
            _ if *is_page => Content::Page { text: &extracted.text, outline: &extracted.outline },
            Media::Data => Content::Data(content_length),
            _ => Content::File(content_length),
        };
        if !self.scope.is_local(url) {
            self.visit.sketch = sketch_content(self.url, &self.visit, content);
        }
        if !self.is_audit() {
            let content = if *is_page { &extracted.text } else { file_version };
            self.visit.edition = Some(change::edition(content, &self.visit.records));
        }
    }

    /// What is found in the answer matters more than a redirect on the way to it.
    pub(super) fn add_warning(&mut self, warning: Option<Problem>) {
        self.visit.outcome.problem = warning.or(self.visit.outcome.problem.take());
    }

    /// Also returns whether the body is a page.
    pub(super) fn extract(&self, response: &Response, source: &Source<'_>) -> (Extracted, bool) {
        if let Some(sitemap) = self.as_sitemap(response) {
            return (sitemap, false);
        }
        let refresh =
            response.headers.get("refresh").and_then(|value| str::from_utf8(value.as_bytes()).ok());
        let taken = self.traverses(response).then(|| self.visitor.config.preset.links_taken());
        let mut extracted = source.extract(&response.url, taken, refresh);
        if self.entry.role == Role::Sitemap {
            extracted.problem =
                Some(Problem::new(Reason::BadSitemap, "it is named as a sitemap, but is none"));
        }
        (extracted, response.content_type.media.is_page())
    }

    async fn inspect(&mut self, response: Response, html: String, captured: Option<Captured>) {
        let Response { url, status, headers, slot: _slot, .. } = response;
        let from = self.entry.from.as_deref().and_then(|from| from.parse().ok());
        let parts = PageParts { from, url, status: status.as_u16(), headers, html, captured };
        let on_error = |inspector: &str, error: &_| {
            self.emit(Event::Error { url: &self.entry.url, inspector, error })
        };
        let Effects { records, added_links, skip_links, notes, .. } =
            self.visitor.config.chain.run(parts, on_error).await;
        if skip_links {
            self.visit.links = Links::default();
        }
        for url in added_links {
            self.visit.links.push_unplaced(url.as_str(), LinkKind::Page);
        }
        self.visit.records = records;
        self.visit.notes = Some(notes);
        self.visit.reading = self.visit.reading.filter(|_| !self.visit.has_error());
    }

    async fn check_soft_404(&mut self, text: Vec<u8>, of_folder: Option<Arc<NotFound>>) {
        let mut warning = detect_missing_page(self.url.as_str(), &text)
            .or_else(|| of_folder?.by_text(self.url, &text));
        if warning.is_none() && hints_at_absence(&text) {
            let of_neighbour =
                self.visitor.probes.of_neighbour(self.url, &self.visitor.fetcher, self.scope).await;
            warning = of_neighbour.and_then(|not_found| not_found.by_text(self.url, &text));
        }
        self.add_warning(warning);
    }

    pub(super) fn is_audit(&self) -> bool {
        self.visitor.config.preset == Preset::Audit
    }

    pub(super) fn traverses(&self, response: &Response) -> bool {
        self.entry.role == Role::Start || self.scope.traverses(&response.url)
    }

    fn may_be_soft_404(&self) -> bool {
        self.is_audit()
            && self.visitor.config.folder.is_none()
            && matches!(self.entry.role, Role::Link | Role::View)
            && self.scope.is_site(&self.entry.host)
            && self.scope.traverses(self.url)
    }

    /// A page may link to a sitemap before its index has named it.
    fn may_be_sitemap(&self, response: &Response) -> bool {
        let is_so_named = || self.traverses(response) && response.url.path().contains("sitemap");
        matches!(self.entry.role, Role::Start | Role::Sitemap) || is_so_named()
    }

    pub(super) fn as_sitemap(&self, response: &Response) -> Option<Extracted> {
        self.may_be_sitemap(response).then(|| read_sitemap(response.body.bytes(), &response.url))?
    }

    /// A sheet takes the charset of what loads it, and so does a frame of the same origin.
    fn inherited_charset(&self, response: &Response) -> Option<&'static Encoding> {
        // Static hosts label their files as UTF-8.
        if self.scope.is_local(&response.url) {
            return Some(encoding_rs::UTF_8);
        }
        let charset = Encoding::for_label(self.entry.charset.as_ref()?.as_bytes());
        let parent = Url::parse(self.entry.from.as_ref()?).ok()?;
        charset.filter(|_| {
            response.content_type.media == Media::Css || parent.origin() == response.url.origin()
        })
    }
}

fn has_content(response: &Response) -> bool {
    response.status.is_success() && matches!(response.body, Body::Whole(_))
}

fn get_validator(response: &Response) -> Option<&[u8]> {
    ["etag", "last-modified"].iter().find_map(|name| Some(response.headers.get(*name)?.as_bytes()))
}
