//! The API's description, in OpenAPI 3.1. A test holds it against the answers.

use serde_json::{Value, json};

use super::Kind;
use super::routes::API;

const ABOUT: &str = "Captures pages and checks URLs. A server with a token answers 401 without it, \
    and one with none answers 403 to a web page.";

pub(super) fn document() -> Value {
    let paths = Kind::ALL.into_iter().flat_map(routes_of).chain(other_routes());
    json!({
        "openapi": "3.1.0",
        "info": { "title": "webtraverser", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT },
        "security": [{ "header": [] }, { "query": [] }, {}],
        "paths": Value::from_iter(paths),
        "components": {
            "securitySchemes": {
                "header": { "type": "apiKey", "in": "header", "name": "Token" },
                "query": { "type": "apiKey", "in": "query", "name": "token" },
            },
            "schemas": Value::from_iter(Kind::ALL.map(|kind| (kind.to_string(), record(kind)))),
        },
    })
}

fn routes_of(kind: Kind) -> [(String, Value); 3] {
    let record = json!({ "$ref": format!("#/components/schemas/{kind}") });
    let paging = [
        parameter("limit", "query", count(), "At most this many; the default is all"),
        parameter("offset", "query", count(), "Leave out this many of the newest"),
        parameter("before", "query", count(), "Only those with a lower id"),
    ];
    let records = answer("The records", &json!({ "type": "array", "items": record }));
    let mut all = get("List the records, the newest first", &paging, json!({ "200": records }));
    all["post"] = json!({ "summary": "Take in a job", "requestBody": order(kind), "responses": {
        "201": answer("The job is stored", &record),
        "400": { "description": "The request is malformed" },
        "403": { "description": "An upload is no HTML file" },
        "413": { "description": "The body is too large" },
        "429": { "description": "The queue is full" },
    } });
    let id = [parameter("id", "path", count(), "The job's id")];
    let found =
        json!({ "200": answer("The record", &record), "404": { "description": "There is none" } });
    [
        (format!("{API}/{kind}"), all),
        (format!("{API}/{kind}/{{id}}"), get("One record", &id, found.clone())),
        (format!("{API}/{kind}/last"), get("The newest record", &[], found)),
    ]
}

fn other_routes() -> [(String, Value); 4] {
    let download = json!({
        "description": "The file, as an attachment",
        "content": { "image/png": {}, "text/plain": {}, "text/html": {} },
    });
    let mut wanted = [
        parameter("url", "query", text(), "The page"),
        parameter("type", "query", json!({ "enum": ["sketch", "scrape", "html"] }), "Which file"),
    ];
    wanted.iter_mut().for_each(|parameter| parameter["required"] = true.into());
    let eager = json!({
        "200": download,
        "400": { "description": "A parameter is missing" },
        "406": { "description": "A parameter is wrong, or the capture has failed" },
        "429": { "description": "The queue is full" },
    });
    let name = [parameter("name", "path", text(), "As in a record's link")];
    let file = json!({ "200": download, "404": { "description": "There is none" } });
    let plainly = |description| json!({ "200": { "description": description } });
    let mut health = get("Whether it runs", &[], plainly("Ok"));
    health["get"]["security"] = json!([]);
    [
        ("/eager".into(), get("Capture a page, and wait for one of its files", &wanted, eager)),
        ("/files/{name}".into(), get("A file of a capture", &name, file)),
        ("/healthcheck".into(), health),
        ("/openapi.json".into(), get("This document", &[], plainly("OpenAPI 3.1"))),
    ]
}

fn get(summary: &str, parameters: &[Value], responses: Value) -> Value {
    json!({ "get": { "summary": summary, "parameters": parameters, "responses": responses } })
}

fn order(kind: Kind) -> Value {
    let (media_type, key, schema) = match kind {
        Kind::Capture => ("application/json", "url", text()),
        Kind::Static => (
            "multipart/form-data",
            "file",
            json!({ "type": "string", "format": "binary", "description": "Its name ends in .html or .htm" }),
        ),
        Kind::Check => (
            "application/json",
            "document",
            json!({ "description": "Any JSON. Each object with a `url` is checked" }),
        ),
    };
    let callback = json!({ "type": "string", "format": "uri", "description": "Gets a POST of the record, or of a check's result" });
    let mut properties = json!({ key: schema, "callback": callback });
    if kind == Kind::Capture {
        properties["status_only"] = json!({ "type": "boolean" });
    }
    let schema = json!({ "type": "object", "required": [key], "properties": properties });
    json!({ "required": true, "content": { media_type: { "schema": schema } } })
}

fn record(kind: Kind) -> Value {
    let or_null = |kind: &str| json!({ "type": [kind, "null"] });
    let mut always = vec![
        ("id", count()),
        ("job_status", json!({ "enum": ["CREATED", "STARTED", "RETRY", "COMPLETED", "FAILURE"] })),
        ("created_at", text()),
        ("modified_at", text()),
        ("retry", or_null("integer")),
    ];
    let mut optional = vec![("callback", text()), ("callback_error", text())];
    let of_files = ["capture_status", "sketch_url", "scrape_url", "html_url"]
        .map(|key| (key, or_null("string")));
    match kind {
        Kind::Capture => {
            always.extend(
                [("url", text()), ("url_response_code", or_null("integer"))]
                    .into_iter()
                    .chain(of_files),
            );
            optional.push(("status_only", json!({ "type": "boolean" })));
        }
        Kind::Static => always.extend([("filename", text())].into_iter().chain(of_files)),
        Kind::Check => {
            let list = json!({ "type": "array", "items": { "type": "object" } });
            let result = json!({
                "type": ["object", "null"],
                "description": "Not in lists",
                "properties": { "success": list, "failed": list },
            });
            optional.extend([("error", text()), ("result", result)]);
        }
    }
    let required = Vec::from_iter(always.iter().map(|(key, _)| *key));
    json!({ "type": "object", "required": required, "properties": Value::from_iter(always.into_iter().chain(optional)) })
}

fn parameter(name: &str, place: &str, schema: Value, description: &str) -> Value {
    json!({ "name": name, "in": place, "required": place == "path", "schema": schema, "description": description })
}

fn answer(description: &str, schema: &Value) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn count() -> Value {
    json!({ "type": "integer", "minimum": 0 })
}
