//! JSON Lines of requests, each with what differs for it.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::cells::trimmed;
use super::{ListError, line_at};
use crate::check::{Options, Request, typed_data};
use crate::fetch::{FetchSettings, parse_duration, parse_proxy};

/// Keys that are meant to change what is sent, and would not. Any other is the user's own.
const SLIPS: [&str; 8] =
    ["method", "verb", "data", "body", "header", "headers", "option", "options"];

#[derive(Deserialize)]
struct Line {
    url: Value,
    method: Option<String>,
    data: Option<Value>,
    headers: Option<Map<String, Value>>,
    options: Option<Map<String, Value>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

pub(super) fn read(text: &str) -> Result<Vec<Request>, ListError> {
    let entries: Vec<_> = if text.trim_start().starts_with('[') {
        let entries: Vec<&RawValue> = serde_json::from_str(text).map_err(ListError::Json)?;
        entries.into_iter().map(RawValue::get).collect()
    } else {
        let is_entry = |line: &&str| !line.is_empty() && !line.starts_with(['#', '`', '/']);
        text.split(['\n', '\r']).map(trimmed).filter(is_entry).collect()
    };
    let line_of = |entry: &str| line_at(text, entry.as_ptr().addr() - text.as_ptr().addr());
    let read =
        |entry| request(entry).map_err(|cause| ListError::Line { line: line_of(entry), cause });
    entries.into_iter().map(read).collect()
}

fn request(text: &str) -> Result<Request, String> {
    if let Ok(url) = serde_json::from_str::<String>(text) {
        return Ok(Request::new(trimmed(&url)));
    }
    let Line { url, method, data, headers, options, others } = serde_json::from_str(text)
        .map_err(|error| error.to_string().replace(" line 1 column ", " column "))?;
    if let Some(key) = others.keys().find(|key| SLIPS.contains(&&*key.to_lowercase())) {
        return Err(format!("`{key}` is none of url, method, data, headers and options"));
    }
    let mut request = Request::new(trimmed(&plain(&url).unwrap_or_else(|| url.to_string())));
    if let Some(method) = method.as_deref().map(trimmed).filter(|method| !method.is_empty()) {
        // HTTP's grammar also allows `GET.`, for which a server's 501 would count as a broken link.
        let is_word =
            method.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte));
        let parsed = method.to_ascii_uppercase().parse().ok().filter(|_| is_word);
        request = request.method(parsed.ok_or_else(|| format!("`{method}` is no HTTP method"))?);
    }
    match data {
        Some(Value::String(form)) => request = request.body(typed_data(&form)),
        Some(Value::Object(fields)) => request = request.data(pairs(&fields, "data")?),
        Some(_) => return Err("`data` must be an object, or a text such as a=1&b=2".into()),
        None => {}
    }
    if let Some(headers) = headers {
        request = request.headers(header_map(&headers)?);
    }
    if let Some(given) = options {
        let mut options = Options::default();
        for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            set(&mut options, &key.replace('-', "_"), value)
                .map_err(|cause| format!("the option `{key}`: {cause}"))?;
        }
        request = request.options(|own| *own = options);
    }
    let settings = request.overrides().vary(&FetchSettings::default());
    settings.as_ref().and_then(FetchSettings::fault).map_or(Ok(request), |rule| Err(rule.into()))
}

/// No message repeats a value, which may be a secret.
fn set(options: &mut Options, key: &str, value: &Value) -> Result<(), String> {
    let text = || plain(value).ok_or("it must be a text or a number");
    let switch = || value.as_bool().ok_or("it must be true or false");
    match key {
        "timeout" => options.timeout = Some(parse_duration(&text()?)?),
        "max_redirects" => {
            let limit: u8 = text()?.parse().map_err(|_| "it must be from 0 to 255")?;
            options.max_redirects = Some(limit.into());
        }
        "get_fallback" => options.get_fallback = Some(switch()?),
        "compression" => options.compression = Some(switch()?),
        "insecure" => options.insecure = Some(switch()?),
        "accept" => {
            let codes = each(value).map(|codes| plain(codes).unwrap_or_default().parse());
            options.accept =
                Some(codes.collect::<Result<_, _>>().map_err(|error| format!("{error}"))?);
        }
        "user_agent" => options.user_agent = Some(text()?),
        "basic_auth" => {
            let login = text()?;
            let (user, password) =
                login.split_once(':').ok_or("it must look like USER:PASSWORD")?;
            options.basic_auth = Some((user.into(), password.into()));
        }
        "proxy" => options.proxy = Some(parse_proxy(&text()?).map_err(|error| error.to_string())?),
        _ => {
            return Err(
                "there is none of that name; there are timeout, max_redirects, get_fallback, \
                compression, insecure, accept, user_agent, basic_auth and proxy"
                    .into(),
            );
        }
    }
    Ok(())
}

fn header_map(headers: &Map<String, Value>) -> Result<HeaderMap, String> {
    let header = |(name, value): (&str, String)| {
        let header =
            HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        header.ok_or_else(|| {
            format!("`{name}` is no header, or has a value that a header cannot hold")
        })
    };
    pairs(headers, "headers")?.into_iter().map(header).collect()
}

/// A list gives its name once for each of its values.
fn pairs<'a>(fields: &'a Map<String, Value>, what: &str) -> Result<Vec<(&'a str, String)>, String> {
    let values =
        fields.iter().flat_map(|(name, value)| each(value).map(move |value| (name, value)));
    let pair = |(name, value): (&'a String, _)| {
        let text =
            plain(value).ok_or_else(|| format!("`{name}` in `{what}` must be a text or a number"));
        Ok((name.as_str(), text?))
    };
    values.map(pair).collect()
}

fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
