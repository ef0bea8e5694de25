//! A font, and how text fits in it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use ab_glyph::{Font as _, FontArc};

use crate::{ErrorCode, ReportError};

const MAX_BYTES: u64 = 32 << 20;

/// The font of a PDF or a PNG. A character that it lacks is shown as `�`, or else as `?`.
#[derive(Clone, Debug)]
pub struct Font(pub(super) FontArc);

impl Font {
    /// Reads a TrueType or OpenType file.
    ///
    /// # Errors
    /// The path is not a regular file of at most 32 MiB, or not a font with digits and a `?`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ReportError> {
        let path = path.as_ref();
        let read = || {
            let (found, mut bytes) = (fs::symlink_metadata(path)?, Vec::new());
            if !found.is_file() || found.len() > MAX_BYTES {
                return Err(io::Error::other("it must be a regular file of at most 32 MiB"));
            }
            File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
            let font = FontArc::try_from_vec(bytes).ok().map(Self);
            font.filter(|font| "0123456789?".chars().all(|c| font.has(c))).ok_or_else(|| {
                io::Error::other("it is not a TrueType or OpenType font for ordinary text")
            })
        };
        read().map_err(|cause| {
            let detail = format!("cannot use the font {path:?}");
            ReportError::new(ErrorCode::InvalidFont, detail).caused_by(cause)
        })
    }

    /// `chosen`, or DejaVu Sans, whose licence is beside it.
    pub(super) fn or_embedded(chosen: Option<&Self>) -> Result<Self, ab_glyph::InvalidFont> {
        let embedded = || FontArc::try_from_slice(include_bytes!("../../../fonts/DejaVuSans.ttf"));
        chosen.cloned().map_or_else(|| embedded().map(Self), Ok)
    }

    fn has(&self, c: char) -> bool {
        self.0.glyph_id(c).0 != 0
    }

    /// `text` on one line, with a placeholder for each character that cannot be drawn.
    pub(super) fn drawable(&self, text: &str) -> String {
        let placeholder = if self.has('\u{fffd}') { '\u{fffd}' } else { '?' };
        let draw = |c| match c {
            '\t' | '\r' | '\n' => ' ',
            c if self.has(c) => c,
            _ => placeholder,
        };
        text.chars().map(draw).collect()
    }

    /// The width of drawable `text` at `size` to the em.
    pub(super) fn width(&self, text: &str, size: f32) -> f32 {
        text.chars().map(|c| self.advance(c, size)).sum()
    }

    pub(super) fn advance(&self, c: char, size: f32) -> f32 {
        self.0.h_advance_unscaled(self.0.glyph_id(c)) * size / self.units_per_em()
    }

    pub(super) fn units_per_em(&self) -> f32 {
        self.0.units_per_em().unwrap_or(1000.0)
    }

    /// Cuts `text` into drawable lines of at most `width`, after a space where there is one.
    #[cfg(feature = "pdf")]
    pub(super) fn wrap(&self, text: &str, size: f32, width: f32) -> Vec<String> {
        let (text, mut lines) = (self.drawable(text), Vec::new());
        let mut rest = &*text;
        loop {
            let mut used = 0.0;
            let overflow = rest.char_indices().find(|&(at, c)| {
                used += self.advance(c, size);
                used > width && at > 0
            });
            let Some((end, _)) = overflow else { break };
            let space = rest[..end].rfind(' ').filter(|&at| at > end / 2);
            let (line, after) = rest.split_at(space.map_or(end, |at| at + 1));
            lines.push(line.to_owned());
            rest = after;
        }
        lines.push(rest.to_owned());
        lines
    }
}
