//! Keeps one browser for all captures, and replaces it when it is lost.
//!
//! It speaks the DevTools `protocol` with its `process`. Each order gets a `tab` in a context of its
//! own, whose only way out is its `gate`. `traffic` rules on its requests, and `loading` says when it is ready.

mod gate;
mod loading;
mod process;
mod protocol;
mod tab;
mod traffic;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{BrowserSettings, Capture, CaptureError, Order, Purpose, Result};
use crate::fetch::{FetchSettings, Fetcher};
use crate::link::{Problem, is_http};
use gate::Gate;
use process::Process;
use tab::Tab;

/// A browser grows with use, so it is replaced after this many pages.
const PAGES_A_PROCESS: u32 = 1000;

/// A browser that starts at its first use, and ends with its last clone. Each page gets a fresh context.
#[derive(Clone)]
pub struct Browser(Arc<Shared>);

struct Shared {
    program: Option<PathBuf>,
    tabs: Semaphore,
    /// With the number of pages that it has been given.
    process: Mutex<Option<(Arc<Process>, u32)>>,
}

impl Browser {
    /// It is no error yet if there is no such program.
    pub fn new(BrowserSettings { program, tabs }: BrowserSettings) -> Self {
        let tabs = Semaphore::new(tabs.clamp(1, Semaphore::MAX_PERMITS));
        Self(Arc::new(Shared { program, tabs, process: Mutex::default() }))
    }

    /// The program that it runs.
    pub fn program(&self) -> Result<PathBuf> {
        process::find(self.0.program.as_deref())
    }

    /// Whether pages run in Chromium's sandbox. They do not if this process runs as root.
    pub fn is_sandboxed() -> bool {
        process::is_sandboxed()
    }

    /// Opens a URL as a visitor would, without a look at robots.txt.
    ///
    /// The credentials in `settings` go to its origin alone. Private addresses are refused unless it is at one.
    pub async fn capture(&self, url: &Url, settings: &FetchSettings) -> Result<Capture> {
        settings.fault().map_or(Ok(()), |rule| Err(CaptureError::Settings(rule.into())))?;
        let fetcher = &Fetcher::new(settings, std::slice::from_ref(url)).await?;
        self.carry_out(&Order { url, fetcher, document: None, purpose: Purpose::Visit }).await
    }

    /// Ends the browser, and waits for that. Its next use would start another.
    pub async fn close(&self) {
        let running = self.0.process.lock().await.take();
        if let Some((process, _)) = running {
            process.close().await;
        }
    }

    pub(crate) async fn carry_out(&self, order: &Order<'_>) -> Result<Capture> {
        if !is_http(order.url) {
            return Err(Problem::unsupported_scheme(order.url.scheme()).into());
        }
        let _tab = self.0.tabs.acquire().await;
        let process = self.process().await?;
        let (gate, proxy) =
            Gate::open().await.map_err(|error| CaptureError::Start(error.to_string()))?;
        let limit = order.fetcher.settings().timeout;
        let deadline = Instant::now() + limit;
        let mut tab = None;
        let work = async {
            tab.insert(Tab::open(&process, &proxy, order).await?).capture(&gate, deadline).await
        };
        let ended = tokio::select! {
            ended = timeout_at(deadline, work) => ended,
            never = gate.serve(order.fetcher) => match never {},
        };
        let first_status = tab.and_then(|tab| tab.first_status());
        match ended {
            Ok(captured) => captured,
            Err(_) if process.answers().await => Err(CaptureError::Timeout { limit, first_status }),
            Err(_) => Err(CaptureError::BrowserLost),
        }
    }

    async fn process(&self) -> Result<Arc<Process>> {
        let mut current = self.0.process.lock().await;
        current.take_if(|(process, pages)| {
            process.connection.is_closed() || *pages == PAGES_A_PROCESS
        });
        let (process, pages) = match &mut *current {
            Some(running) => running,
            none => none.insert((Arc::new(Process::start(&self.program()?).await?), 0)),
        };
        *pages += 1;
        Ok(process.clone())
    }
}

impl std::fmt::Debug for Browser {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Browser").field("program", &self.0.program).finish_non_exhaustive()
    }
}
