//! Parses the values of options. Those that may be secret are not left to clap, which would repeat
//! a bad one in its message.

use std::net::IpAddr;

use anyhow::{Context, Result};
use clap::Command;
use clap::builder::{BoolishValueParser, TypedValueParser};
use webtraverser::header::{HeaderName, HeaderValue};
use webtraverser::ipnet::IpNet;

pub fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').context("--header must look like `Name: value`")?;
    let name: HeaderName =
        name.trim().parse().ok().context("--header must start with a header's name and a colon")?;
    let value = HeaderValue::from_bytes(value.trim().as_bytes())
        .ok()
        .with_context(|| format!("--header {name} has a value that a header cannot hold"))?;
    Ok((name, value))
}

pub fn login(text: &str) -> Result<(String, String)> {
    let (user, password) =
        text.split_once(':').context("--basic-auth must look like USER:PASSWORD")?;
    Ok((user.into(), password.into()))
}

/// One value of `--allow-private`.
#[derive(Clone, Copy)]
pub enum Allowance {
    All(bool),
    Range(IpNet),
}

pub fn allowance(text: &str) -> Result<Allowance, &'static str> {
    let text = text.trim();
    let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let switch = || BoolishValueParser::new().parse_ref(&Command::default(), None, text.as_ref());
    let allowance = range.map(Allowance::Range).or_else(|_| switch().map(Allowance::All));
    allowance.map_err(|_| "expected true, false, or ranges such as 10.1.0.0/16,127.0.0.1")
}
