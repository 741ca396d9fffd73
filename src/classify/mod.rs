//! Tells a site's own pages from what stands in for them. No I/O.
//!
//! [`classify_page`] runs the classifiers in order on one response. `regression` compares the
//! result with the page's previous one.

mod challenge;
mod editor;
mod links;
mod login;
mod page;
mod placeholder;
mod regression;
mod shell;
#[cfg(test)]
mod tests;

use crate::link::{PageClass, PageSignals};
pub(crate) use editor::{detect_missing_page, is_editor_url};
pub(crate) use links::count_content_links;
pub(crate) use login::is_login_redirect;
pub(crate) use page::PageView;
pub(crate) use regression::{describe_class, detect_regression};

/// Gives a page's class, or `None` to leave it to the next classifier.
type Classifier = fn(&PageView<'_>) -> Option<PageClass>;

const CLASSIFIERS: [Classifier; 4] = [
    login::classify_page,
    challenge::classify_page,
    shell::classify_page,
    placeholder::classify_page,
];

pub(crate) fn classify_page(page: &PageView<'_>) -> PageSignals {
    let is_dead_end = || page.is_dead_end() && !page.has_records;
    let class = CLASSIFIERS.iter().find_map(|classify| classify(page));
    PageSignals {
        class: class
            .unwrap_or_else(|| if is_dead_end() { PageClass::DeadEnd } else { PageClass::Content }),
        heading_hash: page.hash_heading(),
        text_hash: page.hash_short_text(),
        replaced_hash: None,
        link_count: if page.is_start { page.count_content_links(u8::MAX.into()) as u8 } else { 0 },
        is_unindexed: page.outline.is_unindexed,
    }
}
