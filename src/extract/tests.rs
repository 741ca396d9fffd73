use proptest::prelude::*;

use super::*;
use crate::link::{Reason, TargetUrl};

fn extract_as(body: &[u8], content_type: &str, taken: LinksTaken) -> Extracted {
    let source = Source::decode(body, ContentType::parse(content_type).unwrap(), None);
    source.extract(&"http://s/d/p".parse().unwrap(), Some(taken), None)
}

fn extract(html: &str) -> Extracted {
    extract_as(html.as_bytes(), "text/html; charset=utf-8", LinksTaken::Everything)
}

/// The targets, with those in the page's own folder made relative again.
fn targets(extracted: &Extracted) -> String {
    let urls: Vec<_> = extracted
        .links
        .urls()
        .map(|url| url.trim_start_matches("http://s/d/").to_owned())
        .collect();
    urls.join(" ")
}

fn anchors(html: &str) -> Vec<String> {
    extract(html).anchors.unwrap().names().map(String::from).collect()
}

#[test]
fn finds_everything_that_loads_or_leads_somewhere() {
    for (html, expected) in [
        ("<A HREF=a href=b>x</A><area href=c><frame src=d><iframe src=e></iframe>", "a c d e"),
        ("<img src=a srcset='b 1x, c 2x'><image src=d><source src=e srcset=f>", "a b c d e f"),
        ("<video src=a poster=b><track src=c></video><audio src=d><embed src=e>", "a b c d e"),
        ("<object data=a></object><input type=IMAGE src=b><input src=no>", "a b"),
        ("<link rel=canonical href=a><link rel=preload imagesrcset='b 1x'><link href=c>", "a b c"),
        ("<script src=a></script><script type=module src=b></script>", "a b"),
        ("<body background=a><td background=b style='x:url(&quot;c&quot;)'>", "a b c"),
        ("<style>@import 'a'; p{x:url(b)}</style><style>p{x:url(c)}", "a b c"),
        ("<meta http-equiv=Refresh content='5; url=a'><form action=b>", "a b"),
        ("<svg><a xlink:href=a><use href=b#i xlink:href=no /><image href=c /></svg>", "a b c"),
        ("<noscript><img src=a></noscript>", "a"),
        ("<iframe src=no srcdoc='<img src=a>'></iframe>", "a"),
        ("<template shadowrootmode=open><img src=a></template>", "a"),
    ] {
        assert_eq!(targets(&extract(html)), expected, "{html}");
    }
}

#[test]
fn takes_nothing_from_what_is_not_markup_or_not_loaded() {
    for html in [
        "<!-- <a href=no> -->",
        "<script>'<a href=no>'; <!-- <script></script> <a href=no> --></script>",
        "<template><template></template><a href=no><style>p{x:url(no)}</style></template>",
        "<textarea><a href=no></textarea><title><a href=no></title><xmp><a href=no></xmp>",
        "<iframe><a href=no></iframe><noframes><a href=no></noframes><noembed><a href=no></noembed>",
        "<script/><a href=no></script>",
        "<link rel='DNS-Prefetch preconnect' href=no><form method=POST action=no></form>",
        "<script type=text/plain src=no></script><img src=''><a name=x><p style='fill:url(#g)'>",
        "<svg><![CDATA[ > <a href=no> ]]></svg>",
        "<div><svg><g></div><script>'<a href=no>'</script><svg><base href=/no/ /></svg>",
        "<style type=text/less>p{x:url(no)}</style><a href='tel://1 2'></a>",
        "<iframe srcdoc='<img src=no><base href=/b/>'></iframe>",
        "<svg><p><textarea><a href=no></textarea>",
        "<svg><foreignObject><textarea><a href=no></textarea></foreignObject></svg>",
    ] {
        assert_eq!(targets(&extract(&format!("{html}<a href=yes>"))), "yes", "{html}");
    }
    assert_eq!(targets(&extract("<plaintext></plaintext><a href=no>")), "");
}

#[test]
fn svg_and_xhtml_close_their_own_tags() {
    assert_eq!(targets(&extract("<svg><title/><style/><script/></svg><a href=a>")), "a");
    let xhtml = "<script src='a'/><title/><script><![CDATA[ > <a href='no'> ]]></script>\
        <style>p{x:url(b?x&amp;y)}</style><a href='é'/>";
    let extracted = extract_as(xhtml.as_bytes(), "application/xhtml+xml", LinksTaken::Everything);
    assert_eq!(targets(&extracted), "a b?x&y %C3%A9");
}

#[test]
fn a_crawl_takes_only_pages() {
    let html = b"<a href=a><img src=no><iframe src=b></iframe><link rel=next href=c><link rel=icon href=no>";
    assert_eq!(targets(&extract_as(html, "text/html", LinksTaken::Pages)), "a b c");
}

#[test]
fn the_first_base_counts_wherever_it_stands() {
    let html = "<a href=a><template><base href=/no/></template><base target=x><base href=/b/><base href=/no/>";
    assert_eq!(targets(&extract(html)), "http://s/b/a");
    assert_eq!(targets(&extract("<base href='http://['><a href=a>")), "a");
    assert_eq!(targets(&extract("<base href=/b/><a href=#x>")), "http://s/b/");
}

#[test]
fn spaces_and_slashes_count_as_the_standard_says() {
    assert_eq!(targets(&extract(r"<a href='a #x'><a href='/\/h/b'>")), "a%20 http://h/b");
}

#[test]
fn links_that_come_to_too_much_are_cut() {
    let links: String = (0..20_000).map(|n| format!("<a href={n}>")).collect();
    let extracted = extract(&format!("<base href=/{}/>{links}", "a".repeat(30_000)));
    assert!(extracted.links.packed().len() < 33 << 20);
    assert_eq!(extracted.problem.unwrap().reason, Reason::TooLarge);
}

#[test]
fn a_query_goes_in_the_encoding_of_the_page() {
    let legacy = |body: &[u8], kind| targets(&extract_as(body, kind, LinksTaken::Everything));
    let html = b"<a href='\xe9?\xe9&amp;x=&#1076;'>";
    assert_eq!(legacy(html, "text/html"), "%C3%A9?%E9&x=%26%231076%3B");
    assert_eq!(legacy(b"p{x:url(a?\xe9)}", "text/css;charset=latin1"), "a?%C3%A9");
    let utf16: Vec<u8> = "\u{feff}<a href=a?é>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(legacy(&utf16, "text/html;charset=gbk"), "a?%C3%A9");
}

#[test]
fn a_target_keeps_its_first_mention_of_each_fragment() {
    let html = "<a href=' a#x\ny é '> One\n<b>t</b>wo </a>\r\n<a href=./a><img alt=Logo></a><a href=a>again</a>";
    let extracted = extract(html);
    assert_eq!(targets(&extracted), "a");
    let mut targets = extracted.links.targets();
    let mentions = targets.next().unwrap().mentions();
    let seen: Vec<_> = mentions.map(|m| (m.fragment, m.line, m.column, m.text)).collect();
    assert_eq!(seen, [(Some("xy%20%C3%A9"), 1, 10, "One two"), (None, 4, 9, "Logo")]);
}

#[test]
fn a_link_to_an_anchor_that_the_page_has_is_not_kept() {
    let html = "<a href=#here><p id=here>";
    assert_eq!(targets(&extract(html)), "");
    assert_eq!(targets(&extract(&format!("{html}<a href=#gone>"))), "p");
    assert_eq!(targets(&extract(&format!("{html}<base href=other>"))), "other");
}

#[test]
fn the_text_of_a_link_is_cut_between_characters() {
    for text in ["é".repeat(300), format!("a{}", "é".repeat(300)), "é \n".repeat(300)] {
        let extracted = extract(&format!("<a href=a> {text}"));
        let mut targets = extracted.links.targets();
        let kept = targets.next().unwrap().mentions().next().unwrap().text;
        assert!(text.replace(" \n", " ").starts_with(kept) && (199..=200).contains(&kept.len()));
    }
}

#[test]
fn a_long_name_is_not_taken_for_its_end() {
    let html =
        "<a data-quite-a-long-href=no><a-custom-element-a href=no><a href href=no><a href=a>";
    assert_eq!(targets(&extract(html)), "p a");
}

#[test]
fn urls_that_cannot_be_requested_are_kept_apart() {
    let long = "x".repeat(40_000);
    let extracted =
        extract(&format!("<a href='http://[x#y'><a href={long}><img src=data:,{long}>"));
    let mut targets = extracted.links.targets();
    assert!(matches!(
        targets.next().unwrap().url,
        TargetUrl::Invalid { written: "http://[x#y", .. }
    ));
    assert!(matches!(targets.next().unwrap().url, TargetUrl::TooLong(_)));
    assert!(matches!(targets.next().unwrap().url, TargetUrl::Resolved(_)));
    assert!(extracted.links.packed().len() < 1000);
}

#[test]
fn anchors_are_ids_and_the_names_of_links() {
    assert_eq!(
        anchors("<p id=a><a name=b><input name=no><svg id=c><a name=no></svg>"),
        ["a", "b", "c"]
    );
    assert_eq!(
        anchors("<template id=a><p id=no></template><template shadowrootmode=open><p id=no>"),
        ["a"]
    );
    assert_eq!(extract("<meta http-equiv=refresh content=0;url=a>").anchors, None);
    assert_eq!(
        anchors("<noscript><meta http-equiv=refresh content=0;url=a></noscript><p id=a>"),
        ["a"]
    );
}

#[test]
fn text_is_what_a_visitor_sees() {
    let text =
        extract("<title>a</title><script>no</script><style>no</style><p>b<template>no</template>")
            .text;
    assert_eq!(str::from_utf8(&text).unwrap().split_whitespace().collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn nested_frames_stop_at_the_limit() {
    let nest = |inner: String, _| {
        format!(
            "<iframe srcdoc=\"{}\"></iframe>",
            inner.replace('&', "&amp;").replace('"', "&quot;")
        )
    };
    assert_eq!(targets(&extract(&(0..4).fold("<img src=a>".into(), nest))), "a");
    let too_deep = extract(&(0..5).fold("<img src=a>".into(), nest));
    assert_eq!(too_deep.problem.unwrap().reason, Reason::TooDeep);
}

/// Well-nested and mis-nested markup whose links the tree builder leaves where they are.
const PIECES: &[&str] = &[
    "<p>",
    "</p>",
    "<div>",
    "é\r\n",
    "\n",
    "&amp;",
    "<",
    "<!--",
    "-->",
    "<script>",
    "</script>",
    "<style>",
    "</style>",
    "<textarea>",
    "</textarea>",
    "<title>",
    "</title>",
    "<xmp>",
    "</xmp>",
    "<iframe>",
    "</iframe>",
    "<template>",
    "</template>",
    "<svg><title/></svg>",
    "<![CDATA[",
    "]]>",
    "<b title='",
    "'>",
    "<img src=@>",
    "<IMG\r\nSRC = \"@\">",
    "<img src='@'/>",
];

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..30).prop_map(|pieces| {
        pieces.iter().enumerate().map(|(n, piece)| piece.replace('@', &format!("u{n}x"))).collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn agrees_with_a_full_tree_builder(html in soup()) {
        let dom = scraper::Html::parse_document(&html);
        let is_template = |node: &scraper::Node| node.as_element().is_some_and(|e| e.name() == "template");
        let expected: Vec<_> = dom.tree.root().descendants()
            .filter(|node| !node.ancestors().any(|ancestor| is_template(ancestor.value())))
            .filter_map(|node| node.value().as_element().filter(|e| e.name() == "img")?.attr("src"))
            .collect();
        prop_assert_eq!(targets(&extract(&html)), expected.join(" "));
    }

    #[test]
    fn positions_point_at_the_url(html in soup(), css in "[ \r\né]{0,6}") {
        let html = format!("<style>{css}p{{x:url(css)}}</style>{html}");
        let links = extract(&html).links;
        let mut targets = links.targets();
        while let Some(target) = targets.next() {
            let (TargetUrl::Resolved(url), mention) = (target.url, target.mentions().next().unwrap()) else { panic!() };
            let line = html.split(if html.contains('\n') { '\n' } else { '\r' }).nth(mention.line as usize - 1).unwrap();
            let rest: String = line.chars().skip(mention.column as usize - 1).collect();
            prop_assert!(rest.trim_start_matches("url(").starts_with(&url["http://s/d/".len()..]), "{rest}");
        }
    }

    #[test]
    fn no_bytes_make_a_reader_panic(
        start in prop::sample::select(&["", "<a href='", "<style>", "<urlset><url><loc>", "<meta http-equiv=refresh content='0"][..]),
        rest in prop::collection::vec(prop_oneof![any::<u8>(), prop::sample::select(&b"<>'\"(){};&#=/\\ url"[..])], 0..80),
    ) {
        let body = [start.as_bytes(), &rest].concat();
        for kind in ["text/html", "application/xhtml+xml", "text/css"] {
            for url in extract_as(&body, kind, LinksTaken::Everything).links.urls() {
                prop_assert!(!url.contains('#'));
            }
        }
        read_sitemap(&body, &"http://s/".parse().unwrap());
    }
}

#[test]
fn link_elements_for_programs_are_api_links() {
    for (attributes, expected) in [
        ("rel=shortlink", LinkKind::Api),
        ("rel='https://api.example/'", LinkKind::Api),
        ("rel=alternate type=application/json", LinkKind::Api),
        ("rel=alternate type=text/xml+oembed", LinkKind::Api),
        ("rel=alternate type=application/feed+json", LinkKind::Reference),
        ("rel=alternate type=application/rss+xml", LinkKind::Reference),
        ("rel=pingback", LinkKind::Endpoint),
    ] {
        let links = extract(&format!("<link {attributes} href=a>")).links;
        assert!(links.targets().next().unwrap().is_only(&[expected]), "{attributes}");
    }
}

#[test]
fn the_outline_has_headings_blocks_and_form_fields() {
    let html = "<title>Site</title><meta name=Robots content='NOINDEX, nofollow'><h1>One <b>two</b></h1>\
        <h1>Other</h1><a href=a>Link <img src=i.png></a>after<input type=password>";
    let Extracted { text, outline, .. } = extract(html);
    let get_text = |bytes: &[u8]| String::from_utf8(bytes.trim_ascii().into()).unwrap();
    let headings =
        [&outline.title, &outline.heading].map(|range| get_text(&text[range.clone().unwrap()]));
    assert_eq!(headings, ["Site", "One two"]);
    assert!(outline.is_unindexed && outline.has_password_field);
    assert!(outline.get_image_sources().eq([b"i.png"]));
    let blocks = outline.split_blocks(&text).map(|(block, is_link)| (get_text(block), is_link));
    let blocks: Vec<_> = blocks.filter(|(block, _)| !block.is_empty()).collect();
    let expected =
        [("Site", false), ("One two", false), ("Other", false), ("Link", true), ("after", false)];
    assert_eq!(blocks, expected.map(|(block, is_link)| (block.to_owned(), is_link)));
}

#[test]
fn a_long_page_url_counts_towards_the_size_of_its_links() {
    let links: String = (0..2000).map(|index| format!("<a href={index}>")).collect();
    let markup = format!("<base href=/>{links}");
    let source = Source::decode(markup.as_bytes(), ContentType::parse("text/html").unwrap(), None);
    let url = format!("http://s/{}", "x".repeat(30_000)).parse().unwrap();
    let extracted = source.extract(&url, Some(LinksTaken::Pages), None);
    assert_eq!(extracted.problem.unwrap().reason, Reason::TooLarge);
}
