//! Reads as much of a response as is wanted, and no more.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderName};
use tokio::time::timeout;

use super::compression;
use super::failure::{Failure, Stage, is_abrupt_end};
use super::memory::BodyPermit;
use crate::link::{ContentType, Reason};

/// The most that is read of a page or a style sheet, after decompression.
pub(crate) const MAX_BODY_SIZE: usize = 32 << 20;

/// The most that a body takes in memory before it has a [`BodyPermit`]. A longer one is downloaded
/// to a temporary file, so that it can wait for its permit without a timeout or a stalled connection.
const MAX_BUFFER_SIZE: usize = 2 << 20;

/// Enough of an unlabelled body to tell whether it is HTML.
pub(super) const SNIFF_LENGTH: usize = 512;

/// An unwanted body up to this size is read all the same, if it comes quickly: that is cheaper
/// than the new connection that leaving it would cost.
const DRAIN_SIZE: u64 = 64 * 1024;
const DRAIN_TIME: Duration = Duration::from_millis(50);

/// What became of a response's body.
#[derive(Debug)]
pub(crate) enum Body {
    Unread,
    Whole(Vec<u8>),
    /// It is over this limit.
    TooLarge(usize),
}

impl Body {
    /// Whether it must not be kept without the slot that it came with.
    pub fn is_large(&self) -> bool {
        self.bytes().len() > MAX_BUFFER_SIZE
    }

    /// Empty unless the body was read whole.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Whole(bytes) => bytes,
            Self::Unread | Self::TooLarge(_) => &[],
        }
    }
}

/// A body as it was sent.
pub(super) struct Download {
    /// Its start, if it is over [`MAX_BUFFER_SIZE`].
    spool: Option<File>,
    rest: Vec<u8>,
    /// As announced or received. If that is over `limit`, the body is incomplete.
    length: usize,
    limit: usize,
    codings: String,
}

impl Download {
    /// Decompresses it, once `permit` covers its size.
    pub async fn decode_body(self, permit: &mut BodyPermit) -> Result<Body, Failure> {
        let Self { spool, rest: mut raw, length, limit, codings } = self;
        if length > limit {
            return Ok(Body::TooLarge(limit));
        }
        let decode = |raw: &mut Vec<u8>, limit| match compression::decode(raw, &codings, limit) {
            Ok(body) if body.len() > limit => Ok(None),
            Ok(Cow::Owned(body)) => Ok(Some(body)),
            Ok(Cow::Borrowed(_)) => Ok(Some(std::mem::take(raw))),
            Err(error) => {
                let message = format!("its compression ({codings}) is damaged: {error}");
                Err(Failure::new(Stage::Reached, Reason::Undecodable, message))
            }
        };
        if spool.is_none()
            && let Some(body) = decode(&mut raw, limit.min(MAX_BUFFER_SIZE))?
        {
            permit.reserve_bytes(body.len()).await;
            return Ok(Body::Whole(body));
        }
        permit.reserve_bytes(if codings.is_empty() { length } else { limit }).await;
        if let Some(mut file) = spool {
            let mut whole = Vec::with_capacity(length);
            file.rewind().and_then(|()| file.read_to_end(&mut whole)).map_err(to_spool_failure)?;
            whole.append(&mut raw);
            raw = whole;
        }
        Ok(decode(&mut raw, limit)?.map_or(Body::TooLarge(limit), Body::Whole))
    }
}

fn to_spool_failure(error: io::Error) -> Failure {
    Failure::local(&format!("its temporary file failed: {error}"))
}

pub(super) struct BodyReader {
    response: reqwest::Response,
    raw: Vec<u8>,
    codings: String,
    /// Nothing but the end of the connection marks the end of the body.
    ends_by_closing: bool,
}

impl BodyReader {
    pub fn new(response: reqwest::Response, headers: &HeaderMap) -> Self {
        let ends_by_closing = response.version() < reqwest::Version::HTTP_2
            && response.content_length().is_none()
            && !headers.contains_key(header::TRANSFER_ENCODING);
        let codings = joined(headers, header::CONTENT_ENCODING);
        Self { response, raw: Vec::new(), codings, ends_by_closing }
    }

    pub async fn content_type(&mut self, headers: &HeaderMap) -> Result<ContentType, Failure> {
        if let Some(labelled) = ContentType::parse(&joined(headers, header::CONTENT_TYPE)) {
            return Ok(labelled);
        }
        // A slow stream is not waited for when its first bytes rule HTML out.
        self.fill(0).await?;
        if !self.codings.is_empty()
            || self.raw.trim_ascii_start().first().is_none_or(|&byte| byte == b'<')
        {
            self.fill(SNIFF_LENGTH).await?;
        }
        let start = compression::decode(&self.raw, &self.codings, self.raw.len() + SNIFF_LENGTH);
        Ok(ContentType::sniff(&start.unwrap_or_default()))
    }

    /// Reads to the end, or until more than `limit` bytes have come.
    pub async fn download(mut self, limit: usize) -> Result<Download, Failure> {
        let announced = self.response.content_length().unwrap_or(0);
        let (mut length, mut spool) = (usize::try_from(announced).unwrap_or(usize::MAX), None);
        if length <= limit {
            self.raw.reserve(length.min(MAX_BUFFER_SIZE));
            self.fill(limit.min(MAX_BUFFER_SIZE)).await?;
            length = self.raw.len();
        }
        if length > MAX_BUFFER_SIZE && length <= limit {
            // Without a writable temporary directory it stays in memory.
            spool = tempfile::tempfile().ok();
            length = match &spool {
                Some(file) => self.write_to(file, limit).await?,
                None => self.fill(limit).await.map(|()| self.raw.len())?,
            };
        }
        Ok(Download { spool, rest: self.raw, length, limit, codings: self.codings })
    }

    /// Copies it as it was sent, so the request must not have asked for compression.
    pub async fn copy_to(mut self, mut file: &File) -> Result<(), Failure> {
        file.set_len(0).and_then(|()| file.rewind()).map_err(to_spool_failure)?;
        self.write_to(file, usize::MAX).await.map(drop)
    }

    /// Moves the body to `file` until more than `limit` bytes are written, and returns their number.
    async fn write_to(&mut self, mut file: &File, limit: usize) -> Result<usize, Failure> {
        let mut length = 0_usize;
        while length <= limit {
            self.fill(1 << 16).await?;
            if self.raw.is_empty() {
                break;
            }
            file.write_all(&self.raw).map_err(to_spool_failure)?;
            length = length.saturating_add(std::mem::take(&mut self.raw).len());
        }
        Ok(length)
    }

    pub async fn skip(mut self) {
        if self.response.content_length().is_some_and(|length| length <= DRAIN_SIZE) {
            let drain = async { while let Ok(Some(_)) = self.response.chunk().await {} };
            timeout(DRAIN_TIME, drain).await.ok();
        }
    }

    /// Reads to the end, or until more than `length` bytes are held.
    async fn fill(&mut self, length: usize) -> Result<(), Failure> {
        while self.raw.len() <= length {
            match self.response.chunk().await {
                Ok(Some(chunk)) => self.raw.extend_from_slice(&chunk),
                Ok(None) => break,
                Err(error) if self.ends_by_closing && is_abrupt_end(&error) => break,
                Err(error) => return Err(Failure::of_body(&error)),
            }
        }
        Ok(())
    }
}

/// All values of a header as one list.
fn joined(headers: &HeaderMap, name: HeaderName) -> String {
    let values =
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values.collect::<Vec<_>>().join(",")
}
