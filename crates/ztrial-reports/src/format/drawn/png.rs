//! A bar chart of the totals, over the provenance of the coverage.

use std::collections::HashSet;
use std::io::Write;

use ab_glyph::Font as _;
use ztrial_schema::{BoxError, CoverageRecord, Document, Environment};

use super::image::Image;
use super::{Colour, FAINT, Font, INK, PANEL, colour, hash_line};
use crate::format::{origin, outline};
use crate::options::in_range;
use crate::{ErrorCode, Exporter, ReportError, ReportKind};

/// The chart is laid out at this size, and then scaled.
const SIZE: (f32, f32) = (1000.0, 400.0);
const MARGIN: f32 = 16.0;
const SOURCE_HEIGHT: f32 = 30.0;
const MAX_LABEL: usize = 256;

/// The `png` format: a chart of the run. It is never a screenshot.
#[derive(Clone, Debug)]
#[must_use]
pub struct Png {
    font: Option<Font>,
    size: Option<(u32, u32)>,
    max_sources: usize,
    shorten: bool,
}

impl Png {
    /// A chart of 1000 by 400 pixels, or taller if its coverage sources need it, for up to 8 of
    /// them.
    pub fn new() -> Self {
        Self { font: None, size: None, max_sources: 8, shorten: false }
    }

    /// Replaces the embedded font.
    pub fn font(self, font: Font) -> Self {
        Self { font: Some(font), ..self }
    }

    /// Fixes the size in pixels. The chart is scaled to fit.
    ///
    /// # Errors
    /// A side is not from 128 to 4096.
    pub fn size(self, width: u32, height: u32) -> Result<Self, ReportError> {
        let side = |pixels| in_range("a side", pixels, 128..=4096);
        Ok(Self { size: Some((side(width)?, side(height)?)), ..self })
    }

    /// Sets how many distinct coverage sources are allowed.
    ///
    /// # Errors
    /// `sources` is not from 1 to 32.
    pub fn max_sources(self, sources: usize) -> Result<Self, ReportError> {
        Ok(Self { max_sources: in_range("the source limit", sources, 1..=32)?, ..self })
    }

    /// Whether further sources, and labels of over 256 characters, are left out with a mark
    /// instead of being errors.
    pub fn shorten(self, shorten: bool) -> Self {
        Self { shorten, ..self }
    }

    /// Two lines for each distinct source.
    fn provenance(&self, document: &Document) -> Result<Vec<[String; 2]>, ReportError> {
        let mut seen = HashSet::new();
        let records = document.results().iter().flat_map(|row| row.coverage().unwrap_or_default());
        let distinct: Vec<&CoverageRecord> = records
            .filter(|it| {
                seen.insert((it.source(), it.runtime(), it.source_hash(), it.instrumentation()))
            })
            .collect();
        let (shown, left_out) = distinct.split_at(distinct.len().min(self.max_sources));
        if !left_out.is_empty() && !self.shorten {
            let detail = format!("there are over {} coverage sources", self.max_sources);
            return Err(ReportError::new(ErrorCode::ImageProvenanceLimit, detail));
        }
        let mut lines = Vec::new();
        for record in shown {
            let (source, runtime) = (self.label(record.source())?, self.label(record.runtime())?);
            lines.push([
                format!("{source} | {runtime} | {}", record.instrumentation()),
                hash_line(record),
            ]);
        }
        if !left_out.is_empty() {
            lines.push([format!("and {} more sources, not shown", left_out.len()), String::new()]);
        }
        Ok(lines)
    }

    fn label(&self, label: &str) -> Result<String, ReportError> {
        match label.char_indices().nth(MAX_LABEL) {
            None => Ok(label.into()),
            Some((end, _)) if self.shorten => Ok(format!("{}...", &label[..end])),
            Some(_) => {
                let detail = format!("a coverage label is over {MAX_LABEL} characters");
                Err(ReportError::new(ErrorCode::ImageLabelLimit, detail))
            }
        }
    }
}

impl Default for Png {
    fn default() -> Self {
        Self::new()
    }
}

impl Exporter for Png {
    fn format(&self) -> &str {
        "png"
    }

    fn extension(&self) -> &str {
        "summary.png"
    }

    fn kind(&self) -> ReportKind {
        ReportKind::SummaryChart
    }

    fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError> {
        let provenance = self.provenance(document)?;
        let needed = SIZE.1.max(320.0 + SOURCE_HEIGHT * provenance.len() as f32);
        let (width, height) = self.size.unwrap_or((SIZE.0 as u32, needed as u32));
        let mut canvas = Canvas {
            image: Image::white(width, height),
            font: Font::or_embedded(self.font.as_ref())?,
            scale: (width as f32 / SIZE.0).min(height as f32 / needed),
        };
        canvas.heading(document);
        canvas.bars(document);
        canvas.text(
            "Coverage provenance (not line/branch percentages):",
            (MARGIN, 302.0),
            14.0,
            INK,
        );
        if provenance.is_empty() {
            canvas.text("No source was measured.", (MARGIN, 324.0), 13.0, FAINT);
        }
        for (at, [source, hash]) in provenance.iter().enumerate() {
            let y = 322.0 + SOURCE_HEIGHT * at as f32;
            canvas.text(source, (MARGIN, y), 12.0, INK);
            canvas.text(hash, (MARGIN, y + 13.0), 11.0, FAINT);
        }
        Ok(canvas.image.write_png(out)?)
    }
}

struct Canvas {
    image: Image,
    font: Font,
    scale: f32,
}

impl Canvas {
    fn heading(&mut self, document: &Document) {
        let (headline, status) = outline::headline(document.counts());
        let mut title = vec!["Ztrial summary chart / schema v1".to_owned()];
        title.extend(origin::lines(document));
        self.text(&title.join(" | "), (MARGIN, 28.0), 13.0, FAINT);
        self.text(&headline, (MARGIN, 62.0), 28.0, colour(status));
        let environments =
            [Environment::Native, Environment::Node, Environment::Browser].map(|it| {
                let rows = document.results().iter().filter(|row| row.environment() == it);
                format!("{it}: {}", rows.count())
            });
        let (time, notes) = (document.duration(), outline::notes(document));
        let line = format!("Duration: {time} ms | {}{notes}", environments.join(" / "));
        self.text(&line, (MARGIN, 88.0), 14.0, FAINT);
    }

    fn bars(&mut self, document: &Document) {
        const LEFT: f32 = 210.0;
        let length = SIZE.0 - MARGIN - LEFT;
        let totals = outline::totals(document.counts());
        let largest = totals.iter().map(|&(_, count)| count).fold(1, usize::max);
        for (at, (status, count)) in totals.into_iter().enumerate() {
            let (top, number) = (110.0 + 41.0 * at as f32, count.to_string());
            self.text(outline::word(status), (MARGIN, top + 22.0), 17.0, INK);
            let left = LEFT - 12.0 - self.font.width(&number, 17.0);
            self.text(&number, (left, top + 22.0), 17.0, INK);
            self.rectangle((LEFT, top), (length, 32.0), PANEL);
            if count > 0 {
                // One failure among thousands must still show.
                let filled = (length * count as f32 / largest as f32).max(4.0);
                self.rectangle((LEFT, top), (filled, 32.0), colour(status));
            }
        }
    }

    fn rectangle(&mut self, (x, y): (f32, f32), (width, height): (f32, f32), colour: Colour) {
        let pixels = |from: f32, length: f32| {
            (from * self.scale) as i64..((from + length) * self.scale).ceil() as i64
        };
        let (columns, rows) = (pixels(x, width), pixels(y, height));
        for y in rows {
            columns.clone().for_each(|x| self.image.blend(x, y, colour, 1.0));
        }
    }

    /// Draws from the baseline at `y`, smaller than `size` if it would pass the margin.
    fn text(&mut self, text: &str, (x, y): (f32, f32), size: f32, colour: Colour) {
        let (font, text) = (self.font.clone(), self.font.drawable(text));
        let size = size.min((SIZE.0 - MARGIN - x) / font.width(&text, 1.0)) * self.scale;
        let line_height = size * font.0.height_unscaled() / font.units_per_em();
        let (mut x, y) = (x * self.scale, y * self.scale);
        for c in text.chars() {
            let glyph = font.0.glyph_id(c).with_scale_and_position(line_height, (x, y));
            x += font.advance(c, size);
            let Some(outline) = font.0.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, share| {
                self.image.blend(
                    corner.x as i64 + i64::from(x),
                    corner.y as i64 + i64::from(y),
                    colour,
                    share,
                );
            });
        }
    }
}
