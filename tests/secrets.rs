//! Passwords and tokens in URLs are not shown.

use crate::support::*;

#[tokio::test]
async fn no_output_of_an_audit_or_a_crawl_has_a_secret() {
    let site = serve(|request| match request.target.as_str() {
        target if target.starts_with("/?") => {
            let event = r#"{"@type": "Event", "name": "Fair", "startDate": "2131-05-01"}"#;
            let with_password = format!("http://me:SECRET@{}/gone", request.headers["host"]);
            let hrefs =
                anchors(["/moved?api_key=SECRET", "/logout?csrf_token=SECRET", &with_password]);
            page(format!("<script type=application/ld+json>{event}</script>{hrefs}"))
        }
        target if target.starts_with("/moved") => redirect(301, "/gone?token=SECRET"),
        _ => status(404),
    })
    .await;
    let (hook, store) = (serve(|_| status(204)).await, TestStore::sqlite().await);
    let url = site.url("/?access_token=SECRET");
    let mut outputs = Vec::new();
    for (command, formats) in [
        (
            format!("audit {url} -v --notify {}", hook.url("/")),
            "text json jsonl csv html markdown junit sarif",
        ),
        (format!("report {url}"), "json"),
        (format!("crawl {url} -v --notify {}", hook.url("/")), "text json jsonl"),
        (format!("crawl {url} --events --notify {}", hook.url("/")), "jsonl csv ics"),
        (format!("export {url}"), "json"),
        (format!("crawl {url} --select link=a@href"), "jsonl"),
        ("status".into(), "text json jsonl"),
    ] {
        for format in formats.split(' ') {
            let Finished { out, err, .. } =
                store.command(&format!("{command} -f {format}")).run().await;
            outputs.push(out + &err);
        }
    }
    assert_eq!(hook.requests().len(), 3);
    for output in outputs {
        assert!(output.contains("***") && !output.contains("SECRET"), "{output}");
    }
    assert!(hook.requests().iter().all(|notice| !notice.body.contains("SECRET")));
}
