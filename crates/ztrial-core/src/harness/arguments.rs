//! libtest's command line, and the flags that a suite adds to it.

use std::env;
use std::io::IsTerminal;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use lexopt::prelude::*;

use crate::Runner;

/// `ztrial run` knows a suite's executable by the first line of this text.
pub(super) const HELP: &str = "\
A ztrial suite, protocol 1

Usage: [OPTIONS] [FILTER]...

  --exact              Compare filters and --skip with the whole name
  --skip TEXT          Leave out tests whose name contains TEXT
  --ignored            Run only the tests that are skipped or out of focus
  --include-ignored    Run those too
  --list               List the tests, and run none
  --timeout MS         Limit each test and hook that sets no limit of its own
  --retries N          Retry each failed test that sets no count of its own
  --bail               Skip the remaining tests after a failure
  --forbid-only        Refuse tests marked `only`; the default when CI is set
  --allow-only         Accept them
  --test-threads N     Run at most N tests at once, where the suite runs several
  --no-capture         Print each panic when it happens
  --format FORMAT      pretty, terse or json
  -q, --quiet          The same as --format terse
  --color WHEN         auto, always or never
";

#[derive(Default)]
pub(super) struct Arguments {
    pub(super) help: bool,
    pub(super) list: bool,
    pub(super) ignored: Ignored,
    pub(super) benchmarks_only: bool,
    pub(super) no_capture: bool,
    pub(super) format: Format,
    pub(super) colour: bool,
    /// The file in which `ztrial run` names the tests. It switches the events on.
    pub(super) request: Option<PathBuf>,
    filters: Vec<String>,
    skips: Vec<String>,
    exact: bool,
    threads: Option<NonZeroUsize>,
    timeout: Option<NonZeroU64>,
    retries: Option<u32>,
    bail: bool,
    forbid_only: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Ignored {
    #[default]
    Skip,
    Only,
    Include,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Format {
    #[default]
    Pretty,
    Terse,
    Json,
}

impl Arguments {
    pub(super) fn from_env() -> Result<Self, lexopt::Error> {
        let (mut parser, mut it) = (lexopt::Parser::from_env(), Self::default());
        let (mut tests, mut benchmarks, mut colour) = (false, false, None);
        while let Some(argument) = parser.next()? {
            match argument {
                Value(filter) => it.filters.push(filter.string()?),
                Short('h') | Long("help") => it.help = true,
                Long("list") => it.list = true,
                Long("exact") => it.exact = true,
                Long("skip") => it.skips.push(parser.value()?.string()?),
                Long("ignored") => it.ignored = Ignored::Only,
                Long("include-ignored") => it.ignored = Ignored::Include,
                Long("test") => tests = true,
                Long("bench") => benchmarks = true,
                Long("nocapture" | "no-capture") => it.no_capture = true,
                Long("test-threads") => it.threads = Some(parser.value()?.parse()?),
                Long("timeout") => it.timeout = Some(parser.value()?.parse()?),
                Long("retries") => it.retries = Some(parser.value()?.parse()?),
                Long("bail" | "fail-fast") => it.bail = true,
                Long("forbid-only") => it.forbid_only = Some(true),
                Long("allow-only") => it.forbid_only = Some(false),
                Long("ztrial-request") => it.request = Some(parser.value()?.into()),
                Short('q') | Long("quiet") => it.format = Format::Terse,
                Long("format") => {
                    it.format = parser.value()?.parse_with(|word| match word {
                        "pretty" => Ok(Format::Pretty),
                        "terse" => Ok(Format::Terse),
                        "json" => Ok(Format::Json),
                        _ => Err("the formats are pretty, terse and json"),
                    })?;
                }
                Long("color") => {
                    colour = parser.value()?.parse_with(|word| match word {
                        "auto" => Ok(None),
                        "always" => Ok(Some(true)),
                        "never" => Ok(Some(false)),
                        _ => Err("the choices are auto, always and never"),
                    })?;
                }
                // Editors pass these to every test binary. Output is never held back here.
                Long("show-output" | "report-time" | "exclude-should-panic") => {}
                Short('Z') => drop(parser.value()?),
                _ => return Err(argument.unexpected()),
            }
        }
        it.benchmarks_only = benchmarks && !tests;
        it.no_capture |= is_on("RUST_TEST_NOCAPTURE");
        it.colour = colour.unwrap_or_else(|| {
            std::io::stdout().is_terminal()
                && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
        });
        if let (None, Some(threads)) = (it.threads, env::var_os("RUST_TEST_THREADS")) {
            it.threads =
                Some(threads.parse().map_err(|error| format!("RUST_TEST_THREADS: {error}"))?);
        }
        Ok(it)
    }

    /// A flag ranks above the runner's own setting.
    pub(super) fn configure(&self, runner: &mut Runner) {
        let settings = &mut runner.settings;
        settings.timeout =
            self.timeout.map_or(settings.timeout, |ms| Duration::from_millis(ms.get()));
        settings.retries = self.retries.unwrap_or(settings.retries);
        settings.bail |= self.bail;
        settings.concurrency =
            settings.concurrency.min(self.threads.map_or(usize::MAX, Into::into));
        // Only the hook can print a backtrace, and only its text survives an abort.
        settings.silence_panics = cfg!(panic = "unwind")
            && !(self.no_capture || self.request.is_some() || is_on("RUST_BACKTRACE"));
        runner.forbid_only = self.forbid_only.unwrap_or(runner.forbid_only);
    }

    pub(super) fn selects(&self, name: &str) -> bool {
        let fits = |text: &String| if self.exact { name == text } else { name.contains(text) };
        (self.filters.is_empty() || self.filters.iter().any(fits)) && !self.skips.iter().any(fits)
    }
}

fn is_on(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value != "0")
}
