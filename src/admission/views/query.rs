//! Sorts the parameters of a query by what they do.

use url::{Position, Url, form_urlencoded};

use crate::link::digest;
use crate::words::{TermSet, has_digit, is_integer, split_phrase};

/// Words in the names of parameters that select a revision, a diff, a reply form or a print version.
static AUXILIARY_WORDS: TermSet = TermSet::new(
    "diff difftype oldid printable reply replyto replytocom rev rev1 rev2 revid revision",
);

/// The same, as the value of a parameter that selects what a script does.
static AUXILIARY_COMMANDS: TermSet =
    TermSet::new("annotate blame diff edit history print quote reply revisions");
static COMMAND_KEYS: TermSet = TermSet::new("act action do mode op veaction");

/// Words in the names of parameters that arrange or filter content, or say where a visitor came from.
static PRESENTATION_WORDS: TermSet = TermSet::new(
    "direction display facet facets filter filters format highlight layout limit orderby pagesize per perpage
    ref skin sort sortby sortierung
    sorting style theme tri utm zoom",
);

/// Words in the names of parameters that hold the page to return to.
static RETURN_WORDS: TermSet =
    TermSet::new("redirect referer referrer return returnto returntoquery returnurl");

/// Words in the names of parameters that hold the number of a page or an item.
static PAGE_NUMBER_WORDS: TermSet = TermSet::new(
    "cpage first limitstart offset page paged pagenum pagina pg seite skip start startindex",
);

/// The same for a position of any other form.
static CURSOR_WORDS: TermSet =
    TermSet::new("after before continuation continue cursor offset pagefrom pageuntil");

/// Parameters that show one page as of another time.
static TIME_KEYS: TermSet = TermSet::new("from since until version");

/// Values that leave a filter off.
static DEFAULT_VALUES: TermSet = TermSet::new("all any false");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ParameterKind {
    /// It selects a by-product of a page, such as an old revision.
    Auxiliary,
    /// It changes how a page is shown.
    Presentation,
    /// It selects a part of a list.
    Paging,
    /// It may name a page, or filter one.
    Other,
}

/// One value of one parameter. A list such as `brand=oak,elm` has two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Atom {
    pub hash: u64,
    pub key_hash: u64,
    pub kind: ParameterKind,
}

/// The atoms of the query of `url`, without those that have a default value.
pub(super) fn parse_atoms(url: &Url) -> Vec<Atom> {
    collect_atoms(parse_pairs(url))
}

fn collect_atoms(pairs: impl Iterator<Item = (String, String)>) -> Vec<Atom> {
    let mut atoms = Vec::new();
    for (key, value) in pairs {
        let (kind, key_hash) = (classify_parameter(&key, &value), digest(&key));
        let is_list = kind == ParameterKind::Other;
        // The hyphens of a date or an id separate no items.
        let separators = if has_digit(value.as_bytes()) { ",|~" } else { ",|~ _-" };
        let items = value.split(|character| is_list && separators.contains(character));
        let items = items.filter(|item| !item.is_empty() && !DEFAULT_VALUES.contains(item));
        let hashes = items.map(|item| key_hash ^ digest(item).rotate_left(1));
        atoms.extend(hashes.map(|hash| Atom { hash, key_hash, kind }));
    }
    atoms
}

/// The decoded keys and values of the query of `url`. `?about` has the value `about` and no key.
pub(super) fn parse_pairs(url: &Url) -> impl Iterator<Item = (String, String)> {
    url.query().into_iter().flat_map(|query| query.split(['&', ';'])).filter_map(|pair| {
        let (key, value) = form_urlencoded::parse(pair.as_bytes()).next()?;
        Some(match pair.contains('=') {
            true => (key.into(), value.into()),
            false => (String::new(), key.into()),
        })
    })
}

/// A hash that is the same for `url` and its other pages, sort orders, layouts and versions.
pub(crate) fn get_page_identity(url: &str) -> u64 {
    let Some(url) = url.contains('?').then(|| Url::parse(url).ok()).flatten() else {
        return digest(url);
    };
    let pairs = parse_pairs(&url)
        .filter(|(key, value)| !(TIME_KEYS.contains(key) && has_digit(value.as_bytes())));
    let atoms = collect_atoms(pairs).into_iter().filter(|atom| atom.kind == ParameterKind::Other);
    let route = url.fragment().map(|route| format!("#{route}")).unwrap_or_default();
    let base = digest(format!("{}{route}", &url[..Position::AfterPath]));
    atoms.fold(base, |identity, atom| identity.wrapping_add(atom.hash))
}

pub(super) fn has_return_parameter(url: &Url) -> bool {
    parse_pairs(url).any(|(key, value)| is_return_parameter(&key, &value))
}

fn is_return_parameter(key: &str, value: &str) -> bool {
    split_phrase(key).iter().any(|word| RETURN_WORDS.contains(word))
        || ["next", "back", "goto"].contains(&key) && value.starts_with('/')
}

fn classify_parameter(key: &str, value: &str) -> ParameterKind {
    let words = split_phrase(key);
    let has_word = |terms: &TermSet| words.iter().any(|word| terms.contains(word));
    let is_direction = ["asc", "desc"].iter().any(|name| value.eq_ignore_ascii_case(name));
    let is_order = words.iter().any(|word| word == "order") && !is_integer(value);
    let has_presentation_suffix =
        ["filter", "layout", "skin", "theme"].iter().any(|suffix| key.ends_with(suffix));
    match () {
        () if has_word(&AUXILIARY_WORDS) => ParameterKind::Auxiliary,
        () if key == "print" && ["", "1", "true", "yes"].contains(&value) => {
            ParameterKind::Auxiliary
        }
        () if COMMAND_KEYS.contains(key)
            && (AUXILIARY_COMMANDS.contains(value) || value.starts_with("export")) =>
        {
            ParameterKind::Auxiliary
        }
        () if has_word(&PRESENTATION_WORDS)
            || has_presentation_suffix
            || is_direction
            || is_order
            || is_return_parameter(key, value) =>
        {
            ParameterKind::Presentation
        }
        // `page_id=7` names a page.
        () if words.last().is_some_and(|word| word == "id") => ParameterKind::Other,
        () if has_word(&CURSOR_WORDS) || has_word(&PAGE_NUMBER_WORDS) && is_integer(value) => {
            ParameterKind::Paging
        }
        () => ParameterKind::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::ParameterKind::*;
    use super::*;

    #[test]
    fn parameters_are_classified_by_name_and_value() {
        for (key, value, expected) in [
            ("oldid", "43", Auxiliary),
            ("reply_to", "7", Auxiliary),
            ("action", "history", Auxiliary),
            ("do", "export_xhtml", Auxiliary),
            ("action", "show", Other),
            ("topic", "history", Other),
            ("sortBy", "price", Presentation),
            ("dir", "DESC", Presentation),
            ("dir", "photos", Other),
            ("order", "price", Presentation),
            ("order", "1042", Other),
            ("per_page", "50", Presentation),
            ("next", "/inbox", Presentation),
            ("list-2-page", "3", Paging),
            ("page", "about", Other),
            ("page_id", "7", Other),
            ("cursor", "aGk", Paging),
            ("p", "7", Other),
        ] {
            assert_eq!(classify_parameter(key, value), expected, "{key}={value}");
        }
    }

    #[test]
    fn page_identity_ignores_paging_and_presentation() {
        for (first, second, is_same) in [
            ("/news", "/news?page=2&sort=old", true),
            ("/t?id=5&start=20", "/t?start=40&id=5", true),
            ("/t?id=5", "/t?id=6", false),
            ("/log?from=2031-05-01", "/log?from=2031-06-01", true),
            ("/wiki/Oak", "/wiki/Oak?version=3", true),
            ("/?about", "/", false),
            ("/?page=2#/a", "/#/a", true),
            ("/?page=2#/a", "/#/b", false),
        ] {
            let identities =
                [first, second].map(|url| get_page_identity(&format!("http://s{url}")));
            assert_eq!(identities[0] == identities[1], is_same, "{first} {second}");
        }
    }
}
