//! Definitions from JSON.

use serde_json::Value;

use super::{Definition, Variant, check_size};
use crate::error::{Error, ErrorCode};
use crate::json::{self, Fields};
use crate::{Name, Version};

impl Definition {
    /// Reads a JSON array of definitions, such as the changes for [`Catalog::evolve`].
    ///
    /// [`Catalog::evolve`]: crate::Catalog::evolve
    pub fn list_from_json(text: &str) -> Result<Vec<Self>, Error> {
        let Value::Array(items) = json::parse(text)? else {
            return Err(ErrorCode::InvalidList.because("a catalog is a JSON array of definitions"));
        };
        check_size(items.len().max(1))?;
        let read = |(at, item): (usize, &Value)| {
            let (id, version, migration, salt, environments, variants) =
                parts(item).map_err(|error| error.at(describe(item, at)))?;
            Self::new(id, version, migration, salt, environments, variants)
        };
        items.iter().enumerate().map(read).collect()
    }
}

type Parts = (Name, Version, crate::Migration, crate::Token, Vec<Name>, Vec<Variant>);

fn parts(item: &Value) -> Result<Parts, Error> {
    let keys = ["id", "version", "salt", "migration", "environments", "variants"];
    let fields = Fields::of(item, &keys)?;
    let id = fields.parsed("id")?;
    let version = Version::new(fields.whole("version")?)?;
    let salt = fields.parsed("salt")?;
    let variants = fields.list("variants", ErrorCode::InvalidDefinition)?;
    let environments = fields.list("environments", ErrorCode::InvalidDefinition)?;
    Definition::check_counts(variants.len(), environments.len())?;
    let migration = fields.parsed("migration")?;
    let variants = each(variants, "variant", |item| {
        let fields = Fields::of(item, &["name", "weight"])?;
        let name: Name = fields.parsed("name")?;
        Variant::new(name.as_str(), fields.whole("weight")?)
    })?;
    let environments =
        each(environments, "environment", |item| item.as_str().unwrap_or_default().parse())?;
    Ok((id, version, migration, salt, environments, variants))
}

fn each<T>(
    items: &[Value],
    noun: &str,
    read: impl Fn(&Value) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let numbered = items.iter().zip(1..);
    numbered.map(|(item, n)| read(item).map_err(|it| it.at(format_args!("{noun} {n}")))).collect()
}

fn describe(item: &Value, at: usize) -> String {
    match (item["id"].as_str().filter(|id| Name::check(id).is_ok()), item["version"].as_u64()) {
        (Some(id), Some(version)) => format!("experiment `{id}` version {version}"),
        (Some(id), None) => format!("experiment `{id}`"),
        (None, _) => format!("definition {}", at + 1),
    }
}
