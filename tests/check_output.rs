//! The output of `check` loses no data, shows no secret, and never passes for complete when it is not.

use rustix::process::Signal;

use crate::support::*;

/// A server that never responds for `/slow`.
async fn serve_slow_page() -> Server {
    site([("/", page("")), ("/slow", page("").after(millis(60_000)))]).await
}

fn list_draft_names(command: &Command) -> Vec<String> {
    let entries = std::fs::read_dir(command.path("")).unwrap().flatten();
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    names.filter(|name| name.starts_with(".webtraverser")).collect()
}

#[tokio::test]
async fn closed_pipe_fails_the_run() {
    let server = serve_slow_page().await;
    let command = Command::new("check --delay 0").args([&server.url("/"), &server.url("/slow")]);
    let mut child = command.spawn();
    drop(child.stdout.take());
    assert_eq!(Finished::of(child).await.code, Some(2));
}

#[tokio::test]
async fn interrupted_output_is_marked_incomplete() {
    for (format, expected) in [
        ("text", "Incomplete: 1 URL not checked.\n"),
        ("jsonl", "{\"incomplete\":true,\"success\":false,\"unchecked\":1}\n"),
    ] {
        let server = serve_slow_page().await;
        let command = Command::new(&format!("check {} -f {format}", server.url("/slow")));
        let child = command.spawn();
        until(|| !server.requests().is_empty()).await;
        assert_eq!(Finished::by(child, Signal::INT).await.out, expected);
    }
}

#[tokio::test]
async fn earlier_results_survive_interruption_and_run_without_responses() {
    let server = serve_slow_page().await;
    let command = Command::new(&format!("check {} -o out.csv", server.url("/slow")));
    let command = command.file("out.csv", "earlier");
    let child = command.spawn();
    until(|| !server.requests().is_empty()).await;
    assert!(Finished::by(child, Signal::TERM).await.err.contains("out.csv is left unchanged"));
    command.then("check mailto:a -o out.csv").expect_error(["nothing was checked"]).await;
    assert_eq!(command.read("out.csv"), "earlier");
}

#[tokio::test]
async fn output_cannot_replace_input_list() {
    let list = "Title\n\nName;URL\nA;http://127.0.0.1:1/\n";
    let command = Command::new("").file("list.csv", list).stdin(list);
    std::os::unix::fs::symlink("list.csv", command.path("link.csv")).unwrap();
    for arguments in ["list.csv -o list.csv", "./list.csv -o link.csv", "-o stdin -f csv"] {
        command.then(&format!("check {arguments}")).expect_error(["replace the list"]).await;
    }
    assert_eq!([command.read("list.csv"), command.read("stdin")], [list; 2]);
}

#[tokio::test]
async fn draft_is_removed_only_after_its_process_is_dead() {
    let server = serve_slow_page().await;
    let command = Command::new(&format!("check {} -o out.csv", server.url("/slow")));
    let command = command.file(".webtraverser-config", "the user's own");
    let other_command = command.then(&format!("check {} -o other.csv", server.url("/")));
    let mut child = command.spawn();
    until(|| !server.requests().is_empty()).await;
    other_command.expect(0).await;
    assert_eq!(list_draft_names(&command).len(), 2);
    child.kill().await.unwrap();
    other_command.expect(0).await;
    assert_eq!(list_draft_names(&command), [".webtraverser-config"]);
}

#[tokio::test]
async fn no_format_shows_secrets() {
    let server = site([("/?token=SECRET1", redirect(302, "/gone?api_key=SECRET2"))]).await;
    let url = server.url("/?token=SECRET1").replace("//", "//me:SECRET3@");
    let command = Command::new("")
        .file("list.csv", format!("name,url\na,{url}"))
        .file("list.json", format!(r#"[{{"url": "{}"}}]"#, url.replace('/', "\\/")));
    for format in ["text", "jsonl", "json", "csv"] {
        let arguments = format!("check list.csv list.json -v -f {format}");
        let Finished { out, err, .. } = command.then(&arguments).expect(1).await;
        assert!(out.contains("me:***@") && !(out.clone() + &err).contains("SECRET"), "{out}{err}");
    }
}
