//! Reads the flags that Cargo gives rustdoc, to do with them what rustdoc would.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lexopt::{Arg, Parser, ValueExt};

use super::hindrance::Hindrance;
use crate::model::{Invocation, Recipe};
use crate::process::variable_of;

/// These concern the documented crate alone, or its pages. Any flag that is not known might change
/// how doctests run, and leaves them to rustdoc.
const WITHOUT_EFFECT: [&str; 28] = [
    "--test",
    "--crate-type",
    "--crate-version",
    "-A",
    "-W",
    "-D",
    "-F",
    "--allow",
    "--warn",
    "--deny",
    "--forbid",
    "--force-warn",
    "--cap-lints",
    "-v",
    "--verbose",
    "--diagnostic-width",
    "--document-private-items",
    "--html-in-header",
    "--html-before-content",
    "--html-after-content",
    "--markdown-css",
    "--markdown-no-toc",
    "--markdown-playground-url",
    "-e",
    "--extend-css",
    "--theme",
    "--default-theme",
    "--check-theme",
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
                Arg::Value(file) if file.as_encoded_bytes().starts_with(b"@") => {
                    return Err(Hindrance::Flag(file.to_string_lossy().into_owned()));
                }
                Arg::Value(_) => continue,
                Arg::Long("library-path") => "-L".to_owned(),
                Arg::Long("codegen") => "-C".to_owned(),
                Arg::Long(name) => format!("--{name}"),
                Arg::Short(letter) => format!("-{letter}"),
            };
            let taken = flags.take(&flag, &mut parser, &invocation.directory);
            taken.map_err(|_| Hindrance::Flag(flag))?;
        }
        if let Some(directories) = variable_of(invocation, "LIBRARY_PATH") {
            for directory in std::env::split_paths(&directories) {
                flags.recipe.linker_inputs.push(invocation.directory.join(directory));
            }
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
            "--cfg" | "--check-cfg" | "--sysroot" => {
                self.pass_on(flag, parser)?;
            }
            "-C" => {
                let value = self.pass_on(flag, parser)?;
                self.add_linker_arguments(&value, here);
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
            _ if WITHOUT_EFFECT.contains(&flag) => drop(parser.optional_value()),
            _ => return Err(lexopt::Error::UnexpectedOption(flag.to_owned())),
        }
        Ok(())
    }

    fn pass_on(&mut self, flag: &str, parser: &mut Parser) -> Result<String, lexopt::Error> {
        let value = parser.value()?.string()?;
        self.recipe.flags.extend([flag.to_owned(), value.clone()]);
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
        self.recipe.linker_inputs.push(here.join(directory));
    }

    /// Reads `link-arg=WORD` and `link-args=WORDS`. Any word may be a path.
    fn add_linker_arguments(&mut self, value: &str, here: &Path) {
        let Some(("link-arg" | "link-args", words)) = value.split_once('=') else { return };
        for word in [words].into_iter().chain(words.split([' ', ',', '='])) {
            let path = word.trim_start_matches("-L").trim_start_matches("-T");
            if !path.is_empty() && here.join(path).exists() {
                self.recipe.linker_inputs.push(here.join(path));
            }
        }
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
        let variables = [("LIBRARY_PATH".into(), None)].into();
        Flags::read(&Invocation {
            args,
            directory: "/w".into(),
            variables,
            ..Invocation::default()
        })
    }

    #[test]
    fn rustc_gets_what_rustdoc_would_give_it_however_that_is_spelt() {
        let line = "--edition=2018 --crate-name app --test src/lib.rs -Dwarnings --forbid=unused \
            --test-runtool-arg -C --test-runtool bin/run --cfg=a --cfg b -Copt-level=1 -v \
            --extern priv:dep=d.rlib --extern proc_macro -L dependency=deps -Lnative=/n";
        let Flags { recipe, edition, .. } = read(line).unwrap();
        let expected = "--cfg a --cfg b -C opt-level=1 --extern priv:dep=d.rlib \
            --extern proc_macro -L dependency=deps -L native=/n";
        assert_eq!(recipe.flags.join(" "), expected);
        assert_eq!(edition, Some(2018));
        assert_eq!(recipe.runner, ["/w/bin/run", "-C"]);
        let crates = [("dep".into(), Some("/w/d.rlib".into())), ("proc_macro".into(), None)];
        assert_eq!(recipe.crates, crates.into());
        assert_eq!(recipe.linker_inputs, [Path::new("/n")]);
    }

    #[test]
    fn a_flag_that_is_not_copied_is_named() {
        for (line, flag) in [("--test-args=a", "--test-args"), ("@more", "@more"), ("-C", "-C")] {
            assert_eq!(read(line).unwrap_err(), Hindrance::Flag(flag.into()));
        }
    }
}
