//! A `folio` run removes a row of an earlier run only if it has evidence against it.

use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::folio::*;
use crate::support::*;

/// A site on which each page is broken, except that `/0` is fixed after its first request.
async fn serve_broken_site() -> Server {
    serve(|request| match (request.target.as_str(), request.earlier) {
        ("/0", 1..) => page(""),
        _ => status(404),
    })
    .await
}

fn create_catalogue(site: &Server, record_count: usize) -> Catalogue {
    Catalogue::of((0..record_count).map(|number| site.url(&format!("/{number}"))))
}

fn format_rows(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(|number| format!("in{number},site/{number},404,True,")).collect()
}

#[tokio::test]
async fn end_offset_keeps_later_rows_and_removes_fixed_ones() {
    for strategy in ["Srs", "SrsInstanceIds", "Inventory"] {
        let site = serve_broken_site().await;
        let folio = create_catalogue(&site, 6).start().await;
        let command = folio.command(strategy, &[]);
        command.expect(1).await;
        let messages = command.clone().args(["-e", "2"]).expect(1).await.err;
        assert!(messages.contains("this run did not test: 4"), "{messages}");
        assert_eq!(rows(&command, &site), format_rows(1..6), "{strategy}");
    }
}

#[tokio::test]
async fn filters_and_id_lists_keep_rows_that_they_leave_out() {
    let site = serve_broken_site().await;
    let folio = create_catalogue(&site, 4).start().await;
    let command = folio.command("SrsInstanceIds", &[]);
    command.expect(1).await;
    let id_list = format!("\u{feff}{}", json!([id(0), id(1)]));
    command.clone().file("instance_ids.json", id_list).args(["-i"]).expect(1).await;
    assert_eq!(rows(&command, &site), format_rows(1..4));
    let utf16_command = command.clone().file("instance_ids.json", b"\xff\xfe[\0]\0");
    utf16_command.args(["-i"]).expect_error(["it is UTF-16"]).await;
    let properties = folio.properties("SrsInstanceIds", &[("block_list", "/3")]);
    command.clone().file("p", properties).expect(1).await;
    assert_eq!(rows(&command, &site), format_rows(1..4));
}

#[tokio::test]
async fn untested_links_keep_their_rows() {
    let site = site([("/1", page(""))]).await;
    let mut catalogue = create_catalogue(&site, 2);
    let folio = create_catalogue(&site, 2).start().await;
    let command = folio.command("Srs", &[]);
    command.expect(1).await;
    command.then("folio -c p").expect_error(["result_0.csv is left unchanged"]).await;
    assert_eq!(rows(&command, &site), format_rows([0]));

    catalogue.add(&[&[("u", "invalid")]]);
    let folio = catalogue.start().await;
    command.then("folio -c p").file("p", folio.properties("Srs", &[])).expect(1).await;
    assert_eq!(rows(&command, &site)[..1], format_rows([0]));
}

#[tokio::test]
async fn rows_of_removed_links_and_records_are_dropped() {
    let site = site([]).await;
    let folio = create_catalogue(&site, 4).start().await;
    let command = folio.command("Srs", &[]);
    command.expect(1).await;

    let mut catalogue = create_catalogue(&site, 1);
    catalogue.add(&[]);
    let folio = catalogue.start().await;
    let command = command.file("p", folio.properties("Srs", &[]));
    command.clone().args(["-e", "2"]).expect(1).await;
    assert_eq!(rows(&command, &site), format_rows([0, 2, 3]));
    command.expect(1).await;
    assert_eq!(rows(&command, &site), format_rows([0]));
}

#[tokio::test]
async fn record_deleted_during_paging_does_not_hide_another() {
    let site = site([]).await;
    let marc_records = create_catalogue(&site, 60).marc;
    let delete_after_first_page = move |request: &Request| {
        let (_, query) = request.target.split_once("/source-storage/records?")?;
        let get_number = |name: &str| {
            query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
        };
        let offset = get_number("offset=")?;
        let records = &marc_records[if offset == 0 && request.earlier == 0 { 0 } else { 3 }..];
        let page = Vec::from_iter(records.iter().skip(offset).take(get_number("limit=")?));
        let total_count = if page.is_empty() { 0 } else { records.len() };
        Some(json_reply(json!({ "records": page, "totalRecords": total_count })))
    };
    let folio = Catalogue::default().unless(delete_after_first_page).start().await;
    let command = folio.command("Srs", &[]);
    command.expect(1).await;
    assert_eq!(rows(&command, &site), format_rows(0..60));
}

#[tokio::test]
async fn stale_checkpoint_is_not_resumed() {
    let site = serve_broken_site().await;
    let fail_second_page = |request: &Request| {
        (request.target.contains("offset=25") && request.earlier == 0).then(|| status(403))
    };
    let folio = create_catalogue(&site, 30).unless(fail_second_page).start().await;
    let command = folio.command("Srs", &[]);
    command.expect_error(["403"]).await;
    let checkpoint = std::fs::File::open(command.path("folio_progress_0.db")).unwrap();
    let permissions = checkpoint.metadata().unwrap().permissions();
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o077, 0);
    checkpoint.set_modified(SystemTime::now() - Duration::from_hours(8 * 24)).unwrap();
    command.expect(1).await;
    assert_eq!(rows(&command, &site), format_rows(1..30));
}

#[tokio::test]
async fn results_and_log_show_no_secrets() {
    let site = site([("/?token=SECRET1", redirect(301, "/gone?api_key=SECRET2"))]).await;
    let folio = Catalogue::of([site.url("/?token=SECRET1")]).start().await;
    let command = folio.command("Srs", &[]).args(["-v"]);
    let messages = command.expect(1).await.err + &command.read("log");
    assert!(messages.contains("token=***") && !messages.contains("SECRET"), "{messages}");
    assert_eq!(rows(&command, &site), ["in0,site/?token=***,404,True,site/gone?api_key=***"]);
}

#[tokio::test]
async fn closed_pipes_do_not_change_exit_status() {
    let site = site([]).await;
    let folio = create_catalogue(&site, 1).start().await;
    let command = folio.command("Srs", &[]);
    let mut child = command.spawn();
    drop((child.stdout.take(), child.stderr.take()));
    assert_eq!(Finished::of(child).await.code, Some(1));
    assert_eq!(rows(&command, &site), format_rows([0]));
}

#[tokio::test]
async fn bot_challenge_is_not_broken() {
    let site = site([("/", page("<title>Just a moment</title>").with_status(503))]).await;
    let folio = Catalogue::of([site.url("/")]).start().await;
    folio.command("Srs", &[]).expect(0).await;
}
