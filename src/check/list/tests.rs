use proptest::prelude::*;

use super::*;

/// The URLs with `http://` left out, or the error.
fn read_as(text: impl Into<Vec<u8>>, reading: Reading<'_>) -> String {
    let urls = |list: UrlList| Vec::from_iter(list.requests().iter().map(Request::url)).join(" ");
    let read = UrlList::read(text.into(), reading);
    read.map_or_else(|error| format!("error: {error}"), urls).replace("http://", "")
}

fn read(text: &str) -> String {
    read_as(text, Reading::Any)
}

#[test]
fn a_line_is_a_url_unless_it_is_blank_or_a_comment() {
    for text in [
        "http://a\nhttp://b#c",
        "\u{feff}# one, two\r\n\r\n  http://a\u{a0}\r\n\thttp://b#c # why\r\n",
        "http://a\rhttp://b#c\r",
        "Links to check\n\nURL\n\"http://a\"\n<http://b#c>",
        "[Draft]\nurl\nhttp://a\nhttp://b#c",
    ] {
        assert_eq!(read(text), "a b#c", "{text:?}");
    }
    let utf16 = "\u{feff}http://a\r\nhttp://é".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(read_as(Vec::from_iter(utf16), Reading::Any), "a é");
}

#[test]
fn a_delimiter_in_a_url_makes_no_table_and_a_bad_line_no_header() {
    for text in [
        "http://a?x=1,2\nhttp://b?y=3,4",
        "http://a;s=1",
        "bad\nhttp://a",
        "not, a url\nhttp://a\nhttp://b",
    ] {
        assert_eq!(read(text), text.replace('\n', " ").replace("http://", ""));
    }
    assert_eq!(read_as("url\nhttp://a?x=1,2\n\"http://b,c\"", Reading::Table), "a?x=1,2 b,c");
}

#[test]
fn the_url_column_is_found_by_its_header_or_its_content() {
    for text in [
        "id,url\n1,http://a\n2,http://b",
        "Title; URL \r\nOne, two;http://a\r\n;;\r\nThree, four; http://b \r\n",
        "sep=;\nurl;title\nhttp://a;x\nhttp://b;y",
        "Link report,,\nSource:,http://no,\n,,\nName,Link,Image\nx,http://a,http://no\ny,http://b,http://no",
        "Bericht\nTitel\tAdresse\nx\thttp://a\ny\thttp://b",
        "Links\nTitel;Adresse\nx;http://a\ny;http://b",
        "1,http://a\n2,http://b",
        "http://a,First one\nhttp://b,Second one",
        "#,Where,Notes\n#1,http://a,\"two\nlines\"\n# a comment\n#2,http://b,http://no\n3,,none\n4,,none",
        "address,homepage\n1 Main St,http://a\naddress,homepage\n2 Main St,http://b",
        "Name,Resource,Type\nA,http://a,Website\nB,,Website\nC,http://b,Website",
        "A,http://a,Website\nB,,Website\nC,http://b,Website",
        "Title,dc.identifier.uri\nA,http://a\nB,http://b",
        "# columns: name, url, notes\nName,URL\nA,http://a\nB,http://b\nTotal: 2,,1 Jan, 2027",
        "Source,http://no\nBy,http://no\nTitle,URL\nA,http://a\nB,http://b",
        "Title, URL, Note\n\"A, b\", http://a, \"x, y\"\nB, \"http://b\", z",
        "url, title\nhttp://a,x\nhttp://b,y",
        "```csv\nurl\nhttp://a\tgood\nhttp://b\n```",
        "url,\nhttp://a,\nhttp://b,",
    ] {
        assert_eq!(read(text), "a b", "{text:?}");
    }
    assert_eq!(read("1,a.example\n2,http://b"), "a.example b");
    assert_eq!(read("id,url\n1,link\n2,http://b"), "link b");
    assert_eq!(read_as("http://a,x\nhttp://b,y", Reading::Table), "a b");
}

#[test]
fn no_row_that_is_meant_as_an_entry_is_passed_over() {
    for (text, expected) in [
        ("http://a\nLinks\nhttp://b", "a Links b"),
        ("x.example/a\nTBD\nhttp://b", "x.example/a TBD b"),
        ("Title,URL,\nA,http://a,x\nB,TBD,link", "a TBD"),
        ("Title,URL\n#1 Ladies,htp://x\nB,http://b", "htp://x b"),
        ("Name,Website,Notes\nA,a.example,\nB,b.example,http://no", "a.example b.example"),
        ("Links, May 2026\nURL\nhttp://a?x=1,2\nhttp://b", "a?x=1,2 b"),
        ("http://a,Good one\nhttp://b\nhttp://c", "a b c"),
    ] {
        assert_eq!(read_as(text, Reading::Table), expected, "{text:?}");
    }
    assert_eq!(read("Links, in May\nhttp://a?x=1,2\nhttp://b"), "Links, in May a?x=1,2 b");
    assert_eq!(read("http://a/w_1,h_2/My cat.jpg"), "a/w_1,h_2/My cat.jpg");
    let several = UrlList::read("id,url\n1,http://a; http://b".into(), Reading::Any).unwrap();
    assert!(several.requests()[0].target().unwrap_err().message.ends_with("more than one URL"));
}

#[test]
fn what_could_have_been_read_otherwise_is_remarked_on() {
    let remarks = |text: &str| UrlList::read(text.into(), Reading::Any).unwrap().remarks();
    assert!(remarks("id,url\n1,http://a").is_empty());
    assert_eq!(
        remarks("Link,Image\nhttp://a,http://b"),
        ["Column 1 (Link) is checked, and not 2 (Image); --column chooses."]
    );
    assert_eq!(
        remarks("A,TBD\nB,http://b\nC,"),
        [
            "`TBD` is taken for the header of the URLs, and not for one of them.",
            "Rows with no URL, and so no result: 1."
        ]
    );
}

#[test]
fn a_column_can_be_named_and_must_be_when_two_would_do() {
    let text = "Old Page,new_page\nhttp://a,http://b";
    assert_eq!(
        read(text),
        "error: columns 1 (Old Page), 2 (new_page) all hold URLs; name one with --column"
    );
    let named = ["old page", "New Page", "2", "3"].map(|name| read_as(text, Reading::Column(name)));
    assert_eq!(
        named,
        ["a", "b", "b", "error: it has no column `3`; its first row is: Old Page, new_page"]
    );
}

#[test]
fn what_cannot_be_read_is_named_with_its_line() {
    let error = |text: &[u8]| read_as(text, Reading::Any);
    assert_eq!(
        error(b"id,url\r\n1,http://a\r\n\r\n\"2,http://b\r\n3,http://c"),
        "error: line 4: a quote is opened and not closed"
    );
    assert!(
        error(b"id,url,note\n1,http://a,\"\n2,http://b,\"\n").starts_with("error: line 2: a quote")
    );
    assert!(error(b"id,url\n1,http://a?x=1,2").starts_with("error: line 2: it has 3 cells"));
    assert!(
        error(b"# caf\xe9\nhttp://a\nhttp://caf\xe9")
            .starts_with("error: line 3: the text is not UTF-8")
    );
    assert!(error(b"PK\x03\x04\0\0").starts_with("error: it is not text"));
    assert!(error(b"{\"url\":\n\"http://a\",}").ends_with("at line 2 column 12"));
    assert!(
        read(&format!("{}{}", "[".repeat(9999), "]".repeat(9999))).contains("more than 256 deep")
    );
}

#[test]
fn text_in_another_encoding_matters_only_if_it_is_given_back() {
    let list = UrlList::read(b"name,url\ncaf\xe9,http://a".into(), Reading::Any).unwrap();
    assert!(
        list.requests().len() == 1 && matches!(list.check_intact(), Err(ListError::Encoding(2)))
    );
}

#[test]
fn every_object_with_a_url_key_is_an_entry_in_the_order_of_the_keys() {
    let text = r#"[{"in": [{"url": "http://a"}, 1, "http://no"], "URL": "http://b", "url": null},
        {"a": {"b": {"\u0075rl": {"url": " http://c "}}}}] {"url": "http://d"}"#;
    assert_eq!(read(text), r#"a b null {"url":" c "} c d"#);
}

#[test]
fn json_with_quadratic_results_is_rejected() {
    let padding = "x".repeat(100_000);
    let nest = |opening: &str, depth| {
        format!("{}\"{padding}\"{}", opening.repeat(depth), "}".repeat(depth))
    };
    for text in [
        format!("{{{}\"id\":1}}", r#""url":"x","#.repeat(2000)),
        nest(r#"{"url":"x","child":"#, 200),
        nest(r#"{"url":"#, 200),
    ] {
        let result = UrlList::read(text.into(), Reading::Json);
        assert!(matches!(result, Err(ListError::TooRepetitive { .. })));
    }
    let tree = UrlList::read(nest(r#"{"url":"x","child":"#, 15).into(), Reading::Json);
    assert_eq!(tree.unwrap().requests().len(), 15);
}

#[test]
fn header_value_may_be_non_ascii() {
    let line = r#"{"url": "http://a", "headers": {"X-Name": "é"}}"#;
    let list = UrlList::read(line.into(), Reading::Requests).unwrap();
    let headers = list.requests()[0].overrides().headers.as_ref().unwrap();
    assert_eq!(headers["x-name"].as_bytes(), "é".as_bytes());
}

#[test]
fn a_line_of_requests_is_refused_for_what_would_change_the_request() {
    for (line, cause) in [
        (r#"{"url": "http://a", "header": {}}"#, "`header` is none of"),
        (r#"{"method": "GET"}"#, "missing field `url`"),
        (r#"{"url": "http://a", "method": "a b"}"#, "no HTTP method"),
        (r#"{"url": "http://a", "method": "GET."}"#, "no HTTP method"),
        (r#"{"url": "http://a", "headers": {"A": "secret\r\nB: c"}}"#, "`A` is no header"),
        (r#"{"url": "http://a", "data": {"a": {"b": "secret"}}}"#, "`a` in `data`"),
        (r#"{"url": "http://a", "options": {"timeout": 0}}"#, "must be more than 0"),
        (r#"{"url": "http://a", "options": {"proxy": "ftp://a:secret@b"}}"#, "the option `proxy`"),
        (r#"{"url": "http://a", "options": {"retry": true}}"#, "none of that name"),
    ] {
        let error = read_as(format!("\"http://ok\"\n\n{line}"), Reading::Requests);
        assert!(
            error.starts_with("error: line 3: ")
                && error.contains(cause)
                && !error.contains("secret"),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_table_gives_its_urls_however_it_is_saved(
        rows in prop::collection::vec(("[a ,;\"\n]{0,5}", "[a,;=]{0,4}"), 1..6),
        delimiter in prop::sample::select(&b",;\t"[..]),
        title in "(Export, of; today\n\n?)?",
        is_url_first: bool,
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(title.into_bytes());
        let urls: Vec<_> = rows.iter().map(|(_, query)| format!("http://s/?{query}")).collect();
        let rows = rows.iter().zip(&urls).map(|((note, _), url)| [note.as_str(), url]);
        for mut row in [["Note", "URL"]].into_iter().chain(rows) {
            row.rotate_left(is_url_first.into());
            writer.write_record(row).unwrap();
        }
        prop_assert_eq!(read_as(writer.into_inner().unwrap(), Reading::Any), urls.join(" ").replace("http://", ""));
    }

    #[test]
    fn no_text_makes_a_reader_panic(text in "(url|http://a|[\\[\\]{}\",;:#\n\r\t é1]){0,24}") {
        for reading in [Reading::Any, Reading::Table, Reading::Column("1"), Reading::Column("url"), Reading::Requests] {
            if let Ok(list) = UrlList::read(text.clone().into(), reading) {
                prop_assert_eq!(list.objects().count(), list.requests().len());
            }
        }
    }
}
