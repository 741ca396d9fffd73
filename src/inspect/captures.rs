//! Saves each page's screenshot, text and rendered HTML.

use std::path::PathBuf;

use async_trait::async_trait;

use super::{InspectError, Inspector, Page};
use crate::capture::stem_for;

pub(crate) struct Captures(pub PathBuf);

#[async_trait]
impl Inspector for Captures {
    async fn inspect(&self, page: &Page) -> Result<(), InspectError> {
        let Some(capture) = page.capture().cloned().transpose()? else { return Ok(()) };
        let (folder, stem) = (self.0.clone(), stem_for(page.url()));
        // The browser was handed the response as a 200, also if `accept` let an error status through.
        let status = page.status();
        let saved =
            tokio::task::spawn_blocking(move || capture.write_files(&folder, &stem, status))
                .await?;
        Ok(saved
            .map(drop)
            .map_err(|cause| format!("cannot write to {}: {cause}", self.0.display()))?)
    }

    fn name(&self) -> String {
        "capture".into()
    }

    fn fingerprint(&self) -> String {
        format!("capture {:?}", std::path::absolute(&self.0))
    }
}
