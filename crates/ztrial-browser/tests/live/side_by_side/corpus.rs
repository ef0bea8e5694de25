//! The cases of `pages/`.
//!
//! A case has a page, further `files`, and `steps`, each of which is a verb and its arguments.
//! `fails_at` is the step, from 1, that must fail. `playwright` is there only if Playwright differs.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

/// For a step that should pass, and for the one that should fail.
const LIMITS_MS: (u64, u64) = (60_000, 3_000);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) html: String,
    #[serde(default)]
    pub(super) files: HashMap<String, String>,
    pub(super) steps: Vec<Vec<String>>,
    pub(super) fails_at: Option<usize>,
    pub(super) playwright: Option<Difference>,
    /// Where Firefox itself, or BiDi, does otherwise.
    pub(super) firefox: Option<Difference>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Difference {
    pub(super) fails_at: Option<usize>,
    pub(super) why: String,
}

pub(super) fn load() -> Vec<Case> {
    #[derive(Deserialize)]
    struct File {
        case: Vec<Case>,
    }

    let directory = Path::new("tests/live/side_by_side/pages");
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let read = |path| toml::from_str::<File>(&fs::read_to_string(path).unwrap()).unwrap().case;
    paths.iter().flat_map(read).collect()
}

impl Case {
    pub(super) fn expected(&self, difference: Option<&Difference>) -> Option<usize> {
        difference.map_or(self.fails_at, |difference| {
            assert!(
                difference.fails_at != self.fails_at && !difference.why.is_empty(),
                "{}",
                self.name
            );
            difference.fails_at
        })
    }

    /// The milliseconds for each step.
    pub(super) fn limits(&self, fails_at: Option<usize>) -> Vec<u64> {
        let limit = |number| if Some(number) == fails_at { LIMITS_MS.1 } else { LIMITS_MS.0 };
        (1..=self.steps.len()).map(limit).collect()
    }
}
