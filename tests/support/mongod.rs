//! MongoDB servers of a test's own, for it to kill.

use std::process::Stdio;

use bson::{Document, doc};
use tempfile::TempDir;
use tokio::process::Child;
use webtraverser::mongodb::{Client, error};

use super::{closed_port, millis};

pub struct Mongod {
    pub address: String,
    pub process: Child,
    options: &'static [&'static str],
    folder: TempDir,
    /// Keeps the port from other tests while the server is down.
    _reserved: tokio::net::TcpSocket,
}

impl Mongod {
    pub async fn start(options: &'static [&'static str]) -> Self {
        let ((port, reserved), folder) = (closed_port(), tempfile::tempdir().unwrap());
        reserved.set_reuseaddr(true).unwrap();
        let address = format!("127.0.0.1:{port}");
        let process = spawn(&address, &folder, options);
        let server = Self { address, process, options, folder, _reserved: reserved };
        server.command(doc! { "ping": 1 }).await.unwrap();
        server
    }

    /// Starts it again on the same port and data.
    pub fn restart(&mut self) {
        self.process = spawn(&self.address, &self.folder, self.options);
    }

    pub async fn command(&self, command: Document) -> error::Result<Document> {
        let uri = format!("mongodb://{}/?directConnection=true", self.address);
        Client::with_uri_str(uri).await?.database("admin").run_command(command).await
    }
}

fn spawn(address: &str, folder: &TempDir, options: &[&str]) -> Child {
    let (host, port) = address.split_once(':').unwrap();
    tokio::process::Command::new(std::env::var("MONGOD").expect("MONGOD is set"))
        .args(["--bind_ip", host, "--port", port, "--nounixsocket"])
        .args(["--wiredTigerCacheSizeGB", "0.25", "--dbpath"])
        .arg(folder.path())
        .args(options)
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

pub struct ReplicaSet(pub [Mongod; 3]);

impl ReplicaSet {
    pub async fn start() -> Self {
        Self::start_with(false).await
    }

    /// The third member votes, and holds no data.
    pub async fn start_with_arbiter() -> Self {
        Self::start_with(true).await
    }

    async fn start_with(has_arbiter: bool) -> Self {
        let start = || Mongod::start(&["--replSet", "set", "--oplogSize", "50"]);
        let set = Self(tokio::join!(start(), start(), start()).into());
        let members =
            set.0.iter().zip(0..).map(|(server, id)| doc! { "_id": id, "host": &server.address, "arbiterOnly": has_arbiter && id == 2 });
        let config = doc! {
            "_id": "set",
            "members": members.collect::<Vec<_>>(),
            "settings": { "electionTimeoutMillis": 3000, "heartbeatIntervalMillis": 500 },
        };
        set.0[0].command(doc! { "replSetInitiate": config }).await.unwrap();
        set.primary().await;
        set
    }

    pub fn uri(&self) -> String {
        let addresses = self.0.each_ref().map(|server| server.address.as_str());
        format!("mongodb://{}/?replicaSet=set", addresses.join(","))
    }

    /// Waits for a primary, and returns its index. All three must be up.
    pub async fn primary(&self) -> usize {
        for _ in 0..300 {
            for (index, server) in self.0.iter().enumerate() {
                let hello = server.command(doc! { "hello": 1 }).await;
                if hello.is_ok_and(|hello| hello.get_bool("isWritablePrimary").unwrap()) {
                    return index;
                }
            }
            tokio::time::sleep(millis(200)).await;
        }
        panic!("no primary was elected");
    }
}
