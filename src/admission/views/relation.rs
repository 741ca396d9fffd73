//! Classifies each new link by how its URL relates to its page and to the URLs seen so far.

use super::facets::{FacetIndex, get_extension};
use super::query::Atom;
use super::query::ParameterKind::{Other, Paging, Presentation};
use super::shape::UrlShape;
use crate::admission::{NewLink, Usage};

/// A URL with more words or atoms than this is not compared with others.
const MAX_URL_PARTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    /// Another page.
    Content,
    /// Something that is not crawled as a page.
    Resource,
    /// Another part of the same list.
    Pagination,
    /// Another part of a filtered list, when the whole list has that part too.
    FilteredPagination,
    /// A known path with a new parameter, which may name a page or filter one.
    Refinement,
    /// A sort order or the like of a known page.
    Presentation,
    /// A URL that takes this page as its argument, such as one to cite or share it.
    Tool,
    /// Several filters at once.
    Combination,
    /// A position in each of several lists.
    PagingCombination,
    /// This page in another file format.
    Export,
    /// A by-product of a page, such as a diff.
    Auxiliary,
}

#[derive(Default)]
pub(super) struct LinkClassifier {
    facets: FacetIndex,
    /// A start URL is itself a revision or the like, so all URLs below it would look auxiliary.
    pub ignores_auxiliary: bool,
}

impl LinkClassifier {
    /// Classifies all `links` of `page` before it records any, so that their order does not matter.
    /// `queued_as` is the relation of `page` to its referrer, and `is_known` says whether the run has met a URL.
    pub fn classify_links(
        &mut self,
        page: &UrlShape,
        queued_as: Option<Relation>,
        links: &[NewLink],
        is_known: &dyn Fn(&str) -> bool,
    ) -> Vec<Relation> {
        if links.is_empty() {
            return Vec::new();
        }
        let page_words = page.split_path();
        let links: Vec<_> =
            links.iter().map(|link| ShapedLink::new(link, page, &page_words)).collect();
        // Facets never repeat a choice. A tree with the same names at each level does.
        let repeats_page = |words: &Vec<u64>| words.iter().all(|word| page_words.contains(word));
        let is_tree = links.iter().any(|link| link.added_words.as_ref().is_some_and(repeats_page));
        let is_path_combination = |ShapedLink { shape, added_words, .. }: &ShapedLink<'_>| {
            let section = shape.get_section_hash();
            match added_words {
                _ if is_tree || shape.has_numbered_segment() => false,
                Some(words) => {
                    self.facets.is_combination(section, words, page_words.len() + words.len())
                }
                // A combination also links to those with one choice replaced or taken off.
                None if queued_as == Some(Relation::Combination)
                    && !shape.has_query()
                    && section == page.get_section_hash() =>
                {
                    shape
                        .split_path()
                        .iter()
                        .skip(1)
                        .all(|&word| self.facets.has_choice(section, word))
                }
                None => false,
            }
        };
        let classify = |shaped: &ShapedLink<'_>| match shaped.link.usage {
            Usage::Listed => Relation::Content,
            Usage::Navigation if shaped.shape.is_export_of(page) => Relation::Export,
            Usage::Navigation => match shaped.link.is_traversed {
                false if shaped.shape.names_page(page) => Relation::Tool,
                false => Relation::Content,
                true if self.is_auxiliary(&shaped.shape) => Relation::Auxiliary,
                true if is_path_combination(shaped) => Relation::Combination,
                true => self.classify_query(page, queued_as, &shaped.shape, is_known),
            },
            _ => Relation::Resource,
        };
        let relations = links.iter().map(classify).collect();
        links.into_iter().for_each(|link| self.record_link(link, page_words.len()));
        relations
    }

    pub fn is_auxiliary(&self, url: &UrlShape) -> bool {
        !self.ignores_auxiliary && url.is_auxiliary()
    }

    fn record_link(
        &mut self,
        ShapedLink { link, shape, added_words }: ShapedLink<'_>,
        page_word_count: usize,
    ) {
        if !link.is_traversed || !matches!(link.usage, Usage::Navigation | Usage::Listed) {
            return;
        }
        if shape.has_query() {
            let choices = shape.atoms.iter().map(|atom| atom.hash).chain([shape.hash_atoms()]);
            self.facets.add_choices(shape.path_hash, choices, shape.atoms.len());
        }
        if let Some(words) = added_words {
            let url_length = page_word_count + words.len();
            self.facets.add_choices(shape.get_section_hash(), words, url_length);
        }
    }

    fn classify_query(
        &self,
        page: &UrlShape,
        queued_as: Option<Relation>,
        link: &UrlShape,
        is_known: &dyn Fn(&str) -> bool,
    ) -> Relation {
        if !link.has_query() || link.atoms.len() > MAX_URL_PARTS {
            return Relation::Content;
        }
        let is_same_path = link.path_hash == page.path_hash;
        let page_atoms = if is_same_path { &page.atoms[..] } else { &[] };
        let added: Vec<_> =
            link.atoms.iter().copied().filter(|atom| !page_atoms.contains(atom)).collect();
        let is_combination = |atoms: &[Atom]| {
            let choices: Vec<_> = atoms.iter().map(|atom| atom.hash).collect();
            self.facets.is_combination(link.path_hash, &choices, link.atoms.len())
        };
        let has_known_base = || is_known(link.get_base());

        // It differs from a known URL only in default values, or in the order of its parameters.
        if self.facets.has_choice(link.path_hash, link.hash_atoms())
            || link.atoms.is_empty() && has_known_base()
        {
            return Relation::Presentation;
        }
        // It takes a filter off.
        if is_same_path && added.is_empty() && !link.atoms.is_empty() {
            return Relation::Presentation;
        }
        if is_same_path && !added.is_empty() && added.iter().all(|atom| atom.kind == Paging) {
            let paging_count = link.atoms.iter().filter(|atom| atom.kind == Paging).count();
            return match is_combination(&added) {
                true if paging_count > 1 => Relation::PagingCombination,
                true => Relation::FilteredPagination,
                false => Relation::Pagination,
            };
        }
        if link.names_page(page) {
            let is_pagination = link.has_kind(Paging) && !link.has_kind(Presentation);
            return if is_pagination { Relation::Pagination } else { Relation::Tool };
        }
        if link.has_kind(Presentation) {
            let is_known_atom = |atom: &Atom| self.facets.has_choice(link.path_hash, atom.hash);
            let mut others = link.atoms.iter().filter(|atom| atom.kind != Presentation).peekable();
            let is_known_page = match others.peek() {
                Some(_) => others.all(is_known_atom),
                None => is_same_path || has_known_base() || link.atoms.iter().any(is_known_atom),
            };
            if is_known_page {
                return Relation::Presentation;
            }
        }
        let repeats_atom =
            (1..link.atoms.len()).any(|index| link.atoms[..index].contains(&link.atoms[index]));
        // A tool that every page has links to the same choices, each with that page's name.
        let is_key_dropped =
            |atom: &Atom| link.atoms.iter().all(|other| other.key_hash != atom.key_hash);
        let is_recombination = (queued_as == Some(Relation::Combination)
            || queued_as.is_some() && page_atoms.iter().any(is_key_dropped))
            && (1..link.atoms.len()).contains(&added.len())
            && added.iter().all(|atom| self.facets.has_choice(link.path_hash, atom.hash))
            && !link.is_dated();
        if !repeats_atom && (is_combination(&added) || is_recombination) {
            return Relation::Combination;
        }
        // A link that replaces one of the page's own parameters leads to a sibling.
        let keeps_page =
            page_atoms.iter().all(|atom| atom.kind != Other || link.atoms.contains(atom));
        let is_refinement = if is_same_path { keeps_page } else { has_known_base() };
        if is_refinement { Relation::Refinement } else { Relation::Content }
    }
}

struct ShapedLink<'a> {
    link: &'a NewLink,
    shape: UrlShape,
    /// The words that its path has in addition to all those of its page's.
    added_words: Option<Vec<u64>>,
}

impl<'a> ShapedLink<'a> {
    fn new(link: &'a NewLink, page: &UrlShape, page_words: &[u64]) -> Self {
        let shape = UrlShape::new(&link.url);
        let is_comparable = (1..=MAX_URL_PARTS).contains(&page_words.len())
            && link.is_traversed
            && shape.get_base().len() > page.get_base().len()
            && shape.get_section_hash() == page.get_section_hash();
        let added_words =
            is_comparable.then(|| get_extension(page_words, &shape.split_path())).flatten();
        Self { link, shape, added_words }
    }
}
