//! What the toolchain's rustc says of itself.

use std::path::{Path, PathBuf};

use super::hindrance::Hindrance;
use crate::harness::listing::Lister;
use crate::model::Invocation;
use crate::process::variable_of;

pub(super) const BOOTSTRAP_VARIABLE: &str = "RUSTC_BOOTSTRAP";

pub(super) struct Toolchain {
    /// The one that rustdoc calls, whichever Cargo uses.
    pub(super) rustc: PathBuf,
    pub(super) host: String,
    /// The 95 of Rust 1.95.
    pub(super) minor_version: u32,
    is_nightly: bool,
}

impl Toolchain {
    pub(super) fn ask(lister: &Lister<'_>) -> Result<Self, Hindrance> {
        let invocation = &lister.target.invocation;
        let rustc = rustc_beside(Path::new(&invocation.program)).ok_or(Hindrance::OwnRustdoc)?;
        let question =
            Invocation { program: (&rustc).into(), args: vec!["-vV".into()], ..invocation.clone() };
        let purpose = format!("learn which rustc compiles {}", lister.target.suite);
        let limit = lister.launcher.policy.compile_timeout();
        let reply = lister.ask_to(purpose, lister.launcher.command_for(&question), limit);
        Self::read(rustc, &reply.text).ok_or(Hindrance::CannotExtract)
    }

    /// Whether rustdoc would act as a nightly one, if it were called as Cargo calls it.
    pub(super) fn allows_unstable(&self, invocation: &Invocation, crate_name: &str) -> bool {
        let users_own = variable_of(invocation, BOOTSTRAP_VARIABLE).unwrap_or_default();
        match &*users_own.to_string_lossy() {
            "1" => true,
            "-1" => false,
            names => self.is_nightly || names.split(',').any(|name| name == crate_name),
        }
    }

    fn read(rustc: PathBuf, text: &str) -> Option<Self> {
        let value_of = |label: &str| text.lines().find_map(|line| line.strip_prefix(label));
        let release = value_of("release: ")?;
        Some(Self {
            rustc,
            host: value_of("host: ")?.to_owned(),
            minor_version: release.split('.').nth(1)?.parse().ok()?,
            is_nightly: release.ends_with("-nightly") || release.ends_with("-dev"),
        })
    }
}

/// `None` if `rustdoc` is not a toolchain's. A wrapper may add flags or variables unseen.
fn rustc_beside(rustdoc: &Path) -> Option<PathBuf> {
    let rustc = rustdoc.with_file_name("rustc");
    let is_on_the_path = rustdoc == Path::new("rustdoc");
    (is_on_the_path || (rustdoc.ends_with("rustdoc") && rustc.is_file())).then_some(rustc)
}
