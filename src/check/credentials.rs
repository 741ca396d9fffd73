//! Decides which URLs of a list get the checker's password and secret headers.

use url::{Origin, Url};

use super::{CheckError, Request};
use crate::fetch::{FetchError, Fetcher, get_trusted_origins, remove_credentials};

/// Exists only for a checker that has credentials.
pub(super) struct CredentialScope {
    /// The origins that the user named. If there is none, a list must have only one origin.
    origins: Vec<Origin>,
    /// For all other origins.
    anonymous_fetcher: Fetcher,
}

impl CredentialScope {
    /// `None` if the settings of `fetcher` have no credentials.
    pub fn new(fetcher: &Fetcher, urls: &[Url]) -> Result<Option<Self>, FetchError> {
        let Some(settings) = remove_credentials(fetcher.settings()) else { return Ok(None) };
        let origins = urls.iter().flat_map(get_trusted_origins).collect();
        Ok(Some(Self { origins, anonymous_fetcher: fetcher.varied(settings)? }))
    }

    /// Fails if no origin is named and `requests` have more than one.
    pub fn validate_requests<'a>(
        &self,
        requests: impl IntoIterator<Item = &'a Request>,
    ) -> Result<(), CheckError> {
        if !self.origins.is_empty() {
            return Ok(());
        }
        let mut origins = requests.into_iter().flat_map(Request::target).map(|url| url.origin());
        let Some(first) = origins.next() else { return Ok(()) };
        origins.find(|origin| *origin != first).map_or(Ok(()), |second| {
            let origins = [first, second].map(|origin| origin.ascii_serialization());
            Err(CheckError::AmbiguousCredentials { origins })
        })
    }

    /// The fetcher without credentials, unless `url` may have them.
    pub fn get_anonymous_fetcher(&self, url: &Url) -> Option<&Fetcher> {
        let is_trusted = self.origins.is_empty() || self.origins.contains(&url.origin());
        (!is_trusted).then_some(&self.anonymous_fetcher)
    }
}
