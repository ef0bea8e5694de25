//! The formats that are drawn: their font, and their colours.

mod font;
#[cfg(feature = "png")]
mod image;
#[cfg(feature = "pdf")]
mod pdf;
#[cfg(feature = "png")]
mod png;

pub use font::Font;
#[cfg(feature = "pdf")]
pub use pdf::Pdf;
#[cfg(feature = "png")]
pub use png::Png;
use ztrial_schema::{CoverageRecord, Status};

type Colour = [u8; 3];

const INK: Colour = [0x1b, 0x1f, 0x24];
const FAINT: Colour = [0x59, 0x62, 0x6d];
const PANEL: Colour = [0xf0, 0xf2, 0xf5];

fn colour(status: Status) -> Colour {
    match status {
        Status::Passed => [0x1a, 0x74, 0x36],
        Status::Skipped => [0x66, 0x70, 0x7b],
        Status::Unavailable => [0xb0, 0x71, 0x00],
        _ => [0xc4, 0x22, 0x2e],
    }
}

fn hash_line(record: &CoverageRecord) -> String {
    record.source_hash().map_or("hash: not instrumented".into(), |hash| format!("hash: {hash}"))
}
