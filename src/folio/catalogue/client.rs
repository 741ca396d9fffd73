//! Calls to FOLIO. They have a fetcher of their own, so no tested link can get the token.

use std::fs::File;
use std::io::Seek;
use std::time::Duration;

use foldhash::HashMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{ACCEPT, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use super::login::{LEGACY_LOGIN, LOGIN, TOKEN_HEADER, Token};
use super::reply::{self, Fault, RecordPage};
use crate::fetch::{Access, Content, FetchSettings, Fetcher, Repeat, Request, Response};
use crate::folio::settings::Account;
use crate::folio::{Event, FolioError, Observer, Result, Settings};

/// A list that FOLIO gives in pages.
pub(super) struct Route {
    pub path: &'static str,
    /// That of the array in a page.
    key: &'static str,
}

pub(super) const SOURCE_RECORDS: Route = Route { path: "/source-storage/records", key: "records" };
pub(super) const INSTANCES_BY_ID: Route = Route { path: "/inventory/instances", key: "instances" };
pub(super) const INSTANCES: Route = Route { path: "/instance-storage/instances", key: "instances" };
pub(super) const HOLDINGS: Route =
    Route { path: "/holdings-storage/holdings", key: "holdingsRecords" };
pub(super) const ITEMS: Route = Route { path: "/item-storage/items", key: "items" };

const SEARCH: &str = "/source-storage/stream/marc-record-identifiers";

const TIMEOUT: Duration = Duration::from_secs(120);
const SEARCH_TIMEOUT: Duration = Duration::from_secs(1800);

const MAX_PAGE_SIZE: usize = 256 << 20;

/// The pause before a call's first repeat, which doubles each time.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const REPEATS: u32 = 5;

/// Even if each was counted as a wrong password, they stay below the five that block an account.
const LOGIN_REPEATS: u32 = 2;

/// About as many as the modules' limit on the length of a request line allows.
const MAX_IDS_A_CALL: usize = 80;

pub(super) struct Client {
    fetcher: Fetcher,
    account: Account,
    login_path: &'static str,
    token: Option<Token>,
    ids_a_call: usize,
    tell: Observer,
}

/// With `json` it is a POST.
#[derive(Clone, Copy, Default)]
struct Call<'a> {
    path: &'static str,
    query: &'a [(&'a str, &'a str)],
    json: Option<&'a str>,
    spool: Option<&'a File>,
}

impl Client {
    pub async fn log_in(settings: &Settings, tell: Observer) -> Result<Self> {
        let FetchSettings { proxy, insecure, user_agent, .. } = settings.fetch.clone();
        let mut fetch = FetchSettings { proxy, insecure, user_agent, ..FetchSettings::default() };
        // Only the address that the user gave is ever asked.
        (fetch.timeout, fetch.ignore_robots, fetch.allow_private) = (TIMEOUT, true, true);
        fetch.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/plain, */*"));
        let tenant = settings.account.tenant_id.parse().expect("a tenant's id is fit for a header");
        fetch.headers.insert("x-okapi-tenant", tenant);
        let (fetcher, account) = (Fetcher::without_site(&fetch)?, settings.account.clone());
        let mut client = Self {
            fetcher,
            account,
            login_path: LOGIN,
            token: None,
            ids_a_call: MAX_IDS_A_CALL,
            tell,
        };
        client.renew_token().await?;
        Ok(client)
    }

    /// At most `limit` records. FOLIO's own default is 10.
    pub async fn page(
        &mut self,
        route: &Route,
        query: &[(&str, &str)],
        limit: u64,
    ) -> Result<RecordPage> {
        self.try_page(route, query, limit).await?.map_err(|fault| failure(route.path, fault))
    }

    /// Those of the records that exist.
    pub async fn by_id(&mut self, route: &Route, ids: &[String]) -> Result<HashMap<String, Value>> {
        let (mut wanted, mut found) =
            (Vec::from_iter(ids.iter().map(String::as_str)), HashMap::default());
        wanted.sort_unstable();
        wanted.dedup();
        let mut rest = &wanted[..];
        while !rest.is_empty() {
            let (group, others) = rest.split_at(rest.len().min(self.ids_a_call));
            let query = format!("id==({})", group.join(" or "));
            match self.try_page(route, &[("query", &query)], group.len() as u64).await? {
                Ok(RecordPage { records, .. }) => {
                    found.extend(
                        records
                            .into_iter()
                            .filter_map(|record| Some((record["id"].as_str()?.to_owned(), record))),
                    );
                    rest = others;
                }
                Err(Fault { status: Some(414 | 431), .. }) if group.len() > 1 => {
                    self.ids_a_call = group.len() / 2
                }
                Err(fault) => return Err(failure(route.path, fault)),
            }
        }
        Ok(found)
    }

    /// Finds the instances whose MARC has an 856 with this subfield. `read` gets each reply, in a file.
    pub async fn search<T>(
        &mut self,
        subfield: char,
        read: impl Fn(&File) -> Result<Attempt<T>>,
    ) -> Result<T> {
        // Older systems have other defaults for the flags.
        let search = json!({
            "fieldsSearchExpression": format!("856.{subfield} is 'present'"),
            "suppressFromDiscovery": false,
            "deleted": false,
        });
        let (search, folder) = (search.to_string(), std::env::temp_dir());
        let spool = tempfile::tempfile().map_err(FolioError::file(&folder))?;
        let call =
            Call { path: SEARCH, json: Some(&search), spool: Some(&spool), ..Call::default() };
        self.persist(call, |_| {
            (&spool).rewind().map_err(FolioError::file(&folder))?;
            read(&spool)
        })
        .await?
        .map_err(|fault| failure(SEARCH, fault))
    }

    async fn try_page(
        &mut self,
        route: &Route,
        query: &[(&str, &str)],
        limit: u64,
    ) -> Result<Attempt<RecordPage>> {
        let text = limit.to_string();
        let query = [query, &[("limit", &text)]].concat();
        let call = Call { path: route.path, query: &query, ..Call::default() };
        let mut page = self
            .persist(call, |response| Ok(reply::parse_page(response.body.bytes(), route.key)))
            .await?;
        page.iter_mut().for_each(|page| page.records.truncate(limit as usize));
        Ok(page)
    }

    /// Makes a call until `read` takes its answer, or there is no hope of that.
    async fn persist<T>(
        &mut self,
        call: Call<'_>,
        read: impl Fn(Response) -> Result<Attempt<T>>,
    ) -> Result<Attempt<T>> {
        let (mut repeats, mut was_unauthorized) = (0, false);
        loop {
            if !self.token.as_ref().is_some_and(Token::is_fresh) {
                self.renew_token().await?;
            }
            let attempt = self.send(call).await?.map_or_else(|fault| Ok(Err(fault)), &read)?;
            match attempt {
                Err(Fault { status: Some(401), .. }) if !was_unauthorized => {
                    (self.token, was_unauthorized) = (None, true)
                }
                Err(fault) if fault.may_pass && repeats < REPEATS => {
                    was_unauthorized = false;
                    self.pause(failure(call.path, fault), &mut repeats).await;
                }
                ended => return Ok(ended),
            }
        }
    }

    async fn renew_token(&mut self) -> Result<()> {
        self.token = None;
        let Account { username, password, .. } = &self.account;
        let login = json!({ "username": username, "password": password }).to_string();
        let mut repeats = 0;
        let response = loop {
            let path = self.login_path;
            match self.send(Call { path, json: Some(&login), ..Call::default() }).await? {
                Ok(response) => break response,
                Err(Fault { status: Some(404), .. }) if path == LOGIN => {
                    self.login_path = LEGACY_LOGIN
                }
                Err(Fault { status: Some(401 | 422), cause, .. }) => {
                    return Err(FolioError::LoginRefused { username: username.clone(), cause });
                }
                Err(fault) if fault.may_pass && repeats < LOGIN_REPEATS => {
                    self.pause(failure(path, fault), &mut repeats).await
                }
                Err(fault) => return Err(failure(path, fault)),
            }
        };
        let cause = "its answer has no token; is `okapi_url` the address of FOLIO's API?".into();
        self.token =
            Some(Token::of(&response).ok_or(FolioError::Call { route: self.login_path, cause })?);
        Ok(())
    }

    async fn pause(&self, error: FolioError, repeats: &mut u32) {
        let pause = FIRST_PAUSE * (1 << *repeats);
        *repeats += 1;
        (self.tell)(Event::Retrying { error: &error, pause });
        tokio::time::sleep(pause).await;
    }

    async fn send(&self, Call { path, query, json, spool }: Call<'_>) -> Result<Attempt<Response>> {
        let (mut settings, token) =
            (self.fetcher.settings().clone(), self.token.as_ref().map(|token| &token.value));
        token.and_then(|token| settings.headers.insert(TOKEN_HEADER, token.clone()));
        if spool.is_some() {
            (settings.timeout, settings.compression) = (SEARCH_TIMEOUT, false);
        }
        settings.max_redirects = 0;
        let mut request =
            Request::new(self.url(path, query), &|_| Some(Access::Site), &|_| Some(MAX_PAGE_SIZE))
                .named(true)
                .spooled(spool)
                .repeated(Repeat::WhenStale);
        if let Some(text) = json {
            request = request
                .sending(Method::POST, Some(Content { media_type: "application/json", text }))
                .repeated(Repeat::Never);
        }
        let fetched = self.fetcher.varied(settings)?.get(request).await;
        let token = token.and_then(|token| token.to_str().ok()).unwrap_or_default();
        Ok(reply::success(fetched, &[&self.account.password, token]))
    }

    fn url(&self, path: &str, query: &[(&str, &str)]) -> Url {
        const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
        let mut url = self.account.okapi_url.clone();
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        let pairs = Vec::from_iter(
            query
                .iter()
                .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED))),
        );
        url.set_query(Some(pairs.join("&")).filter(|query| !query.is_empty()).as_deref());
        url
    }
}

/// What came of a call, where the error of an outer `Result` ends the run whatever the caller knows.
pub(super) type Attempt<T> = std::result::Result<T, Fault>;

fn failure(route: &'static str, Fault { status, mut cause, .. }: Fault) -> FolioError {
    // Eureka does not say so itself.
    if status == Some(403) && ![LOGIN, LEGACY_LOGIN].contains(&route) {
        cause += "; the user needs the permissions that the manual lists for this strategy";
    }
    FolioError::Call { route, cause }
}
