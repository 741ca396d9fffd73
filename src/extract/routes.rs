//! Turns the links of a rendered page into those that a single-page app means.

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;

use crate::link::{
    Anchors, Href, LinkHints, LinkKind, Links, Mention, TargetUrl, is_route, split_fragment,
};
use crate::words::is_integer;

/// The links of one target, after the rewrite.
#[derive(Default)]
struct Group {
    hints: LinkHints,
    charset: Option<String>,
    mentions: Vec<OwnedMention>,
}

struct OwnedMention {
    /// Its strings are empty, and those below take their place.
    template: Mention<'static>,
    fragment: Option<String>,
    text: String,
    href: Option<String>,
}

/// Makes each route such as `#/shop` a target of its own, and drops the parameter by which the app
/// names a heading, as in `/guide?id=setup`. That holds for the URLs for which `is_traversed` does.
pub(crate) fn resolve_routes(
    page_url: &str,
    links: &Links,
    anchors: Option<&Anchors>,
    is_traversed: impl Fn(&str) -> bool,
) -> Links {
    let (mut resolved, mut rewritten) = (Links::default(), Vec::new());
    let mut targets = links.targets();
    while let Some(target) = targets.next() {
        match target.url {
            TargetUrl::Resolved(url) if is_traversed(url) => {
                rewritten.extend(target.mentions().map(|mention| {
                    let (page, mention) = split_route(url, &mention);
                    (page, mention, target.hints, target.charset.map(String::from))
                }));
            }
            url => resolved.packer().push(url, target.charset, target.hints, target.mentions()),
        }
    }

    let names: HashSet<_> = anchors.into_iter().flat_map(Anchors::names).collect();
    let heading_keys: HashSet<_> = rewritten
        .iter()
        .filter_map(|(url, ..)| split_last_parameter(url))
        .filter(|&(page, _, value)| {
            let name = percent_decode_str(value).decode_utf8_lossy();
            page == page_url && !is_integer(value) && names.contains(&*name)
        })
        .map(|(_, key, _)| key.to_owned())
        .collect();

    let (mut order, mut groups) = (Vec::new(), HashMap::<String, Group>::default());
    for (url, mention, hints, charset) in rewritten {
        let url = match split_last_parameter(&url) {
            Some((page, key, _))
                if heading_keys.contains(key) && mention.template.kind == LinkKind::Page =>
            {
                page.into()
            }
            _ => url,
        };
        let group = groups.entry(url).or_insert_with_key(|url| {
            order.push(url.clone());
            Group { charset, ..Group::default() }
        });
        group.hints.merge(hints);
        group.mentions.push(mention);
    }
    let mut packer = resolved.packer();
    for url in &order {
        let Group { hints, charset, mentions } = &groups[url];
        let mentions = mentions.iter().map(OwnedMention::as_mention);
        packer.push(TargetUrl::Resolved(url), charset.as_deref(), *hints, mentions);
    }
    resolved
}

/// The page that a `mention` of `url` leads to, and the mention without its route.
fn split_route(url: &str, mention: &Mention<'_>) -> (String, OwnedMention) {
    let (page, fragment) = match mention.fragment.filter(|fragment| is_route(fragment)) {
        Some(route) => (format!("{url}#{}", split_fragment(route).0), None),
        None => (url.into(), mention.fragment.map(String::from)),
    };
    let Mention { kind, line, column, element, .. } = *mention;
    let template =
        Mention { kind, line, column, element, fragment: None, text: "", href: Href::Unwritten };
    let (text, href) = (mention.text.into(), mention.href.written(url, mention.fragment));
    (strip_root_route(&page).into(), OwnedMention { template, fragment, text, href })
}

/// `url` without `#/` or the like, which is the same page as no route.
fn strip_root_route(url: &str) -> &str {
    match split_fragment(url) {
        (document, Some("/" | "!" | "!/")) => document,
        _ => url,
    }
}

/// `url` without the last parameter of its query or its route's, and that parameter's key and value.
fn split_last_parameter(url: &str) -> Option<(&str, &str, &str)> {
    let (page, parameter) = url.rsplit_once(['?', '&'])?;
    let (key, value) = parameter.split_once('=').filter(|(_, value)| !value.contains('#'))?;
    Some((strip_root_route(page), key, value))
}

impl OwnedMention {
    fn as_mention(&self) -> Mention<'_> {
        let href = self.href.as_deref().map_or(Href::Unwritten, Href::Whole);
        Mention { fragment: self.fragment.as_deref(), text: &self.text, href, ..self.template }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::extract::{LinksTaken, Source};
    use crate::link::ContentType;

    #[test]
    fn routes_become_targets_and_heading_parameters_are_dropped() {
        for (page, hrefs, expected) in [
            ("/", "#/shop #!/cart #/ #/shop#top #plain", "/#/shop /#!/cart /"),
            ("/", "http://other/#/shop", "http://other/"),
            (
                "/#/guide",
                "#/guide?id=setup #/faq?id=why #/faq?tab=2",
                "/#/guide /#/faq /#/faq?tab=2",
            ),
            ("/", "#/?id=setup", "/"),
            ("/guide", "?id=setup /faq?id=why /faq?a=1&id=why", "/guide /faq /faq?a=1"),
            ("/guide", "?id=other /faq?id=setup", "/guide?id=other /faq?id=setup"),
            ("/list", "?id=7", "/list?id=7"),
        ] {
            let links: String =
                hrefs.split(' ').map(|href| format!("<a href='{href}'></a>")).collect();
            let html = format!("<h2 id=setup></h2><p id=7>{links}");
            let url = format!("http://s{page}");
            let source =
                Source::decode(html.as_bytes(), ContentType::parse("text/html").unwrap(), None);
            let page = source.extract(&url.parse().unwrap(), Some(LinksTaken::Pages), None);
            let is_traversed = |url: &str| url.starts_with("http://s/");
            let resolved = resolve_routes(&url, &page.links, page.anchors.as_ref(), is_traversed);
            let urls: Vec<_> = resolved.urls().collect();
            assert_eq!(urls.join(" ").replace("http://s", ""), expected, "{hrefs}");
        }
    }
}
