//! The user's headers, password and cookies, and who may see them.

use std::sync::{Arc, Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use cookie_store::{CookieStore, RawCookie};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use url::{Origin, Url};

use super::{FetchError, FetchSettings, cookie_file};

/// What one request has to go by on its way through redirects.
pub(super) struct Chain<'a> {
    /// The URL at its start, if the user has named that.
    pub listed: Option<&'a Url>,
    /// Those set by its hops so far.
    pub cookies: CookieStore,
}

pub(super) struct Credentials {
    /// The origins that the user named, and their https twins.
    trusted: Vec<Origin>,
    headers: HeaderMap,
    /// Kept up to date through the run, since sites renew their session cookies.
    jar: Option<Arc<Mutex<CookieStore>>>,
}

impl Credentials {
    pub fn new(settings: &FetchSettings, starts: &[Url]) -> Result<Self, FetchError> {
        let jar = settings.cookie_jar.as_ref().map(|path| {
            let file_error = |cause| FetchError::CookieFile { path: path.clone(), cause };
            let file = std::fs::read(path).map_err(file_error)?;
            let text = crate::decode_text(&file)
                .map_err(|cause| file_error(std::io::Error::other(cause)))?;
            cookie_file::parse(&text)
                .map_err(|line| FetchError::CookieLine { path: path.clone(), line })
        });
        let (trusted, jar) =
            (starts.iter().flat_map(get_trusted_origins).collect(), jar.transpose()?);
        Ok(Self {
            trusted,
            headers: headers_of(settings),
            jar: jar.map(|jar| Arc::new(jar.into())),
        })
    }

    /// The headers and password of other settings, with the same cookies.
    pub fn varied(&self, settings: &FetchSettings) -> Self {
        Self { trusted: self.trusted.clone(), headers: headers_of(settings), jar: self.jar.clone() }
    }

    /// The headers for one hop.
    pub fn headers_for(&self, url: &Url, chain: &mut Chain<'_>) -> HeaderMap {
        let is_due = !self.headers.is_empty() && self.trusts(url, chain);
        let mut headers = if is_due { self.headers.clone() } else { HeaderMap::new() };
        let mut cookies: Vec<_> = self.with_jar(url, chain, |jar| {
            jar.get_request_values(url)
                .map(|(name, value)| format!("{name}={value}").into_bytes())
                .collect()
        });
        if !cookies.is_empty() {
            cookies.extend(
                headers.get_all(header::COOKIE).iter().map(|given| given.as_bytes().into()),
            );
            if let Ok(value) = HeaderValue::from_bytes(&cookies.join(&b"; "[..])) {
                headers.insert(header::COOKIE, value);
            }
        }
        headers
    }

    pub fn keep_cookies(&self, url: &Url, headers: &HeaderMap, chain: &mut Chain<'_>) {
        let values = headers.get_all(header::SET_COOKIE).iter();
        let cookies = values.filter_map(|value| {
            RawCookie::parse(String::from_utf8_lossy(value.as_bytes()).into_owned()).ok()
        });
        self.with_jar(url, chain, |jar| jar.store_response_cookies(cookies, url));
    }

    fn trusts(&self, url: &Url, chain: &Chain<'_>) -> bool {
        let origin = url.origin();
        self.trusted.contains(&origin)
            || chain.listed.is_some_and(|url| get_trusted_origins(url).contains(&origin))
    }

    fn with_jar<T>(
        &self,
        url: &Url,
        chain: &mut Chain<'_>,
        action: impl FnOnce(&mut CookieStore) -> T,
    ) -> T {
        match self.jar.as_ref().filter(|_| self.trusts(url, chain)) {
            Some(jar) => action(&mut jar.lock().unwrap_or_else(PoisonError::into_inner)),
            None => action(&mut chain.cookies),
        }
    }
}

/// The origins to which requests carry credentials: cookies, a password or a header that may be a token.
pub(crate) fn get_credential_origins(settings: &FetchSettings, starts: &[Url]) -> Vec<Origin> {
    let has_credentials = settings.cookie_jar.is_some()
        || settings.basic_auth.is_some()
        || !settings.headers.keys().all(is_public_header);
    starts.iter().filter(|_| has_credentials).flat_map(get_trusted_origins).collect()
}

/// `settings` without the password and the headers that may be tokens. `None` if it has neither.
///
/// The cookie file stays, since each of its cookies names its own domain.
pub(crate) fn remove_credentials(settings: &FetchSettings) -> Option<FetchSettings> {
    let headers = settings.headers.iter().filter(|(name, _)| is_public_header(name));
    let headers = HeaderMap::from_iter(headers.map(|(name, value)| (name.clone(), value.clone())));
    (settings.basic_auth.is_some() || headers.len() < settings.headers.len())
        .then(|| FetchSettings { headers, basic_auth: None, ..settings.clone() })
}

/// Whether the header `name` is known to hold no secret. Any other may be a token.
fn is_public_header(name: &HeaderName) -> bool {
    const PREFIXES: [&str; 5] = ["accept", "content-", "if-", "sec-ch-", "sec-fetch-"];
    const NAMES: [&str; 11] = [
        "cache-control",
        "connection",
        "dnt",
        "from",
        "origin",
        "pragma",
        "range",
        "referer",
        "upgrade-insecure-requests",
        "user-agent",
        "x-requested-with",
    ];
    PREFIXES.iter().any(|prefix| name.as_str().starts_with(prefix))
        || NAMES.contains(&name.as_str())
}

fn headers_of(settings: &FetchSettings) -> HeaderMap {
    let mut headers = settings.headers.clone();
    if let Some((user, password)) = &settings.basic_auth {
        let value = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        headers.insert(header::AUTHORIZATION, value.parse().expect("Base64 is fit for a header"));
    }
    headers.values_mut().for_each(|value| value.set_sensitive(true));
    headers
}

/// The origins that naming `url` covers: its own, and the same host over https.
pub(crate) fn get_trusted_origins(url: &Url) -> [Origin; 2] {
    let mut twin = url.clone();
    twin.set_scheme("https").ok();
    [url.origin(), twin.origin()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gets_password(start: &str, url: &str) -> bool {
        let settings =
            FetchSettings { basic_auth: Some(("a".into(), "b".into())), ..Default::default() };
        let credentials = Credentials::new(&settings, &[start.parse().unwrap()]).unwrap();
        let mut chain = Chain { listed: None, cookies: CookieStore::default() };
        !credentials.headers_for(&url.parse().unwrap(), &mut chain).is_empty()
    }

    #[test]
    fn only_the_named_origin_and_its_https_twin_are_trusted() {
        assert!(gets_password("http://site.test/a", "http://site.test/b"));
        assert!(gets_password("http://site.test/", "https://site.test/"));
        assert!(!gets_password("https://site.test/", "http://site.test/"));
        assert!(!gets_password("http://site.test/", "http://site.test:8080/"));
        assert!(!gets_password("http://site.test/", "http://www.site.test/"));
    }
}
