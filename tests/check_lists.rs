//! The lists that `check` reads, and the forms in which it gives them back.

use serde_json::{Value, json};

use crate::support::*;

async fn links_site() -> Server {
    site([
        ("/ok", page("")),
        ("/moved", redirect(301, "/ok")),
        ("/dead-end", redirect(302, "/gone")),
        ("/same", status(304)),
        ("/odd", status(999)),
        ("/loop", redirect(302, "/loop")),
    ])
    .await
}

/// Runs `check` on a text in which `@` stands for the site, and does the same to the output.
async fn checked(site: &Server, arguments: &str, name: &str, text: &str, code: i32) -> String {
    let command = Command::new(&format!("check {name} --delay 0 --parallel 1 {arguments}"));
    let out = command.file(name, text.replace('@', &site.url(""))).expect(code).await.out;
    out.replace(&site.url(""), "@")
}

#[tokio::test]
async fn each_url_gets_a_line_and_a_bad_one_fails_only_itself() {
    let site = links_site().await;
    let out = checked(
        &site,
        "",
        "list",
        "@/moved\nhttp://[\nexample.org\nmailto:a\n@/dead-end\x1b\n@/odd",
        1,
    )
    .await;
    let expected = "\
        Failure: http://[ (not a valid URL: invalid IPv6 address)\n\
        Failure: example.org (not a valid URL: it does not start with http:// or https://)\n\
        Failure: mailto:a (unverified: mailto: links cannot be checked)\n\
        Success: @/moved [@/ok]\n\
        Failure: @/dead-end\\u{1b} (404 Not Found (after a redirect to @/gone))\n\
        Failure: @/odd (unverified: 999 (no standard status), which may be meant for robots only)\n";
    assert_eq!(out, expected);
    checked(&site, "", "list", "@/ok\n@/odd", 0).await;
    assert!(
        checked(&site, "example.org/a", "list", "@/ok", 1)
            .await
            .starts_with("Failure: example.org/a (")
    );
}

#[tokio::test]
async fn arguments_files_and_standard_input_make_one_list() {
    let site = serve(|_| page("")).await;
    let command = Command::new(&format!("check {} a.csv - --delay 0 -f json", site.url("/1")))
        .file("a.csv", format!("Name;URL\nTwo;{}", site.url("/2")))
        .stdin(site.url("/3"));
    let validity =
        json!({ "status": "success", "http_resp_code": 200, "message": "HTTP response code: 200" });
    let expected = json!({ "failed": [], "success": [
        { "url": site.url("/1"), "validity": validity },
        { "Name": "Two", "URL": site.url("/2"), "validity": validity },
        { "url": site.url("/3"), "validity": validity },
    ]});
    assert_eq!(command.expect(0).await.json(), expected);
}

#[tokio::test]
async fn a_list_that_cannot_be_read_stops_the_run_before_any_request() {
    let site = links_site().await;
    let command = |name: &str| Command::new(&format!("check {} {name}", site.url("/ok")));
    command("missing.txt").expect_error(["cannot read missing.txt", "No such file"]).await;
    command("lists/spring").expect_error(["no such file, and a URL must start with http"]).await;
    command("a.csv")
        .file("a.csv", "id,url\n\"1,x\n2,y\n")
        .expect_error(["a.csv: line 2: a quote"])
        .await;
    command("a.csv -f csv")
        .file("a.csv", b"id,url\n\xe9,http://a")
        .expect_error(["line 2", "UTF-8"])
        .await;
    let invalid = command("a.json -f json").file("a.json", "{\n\"url\": }").expect(2).await;
    assert!(invalid.err.contains("line 2"));
    assert_eq!(
        invalid.json(),
        json!({ "status": "failed", "message": "Invalid JSON. expected value at line 2 column 8" })
    );
    assert!(site.asked().is_empty());

    let empty = Command::new("check -o kept.txt").stdin("# none\n").file("kept.txt", "earlier");
    empty.expect_error(["no URL to check"]).await;
    assert_eq!(std::fs::read(empty.path("kept.txt")).unwrap(), b"earlier");
}

#[tokio::test]
async fn a_document_comes_back_with_its_objects_untouched() {
    let site = links_site().await;
    let document = r#"{ "report_name": "A  b", "owner_id": 12345678901234567890123, "tags": ["x"],
        "a": { "z": 1.10, "validity": 0, "URL": "@/moved", "kids": [ { "n": 1e2, "url": "@/dead-end" } ] } }"#;
    let expected = concat!(
        r#"{"success":[{"z":1.10,"URL":"@/moved","kids":[{"n":1e2,"url":"@/dead-end"}],"#,
        r#""validity":{"status":"success","http_resp_code":200,"message":"HTTP response code: 200"}}],"#,
        r#""failed":[{"n":1e2,"url":"@/dead-end","#,
        r#""validity":{"status":"failed","http_resp_code":404,"message":"HTTP response code: 404"}}],"#,
        r#""owner_id":12345678901234567890123,"report_name":"A  b"}"#,
    );
    assert_eq!(checked(&site, "-f json", "d.json", document, 1).await, format!("{expected}\n"));

    let (sender, result) = tokio::sync::oneshot::channel();
    let callback = |result| sender.send(result).unwrap();
    drop(checker().build().unwrap().check_urls(document.replace('@', &site.url("")), callback));
    assert_eq!(result.await.unwrap().replace(&site.url(""), "@"), expected);
}

#[tokio::test]
async fn the_library_hands_bad_json_to_the_callback_too() {
    let (sender, result) = tokio::sync::oneshot::channel();
    webtraverser::check_urls("", |result| sender.send(result).unwrap());
    assert!(
        result.await.unwrap().starts_with(r#"{"status":"failed","message":"Invalid JSON. EOF"#)
    );
}

#[tokio::test]
async fn validity_has_the_wording_that_programs_expect() {
    let site = links_site().await;
    let (port, _reserved) = closed_port();
    let cases = [
        (json!("@/odd"), json!(999), "Unrecognized HTTP response code: 999"),
        (json!("fund.example"), Value::Null, "No protocol specified for URL"),
        (json!("htp://fund.example"), Value::Null, "No protocol specified for URL"),
        (json!(""), Value::Null, "No protocol specified for URL"),
        (json!("two words"), Value::Null, "bad URI(is not URI?): two words"),
        (json!("@/o k"), Value::Null, "bad URI(is not URI?): @/o k"),
        (json!(7), Value::Null, "bad URI(is not URI?): 7"),
        (json!("ftp://127.0.0.1/"), Value::Null, "ftp: links cannot be checked"),
        (json!("@/loop"), json!(302), "redirect loop: @/loop -> @/loop"),
        (json!(format!("http://127.0.0.1:{port}/")), Value::Null, "connection refused"),
    ];
    let objects =
        cases.iter().map(|(url, ..)| json!({ "url": url })).chain([json!({ "url": "@/same" })]);
    let out = checked(&site, "-f json", "d", &Value::from_iter(objects).to_string(), 1).await;
    let document: Value = serde_json::from_str(&out).unwrap();
    let failed = cases.map(|(url, code, message)| {
        json!({ "url": url, "validity": { "status": "failed", "http_resp_code": code, "message": message } })
    });
    assert_eq!(document["failed"], json!(failed));
    assert_eq!(document["success"][0]["validity"]["http_resp_code"], 304);
}

#[tokio::test]
async fn a_table_comes_back_row_for_row_and_can_be_checked_again() {
    let site = links_site().await;
    let table = "\u{feff}Spring audit;;\r\n\r\nName;Where;Sum\r\n\"A; \"\"b\"\"\";@/moved;-5\r\nNone;;=1+1\r\nShort; @/gone \r\n";
    let expected = "\
        Name,Where,Sum,check_result,check_verdict,check_status,check_final_url,check_message\r\n\
        \"A; \"\"b\"\"\",@/moved,-5,success,warning,200,@/ok,moved permanently to @/ok\r\n\
        None,,'=1+1,,,,,\r\n\
        Short, @/gone ,,failed,broken,404,@/gone,404 Not Found\r\n";
    assert_eq!(checked(&site, "-f csv", "t.csv", table, 1).await, expected);
    assert_eq!(checked(&site, "-f csv", "t.csv", expected, 1).await, expected);
    assert_eq!(
        checked(&site, "--column check_final_url", "t.csv", expected, 1).await.lines().next(),
        Some("Success: @/ok [@/ok]")
    );

    let lines = checked(&site, "-f csv", "t.txt", "=cmd|x\n@/ok", 1).await;
    assert!(
        lines.starts_with("url,check_result") && lines.contains("\r\n'=cmd|x,failed,"),
        "{lines}"
    );
}
