//! A folder with a finding of each kind, in its second audit.

use super::{Command, redirect, site, status};

/// The text of a link, which is markup, a formula or a command in one format or another.
pub const HOSTILE: &str = "=1+1 </script><img src=x>]]> `[a](b)` {0} @all \x1b[2J";

/// Audits it twice, and gives a command in its folder that writes the last report.
pub async fn audited_hall(options: &str) -> Command {
    let others = site([
        ("http://tickets.example/hall", redirect(301, "/venues")),
        ("http://tickets.example/venues", redirect(302, "/venues/hall")),
        ("http://tickets.example/venues/hall", status(200)),
        ("http://social.example/hall", status(403)),
    ])
    .await;
    let page = |body: &str| format!("<link rel=author href=office@hall.example>\n{body}");
    let home = "<a href=http://tickets.example/hall>Tickets</a>\n<a href=http://social.example/hall>Follow us</a>\n";
    let hostile = HOSTILE.replace('<', "&lt;");
    let mut audit = Command::new("audit public --base-url https://hall.example --allow-private")
        .args(["--proxy", &others.url("")])
        .file("public/index.html", page(&format!("{home}<a href=old.html>Old</a>")))
        .file(
            "public/café.html",
            page("<h2 id=appetite>Menu</h2> <img src=Terrace.jpg alt=Terrace>"),
        )
        .file("public/terrace.jpg", "")
        .file("public/guests.html", page(&format!("<a href='http://[\"<b>'>{hostile}</a>")));
    for month in ["april", "may", "june", "july"] {
        audit =
            audit.file(&format!("public/{month}.html"), page("<a href=./archive#all>Archive</a>"));
    }
    audit.expect(1).await;
    let mended = page(&format!("{home}<a href=café#apetite>Food</a>"));
    audit.clone().file("public/index.html", mended).expect(1).await;
    audit.then(&format!("report hall.example {options}"))
}
