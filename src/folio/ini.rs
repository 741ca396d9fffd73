//! The syntax of a properties file, which is that of Python's `configparser`.

use super::PropertiesError;

/// Its keys stand in every section that lacks them.
pub(super) const DEFAULT: &str = "DEFAULT";

/// How deep `%(key)s` may refer, as in Python.
const MAX_DEPTH: usize = 10;

/// The longest that a value may grow by referring to others.
const MAX_LENGTH: usize = 1 << 20;

pub(super) struct Ini {
    pub entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub section: String,
    /// In lower case.
    pub key: String,
    pub line: usize,
    value: String,
}

impl Ini {
    /// No error quotes a line, which may hold the password.
    pub fn parse(text: &str) -> Result<Self, PropertiesError> {
        let mut entries = Vec::<Entry>::new();
        let mut section = None;
        // That of the last key, while a deeper line would go on with its value.
        let mut key_indent = None;
        for (line, raw) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let (content, indent) =
                (raw.trim(), raw.chars().take_while(|c| c.is_whitespace()).count());
            let syntax = |expected| PropertiesError::Syntax { line, expected };
            if content.is_empty() || content.starts_with(['#', ';']) {
                continue;
            } else if let Some(last) = entries.last_mut()
                && key_indent.is_some_and(|key_indent| indent > key_indent)
            {
                last.value = format!("{}\n{content}", std::mem::take(&mut last.value));
            } else if let Some((name, _)) =
                content.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                (section, key_indent) = (Some(name.trim().to_owned()), None);
            } else {
                let section = section.clone().ok_or(syntax("a section such as [Folio]"))?;
                let (key, value) = content.split_once(['=', ':']).ok_or(syntax("`key = value`"))?;
                let (key, value) = (key.trim_end().to_lowercase(), value.trim_start().to_owned());
                entries.push(Entry { section, key, line, value });
                key_indent = Some(indent);
            }
        }
        Ok(Self { entries })
    }

    /// Each place where a section gives a key, or else where [`DEFAULT`] does.
    pub fn find(&self, section: &str, key: &str) -> Vec<&Entry> {
        let within = |section: &str| {
            let is_it =
                |entry: &&Entry| entry.key == key && entry.section.eq_ignore_ascii_case(section);
            Vec::from_iter(self.entries.iter().filter(is_it))
        };
        Some(within(section)).filter(|own| !own.is_empty()).unwrap_or_else(|| within(DEFAULT))
    }

    /// An entry's value as `section` sees it. `None` if its references never end.
    pub fn value(&self, section: &str, entry: &Entry) -> Option<String> {
        let (mut value, mut budget) = (String::new(), MAX_LENGTH);
        self.expand(section, entry.value.trim(), MAX_DEPTH, &mut budget, &mut value)?;
        Some(value)
    }

    /// A `%` that Python would refuse, as in `%20`, stands for itself.
    fn expand(
        &self,
        section: &str,
        text: &str,
        depth: usize,
        budget: &mut usize,
        out: &mut String,
    ) -> Option<()> {
        *budget = budget.checked_sub(text.len() + self.entries.len())?;
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('%') {
            out.push_str(before);
            let reference = after.strip_prefix('(').and_then(|after| after.split_once(")s"));
            let referred = reference.and_then(|(key, after)| {
                Some((self.find(section, &key.to_lowercase()).pop()?, after))
            });
            if let Some((entry, after)) = referred {
                self.expand(section, entry.value.trim(), depth.checked_sub(1)?, budget, out)?;
                rest = after;
            } else {
                out.push('%');
                rest = after.strip_prefix('%').unwrap_or(after);
            }
        }
        out.push_str(rest);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str, key: &str) -> Option<String> {
        let ini = Ini::parse(text).unwrap();
        ini.value("S", ini.find("S", key)[0])
    }

    #[test]
    fn reads_values_as_python_does() {
        for (lines, expected) in [
            ("KEY : a=b # c ; d ", "a=b # c ; d"),
            ("key=\"quoted\"", "\"quoted\""),
            ("key = 100%% a%20b %(other)s %(none)s\nother = x%%", "100% a%20b x% %(none)s"),
            ("key =\n  a,\n\n# no\n\tb\nother = c", "a,\nb"),
            ("  other = 1\r  key = 2\r", "2"),
            ("[DEFAULT]\nkey = usual", "usual"),
            ("key = own\n[DEFAULT]\nkey = usual", "own"),
        ] {
            assert_eq!(value(&format!("[S]\n{lines}"), "key").unwrap(), expected, "{lines}");
        }
    }

    #[test]
    fn references_that_never_end_or_explode_give_no_value() {
        assert_eq!(value("[S]\na = %(b)s\nb = %(a)s", "a"), None);
        let levels = (0..9).map(|n| format!("k{n} = {}\n", format!("%(k{})s", n + 1).repeat(20)));
        assert_eq!(value(&format!("[S]\nk9 =\n{}", String::from_iter(levels)), "k0"), None);
    }
}
