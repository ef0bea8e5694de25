//! All that decides what a suite's process does before it has looked at anything.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::environment::Environment;
use crate::files::Reader;
use crate::harness::libraries_of;
use crate::model::{
    Aspect, CacheOptions, Change, Digest, Digester, HarnessKind, Plan, Reason, Recipe, State,
    Target, TestId,
};
use crate::process;

/// Makes the keys of one step, and holds what they have in common.
pub(super) struct Keys {
    options: CacheOptions,
    inherited: Environment,
    credentials: String,
}

pub(super) struct Key {
    /// The same for all keys of one suite.
    pub(super) suite: Digest,
    pub(super) digest: Digest,
    pub(super) environment: Environment,
    binaries: Binaries,
}

/// The executable, or the libraries of doctests.
type Binaries = BTreeMap<PathBuf, State>;

/// Enough of a key to say how another differs from it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ingredients {
    binaries: Binaries,
    variables: BTreeMap<String, u16>,
}

impl Keys {
    pub(super) fn new(options: &CacheOptions) -> Self {
        let inherited = Environment::of(std::env::vars_os(), options);
        Self { options: options.clone(), inherited, credentials: process::credentials() }
    }

    /// `recipe` is for doctests that the engine compiles. `None` if a binary cannot be read.
    pub(super) fn of(
        &self,
        target: &Target,
        recipe: Option<&Recipe>,
        reader: &Reader,
    ) -> Option<Key> {
        let invocation = &target.invocation;
        let suite =
            Digester::default().add(&target.suite).add(bytes_of(&invocation.directory)).finish();
        let mut digester = Digester::default();
        digester.add(env!("CARGO_PKG_VERSION")).add(&self.credentials).add_digest(suite);
        digester.add(bytes_of(&invocation.program)).add_all(invocation.args.iter().map(bytes_of));
        let environment = self.inherited.within(invocation, &self.options);
        digester.add_all(
            environment.counted.iter().flat_map(|(name, value)| [name, value]).map(bytes_of),
        );

        let mut binaries = Binaries::new();
        let executable = target.files.executable.iter().map(|file| file.path.clone());
        for path in executable.chain(recipe.map(libraries_of).unwrap_or_default()) {
            let state = state_of_binary(&path, recipe.is_some(), reader);
            match state {
                State::Found { digest, .. } => digester.add(bytes_of(&path)).add_digest(digest),
                State::Missing => digester.add(bytes_of(&path)),
                State::Unknown => return None,
            };
            binaries.insert(path, state);
        }
        Some(Key { suite, digest: digester.finish(), environment, binaries })
    }
}

impl Key {
    pub(super) fn ingredients(&self) -> Ingredients {
        let mut variables = BTreeMap::new();
        for (name, value) in &self.environment.counted {
            let digest = Digester::default().add(bytes_of(name)).add(bytes_of(value)).finish();
            variables.insert(name.to_string_lossy().into_owned(), digest.abridged());
        }
        Ingredients { binaries: self.binaries.clone(), variables }
    }
}

impl Ingredients {
    pub(super) fn changes_since(&self, earlier: &Self) -> Vec<Reason> {
        let binaries = differences(&earlier.binaries, &self.binaries).into_iter();
        // Of a binary that has a new name, only that is of use.
        let binaries = binaries.filter(|(_, change)| *change != Change::Removed);
        let mut reasons: Vec<Reason> =
            binaries.map(|(path, _)| Reason::BinaryChanged(path)).collect();
        for (name, change) in differences(&earlier.variables, &self.variables) {
            reasons.push(Reason::Variable(name, change));
        }
        if reasons.is_empty() { vec![Reason::CommandChanged] } else { reasons }
    }
}

/// The part of the key that can differ between the tests of a suite.
pub(super) fn settings_of(plan: &Plan, test: TestId) -> Digest {
    let (suite, policy, settings) = (plan.suite_of(test), &plan.policy, &plan[test].settings);
    let mut digester = Digester::default();
    match suite.protocol.harness {
        _ if suite.is_unisolated() => {
            digester.add_number(policy.given_jobs().unwrap_or(0) as u64);
            digester.add_all(policy.whole_binary_args())
        }
        HarnessKind::Plain => digester.add_all(policy.plain_args()),
        HarnessKind::Ztrial => digester.add_all(policy.batch_args()).add_all(policy.suite_args()),
        _ => digester.add_all(policy.batch_args()),
    };
    digester.add([suite.protocol.harness as u8, suite.protocol.sharing as u8]);
    let flags = [
        settings.overridden_timeout.is_some(),
        settings.needs_own_process,
        settings.needs_whole_package,
    ];
    digester.add(flags.map(u8::from));
    digester.add(settings.timeout.as_millis().to_le_bytes());
    digester.add_number(settings.group.map_or(0, |group| group.max_concurrent.get() as u64));
    // Such a test is never reused, but a ztrial suite may be traced and kept with the others.
    if !settings.setups.is_empty() {
        digester.add("set-up");
    }
    if settings.handling.fails_on_leak() {
        digester.add(settings.handling.leak_timeout.unwrap_or_default().as_millis().to_le_bytes());
    }
    let declaring = settings.declaring_overrides.iter();
    let declared = declaring.flat_map(|&place| &policy.options.overrides[place].inputs);
    digester.add_all(declared.map(|input| &input.text));
    if let Some(extracted) = &suite.extracted {
        let doctest = &extracted.doctests[test.0 - suite.listed.start];
        digester.add(serde_json::to_vec(doctest).unwrap_or_default());
    }
    digester.finish()
}

/// A linker reads all of a library, but a procedural macro is only loaded.
fn state_of_binary(path: &Path, is_library: bool, reader: &Reader) -> State {
    let is_loaded = !is_library || path.extension().is_some_and(|extension| extension == "so");
    let aspect = if is_loaded { Aspect::Program } else { Aspect::Content };
    let is_link = path.is_symlink();
    let file = if is_link { path.canonicalize().unwrap_or_default() } else { path.to_owned() };
    reader.state(&file, aspect)
}

fn differences<K: Ord + Clone, V: PartialEq>(
    then: &BTreeMap<K, V>,
    now: &BTreeMap<K, V>,
) -> Vec<(K, Change)> {
    let change_of = |key: &K| match (then.get(key), now.get(key)) {
        (None, _) => Some(Change::Added),
        (_, None) => Some(Change::Removed),
        (then, now) => (then != now).then_some(Change::Altered),
    };
    let keys: BTreeSet<&K> = then.keys().chain(now.keys()).collect();
    keys.into_iter().filter_map(|key| Some((key.clone(), change_of(key)?))).collect()
}

fn bytes_of(text: &impl AsRef<OsStr>) -> &[u8] {
    text.as_ref().as_encoded_bytes()
}
