//! Pages that are filled from the top down. Lengths are in points.

use std::ops::Range;

use pdf_writer::types::TextRenderingMode;
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str, TextStr};
use ztrial_schema::BoxError;

use super::subset::{Subset, deflate};
use crate::format::drawn::{Colour, FAINT, Font, INK};

const A4: Rect = Rect { x1: 0.0, y1: 0.0, x2: 595.28, y2: 841.89 };
const FONT: Name<'_> = Name(b"F");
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
    subset: Subset,
    /// Each is the operators that draw it.
    full_pages: Vec<Vec<u8>>,
    page: Vec<u8>,
    baseline: f32,
}

/// How much had been drawn at some time.
pub(super) struct Mark {
    full_pages: usize,
    bytes: usize,
}

impl Paper {
    pub(super) fn new(font: Font) -> Self {
        Self { subset: Subset::new(font), full_pages: Vec::new(), page: Vec::new(), baseline: TOP }
    }

    pub(super) fn font(&self) -> &Font {
        self.subset.font()
    }

    pub(super) fn page_count(&self) -> usize {
        self.full_pages.len() + 1
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { full_pages: self.full_pages.len(), bytes: self.page.len() }
    }

    /// Takes back all since `mark`. Nothing may be drawn after this.
    pub(super) fn rewind(&mut self, mark: Mark) {
        if let Some(page) = self.full_pages.drain(mark.full_pages..).next() {
            self.page = page;
        }
        self.page.truncate(mark.bytes);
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
        for line in self.font().wrap(text, style.size, RIGHT - x) {
            self.advance(LINE);
            self.text(&line, x, style);
        }
    }

    pub(super) fn text_ending_at(&mut self, text: &str, x: f32, style: Style) {
        self.text(text, x - self.font().width(text, style.size), style);
    }

    pub(super) fn text(&mut self, text: &str, x: f32, Style { size, colour, bold }: Style) {
        let [red, green, blue] = shares_of(colour);
        let mut content = Content::new();
        content.save_state().set_fill_rgb(red, green, blue);
        // With one font, bold is an outline around each letter.
        if bold {
            content.set_stroke_rgb(red, green, blue).set_line_width(size / 32.0);
            content.set_text_rendering_mode(TextRenderingMode::FillStroke);
        }
        content.begin_text().set_font(FONT, size).next_line(x, self.baseline);
        content.show(Str(&self.subset.encode(text))).end_text().restore_state();
        self.draw(content);
    }

    /// `heights` are measured from the baseline.
    pub(super) fn rectangle(&mut self, x: f32, width: f32, heights: Range<f32>, colour: Colour) {
        let (y, height) = (self.baseline + heights.start, heights.end - heights.start);
        let [red, green, blue] = shares_of(colour);
        let mut content = Content::new();
        content.set_fill_rgb(red, green, blue).rect(x, y, width, height).fill_nonzero();
        self.draw(content);
    }

    /// Puts `notice` and a number at the foot of each page, and returns the file.
    pub(super) fn finish(mut self, notice: &str) -> Result<Vec<u8>, BoxError> {
        let count = self.page_count();
        let mut pages = std::mem::take(&mut self.full_pages);
        pages.push(std::mem::take(&mut self.page));
        for (page, number) in pages.iter_mut().zip(1..) {
            self.baseline = 30.0;
            if !notice.is_empty() {
                self.text(notice, LEFT, Style::new(8.0, INK).bold());
            }
            self.text_ending_at(
                &format!("Page {number} of {count}"),
                RIGHT,
                Style::new(8.0, FAINT),
            );
            page.append(&mut self.page);
        }
        bind(&pages, &self.subset)
    }

    fn draw(&mut self, content: Content) {
        self.page.extend_from_slice(&content.finish());
        self.page.push(b'\n');
    }
}

fn bind(pages: &[Vec<u8>], subset: &Subset) -> Result<Vec<u8>, BoxError> {
    let mut pdf = Pdf::new();
    let mut next = Ref::new(1);
    let tree = next.bump();
    pdf.catalog(next.bump()).pages(tree);
    pdf.document_info(next.bump())
        .title(TextStr("Ztrial result summary"))
        .creator(TextStr("ztrial"));
    let font = subset.embed(&mut pdf, &mut next)?;

    let mut page_ids = Vec::new();
    for operators in pages {
        let (id, contents) = (next.bump(), next.bump());
        let mut page = pdf.page(id);
        page.parent(tree).media_box(A4).contents(contents).resources().fonts().pair(FONT, font);
        page.finish();
        pdf.stream(contents, &deflate(operators)?).filter(Filter::FlateDecode);
        page_ids.push(id);
    }
    pdf.pages(tree).count(page_ids.len().try_into()?).kids(page_ids);
    Ok(pdf.finish())
}

fn shares_of(colour: Colour) -> [f32; 3] {
    colour.map(|part| f32::from(part) / 255.0)
}
