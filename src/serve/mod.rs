//! An HTTP service that captures pages and checks URLs, as jobs that outlive its process.
//!
//! ```no_run
//! use webtraverser::serve::{Server, Settings, Storage};
//! use webtraverser::{CancellationToken, Store};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let settings = Settings::new(Storage::Folder("files".into()));
//! let server = Server::bind(settings, &Store::sqlite("jobs.db").await?, |event| eprintln!("{event}")).await?;
//! println!("listening on {}", server.address());
//! server.run(&CancellationToken::new()).await;
//! # Ok(())
//! # }
//! ```

// A request passes the `door` to its `routes`, which store a `job`. Any process on the same store
// then does its `work`: an `attempt` or several, its `files`, and its `callback`.
mod attempt;
mod callback;
mod door;
mod files;
mod job;
mod openapi;
mod routes;
mod settings;
mod work;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::capture::Browser;
use crate::fetch::{FetchError, FetchSettings, Fetcher, OutageDetector};
use crate::queue::{JobQueue, Lane, QueueError, Shift};
use crate::store::Store;
use callback::Callbacks;
use files::Files;
pub use job::Kind;
use job::{BROWSER_LANE, PLAIN_LANE, Record};
pub use settings::{Settings, Storage};

/// Jobs at once that only ask for a status.
const REQUESTS_AT_ONCE: usize = 64;

const CHECK_JOBS_AT_ONCE: usize = 32;

/// How long an address that is in use is retried, and at which interval.
const BIND_TIMEOUT: Duration = Duration::from_secs(5);
const BIND_RETRY_DELAY: Duration = Duration::from_millis(25);

/// How long running attempts get to record an orderly shutdown.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

/// Why a server could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum ServeError {
    #[error("{0}")]
    Setting(&'static str),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error("cannot keep files in {place}: {cause}")]
    Storage { place: String, cause: String },
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Queue(#[from] QueueError),
}

/// What a server tells of as it goes. It displays as a line for a log, and holds no secret of the server's.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Event<'a> {
    /// A job is done.
    Completed { kind: Kind, id: i64 },
    /// An attempt at a job has failed.
    Failed { kind: Kind, id: i64, cause: &'a str, is_final: bool },
    /// An attempt at its callback has.
    CallbackFailed { kind: Kind, id: i64, cause: &'a str, is_final: bool },
    /// The store has failed. The server goes on when that is back.
    Fault(&'a dyn std::error::Error),
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outlook = |is_final| if is_final { "failed" } else { "will be tried again" };
        match *self {
            Self::Completed { kind, id } => write!(out, "{kind} {id} is completed"),
            Self::Failed { kind, id, cause, is_final } => {
                write!(out, "{kind} {id} {}: {cause}", outlook(is_final))
            }
            Self::CallbackFailed { kind, id, cause, is_final } => {
                write!(out, "the callback of {kind} {id} {}: {cause}", outlook(is_final))
            }
            Self::Fault(fault) => write!(out, "{fault}"),
        }
    }
}

/// A server that has its address and its place in the store. It answers once it is [run](Self::run).
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    service: Arc<Service>,
    shifts: Vec<Shift<Record>>,
}

/// What the routes and the jobs share.
struct Service {
    settings: Settings,
    /// By [`Kind`].
    queues: Vec<Arc<JobQueue<Record>>>,
    files: Files,
    browser: Browser,
    /// Neither lets a client's URL be private, or gives it credentials.
    pages: Fetcher,
    callbacks: Callbacks,
    /// For `status_only` jobs. A check job has its checker's.
    outage_detector: OutageDetector,
    /// Random, to tell this server's attempts from those of a process that died.
    instance_id: u32,
    last_attempt_lock: tokio::sync::Mutex<()>,
    running_attempts: TaskTracker,
    shutdown: CancellationToken,
    tell: Box<dyn Fn(Event<'_>) + Send + Sync>,
}

impl Server {
    /// Servers on one store share their jobs.
    pub async fn bind(
        settings: Settings,
        store: &Store,
        observer: impl Fn(Event<'_>) + Send + Sync + 'static,
    ) -> Result<Self, ServeError> {
        settings.fault().map_or(Ok(()), |rule| Err(ServeError::Setting(rule)))?;
        let failure = |cause| ServeError::Listen { address: settings.listen, cause };
        let listener = bind_listener(settings.listen).await.map_err(failure)?;
        let address = listener.local_addr().map_err(failure)?;
        let files = Files::open(&settings.storage, settings.public_url_at(address))?;
        // A status is that of the first answer. The browser follows redirects by itself.
        let fetch = FetchSettings {
            max_concurrent: REQUESTS_AT_ONCE,
            max_redirects: 0,
            ignore_robots: true,
            backs_off: false,
            ..settings.fetch.clone()
        };
        let (pages, callbacks) = (Fetcher::without_site(&fetch)?, Callbacks::new(fetch)?);

        let (mut queues, mut shifts) = (Vec::new(), Vec::new());
        for kind in Kind::ALL {
            let browser = Lane::new(BROWSER_LANE, settings.browser.tabs);
            let lanes = match kind {
                Kind::Capture => vec![browser, Lane::new(PLAIN_LANE, REQUESTS_AT_ONCE)],
                Kind::Static => vec![browser],
                Kind::Check => vec![Lane::new(PLAIN_LANE, CHECK_JOBS_AT_ONCE)],
            };
            let (queue, shift) =
                JobQueue::open(store, kind.queue_name(), lanes, settings.max_jobs).await?;
            queues.push(queue);
            shifts.push(shift);
        }
        let browser = Browser::new(settings.browser.clone());
        let service = Service {
            settings,
            queues,
            files,
            browser,
            pages,
            callbacks,
            outage_detector: OutageDetector::default(),
            instance_id: RandomState::new().hash_one(std::process::id()) as u32,
            last_attempt_lock: tokio::sync::Mutex::default(),
            running_attempts: TaskTracker::new(),
            shutdown: CancellationToken::new(),
            tell: Box::new(observer),
        };
        Ok(Self { listener, address, service: service.into(), shifts })
    }

    /// Where it listens, with the port that it was given for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers and works until it is cancelled. Unfinished jobs stay in the store.
    pub async fn run(self, cancellation: &CancellationToken) {
        let Self { listener, service, shifts, .. } = self;
        let stop_workers = CancellationToken::new();
        let shut_down = async {
            cancellation.cancelled().await;
            service.shutdown.cancel();
            service.running_attempts.close();
            timeout(SHUTDOWN_TIMEOUT, service.running_attempts.wait()).await.ok();
            stop_workers.cancel();
        };
        let work = |shift: Shift<Record>| {
            let (worker, service, cancellation) =
                (service.clone(), service.clone(), stop_workers.clone());
            let work = async move {
                let on_fault = |fault: &QueueError| (service.tell)(Event::Fault(fault));
                shift
                    .run(move |held| work::see_to(worker.clone(), held), on_fault, &cancellation)
                    .await;
            };
            tokio_util::task::AbortOnDropHandle::new(tokio::spawn(work))
        };
        let working = join_all(shifts.into_iter().map(work));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let stop = cancellation.clone().cancelled_owned();
        let answering =
            axum::serve(listener, routes::router(service.clone())).with_graceful_shutdown(stop);
        let answering = cancellation.run_until_cancelled(answering.into_future());
        tokio::join!(working, answering, shut_down).0.into_iter().for_each(crate::task::unwind);
        service.browser.close().await;
    }
}

/// Binds `address`, and retries for [`BIND_TIMEOUT`] while it is in use.
///
/// A child process has a copy of every descriptor between fork and exec. If a server is killed
/// while it starts the browser, that copy keeps its socket listening for a moment.
async fn bind_listener(address: SocketAddr) -> io::Result<TcpListener> {
    let deadline = Instant::now() + BIND_TIMEOUT;
    loop {
        match TcpListener::bind(address).await {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && Instant::now() < deadline => {
                sleep(BIND_RETRY_DELAY).await;
            }
            result => return result,
        }
    }
}

impl Service {
    fn queue(&self, kind: Kind) -> &Arc<JobQueue<Record>> {
        &self.queues[kind as usize]
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}
