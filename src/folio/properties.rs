//! From the keys of a properties file to settings.

use std::path::PathBuf;
use std::time::Duration;

use super::Settings;
use super::ini::{DEFAULT, Entry, Ini};
use super::settings::{Account, Lists, Strategy};
use super::values::{
    Parsed, base_url, count, longest_delay, seconds, strategy, subfield, tenant, text, url_parts,
};
use crate::FetchSettings;

/// The variable from which the command line takes a password that is not to stand in the file.
pub const PASSWORD_VARIABLE: &str = "WEBTRAVERSER_FOLIO_PASSWORD";

const MAX_FILE_SIZE: usize = 1 << 20;

/// The page size that FOLIO itself suggests for a bulk download.
const MAX_QUERY_LIMIT: u64 = 10_000;

/// Requests at once, to all hosts together. The delay keeps each host's share small.
const PARALLEL: usize = 128;

const MAX_REDIRECTS: usize = 30;

const RUNS_ON: &str = "runs on into a later line, because that is indented";

/// Every key, with its section.
const KEYS: [(&str, &str); 14] = [
    ("Folio", "okapi_url"),
    ("Folio", "tenant_id"),
    ("Folio", "username"),
    ("Folio", "password"),
    ("Folio", "strategy"),
    ("Folio", "query_limit"),
    ("Folio", "batch_limit"),
    ("Folio", "exclude_subfield"),
    ("WebTester", "default_crawl_delay"),
    ("WebTester", "max_crawl_delay"),
    ("WebTester", "request_timeout"),
    ("WebTester", "allow_list"),
    ("WebTester", "block_list"),
    ("Logging", "log_file"),
];

/// What a properties file says.
#[derive(Debug)]
#[non_exhaustive]
pub struct Properties {
    /// All that a run needs.
    pub settings: Settings,
    /// Where the log is to be appended.
    pub log_file: Option<PathBuf>,
    /// What the user should know of the file, such as keys that mean nothing.
    pub remarks: Vec<String>,
}

/// What is wrong with a properties file. No message holds the password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum PropertiesError {
    #[error("it is over 1 MiB, so it is no properties file")]
    TooLarge,
    #[error("it is not text, or is UTF-16 without a byte order mark; save it as UTF-8")]
    NotText,
    #[error("line {line}: expected {expected}")]
    Syntax { line: usize, expected: &'static str },
    #[error("[{section}] has no value for `{key}`")]
    Missing { section: &'static str, key: &'static str },
    #[error("[Folio] has no value for `password`, and {PASSWORD_VARIABLE} is not set")]
    NoPassword,
    #[error("line {line}: `{key}` {fault}")]
    Wrong { line: usize, key: String, fault: String },
}

type Result<T> = std::result::Result<T, PropertiesError>;

impl Properties {
    /// Reads a file's bytes. A `password` takes the place of the file's.
    pub fn parse(bytes: &[u8], password: Option<String>) -> Result<Self> {
        if bytes.len() > MAX_FILE_SIZE {
            return Err(PropertiesError::TooLarge);
        }
        let content = encoding_rs::UTF_8.decode(bytes).0;
        if content.contains('\0') {
            return Err(PropertiesError::NotText);
        }
        let file = File(Ini::parse(&content)?);
        let mut remarks = file.strangers()?;
        let (allowed, blocked) = (file.list("allow_list")?, file.list("block_list")?);
        if !allowed.is_empty() && !blocked.is_empty() {
            remarks.push("`block_list` is ignored, because there is an `allow_list`.".into());
        }
        let lists = if allowed.is_empty() { Lists::Block(blocked) } else { Lists::Allow(allowed) };
        let log_file = file.optional("log_file", text)?.filter(|name| !name.is_empty());
        Ok(Self {
            settings: file.settings(password, lists)?,
            log_file: log_file.map(PathBuf::from),
            remarks,
        })
    }
}

struct File(Ini);

impl File {
    fn settings(&self, password: Option<String>, lists: Lists) -> Result<Settings> {
        let account = Account {
            okapi_url: self.required("okapi_url", base_url)?,
            tenant_id: self.required("tenant_id", tenant)?,
            username: self.required("username", text)?,
            password: password.map_or_else(|| self.password(), Ok)?,
        };
        let strategy = self.required("strategy", strategy)?;
        let usual_subfield = match strategy {
            Strategy::Srs => Some('x'),
            Strategy::SrsInstanceIds => Some('w'),
            Strategy::Inventory => None,
        };
        let exclude_subfield =
            self.optional("exclude_subfield", |value| match subfield(value)? {
                None if value.is_empty() => Ok(usual_subfield),
                Some(_) if usual_subfield.is_none() => {
                    Err("cannot be used with InventoryStrategy, whose records have no subfields"
                        .into())
                }
                code => Ok(code),
            })?;
        let query_limit = self.required("query_limit", |value| count(value, MAX_QUERY_LIMIT))?;
        let batch_limit =
            self.required("batch_limit", |value| match count(value, u32::MAX.into())? {
                limit if limit % query_limit == 0 => Ok(limit),
                limit => Err(format!(
                    "is {limit}, which is no multiple of `query_limit` ({query_limit})"
                )),
            })?;
        let delay = self.required("default_crawl_delay", seconds)?;
        let max_crawl_delay =
            self.required("max_crawl_delay", |value| match longest_delay(value)? {
                most if most >= delay => Ok(most),
                most => Err(format!(
                    "is {most:?}, which is less than `default_crawl_delay` ({delay:?})"
                )),
            })?;
        let timeout = self.required("request_timeout", |value| match seconds(value)? {
            Duration::ZERO => Err("must be more than 0".into()),
            timeout => Ok(timeout),
        })?;
        Ok(Settings {
            start: 0,
            end: None,
            reuse_instance_ids: false,
            id_file: "instance_ids.json".into(),
            output_dir: PathBuf::new(),
            include_moved: false,
            fresh: false,
            fetch: FetchSettings {
                delay,
                timeout,
                max_concurrent: PARALLEL,
                max_redirects: MAX_REDIRECTS,
                ..FetchSettings::default()
            },
            account,
            strategy,
            exclude_subfield: exclude_subfield.unwrap_or(usual_subfield),
            query_limit,
            batch_limit,
            max_crawl_delay,
            lists,
        })
    }

    fn password(&self) -> Result<String> {
        self.optional("password", text)?
            .filter(|text| !text.is_empty())
            .ok_or(PropertiesError::NoPassword)
    }

    fn required<T>(&self, key: &'static str, parse: impl Fn(&str) -> Parsed<T>) -> Result<T> {
        let value =
            self.optional(key, |value| (!value.is_empty()).then(|| parse(value)).transpose())?;
        value.flatten().ok_or(PropertiesError::Missing { section: section_of(key), key })
    }

    fn optional<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>> {
        self.lines(key, |value| match value.contains('\n') {
            true => Err(RUNS_ON.into()),
            false => parse(value),
        })
    }

    fn list(&self, key: &str) -> Result<Vec<String>> {
        let is_key = |part: &String| {
            part.split_once([' ', '=', ':'])
                .is_some_and(|(first, _)| KEYS.iter().any(|(_, key)| *key == first))
        };
        let parts = |value: &str| {
            Some(url_parts(value)).filter(|parts| !parts.iter().any(is_key)).ok_or(RUNS_ON.into())
        };
        Ok(self.lines(key, parts)?.unwrap_or_default())
    }

    fn lines<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>> {
        let section = section_of(key);
        let entry = match self.0.find(section, key)[..] {
            [] => return Ok(None),
            [entry] => entry,
            [first, again, ..] => {
                return Err(wrong(again, format!("is on line {} too", first.line)));
            }
        };
        let parsed = match self.0.value(section, entry) {
            None => Err("refers to other keys without end".into()),
            Some(value) if value.contains(char::REPLACEMENT_CHARACTER) => {
                Err("is not UTF-8; save the file in that encoding".into())
            }
            Some(value) => parse(&value),
        };
        parsed.map(Some).map_err(|fault| wrong(entry, fault))
    }

    /// A remark for each key that we do not have, or an error if it is meant for one that is absent.
    fn strangers(&self) -> Result<Vec<String>> {
        let absent = Vec::from_iter(
            KEYS.iter().filter(|(section, key)| self.0.find(section, key).is_empty()),
        );
        let (mut remarks, mut follows_password) = (Vec::new(), false);
        for entry @ Entry { section, key, line, .. } in &self.0.entries {
            let is_known =
                |(home, name): &(&str, &str)| name == key && home.eq_ignore_ascii_case(section);
            let meant = absent
                .iter()
                .find(|(_, name)| key.len() < 30 && strsim::osa_distance(name, key) <= 2);
            // A slip on the password's line can make a key of it.
            let may_be_secret = std::mem::replace(&mut follows_password, key == "password")
                || key.starts_with("password");
            match meant {
                Some((home, name)) if name == key => {
                    return Err(wrong(
                        entry,
                        format!("belongs in [{home}], and not in [{section}]"),
                    ));
                }
                Some((home, name)) => {
                    return Err(wrong(entry, format!("is no key; is it `{name}` of [{home}]?")));
                }
                None if section == DEFAULT || KEYS.iter().any(is_known) => {}
                None if may_be_secret => {
                    remarks.push(format!("Line {line} has no key of [{section}], and is ignored."))
                }
                None => remarks.push(format!(
                    "Line {line}: `{key}` is no key of [{section}], and is ignored."
                )),
            }
        }
        Ok(remarks)
    }
}

fn section_of(key: &str) -> &'static str {
    KEYS.iter().find(|(_, name)| *name == key).expect("each key is listed").0
}

fn wrong(Entry { line, key, .. }: &Entry, fault: String) -> PropertiesError {
    PropertiesError::Wrong { line: *line, key: key.clone(), fault }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../fixtures/folio.properties");

    fn changed(from: &str, to: &str) -> Result<Properties> {
        assert!(SAMPLE.contains(from), "{from}");
        Properties::parse(SAMPLE.replacen(from, to, 1).as_bytes(), None)
    }

    #[test]
    fn a_file_as_people_save_it_means_the_same() {
        let meaning = |bytes: &[u8]| {
            let properties = Properties::parse(bytes, None).unwrap();
            format!("{properties:?} {}", properties.settings.account.password)
        };
        let windows = format!("\u{feff}{}", SAMPLE.replace('\n', " \r\n"));
        let wide = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
        let loose = SAMPLE
            .replace(" = ", ":\t")
            .replace("query_limit", "Query_Limit")
            .replace("[Folio]", "[folio]");
        let latin = [b"# Biblioth\xe8que\n", SAMPLE.as_bytes()].concat();
        for bytes in [windows.as_bytes(), &wide, loose.as_bytes(), &latin] {
            assert_eq!(meaning(bytes), meaning(SAMPLE.as_bytes()));
        }
    }

    #[test]
    fn a_missing_or_wrong_key_is_named_and_the_password_is_not() {
        for (from, to, words) in [
            ("\ntenant_id", "\n#tenant_id", "[Folio] has no value for `tenant_id`"),
            ("= linkbot", "=", "[Folio] has no value for `username`"),
            ("\npassword", "\n#password", PASSWORD_VARIABLE),
            ("password =", "password", "expected `key = value`"),
            ("\npassword", "\n  password", "`username` runs on"),
            ("change-me", "c\0h\0", "UTF-16 without a byte order mark"),
            ("change-me", "change-me\u{fffd}", "`password` is not UTF-8"),
            ("change-me", "change-me\npassword = again", "`password` is on line"),
            ("https://", "https://bot:change-me@", "`okapi_url` must be an address"),
            ("= SrsInstanceIdsStrategy", "= Srs", "`strategy` is Srs, and must be"),
            ("= 25", "= 0", "`query_limit` is 0"),
            (
                "= 1000",
                "= 1010",
                "`batch_limit` is 1010, which is no multiple of `query_limit` (25)",
            ),
            (
                "max_crawl_delay = 10",
                "max_crawl_delay = 1.5",
                "less than `default_crawl_delay` (2s)",
            ),
            ("request_timeout = 10", "request_timeout = 0", "`request_timeout` must be more"),
            ("default_crawl_delay = 2", "default_crawl_delay = -2", "`default_crawl_delay` is -2"),
            ("\nblock_list", "\nblocklist", "`blocklist` is no key; is it `block_list`"),
            ("\nblock_list", "\n[Other]\nblock_list", "`block_list` belongs in [WebTester]"),
            ("\nblock_list", "\n  block_list", "`allow_list` runs on"),
            ("#exclude_subfield = w", "exclude_subfield = w'", "`exclude_subfield` is w'"),
        ] {
            let message = changed(from, to).unwrap_err().to_string();
            assert!(message.contains(words) && !message.contains("change-me"), "{message}");
        }
    }

    #[test]
    fn a_key_that_means_nothing_gets_a_remark() {
        let remarks =
            changed("[Logging]", "[UrlParser]\nproxy_prefix = x\n[Logging]").unwrap().remarks;
        assert!(
            matches!(&remarks[..], [remark] if remark.contains("`proxy_prefix`")),
            "{remarks:?}"
        );
    }

    #[test]
    fn a_password_that_has_slipped_into_a_key_is_not_repeated() {
        for slip in ["password hunter2=x", "password =\nhunter2=="] {
            let file = SAMPLE.replace("password = change-me", slip);
            let remarks = Properties::parse(file.as_bytes(), Some("given".into())).unwrap().remarks;
            assert!(remarks.len() == 1 && !remarks[0].contains("hunter2"), "{remarks:?}");
        }
    }

    #[test]
    fn numbers_may_be_written_as_python_takes_them() {
        assert_eq!(changed("= 1000", "= 1_000").unwrap().settings.batch_limit, 1000);
        let most = changed("max_crawl_delay = 10", "max_crawl_delay = inf")
            .unwrap()
            .settings
            .max_crawl_delay;
        assert_eq!(most.as_secs(), 86_400);
    }

    #[test]
    fn the_allow_list_overrules_the_block_list_and_no_entry_is_empty() {
        let lists = |to| changed("\nallow_list =\nblock_list =", to).unwrap().settings.lists;
        assert_eq!(
            lists("\nallow_list = ,\nblock_list = \"a, b\", # why, not\n c\t; so"),
            Lists::Block(["a", "b", "c"].map(String::from).into())
        );
        assert_eq!(lists("\nallow_list = a,\nblock_list = a"), Lists::Allow(vec!["a".into()]));
    }
}
