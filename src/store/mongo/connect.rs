//! Connecting to MongoDB, quickly and without showing the password.

use std::time::Duration;

use bson::doc;
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, ConnectionString};
use mongodb::{Client, Database};

use crate::store::{Result, StoreError};

/// The database that is used when the URI names none.
const DEFAULT_DATABASE: &str = "webtraverser";

/// Only the first contact is this impatient. Later, the driver's own limit rides out an election.
const FIRST_CONTACT: Duration = Duration::from_secs(5);

/// How often the driver repeats a command that an overloaded server has shed. Its pauses double
/// from 100 ms, so they come to at most 26 s.
const OVERLOAD_RETRY_COUNT: u32 = 8;

/// A server that hangs must not delay the exit.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

/// Ends the client's sessions on the server, and then its background tasks.
pub(in crate::store) async fn shut_down(client: Client) {
    // Without `immediate` it would wait for the cursors of tasks that were abandoned.
    tokio::time::timeout(SHUTDOWN_TIMEOUT, client.shutdown().immediate(true)).await.ok();
}

pub(in crate::store) async fn connect(uri: &str) -> Result<Database> {
    let cause = match tokio::time::timeout(FIRST_CONTACT, open(uri)).await {
        Ok(Ok(database)) => return Ok(database),
        Err(_) => format!("no MongoDB server answered within {FIRST_CONTACT:?}"),
        // The driver quotes pieces of a URI that it cannot parse, and one may be of the password.
        Ok(Err(error))
            if uri.contains('@') && matches!(*error.kind, ErrorKind::InvalidArgument { .. }) =>
        {
            let (scheme, rest) = around_login(uri);
            match ConnectionString::parse(format!("{scheme}://user:password@{rest}")) {
                Ok(_) => "characters such as @ : / ? in a password must be percent-encoded".into(),
                Err(error) => error.kind.to_string(),
            }
        }
        Ok(Err(error)) => error.kind.to_string(),
    };
    Err(StoreError::Open { place: without_secrets(uri), cause })
}

async fn open(uri: &str) -> mongodb::error::Result<Database> {
    let mut options = ClientOptions::parse(uri).await?;
    options.app_name.get_or_insert_with(|| "webtraverser".into());
    options.max_adaptive_retries.get_or_insert(OVERLOAD_RETRY_COUNT);
    let client = Client::with_options(options)?;
    let database = client.default_database().unwrap_or_else(|| client.database(DEFAULT_DATABASE));
    database.run_command(doc! { "ping": 1 }).await?;
    Ok(database)
}

/// The scheme, hosts and database. Options go too, since some of them are secrets.
pub(in crate::store) fn without_secrets(uri: &str) -> String {
    let (scheme, rest) = around_login(uri);
    format!("{scheme}://{}", rest.split('?').next().unwrap_or_default())
}

/// The scheme, and all that follows the user name and password.
fn around_login(uri: &str) -> (&str, &str) {
    let (scheme, rest) = uri.split_once("://").unwrap_or_default();
    (scheme, rest.rsplit('@').next().unwrap_or_default())
}
