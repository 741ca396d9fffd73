//! What kind of thing a response holds.

use data_url::mime::Mime;
use encoding_rs::Encoding;

/// The kinds of body that we treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Media {
    Html,
    Xhtml,
    Css,
    /// Plain text, a feed, gzip or unnamed bytes: what a sitemap or an error may be sent as.
    Data,
    Other,
}

impl Media {
    pub fn is_page(self) -> bool {
        matches!(self, Self::Html | Self::Xhtml)
    }
}

/// A body's kind, and the charset that its header names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ContentType {
    pub media: Media,
    pub charset: Option<&'static Encoding>,
}

impl ContentType {
    /// Reads a `Content-Type` header. `None` means that a browser would look at the body instead.
    pub fn parse(header: &str) -> Option<Self> {
        // Servers that send the header twice have it joined by a comma, and the last one counts.
        let mut values = header.rsplit(',').filter_map(|value| value.parse::<Mime>().ok());
        let mime = values.next()?;
        let media = match (mime.type_.as_str(), mime.subtype.as_str()) {
            ("*", "*") | (_, "unknown") => return None,
            ("text", "html") => Media::Html,
            ("application", "xhtml+xml") => Media::Xhtml,
            ("text", "css") => Media::Css,
            (
                _,
                "plain" | "xml" | "rss+xml" | "atom+xml" | "json" | "problem+json" | "calendar",
            ) => Media::Data,
            (_, "gzip" | "octet-stream") => Media::Data,
            ("application", unregistered) if unregistered.starts_with("x-") => Media::Data,
            _ => Media::Other,
        };
        let named = |value: &Mime| {
            value.get_parameter("charset").map(|label| Encoding::for_label(label.as_bytes()))
        };
        let mut same_type =
            values.take_while(|earlier| earlier.matches(&mime.type_, &mime.subtype));
        let charset = named(&mime).or_else(|| same_type.find_map(|earlier| named(&earlier)));
        Some(Self { media, charset: charset.flatten() })
    }

    /// Tells HTML from the start of an unlabelled body, by the MIME Sniffing standard's patterns.
    pub fn sniff(start: &[u8]) -> Self {
        const TAGS: [&str; 17] = [
            "!doctype html",
            "html",
            "head",
            "script",
            "iframe",
            "h1",
            "div",
            "font",
            "table",
            "a",
            "style",
            "title",
            "b",
            "body",
            "br",
            "p",
            "!--",
        ];
        let opens = |tag: &&str| match start.trim_ascii_start().split_at_checked(tag.len() + 1) {
            Some(([b'<', name @ ..], [b' ' | b'>', ..])) => {
                name.eq_ignore_ascii_case(tag.as_bytes())
            }
            _ => false,
        };
        Self {
            media: if TAGS.iter().any(opens) { Media::Html } else { Media::Data },
            charset: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_header_as_browsers_do() {
        let parsed = ContentType::parse(r#"TEXT/HTML ; Charset="ISO-8859-1""#).unwrap();
        assert_eq!((parsed.media, parsed.charset), (Media::Html, Some(encoding_rs::WINDOWS_1252)));
        assert_eq!(ContentType::parse("text/plain, text/css").unwrap().media, Media::Css);
        assert_eq!(ContentType::parse("text/html;charset=nonsense").unwrap().charset, None);
        assert!(ContentType::parse("text/html;charset=gbk, text/html").unwrap().charset.is_some());
        assert_eq!(ContentType::parse("html"), None);
        assert_eq!(ContentType::parse("*/*"), None);
    }

    #[test]
    fn sniffs_only_html() {
        assert_eq!(ContentType::sniff(b"\n <!DOCTYPE HTML>").media, Media::Html);
        assert_eq!(ContentType::sniff(b"<a href=x>").media, Media::Html);
        assert_eq!(ContentType::sniff(b"<article>").media, Media::Data);
        assert_eq!(ContentType::sniff(b"").media, Media::Data);
    }
}
