//! `Content-Encoding`, undone as leniently as browsers do, and never past a size limit.
//!
//! The HTTP client could do this, but takes neither raw deflate, nor `x-gzip`, nor two codings.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

/// More layers than this are no mistake of configuration.
const MAX_CODINGS: usize = 4;

/// A decoder fills its window before it yields anything, so the size limit does not bound that.
/// RFC 9659 allows zstd 8 MiB. RFC 7932 allows Brotli 16 MiB, and an extension with this first
/// byte 1 GiB.
const MAX_ZSTD_WINDOW: u64 = 8 << 20;
const BROTLI_LARGE_WINDOW: u8 = 0x11;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Undoes the codings that `header` lists. A result longer than `limit` is cut just past it.
pub(super) fn decode<'a>(body: &'a [u8], header: &str, limit: usize) -> io::Result<Cow<'a, [u8]>> {
    let mut body = Cow::Borrowed(body);
    for coding in header.rsplit(',').take(MAX_CODINGS) {
        if body.is_empty() || body.len() > limit {
            break;
        }
        let mut decoded = Decoded { bytes: Vec::new(), limit };
        let result = match coding.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => {
                decoded.frames(&body, &GZIP_MAGIC, |out, rest| out.read(GzDecoder::new(rest)))
            }
            "zstd" => decoded.frames(&body, &ZSTD_MAGIC, |out, rest| {
                let decoder = StreamingDecoder::new_with_max_window_size(rest, MAX_ZSTD_WINDOW);
                out.read(decoder.map_err(io::Error::other)?)
            }),
            "deflate" if is_zlib(&body) => decoded.read(ZlibDecoder::new(&body[..])),
            "deflate" => decoded.read(DeflateDecoder::new(&body[..])),
            "br" if body[0] == BROTLI_LARGE_WINDOW => {
                Err(io::Error::other("it has a large window, which is not part of the format"))
            }
            "br" => decoded.read(brotli_decompressor::Decompressor::new(&body[..], 8192)),
            // Servers put "identity", "none" and even charsets here.
            _ => continue,
        };
        match result {
            // A stream that lacks its last bytes still shows.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && !decoded.bytes.is_empty() => {
            }
            other => other?,
        }
        body = decoded.bytes.into();
    }
    Ok(body)
}

fn is_zlib(body: &[u8]) -> bool {
    matches!(*body, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}

struct Decoded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Decoded {
    fn read(&mut self, decoder: impl Read) -> io::Result<()> {
        let room = (self.limit + 1).saturating_sub(self.bytes.len());
        decoder.take(room as u64).read_to_end(&mut self.bytes).map(drop)
    }

    /// Reads one frame after another, and ignores what trails the last.
    fn frames(
        &mut self,
        mut rest: &[u8],
        magic: &[u8],
        read_frame: impl Fn(&mut Self, &mut &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        read_frame(self, &mut rest)?;
        while rest.starts_with(magic) && self.bytes.len() <= self.limit {
            read_frame(self, &mut rest)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    const PAGE: &[u8] = b"<p>hello";

    fn all(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        all(GzEncoder::new(bytes, Compression::fast()))
    }

    #[test]
    fn decodes_what_browsers_decode() {
        let whole = gzip(PAGE);
        // One uncompressed meta-block, then an empty last one.
        let brotli = [&[0x8b, 0x03, 0x80], PAGE, &[0x03]].concat();
        for (header, body) in [
            ("GZIP", whole.clone()),
            ("x-gzip", [&whole[..], b"\n\n"].concat()),
            ("gzip", whole[..whole.len() - 8].to_vec()),
            ("gzip", [gzip(&PAGE[..3]), gzip(&PAGE[3..])].concat()),
            ("gzip, gzip", gzip(&whole)),
            ("deflate", all(ZlibEncoder::new(PAGE, Compression::fast()))),
            ("deflate", all(DeflateEncoder::new(PAGE, Compression::fast()))),
            ("br", brotli),
            ("zstd", compress_to_vec(PAGE, CompressionLevel::Fastest)),
            ("UTF-8", PAGE.to_vec()),
        ] {
            assert_eq!(decode(&body, header, 100).unwrap(), PAGE, "{header}");
        }
    }

    #[test]
    fn oversized_window_is_refused() {
        // A window of 128 MiB, and a last block of one byte.
        let zstd = [&ZSTD_MAGIC[..], &[0x00, 0x88, 0x09, 0x00, 0x00, b'x']].concat();
        assert!(decode(&zstd, "zstd", 100).unwrap_err().to_string().contains("window"));
        // A window of 1 GiB, and an empty last block.
        assert!(decode(&[0x11, 0xde], "br", 100).unwrap_err().to_string().contains("window"));
    }

    #[test]
    fn damage_is_an_error_and_a_bomb_is_cut() {
        for header in ["gzip", "br", "zstd"] {
            assert!(decode(b"<p>not compressed at all", header, 100).is_err(), "{header}");
        }
        assert_eq!(decode(&gzip(&[0; 1 << 20]), "gzip", 100_000).unwrap().len(), 100_001);
    }
}
