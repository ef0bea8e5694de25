//! Reads the flags that Cargo gives rustdoc, to do with them what rustdoc would.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lexopt::{Arg, Parser, ValueExt};

use super::hindrance::Hindrance;
use crate::model::{Invocation, Recipe};

/// These change how doctests are compiled or run, in ways that the engine does not copy.
const ONLY_FOR_RUSTDOC: [&str; 15] = [
    "test-args",
    "test-builder",
    "test-builder-wrapper",
    "doctest-build-arg",
    "doctest-compilation-args",
    "persist-doctests",
    "merge-doctests",
    "no-run",
    "no-capture",
    "nocapture",
    "display-doctest-warnings",
    "runtool",
    "runtool-arg",
    "enable-per-target-ignores",
    "output-format",
];

#[derive(Debug, Default)]
pub(super) struct Flags {
    /// As yet without what only the toolchain can tell.
    pub(super) recipe: Recipe,
    pub(super) edition: Option<u16>,
    pub(super) target: Option<String>,
    pub(super) has_unstable: bool,
    runner_args: Vec<OsString>,
}

impl Flags {
    pub(super) fn read(invocation: &Invocation) -> Result<Self, Hindrance> {
        let mut flags = Self::default();
        flags.recipe.run_directory = invocation.directory.clone();
        let mut parser = Parser::from_args(&invocation.args);
        while let Some(arg) = parser.next().map_err(|_| Hindrance::CannotExtract)? {
            let flag = match arg {
                Arg::Long(name) if ONLY_FOR_RUSTDOC.contains(&name) => {
                    return Err(Hindrance::Flag(format!("--{name}")));
                }
                Arg::Value(file) if file.as_encoded_bytes().starts_with(b"@") => {
                    return Err(Hindrance::Flag(file.to_string_lossy().into_owned()));
                }
                Arg::Value(_) => continue,
                Arg::Long("library-path") => "-L".to_owned(),
                Arg::Long(name) => format!("--{name}"),
                Arg::Short(letter) => format!("-{letter}"),
            };
            let taken = flags.take(&flag, &mut parser, &invocation.directory);
            taken.map_err(|_| Hindrance::Flag(flag))?;
        }
        if !flags.recipe.runner.is_empty() {
            flags.recipe.runner.append(&mut flags.runner_args);
        }
        Ok(flags)
    }

    fn take(&mut self, flag: &str, parser: &mut Parser, here: &Path) -> Result<(), lexopt::Error> {
        match flag {
            "--crate-name" => self.recipe.own_crate = parser.value()?.string()?,
            "--edition" => self.edition = Some(parser.value()?.parse()?),
            "--test-run-directory" => self.recipe.run_directory = here.join(parser.value()?),
            "--test-runtool" => self.recipe.runner = vec![runner_from(here, parser.value()?)],
            "--test-runtool-arg" => self.runner_args.push(parser.value()?),
            "--cfg" | "--check-cfg" | "--sysroot" | "-C" | "--codegen" => {
                self.pass_on(flag, parser)?;
            }
            "--target" => self.target = Some(self.pass_on(flag, parser)?),
            "-Z" => {
                self.pass_on(flag, parser)?;
                self.has_unstable = true;
            }
            "--extern" => {
                let value = self.pass_on(flag, parser)?;
                self.add_crate(&value, here);
            }
            "-L" => {
                let value = self.pass_on(flag, parser)?;
                self.add_search_directory(&value, here);
            }
            // The rest concern the documented crate alone, as the levels of lints do.
            _ => drop(parser.optional_value()),
        }
        Ok(())
    }

    fn pass_on(&mut self, flag: &str, parser: &mut Parser) -> Result<String, lexopt::Error> {
        let value = parser.value()?.string()?;
        self.recipe.flags.extend([flag.into(), (&value).into()]);
        Ok(value)
    }

    /// Reads `[OPTIONS:]NAME[=FILE]`.
    fn add_crate(&mut self, value: &str, here: &Path) {
        let (name, file) = value.split_once('=').unzip();
        let name = name.unwrap_or(value);
        let name = name.rsplit_once(':').map_or(name, |(_, name)| name);
        self.recipe.crates.insert(name.to_owned(), file.map(|file| here.join(file)));
    }

    /// Reads `[KIND=]DIRECTORY`.
    fn add_search_directory(&mut self, value: &str, here: &Path) {
        let directory = match value.split_once('=') {
            Some(("dependency", _)) => return,
            Some(("native" | "crate" | "framework" | "all", directory)) => directory,
            _ => value,
        };
        self.recipe.search_directories.push(here.join(directory));
    }
}

/// A relative path starts from rustdoc's directory, and a bare name is looked for on the path.
fn runner_from(here: &Path, program: OsString) -> OsString {
    let path = PathBuf::from(program);
    if path.components().count() > 1 { here.join(path).into() } else { path.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Flags, Hindrance> {
        let args = line.split(' ').map(Into::into).collect();
        Flags::read(&Invocation { args, directory: "/w".into(), ..Invocation::default() })
    }

    #[test]
    fn rustc_gets_what_rustdoc_would_give_it_however_that_is_spelt() {
        let line = "--edition=2018 --crate-name app --test src/lib.rs -Dwarnings --forbid=unused \
            --test-runtool-arg -C --test-runtool bin/run --cfg=a --cfg b -Copt-level=1 -v \
            --extern priv:dep=d.rlib --extern proc_macro -L dependency=deps -Lnative=/n";
        let Flags { recipe, edition, .. } = read(line).unwrap();
        let expected = "--cfg a --cfg b -C opt-level=1 --extern priv:dep=d.rlib \
            --extern proc_macro -L dependency=deps -L native=/n";
        assert_eq!(recipe.flags.join(" ".as_ref()), expected);
        assert_eq!(edition, Some(2018));
        assert_eq!(recipe.runner, ["/w/bin/run", "-C"]);
        let crates = [("dep".into(), Some("/w/d.rlib".into())), ("proc_macro".into(), None)];
        assert_eq!(recipe.crates, crates.into());
        assert_eq!(recipe.search_directories, [Path::new("/n")]);
    }

    #[test]
    fn a_flag_that_is_not_copied_is_named() {
        for (line, flag) in [("--test-args=a", "--test-args"), ("@more", "@more"), ("-C", "-C")] {
            assert_eq!(read(line).unwrap_err(), Hindrance::Flag(flag.into()));
        }
    }
}
