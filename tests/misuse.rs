//! Mistakes that people make. Each gets its cause and the way out, and costs nothing.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn few_open_files_make_a_run_slower_and_change_no_verdict() {
    let others = serve(|_| page("").after(millis(100))).await;
    let urls = Vec::from_iter((0..300).map(|host| others.url_as(&format!("h{host}"), "/")));
    let home = site([("/", links(&urls))]).await;
    let audit = Command::new(&format!("audit {}", home.url("/"))).after("ulimit -n 128");
    assert!(audit.expect(0).await.out.contains("301 ok"));
    let check = Command::new("check --parallel 300").after("ulimit -n 128").stdin(urls.join("\n"));
    assert!(check.expect(0).await.err.contains("300 ok"));
}

#[tokio::test]
async fn a_wrong_port_or_scheme_is_told_with_the_way_out() {
    let ((port, _reserved), plain) =
        (closed_port(), serve(|_| raw("HTTP/1.1 400 Bad\r\n\r\n")).await);
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (taken, site) = (silent.local_addr().unwrap(), plain.url("/"));
    for (arguments, words) in [
        (format!("audit http://127.0.0.1:{port}"), ["refused", "its port"]),
        (format!("audit {site} --proxy 127.0.0.1:{port}"), ["the proxy", "--proxy"]),
        (format!("audit {site} --proxy socks5://{taken} --timeout 0.3"), ["the proxy", "--proxy"]),
        (format!("serve --listen {taken}"), ["in use", "--listen"]),
    ] {
        Command::new(&arguments).expect_error(words).await;
    }
}

#[tokio::test]
async fn a_server_that_speaks_no_tls_is_blamed_whether_it_is_the_site_or_the_proxy() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let _server = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
        let mut clients = Vec::new();
        while let Ok((mut client, _)) = listener.accept().await {
            tokio::io::AsyncWriteExt::write_all(&mut client, b"HTTP/1.1 400 Bad\r\n\r\n")
                .await
                .ok();
            clients.push(client);
        }
    }));
    Command::new(&format!("audit {address}")).expect_error(["not speak TLS", "http://"]).await;
    for scheme in ["http", "https"] {
        let check = Command::new(&format!("check {scheme}://{address}/ --proxy https://{address}"));
        assert!(check.expect(2).await.out.contains("unverified: the proxy"), "{scheme}");
    }
}

#[tokio::test]
async fn a_read_only_store_is_read_and_is_as_it_was_afterwards() {
    let audit =
        Command::new("audit public --store kept/s.db").file("public/index.html", anchors(["gone"]));
    let report = audit.expect(1).await.out;
    let set_mode = |name, mode| {
        std::fs::set_permissions(audit.path(name), Permissions::from_mode(mode)).unwrap()
    };
    let unprivileged = |line: &str| audit.then(line).without_privileges();
    for (name, closed, open) in [("kept/s.db", 0o444, 0o644), ("kept", 0o555, 0o755)] {
        set_mode(name, closed);
        assert_eq!(unprivileged("report public --store kept/s.db").expect(0).await.out, report);
        unprivileged("audit public --store kept/s.db").expect_error(["read-only"]).await;
        assert_eq!(audit.path("kept").read_dir().unwrap().count(), 1);
        set_mode(name, open);
    }
    set_mode("kept", 0o555);
    unprivileged("audit public --store kept/new.db").expect_error(["read-only", "--store"]).await;
    set_mode("kept", 0o755);
    assert!(
        unprivileged("audit public --store kept/s.db").expect(1).await.out.starts_with("0 new")
    );
}

#[tokio::test]
async fn a_damaged_store_is_left_alone() {
    let audit = Command::new("audit public --store s.db").file("public/index.html", "");
    audit.expect(0).await;
    let mut bytes = std::fs::read(audit.path("s.db")).unwrap();
    bytes[20_000..].fill(7);
    audit.clone().file("s.db", &bytes).expect_error(["s.db is damaged", "move it away"]).await;
    assert_eq!(std::fs::read(audit.path("s.db")).unwrap(), bytes);
}

#[tokio::test]
async fn a_slip_replaces_no_file_and_passes_not_in_silence() {
    let command = Command::new("check urls.txt -o ./urls.txt")
        .file("urls.txt", "http://a.test/")
        .file("kept.json", "{}");
    command.expect_error(["would replace the list"]).await;
    std::fs::set_permissions(command.path("kept.json"), Permissions::from_mode(0o444)).unwrap();
    command.then("status -o kept.json").expect_error(["kept.json", "read-only"]).await;
    assert_eq!([command.read("urls.txt"), command.read("kept.json")], ["http://a.test/", "{}"]);

    let status = command.then("status --store typo.db").env("WEBTRAVERSER_STOR", "s.db");
    let told = status.expect(0).await.err;
    assert!(
        told.contains("WEBTRAVERSER_STOR is no option") && told.contains("no store at typo.db"),
        "{told}"
    );
}

#[tokio::test]
async fn a_mistyped_path_or_extension_is_named_before_anything_is_stored() {
    for (arguments, expected) in [
        ("audit docs/index.md", "is a file"),
        ("crawl list.txt", "is a file"),
        // No name server is asked for a label of this length.
        (&format!("audit {}", "x".repeat(64)), "no directory here"),
        ("audit http://127.0.0.1:9/ -o report.htlm", ".htlm"),
    ] {
        let command = Command::new(&format!("{arguments} --store crawls.db")).file("list.txt", "");
        std::fs::create_dir(command.path("docs")).unwrap();
        std::fs::write(command.path("docs/index.md"), "").unwrap();
        command.expect_error([expected]).await;
        assert!(!command.path("crawls.db").exists(), "{arguments}");
    }
}

#[tokio::test]
async fn a_file_in_latin_1_is_refused_with_its_line() {
    for (name, content) in [
        ("webtraverser.toml", &b"# Links\nexclude = ['l\xf6schen']"[..]),
        (".webtraverserignore", b"# Links\nl\xf6schen"),
        ("jar.txt", b"# Cookies\n127.0.0.1\tFALSE\t/\tFALSE\t0\tuser\tJ\xf6rg"),
    ] {
        let command =
            Command::new("audit http://127.0.0.1:9/ --cookie-jar jar.txt").file("jar.txt", "");
        command.file(name, content).expect_error([name, "line 2 is not valid UTF-8"]).await;
    }
}
