//! From flags, environment and config file to a command, and from its result to an exit status.

mod advice;
mod audit;
mod capture;
mod check;
mod completions;
mod config;
mod connections;
mod console;
mod crawl;
mod export;
mod folio;
mod folio_log;
mod harvest;
mod ignore;
mod inspectors;
mod listing;
mod lists;
mod lookup;
mod options;
mod outlets;
mod output;
mod report;
mod reset;
mod runs;
mod serve;
mod signals;
mod site;
mod sockets;
mod start;
mod status;
mod store;
mod unreported;
mod values;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};

use unreported::UnreportedLinks;

/// Crawls a site, finds its broken links, and remembers what it saw.
#[derive(Parser)]
#[command(
    version,
    after_help = "Options can also be set as WEBTRAVERSER_* variables, or in webtraverser.toml.\n\nExit status: 0 nothing broken, 1 broken links, 2 could not run or checked nothing, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find everything that is broken on a site: pages, images, scripts, styles, fragments and off-site links
    #[command(
        after_help = "Examples:\n  webtraverser audit example.org --exclude /archive/ -o links.html\n  webtraverser audit ./public --base-url https://example.org/"
    )]
    Audit(audit::Audit),
    /// Visit a site's pages, and list them, or the events and other records that they hold
    #[command(
        after_help = "Example: webtraverser crawl portal.example --events --every 1h -o events.ics"
    )]
    Crawl(crawl::Crawl),
    /// Check a list of URLs, from arguments or from text, CSV or JSON files
    #[command(after_help = "Example: webtraverser check links.csv --delay 1 -o checked.csv")]
    Check(check::Check),
    /// Report the bad URLs in a FOLIO library catalogue
    #[command(
        after_help = "The password may be given as WEBTRAVERSER_FOLIO_PASSWORD.\n\nExample: webtraverser folio -c library.properties -e 5000"
    )]
    Folio(folio::Folio),
    /// Save a page's screenshot, visible text and rendered HTML, from headless Chromium
    #[command(after_help = "Example: webtraverser capture example.org -o captures")]
    Capture(capture::Capture),
    /// Offer captures and URL checks over HTTP, as jobs that outlive the process
    #[command(
        after_help = "Example: webtraverser serve --listen 127.0.0.1:8000 --files s3://captures"
    )]
    #[command(mut_arg("allow_private", |option| option.require_equals(false)))]
    Serve(serve::Serve),
    /// Write the report of a site's last audit, in any format and with no network
    #[command(after_help = "Example: webtraverser report example.org -o links.html -o links.csv")]
    Report(report::Report),
    /// Write a stored crawl's current records
    #[command(after_help = "Example: webtraverser export portal.example -o events.csv")]
    Export(export::Export),
    /// Show where a stored crawl stands, or all of them
    #[command(after_help = "Example: webtraverser status example.org")]
    Status(status::Status),
    /// Drop all that is stored for a crawl
    #[command(after_help = "Example: webtraverser reset example.org")]
    Reset(reset::Reset),
    /// Print a script with which a shell completes commands and options
    #[command(after_help = "Example: source <(webtraverser completions bash)")]
    Completions(completions::Completions),
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Fine = 0,
    BrokenLinks = 1,
    CouldNotRun = 2,
    Interrupted = 130,
}

pub fn main() -> ExitCode {
    let exit = run().unwrap_or_else(|error| {
        console::print_error(&error);
        match error.downcast_ref() {
            Some(webtraverser::Error::Cancelled) => Exit::Interrupted,
            _ => Exit::CouldNotRun,
        }
    });
    ExitCode::from(exit as u8)
}

fn run() -> anyhow::Result<Exit> {
    let Cli { command } = config::parse()?;
    sockets::allow_many_sockets();
    let runtime = tokio::runtime::Runtime::new()?;
    let mut unreported = None;
    let exit = runtime.block_on(async {
        match command {
            Command::Audit(audit) => audit.run(&mut unreported).await,
            Command::Crawl(crawl) => crawl.run().await,
            Command::Check(check) => check.run().await,
            Command::Folio(folio) => folio.run().await,
            Command::Capture(capture) => capture.run().await,
            Command::Serve(serve) => serve.run().await,
            Command::Report(report) => report.run().await,
            Command::Export(export) => export.run().await,
            Command::Status(status) => status.run().await,
            Command::Reset(reset) => reset.run().await,
            Command::Completions(completions) => completions.run(Cli::command()),
        }
    });
    runtime.block_on(store::close_stores(exit.as_ref().err()));
    // A name look-up that hangs cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(100));
    if matches!(exit, Ok(Exit::Fine | Exit::BrokenLinks)) && !output::is_truncated() {
        unreported.into_iter().for_each(UnreportedLinks::clear);
    }
    anyhow::ensure!(
        !(matches!(exit, Ok(Exit::Fine)) && output::is_truncated()),
        "the output was closed before all results were written"
    );
    exit
}
