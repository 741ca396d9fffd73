//! Takes the place of `chromium` in a build without the `browser` feature, where asking for one is an error.

use std::path::PathBuf;

use super::{BrowserSettings, Capture, CaptureError, Order, Result};

pub(crate) struct Browser;

impl Browser {
    pub fn new(_: BrowserSettings) -> Self {
        Self
    }

    pub fn program(&self) -> Result<PathBuf> {
        Err(CaptureError::NotBuilt)
    }

    pub async fn carry_out(&self, _: &Order<'_>) -> Result<Capture> {
        Err(CaptureError::NotBuilt)
    }

    pub async fn close(&self) {}
}
