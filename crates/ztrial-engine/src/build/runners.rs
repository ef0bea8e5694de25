//! Learns the user's target runners from Cargo, and puts them back into the recorded commands.

use std::ffi::OsString;
use std::path::Path;

use super::arguments::{add_targets, add_values};
use super::cargo::{CargoCall, Site};
use super::recording::{Recording, Run};
use crate::error::Error;
use crate::model::BuildOptions;
use crate::process::Recorder;

pub(super) fn restore(
    runs: &mut [Run],
    recording: &Recording,
    options: &BuildOptions,
    site: Site<'_>,
) -> Result<(), Error> {
    let question = || {
        let mut cargo = recording.test_command(options);
        cargo.args(["--color", "never"]);
        add_values(&mut cargo, "--config", &options.config);
        cargo
    };

    if runs.iter().any(|run| run.executable.is_some()) {
        let mut cargo = question();
        add_targets(cargo.args(["--no-run", "--verbose"]), &options.targets);
        let answer = CargoCall::ask(cargo, "learn each executable's runner", site)?.succeeded()?;
        let commands = printed_commands(&answer.text);
        for run in runs.iter_mut() {
            put_runner_first(run, &commands)?;
        }
    }

    if runs.iter().any(|run| run.executable.is_none()) {
        // With its runner left alone, Cargo gives that to rustdoc, or not, as its version does.
        let mut cargo = question();
        cargo.args(["--doc", "--message-format", "json", "--", Recorder::SENTINEL]);
        let answer =
            CargoCall::ask(cargo, "learn the runner of the doctests", site)?.succeeded()?;
        let with_runners = recording.runs(answer.into_messages()?.records)?;
        // `--doc` also records the packages that say `doctest = false`.
        for run in runs.iter_mut().filter(|run| run.executable.is_none()) {
            let is_the_same = |other: &&Run| {
                other.package_directory == run.package_directory && other.platform == run.platform
            };
            let unknown =
                || format!("it does not say how to run the doctests of {}", run.package_name);
            let same =
                with_runners.iter().find(is_the_same).ok_or_else(|| Error::Project(unknown()))?;
            run.invocation = same.invocation.clone();
        }
    }
    Ok(())
}

fn put_runner_first(run: &mut Run, commands: &[&str]) -> Result<(), Error> {
    let Some(executable) = &run.executable else { return Ok(()) };
    let path = executable.to_string_lossy();
    let is_file = |program: &str| Path::new(program).is_file();
    let runner = commands.iter().find_map(|command| runner_in(command, &path, is_file));
    let runner =
        runner.ok_or_else(|| Error::Project(format!("it does not say how to run {path}")))?;
    if let [program, args @ ..] = runner.as_slice() {
        run.invocation.program = program.into();
        run.invocation.args = args.iter().map(OsString::from).chain([executable.into()]).collect();
        run.has_runner = true;
    }
    Ok(())
}

/// The text of each ``Executable `COMMAND` `` that `cargo test --no-run --verbose` prints.
fn printed_commands(text: &str) -> Vec<&str> {
    let after_each_heading = text.split("  Executable `").skip(1);
    after_each_heading.filter_map(|rest| Some(rest.split_once("`\n")?.0)).collect()
}

/// The words before `executable`, if that is what `command` runs.
///
/// Cargo quotes the arguments for a shell, but not the program. So a program with a space in its
/// path is told from its arguments by whether it is a file.
fn runner_in(
    command: &str,
    executable: &str,
    is_file: impl Fn(&str) -> bool,
) -> Option<Vec<String>> {
    if command == executable {
        return Some(Vec::new());
    }
    let mut splits = command.match_indices(' ').map(|(at, _)| command.split_at(at));
    let first_word = splits.clone().next();
    let (program, rest) = splits.find(|(program, _)| is_file(program)).or(first_word)?;
    let mut words = shlex::split(rest)?;
    words.pop().filter(|last| last == executable)?;
    words.insert(0, program.to_owned());
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_is_read_whatever_its_words_hold() {
        let text = "    Finished test\n  Executable `/my app/a`\n  \
            Executable `/my app/run.sh 'x y' '' 'it'\\''s' '/my app/b'`\n  Executable `env A=1 /c`\n";
        let runner_of = |executable| {
            let is_file = |program: &str| program == "/my app/run.sh";
            let mut commands = printed_commands(text).into_iter();
            commands.find_map(|command| runner_in(command, executable, is_file))
        };
        assert_eq!(runner_of("/my app/a").unwrap(), [""; 0]);
        assert_eq!(runner_of("/my app/b").unwrap(), ["/my app/run.sh", "x y", "", "it's"]);
        assert_eq!(runner_of("/c").unwrap(), ["env", "A=1"]);
        assert_eq!(runner_of("/d"), None);
    }
}
