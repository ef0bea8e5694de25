//! Writes elements whose text stays text.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use quick_xml::Writer;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

use crate::text::is_xml_char;

pub(super) type Attributes<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Xml<'a> {
    writer: Writer<BufWriter<&'a mut dyn Write>>,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// The whole tree on one line. Text has the escapes of an attribute.
    OneLine,
    Indented,
}

impl<'a> Xml<'a> {
    pub(super) fn begin(out: &'a mut dyn Write, layout: Layout) -> io::Result<Self> {
        let out = BufWriter::new(out);
        let mut writer = match layout {
            Layout::OneLine => Writer::new(out),
            Layout::Indented => Writer::new_with_indent(out, b' ', 2),
        };
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        if layout == Layout::OneLine {
            writer.get_mut().write_all(b"\n")?;
        }
        Ok(Self { writer, layout })
    }

    pub(super) fn parent(
        &mut self,
        name: &str,
        attributes: Attributes<'_>,
        children: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.writer.write_event(Event::Start(tag(name, attributes)))?;
        children(self)?;
        self.writer.write_event(Event::End(BytesEnd::new(name)))
    }

    pub(super) fn empty(&mut self, name: &str, attributes: Attributes<'_>) -> io::Result<()> {
        self.writer.write_event(Event::Empty(tag(name, attributes)))
    }

    pub(super) fn text(
        &mut self,
        name: &str,
        attributes: Attributes<'_>,
        text: &str,
    ) -> io::Result<()> {
        let text = cleaned(text);
        let escaped = match self.layout {
            Layout::OneLine => BytesText::from_escaped(Attribute::from(("", &*text)).value),
            Layout::Indented => BytesText::new(&text),
        };
        self.parent(name, attributes, |xml| xml.writer.write_event(Event::Text(escaped)))
    }

    /// JUnit's list of those `properties` that have a value.
    pub(super) fn properties(&mut self, properties: &[(&str, Option<&str>)]) -> io::Result<()> {
        self.parent("properties", &[], |xml| {
            for &(name, value) in properties {
                if let Some(value) = value {
                    xml.empty("property", &[("name", name), ("value", value)])?;
                }
            }
            Ok(())
        })
    }

    pub(super) fn end(self) -> io::Result<()> {
        let mut out = self.writer.into_inner();
        out.write_all(b"\n")?;
        out.flush()
    }
}

fn tag<'a>(name: &'a str, attributes: Attributes<'_>) -> BytesStart<'a> {
    // Room for most tags, so that a large report does not spend its time on growing them.
    let mut content = String::with_capacity(128);
    content.push_str(name);
    let mut tag = BytesStart::from_content(content, name.len());
    for &(key, value) in attributes {
        tag.push_attribute((key, cleaned(value)));
    }
    tag
}

/// A document that was read from a file may hold characters that XML cannot.
fn cleaned(text: &str) -> Cow<'_, str> {
    if text.chars().all(is_xml_char) {
        text.into()
    } else {
        text.replace(|c| !is_xml_char(c), "").into()
    }
}
