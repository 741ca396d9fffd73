//! Reduces a page to its [`ContentSketch`].

use url::{Position, Url};

use super::url_pattern::{UrlPattern, flatten_route, is_dated, is_random, starts_with_year};
use crate::link::{ContentSketch, Links, TargetUrl, digest};
use crate::words::{TermSet, each_steady_word, has_digit, words};

/// A sentence with fewer distinct words than this gives one feature for each word. Headings and
/// labels recombine known words without end, while a long sentence is new as a whole.
const LONG_SENTENCE_WORD_COUNT: usize = 10;

/// How many words or link texts a long sentence counts as.
pub(super) const SENTENCE_WEIGHT: usize = 4;

/// Words beside numbers that describe the request and not the page, as in a footer.
static STATISTICS_WORDS: TermSet = TermSet::new(
    "besucher cpu generated hits kb mb memory mib ms online queries rendered request seconds sekunden
    views visiteurs visitor visitors",
);

const MAX_STATISTICS_LENGTH: usize = 200;

/// A page with more features keeps those with the lowest hashes.
const MAX_FEATURE_COUNT: usize = 256;

/// Whether link admission compares the content of the page at `url` with that of other pages.
/// That holds for a generated URL, and for a page that links to its own path with a query.
pub(crate) fn needs_sketch(url: &Url, from: Option<&str>, links: &Links) -> bool {
    if UrlPattern::from_page(&flatten_route(url), from, links).is_some() {
        return true;
    }
    let mut targets = links.targets();
    while let Some(target) = targets.next() {
        if let TargetUrl::Resolved(link) = target.url
            && link.as_bytes().get(url.as_str().len()) == Some(&b'?')
            && link.starts_with(url.as_str())
        {
            return true;
        }
    }
    false
}

/// The lowest bit of a text feature marks a long sentence.
pub(super) fn get_feature_weight(feature: u32) -> usize {
    if feature & 1 == 1 { SENTENCE_WEIGHT } else { 1 }
}

/// The sketch of a file that was not read. Files with one `path` and `content_length` count as equal.
pub(crate) fn sketch_file(path: &str, content_length: &[u8]) -> ContentSketch {
    ContentSketch {
        text_features: vec![digest(content_length) as u32 & !1],
        content_hash: mix_hashes(digest(content_length), digest(path)) as u32,
        ..ContentSketch::default()
    }
}

/// Collects the parts of one page.
pub(crate) struct SketchBuilder {
    is_dated: bool,
    url_numbers: Vec<u64>,
    text_features: Vec<u32>,
    /// The word hashes of the sentence being read.
    sentence: Vec<u64>,
    content_hash: u64,
    number_buckets: [u64; 8],
    number_count: usize,
    previous_integer: Option<u64>,
    item_hash: Option<u64>,
}

impl SketchBuilder {
    pub fn new(url: &Url) -> Self {
        let url = flatten_route(url);
        let mut builder = Self {
            is_dated: is_dated(&url),
            url_numbers: parse_integers(url[Position::BeforePath..].as_bytes()).take(16).collect(),
            text_features: Vec::new(),
            sentence: Vec::new(),
            content_hash: 0,
            number_buckets: [0; 8],
            number_count: 0,
            previous_integer: None,
            item_hash: None,
        };
        for segment in url.path().split(['/', ';']).filter(|segment| !is_random(segment)) {
            builder.add_words(segment.as_bytes());
        }
        builder.sentence.clear();
        builder
    }

    /// Adds the text between two tags.
    pub fn add_text(&mut self, text: &[u8], is_link: bool) {
        if is_link {
            self.add_words(text);
            return self.end_sentence(true);
        }
        for sentence in text.chunk_by(|last, next| !(b".!?".contains(last) && *next == b' ')) {
            self.add_words(sentence);
            self.end_sentence(false);
        }
        if has_digit(text) && !is_request_statistics(text) {
            let tokens = text.split(u8::is_ascii_whitespace);
            tokens.filter(|token| has_digit(token)).for_each(|token| self.add_number(token));
        }
    }

    /// Adds an image if its `source` has a number of the page's URL, as the scan of a book's page does.
    pub fn add_image(&mut self, source: &[u8]) {
        if parse_integers(source).any(|number| self.url_numbers.contains(&number)) {
            self.add_item(source);
        }
    }

    /// Adds content that is not in the page's text, such as an event record.
    pub fn add_item(&mut self, item: &[u8]) {
        self.item_hash = Some(mix_hashes(self.item_hash.unwrap_or_default(), digest(item)));
    }

    pub fn build(mut self) -> ContentSketch {
        self.text_features.sort_unstable();
        self.text_features.dedup();
        self.text_features.truncate(MAX_FEATURE_COUNT);
        ContentSketch {
            text_features: self.text_features,
            content_hash: self.content_hash as u32,
            number_buckets: self.number_buckets.map(|bucket| bucket as u8),
            item_hash: self.item_hash.map(|hash| hash as u32),
        }
    }

    fn add_words(&mut self, text: &[u8]) {
        each_steady_word(text, |word, is_number| {
            if !(is_number && self.is_dated && is_date_part(word)) {
                let hash = digest(word);
                self.content_hash = mix_hashes(self.content_hash, hash);
                self.sentence.extend((!is_number).then_some(hash));
            }
        });
    }

    /// Makes one feature of a link's text or a long sentence, and else one of each word.
    fn end_sentence(&mut self, is_link: bool) {
        let min_word_count = if is_link { 1 } else { LONG_SENTENCE_WORD_COUNT };
        self.sentence.sort_unstable();
        self.sentence.dedup();
        if self.sentence.len() < min_word_count {
            self.text_features.extend(self.sentence.drain(..).map(|hash| hash as u32 & !1));
        } else {
            let hash = self.sentence.drain(..).fold(0, u64::wrapping_add) as u32;
            self.text_features.push(hash & !1 | u32::from(!is_link));
        }
    }

    /// Adds a token with digits, unless a calendar or a pager would generate it for any URL.
    fn add_number(&mut self, token: &[u8]) {
        let integers: Vec<_> = parse_integers(token).collect();
        let is_generated = match integers[..] {
            [integer] => {
                let previous = self.previous_integer.replace(integer);
                previous.is_some_and(|previous| previous.abs_diff(integer) == 1)
                    || self.url_numbers.iter().any(|number| number.abs_diff(integer) <= 1)
                    || self.is_dated && integer < 100
            }
            [_, _] => false,
            // A date, a time with seconds or an id.
            _ => true,
        };
        let has_year = integers.iter().any(|integer| starts_with_year(&integer.to_string()));
        let is_id = token.len() >= 6
            && token.iter().all(u8::is_ascii_hexdigit)
            && token.iter().any(u8::is_ascii_alphabetic);
        if !is_generated && !has_year && !is_id {
            let bucket = &mut self.number_buckets[self.number_count % 8];
            *bucket = mix_hashes(*bucket, digest(token));
            self.number_count += 1;
        }
    }
}

fn is_request_statistics(text: &[u8]) -> bool {
    text.len() <= MAX_STATISTICS_LENGTH
        && words(&text.to_ascii_lowercase())
            .any(|word| str::from_utf8(word).is_ok_and(|word| STATISTICS_WORDS.contains(word)))
}

fn parse_integers(text: &[u8]) -> impl Iterator<Item = u64> {
    let runs = text.split(|byte| !byte.is_ascii_digit());
    runs.filter_map(|digits| str::from_utf8(digits).ok()?.parse().ok())
}

fn mix_hashes(state: u64, hash: u64) -> u64 {
    digest((state.rotate_left(1) ^ hash).to_le_bytes())
}

/// A day, a week, a month or a year, or several run together. Also "1st" and the like.
fn is_date_part(word: &[u8]) -> bool {
    let digit_count = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    matches!((digit_count, word), (1 | 2, _) | (4 | 6 | 8 | 10, [b'1' | b'2', ..]))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// The sketch of `text` at `target`. Parts are separated by `|`, and `>` starts a link's text.
    pub fn sketch_text(target: &str, text: &str) -> ContentSketch {
        let mut builder = SketchBuilder::new(&format!("http://s{target}").parse().unwrap());
        for part in text.split('|') {
            builder.add_text(part.trim_start_matches('>').as_bytes(), part.starts_with('>'));
        }
        builder.build()
    }

    #[test]
    fn numbers_change_the_content_hash_but_dates_times_and_ids_do_not() {
        for (first, second, has_same_features, has_same_hash) in [
            (("/?n=7", "Story 7"), ("/?n=8", "Story 8"), true, false),
            (("/story/7", "Story"), ("/story/8", "Story"), true, false),
            (("/2030/1/2", "None on 2nd, 2030"), ("/2031/2/3", "None on 3rd, 2031"), true, true),
            (
                ("/?n=1", "10:15 0a1b2c3d-beef-4e5f"),
                ("/?n=2", "10:16 11112222-face-3333"),
                true,
                true,
            ),
            (("/?n=1", "No events"), ("/?n=2", "No events but one"), false, false),
            (("/", "2030年1月"), ("/", "2031年2月"), true, false),
            (("/", "第5話春"), ("/", "第5話夏"), false, false),
        ] {
            let [first, second] = [first, second].map(|(target, text)| sketch_text(target, text));
            assert_eq!(first.text_features == second.text_features, has_same_features, "{first:?}");
            assert_eq!(first.content_hash == second.content_hash, has_same_hash, "{first:?}");
        }
    }

    #[test]
    fn links_and_long_sentences_are_one_feature_each() {
        for (text, expected_count) in [
            ("red oak stool", 3),
            (">red oak stool", 1),
            ("a b c d e f g h i j", 1),
            ("a b c d e f g h i j. j i h g f e d c b a. k l", 3),
        ] {
            assert_eq!(sketch_text("/", text).text_features.len(), expected_count, "{text}");
        }
    }

    #[test]
    fn generated_numbers_are_no_data() {
        for (target, text, has_numbers) in [
            ("/tide?day=9", "417 cm", true),
            ("/tide/2031-05-09", "04:12 1.3", true),
            ("/cal?m=9", "Month 9|before 8", false),
            ("/cal?w=9", "2031-05-05 12/05/31 May 2031 10:15:03", false),
            ("/cal/2031/05", "28 1 2 3", false),
            ("/cal?m=9", ">417", false),
            ("/cal?m=9", "Visitor 5417, made in 0.031 s with 4.2 MB|7f3a9c", false),
        ] {
            assert_eq!(sketch_text(target, text).number_buckets != [0; 8], has_numbers, "{text}");
        }
    }

    #[test]
    fn only_images_numbered_like_the_page_are_items() {
        for (source, is_item) in [("/scan/0017.jpg", true), ("/logo.png?v=3", false)] {
            let mut builder = SketchBuilder::new(&"http://s/book/17".parse().unwrap());
            builder.add_image(source.as_bytes());
            assert_eq!(builder.build().item_hash.is_some(), is_item, "{source}");
        }
    }
}
