//! One page in a context of its own, from its first request to its picture.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::gate::Gate;
use super::loading::Loading;
use super::process::Process;
use super::protocol::{Connection, Event};
use super::traffic::Traffic;
use crate::capture::{Aside, Capture, CaptureError, Order, Result};
use crate::fetch::{FetchSettings, MAX_BODY_SIZE};
use crate::link::{Problem, Reason, split_fragment};

const WIDTH: u32 = 1280;
const MIN_HEIGHT: u32 = 800;
const MAX_HEIGHT: u32 = 10_000;

/// Their requests are not seen in the page's session, so a crawl could not hold them to its rules.
const WITHOUT_OWN_WORKERS: &str =
    "delete Navigator.prototype.serviceWorker; delete self.SharedWorker";

pub(super) struct Tab<'a> {
    context: Context<'a>,
    order: &'a Order<'a>,
    frame: String,
    session: String,
    events: UnboundedReceiver<Event>,
    loading: Loading,
    traffic: Traffic,
}

/// Dropping it ends its pages, whatever they are doing, and forgets all that they have stored.
struct Context<'a> {
    connection: &'a Connection,
    id: Value,
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        drop(self.connection.call(
            "",
            "Target.disposeBrowserContext",
            json!({ "browserContextId": self.id }),
        ));
    }
}

impl<'a> Tab<'a> {
    pub async fn open(process: &'a Process, proxy: &str, order: &'a Order<'a>) -> Result<Self> {
        let call = |method, params| process.connection.call("", method, params);
        // Without the second, loopback and link-local addresses would go round the proxy.
        let route = json!({ "proxyServer": proxy, "proxyBypassList": "<-loopback>" });
        let id = call("Target.createBrowserContext", route).await?["browserContextId"].take();
        let context = Context { connection: &process.connection, id };
        let (_, target) = tokio::try_join!(
            call(
                "Browser.setDownloadBehavior",
                json!({ "behavior": "deny", "browserContextId": context.id })
            ),
            call(
                "Target.createTarget",
                json!({ "url": "about:blank", "browserContextId": context.id })
            ),
        )?;
        let frame = text_of(&target["targetId"]);
        let session =
            call("Target.attachToTarget", json!({ "targetId": frame, "flatten": true })).await?;
        let session = text_of(&session["sessionId"]);
        let (events, loading) = (process.connection.listen(&session), Loading::new(&frame));
        let tab =
            Self { context, order, frame, session, events, loading, traffic: Traffic::default() };
        tab.prepare(&process.user_agent).await.map(|()| tab)
    }

    async fn prepare(&self, own_agent: &str) -> Result<()> {
        let FetchSettings { user_agent, insecure, .. } = self.order.fetcher.settings();
        // Sites give another page to what does not look like a browser.
        let user_agent = match *user_agent == FetchSettings::default().user_agent {
            true => &format!("{own_agent} webtraverser/{}", env!("CARGO_PKG_VERSION")),
            false => user_agent,
        };
        let screen = json!({ "width": WIDTH, "height": MIN_HEIGHT, "deviceScaleFactor": 1, "mobile": false });
        let workers = if self.order.stays() { WITHOUT_OWN_WORKERS } else { "" };
        let script = [include_str!("history.js"), workers].concat();
        let calls = [
            ("Page.enable", json!({})),
            ("Page.setLifecycleEventsEnabled", json!({ "enabled": true })),
            ("Performance.enable", json!({})),
            (
                "Network.enable",
                json!({ "maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 0 }),
            ),
            ("Page.addScriptToEvaluateOnNewDocument", json!({ "source": script })),
            ("Fetch.enable", json!({ "handleAuthRequests": true })),
            ("Emulation.setDeviceMetricsOverride", screen),
            ("Emulation.setUserAgentOverride", json!({ "userAgent": user_agent })),
            ("Security.setIgnoreCertificateErrors", json!({ "ignore": insecure })),
        ];
        try_join_all(calls.map(|(method, params)| self.call(method, params))).await.map(drop)
    }

    pub fn first_status(&self) -> Option<u16> {
        self.loading.first_status
    }

    pub async fn capture(&mut self, gate: &Gate, deadline: Instant) -> Result<Capture> {
        // A third of the time is kept for the picture.
        let latest = deadline - self.order.fetcher.settings().timeout / 3;
        drop(self.call("Page.navigate", json!({ "url": self.order.url })));
        loop {
            self.settle(latest).await?;
            if let Some(cause) = &self.loading.failure {
                return Err(self.unopened(cause, gate));
            }
            // The page may go on to another just as it is taken.
            let (before, taken) = (self.loading.documents, self.take().await);
            if self.order.stays()
                || self.loading.documents == before && self.loading.failure.is_none()
            {
                return taken;
            }
        }
    }

    /// Until the page is ready, or has failed.
    async fn settle(&mut self, latest: Instant) -> Result<()> {
        while self.loading.failure.is_none() {
            let ready = self.loading.ready_at(latest, !self.order.stays());
            let event = tokio::select! {
                event = self.events.recv() => event,
                () = sleep_until(ready.unwrap_or(latest)), if ready.is_some() => break,
            };
            let has_loaded =
                event.as_ref().is_some_and(|event| event.method == "Page.loadEventFired");
            self.handle(event)?;
            if has_loaded {
                let metrics =
                    self.ask("Performance.getMetrics", json!({})).await.unwrap_or_default();
                let is_idle =
                    |metric: &Value| metric["name"] == "ScriptDuration" && metric["value"] == 0;
                self.loading.may_have_scripts =
                    !metrics["metrics"].as_array().is_some_and(|all| all.iter().any(is_idle));
            }
        }
        Ok(())
    }

    async fn take(&mut self) -> Result<Capture> {
        let aside = Aside {
            forwards: self.traffic.forwards.clone(),
            failed_loads: Vec::from_iter(
                self.loading.failed_loads.iter().flat_map(|url| Url::parse(url)),
            ),
            data_responses: Vec::from_iter(
                self.loading
                    .data_responses
                    .iter()
                    .filter_map(|(url, status)| Some((url.parse().ok()?, *status))),
            ),
            withheld: self.traffic.withheld.clone(),
            lacks_data: self.traffic.has_withheld || self.loading.awaits_data(),
            is_cut_short: self.loading.is_cut_short(),
        };
        // What is still on its way could keep the page from being painted.
        self.ask("Page.stopLoading", json!({})).await?;
        let world = self.ask("Page.createIsolatedWorld", json!({ "frameId": self.frame })).await?;
        let call = json!({
            "functionDeclaration": include_str!("contents.js"),
            "arguments": [{ "value": MAX_BODY_SIZE }],
            "executionContextId": world["executionContextId"],
            "returnByValue": true,
        });
        let mut answer = self.ask("Runtime.callFunctionOn", call).await?;
        if answer.get("exceptionDetails").is_some() {
            return Err(CaptureError::Protocol(text_of(&answer["result"]["description"])));
        }
        let contents = Some(answer["result"]["value"].take())
            .filter(|contents| {
                contents["html"].as_str().is_some_and(|html| html.len() <= MAX_BODY_SIZE)
            })
            .ok_or(CaptureError::TooLarge)?;
        let png = if self.order.takes_picture() { self.picture().await? } else { Vec::new() };
        let urls = [contents["url"].as_str().unwrap_or_default(), &self.loading.url];
        let url = urls.into_iter().flat_map(Url::parse).find(crate::link::is_http);
        let status = self.loading.status.unwrap_or(200);
        Ok(Capture {
            url: url.unwrap_or_else(|| self.order.url.clone()),
            first_status: self.loading.first_status.unwrap_or(status),
            status,
            png,
            text: text_of(&contents["text"]),
            html: text_of(&contents["html"]),
            aside,
        })
    }

    async fn picture(&mut self) -> Result<Vec<u8>> {
        let layout = self.ask("Page.getLayoutMetrics", json!({})).await?;
        let height = (layout["cssContentSize"]["height"].as_f64().unwrap_or_default() as u32)
            .min(MAX_HEIGHT);
        let mut params = json!({ "format": "png", "optimizeForSpeed": true });
        if height > MIN_HEIGHT {
            params["captureBeyondViewport"] = true.into();
            // A page that is read from the right begins at the far end of whatever overflows.
            let left = &layout["cssLayoutViewport"]["pageX"];
            params["clip"] =
                json!({ "x": left, "y": 0, "width": WIDTH, "height": height, "scale": 1 });
        }
        let picture = self.ask("Page.captureScreenshot", params).await?;
        BASE64_STANDARD
            .decode(picture["data"].as_str().unwrap_or_default())
            .map_err(|error| CaptureError::Protocol(error.to_string()))
    }

    fn call(&self, method: &str, params: Value) -> impl Future<Output = Result<Value>> + use<> {
        self.context.connection.call(&self.session, method, params)
    }

    /// A call during which events are still handled: a dialog would block it.
    async fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        let mut answer = std::pin::pin!(self.call(method, params));
        loop {
            tokio::select! {
                biased;
                event = self.events.recv() => self.handle(event)?,
                answer = &mut answer => return answer,
            }
        }
    }

    fn handle(&mut self, event: Option<Event>) -> Result<()> {
        let Event { method, params } = event.ok_or(CaptureError::BrowserLost)?;
        self.loading.note(&method, &params, Instant::now());
        let (method, params) = match method.as_str() {
            "Inspector.targetCrashed" | "Inspector.detached" => return Err(CaptureError::Crashed),
            "Page.javascriptDialogOpening" => (
                "Page.handleJavaScriptDialog",
                json!({ "accept": params["type"] == "beforeunload" }),
            ),
            "Fetch.authRequired" => {
                let refusal = json!({ "response": "CancelAuth" });
                (
                    "Fetch.continueWithAuth",
                    json!({ "requestId": params["requestId"], "authChallengeResponse": refusal }),
                )
            }
            "Fetch.requestPaused" => {
                let is_main = params["resourceType"] == "Document"
                    && self.loading.is_main(&params["frameId"]);
                self.traffic.rule_on(self.order, &params, is_main)
            }
            _ => return Ok(()),
        };
        drop(self.call(method, params));
        Ok(())
    }

    fn unopened(&self, cause: &str, gate: &Gate) -> CaptureError {
        let url = Url::parse(&self.loading.url).unwrap_or_else(|_| self.order.url.clone());
        let mut problem = gate.failure(&url).unwrap_or_else(|| match cause {
            "net::ERR_ABORTED" => Problem::new(
                Reason::Undecodable,
                "it is a file to download, or has no content, and is no page",
            ),
            _ => {
                Problem::new(Reason::Connection, format!("the browser could not open it: {cause}"))
            }
        });
        if url.as_str() != split_fragment(self.order.url.as_str()).0 {
            problem.message += &format!(" (after a redirect to {url})");
        }
        CaptureError::Unopened { problem, first_status: self.loading.first_status }
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
