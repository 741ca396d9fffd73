//! How a link is written in its page, in a few bytes. The encoding is part of the store format.

use serde::{Deserialize, Serialize};

use super::split_fragment;

/// An href, of which most is nearly always the end of its target's URL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Href<'a> {
    /// The link is not in the body.
    #[default]
    Unwritten,
    Whole(&'a str),
    /// Dots and slashes, then the URL's last `shared` bytes, then the mention's fragment.
    Short {
        lead: &'a str,
        shared: usize,
    },
}

impl<'a> Href<'a> {
    pub fn of(written: &'a str, url: &str, fragment: Option<&str>) -> Self {
        let (href, own_fragment) = split_fragment(written);
        let lead = href.bytes().take_while(|byte| matches!(byte, b'.' | b'/')).count();
        let (lead, rest) = href.split_at(lead);
        match own_fragment == fragment && url.ends_with(rest) {
            true => Self::Short { lead, shared: rest.len() },
            false => Self::Whole(written),
        }
    }

    /// The inverse of [`of`](Self::of).
    pub fn written(self, url: &str, fragment: Option<&str>) -> Option<String> {
        match self {
            Self::Unwritten => None,
            Self::Whole(written) => Some(written.into()),
            Self::Short { lead, shared } => {
                let rest = url.get(url.len().checked_sub(shared)?..)?;
                Some([lead, rest, fragment.map_or("", |_| "#"), fragment.unwrap_or("")].concat())
            }
        }
    }
}

/// The name of the element that holds a link, as a number. No such name is over eight bytes long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TagName(pub u64);

impl TagName {
    /// Also for a `style` attribute.
    pub const STYLE: Self = Self(u64::from_be_bytes(*b"\0\0\0style"));

    /// `None` for a link that is not in markup.
    pub fn text(self) -> Option<String> {
        let letters = self.0.to_be_bytes().into_iter().filter(|&byte| byte != 0);
        (self.0 != 0).then(|| letters.map(char::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_href_comes_back_as_it_was_written(
            written in "[./aé#]{0,5}",
            url in "[./aé]{0,4}",
            fragment in prop::option::of("[aé]?"),
        ) {
            let href = Href::of(&written, &url, fragment.as_deref());
            prop_assert_eq!(href.written(&url, fragment.as_deref()), Some(written.clone()));
        }
    }
}
