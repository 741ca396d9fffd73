//! A running `serve`, and a client of it.

use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use tokio::process::Child;

use super::{Command, Log, Server, millis};

pub struct Api {
    pub process: Child,
    pub log: Log,
    pub url: String,
    client: Client,
}

/// `serve` on a free port, with short waits.
pub fn serving(options: &str) -> Command {
    Command::new(&format!("serve --listen 127.0.0.1:0 --cooldown 0.1 --delay 0 {options}"))
}

impl Api {
    pub async fn start(command: &Command) -> Self {
        let (process, log) = command.spawn_heard();
        super::until(|| !log.lines().is_empty()).await;
        let first = &log.lines()[0];
        let url = first.strip_prefix("Listening on ").unwrap_or_else(|| panic!("{first}")).into();
        Self {
            process,
            log,
            url,
            client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    /// `target` is a whole URL, a path, or else the rest of one after the API's prefix.
    pub fn get(&self, target: &str) -> RequestBuilder {
        self.client.get(self.locate(target))
    }

    pub fn post(
        &self,
        target: &str,
        media_type: &str,
        body: impl Into<reqwest::Body>,
    ) -> RequestBuilder {
        self.client.post(self.locate(target)).header("content-type", media_type).body(body)
    }

    pub fn post_json(&self, target: &str, body: &Value) -> RequestBuilder {
        self.post(target, "application/json", body.to_string())
    }

    pub fn upload(&self, name: &str, page: impl AsRef<[u8]>, callback: &str) -> RequestBuilder {
        let part = "--cut\r\nContent-Disposition: form-data; name=";
        let head = format!(
            "{part}\"callback\"\r\n\r\n{callback}\r\n{part}\"file\"; filename=\"{name}\"\r\n\r\n"
        );
        self.post(
            "static",
            "multipart/form-data; boundary=cut",
            [head.as_bytes(), page.as_ref(), b"\r\n--cut--\r\n"].concat(),
        )
    }

    /// Posts a job, and returns where its record is.
    pub async fn submit(&self, kind: &str, order: Value) -> String {
        format!("{kind}/{}", json_of(self.post_json(kind, &order), 201).await["id"])
    }

    pub async fn record(&self, target: &str) -> Value {
        json_of(self.get(target), 200).await
    }

    /// The record, once its job has ended.
    pub async fn ended(&self, target: &str) -> Value {
        for _ in 0..2400 {
            let record = self.record(target).await;
            if record["job_status"] == "COMPLETED" || record["job_status"] == "FAILURE" {
                return record;
            }
            tokio::time::sleep(millis(25)).await;
        }
        panic!("{target} did not end within a minute: {:?}", self.log.lines());
    }

    pub async fn run(&self, kind: &str, order: Value) -> Value {
        self.ended(&self.submit(kind, order).await).await
    }

    pub async fn download(&self, link: &Value) -> Vec<u8> {
        answer_to(self.get(link.as_str().unwrap_or_else(|| panic!("{:?}", self.log.lines()))), 200)
            .await
            .bytes()
            .await
            .unwrap()
            .into()
    }

    pub async fn text_of(&self, record: &Value) -> String {
        String::from_utf8(self.download(&record["scrape_url"]).await).unwrap()
    }

    fn locate(&self, target: &str) -> String {
        match target {
            _ if target.starts_with("http") => target.into(),
            _ if target.starts_with('/') => format!("{}{target}", self.url),
            _ => format!("{}/api/v1.0/{target}", self.url),
        }
    }
}

pub async fn answer_to(request: RequestBuilder, status: u16) -> Response {
    let response = request.send().await.unwrap();
    if response.status() != status {
        panic!(
            "expected {status}: {} {} {}",
            response.url().clone(),
            response.status(),
            response.text().await.unwrap()
        );
    }
    response
}

pub async fn json_of(request: RequestBuilder, status: u16) -> Value {
    let response = answer_to(request, status).await;
    assert_eq!(response.headers()["content-type"], "application/json");
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

/// What says how a capture has ended.
pub fn ending(record: &Value) -> Value {
    ["job_status", "capture_status", "url_response_code", "retry"]
        .map(|key| record[key].clone())
        .into()
}

impl Server {
    /// The bodies that were posted to it.
    pub fn posts(&self) -> Vec<Value> {
        let posts = self.requests().into_iter().filter(|request| request.method == "POST");
        posts.map(|request| serde_json::from_str(&request.body).unwrap()).collect()
    }
}
