//! Pages that answer 200 for what is not there.

use crate::support::*;

const MENU: &str = "<title>Shop</title><nav>Home Events Tickets Contact Imprint Press Jobs</nav>";

#[tokio::test]
async fn a_page_like_the_one_for_impossible_urls_is_a_warning() {
    let site = serve(|request| match request.target.as_str() {
        "/" => links(["short", "nothing-there#part", "old/page"]),
        "/robots.txt" => status(404),
        "/short" => page(format!("{MENU}<h1>Closed today</h1>")),
        other => page(format!(
            "{MENU}<h1>Sorry</h1>There is nothing at {other}. Request {:?}",
            request.at
        )),
    })
    .await;
    assert_eq!(
        findings(&audit(&site).await),
        ["warning soft_404 /nothing-there", "warning soft_404 /old/page"]
    );
}

#[tokio::test]
async fn each_folder_answers_in_its_own_way() {
    let site = serve(|request| match request.target.as_str() {
        "/" => links(["shop/", "shop/hat", "shop/sold", "blog/old", "blog/moved", "error"]),
        "/shop/hat" | "/blog/new" => page("A fine thing"),
        "/blog/moved" => redirect(302, "new"),
        "/error" => page("Oops"),
        shop if shop.starts_with("/shop/") => page("All our products"),
        blog if blog.starts_with("/blog/") => redirect(302, "/error"),
        _ => status(404),
    })
    .await;
    let report = audit_with(&site.url("/"), |settings| settings.fetch.max_concurrent = 1).await;
    assert_eq!(findings(&report), ["warning soft_404 /blog/old", "warning soft_404 /shop/sold"]);
}

#[tokio::test]
async fn the_home_page_is_never_condemned() {
    let shows_home = serve(|_| links(["/", "/index.html", "/?from=menu", "/removed"])).await;
    assert_eq!(findings(&audit(&shows_home).await), ["warning soft_404 /removed"]);
    let sends_home = serve(|request| {
        if request.target == "/" { links(["index.html", "removed"]) } else { redirect(302, "/") }
    })
    .await;
    assert_eq!(findings(&audit(&sends_home).await), ["warning soft_404 /removed"]);
}

#[tokio::test]
async fn the_shell_of_an_app_proves_nothing() {
    let shell = "<title>App</title><div id=app></div><script>start()</script>";
    let site =
        serve(move |request| if request.target == "/" { links(["route"]) } else { page(shell) })
            .await;
    assert_eq!(audit(&site).await.summary.ok, 2);
}

#[tokio::test]
async fn a_file_that_redirects_home_is_a_warning() {
    let site = site([
        ("/", links(["a.pdf", "old.html"])),
        ("/a.pdf", redirect(301, "/")),
        ("/old.html", redirect(302, "/")),
    ])
    .await;
    assert_eq!(findings(&audit(&site).await), ["warning redirect_to_home /a.pdf"]);
}

#[tokio::test]
async fn a_page_that_sounds_absent_is_held_against_its_own_neighbours() {
    let site = serve(|request| match request.target.as_str() {
        "/" => {
            links(["item?id=1", "item?id=2", "en/shop/sold.php", "en/shop/moved", "en/help/errors"])
        }
        "/item?id=1" => page("A hat"),
        "/en/help/errors" => page("What to do about 404 Not Found"),
        "/en/shop/moved" => redirect(302, "hidden.php"),
        other
            if other.starts_with("/item?")
                || other.starts_with("/en/shop/") && other.ends_with(".php") =>
        {
            page("Product not found")
        }
        _ => status(404),
    })
    .await;
    let expected = [
        "warning soft_404 /en/shop/hidden.php",
        "warning soft_404 /en/shop/sold.php",
        "warning soft_404 /item?id=2",
    ];
    assert_eq!(findings(&audit(&site).await), expected);
}

#[tokio::test]
async fn behind_a_redirect_the_warning_is_the_links() {
    let site = serve(|request| match request.target.as_str() {
        "/" => links(["removed"]),
        folder if folder.ends_with('/') => page("There is no such thing"),
        other => redirect(301, &format!("{other}/")),
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["warning soft_404 /removed"]);
}

#[tokio::test]
async fn a_link_to_the_editor_of_a_missing_page_is_a_warning_unless_a_template_makes_it() {
    let site = serve(|request| {
        let editor = |name: &str, text| format!("<a href='/w?title={name}&action=edit'>{text}</a>");
        let tabs = |name| editor(name, "Edit") + &editor(&format!("Talk:{name}"), "Discussion");
        match request.target.as_str() {
            "/" => page(tabs("Home") + &editor("Elm", "the elm") + "<a href=/Oak>Oak</a>"),
            "/Oak" => page(tabs("Oak")),
            "/w?title=Home&action=edit" | "/w?title=Oak&action=edit" => page("Editing"),
            other if other.starts_with("/w?title=") => page("This page does not exist yet."),
            _ => status(404),
        }
    })
    .await;
    assert_eq!(findings(&audit(&site).await), ["warning soft_404 /w?title=Elm&action=edit"]);
}
