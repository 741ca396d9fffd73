//! What a finding says about how to mend it.

use webtraverser::Report;

use crate::support::*;

fn suggestions(report: &Report, origin: &str) -> Vec<String> {
    let line = |finding: &webtraverser::Finding| {
        format!("{} {}", finding.url, finding.suggestion.as_deref().unwrap_or("-"))
            .replace(origin, "")
    };
    report.findings.iter().map(line).collect()
}

on_both_stores!(a_fix_is_suggested_where_there_is_a_good_one);

async fn a_fix_is_suggested_where_there_is_a_good_one(store: &TestStore) {
    let hrefs = "menu#apetite carte#Über menu#dessert Menu meny?x a/b/menu.html gone old \
        office@hall.example www.hall.example/a";
    let site = editable([
        ("/", links(hrefs.split(' '))),
        ("/menu", page("<p id=appetite><p id=über><p id=drinks>")),
        ("/carte", redirect(302, "/menu")),
        ("/old", redirect(308, "/carte")),
    ])
    .await;
    let expected = [
        "/Menu /menu",
        "/a/b/menu.html -",
        "/carte#%C3%9Cber /carte#%C3%BCber",
        "/gone -",
        "/menu#apetite /menu#appetite",
        "/menu#dessert -",
        "/meny?x -",
        "/office@hall.example mailto:office@hall.example",
        "/old /carte",
        "/www.hall.example/a https://www.hall.example/a",
    ];
    // The second audit downloads nothing, and has it all from the store.
    for _ in 0..2 {
        assert_eq!(suggestions(&report(store.auditor(&site)).await, &site.url("")), expected);
    }
}

#[tokio::test]
async fn a_referrer_has_its_element_and_its_href_as_written() {
    let html = "<a href=' ./a/../one?x=1&amp;y=ä#é z '>One</a><IMG SRC=/two#part srcset='three 2x'>\
        <blockquote style='background: url(four)'><video poster=five></video><link rel=stylesheet href=s.css>";
    let home = page(html).header("Refresh", "5; url=six");
    let site = site([("/", home), ("/s.css", file("text/css", "@import '../seven';"))]).await;
    let written = audit(&site).await.findings.into_iter().map(|mut finding| {
        let link = finding.referrers.remove(0);
        format!("{} {}", link.element.as_deref().unwrap_or("-"), link.href.unwrap())
    });
    assert_eq!(
        Vec::from_iter(written),
        [
            "video five",
            "style four",
            "a ./a/../one?x=1&y=ä#é z",
            "- ../seven",
            "- six",
            "img three",
            "img /two#part"
        ]
    );
}

#[tokio::test]
async fn a_template_fault_is_named_as_one_and_other_faults_list_their_pages() {
    let site = hub(29, |request| {
        let number: usize = request.target[1..].parse().unwrap();
        let own = if number <= 22 {
            format!("<a href=gone#{number}>see {number}</a>")
        } else {
            "".into()
        };
        let other = if number == 1 { "<img src=/icon.png alt=Logo>" } else { "" };
        page(format!("{own}{other}<link rel=icon href=/icon.png>"))
    })
    .await;
    let audit = Command::new(&format!("audit {}", site.url("/")));
    let text = audit.expect(1).await.out;
    assert!(text.contains("; a template fault, on 29 of 30 pages, in <link>:\n"), "{text}");
    assert!(
        text.contains("; linked from 22 pages:\n    as gone in /1:1:9 \"see 1\", /10:1:9"),
        "{text}"
    );
    assert!(
        !text.contains("Logo")
            && text.contains("and 2 more\n")
            && text.contains("and 28 more\n")
            && text.lines().count() < 18
    );
    let log = audit.clone().args(["-f", "sarif"]).expect(1).await.json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!(
        (results.len(), results[22]["relatedLocations"].as_array().unwrap().len()),
        (22 + 1, 9)
    );
    let all = audit.args(["-v"]).expect(1).await.out;
    assert_eq!(all.lines().filter(|line| line.starts_with("    http")).count(), 22 + 29);
}
