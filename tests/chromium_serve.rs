//! Captures as jobs: their files, and what happens when the browser or the server dies.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::chromium_capture::SCRIPT_BUILT;
use crate::support::*;

async fn script_built_site() -> Server {
    let missing = page("Not here").with_status(410);
    site([
        ("/", page(SCRIPT_BUILT)),
        ("/data", file("text/plain", "Built")),
        ("/missing", missing),
        ("/hook", status(200)),
    ])
    .await
}

/// The first request for each of its pages gets no answer.
async fn hesitant_site() -> Server {
    serve(|request| {
        page("At last").after(millis(if request.earlier == 0 && request.target.len() < 8 {
            60_000
        } else {
            0
        }))
    })
    .await
}

/// Each link of a record gives its file, and only as a download.
async fn assert_downloads(api: &Api, record: &Value, stem: &str) {
    for (key, ending, media_type) in [
        ("sketch_url", "png", "image/png"),
        ("scrape_url", "txt", "text/plain"),
        ("html_url", "html", "text/html"),
    ] {
        let answer = answer_to(
            api.get(record[key].as_str().unwrap_or_else(|| panic!("{:?}", api.log.lines()))),
            200,
        )
        .await;
        assert_eq!(
            answer.headers()["content-disposition"],
            format!("attachment; filename={stem}.{ending}")
        );
        assert!(answer.headers()["content-type"].to_str().unwrap().starts_with(media_type));
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_capture_an_upload_and_an_eager_request_each_give_their_files() {
    let _turn = browser_turn().await;
    let (site, command) = (script_built_site().await, serving("--allow-private").with_browser());
    let api = Api::start(&command).await;
    let record =
        api.run("capture", json!({ "url": site.url("/"), "callback": site.url("/hook") })).await;
    assert_eq!(ending(&record), json!(["COMPLETED", "COMPLETED", 200, 0]));
    assert_eq!(record["html_url"], format!("{}/files/127.0.0.1_1.html", api.url));
    assert_downloads(&api, &record, "127.0.0.1_1").await;
    assert_eq!(png_corner(&api.download(&record["sketch_url"]).await), [255, 0, 0]);
    assert_eq!(api.text_of(&record).await, "Built\nShadow slotted");
    until(|| site.posts() == [record.clone()]).await;

    let record = api.run("capture", json!({ "url": site.url("/missing") })).await;
    assert_eq!(
        (ending(&record), api.text_of(&record).await.as_str()),
        (json!(["COMPLETED", "404", 410, 0]), "Not here")
    );

    let upload = "<body>Größe <script>document.body.append(6 * 7)</script>";
    let new = json_of(api.upload("../my page.v2.HTM", upload, ""), 201).await;
    let (record, filename) = (api.ended("static/1").await, new["filename"].as_str().unwrap());
    assert!(
        &filename[36..] == "-my_page.v2.HTM" && record.get("url_response_code").is_none(),
        "{record}"
    );
    assert_downloads(&api, &record, &filename[..44]).await;
    assert_eq!(
        (api.text_of(&record).await.as_str(), api.download(&record["html_url"]).await),
        ("Größe 42", upload.into())
    );

    let eager =
        answer_to(api.get(&format!("/eager?type=scrape&url={}", site.url("/missing"))), 200).await;
    assert_eq!(eager.headers()["content-disposition"], "attachment; filename=127.0.0.1_3.txt");
    assert_eq!(eager.text().await.unwrap(), "Not here");
    let (port, _reserved) = closed_port();
    assert_eq!(
        json_of(api.get(&format!("/eager?type=html&url=http://127.0.0.1:{port}")), 406).await,
        "Could not connect to URL"
    );
    assert_eq!(
        ending(&api.record("capture/last").await),
        json!(["FAILURE", "connection refused", 0, 0])
    );

    Finished::by(api.process, Signal::TERM).await;
    command.until_no_browser_is_left().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_browser_that_is_killed_or_hangs_is_replaced_and_its_job_is_retried() {
    let _turn = browser_turn().await;
    let (site, command) =
        (hesitant_site().await, serving("--allow-private --timeout 5").with_browser());
    let api = Api::start(&command).await;
    for (target, signal) in [("/killed", Signal::KILL), ("/hangs", Signal::STOP)] {
        let job = api.submit("capture", json!({ "url": site.url(target) })).await;
        until(|| site.requests().iter().any(|request| request.target == target)).await;
        assert_eq!(api.record(&job).await["job_status"], "STARTED");
        command.signal_browser(signal);
        assert_eq!(ending(&api.ended(&job).await), json!(["COMPLETED", "COMPLETED", 200, 1]));
    }
    Finished::by(api.process, Signal::TERM).await;
    command.until_no_browser_is_left().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_killed_server_leaves_no_browser_and_its_successor_ends_its_jobs() {
    let _turn = browser_turn().await;
    let (site, command) =
        (hesitant_site().await, serving("--allow-private --tabs 1").with_browser());
    let mut api = Api::start(&command).await;
    api.submit("capture", json!({ "url": site.url("/") })).await;
    until(|| !site.requests().is_empty()).await;
    answer_to(api.upload("a.html", "Uploaded", ""), 201).await;
    api.process.kill().await.unwrap();
    command.until_no_browser_is_left().await;

    let api = Api::start(&command).await;
    assert_eq!(api.text_of(&api.ended("capture/1").await).await, "At last");
    assert_eq!(api.text_of(&api.ended("static/1").await).await, "Uploaded");
}

#[tokio::test]
#[ignore = "needs Chromium, and S3_ENDPOINT, which scripts/test provides"]
async fn files_in_s3_have_presigned_links_and_a_refusal_fails_the_job() {
    let _turn = browser_turn().await;
    let (site, endpoint) =
        (script_built_site().await, std::env::var("S3_ENDPOINT").expect("S3_ENDPOINT is set"));
    let command = serving("--allow-private --files s3://captures")
        .with_browser()
        .env("AWS_ENDPOINT_URL", &endpoint)
        .env("AWS_ACCESS_KEY_ID", "test");
    let api = Api::start(&command.clone().env("AWS_SECRET_ACCESS_KEY", "test-secret")).await;
    let record =
        api.run("capture", json!({ "url": site.url("/"), "callback": site.url("/hook") })).await;
    assert_downloads(&api, &record, "127.0.0.1_1").await;
    let (unsigned, signature) = record["scrape_url"].as_str().unwrap().split_once('?').unwrap();
    assert!(
        unsigned == format!("{endpoint}/captures/sketchy/scrape/127.0.0.1_1.txt")
            && signature.contains("X-Amz-Expires=604800")
    );
    answer_to(api.get(unsigned), 403).await;
    assert_eq!(api.text_of(&record).await, "Built\nShadow slotted");
    until(|| site.posts() == [record.clone()]).await;
    assert_eq!(
        api.download(&json!(format!("/eager?type=scrape&url={}", site.url("/missing")))).await,
        b"Not here"
    );
    Finished::by(api.process, Signal::TERM).await;

    let api =
        Api::start(&command.clone().env("AWS_SECRET_ACCESS_KEY", "wrong").args(["--retries", "1"]))
            .await;
    let record = api.run("capture", json!({ "url": site.url("/missing") })).await;
    assert_eq!(ending(&record), json!(["FAILURE", "its files could not be stored", 410, 1]));
    api.log.until_it_has("403").await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn file_names_do_not_repeat_after_reset() {
    let _turn = browser_turn().await;
    let site = site([("/1", page("First")), ("/2", page("Second"))]).await;
    let command = serving("--allow-private").with_browser();
    let api = Api::start(&command).await;
    api.run("capture", json!({ "url": site.url("/1") })).await;
    Finished::by(api.process, Signal::TERM).await;
    command.then("reset --name url_capture").expect(0).await;

    let api = Api::start(&command).await;
    let record = api.run("capture", json!({ "url": site.url("/2") })).await;
    assert_eq!((&record["id"], api.text_of(&record).await.as_str()), (&json!(1), "Second"));
    assert_eq!(api.download(&json!("/files/127.0.0.1_1.txt")).await, b"First");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn upload_that_is_not_utf8_is_read_as_windows_1252() {
    let _turn = browser_turn().await;
    let command = serving("").with_browser();
    let api = Api::start(&command).await;
    answer_to(api.upload("a.html", b"<p>caf\xe9", ""), 201).await;
    assert_eq!(api.text_of(&api.ended("static/1").await).await, "café");
}
