//! Runs a page's scripts in the browser, for its links or for its picture.

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use regex::Regex;
use url::{Position, Url};

use super::Task;
use super::route::find_failed_content;
use crate::admission::Usage;
use crate::capture::{Aside, Capture, CaptureError, Document, Order, Purpose};
use crate::extract::{Extracted, LinksTaken, Source, resolve_routes};
use crate::fetch::Response;
use crate::inspect::Captured;
use crate::link::{LinkKind, MAX_URL_LENGTH, Media, Problem, Reason, is_http};

/// Whatever could run a script in a page. One without any is not worth the browser's time.
static SCRIPTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)[<:](script|i?frame|object|embed)|[\s"'/]on[a-z]+\s*="#)
        .expect("the pattern is valid")
});

impl Task<'_> {
    pub(super) fn is_for_browser(&self, response: &Response) -> bool {
        self.visitor.config.browser.is_some()
            && response.content_type.media.is_page()
            && self.traverses(response)
            && self.as_sitemap(response).is_none()
    }

    /// Puts the rendered page in the place of `source`, and reads that.
    pub(super) fn extract_rendered(
        &self,
        response: &Response,
        source: &mut Source<'_>,
        captured: &Captured,
    ) -> Extracted {
        let capture = match captured {
            Ok(capture) => capture,
            Err(error) => {
                let problem = Some(Problem::new(
                    Reason::NotRendered,
                    format!("it could not be rendered: {error}"),
                ));
                return Extracted { anchors: None, problem, ..self.extract(response, source).0 };
            }
        };
        let Aside { forwards, failed_loads, withheld, lacks_data, is_cut_short, .. } =
            &capture.aside;
        let mut address = capture.url.clone();
        address.set_fragment(None);
        if !is_cut_short {
            source.text = capture.html.clone().into();
        }
        let mut extracted =
            match *is_cut_short || address[..] == response.url[..Position::AfterQuery] {
                true => self.extract(response, source).0,
                // A script has changed the address. Links count against that, but what was loaded did not.
                false => source.extract(&address, Some(LinksTaken::Pages), None),
            };
        // One that adds the time to its own query would lead on for ever.
        let is_same_again = |url: &Url| {
            response.url.query().is_some()
                && url[..Position::AfterPath] == response.url[..Position::AfterPath]
        };
        let forwards =
            forwards.iter().filter(|url| !is_same_again(url)).map(|url| (url, LinkKind::Page));
        let failures =
            failed_loads.iter().filter(|_| self.is_audit()).map(|url| (url, LinkKind::Resource));
        // As links that are never requested, they are counted among the skipped ones.
        let is_skipped = |url: &&Url| !self.visitor.fetcher.is_known_to_forbid(url);
        let withheld = withheld.iter().filter(is_skipped).map(|url| (url, LinkKind::Submission));
        let mut known = HashSet::from_iter(extracted.links.urls());
        for (url, kind) in forwards.chain(failures).chain(withheld) {
            if is_http(url) && url.as_str().len() <= MAX_URL_LENGTH && known.insert(url.to_string())
            {
                extracted.links.push_unplaced(url.as_str(), kind);
            }
        }
        // An anchor that is missing from a part of a page, or from one that is never seen, proves nothing.
        if *lacks_data || *is_cut_short || !capture.aside.forwards.is_empty() {
            extracted.anchors = None;
        }
        extracted
    }

    /// Rewrites the links of a page as a single-page app means them.
    pub(super) fn resolve_routes(&self, response: &Response, extracted: &mut Extracted) {
        let is_traversed = |url: &str| url.parse().is_ok_and(|url| self.scope.traverses(&url));
        let Extracted { links, anchors, .. } = extracted;
        *links = resolve_routes(response.url.as_str(), links, anchors.as_ref(), is_traversed);
    }

    /// Gives the visit the outcome of its route's request for content, if that has failed.
    pub(super) fn check_route(&mut self, capture: &Capture) {
        let failure = find_failed_content(self.url, &capture.aside.data_responses, &capture.text);
        let accept = &self.visitor.config.settings.fetch.accept;
        if let Some((url, status)) = failure.filter(|(_, status)| !accept.contains(*status)) {
            let message = format!("its request for its content, {url}, gets status {status}");
            self.visit.outcome.status = Some(*status);
            self.visit.outcome.problem = Some(Problem::new(Reason::HttpStatus, message));
            self.mark_provisional();
        }
    }

    /// `None` if the page needs no browser. The browser is given the answer, and does not request it again.
    pub(super) async fn in_browser(
        &self,
        response: &Response,
        source: &Source<'_>,
    ) -> Option<Captured> {
        let Self { visitor, scope, .. } = *self;
        let (browser, takes_picture) =
            (visitor.config.browser.as_ref()?, visitor.config.takes_pictures);
        if !takes_picture && !SCRIPTED.is_match(&source.text) {
            return None;
        }
        let may_load = |url: &Url, usage: Usage| {
            !scope.excludes(url.as_str())
                && !scope.is_action(url, usage)
                && !visitor.fetcher.is_known_to_forbid(url)
        };
        let media_type = if response.content_type.media == Media::Xhtml {
            "application/xhtml+xml"
        } else {
            "text/html"
        };
        let order = Order {
            url: &response.url,
            fetcher: &visitor.fetcher,
            document: Some(Document {
                headers: &response.headers,
                media_type,
                charset: source.encoding,
                body: response.body.bytes(),
            }),
            purpose: Purpose::Crawl { takes_picture, may_load: &may_load },
        };
        let mut captured = browser.carry_out(&order).await;
        // Another page may have been the cause of that.
        if matches!(captured, Err(CaptureError::BrowserLost | CaptureError::Crashed)) {
            captured = browser.carry_out(&order).await;
        }
        Some(captured.map(Arc::new))
    }
}
