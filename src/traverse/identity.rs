//! The settings by which a site may tell two visitors apart, and so answer them differently.

use crate::fetch::FetchSettings;
use crate::link::digest;

/// The environment variables that choose a proxy where the settings name none.
const PROXY_VARIABLES: [&str; 8] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "all_proxy",
    "https_proxy",
    "http_proxy",
    "no_proxy",
];

/// A digest of the header values, the password, the cookies and the proxy in `settings`.
///
/// The cookie file is read anew, as it is for each run. If that fails, the run itself reports it.
pub(super) fn compute_identity(settings: &FetchSettings) -> u64 {
    let FetchSettings { headers, basic_auth, cookie_jar, proxy, user_agent, .. } = settings;
    let mut headers: Vec<_> =
        headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
    headers.sort_unstable();
    let cookies = cookie_jar.as_ref().map(|path| std::fs::read(path).ok().map(digest));
    let proxy = match proxy {
        Some(url) => vec![Some(url.as_str().into())],
        None => PROXY_VARIABLES.map(std::env::var_os).into(),
    };
    digest(format!("{:?}", (headers, basic_auth, cookies, proxy, user_agent)))
}
