//! Values as the text of a parameter or a body, and back.

mod body;
mod encode;
mod form;
mod sequence;
mod style;
mod text;
mod types;
mod xml;

pub(super) use self::body::{Body, Encoding};
pub(super) use self::sequence::Sequence;
pub(super) use self::style::{Escaping, Layout, Style, query_string};
pub(super) use self::text::{form_value, scalar, simple_value};
pub(super) use self::types::{
    EVENTS, FORM, JSON, MULTIPART, Syntax, charset_of, essence, parameters_of,
};
pub(super) use self::xml::read as read_xml;
