//! What `check` sends, and what it makes of the answers.

use std::io::Write;

use serde_json::{Value, json};
use webtraverser::check::{Checked, Method, Request as Entry};
use webtraverser::header::HeaderMap;

use crate::support::*;

/// Each as "method status verdict", in the order of the list.
fn outcomes(mut results: Vec<Checked>) -> Vec<String> {
    results.sort_by_key(|checked| checked.index);
    let line = |Checked { info, .. }: &Checked| {
        format!("{} {} {}", info.method, info.outcome.status.unwrap_or(0), info.outcome.verdict())
    };
    results.iter().map(line).collect()
}

fn header(name: &'static str, value: &str) -> HeaderMap {
    HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())])
}

#[tokio::test]
async fn a_head_that_fails_in_any_way_is_repeated_as_get() {
    let site = serve(|request| match (request.method.as_str(), &request.target[1..]) {
        (_, "fine") | ("GET", "405" | "403" | "500" | "hangs" | "drops") => page("text"),
        (_, "hangs") => page("").after(millis(60_000)),
        (_, "drops") => raw(""),
        (_, code) => status(code.parse().unwrap()),
    })
    .await;
    let urls = ["/fine", "/405", "/403", "/500", "/hangs", "/drops", "/404", "/401"]
        .map(|target| site.url(target));
    let mut expected = vec!["GET 200 ok"; 6];
    expected[0] = "HEAD 200 ok";
    expected.extend(["GET 404 broken", "GET 401 unverified"]);
    assert_eq!(outcomes(check(checker().timeout(millis(1000)), &urls).await), expected);
    assert_eq!(site.asked().iter().filter(|line| line.starts_with("GET")).count(), 7);

    site.take_targets();
    let refused = Command::new(&format!("check {} --no-get-fallback", urls[1])).expect(1).await;
    assert_eq!(refused.out, format!("Failure: {} (405 Method Not Allowed)\n", urls[1]));
    assert_eq!(site.asked(), ["HEAD /405"]);
}

#[tokio::test]
async fn only_a_failure_that_may_pass_gets_a_second_look() {
    let site = serve(|request| match (request.target.as_str(), request.earlier) {
        ("/recovers", 1..) => page(""),
        ("/gone", _) => status(404),
        _ => status(502),
    })
    .await;
    let urls = ["/recovers", "/down", "/gone"].map(|target| site.url(target));
    let results = check(checker().method(Method::GET), urls).await;
    assert_eq!(outcomes(results), ["GET 200 ok", "GET 502 broken", "GET 404 broken"]);
    assert_eq!(site.take_targets(), ["/down", "/down", "/gone", "/recovers", "/recovers"]);
}

#[tokio::test]
async fn what_may_change_something_is_sent_exactly_once_for_each_entry() {
    let site = serve(|request| match request.target.as_str() {
        "/drops" => raw(""),
        "/later" => status(429),
        "/fails" => status(503),
        "/loop" => redirect(307, "/loop"),
        _ => page(""),
    })
    .await;
    let urls =
        ["/twin", "/twin", "/drops", "/later", "/fails", "/loop"].map(|target| site.url(target));
    let command = Command::new(&format!("check {} --delay 0 --parallel 1", urls.join(" ")));
    command.args(["--method", "put", "--data", "a=1&b=x y", "--data", "c=é"]).expect(1).await;
    assert_eq!(
        site.asked(),
        ["PUT /twin", "PUT /twin", "PUT /drops", "PUT /later", "PUT /fails", "PUT /loop"]
    );
    for request in site.requests() {
        assert_eq!(request.body, "a=1&b=x+y&c=%C3%A9");
        assert_eq!(request.headers["content-type"], "application/x-www-form-urlencoded");
    }
    Command::new(&format!("check {} --data a=1", urls[0])).expect_error(["--method POST"]).await;
}

#[tokio::test]
async fn a_redirect_changes_the_method_as_in_a_browser() {
    let site = serve(|request| match request.target[1..].parse() {
        Ok(code) => redirect(code, "/end"),
        Err(_) => page(""),
    })
    .await;
    let cases = [
        ("POST", 302, "GET"),
        ("PUT", 302, "PUT"),
        ("DELETE", 303, "GET"),
        ("POST", 307, "POST"),
        ("HEAD", 303, "HEAD"),
    ];
    for (method, code, then) in cases {
        let builder = checker().method(method.parse().unwrap()).data([("a", "1")]);
        check(builder, [site.url(&format!("/{code}"))]).await;
        let last = site.requests().pop().unwrap();
        let body = if ["GET", "HEAD"].contains(&then) { "" } else { "a=1" };
        assert_eq!((&*last.method, &*last.target, &*last.body), (then, "/end", body));
    }
}

#[tokio::test]
async fn a_url_listed_twice_is_requested_once_and_reported_twice() {
    let site = site([("/a?id=9", page(""))]).await;
    let urls = ["/a?id=9", "/a?id=9#part", "/a?id=9"].map(|target| site.url(target));
    let results = check(checker(), &urls).await;
    let reported = results.iter().map(|checked| (checked.index, checked.request.url()));
    assert!(reported.eq(urls.iter().map(String::as_str).enumerate()));
    assert_eq!(site.asked(), ["HEAD /a?id=9"]);
}

#[tokio::test]
async fn a_result_has_its_info_its_request_and_its_body() {
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(&[b'a'; 5000]).unwrap();
    let end = file("text/plain", zipped.finish().unwrap()).header("Content-Encoding", "gzip");
    let site = site([
        ("/old", redirect(302, "/new").after(millis(100))),
        ("/new", end.after(millis(100))),
    ])
    .await;
    let entry = Entry::new(site.url_as("named", "/old")).method(Method::GET);
    let Checked { request, info, body, .. } = check(checker(), [entry]).await.remove(0);

    assert_eq!(
        (request.url(), request.own_method()),
        (&*site.url_as("named", "/old"), Some(&Method::GET))
    );
    assert_eq!(info.final_url, Some(site.url_as("named", "/new")));
    assert_eq!((info.outcome.status, info.outcome.redirects[0].status), (Some(200), 302));
    assert_eq!(
        (info.content_type.as_deref(), info.size, &body[..]),
        (Some("text/plain"), Some(5000), &[b'a'; 5000][..])
    );
    assert_eq!(info.remote_address, Some(([127, 0, 0, 1], site.port).into()));
    let times = info.times;
    assert!(millis(0) < times.name_lookup && times.name_lookup < times.connect, "{times:?}");
    assert!(
        times.connect + millis(200) <= times.first_byte && times.first_byte <= times.total,
        "{times:?}"
    );
}

#[tokio::test]
async fn an_endless_stream_is_judged_by_its_headers() {
    let site = site([("/radio", file("audio/mpeg", [0; 100]).endless(millis(10)))]).await;
    let results = check(checker().method(Method::GET), [site.url("/radio")]).await;
    assert_eq!(outcomes(results), ["GET 200 ok"]);
}

#[tokio::test]
async fn a_request_overrides_the_settings_for_itself_alone() {
    let site = serve(|request| match request.target.as_str() {
        "/slow" => page("").after(millis(60_000)),
        "/moved" => redirect(302, "/plain"),
        _ => page(""),
    })
    .await;
    let own = Entry::new(site.url("/own"))
        .method(Method::POST)
        .data([("own", "1")])
        .headers(header("x-own", "1"));
    let entries = [
        own.options(|options| options.compression = Some(false)),
        Entry::new(site.url("/moved")).options(|options| options.user_agent = Some("mine".into())),
        Entry::new(site.url("/moved")).options(|options| options.max_redirects = Some(0)),
        Entry::new(site.url("/slow"))
            .method(Method::POST)
            .options(|options| options.timeout = Some(millis(100))),
    ];
    let builder = checker().parallel(1).data([("all", "1")]).headers(header("x-all", "1"));
    let expected = ["POST 200 ok", "HEAD 200 ok", "GET 302 broken", "POST 0 broken"];
    assert_eq!(outcomes(check(builder, entries).await), expected);

    let requests = site.requests();
    let names =
        |request: &Request| ["x-own", "x-all"].map(|name| request.headers.contains_key(name));
    assert_eq!((names(&requests[0]), &*requests[0].body), ([true, false], "own=1"));
    assert_eq!((names(&requests[1]), &*requests[1].body), ([false, true], ""));
    assert_eq!(
        [&requests[0].headers["accept-encoding"], &requests[1].headers["user-agent"]],
        ["identity", "mine"]
    );
    assert!(requests[1].headers["accept-encoding"].contains("gzip"));
}

#[tokio::test]
async fn json_lines_bring_the_same_overrides_and_give_the_same_info() {
    let site = site([("/form", page("done")), ("/closed", status(403))]).await;
    let lines = [
        json!({ "url": site.url("/form"), "method": "post", "data": { "a": [1, "b c"] }, "headers": { "X-Own": "1" } }),
        json!({ "url": site.url("/closed"), "options": { "accept": [403], "basic_auth": "a:b", "timeout": "5s" } }),
    ];
    let command = Command::new("check --requests --format jsonl --delay 0 --parallel 1");
    let out = command.stdin(format!("{}\r\n{}\r\n", lines[0], lines[1])).expect(0).await.out;
    let mut first: Value = serde_json::from_str(out.lines().next().unwrap()).unwrap();
    let times = first.as_object_mut().unwrap().remove("times").unwrap();
    let time = |name: &str| times[name].as_f64().unwrap();
    assert!(
        time("name_lookup") == 0.0
            && 0.0 < time("connect")
            && time("connect") < time("first_byte")
            && time("first_byte") <= time("total")
    );
    let expected = json!({
        "index": 0, "url": site.url("/form"), "method": "POST", "success": true, "verdict": "ok", "status": 200,
        "final_url": site.url("/form"), "redirects": [], "content_type": "text/html; charset=utf-8", "size": 4,
        "remote_address": format!("127.0.0.1:{}", site.port),
    });
    assert_eq!(first, expected);
    let [form, closed] = &site.requests()[..] else { panic!("two requests") };
    assert_eq!(
        [&form.body, &form.headers["x-own"], &closed.headers["authorization"]],
        ["a=1&a=b+c", "1", "Basic YTpi"]
    );
}

#[tokio::test]
async fn json_is_sent_as_it_is_and_a_requests_own_login_wins() {
    let site = site([("/", page(""))]).await;
    let headers = json!({ "Content-Type": "application/json", "Authorization": "Bearer own" });
    let line = json!({ "url": site.url("/"), "method": "POST", "data": "{\"a\": 1}", "headers": headers, "note": 1 });
    Command::new("check --requests --basic-auth a:b")
        .stdin(json!([line]).to_string())
        .expect(0)
        .await;
    let Request { headers, body, .. } = &site.requests()[0];
    assert_eq!(
        [body, &headers["content-type"], &headers["authorization"]],
        ["{\"a\": 1}", "application/json", "Bearer own"]
    );
}

#[tokio::test]
async fn headers_go_to_each_listed_origin_and_no_further() {
    let other = site([("/", page(""))]).await;
    let listed =
        site([("/", redirect(302, "/on")), ("/on", redirect(302, &other.url_as("other", "/")))])
            .await;
    let command =
        Command::new(&format!("check {} -H X-Key:secret --basic-auth a:b", listed.url("/")));
    command.expect(0).await;
    let has_secrets = |request: Request| {
        ["x-key", "authorization"].map(|name| request.headers.contains_key(name))
    };
    assert_eq!(Vec::from_iter(listed.requests().into_iter().map(has_secrets)), [[true; 2]; 2]);
    assert_eq!(Vec::from_iter(other.requests().into_iter().map(has_secrets)), [[false; 2]]);
}

#[tokio::test]
async fn default_method_is_one_get() {
    let site = serve(|request| status(if request.method == "HEAD" { 200 } else { 404 })).await;
    let command = Command::new(&format!("check {}", site.url("/")));
    command.expect(1).await;
    command.args(["--method", "HEAD"]).expect(0).await;
    assert_eq!(site.asked(), ["GET /", "HEAD /"]);
}

#[tokio::test]
async fn credentials_need_named_origin_if_list_has_several() {
    let (named, other) = (serve(|_| page("")).await, serve(|_| page("")).await);
    let urls = [named.url("/"), other.url("/")];
    let command =
        Command::new(&format!("check {} --delay 0 -H Accept-Language:de", urls.join(" ")));
    for credentials in [["-H", "X-Key:secret"], ["-H", "Cookie:a=b"], ["--basic-auth", "a:b"]] {
        command.clone().args(credentials).expect_error(["--credentials-for"]).await;
    }
    let results = check(checker().headers(header("authorization", "secret")), &urls).await;
    assert_eq!(outcomes(results), ["HEAD 0 unverified"; 2]);
    assert!(named.asked().is_empty() && other.asked().is_empty());

    command.expect(0).await;
    let options = ["-H", "X-Key:secret", "--basic-auth", "a:b", "--credentials-for", &urls[0]];
    command.args(options).expect(0).await;
    let get_header_flags = |server: &Server| {
        let headers = server.requests().pop().unwrap().headers;
        assert_eq!(headers["accept-language"], "de");
        ["x-key", "authorization"].map(|name| headers.contains_key(name))
    };
    assert_eq!([&named, &other].map(get_header_flags), [[true; 2], [false; 2]]);
}

#[tokio::test]
async fn the_config_file_sets_how_to_connect_but_keeps_a_sites_secrets_and_report() {
    let site = site([("/", page(""))]).await;
    let config =
        "user_agent = 'file'\nheader = ['X-Key: secret']\noutput = 'report.json'\nparallel = 2";
    let command =
        Command::new(&format!("check {}", site.url("/"))).file("webtraverser.toml", config);
    let out = command.env("WEBTRAVERSER_BASIC_AUTH", "a:b").expect(0).await.out;
    assert_eq!(out, format!("Success: {0} [{0}]\n", site.url("/")));
    let headers = &site.requests()[0].headers;
    assert!(
        headers["user-agent"] == "file"
            && !headers.contains_key("x-key")
            && !headers.contains_key("authorization")
    );
}

#[tokio::test]
async fn a_proxy_gets_its_password_and_is_not_blamed_on_the_urls() {
    let proxy = site([("http://site.test/", page(""))]).await;
    let command =
        |port| Command::new(&format!("check http://site.test/ --proxy me:s3cret@127.0.0.1:{port}"));
    command(proxy.port).expect(0).await;
    assert_eq!(proxy.requests()[0].headers["proxy-authorization"], "Basic bWU6czNjcmV0");

    let (port, _reserved) = closed_port();
    let down = command(port).expect(2).await;
    assert!(
        down.out.contains("(unverified: the proxy did not connect us")
            && !down.out.contains("s3cret")
    );
}

/// The proxy stands in for a public server, so that nothing leaves this machine.
#[tokio::test]
async fn a_listed_url_may_be_private_but_not_where_a_public_one_redirects() {
    let private = site([("/", page(""))]).await;
    let proxy = site([("http://public.invalid/", redirect(302, &private.url("/")))]).await;
    let results =
        check(checker().proxy(proxy.url("").parse().unwrap()), ["http://public.invalid/"]).await;
    let problem = results[0].info.outcome.problem.as_ref().unwrap();
    assert_eq!(problem.reason, webtraverser::Reason::PrivateAddress);
    assert_eq!((proxy.asked().len(), private.asked().len()), (1, 0));
}
