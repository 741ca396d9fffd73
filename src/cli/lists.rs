//! From the arguments of `check` to its lists.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;
use webtraverser::check::{Reading, UrlList};

#[derive(Args)]
pub struct Lists {
    /// URLs, and files that list them: a URL a line, CSV, TSV or JSON [default: standard input]
    #[arg(value_name = "URL|FILE|-")]
    inputs: Vec<String>,
    /// The header or the number of a table's URL column [default: found by its header or content]
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The files are JSON Lines of {"url", "method", "data", "headers", "options"}
    #[arg(long, conflicts_with = "column")]
    pub requests: bool,
}

impl Lists {
    /// All are read before any request is made. `are_given_back` is for their rows and objects.
    pub fn read(&self, are_given_back: bool) -> Result<Vec<UrlList>> {
        if self.inputs.is_empty() && io::stdin().is_terminal() {
            bail!("give URLs or files to check, or a list on standard input");
        }
        let read = |input: &str| {
            if is_url(input) {
                return Ok(UrlList::from_iter([input.trim()]));
            }
            let name = if input == "-" { "standard input" } else { input };
            self.read_file(input, are_given_back).with_context(|| format!("cannot read {name}"))
        };
        self.get_inputs().map(read).collect()
    }

    /// Whether `file` is one of the lists, by any path or as standard input.
    pub fn include(&self, file: &Path) -> bool {
        let file = file.canonicalize().ok().filter(|file| file.is_file());
        let resolve_path =
            |input| Path::new(if input == "-" { "/dev/stdin" } else { input }).canonicalize().ok();
        file.is_some() && self.get_inputs().any(|input| resolve_path(input) == file)
    }

    fn get_inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().map(String::as_str).chain(self.inputs.is_empty().then_some("-"))
    }

    fn read_file(&self, path: &str, is_given_back: bool) -> Result<UrlList> {
        let mut bytes = Vec::new();
        if path == "-" {
            io::stdin().read_to_end(&mut bytes)?;
        } else if !Path::new(path).exists() && !is_list_name(path) {
            bail!("there is no such file, and a URL must start with http:// or https://");
        } else {
            bytes = std::fs::read(path)?;
        }
        let reading = match (&self.column, ending(path).as_str()) {
            _ if self.requests => Reading::Requests,
            (Some(column), _) => Reading::Column(column),
            (None, "csv" | "tsv") => Reading::Table,
            (None, "json" | "jsonl" | "ndjson") => Reading::Json,
            (None, _) => Reading::Any,
        };
        let list = UrlList::read(bytes, reading)?;
        if is_given_back {
            list.check_intact()?;
        }
        Ok(list)
    }
}

/// A bad URL is a failed entry, but the misspelt name of a file must not become one.
fn is_url(input: &str) -> bool {
    let has_host =
        input.split('/').next().is_some_and(|host| host.trim_start_matches('.').contains('.'));
    let is_no_name = input.contains([':', ' ']) || has_host || input.is_empty();
    !Path::new(input).exists() && (input.contains("://") || is_no_name && !is_list_name(input))
}

fn is_list_name(path: &str) -> bool {
    ["txt", "csv", "tsv", "json", "jsonl", "ndjson"].contains(&ending(path).as_str())
}

fn ending(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
