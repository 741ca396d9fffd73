//! How `folio` tests a link, and what it writes of it.

use crate::support::folio::*;
use crate::support::*;

async fn catalogue_of(urls: impl IntoIterator<Item = String>) -> Folio {
    Catalogue::of(urls).start().await
}

fn host(request: &Request) -> &str {
    request.headers["host"].split('.').next().unwrap()
}

#[tokio::test]
async fn every_status_but_200_is_a_row_with_the_last_permanent_redirect() {
    let site = site([
        ("/ok", page("")),
        ("/stream", file("text/html", "more").endless(millis(5))),
        ("/empty", status(204)),
        ("/error", status(500)),
        ("/moved", redirect(301, "/ok")),
        ("/passing", redirect(302, "/gone")),
        ("/chain", redirect(301, "/2")),
        ("/2", redirect(308, "passing#part")),
        ("/loop", redirect(302, "/loop")),
        ("/slow", page("").after(millis(60_000))),
        ("/hop1", redirect(302, "/hop2").after(millis(600))),
        ("/hop2", page("").after(millis(600))),
    ])
    .await;
    let (port, _reserved) = closed_port();
    let own =
        "/ok /stream /empty /error /moved /passing /chain /loop /slow /hop1 /ok#again /a,\"b\"";
    let others = [
        &format!("HTTPS://refused.localhost:{port}/"),
        "http://no.invalid/",
        "www.example.org",
        "ftp://a/",
        "=1+1",
    ];
    let folio =
        catalogue_of(own.split(' ').map(|target| site.url(target)).chain(others.map(String::from)))
            .await;
    let command = folio.command("Srs", &[("request_timeout", "1")]);
    command.expect(1).await;
    assert_eq!(
        rows(&command, &site),
        [
            "in2,site/empty,204,True,",
            "in3,site/error,500,True,",
            "in5,site/passing,404,True,",
            "in6,site/chain,404,True,site/passing#part",
            "in7,site/loop,0,True,",
            "in8,site/slow,0,True,",
            "in11,\"site/a,\"\"b\"\"\",404,True,",
            &format!("in12,HTTPS://refused.localhost:{port}/,0,,"),
            "in13,http://no.invalid/,0,True,",
            "in14,www.example.org,0,True,",
            "in15,ftp://a/,0,True,",
            "in16,'=1+1,0,True,",
        ]
    );
    assert!(site.all_requests().iter().all(|request| request.method == "GET"));
    assert_eq!(
        site.asked().iter().filter(|line| *line == "GET /ok").count(),
        2,
        "once, and for /moved"
    );
    let log = std::fs::read_to_string(command.path("log")).unwrap();
    assert!(
        log.contains(&format!(" - WARNING - 0 {}: no answer within 1s\n", site.url("/slow"))),
        "{log}"
    );
}

#[tokio::test]
async fn working_links_are_listed_on_request_and_do_not_fail_the_run() {
    let site =
        site([("/ok", page("")), ("/moved", redirect(308, "/ok")), ("/closed", status(403))]).await;
    let folio = catalogue_of(["/ok", "/moved", "/closed"].map(|target| site.url(target))).await;
    let command = folio.command("Srs", &[]);
    command.clone().args(["-e", "2"]).expect(0).await;
    assert_eq!(results(&command, ""), [(0, Vec::new())].into());
    command.clone().args(["--include-moved"]).expect(0).await;
    assert_eq!(
        rows(&command, &site),
        ["in0,site/ok,200,True,", "in1,site/moved,200,True,site/ok", "in2,site/closed,403,True,"]
    );
}

#[tokio::test]
async fn robots_txt_gives_its_codes_without_a_request_and_the_log_has_the_reason() {
    let site = serve(|request| match (host(request), request.target.as_str()) {
        ("banned", "/robots.txt") => file("text/plain", "User-agent: *\nDisallow: /no"),
        ("slow", "/robots.txt") => file("text/plain", "User-agent: *\nCrawl-delay: 1.5"),
        ("closed", "/robots.txt") => status(403),
        ("down", "/robots.txt") => status(503),
        ("dead", _) | ("shy", "/robots.txt") => raw(""),
        (_, target) => match target.strip_prefix("/to/") {
            Some(to) => redirect(
                302,
                &format!("http://{}/no", request.headers["host"].replace(host(request), to)),
            ),
            None => page(""),
        },
    })
    .await;
    let links = [
        "banned/no",
        "banned/yes",
        "slow/a",
        "closed/a",
        "down/a",
        "dead/a",
        "closed/to/banned",
        "closed/to/slow",
        "shy/b",
    ];
    let url =
        |link: &str| site.url_as(link.split('/').next().unwrap(), &link[link.find('/').unwrap()..]);
    let folio = catalogue_of(links.map(url)).await;
    let command = folio.command("Srs", &[]).args(["--parallel", "1"]);
    command.expect(1).await;
    assert_eq!(
        rows(&command, &site),
        [
            "in0,http://banned/no,-10,True,",
            "in2,http://slow/a,-11,True,",
            "in4,http://down/a,-10,True,",
            "in5,http://dead/a,0,True,",
            "in6,http://closed/to/banned,-10,True,",
            "in7,http://closed/to/slow,-11,True,",
        ]
    );
    let asked = site.requests().into_iter().filter(|request| host(request) != "dead");
    let mut asked = Vec::from_iter(asked.map(|request| request.target));
    asked.sort();
    assert_eq!(asked, ["/a", "/b", "/to/banned", "/to/slow", "/yes"]);
    let log = std::fs::read_to_string(command.path("log")).unwrap();
    assert!(
        log.contains("unavailable (503") && log.contains("1.5s") && !log.contains("--ignore"),
        "{log}"
    );
}

#[tokio::test]
async fn a_redirect_to_the_hosts_other_origin_needs_no_second_slot() {
    let other = site([("/", page(""))]).await;
    let site = site([("/", redirect(301, &other.url("/")))]).await;
    let folio = catalogue_of([site.url("/")]).await;
    folio.command("Srs", &[]).args(["--parallel", "1"]).expect(0).await;
    assert_eq!(other.asked(), ["GET /robots.txt", "GET /"]);
}

#[tokio::test]
async fn each_host_keeps_the_larger_delay_and_a_forbidden_link_costs_none() {
    let site = serve(|request| match host(request) {
        "more" => file("text/plain", "User-agent: *\nCrawl-delay: 0.6"),
        _ => file("text/plain", "User-agent: *\nCrawl-delay: 0.01\nDisallow: /no"),
    })
    .await;
    let forbidden = (0..300).map(|n| site.url_as("less", &format!("/no{n}")));
    let links =
        ["less", "more"].map(|host| ["/1", "/2", "/3"].map(|target| site.url_as(host, target)));
    let folio = catalogue_of(forbidden.chain(links.concat())).await;
    folio.command("Srs", &[("default_crawl_delay", "0.3")]).expect(0).await;
    for (name, least) in [("less", 800), ("more", 1600)] {
        let requests = site.all_requests().into_iter().filter(|request| host(request) == name);
        let times = Vec::from_iter(requests.map(|request| request.at));
        assert!(times.len() == 4 && times[3] - times[0] >= millis(least), "{name} {times:?}");
    }
}

#[tokio::test]
async fn the_lists_leave_links_out_of_the_requests_and_the_results() {
    let site = site([]).await;
    let folio = catalogue_of(["/a", "/b", "/B"].map(|target| site.url(target))).await;
    for (allowed, blocked, expected) in [("", "/b, ,", &["/B", "/a"][..]), ("/b,", "/b", &["/b"])] {
        let command = folio.command("Srs", &[("allow_list", allowed), ("block_list", blocked)]);
        command.expect(1).await;
        assert_eq!(site.take_targets(), expected);
        assert_eq!(rows(&command, &site).len(), expected.len());
    }
}

#[tokio::test]
async fn a_catalogue_cannot_aim_us_at_a_private_address() {
    let site = site([]).await;
    let folio = catalogue_of([site.url("/"), site.url_as("near", "/")]).await;
    let command = folio.command("Srs", &[]).then("folio -c p");
    command.expect_error(["nothing was checked"]).await;
    assert_eq!(rows(&command, &site), ["in0,site/,0,True,", "in1,http://near/,0,True,"]);
    assert!(site.all_requests().is_empty());
    command
        .env("WEBTRAVERSER_ALLOW_PRIVATE", "1")
        .env("WEBTRAVERSER_CONFIG", "none")
        .expect(1)
        .await;
}
