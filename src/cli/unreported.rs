//! Keeps new broken links new until a process has exited with their status.
//!
//! A run's history is committed before the process exits. If it is killed in between, the next audit
//! would find nothing new and pass. So their URLs are first written to a file beside the store, and
//! removing that is the process's last act.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use foldhash::HashSet;
use webtraverser::{Draft, Finding, Report, Verdict};

/// The file of one audit. It has a URL on each line.
pub struct UnreportedLinks(pub PathBuf);

impl UnreportedLinks {
    /// Marks the links in the file as new in `report`, and adds those that are new there.
    pub fn merge_with(&self, report: &mut Report) -> Result<()> {
        let describe = || format!("cannot update {}", self.0.display());
        let earlier = match std::fs::read_to_string(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            result => result.with_context(describe)?,
        };
        let mut urls: HashSet<_> = earlier.lines().collect();
        let is_broken = |finding: &&mut Finding| finding.problem.verdict == Verdict::Broken;
        for Finding { url, new, .. } in report.findings.iter_mut().filter(is_broken) {
            *new |= urls.contains(url.as_str());
            urls.extend(new.then_some(url.as_str()));
        }
        if urls.is_empty() {
            return Ok(());
        }
        self.write_lines(&Vec::from_iter(urls).join("\n")).with_context(describe)
    }

    fn write_lines(&self, text: &str) -> std::io::Result<()> {
        self.0.parent().map(std::fs::create_dir_all).transpose()?;
        let (mut file, draft) = Draft::of(&self.0)?;
        std::io::Write::write_all(&mut file, text.as_bytes())?;
        draft.finish()
    }

    /// If this fails, the next audit only reports the links as new once more.
    pub fn clear(self) {
        std::fs::remove_file(self.0).ok();
    }
}
