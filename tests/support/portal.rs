//! The portal in `fixtures/portal`, with its endless calendar.

use super::{Editable, Reply, Request, editable_with, page, status};

fn source(file: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/portal/{file}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub async fn portal() -> Editable {
    let site = editable_with(calendar).await;
    site.set("/", page(source("index.html")));
    for name in
        ["page-2", "talks", "events/harbour", "events/jazz", "events/pottery", "events/tides"]
    {
        site.set(&format!("/{name}.html"), page(source(&format!("{name}.html"))));
    }
    site
}

/// One of its pages, with each of these changes.
pub fn edited<const N: usize>(file: &str, changes: [(&str, &str); N]) -> Reply {
    page(changes.iter().fold(source(file), |html, (old, new)| {
        assert!(html.contains(old), "{old} in {file}");
        html.replace(old, new)
    }))
}

fn calendar(request: &Request) -> Reply {
    let month =
        request.target.strip_prefix("/calendar?month=").and_then(|month| month.split_once('-'));
    let Some((year, month)) = month else { return status(404) };
    let months = year.parse::<u32>().unwrap() * 12 + month.parse::<u32>().unwrap() - 1;
    let [previous, month, next] = [months - 1, months, months + 1]
        .map(|months| format!("{}-{:02}", months / 12, months % 12 + 1));
    edited("calendar.html", [("{previous}", &previous), ("{month}", &month), ("{next}", &next)])
}
