//! Audits the sample site in `fixtures/site`, from its folder.

use webtraverser::report::{AuditFormat, write_audit};
use webtraverser::{Folder, Store, Traverser};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let store = Store::sqlite(scratch.path().join("store.db")).await?;
    let folder = Folder::new("fixtures/site", Some("https://hall.example/".parse()?));
    let report = Traverser::folder_auditor(folder).store(store).build().await?.audit().await?;
    Ok(write_audit(&mut std::io::stdout(), &report, AuditFormat::Text)?)
}
