//! The public methods that join several layers. They only delegate.

use url::Url;

use crate::audit::{Report, load_latest_report};
use crate::fetch::Folder;
use crate::finalize::Ending;
use crate::notify::{Notifier, NotifyError};
use crate::queue::{Begin, Terms};
use crate::store::{CrawlName, Store, StoreError};
use crate::traverse::{Error, Preset, Summary, Traverser, TraverserBuilder, find_crawl_name};

impl Traverser {
    /// Runs to the end, or until cancelled. It joins an unfinished run, or else begins one.
    pub async fn start(&self) -> Result<Summary, Error> {
        self.traverse().await?.close().await
    }

    /// Like [`start`](Self::start), but leaves the run open until you have taken its results.
    pub async fn traverse(&self) -> Result<Ending, Error> {
        let terms = Terms { fresh: self.settings().fresh, ..self.terms(Begin::Always) };
        Ok(Ending::complete_run(self, &terms).await?.expect("these terms always give a run"))
    }

    /// Keeps handling the queue until cancelled.
    ///
    /// It works on every run that is unfinished or that another process begins, and looks for one
    /// each [`Settings::interval`](crate::Settings::interval). Only a crawl's very first run does it
    /// begin itself.
    pub async fn interval(&self) -> Result<(), Error> {
        let (token, terms) = (self.grace().token(), self.terms(Begin::First));
        while !token.is_cancelled() {
            match Ending::complete_due_run(self, &terms).await? {
                Some(ending) => drop(ending.close().await?),
                None => drop(
                    token.run_until_cancelled(tokio::time::sleep(self.settings().interval)).await,
                ),
            }
        }
        Ok(())
    }

    /// A builder with the defaults of [`Preset::Audit`], for [`audit`](Self::audit).
    pub fn auditor(start_url: impl AsRef<str>) -> TraverserBuilder {
        TraverserBuilder::new(Preset::Audit, [start_url])
    }

    /// The same for a site that is built but not deployed. Its pages are read from the folder,
    /// also those that nothing links to.
    ///
    /// ```no_run
    /// # use webtraverser::{Folder, Traverser};
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let folder = Folder::new("public", Some("https://example.org/".parse()?));
    /// let report = Traverser::folder_auditor(folder).build().await?.audit().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn folder_auditor(folder: Folder) -> TraverserBuilder {
        TraverserBuilder::of_folder(folder)
    }

    /// Runs like [`start`](Self::start), and reports what is not ok and where it is linked from.
    ///
    /// Under [`Preset::Crawl`] that covers pages only: no images, scripts, styles or fragments.
    ///
    /// ```no_run
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), webtraverser::Error> {
    /// let auditor = webtraverser::Traverser::auditor("example.org").build().await?;
    /// for finding in auditor.audit().await?.findings {
    ///     println!("{}: {}", finding.url, finding.problem.message);
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn audit(&self) -> Result<Report, Error> {
        let mut ending = self.traverse().await?;
        let report = ending.report().await?;
        ending.close().await.map(|_| report)
    }
}

impl Store {
    /// The name that a crawl of `start` under `preset` has if it is given none.
    pub async fn find_name(&self, preset: Preset, start: &Url) -> Result<CrawlName, StoreError> {
        find_crawl_name(self, preset, start).await
    }

    /// The report of a crawl's last finished audit, if it has had one. It makes no request.
    pub async fn report(&self, name: &CrawlName) -> Result<Option<Report>, StoreError> {
        load_latest_report(self, name).await
    }
}

impl Notifier {
    /// Posts an audit's new findings and what was fixed, or a change in its health.
    pub async fn of_audit(&self, ending: &Ending, report: &Report) -> Result<(), NotifyError> {
        self.post_notice(&ending.context, Some(report)).await
    }

    /// Posts the records that a crawl found added, changed or removed, or without inspectors the
    /// pages, or a change in its health.
    pub async fn of_crawl(&self, ending: &Ending) -> Result<(), NotifyError> {
        self.post_notice(&ending.context, None).await
    }
}
