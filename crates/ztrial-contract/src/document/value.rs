//! Reads a value as `serde_json` does, with two differences.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Reads any value. A whole number past 64 bits becomes a float, and a repeated key can be refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    /// The last of two equal keys wins.
    MayRepeat,
    Unique,
}

impl<'de> DeserializeSeed<'de> for Keys {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! take_as_it_is {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Keys {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    take_as_it_is!(visit_bool(bool), visit_str(&str));
    take_as_it_is!(visit_u64(u64), visit_i64(i64), visit_f64(f64));

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut given: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = given.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut given: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = given.next_key::<String>()? {
            if self == Self::Unique && members.contains_key(&key) {
                return Err(Error::custom(format!("a key is repeated: {key:?}")));
            }
            members.insert(key, given.next_value_seed(self)?);
        }
        Ok(members.into())
    }
}
