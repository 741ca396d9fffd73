//! Failures are confirmed while the run goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

on_both_stores!(an_interrupted_audit_has_confirmed_findings_and_its_end_retries_transient_ones);

async fn an_interrupted_audit_has_confirmed_findings_and_its_end_retries_transient_ones(
    store: &TestStore,
) {
    let has_recovered = Arc::new(AtomicBool::new(false));
    let is_healthy = has_recovered.clone();
    let site = serve(move |request| match request.target.as_str() {
        "/" => links(["/gone", "/failing", "/blinking", "/slow"]),
        "/failing" | "/slow" if is_healthy.load(Ordering::SeqCst) => page("Text"),
        "/blinking" if request.earlier > 0 => page("Text"),
        "/failing" => status(501),
        "/slow" => page("Text").after(millis(60_000)),
        _ => status(404),
    })
    .await;
    let auditor = store.auditor(&site).build().await.unwrap();
    let interrupt = async {
        // Each of the three has its first request and its retry, and then the results are stored.
        until(|| site.requests().len() == 8).await;
        while store.store.status(auditor.name()).await.unwrap().unwrap().queue > 1 {
            tokio::time::sleep(millis(10)).await;
        }
        auditor.cancel();
    };
    let (interrupted, ()) = tokio::join!(auditor.audit(), interrupt);
    assert_eq!(
        findings(&interrupted.unwrap()),
        ["broken http_status /failing", "broken http_status /gone"]
    );

    has_recovered.store(true, Ordering::SeqCst);
    site.take_targets();
    assert_eq!(findings(&report(store.auditor(&site)).await), ["broken http_status /gone"]);
    assert_eq!(site.take_targets(), ["/failing", "/slow"]);
}
