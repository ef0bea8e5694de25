//! Benchmarks. Every figure is a ratio to a peer that ran in the same session.

mod browser;
mod cache;
mod contract;
mod doctests;
mod experiments;
mod exports;
mod http;
mod install;
mod runner;
mod suite;
mod timing;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::shell::{command, metadata, run};

#[derive(Args)]
pub(crate) struct Bench {
    /// Which benchmarks to run [default: all]
    only: Vec<Subject>,
    /// How often each command is timed
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Use this `ztrial`, and not a release build of the checkout
    #[arg(long, value_name = "PATH")]
    ztrial: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Subject {
    /// 5,000 trivial tests
    Many,
    /// The same under a configuration of 50 overrides
    Overrides,
    /// 20 binaries of tests that sleep
    Sleepy,
    /// 50,000 tests beside 5,000
    Scale,
    /// The same two sizes, with a crash in every hundred tests
    Crashes,
    /// `-j auto` on tests that sleep, and on tests that compute
    Auto,
    /// Doctests of real and of generated crates
    Doctests,
    /// All the tests of a real crate, beside nextest
    Itertools,
    /// Reusing results, and what tracing costs
    Cache,
    /// Peak memory on tests that misbehave
    Hostile,
    /// Empty tests in a ztrial suite
    Suite,
    /// HTTP fakes
    Http,
    /// 100,000 rows in each format
    Exports,
    /// An HTML report of 100,000 rows, and one of 500 source files, in a browser
    Page,
    /// 30 browser cases
    Browser,
    /// Evaluations of an experiment
    Experiments,
    /// A sweep of Kinto
    Contract,
    /// Which planted faults a sweep finds
    Faults,
    /// `cargo install` from cold, beside that of the release
    Install,
}

impl Subject {
    fn runs_the_command(self) -> bool {
        use Subject::{Browser, Experiments, Http, Install, Page, Suite};
        !matches!(self, Suite | Http | Page | Browser | Experiments | Install)
    }
}

/// What the benchmarks share.
struct Setting {
    ztrial: PathBuf,
    /// Where the programs that time the libraries are. They are built with the `dist` profile,
    /// which optimises every crate, as a user's own release build does.
    examples: PathBuf,
    /// Where generated projects go.
    directory: PathBuf,
    jobs: usize,
    rounds: u32,
}

impl Bench {
    pub(crate) fn run(self) -> Result<()> {
        let target = PathBuf::from(metadata()?.target_directory);
        let setting = Setting {
            ztrial: match &self.ztrial {
                Some(path) => path.canonicalize()?,
                None => target.join("release/ztrial"),
            },
            examples: target.join("dist/examples"),
            directory: target.join("bench"),
            jobs: std::thread::available_parallelism()?.get(),
            rounds: self.rounds,
        };
        let subjects = if self.only.is_empty() { Subject::value_variants() } else { &self.only };
        if subjects.iter().any(|subject| subject.runs_the_command()) {
            if self.ztrial.is_none() {
                run(&mut command("cargo build --locked --release -p ztrial-cli"))?;
            }
            runner::generate_workloads(&setting)?;
        }
        for &subject in subjects {
            match subject {
                Subject::Many => runner::many(&setting, "many")?,
                Subject::Overrides => runner::many(&setting, "configured")?,
                Subject::Sleepy => runner::sleepy(&setting)?,
                Subject::Hostile => runner::hostile(&setting)?,
                Subject::Suite => suite::empty_tests(&setting)?,
                Subject::Exports => exports::formats(&setting)?,
                Subject::Page => exports::page(&setting)?,
                Subject::Browser => browser::cases(&setting)?,
                Subject::Experiments => experiments::evaluations(&setting)?,
                Subject::Contract => contract::kinto(&setting)?,
                Subject::Faults => contract::faults(&setting)?,
                Subject::Scale => runner::scale(&setting)?,
                Subject::Crashes => runner::crashes(&setting)?,
                Subject::Auto => runner::auto(&setting)?,
                Subject::Doctests => doctests::doctests(&setting)?,
                Subject::Itertools => doctests::itertools(&setting)?,
                Subject::Cache => cache::cache(&setting)?,
                Subject::Http => http::fakes(&setting)?,
                Subject::Install => install::from_cold()?,
            }
        }
        Ok(())
    }
}
