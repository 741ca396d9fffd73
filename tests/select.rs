//! Records from CSS selectors.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_flags_make_one_record_for_each_page_that_has_any() {
    let site = site([
        ("/", page("<base href=/in/><h1> A\n<b>B</b></h1><a href=x>1</a><a href='mailto:a@b'>2</a><a href=/gone></a><img alt=' pic '>")),
        ("/in/x", page("nothing")),
        ("/gone", page("<h1>Not found</h1>").with_status(404)),
    ])
    .await;
    let selects = "--select title=h1 --select links=a[href^=x]@href --select mail=a[href$='@b'] --select all=a --select alt=img@ALT --select none=h2";
    let records =
        Command::new(&format!("crawl {} -f json {selects}", site.url("/"))).expect(0).await.json();
    let expected = json!({ "title": "A B", "links": site.url("/in/x"), "mail": "2", "all": ["1", "2", ""], "alt": "pic", "none": null, "page": site.url("/") });
    assert_eq!(records, json!([expected]));
}

#[tokio::test]
async fn a_rule_in_the_file_makes_a_feed_of_a_page_without_markup() {
    let site = portal().await;
    let rule = "exclude = ['calendar']\n[[select]]\nurl = '/talks'\nitem = 'li'\n[select.fields]\nname = 'h3'\nstartDate = 'time@datetime'\nurl = 'a@href'\nkind = '@class'";
    let command =
        Command::new(&format!("crawl {} -f ics", site.url("/"))).file("webtraverser.toml", rule);
    let Finished { out, err, .. } = command.expect(0).await;
    assert!(err.ends_with("\n2 events: 2 added, 0 changed, 0 removed\n"), "{err}");
    assert!(
        out.contains("DTSTART:20310303T190000\r\nSUMMARY:Wading Birds\r\n")
            && out.contains("/talks.html#salt"),
        "{out}"
    );
    assert_eq!(
        command.then(&format!("export {} -f json", site.url("/"))).expect(0).await.json()[0]["kind"],
        "talk"
    );
}

#[tokio::test]
async fn a_record_that_only_moves_down_a_list_has_not_changed() {
    let list = |items: &str, next: &str| {
        page(
            items.split(' ').map(|item| format!("<li>{item}")).collect::<String>()
                + "</li>"
                + &anchors([next]),
        )
    };
    let site =
        editable([("/", list("a b", "2")), ("/2", list("c d e", "3")), ("/3", list("f", ""))])
            .await;
    let command = Command::new(&format!("crawl {} --recheck-after 0 -f json", site.url("/")))
        .file("webtraverser.toml", "select = [{ item = 'li', fields = { text = '' } }]");
    command.expect(0).await;
    site.set("/", list("new a", "2"));
    site.set("/2", list("b c D e", ""));
    let finished = command.expect(0).await;
    assert!(finished.err.ends_with("6 records: 1 added, 1 changed, 1 removed\n"), "{finished:#?}");
    let texts: Vec<_> =
        finished.json().as_array().unwrap().iter().map(|record| record["text"].clone()).collect();
    assert_eq!(texts, ["new", "a", "b", "c", "D", "e"]);
}

#[tokio::test]
async fn a_mistake_is_named() {
    for (options, words) in [
        ("--select h1", ["h1", "title=h1"]),
        ("--select a=h1[", ["h1[", "CSS selector"]),
        ("--select a=h1 --select a=h2", ["`a`", "of its own"]),
        ("--select a=h1 -f text", ["text", "jsonl"]),
        ("-o events.ics", ["ics", "--events"]),
    ] {
        Command::new(&format!("crawl localhost {options}")).expect_error(words).await;
    }
    for (rule, word) in [
        ("itme = 'li'\nfields = { a = 'b' }", "`itme`"),
        ("url = '('\nfields = { a = 'b' }", "unclosed"),
        ("item = 'li'", "`fields`"),
    ] {
        Command::new("crawl localhost")
            .file("webtraverser.toml", format!("[[select]]\n{rule}"))
            .expect_error(["webtraverser.toml", word])
            .await;
    }
}
