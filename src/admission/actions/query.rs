//! The evidence of an action in a URL's query.

use url::Url;

use super::path::is_document_directory;
use super::verbs::{Command, Strength};
use crate::words::{TermSet, is_integer, split_phrase};

/// Parameters that select what a script does. So does any whose name ends in `action`.
static COMMAND_KEYS: TermSet = TermSet::new(
    "a act action aktion accion azione actie cmd command do event fn func function handler method
    mode op operation route sa task",
);

/// Parameters whose value is the name of a page, or text that a visitor typed.
static NAME_KEYS: TermSet = TermSet::new(
    "article cat category doc from highlight id keyword keywords label name p page q query s search
    slug tag target term title topic word",
);

/// Commands that only show something. `edit` is none, since a wiki locks the page for its editor.
static READ_COMMANDS: TermSet = TermSet::new(
    "admin article backlink backlinks browse category detail details diff display download export feed
    forum get history index info list login media page print profile raw read recent register reply
    revisions search show thread topic view",
);

/// Parts of the names of parameters that protect an action against request forgery.
const CSRF_KEY_PARTS: [&str; 11] = [
    "postkey",
    "csrf",
    "xsrf",
    "nonce",
    "sectok",
    "sesskey",
    "formhash",
    "formkey",
    "formtoken",
    "authenticitytoken",
    "verificationtoken",
];

/// The last words of the names of other secrets.
static SECRET_KEYS: TermSet = TermSet::new("auth hash secret securitytoken tok token");

/// Words that make a token a position in a list.
static CURSOR_WORDS: TermSet = TermSet::new("continuation continue cursor next page prev");

const MIN_TOKEN_LENGTH: usize = 6;

#[derive(Default)]
pub(super) struct QueryEvidence {
    pub parameter_count: usize,
    /// The verb in a command parameter, or a strong verb that names a parameter.
    pub command: Option<Strength>,
    /// A verb anywhere else.
    pub other_verb: Option<Strength>,
    /// A command parameter has a value that is not known to be harmless.
    pub has_unknown_command: bool,
    /// A command parameter opens an editor.
    pub has_edit_command: bool,
    pub has_csrf_token: bool,
    /// A token that could also sign a download.
    pub has_other_token: bool,
    /// The words of the values that name a page.
    pub names: Vec<Vec<String>>,
}

impl QueryEvidence {
    pub fn from_url(url: &Url) -> Self {
        let mut evidence = Self::default();
        let Some(query) = url.query() else { return evidence };
        let pairs = query.split(';').flat_map(|part| url::form_urlencoded::parse(part.as_bytes()));
        let mut is_signed = false;
        for (key, value) in pairs {
            is_signed |= ["client_id", "expires", "signature"]
                .iter()
                .any(|name| key.eq_ignore_ascii_case(name));
            evidence.add_parameter(&key, &value);
        }
        // An OpenID request and a signed download have a `nonce` too.
        evidence.has_csrf_token &= !is_signed;
        evidence
    }

    fn add_parameter(&mut self, key: &str, value: &str) {
        self.parameter_count += 1;
        let key_words = split_phrase(key);
        let name = key_words.concat();
        if value.len() >= MIN_TOKEN_LENGTH {
            self.has_csrf_token |= CSRF_KEY_PARTS.iter().any(|part| name.contains(part));
            self.has_other_token |= key_words.last().is_some_and(|word| SECRET_KEYS.contains(word))
                && !key_words.iter().any(|word| CURSOR_WORDS.contains(word));
        }
        // Some frameworks make the token the parameter's name.
        self.has_csrf_token |= key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());

        match Command::parse_identifier(key).map(|command| command.strength) {
            verb @ Some(Strength::Strong | Strength::Explicit) => {
                self.command = self.command.max(verb)
            }
            // `add=14` names its record.
            Some(Strength::Weak) if is_integer(value) => {
                self.command = self.command.max(Some(Strength::Weak));
            }
            // `setlang` and `set_theme` store a preference.
            _ if key_words.first().is_some_and(|word| word == "set") && name != "setfilter"
                || name == "setlang" =>
            {
                self.other_verb = self.other_verb.max(Some(Strength::Strong));
            }
            verb => self.other_verb = self.other_verb.max(verb),
        }

        if COMMAND_KEYS.contains(&name) || name.ends_with("action") {
            // A route such as `cart/item/remove` has its verb last.
            let value = value.rsplit(['/', '.']).next().unwrap_or_default();
            let verb = Command::parse_identifier(value).map(|command| command.strength);
            self.command = self.command.max(verb);
            self.has_edit_command |= value == "edit";
            self.has_unknown_command |= !value.is_empty()
                && !is_integer(value)
                && !split_phrase(value).iter().any(|word| READ_COMMANDS.contains(word));
        } else if !value.starts_with('/') && !value.contains("://") {
            let is_name = NAME_KEYS.contains(&name);
            let verb = Command::parse(value).filter(|command| match command.strength {
                // `title=Special:UserLogout` and `page=logout`.
                Strength::Explicit => {
                    !command.object.iter().any(|word| is_document_directory(word))
                }
                Strength::Strong => !is_name && command.object.is_empty(),
                Strength::Weak | Strength::Ambiguous => false,
            });
            self.other_verb = self.other_verb.max(verb.map(|command| command.strength));
            if is_name {
                // A wiki shows `howto:delete` as "delete".
                let local_name = value.rsplit(':').next().unwrap_or_default();
                self.names.extend([value, local_name].map(split_phrase));
            }
        }
    }
}
