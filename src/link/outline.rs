//! The structure of a page's text, and the elements that say what kind of page it is.

use std::ops::Range;

/// Later images are not recorded.
const MAX_IMAGE_COUNT: usize = 16;

/// Ranges are in the page's text.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub title: Option<Range<usize>>,
    /// Its first `<h1>`.
    pub heading: Option<Range<usize>>,
    pub has_password_field: bool,
    /// It has a robots `<meta>` with both `noindex` and `nofollow`.
    pub is_unindexed: bool,
    /// The `src` of its first images, each followed by a NUL.
    image_sources: Vec<u8>,
    image_count: usize,
    /// Where each block of text starts, and whether it is in a link.
    block_starts: Vec<(u32, bool)>,
}

impl Outline {
    /// Starts a block at `offset`, in place of a last one that has at most its separator.
    #[inline]
    pub fn start_block(&mut self, offset: usize, is_link: bool) {
        let block = (offset as u32, is_link);
        match self.block_starts.last_mut() {
            Some(last) if last.0 + 1 >= block.0 => *last = block,
            _ => self.block_starts.push(block),
        }
    }

    pub fn add_image(&mut self, source: &[u8]) {
        if self.image_count < MAX_IMAGE_COUNT && !source.starts_with(b"data:") {
            self.image_count += 1;
            self.image_sources.extend(source.iter().chain(b"\0"));
        }
    }

    pub fn get_image_sources(&self) -> impl Iterator<Item = &[u8]> {
        self.image_sources.split(|&byte| byte == 0).filter(|source| !source.is_empty())
    }

    /// The parts of `text` between tags, each with whether it is in a link.
    pub fn split_blocks<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (&'a [u8], bool)> {
        let starts = [(0, false)].into_iter().chain(self.block_starts.iter().copied());
        let ends = self.block_starts.iter().map(|&(start, _)| start as usize).chain([text.len()]);
        starts.zip(ends).map(|((start, is_link), end)| (&text[start as usize..end], is_link))
    }
}
