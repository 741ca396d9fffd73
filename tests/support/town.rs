//! A site large enough to be stopped half way, with every kind of finding spread over it.

use std::time::Duration;

use super::{Reply, Request, Server, anchors, page, redirect, serve, status};

/// Pages `/0` up to `pages`, in a tree. Each takes `pause` to answer.
pub async fn town(pages: usize, pause: Duration) -> Server {
    serve(move |request| town_page(request, pages).after(pause)).await
}

fn town_page(request: &Request, pages: usize) -> Reply {
    let number = match request.target[1..].split_once('-') {
        Some(("moved", number)) => return redirect(301, &format!("/new-{number}")),
        Some(("new", _)) => return page(""),
        _ if request.target == "/" => 0,
        _ => match request.target[1..].parse() {
            Ok(number) => number,
            Err(_) => return status(404),
        },
    };
    let children = (number * 6 + 1..=number * 6 + 6).filter(|&child| child < pages);
    let mut hrefs: Vec<_> = children.map(|child| format!("/{child}#here")).collect();
    hrefs.push(match number % 40 {
        10 => format!("/gone-{}", number % 3),
        20 => format!("/{}#nowhere", number / 2),
        30 => format!("/moved-{number}"),
        _ => "/".into(),
    });
    let words: String = number.to_string().bytes().map(|digit| char::from(digit + 49)).collect();
    page(format!("<p id=here>{words}</p>{}", anchors(hrefs)))
}
