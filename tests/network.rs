//! The network between us and the hosts: outages and proxies.

use crate::support::*;

#[tokio::test]
async fn a_network_that_is_down_is_said_once() {
    let dead = || (1..=5).map(|n| format!("http://host{n}.invalid/"));
    let offline = site([("/", links(dead()))]).await;
    let text = Command::new(&format!("audit {}", offline.url("/"))).expect(0).await.out;
    let expected = "5 new, 0 fixed, 0 unchanged.\n\nThe network seems to be down: 5 URLs could not be verified.\n\nChecked 6 URLs: 1 ok, 0 broken, 0 warnings, 5 unverified.\n";
    assert_eq!(text, expected);

    let witness = site([("/", page(""))]).await;
    let online = site([("/", links(dead().chain([witness.url_as("up", "/")])))]).await;
    assert_eq!(findings(&audit(&online).await), ["broken dns /"; 5]);
}

/// Audits a page with 40 links to a host that answers as `reply` says, at a timeout of 1 s.
async fn audit_links_to(reply: fn(&Request) -> Reply) -> (Vec<String>, Vec<Request>) {
    let other = serve(reply).await;
    let site =
        site([("/", links((10..50).map(|n| other.url_as("other", &format!("/{n}")))))]).await;
    let report = audit_with(&site.url("/"), |settings| settings.fetch.timeout = millis(1000)).await;
    (findings(&report), other.all_requests())
}

fn never() -> Reply {
    page("").after(millis(60_000))
}

#[tokio::test]
async fn a_host_that_never_answers_is_not_asked_for_each_link() {
    let (findings, requests) = audit_links_to(|_| never()).await;
    let get_expected_finding = |number| {
        let target = format!("/{number}");
        let is_requested = requests.iter().any(|request| request.target == target);
        format!("{} timeout {target}", if is_requested { "broken" } else { "unverified" })
    };
    let mut expected = Vec::from_iter((10..50).map(get_expected_finding));
    expected.sort();
    assert_eq!(findings, expected);
    let to_home = requests.iter().filter(|request| request.target == "/").count();
    let asked =
        std::collections::HashSet::<_>::from_iter(requests.iter().map(|request| &request.target));
    assert_eq!((to_home, asked.len(), requests.len()), (2, 3, 5), "one link, and then two");
}

#[tokio::test]
async fn a_home_page_that_is_excluded_is_not_asked_for_a_sign_of_life() {
    let other = serve(|_| page("").after(millis(600))).await;
    let site = site([("/", links(["/1", "/2"].map(|target| other.url_as("other", target))))]).await;
    audit_with(&site.url("/"), |settings| {
        settings.fetch.timeout = millis(2000);
        settings.scope.exclude = vec!["other.*/$".parse().unwrap()];
    })
    .await;
    assert_eq!(other.take_targets(), ["/1", "/2"]);
}

#[tokio::test]
async fn a_link_that_hangs_does_not_condemn_its_host() {
    let (findings, requests) = audit_links_to(|request| {
        static HANGING: std::sync::OnceLock<String> = std::sync::OnceLock::new();
        if *HANGING.get_or_init(|| request.target.clone()) == request.target {
            never()
        } else {
            page("")
        }
    })
    .await;
    assert_eq!(findings, [format!("broken timeout {}", requests[0].target)]);
}

#[tokio::test]
async fn a_host_that_was_silent_at_the_first_look_is_asked_at_the_second() {
    let (findings, requests) = audit_links_to(|request| {
        static BEGAN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
        let is_back = request.at - *BEGAN.get_or_init(|| request.at) > millis(1000);
        if is_back { page("") } else { never() }
    })
    .await;
    assert_eq!((findings, requests.len()), (vec![], 2 + 40));
}

#[tokio::test]
async fn a_proxy_carries_every_request_and_is_blamed_for_its_own_failure() {
    let proxy = site([("http://site.test/", links(["gone"]))]).await;
    let address = format!("http://me:s3cret@localhost:{}", proxy.port);
    Command::new("audit http://site.test/").env("http_proxy", &address).expect(1).await;
    assert!(
        proxy
            .all_requests()
            .iter()
            .all(|request| request.headers["proxy-authorization"] == "Basic bWU6czNjcmV0")
    );

    let (port, _reserved) = closed_port();
    let command =
        Command::new(&format!("audit http://site.test/ --proxy me:s3cret@127.0.0.1:{port}"));
    assert!(!command.expect_error(["the proxy did not connect us"]).await.contains("s3cret"));
}

/// A listener whose queue is full leaves new connections unanswered, as a dead network does.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_host_that_answered_and_falls_silent_shows_an_outage() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let (port, socket) = closed_port();
    let listener = socket.listen(0).unwrap();
    let site = site([(
        "/",
        links([format!("http://witness.localhost:{port}/"), "http://host.invalid/".into()]),
    )])
    .await;
    let answer_once = async {
        let (mut client, _) = listener.accept().await.unwrap();
        assert!(client.read(&mut [0; 4096]).await.unwrap() > 0);
        client.write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n").await.unwrap();
        tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap()
    };
    let url = site.url("/");
    let (report, _filler) = tokio::join!(
        audit_with(&url, |settings| settings.fetch.timeout = millis(4000)),
        answer_once
    );
    assert_eq!(findings(&report), ["unverified network_down /"]);
}
