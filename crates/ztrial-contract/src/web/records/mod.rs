//! What earlier answers have said about the things that exist, so that later requests can name them.

mod expression;
mod learn;
mod names;
mod store;

pub(super) use self::expression::Exchange;
pub(super) use self::names::{collection_of, is_same_template, name_of};
pub(super) use self::store::{Key, Record, Records, Standing};
