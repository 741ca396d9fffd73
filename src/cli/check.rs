//! `webtraverser check`.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, value_parser};
use futures_util::{FutureExt, StreamExt};
use jiff::SignedDuration;
use tokio::task::coop::unconstrained;
use webtraverser::check::{
    Checker, CheckerBuilder, ListError, Method, Results, Wait, invalid_json, typed_data,
};
use webtraverser::report::{CheckFormat, CheckList};
use webtraverser::url::Url;
use webtraverser::{CancellationToken, Verdict, parse_start_url};

use super::Exit;
use super::connections::Connections;
use super::console::Console;
use super::lists::Lists;
use super::options::Presentation;
use super::output::{Destination, Output, Reader};
use super::signals::cancel_on_signal;

/// A run that the delay makes longer than this is announced.
const LONG: Duration = Duration::from_secs(10);

/// Results that come within this time of a write go out together, and wake this thread once.
const GATHER: Duration = Duration::from_millis(4);

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    lists: Lists,
    #[command(flatten)]
    presentation: Presentation,
    #[command(flatten)]
    requests: Requests,
    #[command(flatten)]
    connections: Connections,
}

#[derive(Args)]
#[command(next_help_heading = "What to send")]
struct Requests {
    /// Requests at once, to all hosts together [default: 10]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    parallel: Option<u16>,
    /// The least time between two URLs of one host; 0 is none [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = webtraverser::parse_duration)]
    delay: Option<Duration>,
    /// The HTTP method [default: GET]
    #[arg(long, short = 'X', value_name = "VERB", value_parser = method)]
    method: Option<Method>,
    /// Do not repeat a HEAD that fails as GET; makes HEAD the default method
    #[arg(long)]
    no_get_fallback: bool,
    /// Form data for POST and the like, such as 'a=1&b=2'; may be repeated
    #[arg(long, short, value_name = "NAME=VALUE")]
    data: Vec<String>,
    /// Do not ask for compressed answers
    #[arg(long)]
    no_compression: bool,
    /// The origin that gets --basic-auth and secret headers, if the list has several; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = parse_origin)]
    credentials_for: Vec<Url>,
}

fn parse_origin(text: &str) -> Result<Url, &'static str> {
    parse_start_url(text).map_err(|_| "expected an origin such as https://example.org")
}

fn method(text: &str) -> Result<Method, &'static str> {
    text.to_ascii_uppercase().parse().map_err(|_| "expected a verb such as GET or POST")
}

impl Check {
    pub async fn run(self) -> Result<Exit> {
        let destination = Destination::of(&self.presentation)?;
        let (format, checker) = (destination.check_format()?, self.checker()?);
        // No format reproduces a list: title rows, comments, delimiters and secrets would be lost.
        if let Some(path) = self.presentation.output.iter().find(|path| self.lists.include(path)) {
            bail!("the results would replace the list {}; give -o another file", path.display());
        }
        let lists = self.lists.read(format.gives_back()).inspect_err(|error| {
            // A program that reads the document learns there, too, that its own was no JSON.
            if let (Some(error @ ListError::Json(_)), CheckFormat::Json) =
                (error.downcast_ref(), format)
                && !destination.is_file()
            {
                destination.write_all(|out| writeln!(out, "{}", invalid_json(error))).ok();
            }
        })?;
        checker
            .validate_requests(lists.iter().flat_map(|list| list.requests()))
            .map_err(|error| anyhow!("{error}; name the intended one with --credentials-for"))?;
        let (console, cancellation) =
            (Console::new(&self.presentation.verbosity), cancel_on_signal()?);
        lists.iter().flat_map(|list| list.remarks()).for_each(|remark| console.say(remark));

        let mut results = checker.check(lists.iter().flat_map(|list| list.requests()).cloned());
        if let Some(wait) = results.longest_wait().filter(|wait| wait.at_least >= LONG) {
            console.say(estimate(wait));
        }
        let (mut list, mut output) = (CheckList::new(format, lists), destination.open()?);
        let is_empty = list.unchecked() == 0;
        relay(&mut results, &mut list, &mut output, &console, &cancellation).await?;
        drop(results);
        console.end_progress();
        output.write(|out| list.finish(out))?;
        let is_interrupted = list.unchecked() > 0;
        // Only a complete run that checked something replaces earlier results.
        let protected_path = self.presentation.output.first().filter(|path| {
            destination.is_file()
                && (is_interrupted || list.has_learned_nothing())
                && path.metadata().is_ok_and(|metadata| metadata.len() > 0)
        });
        match protected_path {
            Some(path) => console.say(format_args!("{} is left unchanged.", path.display())),
            None if is_empty && destination.is_file() => {}
            None => output.finish()?,
        }

        if is_empty {
            bail!(
                "the list has no URL to check: no line, no row, and no JSON object with a `url` key"
            );
        } else if is_interrupted {
            console.say(format_args!(
                "Interrupted, with {} to go. {}",
                list.unchecked(),
                list.coverage()
            ));
            return Ok(Exit::Interrupted);
        }
        console.say(list.coverage());
        if list.has_learned_nothing() {
            bail!("no server has answered, so nothing was checked");
        }
        Ok(if list.count(Verdict::Broken) > 0 { Exit::BrokenLinks } else { Exit::Fine })
    }

    fn checker(&self) -> Result<Checker> {
        let Requests { parallel, delay, method, data, no_get_fallback, credentials_for, .. } =
            &self.requests;
        // Some servers answer HEAD with 200 where GET gives 404.
        let default_method = if *no_get_fallback { Method::HEAD } else { Method::GET };
        let method = method.clone().unwrap_or(default_method);
        if !data.is_empty() && method.is_safe() && !self.lists.requests {
            bail!("--data is not sent with {method}; give --method POST or the like");
        }
        let mut applied = Ok(());
        let builder = Checker::builder()
            .method(method)
            .body(typed_data(&data.join("&")))
            .get_fallback(!no_get_fallback)
            .compression(!self.requests.no_compression)
            .keep_bodies(false)
            .configure(|fetch| {
                fetch.max_concurrent = parallel.map_or(fetch.max_concurrent, usize::from);
                fetch.delay = delay.unwrap_or(fetch.delay);
                applied = self.connections.apply(fetch);
            });
        applied?;
        let builder =
            credentials_for.iter().cloned().fold(builder, CheckerBuilder::credentials_for);
        builder.build().context("the options allow no request")
    }
}

/// Takes results until they end or the user stops it. A closed pipe before that is an error.
async fn relay(
    results: &mut Results,
    list: &mut CheckList,
    output: &mut Output,
    console: &Console,
    cancellation: &CancellationToken,
) -> Result<()> {
    loop {
        let first = cancellation.run_until_cancelled(results.next()).await.flatten();
        let is_over = first.is_none();
        let ready = std::iter::from_fn(|| unconstrained(results.next()).now_or_never().flatten());
        let batch = Vec::from_iter(first.into_iter().chain(ready.take(1024)));
        batch.iter().filter(|_| console.verbose).for_each(|checked| console.say(checked));
        let write = |out: &mut _| {
            batch
                .iter()
                .try_for_each(|checked| list.add(out, checked))
                .and_then(|()| Write::flush(out))
        };
        if console.aside(|| output.write(write))? == Reader::Gone {
            return Err(io::Error::from(ErrorKind::BrokenPipe)).context("cannot write the results");
        } else if is_over {
            return Ok(());
        }
        console.show_progress(|| format!("{} to go", list.unchecked()));
        tokio::time::sleep(GATHER).await;
    }
}

fn estimate(Wait { host, requests, at_least, .. }: &Wait) -> String {
    let time = SignedDuration::from_secs(at_least.as_secs().try_into().unwrap_or(i64::MAX));
    format!(
        "This takes at least {time:#}: {requests} of the URLs are on {host}, and --delay keeps them apart. --delay 0 is none."
    )
}
