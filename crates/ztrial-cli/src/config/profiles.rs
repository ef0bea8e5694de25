//! Lays a profile over those that it inherits from, and those over the rest of the file.

use serde_json::{Map, Value};

use super::keys::Config;

/// It holds when no other is chosen, and every other starts from it.
pub(crate) const DEFAULT_PROFILE: &str = "default";
/// Two ways to say the same, so that a profile which has either inherits neither.
const WHEN_TO_STOP: [&str; 2] = ["bail", "maxFail"];

/// The profiles that apply when `name` is chosen, the most general first.
pub(super) fn lineage<'a>(config: &'a Config, name: &'a str) -> Result<Vec<&'a str>, String> {
    let mut lineage = Vec::new();
    let mut next = name;
    while next != DEFAULT_PROFILE {
        if lineage.contains(&next) {
            return Err(format!("the profile `{next}` inherits from itself"));
        }
        let profile = config.profiles.get(next).ok_or_else(|| unknown_profile(config, next))?;
        lineage.push(next);
        next = profile.inherits.as_deref().unwrap_or(DEFAULT_PROFILE);
    }
    lineage.extend(config.profiles.contains_key(DEFAULT_PROFILE).then_some(DEFAULT_PROFILE));
    lineage.reverse();
    Ok(lineage)
}

/// The whole file as one table, with the profiles of `lineage` laid over it.
pub(super) fn flattened(mut file: Map<String, Value>, lineage: &[&str]) -> Value {
    let mut profiles = file.remove("profiles").unwrap_or_default();
    for name in lineage {
        if let Some(Value::Object(profile)) = profiles.get_mut(name).map(Value::take) {
            lay_over(&mut file, profile);
        }
    }
    file.into()
}

fn lay_over(base: &mut Map<String, Value>, profile: Map<String, Value>) {
    if WHEN_TO_STOP.iter().any(|key| profile.contains_key(*key)) {
        base.retain(|key, _| !WHEN_TO_STOP.contains(&key.as_str()));
    }
    for (key, own) in profile {
        let merged = match (key.as_str(), base.remove(&key), own) {
            // The first override that sets a key wins.
            ("overrides", Some(Value::Array(inherited)), Value::Array(own)) => {
                [own, inherited].concat().into()
            }
            ("setup", Some(Value::Array(mut inherited)), Value::Array(own)) => {
                inherited.retain(|script| own.iter().all(|other| other["name"] != script["name"]));
                [inherited, own].concat().into()
            }
            ("groups" | "harnesses", Some(Value::Object(mut inherited)), Value::Object(own)) => {
                inherited.extend(own);
                inherited.into()
            }
            (_, _, own) => own,
        };
        base.insert(key, merged);
    }
}

fn unknown_profile(config: &Config, name: &str) -> String {
    let known: Vec<&str> = config.profiles.keys().map(String::as_str).collect();
    match known.as_slice() {
        [] => format!("there is no profile `{name}`; the file has no `profiles`"),
        _ => format!("there is no profile `{name}`; the profiles are `{}`", known.join("`, `")),
    }
}
