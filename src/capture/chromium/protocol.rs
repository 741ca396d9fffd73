//! The DevTools protocol over a pair of pipes: JSON messages, each ended by a zero byte.
//!
//! Unlike a debugging port, no other program can reach them, and the browser ends when they close.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::capture::{CaptureError, Result};

pub(super) struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    switchboard: Arc<Mutex<Switchboard>>,
    _task: AbortOnDropHandle<()>,
}

/// Who waits for what.
#[derive(Default)]
struct Switchboard {
    last_id: u64,
    calls: HashMap<u64, oneshot::Sender<Result<Value>>>,
    sessions: HashMap<String, mpsc::UnboundedSender<Event>>,
    is_closed: bool,
}

pub(super) struct Event {
    pub method: String,
    pub params: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    result: Value,
    error: Option<Value>,
    session_id: String,
    method: String,
    params: Value,
}

impl Connection {
    pub fn new(
        mut input: impl AsyncWrite + Send + Unpin + 'static,
        output: impl AsyncRead + Send + Unpin + 'static,
    ) -> Self {
        let (outgoing, mut messages) = mpsc::unbounded_channel::<Vec<u8>>();
        let switchboard = Arc::new(Mutex::new(Switchboard::default()));
        let shared = switchboard.clone();
        let task = tokio::spawn(async move {
            let write = async {
                while let Some(message) = messages.recv().await
                    && input.write_all(&message).await.is_ok()
                {}
            };
            let read = async {
                let mut messages = BufReader::with_capacity(1 << 16, output).split(0);
                while let Ok(Some(message)) = messages.next_segment().await {
                    // What fails is an event with half of a surrogate pair in a page's text.
                    if let Ok(message) = serde_json::from_slice(&message) {
                        lock(&shared).deliver(message);
                    }
                }
            };
            tokio::select! { () = write => {}, () = read => {} }
            *lock(&shared) = Switchboard { is_closed: true, ..Switchboard::default() };
        });
        Self { outgoing, switchboard, _task: AbortOnDropHandle::new(task) }
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.switchboard).is_closed
    }

    /// Sends at once, so that calls need not wait for one another. The empty session is the browser's own.
    pub fn call(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let (reply, result) = oneshot::channel();
        let mut switchboard = lock(&self.switchboard);
        switchboard.last_id += 1;
        let id = switchboard.last_id;
        if !switchboard.is_closed {
            switchboard.calls.insert(id, reply);
        }
        drop(switchboard);
        let mut message = json!({ "id": id, "method": method });
        message["params"] = params;
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        self.outgoing.send(format!("{message}\0").into_bytes()).ok();
        async { result.await.unwrap_or(Err(CaptureError::BrowserLost)) }
    }

    /// The session's events. They end when the browser does.
    pub fn listen(&self, session: &str) -> mpsc::UnboundedReceiver<Event> {
        let ((sender, events), mut switchboard) =
            (mpsc::unbounded_channel(), lock(&self.switchboard));
        // A tab that is gone leaves its calls unanswered.
        switchboard.sessions.retain(|_, listener| !listener.is_closed());
        switchboard.calls.retain(|_, caller| !caller.is_closed());
        if !switchboard.is_closed {
            switchboard.sessions.insert(session.into(), sender);
        }
        events
    }
}

impl Switchboard {
    fn deliver(&mut self, Message { id, result, error, session_id, method, params }: Message) {
        if let Some(caller) = id.and_then(|id| self.calls.remove(&id)) {
            let failure = |error: Value| {
                CaptureError::Protocol(error["message"].as_str().unwrap_or_default().into())
            };
            caller.send(error.map_or(Ok(result), |error| Err(failure(error)))).ok();
        } else if let Some(listener) = self.sessions.get(&session_id).filter(|_| id.is_none()) {
            listener.send(Event { method, params }).ok();
        }
    }
}

fn lock(switchboard: &Mutex<Switchboard>) -> MutexGuard<'_, Switchboard> {
    switchboard.lock().unwrap_or_else(PoisonError::into_inner)
}
