//! End-to-end tests against real servers on loopback, grouped by behaviour.

#[macro_use]
mod support;

mod check_lists;
mod check_pace;
mod check_requests;
mod chromium_capture;
mod chromium_crawl;
mod chromium_guard;
mod chromium_serve;
mod commands;
mod conditional;
mod config;
mod crashes;
mod events;
mod exec;
mod folio_client;
mod folio_links;
mod folio_runs;
mod folio_strategies;
mod fragments;
mod history;
mod http;
mod inspectors;
mod limits;
mod links;
mod network;
mod notices;
mod own_mongod;
mod pacing;
mod robots;
mod runs;
mod safety;
mod schedule;
mod scope;
mod select;
mod serve_api;
mod serve_jobs;
mod soft_404;
mod stores;
mod tls;
mod traps;
mod window;
mod workers;
