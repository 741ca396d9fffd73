//! Gives every option an environment variable and a key in the config file.
//!
//! The file's values become the options' defaults. So clap itself ranks flags over the environment
//! over the file, and checks them all with the same parsers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, ValueHint};
use toml::Value;
use webtraverser::decode_text;
use webtraverser::folio::PASSWORD_VARIABLE;

use super::console::warn;
use super::{Cli, inspectors};

const DEFAULT_FILE: &str = "webtraverser.toml";

/// The commands that between them have every option which the file may set.
const SET_UP_COMMANDS: [&str; 5] = ["audit", "crawl", "check", "capture", "serve"];

/// Options that must be typed each time.
const FLAG_ONLY: [&str; 7] =
    ["force", "standby", "method", "data", "column", "requests", "credentials_for"];

/// These are meant for one site and its report, so `check` and `capture` take them only as flags.
const SITE_OPTIONS: [&str; 5] = ["header", "basic_auth", "cookie_jar", "format", "output"];

/// The other commands take only these from elsewhere, so that they never replace a run's output.
const STORE_OPTIONS: [&str; 4] = ["store", "name", "base_url", "config"];

/// A file that was only found in the folder may be a stranger's, and may not set these.
const COMMANDS_TO_RUN: [&str; 2] = ["exec", "browser"];

/// `folio` has a file of its own, and takes these from the environment.
const FOLIO_OPTIONS: [&str; 6] =
    ["quiet", "verbose", "user_agent", "proxy", "insecure", "allow_private"];

pub fn parse() -> Result<Cli> {
    let mut command = Cli::command().mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        command.mut_args(|option| with_variable(option, &name))
    });
    check_variables(&command)?;
    let mut matches = command.clone().get_matches();
    let (name, options) = matches.subcommand().context("no command was given")?;
    if matches!(name, "folio" | "completions") {
        return Ok(Cli::from_arg_matches(&matches)?);
    }
    let named = options.get_one::<PathBuf>("config").map(PathBuf::as_path);
    let mut file_keys = Vec::new();
    if let Some(path) = named.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists())) {
        let defaults = read(path, &command)
            .with_context(|| format!("in the config file {}", path.display()))?;
        file_keys.extend(defaults.iter().map(|(id, _)| id.clone()));
        let own = command.find_subcommand(name).into_iter().flat_map(Command::get_arguments);
        let own = Vec::from_iter(own.map(|option| option.get_id().as_str()));
        let is_run =
            |id: &String| COMMANDS_TO_RUN.contains(&id.as_str()) && own.contains(&id.as_str());
        if named.is_none() && file_keys.iter().any(is_run) {
            bail!(
                "{DEFAULT_FILE} names a command to run, and was only found in this folder; if you trust it, give --config {DEFAULT_FILE}"
            );
        }
        for (id, values) in defaults.into_iter().filter(|(id, _)| is_settable(id, name)) {
            let set = |option: Arg| {
                if option.get_id() == &id { option.default_values(&values) } else { option }
            };
            command = command.mut_subcommand(name, |command| command.mut_args(set));
        }
        matches = command.get_matches();
    }
    let mut cli = Cli::from_arg_matches(&matches)?;
    if let (super::Command::Crawl(crawl), Some((_, options))) =
        (&mut cli.command, matches.subcommand())
    {
        crawl.inspectors.order = order_given(inspectors::OPTIONS, options, &file_keys);
    }
    Ok(cli)
}

/// An option's name for each of its values: the file's in its order, the variables', and then the flags'.
fn order_given<const N: usize>(
    names: [&'static str; N],
    options: &ArgMatches,
    file_keys: &[String],
) -> Vec<&'static str> {
    let places = |name: &'static str| {
        let source = options.value_source(name);
        let in_file = file_keys
            .iter()
            .position(|key| key == name)
            .filter(|_| source == Some(ValueSource::DefaultValue));
        options
            .indices_of(name)
            .into_iter()
            .flatten()
            .map(move |index| (source, in_file, index, name))
    };
    let mut given: Vec<_> = names.into_iter().flat_map(places).collect();
    given.sort();
    given.into_iter().map(|(.., name)| name).collect()
}

fn is_settable(id: &str, command: &str) -> bool {
    let is_for_a_site = matches!(command, "check" | "capture") && SITE_OPTIONS.contains(&id);
    STORE_OPTIONS.contains(&id)
        || command == "folio" && FOLIO_OPTIONS.contains(&id)
        || SET_UP_COMMANDS.contains(&command) && !FLAG_ONLY.contains(&id) && !is_for_a_site
}

fn with_variable(mut option: Arg, command: &str) -> Arg {
    let id = option.get_id().to_string();
    if option.is_positional() || !is_settable(&id, command) {
        return option;
    }
    // `--insecure=false` undoes what the file or the environment has switched on.
    if matches!(option.get_action(), ArgAction::SetTrue) {
        option =
            option.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
        option = option.value_parser(BoolishValueParser::new()).hide_possible_values(true);
        option =
            option.default_value("false").default_missing_value("true").hide_default_value(true);
    }
    // CI systems set a variable to nothing where they have no value for it.
    let variable = variable_of(&id);
    let is_set = std::env::var_os(&variable).is_some_and(|value| !value.is_empty());
    if is_set { option.env(variable).hide_env(true) } else { option }
}

fn settable_options(command: &Command) -> impl Iterator<Item = &Arg> {
    let options = SET_UP_COMMANDS
        .iter()
        .filter_map(|name| command.find_subcommand(name))
        .flat_map(Command::get_arguments);
    options
        .filter(|option| !option.is_positional() && !FLAG_ONLY.contains(&option.get_id().as_str()))
}

fn variable_of(id: &str) -> String {
    format!("WEBTRAVERSER_{}", id.to_uppercase())
}

fn check_variables(command: &Command) -> Result<()> {
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let is_known = || {
            settable_options(command).any(|option| variable_of(option.get_id().as_str()) == name)
        };
        if name.starts_with(&variable_of("")) && name != PASSWORD_VARIABLE && !is_known() {
            warn(format_args!("{name} is no option's variable, and is not used"));
        }
    }
    for option in settable_options(command) {
        if let Some(variable) = option.get_env()
            && let Ok(value) = std::env::var(variable)
        {
            check(option, value)
                .with_context(|| format!("in the variable {}", variable.display()))?;
        }
    }
    Ok(())
}

/// The values in a config file, by option.
fn read(path: &Path, command: &Command) -> Result<Vec<(String, Vec<String>)>> {
    let bytes = std::fs::read(path)?;
    let text = decode_text(&bytes)?;
    // The parser's own message would quote the line, and that may hold a password.
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let line = text[..error.span().map_or(0, |span| span.start)].split('\n').count();
        anyhow!("line {line}: {}", error.message())
    })?;
    let mut defaults = Vec::new();
    for (key, value) in table {
        let id = key.replace('-', "_");
        let Some(option) =
            settable_options(command).find(|option| option.get_id() == &id && id != "config")
        else {
            bail!(
                "unknown key `{key}`; the keys are the long options, such as `max_links` for --max-links"
            );
        };
        let values = values_of(option, value, path).with_context(|| format!("`{key}`"))?;
        defaults.push((id, values));
    }
    Ok(defaults)
}

fn values_of(option: &Arg, value: Value, file: &Path) -> Result<Vec<String>> {
    let values = match value {
        Value::Array(values) if matches!(option.get_action(), ArgAction::Append) => values,
        single => vec![single],
    };
    let text_of = |value| match value {
        Value::String(text) if option.get_value_hint() == ValueHint::FilePath => locate(text, file),
        Value::String(text) => Ok(text),
        Value::Table(rule) if option.get_id() == "select" => Ok(serde_json::to_string(&rule)?),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(flag) => Ok(flag.to_string()),
        other => Err(anyhow!(
            "expected a string, a number, true or false, and found: {}",
            other.type_str()
        )),
    };
    values.into_iter().map(|value| check(option, text_of(value)?)).collect()
}

/// A path is relative to the file that names it, wherever the command is run.
fn locate(path: String, file: &Path) -> Result<String> {
    let located = match path.strip_prefix("~/") {
        Some(rest) => std::env::home_dir().context("there is no home folder")?.join(rest),
        None if path.contains(':') || path == "-" => return Ok(path),
        None => file.with_file_name("").join(path),
    };
    Ok(located.display().to_string())
}

/// Tries a value on its option alone, so that a mistake is put down to its source and not to a flag.
fn check(option: &Arg, value: String) -> Result<String> {
    let flag = format!("--{}={value}", option.get_long().unwrap_or_default());
    match Command::new("config")
        .no_binary_name(true)
        .arg(option.clone())
        .try_get_matches_from([flag])
    {
        Ok(_) => Ok(value),
        Err(error) => {
            let text = error.to_string();
            let message =
                text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            bail!("{}", message.split_whitespace().collect::<Vec<_>>().join(" "))
        }
    }
}
