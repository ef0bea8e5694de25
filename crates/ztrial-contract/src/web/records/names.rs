//! The habits by which paths and fields name the same thing.

/// Names of a key that do not say what it is the key of.
pub(super) const BARE_KEYS: [&str; 5] = ["id", "uuid", "key", "name", "slug"];

/// A name in one spelling, so that `order_id`, `orderId` and `order-id` are equal.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The name of the thing that `parameter` stands for in `template`, such as `orderid`. A bare `id`
/// takes the name of the collection before it.
pub(in crate::web) fn name_of(template: &str, parameter: &str) -> String {
    match plain(parameter) {
        bare if BARE_KEYS.contains(&bare.as_str()) => {
            thing_in(collection_of(template, parameter)) + &bare
        }
        own => own,
    }
}

/// What comes before `{parameter}` in `template`, without the last slash.
pub(in crate::web) fn collection_of<'a>(template: &'a str, parameter: &str) -> &'a str {
    let before = template.split(&format!("{{{parameter}}}")).next().unwrap_or_default();
    before.strip_suffix('/').unwrap_or(before)
}

/// What one member of the collection at `path` is called: `order` for `/orders`.
pub(super) fn thing_in(path: &str) -> String {
    let plural = plain(path.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
    let endings =
        [("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("ss", "ss"), ("s", "")];
    let singular =
        endings.iter().find_map(|(many, one)| Some(plural.strip_suffix(many)?.to_owned() + one));
    singular.unwrap_or(plural)
}

/// Whether two templates differ only by their parameters' names and a final slash.
pub(in crate::web) fn is_same_template(one: &str, other: &str) -> bool {
    let fixed_parts = |template| str::trim_end_matches(template, '/').split(['{', '}']).step_by(2);
    fixed_parts(one).eq(fixed_parts(other))
}
