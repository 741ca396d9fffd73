//! Runs the real binary in a scratch folder, with nothing of the user's environment.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::Log;

#[derive(Clone)]
pub struct Command {
    /// What the binary is started by, if not directly.
    wrapper: Vec<String>,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    folder: Arc<TempDir>,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Command {
    /// Takes arguments that are separated by spaces.
    pub fn new(arguments: &str) -> Self {
        let arguments = arguments.split_whitespace().map(String::from).collect();
        Self {
            wrapper: Vec::new(),
            arguments,
            variables: Vec::new(),
            folder: Arc::new(tempfile::tempdir().unwrap()),
        }
    }

    /// Another command in the same folder.
    pub fn then(&self, arguments: &str) -> Self {
        Self { folder: self.folder.clone(), ..Self::new(arguments) }
    }

    pub fn args<const N: usize>(mut self, arguments: [&str; N]) -> Self {
        self.arguments.extend(arguments.map(String::from));
        self
    }

    /// Runs a line of the shell first, in the same process.
    pub fn after(self, line: &str) -> Self {
        let wrapper =
            ["/bin/sh", "-c", &format!("{line} && exec \"$@\""), "sh"].map(String::from).into();
        Self { wrapper, ..self }
    }

    /// Binds even root to the permissions of files.
    pub fn without_privileges(self) -> Self {
        let wrapper =
            ["/usr/bin/setpriv", "--bounding-set=-all", "--inh-caps=-all"].map(String::from).into();
        if rustix::process::geteuid().is_root() { Self { wrapper, ..self } } else { self }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn stdin(self, content: impl AsRef<[u8]>) -> Self {
        self.file("stdin", content)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The JSON in a file of its folder, if that is there.
    pub fn json_file(&self, name: &str) -> Option<Value> {
        Some(serde_json::from_slice(&std::fs::read(self.path(name)).ok()?).unwrap())
    }

    pub fn spawn(&self) -> Child {
        let mut line =
            self.wrapper.iter().map(String::as_str).chain([env!("CARGO_BIN_EXE_webtraverser")]);
        tokio::process::Command::new(line.next().unwrap())
            .args(line)
            .args(&self.arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .env("HOME", self.folder.path())
            .envs(self.variables.iter().cloned())
            .stdin(std::fs::File::open(self.path("stdin")).map_or(Stdio::null(), Stdio::from))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    }

    /// Starts it, and gives the lines of its standard error as they come.
    pub fn spawn_heard(&self) -> (Child, Log) {
        let (mut child, log) = (self.spawn(), Log::default());
        let (mut lines, heard) =
            (BufReader::new(child.stderr.take().unwrap()).lines(), log.clone());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                heard.push(line);
            }
        });
        (child, log)
    }

    pub async fn run(&self) -> Finished {
        Finished::of(self.spawn()).await
    }

    /// Runs it, and checks the exit status.
    pub async fn expect(&self, code: i32) -> Finished {
        let finished = self.run().await;
        assert_eq!(finished.code, Some(code), "{finished:#?}");
        finished
    }

    /// Checks that it could not run, and that its message has each of `words`. Returns the message.
    pub async fn expect_error<const N: usize>(&self, words: [&str; N]) -> String {
        let message = self.expect(2).await.err;
        assert!(words.iter().all(|word| message.contains(word)), "{words:?} in {message}");
        message
    }
}

impl Finished {
    pub async fn of(child: Child) -> Self {
        let output = tokio::time::timeout(super::millis(60_000), child.wait_with_output()).await;
        let output = output.expect("it ends within a minute").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Sends a signal, and checks that it ends for that within two seconds, and one for a busy machine.
    pub async fn by(child: Child, stop: Signal) -> Self {
        let sent = std::time::Instant::now();
        signal(&child, stop);
        let finished = Self::of(child).await;
        assert!(
            finished.code == Some(130) && sent.elapsed() < super::millis(3000),
            "{:?} {finished:#?}",
            sent.elapsed()
        );
        finished
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// The URLs of an audit's findings.
    pub fn urls(&self) -> Vec<String> {
        let url = |finding: &Value| finding["url"].as_str().unwrap().into();
        self.json()["findings"].as_array().unwrap().iter().map(url).collect()
    }

    /// An audit's JSON without the times, which differ from one history to another.
    pub fn timeless(&self) -> Value {
        let mut report = self.json();
        for finding in report["findings"].as_array_mut().unwrap() {
            finding.as_object_mut().unwrap().remove("since").unwrap();
        }
        report
    }
}

pub fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().unwrap().cast_signed()).unwrap()
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(pid(child), signal).unwrap();
}
