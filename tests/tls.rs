//! HTTPS and HTTP/2, with certificates from an authority of the test's own.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::support::*;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// Serves `html` at `/`, over HTTP/2 only, and returns the port.
    pub async fn serve(&self, host: &str, last_year: i32, html: String) -> u16 {
        let mut params = CertificateParams::new([host.into()]).unwrap();
        params.not_after = rcgen::date_time_ymd(last_year, 12, 31);
        let key = KeyPair::generate().unwrap();
        let chain = vec![params.signed_by(&key, &self.0).unwrap().der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap();
        config.alpn_protocols = vec![b"h2".into()];
        let acceptor = TlsAcceptor::from(Arc::new(config));
        listen(move |stream| {
            let (acceptor, html) = (acceptor.clone(), html.clone());
            let answer = move |request: hyper::Request<_>| {
                let status = if request.uri().path() == "/" { 200 } else { 404 };
                let response =
                    hyper::Response::builder().status(status).header("content-type", "text/html");
                std::future::ready(Ok::<_, Infallible>(response.body(html.clone()).unwrap()))
            };
            async move {
                let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
                hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                    .serve_connection(stream, service_fn(answer))
                    .await
                    .ok()
            }
        })
        .await
    }
}

async fn listen<F: Future<Output = Option<()>> + Send + 'static>(
    converse: impl Fn(TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(converse(stream));
        }
    });
    port
}

/// Only where the trusted roots are files can a test add one.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_fault_of_a_certificate_is_named_and_mixed_content_is_a_warning() {
    let (trusted, unknown) = (Authority::new("trusted"), Authority::new("unknown"));
    let plain = site([("/i.png", file("image/png", "")), ("/page", page(""))]).await;
    let html = format!(
        "<img src={}>{}",
        plain.url_as("plain", "/i.png"),
        anchors([
            plain.url_as("plain", "/page"),
            format!("https://a.localhost:{}/", trusted.serve("a.localhost", 2001, "".into()).await),
            format!(
                "https://b.localhost:{}/",
                trusted.serve("other.localhost", 3000, "".into()).await
            ),
            format!("https://c.localhost:{}/", unknown.serve("c.localhost", 3000, "".into()).await),
        ])
    );
    let port = trusted.serve("localhost", 3000, html).await;
    let command = Command::new(&format!("audit localhost:{port} -f json"))
        .file("ca.pem", trusted.0.pem())
        .env("SSL_CERT_FILE", "ca.pem");
    let report = command.expect(1).await.json();
    let findings = report["findings"].as_array().unwrap().iter();
    let causes: Vec<_> =
        findings.map(|finding| format!("{} {}", finding["reason"], finding["message"])).collect();
    let expected = [
        r#""mixed_content" "an https page loads it over http, which browsers block or upgrade""#,
        r#""tls" "the certificate has expired""#,
        r#""tls" "the certificate is for another host name""#,
        r#""tls" "the certificate is self-signed, or its chain leads to no trusted authority""#,
    ];
    assert_eq!(causes, expected);
}

#[tokio::test]
async fn insecure_takes_any_certificate_also_through_a_proxy() {
    let port = Authority::new("unknown").serve("site.test", 3000, anchors(["gone"])).await;
    let proxy = listen(move |client| async move {
        let mut lines = BufReader::new(client).lines();
        assert_eq!(lines.next_line().await.ok()??, "CONNECT site.test:443 HTTP/1.1");
        while !lines.next_line().await.ok()??.is_empty() {}
        let (mut client, mut server) =
            (lines.into_inner(), TcpStream::connect(("127.0.0.1", port)).await.ok()?);
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await.ok().map(drop)
    })
    .await;
    let command = Command::new(&format!("audit site.test --proxy 127.0.0.1:{proxy}"));
    command.expect_error(["certificate"]).await;
    assert!(
        command.args(["--insecure"]).expect(1).await.out.contains("BROKEN https://site.test/gone")
    );
}
