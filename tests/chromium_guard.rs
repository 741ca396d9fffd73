//! Where a page in the browser can and cannot reach, and what it is given.

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use crate::support::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn nothing_that_a_page_loads_or_leads_to_reaches_an_address_that_is_not_allowed() {
    let _turn = browser_turn().await;
    let (inner, datagrams) = (
        TcpListener::bind("127.0.0.2:0").await.unwrap(),
        UdpSocket::bind("127.0.0.2:0").await.unwrap(),
    );
    let (address, udp) = (inner.local_addr().unwrap(), datagrams.local_addr().unwrap());
    let url = format!("http://{address}/");
    let attempts = format!(
        "Outside<img src={url}><iframe src={url}></iframe><link rel=preconnect href={url}><img src=/redirect><script>
         fetch('{url}'); navigator.sendBeacon('{url}'); new WebSocket('ws://{address}/'); open('{url}');
         new Worker(URL.createObjectURL(new Blob([\"fetch('{url}')\"])));
         const peer = new RTCPeerConnection({{ iceServers: [{{ urls: 'stun:{udp}' }}, {{ urls: 'turn:{address}?transport=tcp', username: 'a', credential: 'b' }}] }});
         peer.createDataChannel('a'); peer.setLocalDescription(); new WebTransport('https://{udp}/');
         new Image().src = '/done'</script>"
    );
    let forwards = page(format!("<script>location = '{url}'</script>"));
    let site = site([
        ("/", page(attempts.clone())),
        ("/redirect", redirect(302, &url)),
        ("/forwards", forwards),
    ])
    .await;
    let command = serving("--allow-private 127.0.0.1").with_browser();
    let api = Api::start(&command).await;

    assert_eq!(
        api.text_of(&api.run("capture", json!({ "url": site.url("/") })).await).await,
        "Outside"
    );
    assert!(site.take_targets().contains(&"/done".into()));
    answer_to(api.upload("a.html", attempts, ""), 201).await;
    assert_eq!(api.text_of(&api.ended("static/1").await).await, "Outside");
    for (url, first_status) in
        [(url, 0), (site.url("/redirect"), 302), (site.url("/forwards"), 200)]
    {
        let record = api.run("capture", json!({ "url": url })).await;
        assert!(
            record["capture_status"].as_str().unwrap().starts_with("127.0.0.2 is a private"),
            "{record}"
        );
        assert_eq!(
            (&record["url_response_code"], &record["retry"]),
            (&json!(first_status), &json!(0))
        );
    }
    assert!(tokio::time::timeout(millis(50), inner.accept()).await.is_err());
    assert!(datagrams.try_recv(&mut [0; 1500]).is_err());
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_upload_reads_no_file_and_no_page_can_use_a_server_without_a_token() {
    let _turn = browser_turn().await;
    let command =
        serving("--allow-private").with_browser().file("own.js", "document.write('Leaked')");
    let (api, own) =
        (Api::start(&command).await, format!("file://{}", command.path("own.js").display()));
    let reads = format!(
        "Safe<script src={own}></script><iframe src={own}></iframe>
         <script>fetch('{own}').then(answer => answer.text()).then(text => document.body.append(text)); location = '{own}'</script>"
    );
    answer_to(api.upload("a.html", reads, ""), 201).await;
    assert_eq!(api.text_of(&api.ended("static/1").await).await, "Safe");

    let server = &api.url;
    let uses = format!(
        "<meta name=referrer content=no-referrer><img src='{server}/eager?type=html&url=http://localhost:1/'><script>
         const form = new FormData(); form.set('file', new Blob(['']), 'a.html');
         fetch('{server}/api/v1.0/static', {{ method: 'POST', mode: 'no-cors', body: form }}).then(() => document.body.append('Sent'))</script>"
    );
    let site = site([("/", page(uses))]).await;
    assert_eq!(
        api.text_of(&api.run("capture", json!({ "url": site.url("/") })).await).await,
        "Sent"
    );
    assert_eq!(
        [
            api.record("capture/last").await["id"].take(),
            api.record("static/last").await["id"].take()
        ],
        [1, 1]
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn credentials_go_to_the_named_origin_alone() {
    let _turn = browser_turn().await;
    let other = site([]).await;
    let html =
        format!("<img src=/own><img src=/away><img src={}>", other.url_as("other", "/direct"));
    let site =
        site([("/", page(html)), ("/away", redirect(302, &other.url_as("other", "/redirected")))])
            .await;
    let command = Command::new(&format!(
        "capture {} -H X-Key:s3cret --basic-auth a:b --cookie-jar jar --user-agent mine",
        site.url("/")
    ));
    command
        .file("jar", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\ts3cret")
        .with_browser()
        .expect(0)
        .await;
    for request in site.requests().iter().filter(|request| request.target != "/favicon.ico") {
        let sent = ["x-key", "authorization", "cookie", "user-agent"]
            .map(|name| request.headers.get(name).map(String::as_str));
        assert_eq!(
            sent,
            ["s3cret", "Basic YTpi", "session=s3cret", "mine"].map(Some),
            "{}",
            request.target
        );
    }
    let elsewhere = format!("{:?}", other.requests());
    assert!(
        other.distinct() == 2 && !elsewhere.contains("s3cret") && !elsewhere.contains("YTpi"),
        "{elsewhere}"
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_users_proxy_carries_the_browsers_connections() {
    let _turn = browser_turn().await;
    let (site, proxy) =
        (site([("/", page("Behind"))]).await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (log, address, port) = (Log::default(), proxy.local_addr().unwrap(), site.port);
    let heard = log.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = proxy.accept().await {
            let mut lines = BufReader::new(client).lines();
            while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty())
            {
                heard.push(line);
            }
            let (mut client, mut server) =
                (lines.into_inner(), TcpStream::connect(("127.0.0.1", port)).await.unwrap());
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });
    let command =
        Command::new(&format!("capture http://site.invalid/ --proxy a:b@{address}")).with_browser();
    let listed = command.expect(0).await.out;
    assert_eq!(
        std::fs::read_to_string(command.path(listed.lines().nth(1).unwrap())).unwrap(),
        "Behind"
    );
    let heard = log.lines().join("\n");
    assert!(heard.contains("CONNECT site.invalid:80 ") && heard.contains("Basic YTpi"), "{heard}");
}
