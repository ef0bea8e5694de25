//! Names that tell rows apart.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// A test's name with its suite's before it, as in `shop::checkout::rounds_tax`.
pub(super) fn in_full<'a>(suite: Option<&str>, name: &'a str) -> Cow<'a, str> {
    suite.map_or(name.into(), |suite| [suite, "::", name].concat().into())
}

/// Adds ` (2)`, ` (3)` and so on to the names that came before. Macros and merged runs repeat names.
pub(super) fn unique(mut names: Vec<Cow<'_, str>>) -> Vec<Cow<'_, str>> {
    let mut given = HashSet::with_capacity(names.len());
    let repeats: Vec<usize> = (0..names.len()).filter(|&at| !given.insert(&*names[at])).collect();
    let mut last_numbers: HashMap<&str, usize> = HashMap::new();
    let mut renamed = Vec::new();
    for at in repeats {
        let number = last_numbers.entry(&names[at]).or_insert(1);
        let free_name = loop {
            *number += 1;
            let candidate = format!("{} ({number})", names[at]);
            if !given.contains(&*candidate) {
                break candidate;
            }
        };
        renamed.push((at, free_name));
    }
    for (at, name) in renamed {
        names[at] = name.into();
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_name_takes_none_that_a_test_has() {
        let names = unique(["a", "a", "a (2)", "a", "a (2)"].map(Cow::from).into());
        assert_eq!(names, ["a", "a (3)", "a (2)", "a (4)", "a (2) (2)"]);
    }
}
