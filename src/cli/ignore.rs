//! The files in the current folder that name links for an audit to leave alone.

use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow};
use webtraverser::decode_text;
use webtraverser::regex::Regex;
use webtraverser::url::Url;

use super::console::Console;

const FILES: [&str; 2] = [".webtraverserignore", ".lycheeignore"];

/// Their regular expressions, of which each line has one unless it is empty or starts with `#`.
pub fn patterns(site: &Url, console: &Console) -> Result<Vec<Regex>> {
    let mut patterns = Vec::new();
    for file in FILES {
        let bytes = match std::fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            read => read.with_context(|| format!("cannot read {file}"))?,
        };
        let before = patterns.len();
        let text = decode_text(&bytes).context(file)?.replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let pattern = parse(line).with_context(|| format!("{file}, line {number}"))?;
            // With lychee, people ignore their own address, where new pages are yet to appear.
            // Here that would pass the audit after one page.
            let matches = |path| site.join(path).is_ok_and(|url| pattern.is_match(url.as_str()));
            if matches("") || matches("zq0.html") && matches("zq0/zq0/") {
                console.say(format_args!(
                    "{file}, line {number}, is not used: it matches the whole site."
                ));
            } else {
                patterns.push(pattern);
            }
        }
        console.say(format_args!("Patterns to ignore in {file}: {}.", patterns.len() - before));
    }
    Ok(patterns)
}

fn parse(line: &str) -> Result<Regex> {
    Regex::new(line).map_err(|error| {
        let text = error.to_string();
        let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("`{line}` is not a regular expression ({cause}); any text is `.*`, and a literal `(` is `\\(`")
    })
}
