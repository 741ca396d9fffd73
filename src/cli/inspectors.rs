//! The options that add inspectors to a crawl, in the order given.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;
use serde_json::{Map, Value};
use webtraverser::{Events, Exec, Select, TraverserBuilder};

/// The options' names, as [`Inspectors::order`] has them.
pub const OPTIONS: [&str; 3] = ["events", "select", "exec"];

#[derive(Args)]
#[command(next_help_heading = "What to take from each page, in the order given")]
pub struct Inspectors {
    /// Schema.org events, from JSON-LD, microdata and RDFa
    #[arg(long)]
    pub events: bool,
    /// The text of what a selector matches, or with @name at its end an attribute; may be repeated
    #[arg(long, value_name = "NAME=CSS", value_parser = selection)]
    select: Vec<Selection>,
    /// What a program answers to a JSON line for each page; may be repeated
    #[arg(long, value_name = "COMMAND")]
    exec: Vec<String>,
    /// An option's name for each of its values.
    #[arg(skip)]
    pub order: Vec<&'static str>,
}

#[derive(Clone)]
enum Selection {
    /// All of these together make one record for a page.
    Field(String, String),
    Rule(Select),
}

/// A table of the config file, which comes here as JSON.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    url: Option<String>,
    item: Option<String>,
    fields: Map<String, Value>,
}

fn selection(text: &str) -> Result<Selection> {
    if text.starts_with('{') {
        return rule(serde_json::from_value(serde_json::from_str(text)?)?).map(Selection::Rule);
    }
    let (name, css) =
        text.split_once('=').context("expected a name and a selector, such as title=h1")?;
    drop(Select::default().field(name.trim(), css)?);
    Ok(Selection::Field(name.trim().into(), css.into()))
}

fn rule(Rule { url, item, fields }: Rule) -> Result<Select> {
    ensure!(!fields.is_empty(), "it has no fields");
    let mut select =
        url.map_or(Ok(Select::default()), |pattern| Select::default().on_pages(&pattern))?;
    if let Some(css) = item {
        select = select.for_each(&css)?;
    }
    for (name, css) in fields {
        select = select
            .field(&name, css.as_str().with_context(|| format!("`{name}` must be a selector"))?)?;
    }
    Ok(select)
}

impl Inspectors {
    pub fn any(&self) -> bool {
        self.events || !self.select.is_empty() || !self.exec.is_empty()
    }

    /// `timeout` is a program's time for one page.
    pub fn add_to(
        &self,
        mut builder: TraverserBuilder,
        timeout: Duration,
    ) -> Result<TraverserBuilder> {
        let mut of_fields = Select::default();
        for selection in &self.select {
            if let Selection::Field(name, css) = selection {
                of_fields = of_fields.field(name, css).context("--select")?;
            }
        }
        let (mut of_fields, mut selections, mut commands) =
            (Some(of_fields), self.select.iter(), self.exec.iter());
        for &option in &self.order {
            if option == "events" && self.events {
                builder = builder.inspector(Events);
            } else if option == "exec"
                && let Some(command) = commands.next()
            {
                ensure!(!command.trim().is_empty(), "--exec needs a command");
                builder = builder.inspector(Exec::new(command, timeout));
            } else if option == "select"
                && let Some(selection) = selections.next()
            {
                let select = if let Selection::Rule(rule) = selection {
                    Some(rule.clone())
                } else {
                    of_fields.take()
                };
                builder = select.into_iter().fold(builder, TraverserBuilder::inspector);
            }
        }
        Ok(builder)
    }
}
