//! A window of the real browser, which a test uses with keys as a person would.

use std::path::Path;
use std::process::Stdio;

use rustix::process::{Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use webtraverser::url::Url;

pub struct Window {
    browser: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    /// What the browser has told of by itself.
    pub events: Vec<Value>,
    _profile: TempDir,
}

impl Window {
    pub async fn open(file: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut browser = tokio::process::Command::new("sh")
            .args(["-c", "exec chromium \"$@\" 3<&0 4>&1 >/dev/null 2>&1", "sh"])
            .args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .env("TMPDIR", profile.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(browser.stdout.take().unwrap());
        let mut window =
            Self { browser, replies, session: Value::Null, events: Vec::new(), _profile: profile };
        let target = window.call("Target.createTarget", json!({ "url": "about:blank" })).await;
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        window.session = window.call("Target.attachToTarget", attach).await["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            window.call(&format!("{domain}.enable"), json!({})).await;
        }
        window.load(file).await;
        window
    }

    pub async fn load(&mut self, file: &Path) {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": Url::from_file_path(file).unwrap() })).await;
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            let event = self.receive().await;
            self.events.push(event);
        }
    }

    pub async fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": parameters });
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        let pipe = self.browser.stdin.as_mut().unwrap();
        pipe.write_all(format!("{message}\0").as_bytes()).await.unwrap();
        loop {
            let mut reply = self.receive().await;
            if reply["id"] == 1 {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    async fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        let read =
            tokio::time::timeout(super::millis(60_000), self.replies.read_until(0, &mut message));
        read.await.expect("the browser answers within a minute").unwrap();
        serde_json::from_slice(message.strip_suffix(&[0]).expect("the browser runs")).unwrap()
    }

    pub async fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({ "expression": expression, "returnByValue": true });
        let mut result = self.call("Runtime.evaluate", parameters).await;
        assert!(result["exceptionDetails"].is_null(), "{result}");
        result["result"]["value"].take()
    }

    /// The texts of the elements that match and can be seen.
    pub async fn texts(&mut self, selector: &str) -> Vec<String> {
        let seen = format!(
            "[...document.querySelectorAll('{selector}')].filter(e => e.checkVisibility())"
        );
        serde_json::from_value(self.evaluate(&format!("{seen}.map(e => e.textContent)")).await)
            .unwrap()
    }

    /// Presses keys whose names are separated by spaces.
    pub async fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (code, text, commands) = match key {
                "Tab" => (9, "", vec![]),
                "Enter" => (13, "\r", vec![]),
                "Escape" => (27, "", vec![]),
                "ArrowLeft" => (37, "", vec![]),
                "ArrowRight" => (39, "", vec![]),
                "Paste" => (0, "", vec!["paste"]),
                character => (0, character, vec![]),
            };
            let down = json!({ "type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": text, "commands": commands });
            self.call("Input.dispatchKeyEvent", down).await;
            let up = json!({ "type": "keyUp", "key": key, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", up).await;
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        kill_process_group(super::pid(&self.browser), Signal::KILL).ok();
    }
}
