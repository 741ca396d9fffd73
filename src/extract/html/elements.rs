//! Which attribute of which element loads something or leads somewhere.

use super::names::{Element, Key};
use super::tokens::{Attribute, Tag};
use crate::extract::css::Origin;
use crate::extract::found::{Found, LinkId};
use crate::extract::srcset;
use crate::link::LinkHints;
use crate::link::LinkKind::{self, Api, Endpoint, Frame, Page, Reference, Resource, Submission};

/// Notes the links of one start tag. Returns the link of an `<a>`, whose text is still to come.
///
/// `place` maps an offset in the markup being read to one in the page.
pub(super) fn add_links(
    tag: &Tag,
    in_svg: bool,
    found: &mut Found,
    place: impl Fn(usize) -> usize,
) -> Option<LinkId> {
    let mut links = Links { tag, found, place };
    if let Some(style) = tag.get(Key::Style) {
        links.found.add_css(&style.text(), Origin::Page, |_| (links.place)(style.offset));
    }
    links.found.element = tag.name.into();
    // SVG 2 prefers `href`, and falls back on the older spelling.
    let href = if in_svg && tag.get(Key::Href).is_none() { Key::XlinkHref } else { Key::Href };
    match tag.element {
        Element::A => return links.add_hyperlink(href),
        Element::Area => {
            let link = links.add_hyperlink(Key::Href)?;
            links.found.set_text(link, tag.get(Key::Alt)?.value);
        }
        Element::Link => links.of_link_element(),
        Element::Use | Element::Image | Element::FeImage | Element::Script if in_svg => {
            links.labelled(href, Resource)
        }
        // The parser reads `<image>` as `<img>`.
        Element::Img | Element::Image | Element::Source => {
            links.labelled(Key::Src, Resource);
            links.srcset(Key::Srcset);
        }
        Element::Script if runs(tag) => links.labelled(Key::Src, Resource),
        Element::Iframe | Element::Frame if tag.get(Key::Srcdoc).is_none() => {
            links.labelled(Key::Src, Frame)
        }
        Element::Video => {
            links.labelled(Key::Src, Resource);
            links.labelled(Key::Poster, Resource);
        }
        Element::Media => links.labelled(Key::Src, Resource),
        Element::Input if tag.has(Key::Type, "image") => links.labelled(Key::Src, Resource),
        Element::Object => links.labelled(Key::Data, Resource),
        Element::WithBackground => {
            links.labelled(Key::Background, Resource);
        }
        Element::Form if !tag.has(Key::Method, "post") && !tag.has(Key::Method, "dialog") => {
            links.labelled(Key::Action, Endpoint);
        }
        Element::Meta if tag.has(Key::HttpEquiv, "refresh") => {
            let content = tag.get(Key::Content)?;
            links.found.add_refresh(&content.text(), Some((links.place)(content.offset)));
        }
        _ => {}
    }
    None
}

/// Whether a `<script>` is code. A browser loads nothing for a data block.
pub(super) fn runs(script: &Tag) -> bool {
    script.get(Key::Type).is_none_or(|kind| {
        let kind = kind.text().trim_ascii().to_ascii_lowercase();
        let is_javascript =
            ["javascript", "ecmascript", "jscript"].iter().any(|name| kind.contains(name));
        kind.is_empty() || kind == "module" || is_javascript
    })
}

/// Whether the `rel` of `tag` has one of `names`.
fn has_relation(tag: &Tag, names: &[&str]) -> bool {
    tag.get(Key::Rel).is_some_and(|rel| {
        let mut words = rel.value.split(u8::is_ascii_whitespace);
        words.any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes())))
    })
}

/// The links of one element.
struct Links<'a, F> {
    tag: &'a Tag,
    found: &'a mut Found,
    place: F,
}

impl<F: Fn(usize) -> usize> Links<'_, F> {
    fn plain(&mut self, attribute: Key, kind: LinkKind) -> Option<LinkId> {
        let Attribute { value, offset } = self.tag.get(attribute)?;
        self.found.add(value, kind, Some((self.place)(offset)))
    }

    /// Adds the link of an `<a>` or an `<area>`, with what its attributes say about a click on it.
    fn add_hyperlink(&mut self, attribute: Key) -> Option<LinkId> {
        let tag = self.tag;
        let has_method = |method: Attribute<'_>| {
            !method.value.is_empty() && !method.value.eq_ignore_ascii_case(b"get")
        };
        let is_submission =
            tag.get(Key::Submit).is_some() || tag.get(Key::ScriptMethod).is_some_and(has_method);
        let link = self.plain(attribute, if is_submission { Submission } else { Page })?;
        if !is_submission {
            let handler = tag.get(Key::OnClick).map(|handler| handler.text().to_ascii_lowercase());
            let has_confirmation = tag.get(Key::Confirm).is_some()
                || handler.is_some_and(|handler| handler.contains("confirm"));
            let is_nofollow =
                has_relation(tag, &["nofollow"]) && !has_relation(tag, &["ugc", "sponsored"]);
            let is_scripted = tag.get(Key::Remote).is_some_and(|remote| remote.value != b"false");
            self.found.set_hints(link, LinkHints { has_confirmation, is_nofollow, is_scripted });
        }
        Some(link)
    }

    /// Notes a link whose text is the element's `alt`.
    fn labelled(&mut self, attribute: Key, kind: LinkKind) {
        if let Some(link) = self.plain(attribute, kind)
            && let Some(alt) = self.tag.get(Key::Alt)
        {
            self.found.set_text(link, alt.value);
        }
    }

    fn srcset(&mut self, attribute: Key) {
        if let Some(candidates) = self.tag.get(attribute) {
            for url in srcset::urls(&candidates.text()) {
                self.found.add(url.as_bytes(), Resource, Some((self.place)(candidates.offset)));
            }
        }
    }

    fn of_link_element(&mut self) {
        let rel =
            self.tag.get(Key::Rel).map(|rel| rel.text().to_ascii_lowercase()).unwrap_or_default();
        let is = |names: &[&str]| has_relation(self.tag, names);
        let media_type = self.tag.get(Key::Type).map(|kind| kind.text().to_ascii_lowercase());
        let is_api_type = |media_type: String| {
            media_type.contains("oembed")
                || media_type.ends_with("json") && !media_type.contains("feed")
        };
        let kind = if is(&["stylesheet", "icon", "manifest", "preload", "modulepreload"]) {
            Resource
        } else if is(&["preconnect", "dns-prefetch"]) {
            // These name a host, whose root need not be a page.
            return;
        } else if is(&["next", "prev"]) {
            Page
        } else if is(&["pingback", "webmention", "micropub", "edituri", "hub"])
            || rel.ends_with("_endpoint")
        {
            Endpoint
        } else if is(&["shortlink", "wlwmanifest", "service-desc", "api-catalog"])
            // An extension relation is a URL, and means something only to its own clients.
            || rel.contains("://")
            || is(&["alternate"]) && media_type.is_some_and(is_api_type)
        {
            Api
        } else {
            Reference
        };
        self.plain(Key::Href, kind);
        self.srcset(Key::ImageSrcset);
    }
}
