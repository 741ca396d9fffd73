//! How `folio` logs in, and what it makes of a FOLIO that fails.

use serde_json::json;

use crate::support::folio::*;
use crate::support::*;

fn titles(site: &Server, count: usize) -> Catalogue {
    Catalogue::of((0..count).map(|n| site.url(&format!("/{n}"))))
}

fn log(command: &Command) -> String {
    std::fs::read_to_string(command.path("log")).unwrap()
}

#[tokio::test]
async fn each_gateway_is_logged_in_to_again_when_its_token_ends() {
    let site = site([]).await;
    for gateway in [Gateway::Okapi, Gateway::Eureka, Gateway::OldOkapi, Gateway::OldEureka] {
        let folio =
            Catalogue { gateway, calls_a_token: Some(2), ..titles(&site, 100) }.start().await;
        let command = folio.command("Srs", &[]).args(["-v"]);
        let told = command.expect(1).await.err + &log(&command);
        assert_eq!(rows(&command, &site).len(), 100, "{gateway:?}");
        let refusals = folio.refusals();
        assert!(refusals == [401, 401] || refusals == [404, 401, 401], "{gateway:?} {refusals:?}");
        assert!(!told.contains("s3cret") && !told.contains("t0ken"), "{told}");
    }
    let headers = format!("{:?}", site.all_requests());
    assert!(!headers.contains("t0ken") && !headers.contains("okapi"), "{headers}");
}

#[tokio::test]
async fn a_token_is_replaced_before_the_end_that_its_cookie_names() {
    let site = site([]).await;
    let catalogue = Catalogue { token_life: Some(millis(2000)), ..titles(&site, 1) };
    let is_first_read =
        |request: &Request| request.target.contains("offset=0") && request.earlier < 2;
    let folio = catalogue
        .unless(move |request| is_first_read(request).then(|| status(503).after(millis(400))))
        .start()
        .await;
    folio.command("Srs", &[]).expect(1).await;
    assert!(
        folio.refusals().is_empty() && (2..=3).contains(&folio.calls("login")),
        "{:?}",
        folio.server.asked()
    );
}

#[tokio::test]
async fn a_refused_password_is_sent_once_and_shown_nowhere() {
    let site = site([]).await;
    for gateway in [Gateway::Okapi, Gateway::Eureka, Gateway::OldOkapi] {
        let folio = Catalogue { gateway, ..titles(&site, 1) }.start().await;
        let command = folio.command("Srs", &[("password", "wr0ng\"one")]);
        let told = command.expect_error(["refused the login of bot", "Wrong login"]).await;
        assert_eq!(folio.refusals().iter().filter(|&&status| status != 404).count(), 1);
        assert!(log(&command).contains(" - webtraverser - ERROR - FOLIO refused"));
        assert!(!(told + &log(&command)).contains("wr0ng"));
        assert_eq!(std::fs::read_dir(command.path("")).unwrap().count(), 2, "only the log is new");

        command.env("WEBTRAVERSER_FOLIO_PASSWORD", PASSWORD).expect(1).await;
    }
}

#[tokio::test]
async fn a_call_that_cannot_succeed_ends_the_run_with_what_folio_says() {
    let (site, elsewhere) = (site([]).await, site([]).await);
    let folio = titles(&site, 1).start().await;
    folio.command("Srs", &[("tenant_id", "other")]).expect_error(["No such Tenant other"]).await;

    let folio = Catalogue { calls_a_token: Some(0), ..titles(&site, 1) }.start().await;
    let message = folio.command("Srs", &[]).expect_error(["/source-storage/records", "401"]).await;
    assert!(folio.calls("login") == 2 && !message.contains("t0ken"), "{message}");

    for (route, reply, words) in [
        ("records", status(403).body("requires permission: a.b"), "requires permission: a.b"),
        ("login", page("<p>Welcome"), "has no token"),
        ("login", redirect(307, &elsewhere.url("/")), "is not followed"),
        ("records", redirect(302, &elsewhere.url("/")), "is not followed"),
    ] {
        let folio = titles(&site, 1)
            .unless(move |request| request.target.contains(route).then(|| reply.clone()))
            .start()
            .await;
        folio.command("Srs", &[]).expect_error([words]).await;
        assert_eq!(folio.calls(route), 1);
    }
    assert!(elsewhere.all_requests().is_empty());
}

#[tokio::test]
async fn a_reply_that_is_cut_off_or_put_off_is_asked_for_again() {
    let site = site([]).await;
    let diagnostics =
        json!({ "instances": [], "resultInfo": { "diagnostics": [{ "code": "500" }] } });
    let runs = [
        ("Inventory", "instances", json_reply(diagnostics)),
        ("Inventory", "holdings", json_reply(json!({ "totalRecords": 0 }))),
        ("Srs", "offset=25", file("application/json", "{\"records\":[")),
        ("Srs", "offset=25", raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"records\":[]}")),
        ("Srs", "offset=25", status(408)),
        ("Srs", "login", status(503).header("Retry-After", "1")),
        (
            "SrsInstanceIds",
            "identifiers",
            file(
                "application/json",
                format!("{{\"records\":[{}", format!("\"{}\",", id(77)).repeat(99)),
            ),
        ),
        (
            "SrsInstanceIds",
            "identifiers",
            json_reply(json!({ "records": [id(1)], "totalCount": 30 })),
        ),
        ("SrsInstanceIds", "identifiers", status(504)),
    ];
    let run = async |(strategy, route, reply): (&str, &'static str, Reply)| {
        let mishap = move |request: &Request| {
            (request.target.contains(route) && request.earlier == 0).then(|| reply.clone())
        };
        let folio = titles(&site, 30).unless(mishap).start().await;
        let command = folio.command(strategy, &[]);
        let told = command.expect(1).await.err;
        assert!(told.contains("asking again") && told.contains("Read 30 records"), "{told}");
        assert_eq!(rows(&command, &site).len(), 30);
    };
    futures_util::future::join_all(runs.map(run)).await;
}

#[tokio::test]
async fn a_query_that_is_too_long_is_halved() {
    let site = site([]).await;
    let folio = Catalogue { longest_target: Some(1400), ..titles(&site, 400) }.start().await;
    let command =
        folio.command("SrsInstanceIds", &[("query_limit", "200"), ("batch_limit", "200")]);
    command.expect(1).await;
    assert_eq!((rows(&command, &site).len(), folio.refusals()), (400, vec![414, 414]));
}
