//! Puts the recorder into a call of `cargo test`, and takes it out of what was recorded.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use toml::Value;

use super::arguments::{add_build, add_display, add_project, add_targets, add_values};
use super::cargo::cargo_command;
use super::configuration::{FlaggedRunner, Mentions, is_runner_setting, runner_variable};
use crate::error::{Doing, Error};
use crate::model::{BuildOptions, Invocation};
use crate::process::{Record, Recorder, output_of};

/// Cargo's word for the host, whatever its triple.
pub(super) const HOST: &str = "host-tuple";

pub(super) struct Recording {
    recorder: Recorder,
    mentions: Mentions,
    /// The host, and then every platform that may be built for. Empty if nothing depends on that.
    platforms: Vec<String>,
    /// The user's own, if the configuration speaks of one.
    rustdoc: Option<PathBuf>,
    /// Set for every call of Cargo, and for no test.
    variables: BTreeMap<String, OsString>,
}

/// One thing that `cargo test` would have run.
pub(super) struct Run {
    /// As yet without the user's runner.
    pub(super) invocation: Invocation,
    pub(super) platform: String,
    /// `None` for a package's doctests.
    pub(super) executable: Option<PathBuf>,
    pub(super) package_name: String,
    pub(super) package_directory: PathBuf,
    pub(super) has_runner: bool,
}

impl Recording {
    pub(super) fn prepare(
        options: &BuildOptions,
        mentions: Mentions,
        recorder: Recorder,
        rustdoc: Option<PathBuf>,
        mut variables: BTreeMap<String, OsString>,
    ) -> Result<Self, Error> {
        let platforms = platforms(options, &mentions)?;
        let for_build_scripts = rustdoc.clone().unwrap_or_else(|| "rustdoc".into());
        variables.insert("RUSTDOC".into(), (&recorder.rustdoc).into());
        variables.insert(Recorder::REAL_RUSTDOC_VARIABLE.into(), for_build_scripts.into());
        Ok(Self { recorder, mentions, platforms, rustdoc, variables })
    }

    /// The call that builds the tests, records them and runs none.
    pub(super) fn command(&self, options: &BuildOptions) -> Command {
        let mut cargo = self.test_command(options);
        cargo.args(["--message-format", "json-render-diagnostics"]);
        add_targets(&mut cargo, &options.targets);
        add_display(&mut cargo, options);
        let users_settings = options.config.iter().filter(|value| !is_runner_setting(value));
        add_values(&mut cargo, "--config", users_settings);
        add_values(&mut cargo, "--config", self.runner_settings());
        for platform in &self.platforms {
            // A variable ranks above every file, and a platform's runner above that of any `cfg`.
            cargo.env(runner_variable(platform), self.runner_words(platform).join(" "));
        }
        cargo.args(["--", Recorder::SENTINEL]);
        cargo
    }

    /// `cargo test` for the same build, with no targets chosen and the user's runner left alone.
    pub(super) fn test_command(&self, options: &BuildOptions) -> Command {
        let mut cargo = cargo_command(options);
        cargo.arg("test").envs(&self.variables);
        add_project(&mut cargo, options);
        add_build(&mut cargo, options);
        cargo
    }

    /// Whether the recorder may have taken the place of a runner of the user's.
    pub(super) fn may_hide_a_runner(&self) -> bool {
        let has_runner =
            |platform: &String| self.mentions.runner_variables.contains(&runner_variable(platform));
        self.mentions.has_cfg_runner || self.platforms.iter().any(has_runner)
    }

    /// What Cargo would have run, in its order.
    pub(super) fn runs(&self, records: Vec<Record>) -> Result<Vec<Run>, Error> {
        let unexpected = || Error::Project("it called a test with unexpected arguments".into());
        records.into_iter().map(|record| self.run_of(record).ok_or_else(unexpected)).collect()
    }

    /// Values of `--config` that set the recorder where no variable can.
    fn runner_settings(&self) -> Vec<String> {
        if self.platforms.is_empty() {
            let runner = Value::from(self.runner_words(HOST).join(" "));
            return vec![format!("target.'cfg(all())'.runner={runner}")];
        }
        let replace = |FlaggedRunner { keys, is_array }: &FlaggedRunner| {
            let words = self.runner_words(&keys.join("."));
            let runner = if *is_array { Value::from(words) } else { Value::from(words.join(" ")) };
            let keys: Vec<String> =
                keys.iter().map(|key| Value::from(&**key).to_string()).collect();
            format!("target.{}.runner={runner}", keys.join("."))
        };
        self.mentions.flagged_runners.iter().map(replace).collect()
    }

    fn runner_words(&self, platform: &str) -> Vec<String> {
        vec![self.recorder.runner.to_string_lossy().into_owned(), platform.to_owned()]
    }

    fn run_of(&self, record: Record) -> Option<Run> {
        let Record { is_rustdoc, mut args, directory, environment } = record;
        let environment: BTreeMap<OsString, OsString> = environment.into_iter().collect();
        let text_of = |name: &str| environment.get(OsStr::new(name));
        let (program, platform, executable);
        if is_rustdoc {
            self.clean_rustdoc_args(&mut args);
            let target = value_of(&args, "--target").map(|name| platform_name(&name));
            platform = target.or(self.platforms.first().cloned()).unwrap_or(HOST.into());
            program = self.rustdoc.clone().unwrap_or_else(|| default_rustdoc(&environment));
            executable = None;
        } else {
            // Only the sentinel follows, and `--quiet` if Cargo was.
            let mut words = std::mem::take(&mut args).into_iter();
            platform = words.next()?.into_string().ok()?;
            program = PathBuf::from(words.next()?);
            executable = Some(program.clone());
        }
        Some(Run {
            platform,
            executable,
            package_name: text_of("CARGO_PKG_NAME")?.to_string_lossy().into_owned(),
            package_directory: text_of("CARGO_MANIFEST_DIR")?.into(),
            has_runner: false,
            invocation: Invocation {
                program: program.into(),
                args,
                directory: directory.into(),
                variables: self.set_by_cargo(environment),
            },
        })
    }

    fn clean_rustdoc_args(&self, args: &mut Vec<OsString>) {
        remove_pair(args, "--test-args", Recorder::SENTINEL);
        // A quiet Cargo quietens libtest too, which would change what it prints.
        remove_pair(args, "--test-args", "--quiet");
        // These would turn the compiler's messages into JSON, or colour them.
        for flag in ["--error-format", "--json", "--color"] {
            remove_option(args, flag);
        }
        // Cargo passes a runner on since 1.89, and before that only under an unstable flag.
        for flag in ["--test-runtool", "--runtool"] {
            if remove_pair(args, flag, &self.recorder.runner.to_string_lossy()) {
                // Cargo's own arguments come first, and the recorder's one is the platform.
                let platform = value_of(args, &format!("{flag}-arg")).unwrap_or_default();
                remove_pair(args, &format!("{flag}-arg"), &platform);
            }
        }
    }

    /// How a recorded environment differs from this process's, apart from the recorder's doing.
    fn set_by_cargo(
        &self,
        mut recorded: BTreeMap<OsString, OsString>,
    ) -> BTreeMap<OsString, Option<OsString>> {
        let mut changes = BTreeMap::new();
        for (name, inherited) in std::env::vars_os() {
            match recorded.remove(&name) {
                // A run that Cargo started has these too, but an archive of its build must not lack them.
                Some(value) if value == inherited && !is_about_the_package(&name) => {}
                changed => drop(changes.insert(name, changed)),
            }
        }
        changes.extend(recorded.into_iter().map(|(name, value)| (name, Some(value))));
        let runners = self.platforms.iter().map(|platform| runner_variable(platform));
        for name in self.variables.keys().cloned().chain(runners) {
            changes.remove(OsStr::new(&name));
        }
        changes
    }
}

/// Whether it is one of the variables in which Cargo describes a package and its programs.
pub(crate) fn is_about_the_package(name: &OsStr) -> bool {
    let beginnings = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_EXE_"];
    beginnings.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

fn platforms(options: &BuildOptions, mentions: &Mentions) -> Result<Vec<String>, Error> {
    let named: Vec<&String> = options.platforms.iter().chain(&mentions.platforms).collect();
    // Asking for the host's name takes as long as Cargo's check of a small project.
    if named.is_empty() && !mentions.has_any_runner() {
        return Ok(Vec::new());
    }
    let about = output_of(cargo_command(options).arg("-vV"), "learn the name of the host");
    let about = about.doing("run cargo")?;
    let text = String::from_utf8_lossy(&about.stdout);
    let Some(host) = text.lines().find_map(|line| line.strip_prefix("host: ")) else {
        return Err(Error::Project(String::from_utf8_lossy(&about.stderr).trim_end().to_owned()));
    };
    let others = named.into_iter().filter(|name| *name != HOST).map(|name| platform_name(name));
    Ok([host.to_owned()].into_iter().chain(others).collect())
}

/// A platform that is given as a file goes by the file's name.
fn platform_name(target: &str) -> String {
    let file_name = || Path::new(target.strip_suffix(".json")?).file_name()?.to_str();
    file_name().unwrap_or(target).trim().to_owned()
}

/// The rustdoc on the path. Where that is rustup's proxy, Cargo calls the toolchain's own instead.
fn default_rustdoc(environment: &BTreeMap<OsString, OsString>) -> PathBuf {
    let value_of = |name: &str| environment.get(OsStr::new(name));
    let size_on_path = |program: &str| {
        let mut directories = std::env::split_paths(value_of("PATH")?);
        directories.find_map(|directory| Some(directory.join(program).metadata().ok()?.len()))
    };
    let of_toolchain = || {
        let toolchain = value_of("RUSTUP_TOOLCHAIN")?;
        let is_proxy = size_on_path("rustdoc")? == size_on_path("rustup")?;
        let toolchains = Path::new(value_of("RUSTUP_HOME")?).join("toolchains");
        let rustdoc = toolchains.join(toolchain).join("bin/rustdoc");
        (is_proxy && rustdoc.is_file()).then_some(rustdoc)
    };
    of_toolchain().unwrap_or_else(|| "rustdoc".into())
}

fn value_of(args: &[OsString], flag: &str) -> Option<String> {
    let pair = args.windows(2).find(|pair| pair[0] == flag)?;
    Some(pair[1].to_string_lossy().into_owned())
}

/// Removes the first `flag value`, and returns whether there was one.
fn remove_pair(args: &mut Vec<OsString>, flag: &str, value: &str) -> bool {
    let found = args.windows(2).position(|pair| pair[0] == flag && pair[1] == value);
    found.map(|at| args.drain(at..at + 2)).is_some()
}

/// Removes each `flag VALUE` and `flag=VALUE`.
fn remove_option(args: &mut Vec<OsString>, flag: &str) {
    while let Some(at) = args.iter().position(|arg| arg == flag) {
        args.drain(at..args.len().min(at + 2));
    }
    let joined = format!("{flag}=");
    args.retain(|arg| !arg.as_encoded_bytes().starts_with(joined.as_bytes()));
}
