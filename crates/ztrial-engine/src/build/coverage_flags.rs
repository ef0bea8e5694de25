//! Makes the rustflags of a build for coverage from the user's own.

use super::cargo::Site;
use super::probe::{Tools, probe};
use crate::error::Error;
use crate::model::{BuildOptions, Instrumentation};

const PREFIX_FLAG: &str = "--remap-path-prefix";
const SCOPE_FLAG: &str = "--remap-path-scope";
/// The scopes that change what `file!()` gives.
const SCOPES_WITH_MACROS: [&str; 3] = ["macro", "object", "all"];

/// `tools` are those of the first platform. One variable holds the flags for all of them.
pub(super) fn for_coverage(
    site: Site<'_>,
    options: &BuildOptions,
    tools: &Tools,
) -> Result<Vec<String>, Error> {
    for platform in options.platforms.iter().skip(1) {
        let for_it = BuildOptions { platforms: vec![platform.clone()], ..options.clone() };
        if probe(site, &for_it)?.rustflags != tools.rustflags {
            return Err(Error::Project(format!(
                "it has other rustflags for {platform} than for {}, so measure their coverage in \
                 separate runs",
                options.platforms[0]
            )));
        }
    }
    let mut flags = with_true_paths(&tools.rustflags, tools.takes_remap_scope);
    flags.push(Instrumentation::FLAG.into());
    Ok(flags)
}

/// A remapped path cannot always be traced back to its file, so LLVM gets the true ones. What the
/// tests see stays remapped, where rustc can keep the two apart.
fn with_true_paths(rustflags: &[String], takes_scope: bool) -> Vec<String> {
    let (mut kept, mut prefixes, mut remaps_macros) = (Vec::new(), Vec::new(), true);
    let mut flags = rustflags.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        let (name, attached) =
            flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.or_else(|| flags.next()).unwrap_or_default();
        match name {
            PREFIX_FLAG => prefixes.push(format!("{PREFIX_FLAG}={}", value())),
            SCOPE_FLAG => {
                remaps_macros = value().split(',').any(|it| SCOPES_WITH_MACROS.contains(&it))
            }
            _ => kept.push(flag.to_owned()),
        }
    }
    if takes_scope && remaps_macros && !prefixes.is_empty() {
        kept.append(&mut prefixes);
        kept.push(format!("{SCOPE_FLAG}=macro"));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_macros_stay_remapped_and_only_where_rustc_can_do_that() {
        let given = |line: &str, takes_scope| {
            with_true_paths(&line.split(' ').map(String::from).collect::<Vec<_>>(), takes_scope)
                .join(" ")
        };
        let line = "--remap-path-prefix a=b --cfg x --remap-path-prefix=c=";
        assert_eq!(given(line, false), "--cfg x");
        assert_eq!(
            given(line, true),
            "--cfg x --remap-path-prefix=a=b --remap-path-prefix=c= --remap-path-scope=macro"
        );
        assert_eq!(
            given(&format!("{line} --remap-path-scope coverage,debuginfo"), true),
            "--cfg x"
        );
    }
}
