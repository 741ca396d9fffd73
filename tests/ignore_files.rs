//! `.webtraverserignore` and `.lycheeignore`.

use crate::support::*;

fn audit() -> Command {
    let hrefs =
        ["draft/1", "old.pdf", "gone", "#made-by-script", "#typo", "http://[name]/", "flag"];
    Command::new("audit public --base-url site.example --exclude flag$ -f json")
        .file("public/index.html", anchors(hrefs))
}

#[tokio::test]
async fn both_files_add_to_exclude_however_they_are_saved() {
    let ours = "\u{feff}# Not yet written\r\n  /draft/  \r\n\r\n.#made-by\r\n";
    let utf_16 =
        Vec::from_iter("\u{feff}\\.pdf$\r\\[name\\]".encode_utf16().flat_map(u16::to_le_bytes));
    let audit = audit();
    assert_eq!(audit.expect(1).await.urls().len(), 6);
    let finished =
        audit.file(".webtraverserignore", ours).file(".lycheeignore", utf_16).expect(1).await;
    assert_eq!(finished.urls(), ["https://site.example/#typo", "https://site.example/gone"]);
    assert_eq!(finished.json()["fixed"], serde_json::json!([]));
    assert!(finished.err.contains("Patterns to ignore in .lycheeignore: 2."));
}

#[tokio::test]
async fn a_pattern_for_the_site_itself_does_not_pass_the_audit() {
    let finished = audit()
        .file(".lycheeignore", "gone\nhttps://site.example\nsite.example/.+")
        .expect(1)
        .await;
    assert_eq!(finished.urls().len(), 5);
    assert!(finished.err.contains(".lycheeignore, line 2, is not used"));
}

#[tokio::test]
async fn a_bad_pattern_is_named_with_its_line() {
    let audit = audit().file(".webtraverserignore", "# Files\n*.pdf");
    audit
        .expect_error([".webtraverserignore, line 2", "`*.pdf` is not a regular expression"])
        .await;
}
