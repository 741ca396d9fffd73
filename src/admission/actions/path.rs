//! The evidence of an action in a URL's path.

use percent_encoding::percent_decode_str;
use url::Url;

use super::verbs::{Command, Strength};
use crate::admission::url_pattern::starts_with_year;
use crate::words::{TermSet, has_digit, is_integer, split_phrase};

/// Directories whose pages are about a topic, which may be an action.
static DOCUMENT_DIRECTORIES: TermSet = TermSet::new(
    "aide article articles ayuda blog category classes commands doc docs documentation faq functions
    glossary guide guides help hilfe howto kb learn man manual methods news ref reference support tag
    tags tutorial tutorials wiki",
);

static STATIC_PAGE_EXTENSIONS: TermSet = TermSet::new("htm html md rst shtml xhtml");

/// Any other extension may be a script's, and any other dot a part of a name.
static FILE_EXTENSIONS: TermSet = TermSet::new(
    "7z avi avif bmp bz2 c cpp css csv deb dmg doc docx epub exe gif go gz h ico ics iso java jpeg jpg
    js mjs mov mp3 mp4 odp ods odt ogg otf pdf png ppt pptx rar rpm rs rtf svg tar tgz tif tiff ts ttf
    txt wasm wav webm webp woff woff2 xls xlsx xz zip",
);

const MAX_EXTENSION_LENGTH: usize = 6;

/// Words in the path of a shopping cart, where every verb is a command.
static CART_WORDS: TermSet = TermSet::new(
    "basket carrello carrinho carrito cart koszyk panier warenkorb winkelwagen wishlist",
);

/// Words in the path of a page that shows a record under its title.
static DISPLAY_WORDS: TermSet = TermSet::new(
    "article articles bug bugs discussion discussions issue issues news post posts pull pulls question
    questions show showthread story task tasks thread threads ticket tickets topic topics view viewtopic",
);

#[derive(Default)]
pub(super) struct PathEvidence {
    /// The strongest verb that makes up a segment.
    pub verb: Option<PathVerb>,
    /// A segment is the id of a record.
    pub has_id: bool,
    /// It has the extension of a document, an image or another file.
    pub is_file: bool,
    pub is_static_page: bool,
    /// A segment before the last is a directory of documents, or a year.
    pub is_under_documents: bool,
    /// The last but one is.
    pub is_document_name: bool,
    /// Its words, in lower-case ASCII.
    words: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct PathVerb {
    pub strength: Strength,
    /// The segment has other words too, as `delete-account` does.
    pub has_object: bool,
    pub is_last: bool,
    /// The segment before it is an id, as in `/posts/7/delete`.
    pub follows_id: bool,
}

impl PathEvidence {
    pub fn from_url(url: &Url) -> Self {
        let words = split_phrase(&percent_decode_str(url.path()).decode_utf8_lossy());
        let mut evidence = Self { words, ..Self::default() };
        let mut segments: Vec<_> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        if let Some(last) = segments.last_mut() {
            *last = evidence.strip_extension(last);
        }
        let (mut follows_id, mut is_in_date) = (false, false);
        for (index, segment) in segments.iter().enumerate() {
            let is_last = index + 1 == segments.len();
            is_in_date = is_integer(segment)
                && (segment.len() == 4 && starts_with_year(segment) || is_in_date);
            let command = Command::parse(&percent_decode_str(segment).decode_utf8_lossy());
            if let Some(Command { strength, object }) = command
                && evidence.verb.is_none_or(|verb| verb.strength <= strength)
            {
                let has_object = !object.is_empty();
                evidence.verb = Some(PathVerb { strength, has_object, is_last, follows_id });
            }
            follows_id = is_id(segment) && !is_in_date;
            evidence.has_id |= follows_id;
            if !is_last {
                evidence.is_document_name =
                    is_in_date || is_document_directory(&segment.to_ascii_lowercase());
                evidence.is_under_documents |= evidence.is_document_name;
            }
        }
        evidence
    }

    /// Records what the extension of the last `segment` says, and returns the rest of it.
    fn strip_extension<'a>(&mut self, segment: &'a str) -> &'a str {
        let segment = segment.split(';').next().unwrap_or_default();
        let Some((stem, extension)) = segment.rsplit_once('.') else { return segment };
        let extension = extension.to_ascii_lowercase();
        self.is_static_page = STATIC_PAGE_EXTENSIONS.contains(&extension);
        self.is_file = FILE_EXTENSIONS.contains(&extension);
        if extension.len() <= MAX_EXTENSION_LENGTH && Command::parse(&extension).is_none() {
            stem
        } else {
            segment
        }
    }

    pub fn is_cart(&self) -> bool {
        self.words.iter().any(|word| CART_WORDS.contains(word))
    }

    /// Whether it may be the page with the title `text`: it shows a record, or its slug has the object.
    pub fn may_have_title(&self, text: &Command) -> bool {
        let has_word = |word| self.words.contains(word);
        self.words.iter().any(|word| DISPLAY_WORDS.contains(word))
            || text.object.iter().all(has_word)
    }
}

pub(super) fn is_document_directory(name: &str) -> bool {
    DOCUMENT_DIRECTORIES.contains(name)
}

/// A number, a UUID or a hash.
fn is_id(segment: &str) -> bool {
    let is_hexadecimal = segment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_integer(segment) || segment.len() >= 8 && is_hexadecimal && has_digit(segment.as_bytes())
}
