//! Which records and links each of `folio`'s strategies takes, and in which batches.

use serde_json::json;

use crate::support::folio::*;
use crate::support::*;

const STRATEGIES: [&str; 3] = ["Srs", "SrsInstanceIds", "Inventory"];

/// Each row's HRID and URL.
fn listed(command: &Command, site: &Server) -> Vec<String> {
    rows(command, site).iter().map(|row| row.replace(",404,True,", "")).collect()
}

/// A title of each kind that a strategy has to tell from the others.
fn mixed(site: &Server) -> Catalogue {
    let mut catalogue = Catalogue::default();
    let [a, b, c] = ["/a", "/b", "/c"].map(|target| site.url(target));
    catalogue
        .add(&[&[("u", &a), ("z", "note"), ("u", &b)], &[("u", &format!(" {c} ")), ("u", &a)]]);
    catalogue.add(&[&[("u", &a)], &[("x", "note")]]);
    catalogue.add(&[&[("u", &a), ("w", "number")]]);
    catalogue.add(&[&[("z", "no link")]]);
    catalogue.add(&[])[1]["electronicAccess"] =
        json!([{ "uri": " " }, { "linkText": "none" }, null]);
    let [marc, instance] = catalogue.add(&[&[("u", &a)]]);
    (marc["additionalInfo"], instance["discoverySuppress"]) =
        (json!({ "suppressDiscovery": true }), json!(true));
    catalogue.add(&[&[("u", &a)]]).into_iter().for_each(|record| record["deleted"] = json!(true));
    let [marc, instance] = catalogue.add(&[&[("u", &a)]]);
    (marc["externalIdsHolder"]["instanceHrid"], instance["hrid"]) = (json!(null), json!(null));
    let [marc, instance] = catalogue.add(&[&[("u", &a)]]);
    (marc["parsedRecord"], instance["electronicAccess"]) = (json!(null), json!(null));
    let content = &mut catalogue.add(&[&[("u", &b)]])[0]["parsedRecord"]["content"];
    *content = content.to_string().into();
    catalogue.add(&[&[("u", &c)]])[0]["state"] = json!("OLD");
    catalogue.add(&[&[("u", &c)]]);
    catalogue.instances.truncate(10);
    catalogue
}

#[tokio::test]
async fn srs_takes_every_856_u_of_a_record_without_an_x() {
    let site = site([]).await;
    let folio = mixed(&site).start().await;
    let command = folio.command("Srs", &[]);
    let summary = command.expect(1).await.err;
    assert_eq!(
        listed(&command, &site),
        ["in0,site/a", "in0,site/b", "in0,site/c", "in2,site/a", "in9,site/b", "in11,site/c"]
    );
    assert_eq!(site.take_targets(), ["/a", "/b", "/c"]);
    let expected = "Read 11 records, and skipped 7: 1 deleted, 1 without parsed MARC, 1 suppressed, \
        2 without a link, 1 with the excluding subfield, 1 without an instance HRID.\n\
        Found 7 links.\nTested 3 different URLs: 0 ok, 3 bad, of which 3 surely broken.\nWrote 6 rows in 1 file.\n";
    assert!(summary.ends_with(expected), "{summary}");
    assert!(folio.refusals().is_empty());
}

#[tokio::test]
async fn instance_ids_are_those_with_a_u_and_without_a_w() {
    let site = site([]).await;
    let folio = mixed(&site).start().await;
    let command = folio.command("SrsInstanceIds", &[]);
    let summary = command.expect(1).await.err;
    assert_eq!(
        listed(&command, &site),
        ["in0,site/a", "in0,site/b", "in0,site/c", "in1,site/a", "in9,site/b"]
    );
    assert!(
        summary.contains("skipped 3: 1 deleted, 1 without an instance HRID, 1 not found"),
        "{summary}"
    );
    assert_eq!(command.json_file("instance_ids.json").unwrap(), json!([0, 1, 6, 7, 9, 11].map(id)));
    assert!(folio.refusals().is_empty());
}

#[tokio::test]
async fn the_excluding_subfield_is_a_setting() {
    let site = site([]).await;
    let folio = mixed(&site).start().await;
    for (strategy, subfield, expected) in [
        ("Srs", "w", [true, false]),
        ("Srs", "none", [true, true]),
        ("SrsInstanceIds", "$x", [false, true]),
        ("SrsInstanceIds", "", [true, false]),
    ] {
        let command = folio.command(strategy, &[("exclude_subfield", subfield)]);
        command.expect(1).await;
        let listed = listed(&command, &site);
        assert_eq!(["in1,site/a", "in2,site/a"].map(|row| listed.contains(&row.into())), expected);
    }
    folio
        .command("Inventory", &[("exclude_subfield", "w")])
        .expect_error(["`exclude_subfield` cannot"])
        .await;
}

#[tokio::test]
async fn inventory_gives_holdings_and_items_under_their_instance() {
    let site = site([]).await;
    let mut catalogue = mixed(&site);
    let below = |number, key, parent, target| {
        with(holding(number, &[&site.url(target)]), key, id(parent).into())
    };
    let hidden = |record| with(record, "discoverySuppress", true.into());
    catalogue.holdings = vec![
        below(20, "instanceId", 3, "/holdings"),
        below(21, "instanceId", 5, "/of-suppressed"),
        hidden(below(22, "instanceId", 3, "/suppressed")),
        below(23, "instanceId", 99, "/orphan"),
        below(24, "instanceId", 0, "/a"),
        with(holding(25, &[]), "instanceId", id(4).into()),
        with(below(26, "instanceId", 0, "/injected"), "instanceId", "x) or (id=*".into()),
    ];
    catalogue.items =
        [(25, "/item"), (21, "/of-suppressed"), (22, "/of-suppressed"), (98, "/orphan")]
            .iter()
            .zip(30..)
            .map(|(&(parent, target), number)| below(number, "holdingsRecordId", parent, target))
            .collect();
    let folio = catalogue.start().await;
    let command = folio.command("Inventory", &[("query_limit", "2")]);
    let summary = command.expect(1).await.err;
    assert_eq!(
        listed(&command, &site),
        [
            "in0,site/a",
            "in0,site/b",
            "in0,site/c",
            "in1,site/a",
            "in2,site/a",
            "in9,site/b",
            "in3,site/holdings",
            "in4,site/item"
        ]
    );
    assert!(summary.contains("Read 21 records") && summary.contains("5 suppressed"), "{summary}");
    assert!(folio.refusals().is_empty());

    command.then("folio -c p --allow-private -s 9 -e 18 --output-dir part").expect(1).await;
    let hrids = Vec::from_iter(results(&command, "part")[&9].iter().map(|row| row[..3].to_owned()));
    assert_eq!(hrids, ["in9", "in3", "in0", "in4"]);
}

#[tokio::test]
async fn every_record_between_the_offsets_is_in_its_batch() {
    let site = site([]).await;
    let folio = Catalogue::of((0..130).map(|n| site.url(&format!("/{n}")))).start().await;
    let row = |n| format!("in{n},{},404,True,", site.url(&format!("/{n}")));
    for strategy in STRATEGIES {
        for (flags, batches) in [
            ("-e 0", &[(0, 50), (50, 100), (100, 130)][..]),
            ("--start-offset 7 --end-offset 61", &[(7, 57), (57, 61)]),
            ("-s 30 -e 500", &[(30, 80), (80, 130)]),
        ] {
            let command =
                folio.command(strategy, &[]).then(&format!("folio -c p --allow-private {flags}"));
            command.expect(1).await;
            let expected =
                batches.iter().map(|&(from, to)| (from, Vec::from_iter((from..to).map(row))));
            assert_eq!(results(&command, ""), expected.collect(), "{strategy} {flags}");
        }
        let command =
            folio.command(strategy, &[]).file("result_25.csv", "").file("result_60.csv", "");
        let told = command.clone().args(["-e", "60"]).expect(1).await.err;
        assert!(told.contains("still there: 1, such as result_25.csv"), "{told}");
        command.clone().args(["-s", "130"]).expect_error(["no URL to test"]).await;
        command.args(["-s", "5", "-e", "5"]).expect_error(["end offset"]).await;
    }
    assert!(folio.refusals().is_empty());
}

#[tokio::test]
async fn the_ids_are_reused_only_on_request_and_only_for_their_own_catalogue() {
    let site = site([]).await;
    let catalogue = || Catalogue::of((0..3).map(|n| site.url(&format!("/{n}")))).start();
    let (folio, other) = (catalogue().await, catalogue().await);
    let command = folio.command("SrsInstanceIds", &[]);
    for (flags, searches) in [("-i", 2), ("-i True", 2), ("-i -s 0", 2), ("", 4), ("-i False", 6)] {
        command.then(&format!("folio -c p --allow-private {flags}")).expect(1).await;
        assert_eq!(
            (folio.calls("identifiers"), rows(&command, &site).len()),
            (searches, 3),
            "{flags}"
        );
    }
    command.file("p", other.properties("SrsInstanceIds", &[])).args(["-i"]).expect(1).await;
    assert_eq!(other.calls("identifiers"), 2);

    let command = other.command("SrsInstanceIds", &[]).args(["-i", "1"]);
    let command = command.file("instance_ids.json", json!([id(2), id(0), id(2)]).to_string());
    command.expect(1).await;
    assert_eq!(listed(&command, &site), ["in2,site/2", "in0,site/0"]);
    for damaged in ["[\"a", "[\"a) or (id=*\"]", "{}"] {
        command
            .clone()
            .file("instance_ids.json", damaged)
            .expect_error(["instance_ids.json", "no JSON array"])
            .await;
    }
}
