//! The files of captures, in a folder or in S3, and the links to them.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{join_all, try_join_all};
use jiff::{SignedDuration, Timestamp};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{Attribute, Attributes, ObjectStore, ObjectStoreExt, RetryConfig};
use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::job::is_name_character;
use super::{ServeError, Storage};
use crate::capture::FileKind;
use crate::store::Draft;

/// The most that S3 allows.
const LINK_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Temporary credentials take their links with them, often within the hour.
const SIGN_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(5);

/// Sketchy's name for each kind of file, and its media type.
const KINDS: [(&str, &str); 3] = [
    ("sketch", "image/png"),
    ("scrape", "text/plain; charset=utf-8"),
    ("html", "text/html; charset=utf-8"),
];

pub(super) fn kind_named(name: &str) -> Option<FileKind> {
    FileKind::ALL.into_iter().find(|&kind| KINDS[kind as usize].0 == name)
}

pub(super) fn media_type(kind: FileKind) -> &'static str {
    KINDS[kind as usize].1
}

/// The stem and the kind in a name that one of our files could have.
pub(super) fn parse_name(name: &str) -> Option<(&str, FileKind)> {
    let (stem, _) = name
        .rsplit_once('.')
        .filter(|_| name.len() < 256 && name.chars().all(is_name_character))?;
    Some((stem, FileKind::ALL.into_iter().find(|kind| kind.name(stem) == name)?))
}

#[derive(Serialize, Deserialize)]
pub(super) struct Links {
    /// By [`FileKind`].
    pub urls: [String; 3],
    /// Those to a folder never end.
    signed: Option<Timestamp>,
}

pub(super) enum Files {
    Folder { folder: PathBuf, public_url: String },
    S3 { bucket: Box<AmazonS3>, prefix: Path },
}

/// The cause, in words.
type Result<T> = std::result::Result<T, String>;

impl Files {
    pub fn open(storage: &Storage, public_url: String) -> std::result::Result<Self, ServeError> {
        match storage {
            Storage::Folder(folder) => {
                let is_url = folder.to_string_lossy().contains("://");
                let usable = match is_url {
                    true => Err(std::io::Error::other("it must be a folder, or s3://BUCKET")),
                    false => {
                        std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder))
                    }
                };
                usable.map_err(|cause| ServeError::Storage {
                    place: folder.display().to_string(),
                    cause: cause.to_string(),
                })?;
                Ok(Self::Folder { folder: folder.clone(), public_url })
            }
            Storage::S3 { bucket, prefix } => {
                // A job has retries of its own. Only an endpoint that the user has named can be plain http.
                let retry = RetryConfig { max_retries: 2, ..RetryConfig::default() };
                let built = AmazonS3Builder::from_env()
                    .with_bucket_name(bucket)
                    .with_allow_http(true)
                    .with_retry(retry)
                    .build();
                let built = built.map_err(|cause| ServeError::Storage {
                    place: format!("s3://{bucket}"),
                    cause: cause.to_string(),
                })?;
                Ok(Self::S3 { bucket: built.into(), prefix: prefix.as_str().into() })
            }
        }
    }

    /// Whether no file has `stem`. False if the storage does not tell.
    pub async fn is_stem_unused(&self, stem: &str) -> bool {
        let is_absent = async |kind: FileKind| match self {
            Self::Folder { folder, .. } => {
                matches!(tokio::fs::try_exists(folder.join(kind.name(stem))).await, Ok(false))
            }
            Self::S3 { bucket, prefix } => matches!(
                bucket.head(&key(prefix, stem, kind)).await,
                Err(object_store::Error::NotFound { .. })
            ),
        };
        !join_all(FileKind::ALL.map(is_absent)).await.contains(&false)
    }

    /// `contents` are by [`FileKind`].
    pub async fn put(&self, stem: &str, contents: [Bytes; 3]) -> Result<Links> {
        let put = async |(kind, content): (FileKind, Bytes)| match self {
            Self::Folder { folder, .. } => {
                let path = folder.join(kind.name(stem));
                let written =
                    tokio::task::spawn_blocking(move || Draft::write(&path, &content)).await;
                written.map_err(words)?.map_err(words)
            }
            Self::S3 { bucket, prefix } => {
                let attributes = Attributes::from_iter([
                    (Attribute::ContentType, media_type(kind).to_owned()),
                    (Attribute::ContentDisposition, disposition(stem, kind)),
                ]);
                bucket
                    .put_opts(&key(prefix, stem, kind), content.into(), attributes.into())
                    .await
                    .map(drop)
                    .map_err(words)
            }
        };
        try_join_all(FileKind::ALL.into_iter().zip(contents).map(put)).await?;
        self.links(stem).await
    }

    pub async fn get(&self, stem: &str, kind: FileKind) -> Result<Option<Bytes>> {
        match self {
            Self::Folder { folder, .. } => {
                match tokio::fs::read(folder.join(kind.name(stem))).await {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                    read => read.map(|bytes| Some(bytes.into())).map_err(words),
                }
            }
            Self::S3 { bucket, prefix } => match bucket.get(&key(prefix, stem, kind)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map_err(words)?.bytes().await.map(Some).map_err(words),
            },
        }
    }

    /// Signs them again if they are not new, so that a record's links work however old it is.
    pub async fn refresh(&self, stem: &str, links: &mut Links) {
        let is_old = links
            .signed
            .is_some_and(|signed| Timestamp::now().duration_since(signed) > SIGN_AGAIN_AFTER);
        if is_old
            && matches!(self, Self::S3 { .. })
            && let Ok(fresh) = self.links(stem).await
        {
            *links = fresh;
        }
    }

    async fn links(&self, stem: &str) -> Result<Links> {
        match self {
            Self::Folder { public_url, .. } => Ok(Links {
                urls: FileKind::ALL.map(|kind| format!("{public_url}/files/{}", kind.name(stem))),
                signed: None,
            }),
            Self::S3 { bucket, prefix } => {
                let keys = FileKind::ALL.map(|kind| key(prefix, stem, kind));
                let signed =
                    bucket.signed_urls(Method::GET, &keys, LINK_LIFE).await.map_err(words)?;
                Ok(Links {
                    urls: std::array::from_fn(|place| signed[place].to_string()),
                    signed: Some(Timestamp::now()),
                })
            }
        }
    }
}

/// Only ever a download: a captured page must not run under our origin.
pub(super) fn disposition(stem: &str, kind: FileKind) -> String {
    format!("attachment; filename={}", kind.name(stem))
}

fn key(prefix: &Path, stem: &str, kind: FileKind) -> Path {
    prefix.clone().join(KINDS[kind as usize].0).join(kind.name(stem))
}

fn words(error: impl ToString) -> String {
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_an_old_link_is_signed_again() {
        let bucket = AmazonS3Builder::new()
            .with_bucket_name("b")
            .with_access_key_id("a")
            .with_secret_access_key("s");
        let files = Files::S3 { bucket: bucket.build().unwrap().into(), prefix: "p/q".into() };
        for (minutes, is_signed_again) in [(4, false), (6, true)] {
            let signed = Some(Timestamp::now() - SignedDuration::from_mins(minutes));
            let mut links = Links { urls: Default::default(), signed };
            files.refresh("host_1", &mut links).await;
            assert_eq!(links.urls[2].contains("/b/p/q/html/host_1.html?X-Amz-"), is_signed_again);
        }
    }
}
