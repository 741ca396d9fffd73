//! The places on a page that a `#fragment` can point to.

use percent_encoding::percent_decode_str;

use super::is_route;

/// A page's `id`s and `<a name>`s, packed as they are stored: a flag, then a NUL before each name.
/// HTML has no way to put a NUL into an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Anchors(String);

const STATIC: &str = "-";
const SCRIPTED: &str = "s";

/// Applications put these before the `id`s in user content, and resolve `#name` by script.
const ID_PREFIXES: [&str; 2] = ["user-content-", "markdown-header-"];

impl Default for Anchors {
    fn default() -> Self {
        Self(STATIC.into())
    }
}

impl Anchors {
    pub fn from_packed(packed: String) -> Self {
        Self(packed)
    }

    pub fn packed(&self) -> &str {
        &self.0
    }

    pub fn push(&mut self, name: &str) {
        self.0.push('\0');
        self.0.push_str(name);
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split('\0').skip(1)
    }

    pub fn set_scripted(&mut self) {
        self.0.replace_range(..1, SCRIPTED);
    }

    /// Whether the page runs scripts, which can give a fragment a meaning of their own.
    pub fn scripted(&self) -> bool {
        self.0.starts_with(SCRIPTED)
    }
}

/// Whether `fragment` leads somewhere on a page: HTML's "indicated part", or state for a script.
pub(crate) fn indicates_part(fragment: &str, scripted: bool, has: impl Fn(&str) -> bool) -> bool {
    // Browsers take a text directive off before they look for an element.
    let fragment = fragment.split(":~:").next().unwrap_or_default();
    if fragment.is_empty() || has(fragment) {
        return true;
    }
    let decoded = percent_decode_str(fragment).decode_utf8_lossy();
    let has_prefixed = || {
        let names = [decoded.to_string(), decoded.to_lowercase()];
        names.iter().any(|name| ID_PREFIXES.iter().any(|prefix| has(&format!("{prefix}{name}"))))
    };
    let is_state = || decoded.contains('=') || line_range_start(&decoded).is_some_and(&has);
    has(&decoded)
        || decoded.eq_ignore_ascii_case("top")
        || is_route(&decoded)
        || scripted && (is_state() || has_prefixed())
}

/// The first line of a range such as `10-20` or `L10-L20`, which source listings mark by script.
fn line_range_start(fragment: &str) -> Option<&str> {
    let is_line = |text: &str| text.trim_start_matches('L').parse::<u32>().is_ok();
    let (first, last) = fragment.split_once('-')?;
    (is_line(first) && is_line(last)).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(fragment: &str, scripted: bool) -> bool {
        indicates_part(fragment, scripted, |name| ["here", "café", "a%3Ab", "L7"].contains(&name))
    }

    #[test]
    fn follows_the_rule_for_the_indicated_part() {
        for fragment in ["", "here", "caf%C3%A9", "a%3Ab", "ToP", ":~:text=x", "here:~:text=x"] {
            assert!(found(fragment, false), "{fragment}");
        }
        for fragment in ["Here", "a:b", "tops", "nope:~:text=x", "caf%E9"] {
            assert!(!found(fragment, true), "{fragment}");
        }
    }

    #[test]
    fn routes_are_no_anchors_and_state_needs_a_script() {
        assert!(found("/users/1", false) && found("!x", false));
        assert!(found("tab=2", true) && !found("tab=2", false));
        assert!(found("L7-L9", true) && !found("L7-L9", false) && !found("L8-L9", true));
    }

    #[test]
    fn packs_names_and_the_flag() {
        let mut anchors = Anchors::default();
        anchors.push("s");
        assert!(!anchors.scripted());
        anchors.set_scripted();
        anchors.push("é");
        let anchors = Anchors::from_packed(anchors.packed().into());
        assert!(anchors.scripted());
        assert_eq!(anchors.names().collect::<Vec<_>>(), ["s", "é"]);
    }

    #[test]
    fn prefixed_ids_match_only_on_scripted_pages() {
        for (fragment, is_scripted, expected) in [
            ("setup", true, true),
            ("Setup", true, true),
            ("caf%C3%A9", true, true),
            ("setup", false, false),
            ("set", true, false),
        ] {
            let has = |name: &str| ["user-content-setup", "markdown-header-café"].contains(&name);
            assert_eq!(indicates_part(fragment, is_scripted, has), expected, "{fragment}");
        }
    }
}
