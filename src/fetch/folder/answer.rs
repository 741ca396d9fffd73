//! A folder's response to one hop.

use std::io::{self, Read};

use reqwest::StatusCode;
use reqwest::header::{CONTENT_LENGTH, HeaderMap, LOCATION};

use super::files::{Files, is_escape, media_of};
use crate::fetch::body::SNIFF_LENGTH;
use crate::fetch::exchange::Hop;
use crate::fetch::failure::{Failure, Stage};
use crate::fetch::{Body, Response, Slot};
use crate::link::{ContentType, Media, Reason};

impl Files {
    /// It reads in the caller's task, as that takes a fraction of the time that parsing will.
    pub(in crate::fetch) fn answer(&self, hop: &Hop<'_>, slot: Slot) -> Result<Response, Failure> {
        let mut response = Response {
            url: hop.url.clone(),
            status: StatusCode::NOT_FOUND,
            headers: HeaderMap::new(),
            address: None,
            content_type: ContentType { media: Media::Other, charset: None },
            body: Body::Unread,
            slot: Some(slot),
        };
        match self.fill(&mut response, hop) {
            Ok(()) => Ok(response),
            Err(error) if is_escape(&error) => {
                let message = "a symbolic link leads out of the folder, and was not followed";
                Err(Failure::new(Stage::Withheld, Reason::OutsideFolder, message))
            }
            Err(error) => {
                let message = format!("it cannot be read from the folder: {error}");
                Err(Failure::new(Stage::Reached, Reason::LocalFailure, message))
            }
        }
    }

    fn fill(&self, response: &mut Response, hop: &Hop<'_>) -> io::Result<()> {
        let Some(path) = self.find(hop.url)? else { return Ok(()) };
        let (file, mut bytes) = (self.open_file(&path)?, Vec::new());
        let media = match media_of(&path) {
            Some(media) => media,
            None => {
                (&file).take(SNIFF_LENGTH as u64).read_to_end(&mut bytes)?;
                ContentType::sniff(&bytes).media
            }
        };
        // So a file's links are read, and reported, once. Hosts differ in whether they would redirect,
        // so it is no permanent move.
        let own_url = self.url_of(&path);
        if (media.is_page() || media == Media::Css) && own_url != *hop.url {
            response.status = StatusCode::FOUND;
            response.headers.insert(LOCATION, own_url.as_str().parse().map_err(io::Error::other)?);
            return Ok(());
        }
        let length = file.metadata()?.len();
        (response.status, response.content_type.media) = (StatusCode::OK, media);
        response.headers.insert(CONTENT_LENGTH, length.into());
        response.body = match (hop.body_limit)(response) {
            None => Body::Unread,
            Some(limit) if length > limit as u64 => Body::TooLarge(limit),
            Some(limit) => {
                bytes.reserve(length as usize + 1);
                file.take(limit as u64).read_to_end(&mut bytes)?;
                Body::Whole(bytes)
            }
        };
        Ok(())
    }
}
