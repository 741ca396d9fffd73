//! The URLs of a `srcset` attribute, split as HTML says.

/// A URL may hold commas, so a candidate runs to white space and only its descriptors end at one.
pub(super) fn urls(srcset: &str) -> impl Iterator<Item = &str> {
    let mut rest = srcset;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == ',');
        let end = rest.find(|c: char| c.is_ascii_whitespace()).unwrap_or(rest.len());
        let (url, after) = rest.split_at(end);
        rest = if url.ends_with(',') { after } else { skip_descriptors(after) };
        (!url.is_empty()).then(|| url.trim_end_matches(','))
    })
}

fn skip_descriptors(text: &str) -> &str {
    let mut in_parentheses = false;
    let end = text.find(|c| {
        in_parentheses = c == '(' || in_parentheses && c != ')';
        c == ',' && !in_parentheses
    });
    &text[end.unwrap_or(text.len())..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn commas_end_descriptors_but_not_urls() {
        let split = |srcset| urls(srcset).collect::<Vec<_>>();
        assert_eq!(split("/w_1,h_2/a.png 1x,b.png 2x,"), ["/w_1,h_2/a.png", "b.png"]);
        assert_eq!(split(" ,a.png,, b.png"), ["a.png", "b.png"]);
        assert_eq!(split("a.png (x, y) 1x, b.png"), ["a.png", "b.png"]);
        assert!(split(" , ").is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_candidate_comes_back(
            candidates in prop::collection::vec(("[a-z/]([a-zé,()]*[a-z])?", "( [1-9][wx])?[ \n]?,[ \n]"), 0..6)
        ) {
            let srcset: String = candidates.iter().flat_map(|(url, rest)| [url.as_str(), rest]).collect();
            let expected: Vec<_> = candidates.iter().map(|(url, _)| url.as_str()).collect();
            prop_assert_eq!(urls(&srcset).collect::<Vec<_>>(), expected);
        }
    }
}
