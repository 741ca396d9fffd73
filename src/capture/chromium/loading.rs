//! Follows a page's events, and says when it is ready. No I/O.

use std::time::Duration;

use foldhash::HashMap;
use serde_json::Value;
use tokio::time::Instant;

/// A page with scripts is ready when it has asked for nothing for this long.
const QUIET: Duration = Duration::from_millis(500);

/// One without has only to begin an instant refresh.
const QUIET_WITHOUT_SCRIPTS: Duration = Duration::from_millis(30);

/// The longest wait for quiet after the page has loaded, and for that after it was parsed.
const AFTER_LOAD: Duration = Duration::from_secs(5);
const AFTER_PARSING: Duration = Duration::from_secs(10);

const MAX_FAILED_LOADS: usize = 1000;
const MAX_DATA_RESPONSES: usize = 1000;

pub(super) struct Loading {
    main_frame: String,
    pub first_status: Option<u16>,
    /// Those of the main frame's latest document.
    pub url: String,
    pub status: Option<u16>,
    pub failure: Option<String>,
    /// How many the main frame has asked for.
    pub documents: u32,
    request: Value,
    /// The main frame is on its way to another document.
    is_leaving: bool,
    /// `None` until it has its first.
    shown: Option<Shown>,
    /// By their ids, with the URL of each that is part of the page and no data.
    in_flight: HashMap<String, Option<String>>,
    pub failed_loads: Vec<String>,
    /// The URL and the status of each response to a script's own request.
    pub data_responses: Vec<(String, u16)>,
    last_activity: Instant,
    pub may_have_scripts: bool,
}

/// How far the main frame's document has come.
#[derive(Default)]
struct Shown {
    has_arrived: bool,
    is_painted: bool,
    /// To its end, which a script that sets out to leave prevents.
    is_parsed: bool,
    parsed: Option<Instant>,
    loaded: Option<Instant>,
}

impl Loading {
    pub fn new(main_frame: &str) -> Self {
        Self {
            main_frame: main_frame.into(),
            first_status: None,
            url: String::new(),
            status: None,
            failure: None,
            documents: 0,
            request: Value::Null,
            is_leaving: true,
            shown: None,
            in_flight: HashMap::default(),
            failed_loads: Vec::new(),
            data_responses: Vec::new(),
            last_activity: Instant::now(),
            may_have_scripts: true,
        }
    }

    pub fn is_main(&self, frame: &Value) -> bool {
        *frame == self.main_frame
    }

    pub fn note(&mut self, method: &str, event: &Value, now: Instant) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let status =
            |response: &Value| response["status"].as_u64().and_then(|code| code.try_into().ok());
        let (id, has_document) = (&event["requestId"], !self.request.is_null());
        match method {
            "Network.requestWillBeSent"
                if event["type"] == "Document" && self.is_main(&event["frameId"]) =>
            {
                self.first_status = self.first_status.or(status(&event["redirectResponse"]));
                (self.request, self.url, self.is_leaving) =
                    (id.clone(), text(&event["request"]["url"]), true);
                (self.failure, self.documents) = (None, self.documents + 1);
            }
            // These may go on for ever, or end where we do not hear of it.
            "Network.requestWillBeSent"
                if ["EventSource", "Media", "Ping"].iter().any(|kind| event["type"] == *kind)
                    || event["loaderId"] == "" =>
            {
                return;
            }
            "Network.requestWillBeSent" => {
                let is_part = ["Script", "Stylesheet", "Image", "Font"]
                    .iter()
                    .any(|kind| event["type"] == *kind);
                self.in_flight
                    .entry(text(id))
                    .or_insert(is_part.then(|| text(&event["request"]["url"])));
            }
            "Network.responseReceived" if *id == self.request => {
                self.status = status(&event["response"]);
                self.first_status = self.first_status.or(self.status);
            }
            "Network.loadingFailed" if *id == self.request => {
                let cause = text(&event["errorText"]);
                // After a download or the like, the page before it stays.
                let stays = cause == "net::ERR_ABORTED" && self.shown.is_some();
                // The browser shows a page of its own for an error that has none.
                if stays {
                    self.is_leaving = false;
                } else if cause != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" && self.is_leaving {
                    self.failure = Some(cause);
                }
            }
            "Network.responseReceived" if event["type"] == "XHR" || event["type"] == "Fetch" => {
                let response = &event["response"];
                let has_room = self.data_responses.len() < MAX_DATA_RESPONSES;
                let status = status(response).filter(|_| has_room);
                self.data_responses.extend(status.map(|status| (text(&response["url"]), status)));
            }
            "Network.responseReceived" if status(&event["response"]) >= Some(400) => {
                self.note_failure(&text(id))
            }
            "Network.loadingFinished" | "Network.loadingFailed"
                if self.in_flight.contains_key(&text(id)) =>
            {
                if event["errorText"].as_str().is_some_and(|cause| cause != "net::ERR_ABORTED") {
                    self.note_failure(&text(id));
                }
                self.in_flight.remove(&text(id));
            }
            "Page.frameNavigated" if has_document && self.is_main(&event["frame"]["id"]) => {
                (self.is_leaving, self.shown, self.may_have_scripts) =
                    (false, Some(Shown::default()), true);
                self.in_flight.clear();
            }
            _ => {
                let (is_own, is_main) = (*id == self.request, self.is_main(&event["frameId"]));
                let Some(shown) = &mut self.shown else { return };
                match method {
                    "Network.loadingFinished" if is_own => shown.has_arrived = true,
                    "Page.lifecycleEvent" if is_main && event["name"] == "firstContentfulPaint" => {
                        return shown.is_painted = true;
                    }
                    "Page.domContentEventFired" => {
                        (shown.is_parsed, shown.parsed) = (true, Some(now))
                    }
                    // A page that sets out to leave, and then stays, has only the second.
                    "Page.loadEventFired" | "Page.frameStoppedLoading"
                        if is_main || event["frameId"].is_null() =>
                    {
                        (shown.parsed, shown.loaded) =
                            (shown.parsed.or(Some(now)), shown.loaded.or(Some(now)));
                    }
                    _ => return,
                }
            }
        }
        self.last_activity = now;
    }

    fn note_failure(&mut self, id: &str) {
        let url = self.in_flight.get_mut(id).and_then(Option::take);
        self.failed_loads.extend(url.filter(|_| self.failed_loads.len() < MAX_FAILED_LOADS));
    }

    pub fn awaits_data(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn is_cut_short(&self) -> bool {
        !self.shown.as_ref().is_some_and(|shown| shown.is_parsed)
    }

    /// When to take it if nothing more happens, which is no later than `latest`.
    ///
    /// A script that never arrives holds up the parser. What is above it does for a `glimpse`.
    pub fn ready_at(&self, latest: Instant, glimpse: bool) -> Option<Instant> {
        let shown = self.shown.as_ref().filter(|_| !self.is_leaving)?;
        let Some(parsed) = shown.parsed else {
            return (glimpse && shown.has_arrived && shown.is_painted).then_some(latest);
        };
        let mut ready = latest.min(parsed + AFTER_PARSING);
        if let Some(loaded) = shown.loaded {
            let quiet = if self.may_have_scripts { QUIET } else { QUIET_WITHOUT_SCRIPTS };
            let calm = self.in_flight.is_empty().then_some(self.last_activity + quiet);
            ready = calm.into_iter().fold(ready.min(loaded + AFTER_LOAD), Instant::min);
        }
        Some(ready)
    }
}
