//! A strict stand-in for FOLIO's gateway, its login and the modules that hold records.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use webtraverser::url::form_urlencoded;

use super::{Command, Reply, Request, Server, file, serve};

pub const PASSWORD: &str = "s3cret \"%é";
const HEADER: &str = "instance_hrid,url,status_code,insecure_url,permanent_redirect";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Gateway {
    #[default]
    Okapi,
    Eureka,
    /// These two have only the legacy login.
    OldOkapi,
    OldEureka,
}

/// May answer a request in FOLIO's place.
pub type Mishap = Box<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
pub struct Catalogue {
    pub marc: Vec<Value>,
    pub instances: Vec<Value>,
    pub holdings: Vec<Value>,
    pub items: Vec<Value>,
    pub gateway: Gateway,
    /// A token ends after this many calls, without notice.
    pub calls_a_token: Option<usize>,
    /// Or after this time, as its cookie says.
    pub token_life: Option<Duration>,
    pub longest_target: Option<usize>,
    pub mishap: Option<Mishap>,
}

pub fn id(number: usize) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

/// A record of any kind in Inventory, whose HRID is `in` and its number.
pub fn holding(number: usize, urls: &[&str]) -> Value {
    let access = Vec::from_iter(urls.iter().map(|url| json!({ "uri": url })));
    json!({ "id": id(number), "hrid": format!("in{number}"), "electronicAccess": access })
}

pub fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

impl Catalogue {
    /// A title for each URL.
    pub fn of(urls: impl IntoIterator<Item = String>) -> Self {
        let mut catalogue = Self::default();
        for url in urls {
            catalogue.add(&[&[("u", &url)]]);
        }
        catalogue
    }

    /// Adds a title with these 856 fields. Returns its MARC record and its instance.
    pub fn add(&mut self, fields: &[&[(&str, &str)]]) -> [&mut Value; 2] {
        let number = self.marc.len();
        let field = |subfields: &&[(&str, &str)]| {
            let subfields =
                Vec::from_iter(subfields.iter().map(|&(code, text)| json!({ code: text })));
            json!({ "856": { "ind1": "4", "ind2": "0", "subfields": subfields } })
        };
        let all =
            Vec::from_iter([json!({ "001": "x" })].into_iter().chain(fields.iter().map(field)));
        let urls = fields.iter().copied().flatten().filter(|(code, _)| *code == "u");
        let marc = json!({
            "id": id(number), "state": "ACTUAL", "deleted": false,
            "parsedRecord": { "content": { "leader": "00310nam a2200085 i 4500", "fields": all } },
            "externalIdsHolder": { "instanceId": id(number), "instanceHrid": format!("in{number}") },
        });
        let instance = holding(number, &Vec::from_iter(urls.map(|(_, url)| *url)));
        [self.marc.push_mut(marc), self.instances.push_mut(instance)]
    }

    pub fn unless(
        self,
        mishap: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        Self { mishap: Some(Box::new(mishap)), ..self }
    }

    pub async fn start(self) -> Folio {
        let desk = Arc::new(Desk {
            catalogue: self,
            tokens: Mutex::default(),
            refusals: Mutex::default(),
        });
        let served = desk.clone();
        Folio { server: serve(move |request| served.answer(request)).await, desk }
    }
}

pub struct Folio {
    pub server: Server,
    desk: Arc<Desk>,
}

impl Folio {
    /// `folio` with a properties file, in which `changes` take the place of the usual values.
    pub fn command(&self, strategy: &str, changes: &[(&str, &str)]) -> Command {
        Command::new("folio -c p --allow-private").file("p", self.properties(strategy, changes))
    }

    pub fn properties(&self, strategy: &str, changes: &[(&str, &str)]) -> String {
        let usual = format!(
            "[Folio]\nokapi_url = {}\ntenant_id = diku\nusername = bot\npassword = {}\n\
             strategy = {strategy}Strategy\nquery_limit = 25\nbatch_limit = 50\n#exclude_subfield =\n\
             [WebTester]\ndefault_crawl_delay = 0\nmax_crawl_delay = 1\nrequest_timeout = 10\n\
             allow_list =\nblock_list =\n[Logging]\nlog_file = log",
            self.server.url("/okapi/"),
            PASSWORD.replace('%', "%%")
        );
        let change = |line: &str| match changes
            .iter()
            .find(|(key, _)| line.trim_start_matches('#').starts_with(key))
        {
            Some((key, value)) => format!("{key} = {value}\n"),
            None => format!("{line}\n"),
        };
        usual.lines().map(change).collect()
    }

    /// How many requests had this in their target.
    pub fn calls(&self, part: &str) -> usize {
        self.server.requests().iter().filter(|request| request.target.contains(part)).count()
    }

    /// The status of each request that it turned down.
    pub fn refusals(&self) -> Vec<u16> {
        self.desk.refusals.lock().unwrap().clone()
    }
}

/// The rows of each result file in a folder, by offset.
pub fn results(command: &Command, folder: &str) -> BTreeMap<u64, Vec<String>> {
    let read = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().unwrap();
        let offset = name.strip_prefix("result_")?.strip_suffix(".csv")?.parse().unwrap();
        let text = std::fs::read_to_string(entry.path()).unwrap();
        assert_eq!(text.lines().next(), Some(HEADER));
        Some((offset, text.lines().skip(1).map(String::from).collect()))
    };
    std::fs::read_dir(command.path(folder)).unwrap().flatten().filter_map(read).collect()
}

/// All rows, with `site` for the site's address.
pub fn rows(command: &Command, site: &Server) -> Vec<String> {
    let rows = results(command, "").into_values().flatten();
    rows.map(|row| {
        row.replace(&site.url(""), "site").replace(&format!(".localhost:{}", site.port), "")
    })
    .collect()
}

struct Desk {
    catalogue: Catalogue,
    /// When each was made, and how often it has been used.
    tokens: Mutex<Vec<(Instant, usize)>>,
    refusals: Mutex<Vec<u16>>,
}

type Answer = Result<Reply, (u16, String)>;

pub fn json_reply(body: Value) -> Reply {
    file("application/json", body.to_string())
}

fn refuse<T>(status: u16, text: &str) -> Result<T, (u16, String)> {
    Err((status, text.into()))
}

impl Desk {
    fn answer(&self, request: &Request) -> Reply {
        let mishap = self.catalogue.mishap.as_ref().and_then(|mishap| mishap(request));
        mishap.map_or_else(|| self.route(request), Ok).unwrap_or_else(|(status, text)| {
            self.refusals.lock().unwrap().push(status);
            match self.catalogue.gateway {
                Gateway::Okapi | Gateway::OldOkapi => file("text/plain", text),
                _ => json_reply(json!({ "errors": [{ "message": text, "code": "error" }] })),
            }
            .with_status(status)
        })
    }

    fn route(&self, request: &Request) -> Answer {
        let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let path = path.strip_prefix("/okapi").unwrap_or_default();
        if request.target.len() > self.catalogue.longest_target.unwrap_or(4080) {
            return refuse(414, "");
        } else if header("x-okapi-tenant") != "diku" {
            return refuse(400, &format!("No such Tenant {}", header("x-okapi-tenant")));
        } else if !header("accept").contains("application/json")
            || request.method == "POST" && header("content-type") != "application/json"
            || !header("cookie").is_empty()
        {
            return refuse(400, "Bad headers");
        }
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        if request.method == "POST" && path.starts_with("/authn/") {
            return self.log_in(path, &body);
        }
        self.authorize(header("x-okapi-token"))?;
        let query =
            HashMap::<_, _>::from_iter(form_urlencoded::parse(query.as_bytes()).into_owned());
        let Catalogue { instances, holdings, items, .. } = &self.catalogue;
        match (request.method.as_str(), path) {
            ("POST", "/source-storage/stream/marc-record-identifiers") => self.search(&body),
            ("GET", "/source-storage/records") => {
                let is_in_state = |record: &&Value| {
                    query.get("state").is_none_or(|state| record["state"] == **state)
                };
                Ok(page(
                    "records",
                    self.catalogue.marc.iter().filter(is_in_state).collect(),
                    &query,
                ))
            }
            ("GET", "/inventory/instances" | "/instance-storage/instances") => {
                select("instances", instances, &query)
            }
            ("GET", "/holdings-storage/holdings") => select("holdingsRecords", holdings, &query),
            ("GET", "/item-storage/items") => select("items", items, &query),
            _ => refuse(404, "No suitable module found"),
        }
    }

    fn log_in(&self, path: &str, body: &Value) -> Answer {
        let gateway = self.catalogue.gateway;
        let is_old = matches!(gateway, Gateway::OldOkapi | Gateway::OldEureka);
        if path != if is_old { "/authn/login" } else { "/authn/login-with-expiry" } {
            return refuse(404, "Not found");
        } else if *body != json!({ "username": "bot", "password": PASSWORD }) {
            let status =
                if matches!(gateway, Gateway::Okapi | Gateway::OldOkapi) { 422 } else { 401 };
            return refuse(status, &format!("Wrong login: {body}"));
        }
        let mut tokens = self.tokens.lock().unwrap();
        let token = format!("t0ken.{}", tokens.len());
        tokens.push((Instant::now(), 0));
        let life = self.catalogue.token_life.map_or(600, |life| life.as_secs());
        let reply = match gateway {
            Gateway::OldOkapi => json_reply(json!({})).header("x-okapi-token", &token),
            Gateway::OldEureka => json_reply(json!({ "okapiToken": token, "refreshToken": "r" })),
            // Its clock is far from ours.
            _ => json_reply(json!({ "accessTokenExpiration": "2001-01-01T00:00:00Z" }))
                .header("Set-Cookie", "folioRefreshToken=r; Max-Age=604800; Path=/authn; Secure")
                .header(
                    "Set-Cookie",
                    &format!("folioAccessToken={token}; secure; max-age={life}; HTTPOnly"),
                ),
        };
        Ok(reply.with_status(201))
    }

    fn authorize(&self, token: &str) -> Result<(), (u16, String)> {
        let Some(number) = token.strip_prefix("t0ken.") else {
            return refuse(400, "Token missing");
        };
        let (made, uses) = &mut self.tokens.lock().unwrap()[number.parse::<usize>().unwrap()];
        *uses += 1;
        let has_ended = self.catalogue.calls_a_token.is_some_and(|most| *uses > most)
            || self.catalogue.token_life.is_some_and(|life| made.elapsed() > life);
        if has_ended { refuse(401, &format!("Invalid token {token}")) } else { Ok(()) }
    }

    /// It takes one condition, wants both flags, and answers in no useful order.
    fn search(&self, body: &Value) -> Answer {
        let expression = body["fieldsSearchExpression"].as_str().unwrap_or_default();
        let code =
            expression.strip_prefix("856.").and_then(|rest| rest.strip_suffix(" is 'present'"));
        let expected = json!({ "fieldsSearchExpression": expression, "suppressFromDiscovery": false, "deleted": false });
        let Some(code) = code.filter(|code| code.len() == 1 && *body == expected) else {
            return refuse(400, "Bad search");
        };
        let is_found = |record: &&Value| {
            record["parsedRecord"].to_string().replace('\\', "").contains(&format!("{{\"{code}\":"))
                && record["state"] == "ACTUAL"
                && record["additionalInfo"]["suppressDiscovery"] != true
        };
        let found = self.catalogue.marc.iter().rev().filter(is_found);
        let ids = Vec::from_iter(
            found.filter_map(|record| record["externalIdsHolder"]["instanceId"].as_str()),
        );
        Ok(file(
            "application/stream+json",
            json!({ "records": ids, "totalCount": ids.len() }).to_string(),
        ))
    }
}

/// Knows only the CQL that FOLIO documents for this.
fn select(key: &str, records: &[Value], query: &HashMap<String, String>) -> Answer {
    let id_of = |record: &Value| record["id"].as_str().unwrap().to_owned();
    let between =
        |start: &str, end: &str| query.get("query")?.strip_prefix(start)?.strip_suffix(end);
    let mut records = Vec::from_iter(records);
    records.sort_by_key(|record| id_of(record));
    if let Some(ids) =
        between("id==(", ")").filter(|ids| ids.split(" or ").all(|id| id.len() == 36))
    {
        records.retain(|record| ids.contains(&id_of(record)));
        records.reverse();
    } else if let Some(last) = between("id>\"", "\" sortBy id").filter(|id| id.len() == 36) {
        records.retain(|record| id_of(record).as_str() > last);
    } else if between("cql.allRecords=1", " sortBy id") != Some("") {
        return refuse(400, "Bad CQL");
    }
    Ok(page(key, records, query))
}

/// Its total is as wrong as an estimate may be.
fn page(key: &str, records: Vec<&Value>, query: &HashMap<String, String>) -> Reply {
    let number = |name: &str, usual| query.get(name).map_or(usual, |text| text.parse().unwrap());
    let page =
        Vec::from_iter(records.into_iter().skip(number("offset", 0)).take(number("limit", 10)));
    json_reply(json!({ key: page, "totalRecords": 1, "resultInfo": { "diagnostics": [] } }))
}
