//! MongoDB that restarts, changes its primary, hangs, sheds load or is lost, in the middle of a run.

use bson::doc;
use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

const PAGES: usize = 900;

fn audit(site: &Server, store: &str) -> Command {
    Command::new(&format!("audit {} -f json --store {store}", site.url("/")))
}

/// The report that the site gives when nothing goes wrong.
async fn undisturbed(site: &Server) -> Value {
    let report = audit(site, "store.db").args(["--concurrency", "32"]).expect(1).await.timeless();
    site.take_targets();
    report
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MONGOD, which scripts/test provides"]
async fn a_run_rides_out_restarts_of_its_server() {
    let (site, mut server) = tokio::join!(town(PAGES, millis(20)), Mongod::start(&[]));
    let (expected, mut random) = (undisturbed(&site).await, fastrand::Rng::with_seed(1));
    let command = audit(&site, &format!("mongodb://{}", server.address));
    let workers = [command.spawn(), command.spawn()];
    for (stop, around) in [(Signal::KILL, 200), (Signal::TERM, 500)] {
        let point = around + random.usize(..100);
        until(|| site.requests().len() > point).await;
        signal(&server.process, stop);
        server.process.wait().await.unwrap();
        server.restart();
    }
    for worker in workers {
        assert_eq!(Finished::of(worker).await.timeless(), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MONGOD, which scripts/test provides"]
async fn a_run_rides_out_changes_of_primary() {
    let (site, mut set) = tokio::join!(town(PAGES, millis(60)), ReplicaSet::start());
    let expected = undisturbed(&site).await;
    let command = audit(&site, &set.uri());
    let workers = [command.spawn(), command.spawn()];

    until(|| site.requests().len() > 100).await;
    let first = set.primary().await;
    set.0[first].command(doc! { "replSetStepDown": 11 }).await.unwrap();
    let (second, so_far) = (set.primary().await, site.requests().len());
    until(|| site.requests().len() > so_far + 100).await;
    set.0[second].process.kill().await.unwrap();
    assert!(first != second && site.distinct() < PAGES);

    for worker in workers {
        assert_eq!(Finished::of(worker).await.timeless(), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MONGOD, which scripts/test provides"]
async fn a_server_that_hangs_or_is_lost_leaves_a_run_to_resume() {
    let (site, mut server) = tokio::join!(town(PAGES, millis(20)), Mongod::start(&[]));
    let expected = undisturbed(&site).await;
    let command =
        audit(&site, &format!("mongodb://{}/?serverSelectionTimeoutMS=1000", server.address));

    let worker = command.spawn();
    until(|| site.requests().len() > 200).await;
    signal(&server.process, Signal::STOP);
    let interrupted = Finished::by(worker, Signal::INT).await;
    assert!(interrupted.err.contains("same command"), "{interrupted:#?}");
    signal(&server.process, Signal::CONT);

    let worker = command.spawn();
    until(|| site.requests().len() > 500).await;
    server.process.kill().await.unwrap();
    let failed = Finished::of(worker).await;
    let is_clear = failed.err.contains("MongoDB was lost") && failed.err.contains("same command");
    assert!(failed.code == Some(2) && is_clear, "{failed:#?}");

    server.restart();
    server.command(doc! { "ping": 1 }).await.unwrap();
    assert_eq!(command.expect(1).await.timeless(), expected);
    assert!(site.requests().len() < PAGES + 300);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MONGOD, which scripts/test provides"]
async fn a_write_without_a_majority_times_out_and_names_the_remedy() {
    let (site, mut set) = tokio::join!(hub(2, |_| page("Text")), ReplicaSet::start_with_arbiter());
    let secondary = 1 - set.primary().await;
    let (uri, before) = (set.uri(), ["--name", "before"]);
    audit(&site, &uri).args(before).expect(0).await;
    set.0[secondary].process.kill().await.unwrap();

    let (default, explicit) =
        (audit(&site, &uri), audit(&site, &format!("{uri}&w=majority")).args(before));
    tokio::join!(
        default.expect_error(["replicate", "w=1"]),
        explicit.expect_error(["replicate", "w=1"])
    );
    audit(&site, &format!("{uri}&w=1")).expect(0).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MONGOD, which scripts/test provides"]
async fn commands_that_an_overloaded_server_sheds_are_retried() {
    let options = &["--setParameter", "enableTestCommands=1"];
    let (site, server) =
        tokio::join!(hub(3, |request| page(&request.target)), Mongod::start(options));
    let arguments = format!("{} --store mongodb://{}", site.url("/"), server.address);
    let crawl = Command::new(&format!("crawl {arguments} --select text=body --recheck-after 0"));
    let export = Command::new(&format!("export {arguments}"));
    let both_labels = vec!["RetryableError", "SystemOverloadedError"];
    for (command, name, code, labels) in [
        (&crawl, "insert", 8, vec!["RetryableError"]),
        (&crawl, "update", 8, vec!["SystemOverloadedError"]),
        (&crawl, "find", 462, vec![]),
        (&crawl, "delete", 462, both_labels.clone()),
        (&export, "find", 462, both_labels),
    ] {
        let data = doc! { "failCommands": [name], "errorCode": code, "errorLabels": labels };
        let fail_point =
            doc! { "configureFailPoint": "failCommand", "mode": { "times": 4 }, "data": data };
        server.command(fail_point).await.unwrap();
        assert_eq!(command.expect(0).await.out.lines().count(), 4, "{name}");
    }
    let off = server.command(doc! { "configureFailPoint": "failCommand", "mode": "off" }).await;
    assert_eq!(off.unwrap().get_i32("count").unwrap(), 20);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MONGOD, which scripts/test provides"]
async fn compressors_are_used_and_sessions_are_ended_at_exit() {
    let options = &["--networkMessageCompressors", "snappy,zlib,zstd"];
    let (site, server) = tokio::join!(hub(2, |_| page("Text")), Mongod::start(options));
    // It stays open, so that it ends no session itself.
    let uri = format!("mongodb://{}", server.address);
    let admin = webtraverser::mongodb::Client::with_uri_str(&uri).await.unwrap().database("admin");
    let read_counter = async |pointer: &str| {
        let status = admin.run_command(doc! { "serverStatus": 1 }).await.unwrap();
        serde_json::to_value(status).unwrap().pointer(pointer).unwrap().as_i64().unwrap()
    };
    for name in ["snappy", "zlib", "zstd"] {
        let end_count = read_counter("/metrics/commands/endSessions/total").await;
        audit(&site, &format!("{uri}/?compressors={name}")).expect(0).await;
        assert!(
            read_counter(&format!("/network/compression/{name}/decompressor/bytesIn")).await > 0
        );
        assert!(read_counter("/metrics/commands/endSessions/total").await > end_count);
    }
}
