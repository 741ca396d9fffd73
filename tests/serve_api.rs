//! The routes of `serve`, and who may use them. No browser is on these servers' `PATH`.

use serde_json::{Value, json};

use crate::support::*;

async fn api(options: &str) -> (Api, Command) {
    let command = serving(options);
    (Api::start(&command).await, command)
}

fn status_of(url: &str) -> Value {
    json!({ "url": url, "status_only": true })
}

#[tokio::test]
async fn a_record_has_sketchys_shape_from_its_creation_to_its_callback() {
    let site = site([("/", page("")), ("/hook", status(200))]).await;
    let (api, _command) = api("--allow-private").await;
    let (url, hook) = (site.url("/"), site.url("/hook"));
    let order = json!({ "url": url, "status_only": true, "callback": hook, "unknown": 1 });
    let new = json_of(api.post_json("capture", &order), 201).await;
    let time = regex::Regex::new(r"^20\d\d-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?$").unwrap();
    assert!(time.is_match(new["created_at"].as_str().unwrap()), "{new}");
    let expected = json!({
        "id": 1, "url": url, "job_status": "CREATED", "capture_status": null, "created_at": new["created_at"],
        "modified_at": "None", "retry": null, "sketch_url": null, "scrape_url": null, "html_url": null,
        "url_response_code": null, "status_only": true, "callback": hook,
    });
    assert_eq!(new, expected);

    let ended = api.ended("capture/1").await;
    assert_eq!(ending(&ended), json!(["COMPLETED", "COMPLETED", 200, 0]));
    assert!(time.is_match(ended["modified_at"].as_str().unwrap()));
    until(|| site.posts() == [ended.clone()]).await;
    let headers = &site.requests()[1].headers;
    assert_eq!(
        ["content-type", "accept", "connection"].map(|name| &headers[name]),
        ["application/json", "text/plain", "close"]
    );
}

#[tokio::test]
async fn a_status_is_that_of_the_first_answer_and_only_no_answer_is_retried() {
    let site =
        site([("/moved", redirect(301, "/")), ("/bad", status(400)), ("/down", status(503))]).await;
    let ((api, _command), (port, _reserved)) = (api("--allow-private").await, closed_port());
    for (url, expected) in [
        (site.url("/moved"), json!(["COMPLETED", "COMPLETED", 301, 0])),
        (site.url("/bad"), json!(["COMPLETED", "404", 400, 0])),
        (site.url("/down"), json!(["COMPLETED", "404", 503, 0])),
        (format!("http://127.0.0.1:{port}/"), json!(["FAILURE", "connection refused", 0, 2])),
        ("file:///etc/passwd".into(), json!(["FAILURE", "file: links cannot be checked", 0, 0])),
    ] {
        assert_eq!(ending(&api.run("capture", status_of(&url)).await), expected);
    }
    assert_eq!(site.asked(), ["GET /moved", "GET /bad", "GET /down"]);
}

#[tokio::test]
async fn without_a_browser_a_capture_says_how_to_get_one() {
    let (api, _command) = api("--allow-private").await;
    let record = api.run("capture", json!({ "url": "http://localhost:1/" })).await;
    assert!(
        record["retry"] == 0
            && record["capture_status"].as_str().unwrap().contains("apt install chromium"),
        "{record}"
    );
    assert!(
        json_of(api.get("/eager?url=http://localhost:1/&type=html"), 406)
            .await
            .as_str()
            .unwrap()
            .contains("install")
    );
    assert_eq!(api.record("capture/last").await["job_status"], "FAILURE");
    for command in [
        "capture localhost",
        "audit localhost --render",
        "crawl localhost --capture out --browser none",
    ] {
        Command::new(command).expect_error(["apt install chromium"]).await;
    }
    Command::new("capture localhost --browser /bin/false").expect_error(["did not start"]).await;
    Command::new("serve")
        .file("webtraverser.toml", "browser = './mine'")
        .expect_error(["names a command"])
        .await;
}

#[tokio::test]
async fn errors_have_sketchys_statuses_and_words() {
    let (api, _command) = api("").await;
    let blank = json!({ "message": "URL Cannot Be Blank" });
    for (request, status, expected) in [
        (api.post_json("capture", &json!({})), 400, blank.clone()),
        (api.post_json("capture", &json!({ "url": 7 })), 400, blank),
        (api.get("capture/1"), 404, json!("No capture found!")),
        (api.get("capture/last"), 404, json!("No capture found!")),
        (api.get("capture"), 200, json!([])),
        (api.get("static/99999999999999999999"), 404, json!("No static capture found!")),
        (api.get("static/last"), 404, json!("No static record found!")),
        (api.upload("page.html.exe", "", ""), 403, json!("not a valid file")),
        (api.get("/eager?type=html"), 400, json!({ "message": "URL cannot be blank" })),
        (
            api.get("/eager?url=x"),
            400,
            json!({ "message": "Type of capture must be set: html, sketch, or scrape" }),
        ),
        (
            api.get("/eager?url=x&type="),
            406,
            json!("Incorrect capture type specified: html, sketch, or scrape"),
        ),
        (api.get("/eager?url=x&type=html"), 406, json!("This is not a valid URL")),
    ] {
        assert_eq!(json_of(request, status).await, expected);
    }
    for (request, words) in [
        (api.post("capture", "text/plain", r#"{"url":"http://a/"}"#), "application/json"),
        (
            api.post_json("capture", &json!({ "url": "http://a/", "callback": "file:///x" })),
            "`callback`",
        ),
        (api.post_json("static", &json!({})), "`file`"),
        (api.post("check", "application/json", "{"), "Invalid JSON"),
        (api.post_json("check", &json!({})), "`document`"),
        (api.post_json("check", &json!([{ "url": "http://a/" }])), "expected a map"),
        (api.get("capture?limit=few"), "limit"),
    ] {
        assert!(json_of(request, 400).await.to_string().contains(words), "{words}");
    }
    for name in ["none.png", "..%2Fstore.db", "..%2F..%2Fx.html"] {
        answer_to(api.get(&format!("/files/{name}")), 404).await;
    }
}

#[tokio::test]
async fn a_token_guards_every_route_but_the_health_check() {
    let (api, _command) = api("--token s3cret -v").await;
    assert_eq!(answer_to(api.get("/healthcheck"), 200).await.text().await.unwrap(), "Ok");
    for target in
        ["capture", "check/1?token=wrong", "/eager", "/files/a.png", "/openapi.json", "/other"]
    {
        assert_eq!(
            json_of(api.get(target), 401).await,
            json!({ "status": 401, "message": "Unauthorized" })
        );
    }
    let refused = answer_to(api.post_json("capture", &status_of("x")), 401).await;
    assert_eq!(refused.headers()["www-authenticate"], "Basic realm=\"flask-restful\"");
    answer_to(
        api.post_json("capture", &status_of("x"))
            .header("Token", "s3cret")
            .header("Host", "captures.example"),
        201,
    )
    .await;
    api.ended("capture/1?token=s3cret").await;
    assert!(!api.log.lines().concat().contains("s3cret"));

    Command::new("serve --listen 0.0.0.0:0")
        .env("WEBTRAVERSER_TOKEN", "")
        .expect_error(["needs a token"])
        .await;
    Command::new("serve --token=").expect_error(["not empty"]).await;
    Command::new("serve").args(["--listen", &api.url[7..]]).expect_error(["cannot listen"]).await;
}

#[tokio::test]
async fn without_a_token_a_request_with_the_marks_of_a_page_is_refused() {
    let (api, _command) = api("").await;
    for (name, value) in [
        ("Host", "rebound.example"),
        ("Origin", "http://page.example"),
        ("Sec-Fetch-Site", "cross-site"),
    ] {
        answer_to(api.get("capture").header(name, value), 403).await;
        answer_to(api.upload("a.html", "", "").header(name, value), 403).await;
    }
    assert_eq!(api.record("static").await, json!([]));
}

#[tokio::test]
async fn private_addresses_are_refused_for_pages_checks_and_callbacks_unless_their_range_is_allowed()
 {
    let site = serve(|_| page("")).await;
    for (options, is_allowed) in [
        ("", false),
        ("--allow-private 127.0.0.2,10.0.0.0/8", false),
        ("--allow-private=127.0.0.0/8", true),
    ] {
        let (api, _command) = api(options).await;
        let order = json!({ "url": site.url_as("near", "/"), "status_only": true, "callback": site.url("/") });
        let (capture, check) = (
            api.run("capture", order).await,
            api.run("check", json!({ "document": { "url": site.url("/") } })).await,
        );
        if is_allowed {
            until(|| site.requests().len() == 3).await;
        } else {
            api.log.until_it_has("the callback of capture 1 failed: 127.0.0.1 is a private").await;
            assert!(
                capture["capture_status"].as_str().unwrap().contains("--allow-private")
                    && capture["retry"] == 0
            );
            assert!(
                check["result"]["failed"][0]["validity"]["message"]
                    .as_str()
                    .unwrap()
                    .contains("private")
            );
            assert!(site.all_requests().is_empty());
        }
    }
}

#[tokio::test]
async fn what_is_over_a_limit_is_refused_at_once() {
    let site =
        serve(|request| page("").after(millis(if request.target == "/slow" { 60_000 } else { 0 })))
            .await;
    let (api, _command) = api("--allow-private --max-jobs 2").await;
    json_of(api.post_json("capture", &status_of(&"a".repeat(64 << 10))), 413).await;
    json_of(api.upload("a.html", vec![b' '; 30 << 20], ""), 413).await;
    let endless =
        futures_util::stream::repeat_with(|| Ok::<_, std::io::Error>(" ".repeat(1 << 10)));
    let chunks = futures_util::StreamExt::take(endless, 65);
    json_of(api.post("capture", "application/json", reqwest::Body::wrap_stream(chunks)), 413).await;

    for target in ["/", "/", "/", "/slow", "/slow"] {
        let job = api.submit("capture", status_of(&site.url(target))).await;
        if target == "/" {
            api.ended(&job).await;
            tokio::time::sleep(millis(300)).await;
        }
    }
    let full = answer_to(api.post_json("capture", &status_of("x")), 429).await;
    assert!(full.headers().contains_key("retry-after"));
    assert_eq!(api.record("capture/last").await["id"], 5);
}

#[tokio::test]
async fn the_description_has_every_route_and_every_key() {
    let (api, _command) = api("").await;
    let document = api.record("/openapi.json").await;
    let hook = "http://localhost:1/";
    api.run("capture", json!({ "url": "x", "status_only": true, "callback": hook })).await;
    api.run("check", json!({ "document": [], "callback": hook })).await;
    answer_to(api.upload("a.html", "", hook), 201).await;
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 13);
    for (path, methods) in paths {
        let status = api.get(&path.replace("{id}", "1")).send().await.unwrap().status();
        assert!(methods["get"]["responses"].get(status.as_str()).is_some(), "{path} {status}");
    }
    for kind in ["capture", "static", "check"] {
        let (record, schema) =
            (api.record(&format!("{kind}/1")).await, &document["components"]["schemas"][kind]);
        assert!(
            record.as_object().unwrap().keys().all(|key| schema["properties"].get(key).is_some()),
            "{record}"
        );
        assert!(
            schema["required"]
                .as_array()
                .unwrap()
                .iter()
                .all(|key| record.get(key.as_str().unwrap()).is_some()),
            "{record}"
        );
    }
}

#[tokio::test]
async fn a_host_that_puts_one_job_off_holds_up_no_other() {
    let site = serve(|request| match request.target.as_str() {
        "/busy" => status(429).header("Retry-After", "50"),
        _ => page(""),
    })
    .await;
    let (api, _command) = api("--allow-private").await;
    let (busy, fine) = (site.url("/busy"), site.url("/"));
    api.submit("check", json!({ "document": { "url": busy } })).await;
    let record =
        api.run("capture", json!({ "url": busy, "status_only": true, "callback": busy })).await;
    assert_eq!(ending(&record), json!(["COMPLETED", "404", 429, 0]));
    until(|| site.posts().len() == 2).await;
    api.submit("capture", json!({ "url": fine, "status_only": true, "callback": fine })).await;
    api.submit("check", json!({ "document": { "url": fine }, "callback": fine })).await;
    until(|| site.requests().iter().filter(|request| request.target == "/").count() == 4).await;
}

#[tokio::test]
async fn mistyped_values_are_rejected() {
    let (api, _command) = api("").await;
    for value in [json!("false"), json!("true"), json!(1), json!([])] {
        let request = api.post_json("capture", &json!({ "url": "x", "status_only": value }));
        assert!(json_of(request, 400).await.to_string().contains("`status_only`"));
    }
    for value in [Value::Null, json!(7), json!(r#"{"url": "x"}"#)] {
        let request = api.post_json("check", &json!({ "document": value }));
        assert!(json_of(request, 400).await.to_string().contains("`document`"));
    }
    let repetitive_body =
        format!(r#"{{"document": {{{}"id": 1}}}}"#, r#""url": "x","#.repeat(2000));
    for (request, expected) in [
        (api.post("capture", "application/json", &b"{\"url\": \"caf\xe9\"}"[..]), "not UTF-8"),
        (api.get("/eager?type=html&url=http://localhost/caf%E9"), "not UTF-8"),
        (api.post("check", "application/json", repetitive_body), "duplicate keys"),
    ] {
        assert!(json_of(request, 400).await.to_string().contains(expected), "{expected}");
    }
    assert_eq!([api.record("capture").await, api.record("check").await], [json!([]), json!([])]);
}

#[tokio::test]
async fn records_results_and_log_show_no_secrets() {
    let site = serve(|request| status(if request.method == "HEAD" { 200 } else { 404 })).await;
    let (api, _command) = api("--allow-private -v").await;
    let url = site.url("/?token=SECRET1").replace("//", "//me:SECRET2@");
    api.run("capture", json!({ "url": url, "status_only": true, "callback": url })).await;
    let check = api.run("check", json!({ "document": { "url": url } })).await;
    assert_eq!(check["result"]["failed"][0]["validity"]["http_resp_code"], 404);
    api.log.until_it_has("the callback of capture 1").await;
    let text = format!("{} {check} {:?}", api.record("capture").await, api.log.lines());
    assert!(text.contains("me:***@") && !text.contains("SECRET"), "{text}");
    assert!(site.requests().iter().all(|request| request.target == "/?token=SECRET1"));
}

/// The listener stands in for the copy that a killed server's child holds until its exec.
#[tokio::test]
async fn server_waits_for_address_in_use() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let command = Command::new(&format!("serve --listen {}", listener.local_addr().unwrap()));
    let release_address = async {
        // The store is opened just before the address is bound.
        until(|| command.path(".local/state/webtraverser/store.db").exists()).await;
        tokio::time::sleep(millis(500)).await;
        drop(listener);
    };
    let (api, ()) = tokio::join!(Api::start(&command), release_address);
    answer_to(api.get("/healthcheck"), 200).await;
}
