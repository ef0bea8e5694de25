//! Pages that are filled from the top down. Lengths are in points.

use std::ops::Range;

use ab_glyph::Font as _;
use printpdf::{
    Color, FontId, Mm, Op, PaintMode, ParsedFont, PdfDocument, PdfFontHandle, PdfPage,
    PdfSaveOptions, Point, Pt, Rect, Rgb, TextItem, TextRenderingMode,
};

use crate::format::drawn::{Colour, FAINT, Font, INK};
use crate::{ErrorCode, ReportError};

pub(super) const LEFT: f32 = 40.0;
pub(super) const RIGHT: f32 = 555.0;
pub(super) const LINE: f32 = 13.0;
const TOP: f32 = 802.0;
const BOTTOM: f32 = 56.0;

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub(super) size: f32,
    colour: Colour,
    bold: bool,
}

impl Style {
    pub(super) const fn new(size: f32, colour: Colour) -> Self {
        Self { size, colour, bold: false }
    }

    pub(super) fn bold(self) -> Self {
        Self { bold: true, ..self }
    }
}

pub(super) struct Paper {
    pdf: PdfDocument,
    font: Font,
    font_id: FontId,
    full_pages: Vec<Vec<Op>>,
    page: Vec<Op>,
    baseline: f32,
}

/// How much had been drawn at some time.
pub(super) struct Mark {
    full_pages: usize,
    operations: usize,
}

impl Paper {
    pub(super) fn new(font: Font) -> Result<Self, ReportError> {
        let parsed =
            ParsedFont::from_bytes(font.0.font_data(), 0, &mut Vec::new()).ok_or_else(|| {
                ReportError::new(ErrorCode::InvalidFont, "a PDF cannot embed the font")
            })?;
        let mut pdf = PdfDocument::new("Ztrial result summary");
        pdf.metadata.info.creator = "ztrial".into();
        let font_id = pdf.add_font(&parsed);
        Ok(Self { pdf, font, font_id, full_pages: Vec::new(), page: Vec::new(), baseline: TOP })
    }

    pub(super) fn font(&self) -> &Font {
        &self.font
    }

    pub(super) fn page_count(&self) -> usize {
        self.full_pages.len() + 1
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { full_pages: self.full_pages.len(), operations: self.page.len() }
    }

    /// Takes back all since `mark`. Nothing may be drawn after this.
    pub(super) fn rewind(&mut self, mark: Mark) {
        if let Some(page) = self.full_pages.drain(mark.full_pages..).next() {
            self.page = page;
        }
        self.page.truncate(mark.operations);
    }

    /// Starts a new page unless `height` is left on this one.
    pub(super) fn keep_together(&mut self, height: f32) {
        if self.baseline - height < BOTTOM {
            self.full_pages.push(std::mem::take(&mut self.page));
            self.baseline = TOP;
        }
    }

    /// Moves the baseline down. Less than a line is a gap, which starts no page.
    pub(super) fn advance(&mut self, height: f32) {
        if height >= LINE {
            self.keep_together(height);
        }
        self.baseline -= height;
    }

    /// Draws `text` on as many new lines as it takes.
    pub(super) fn paragraph(&mut self, text: &str, x: f32, style: Style) {
        for line in self.font.wrap(text, style.size, RIGHT - x) {
            self.advance(LINE);
            self.text(&line, x, style);
        }
    }

    pub(super) fn text_ending_at(&mut self, text: &str, x: f32, style: Style) {
        self.text(text, x - self.font.width(text, style.size), style);
    }

    pub(super) fn text(&mut self, text: &str, x: f32, Style { size, colour, bold }: Style) {
        // With one font, bold is an outline around each letter.
        if bold {
            self.page.extend([
                Op::SaveGraphicsState,
                Op::SetOutlineColor { col: rgb(colour) },
                Op::SetOutlineThickness { pt: Pt(size / 32.0) },
                Op::SetTextRenderingMode { mode: TextRenderingMode::FillStroke },
            ]);
        }
        self.page.extend([
            Op::StartTextSection,
            Op::SetFont { font: PdfFontHandle::External(self.font_id.clone()), size: Pt(size) },
            Op::SetFillColor { col: rgb(colour) },
            Op::SetTextCursor { pos: Point { x: Pt(x), y: Pt(self.baseline) } },
            Op::ShowText { items: vec![TextItem::Text(self.font.drawable(text))] },
            Op::EndTextSection,
        ]);
        self.page.extend(bold.then_some(Op::RestoreGraphicsState));
    }

    /// `heights` are measured from the baseline.
    pub(super) fn rectangle(&mut self, x: f32, width: f32, heights: Range<f32>, colour: Colour) {
        let (y, height) = (self.baseline + heights.start, heights.end - heights.start);
        let outline = Rect::from_xywh(Pt(x), Pt(y), Pt(width), Pt(height));
        let rectangle = Rect { mode: Some(PaintMode::Fill), ..outline };
        self.page.extend([Op::SetFillColor { col: rgb(colour) }, Op::DrawRectangle { rectangle }]);
    }

    /// Puts `notice` and a number at the foot of each page, and returns the file.
    pub(super) fn finish(mut self, notice: &str) -> Vec<u8> {
        let (count, mut pages) = (self.page_count(), std::mem::take(&mut self.full_pages));
        pages.push(std::mem::take(&mut self.page));
        for (page, number) in pages.into_iter().zip(1..) {
            (self.page, self.baseline) = (page, 30.0);
            if !notice.is_empty() {
                self.text(notice, LEFT, Style::new(8.0, INK).bold());
            }
            self.text_ending_at(
                &format!("Page {number} of {count}"),
                RIGHT,
                Style::new(8.0, FAINT),
            );
            self.pdf.pages.push(PdfPage::new(Mm(210.0), Mm(297.0), std::mem::take(&mut self.page)));
        }
        self.pdf.save(&PdfSaveOptions::default(), &mut Vec::new())
    }
}

fn rgb(colour: Colour) -> Color {
    let [r, g, b] = colour.map(|part| f32::from(part) / 255.0);
    Color::Rgb(Rgb { r, g, b, icc_profile: None })
}
