//! Sitemaps in every form that sitemaps.org allows: XML, an index, a feed or plain text, each
//! with or without gzip. They are known by their content, since servers label them at random.

use std::io::Read;

use encoding_rs::UTF_8;
use flate2::read::MultiGzDecoder;
use quick_xml::events::{BytesStart, Event};
use url::Url;

use super::found::{Encodings, Found};
use super::{Extracted, Source};
use crate::link::{ContentType, LinkKind, Media, Problem, Reason};

/// The protocol's own limit, uncompressed.
pub(crate) const MAX_SITEMAP_SIZE: usize = 50 << 20;

/// `None` if the body is no sitemap.
pub(crate) fn read_sitemap(body: &[u8], url: &Url) -> Option<Extracted> {
    let mut unzipped = Vec::new();
    let mut problem = None;
    let is_gzip = body.starts_with(&[0x1f, 0x8b]);
    if is_gzip {
        let mut decoder = MultiGzDecoder::new(body).take(MAX_SITEMAP_SIZE as u64 + 1);
        if let Err(error) = decoder.read_to_end(&mut unzipped) {
            problem = Some(Problem::new(Reason::BadSitemap, format!("damaged gzip: {error}")));
        } else if unzipped.len() > MAX_SITEMAP_SIZE {
            let problem =
                Problem::new(Reason::TooLarge, "over 50 MiB unzipped, so it was not read");
            return Some(Extracted { problem: Some(problem), ..Extracted::default() });
        }
    }
    let body = if is_gzip { &unzipped } else { body };
    let source = Source::decode(body, ContentType { media: Media::Data, charset: None }, None);

    let mut found = Found::new(None);
    if source.text.trim_start().starts_with('<') {
        if let Err(error) = read_xml(&source.text, &mut found)? {
            let message = format!("not well-formed XML, and read only in part: {error}");
            problem.get_or_insert(Problem::new(Reason::BadSitemap, message));
        }
    } else {
        read_lines(&source.text, &mut found)?;
    }
    let (links, cut) =
        found.resolve(&source.text, url, Encodings { of_body: UTF_8, of_queries: UTF_8 });
    Some(Extracted { links, problem: problem.or(cut), ..Extracted::default() })
}

fn read_lines(text: &str, found: &mut Found) -> Option<()> {
    let mut offset = 0;
    let mut is_sitemap = false;
    for line in text.split_inclusive(['\n', '\r']) {
        let url = line.trim();
        if url.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http"))
            && url.contains("://")
        {
            found.push(url.as_bytes(), LinkKind::Listed, Some(offset));
            is_sitemap = true;
        } else if !is_sitemap && !url.is_empty() && !url.starts_with('#') {
            return None;
        }
        offset += line.len();
    }
    is_sitemap.then_some(())
}

/// Where one XML format keeps its URLs.
struct Format {
    element: &'static str,
    /// Extensions reuse the name deeper down, as `<image:loc>` does.
    depth: usize,
    kind: LinkKind,
}

impl Format {
    fn of(root: &BytesStart<'_>) -> Option<Self> {
        let (element, depth, kind) = match root.local_name().as_ref() {
            "urlset" => ("loc", 3, LinkKind::Listed),
            "sitemapindex" => ("loc", 3, LinkKind::Sitemap),
            "feed" => ("link", 3, LinkKind::Listed),
            "rss" => ("link", 4, LinkKind::Listed),
            _ => return None,
        };
        Some(Self { element, depth, kind })
    }

    fn holds_url(&self, element: &BytesStart<'_>, depth: usize) -> bool {
        depth == self.depth && element.local_name().as_ref() == self.element
    }
}

/// `None` if the root element is not a sitemap's.
fn read_xml(xml: &str, found: &mut Found) -> Option<Result<(), quick_xml::Error>> {
    let mut reader = quick_xml::Reader::from_str(xml);
    // Generators often forget to escape the `&` of a query.
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    let format = loop {
        match reader.read_event().ok()? {
            Event::Start(root) => break Format::of(&root)?,
            Event::Eof => return None,
            _ => {}
        }
    };
    Some(read_entries(&mut reader, &format, found))
}

fn read_entries(
    reader: &mut quick_xml::Reader<&[u8]>,
    format: &Format,
    found: &mut Found,
) -> Result<(), quick_xml::Error> {
    let mut depth = 1;
    let mut open: Option<(String, usize)> = None;
    while depth > 0 {
        match (reader.read_event()?, &mut open) {
            (Event::Start(element), _) => {
                depth += 1;
                if format.holds_url(&element, depth) {
                    // Atom has its URL in an attribute.
                    let href = element.try_get_attribute("href")?;
                    let url = href.map(|href| unescape(&href.value)).unwrap_or_default();
                    open = Some((url, reader.buffer_position() as usize));
                }
            }
            (Event::End(_), _) => {
                depth -= 1;
                if let Some((url, offset)) = open.take() {
                    found.push(url.as_bytes(), format.kind, Some(offset));
                }
            }
            (Event::Text(text), Some((url, _))) => url.push_str(&text),
            (Event::CData(text), Some((url, _))) => url.push_str(&text),
            (Event::GeneralRef(name), Some((url, _))) => {
                url.push_str(&unescape(&format!("&{};", &*name)))
            }
            (Event::Eof, _) => {
                return Err(quick_xml::errors::IllFormedError::MissingEndTag("root".into()).into());
            }
            _ => {}
        }
    }
    Ok(())
}

/// An entity that XML does not have is kept as written.
fn unescape(text: &str) -> String {
    quick_xml::escape::unescape(text).unwrap_or(text.into()).into_owned()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn read(body: impl AsRef<[u8]>) -> Option<Extracted> {
        read_sitemap(body.as_ref(), &"http://s/map".parse().unwrap())
    }

    fn urls(body: impl AsRef<[u8]>) -> Vec<String> {
        let sitemap = read(body).unwrap();
        assert_eq!(sitemap.problem, None);
        sitemap.links.urls().collect()
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn reads_every_form() {
        let xml = "\u{feff}\n<?xml version='1.0'?><s:urlset><s:url><s:loc>\n http://s/a?x&amp;y&z </s:loc>\
            <i:image><i:loc>http://s/i.png</i:loc></i:image></s:url>\
            <url><loc><![CDATA[http://s/b?x&y]]></loc></url></s:urlset>";
        assert_eq!(urls(xml), ["http://s/a?x&y&z", "http://s/b?x&y"]);
        assert_eq!(urls(gzip(xml.as_bytes())), urls(xml));
        assert_eq!(urls("\r\nhttp://s/a \r\n\r\nHTTP://s/b"), ["http://s/a", "http://s/b"]);
        assert_eq!(
            urls("<rss><channel><item><link>http://s/a</link></item></channel></rss>"),
            ["http://s/a"]
        );
        assert_eq!(
            urls("<feed><entry><link href='/a?x&amp;y'/></entry></feed>"),
            ["http://s/a?x&y"]
        );
        let index = read("<sitemapindex><sitemap><loc>/m</loc></sitemap></sitemapindex>").unwrap();
        assert!(index.links.targets().next().unwrap().is(LinkKind::Sitemap));
    }

    #[test]
    fn other_files_are_no_sitemaps() {
        for body in ["", "<!doctype html><html><a href=/a>", "See\nhttp://s/a", "<svg/>"] {
            assert!(read(body).is_none(), "{body}");
        }
    }

    #[test]
    fn a_damaged_one_keeps_what_came_before() {
        let sitemap =
            read("<urlset><url><loc>http://s/a</loc></url><url><loc>http://s/cu").unwrap();
        assert_eq!(sitemap.links.urls().collect::<Vec<_>>(), ["http://s/a"]);
        assert_eq!(sitemap.problem.unwrap().reason, Reason::BadSitemap);
    }

    #[test]
    fn a_gzip_bomb_is_refused() {
        let bomb = gzip(&[b' '; 1 << 20]).repeat(500);
        assert_eq!(read(bomb).unwrap().problem.unwrap().reason, Reason::TooLarge);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn xml_and_text_name_the_same_urls(paths in prop::collection::vec("[a-zé&'<>?=;]{1,12}", 1..5)) {
            let listed = paths.iter().map(|path| format!("http://s/{path}"));
            let entry = |url| format!("<url><loc>{}</loc></url>", quick_xml::escape::escape(url));
            let xml = format!("<urlset>{}</urlset>", listed.clone().map(entry).collect::<String>());
            prop_assert_eq!(urls(xml), urls(listed.collect::<Vec<_>>().join("\n")));
        }
    }
}
