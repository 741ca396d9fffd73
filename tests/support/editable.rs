//! A site that a test changes between runs. Like a static host, it answers 304 to a tag that fits.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::{Log, Reply, Request, Server, serve, status};

pub struct Editable {
    server: Server,
    routes: Arc<Mutex<HashMap<String, Reply>>>,
    downloads: Log,
}

pub async fn editable<const N: usize>(routes: [(&str, Reply); N]) -> Editable {
    let site = editable_with(|_| status(404)).await;
    routes.into_iter().for_each(|(target, reply)| site.set(target, reply));
    site
}

/// `otherwise` answers for all that has not been set.
pub async fn editable_with(otherwise: fn(&Request) -> Reply) -> Editable {
    let (routes, downloads) =
        (Arc::new(Mutex::new(HashMap::<String, Reply>::new())), Log::default());
    let (served, log) = (routes.clone(), downloads.clone());
    let server = serve(move |request| {
        let reply = served
            .lock()
            .unwrap()
            .get(&request.target)
            .cloned()
            .unwrap_or_else(|| otherwise(request));
        if !reply.is_ok() {
            return reply;
        }
        let mut hasher = DefaultHasher::new();
        reply.hash(&mut hasher);
        let tag = format!("\"{}\"", hasher.finish());
        if request.headers.get("if-none-match") == Some(&tag) {
            return status(304);
        }
        log.push(&request.target);
        reply.header("ETag", &tag)
    });
    Editable { server: server.await, routes, downloads }
}

impl Editable {
    pub fn set(&self, target: &str, reply: Reply) {
        self.routes.lock().unwrap().insert(target.into(), reply);
    }

    /// The targets whose bodies were sent, sorted. It then forgets them.
    pub fn take_downloads(&self) -> Vec<String> {
        let downloads = self.downloads.sorted();
        self.downloads.clear();
        downloads
    }
}

impl std::ops::Deref for Editable {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
