//! An HTTP/1.1 server with control over every byte, for sites that misbehave on purpose.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
    /// How many requests came before it on its connection.
    pub on_socket: usize,
    /// How many requests for its target came before it.
    pub earlier: usize,
}

#[derive(Clone, Default, Hash)]
pub struct Reply {
    head: String,
    body: Vec<u8>,
    pause: Duration,
    ending: Ending,
}

#[derive(Clone, Copy, Default, Hash)]
enum Ending {
    /// The body's length is announced, and the connection stays open.
    #[default]
    Length,
    Close,
    /// The body is sent again and again, with this pause between.
    Never(Duration),
}

pub fn status(code: u16) -> Reply {
    Reply { head: format!("HTTP/1.1 {code} Status\r\n"), ..Reply::default() }
}

pub fn file(content_type: &str, body: impl Into<Vec<u8>>) -> Reply {
    status(200).header("Content-Type", content_type).body(body)
}

pub fn page(html: impl Into<String>) -> Reply {
    file("text/html; charset=utf-8", html.into())
}

/// A page that links to each of `hrefs`, one a line.
pub fn links(hrefs: impl IntoIterator<Item: AsRef<str>>) -> Reply {
    page(anchors(hrefs))
}

pub fn anchors(hrefs: impl IntoIterator<Item: AsRef<str>>) -> String {
    hrefs.into_iter().map(|href| format!("<a href=\"{}\">link</a>\n", href.as_ref())).collect()
}

pub fn redirect(code: u16, to: &str) -> Reply {
    status(code).header("Location", to)
}

/// Sends exactly these bytes, and closes the connection.
pub fn raw(bytes: impl Into<Vec<u8>>) -> Reply {
    Reply { body: bytes.into(), ending: Ending::Close, ..Reply::default() }
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        self.head.starts_with("HTTP/1.1 200")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn with_status(self, code: u16) -> Self {
        Self { head: self.head.replacen("200", &code.to_string(), 1), ..self }
    }

    pub fn after(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    pub fn endless(self, pause: Duration) -> Self {
        Self { ending: Ending::Never(pause), ..self }
    }
}

type Handler = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Shared {
    handler: Handler,
    log: Mutex<(Vec<Request>, HashMap<String, usize>)>,
    waiting: AtomicUsize,
    most_waiting: AtomicUsize,
}

/// It stops when it is dropped.
pub struct Server {
    pub port: u16,
    shared: Arc<Shared>,
    _listener: JoinSet<()>,
}

/// A site of fixed replies, and 404 for all else.
pub async fn site<const N: usize>(routes: [(&'static str, Reply); N]) -> Server {
    let routes = HashMap::from(routes);
    serve(move |request| {
        routes.get(request.target.as_str()).cloned().unwrap_or_else(|| status(404))
    })
    .await
}

/// A home page that links to `/1` up to `/count`, which `reply` answers.
pub async fn hub(
    count: usize,
    reply: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Server {
    serve(move |request| match &request.target[1..] {
        "" => links((1..=count).map(|n| n.to_string())),
        number if number.parse::<usize>().is_ok() => reply(request),
        _ => status(404),
    })
    .await
}

pub async fn serve(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let shared = Arc::new(Shared {
        handler: Box::new(handler),
        log: Mutex::default(),
        waiting: 0.into(),
        most_waiting: 0.into(),
    });
    let (mut tasks, served) = (JoinSet::new(), shared.clone());
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(converse(stream, served.clone()));
        }
    });
    Server { port, shared, _listener: tasks }
}

/// A port on which nothing listens. It stays reserved for as long as the socket lives.
pub fn closed_port() -> (u16, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (socket.local_addr().unwrap().port(), socket)
}

impl Server {
    pub fn url(&self, target: &str) -> String {
        format!("http://127.0.0.1:{}{target}", self.port)
    }

    /// The same server as another host.
    pub fn url_as(&self, host: &str, target: &str) -> String {
        format!("http://{host}.localhost:{}{target}", self.port)
    }

    /// Every request so far, but for robots.txt and probes.
    pub fn requests(&self) -> Vec<Request> {
        let is_queued = |request: &Request| {
            !["/robots.txt", "/sitemap.xml"].iter().any(|probe| request.target.ends_with(probe))
                && !request.target.contains("/webtraverser")
        };
        self.all_requests().into_iter().filter(is_queued).collect()
    }

    pub fn all_requests(&self) -> Vec<Request> {
        self.shared.log.lock().unwrap().0.clone()
    }

    /// The targets of [`requests`](Self::requests), sorted. It then forgets them.
    pub fn take_targets(&self) -> Vec<String> {
        let mut targets: Vec<_> =
            self.requests().into_iter().map(|request| request.target).collect();
        self.shared.log.lock().unwrap().0.clear();
        targets.sort();
        targets
    }

    /// How many different targets the [`requests`](Self::requests) have.
    pub fn distinct(&self) -> usize {
        self.requests().into_iter().map(|request| request.target).collect::<HashSet<_>>().len()
    }

    /// How many requests there have been for the home page, which is one for each run.
    pub fn runs(&self) -> usize {
        self.requests().iter().filter(|request| request.target == "/").count()
    }

    /// Every request as "METHOD target", in the order of arrival.
    pub fn asked(&self) -> Vec<String> {
        let line = |request: &Request| format!("{} {}", request.method, request.target);
        self.all_requests().iter().map(line).collect()
    }

    pub fn most_at_once(&self) -> usize {
        self.shared.most_waiting.load(Ordering::SeqCst)
    }
}

async fn converse(stream: TcpStream, shared: Arc<Shared>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    for on_socket in 0.. {
        let Some(mut request) = read_request(&mut stream, on_socket).await? else { break };
        {
            let (requests, counts) = &mut *shared.log.lock().unwrap();
            let count = counts.entry(request.target.clone()).or_default();
            request.earlier = std::mem::replace(count, *count + 1);
            requests.push(request.clone());
        }
        let Reply { head, body, pause, ending } = (shared.handler)(&request);
        if !pause.is_zero() {
            shared
                .most_waiting
                .fetch_max(shared.waiting.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            tokio::time::sleep(pause).await;
            shared.waiting.fetch_sub(1, Ordering::SeqCst);
        }
        match ending {
            Ending::Length => {
                let head = format!("{head}Content-Length: {}\r\n\r\n", body.len());
                let body = if request.method == "HEAD" { &[] } else { &body[..] };
                stream.write_all(&[head.as_bytes(), body].concat()).await?;
            }
            Ending::Close => return stream.write_all(&body).await,
            Ending::Never(pause) => {
                stream.write_all(format!("{head}\r\n").as_bytes()).await?;
                loop {
                    stream.write_all(&body).await?;
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }
    Ok(())
}

async fn read_request(
    stream: &mut BufReader<TcpStream>,
    on_socket: usize,
) -> io::Result<Option<Request>> {
    // The start of a TLS handshake has no line's end to wait for.
    if !stream.fill_buf().await?.first().is_some_and(u8::is_ascii_uppercase) {
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await?;
        return Ok(None);
    }
    let mut lines = stream.lines();
    let first = lines.next_line().await?.unwrap_or_default();
    let mut headers = HashMap::new();
    while let Some(line) = lines.next_line().await?
        && let Some((name, value)) = line.split_once(": ")
    {
        headers.insert(name.to_lowercase(), value.into());
    }
    let [method, target] = [0, 1].map(|n| first.split(' ').nth(n).unwrap_or_default().into());
    let length = headers.get("content-length").map_or(0, |length: &String| length.parse().unwrap());
    let mut body = String::new();
    lines.into_inner().take(length).read_to_string(&mut body).await?;
    Ok(Some(Request { method, target, headers, body, at: Instant::now(), on_socket, earlier: 0 }))
}
