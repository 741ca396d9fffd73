//! Start URLs, as people type them.

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Error, Settings};
use crate::link::{MAX_URL_LENGTH, is_http};

/// Reads a start URL as people type one: `example.org` means `https://example.org/`.
pub fn parse_start_url(text: &str) -> Result<Url, Error> {
    let text = text.trim();
    let refuse = |cause: &dyn ToString| {
        // What stands before an `@` may be a password.
        let url = text.rsplit_once('@').map_or(text.into(), |(_, rest)| format!("…@{rest}"));
        Error::StartUrl { url, cause: cause.to_string() }
    };
    // In `localhost:8080`, what looks like a scheme is the host.
    let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
        let is_port = rest.starts_with(|c: char| c.is_ascii_digit());
        scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+') && !is_port
    });
    if text.starts_with(['.', '/', '~']) {
        return Err(refuse(&"it looks like a path, and only an audit takes a folder"));
    }
    let mut url = Url::parse(&if has_scheme { text.into() } else { format!("https://{text}") })
        .map_err(|cause| refuse(&cause))?;
    url.set_fragment(None);
    match url {
        _ if !is_http(&url) => Err(refuse(&"it must be http or https")),
        _ if url.as_str().len() > MAX_URL_LENGTH => Err(refuse(&"it is over 32 KiB long")),
        _ => Ok(url),
    }
}

/// A password in a start URL would be copied into every link, the store and the report.
pub(super) fn take_password(starts: &mut [Url], settings: &mut Settings) -> Result<(), Error> {
    let has_login = |url: &Url| !url.username().is_empty() || url.password().is_some();
    let Some(first) = starts.iter().find(|url| has_login(url)).cloned() else { return Ok(()) };
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    settings.fetch.basic_auth =
        Some((decode(first.username()), decode(first.password().unwrap_or_default())));
    for url in starts {
        if url.origin() != first.origin() || has_login(url) && url.authority() != first.authority()
        {
            return Err(Error::Setting(
                "a start URL with a password cannot be mixed with other origins or logins",
            ));
        }
        url.set_password(None).and(url.set_username("")).ok();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_url_without_a_scheme_means_https() {
        for (typed, url) in [
            ("example.org", "https://example.org/"),
            (" localhost:8080/a#b", "https://localhost:8080/a"),
            ("example.org/?next=http://x", "https://example.org/?next=http://x"),
            ("[::1]:8080", "https://[::1]:8080/"),
            ("HTTP://example.org", "http://example.org/"),
        ] {
            assert_eq!(parse_start_url(typed).unwrap().as_str(), url);
        }
        for typed in [
            "",
            "ftp://example.org",
            "mailto:a@example.org",
            "two words",
            "./public",
            "http://a:secret@[",
        ] {
            assert!(!parse_start_url(typed).unwrap_err().to_string().contains("secret"), "{typed}");
        }
    }
}
