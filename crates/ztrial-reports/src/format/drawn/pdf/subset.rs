//! Embeds only those glyphs of a font that the pages use.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ab_glyph::Font as _;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Filter, Finish, Name, Pdf, Rect, Ref, Str};
use sha2::{Digest, Sha256};
use subsetter::GlyphRemapper;
use ztrial_schema::BoxError;

use crate::format::drawn::Font;
use crate::{ErrorCode, ReportError};

/// A PDF measures glyphs in thousandths of an em.
const EM: f32 = 1000.0;
/// It says that the codes belong to no standard collection of characters.
const IDENTITY: SystemInfo<'_> =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub(super) struct Subset {
    font: Font,
    glyphs: GlyphRemapper,
    /// By its glyph's code, the character that a reader gets by copying it.
    characters: BTreeMap<u16, char>,
}

impl Subset {
    pub(super) fn new(font: Font) -> Self {
        Self { font, glyphs: GlyphRemapper::new(), characters: BTreeMap::new() }
    }

    pub(super) fn font(&self) -> &Font {
        &self.font
    }

    /// The bytes that show `text`, two for each glyph.
    pub(super) fn encode(&mut self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        for character in self.font.drawable(text).chars() {
            let code = self.glyphs.remap(self.font.0.glyph_id(character).0);
            self.characters.entry(code).or_insert(character);
            bytes.extend(code.to_be_bytes());
        }
        bytes
    }

    /// Adds the font's objects, which take their numbers from `next`. Returns the one that pages name.
    pub(super) fn embed(&self, pdf: &mut Pdf, next: &mut Ref) -> Result<Ref, BoxError> {
        let program =
            subsetter::subset(self.font.0.font_data(), 0, &self.glyphs).map_err(|cause| {
                ReportError::new(ErrorCode::InvalidFont, "a PDF cannot embed the font")
                    .caused_by(cause)
            })?;
        let has_cff_outlines = program.starts_with(b"OTTO");
        let name = name_of(&program);
        let name = Name(name.as_bytes());
        let [whole, glyphs, descriptor, file, to_unicode] = [(); 5].map(|()| next.bump());

        pdf.type0_font(whole)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(to_unicode);

        let mut cid_font = pdf.cid_font(glyphs);
        cid_font.base_font(name).system_info(IDENTITY).font_descriptor(descriptor);
        if has_cff_outlines {
            cid_font.subtype(CidFontType::Type0);
        } else {
            cid_font.subtype(CidFontType::Type2).cid_to_gid_map_predefined(Name(b"Identity"));
        }
        let mut widths = cid_font.widths();
        for (&code, &character) in &self.characters {
            widths.same(code, code, self.font.advance(character, EM));
        }
        widths.finish();
        cid_font.finish();

        let scale = EM / self.font.units_per_em();
        let ascent = self.font.0.ascent_unscaled() * scale;
        let descent = self.font.0.descent_unscaled() * scale;
        pdf.font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(-EM, descent, 2.0 * EM, ascent))
            .italic_angle(0.0)
            .ascent(ascent)
            .descent(descent)
            .cap_height(ascent)
            .stem_v(80.0)
            .pair(Name(if has_cff_outlines { b"FontFile3" } else { b"FontFile2" }), file);

        let packed = deflate(&program)?;
        let mut stream = pdf.stream(file, &packed);
        stream.filter(Filter::FlateDecode);
        if has_cff_outlines {
            stream.pair(Name(b"Subtype"), Name(b"OpenType"));
        }
        stream.finish();

        let mut characters = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        for (&code, &character) in &self.characters {
            characters.pair(code, character);
        }
        pdf.cmap(to_unicode, &characters.finish());
        Ok(whole)
    }
}

/// A subset's name must start with six capitals that tell it from other subsets.
fn name_of(program: &[u8]) -> String {
    let letter = |byte: &u8| char::from(b'A' + byte % 26);
    format!("{}+Report", Sha256::digest(program)[..6].iter().map(letter).collect::<String>())
}

pub(super) fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}
