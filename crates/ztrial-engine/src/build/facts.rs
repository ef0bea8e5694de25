//! Learns what only some runs ask for: the platforms, the toolchain, and who depends on whom.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io;
use std::process::Command;
use std::sync::Arc;

use cargo_platform::Platform;
use serde::Deserialize;

use crate::error::{Doing, Error};
use crate::files::compiler_of;
use crate::model::{
    Manifest, Member, PlatformFacts, Platforms, Target, Workspace, is_about_the_system_alone,
};
use crate::process::output_of;

#[derive(Deserialize)]
struct LockFile {
    #[serde(default)]
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    version: String,
    /// `None` for a package that is reached by its path.
    source: Option<String>,
    /// Each is `NAME`, and only where that is not enough `NAME VERSION` or `NAME VERSION (SOURCE)`.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Manifest {
    /// What compiled the tests, such as `rustc 1.95.0 (59807616e 2026-04-14)`.
    ///
    /// On Linux a program says so itself. Without one, this starts the workspace's rustc, unless
    /// the tests come from an archive.
    pub fn toolchain(&self) -> Option<String> {
        let is_built_here = self.workspace.unpacked_directory.is_none();
        match self.executables.first().and_then(|program| compiler_of(program)) {
            None if is_built_here => Some(ask_rustc(&self.workspace, &["-V"]).ok()?.trim().into()),
            named => named,
        }
    }
}

/// Learns enough to say which of `targets` fit `conditions`. To ask rustc takes as long as Cargo's
/// check of a small project, and most conditions need no more than the operating system.
pub(crate) fn learn_for_conditions<'a>(
    workspace: &Workspace,
    targets: &[Arc<Target>],
    mut conditions: impl Iterator<Item = &'a Platform>,
) -> Result<(), Error> {
    let may_be_foreign = targets.iter().any(|target| target.platform.is_some());
    if conditions.any(|wanted| may_be_foreign || !is_about_the_system_alone(wanted)) {
        learn_platforms(workspace, targets)?;
    }
    Ok(())
}

/// Asks rustc about the host, and about each platform that `targets` were built for.
pub(super) fn learn_platforms<'a>(
    workspace: &'a Workspace,
    targets: &[Arc<Target>],
) -> Result<&'a Platforms, Error> {
    if let Some(known) = workspace.facts.platforms.get() {
        return Ok(known);
    }
    let version = ask_rustc(workspace, &["-vV"])?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default();
    let describe = |triple: &str| {
        let text = ask_rustc(workspace, &["--print", "cfg", "--target", triple])?;
        let cfgs = text.lines().filter_map(|line| line.parse().ok()).collect();
        Ok::<_, Error>(PlatformFacts { triple: triple.to_owned(), cfgs })
    };

    let mut triples: BTreeSet<&str> =
        targets.iter().filter_map(|target| target.platform.as_deref()).collect();
    triples.remove(host);
    let others = triples.into_iter().map(describe).collect::<Result<_, _>>()?;
    let platforms = Platforms { host: describe(host)?, others };
    Ok(workspace.facts.platforms.get_or_init(|| platforms))
}

/// Follows the lock file, which has every feature's dependencies. `cargo metadata` would have to
/// download them all to say the same.
pub(crate) fn learn_reach(workspace: &Workspace, targets: &[Arc<Target>]) -> Result<(), Error> {
    if workspace.facts.reach.get().is_some() {
        return Ok(());
    }
    let path = workspace.root.join("Cargo.lock");
    let read = || toml::from_str(&fs::read_to_string(&path)?).map_err(io::Error::other);
    let LockFile { package: packages } = read().doing(format!("read {}", path.display()))?;
    let declared = workspace.members.iter().flat_map(|member| &member.dependencies);
    learn_for_conditions(workspace, targets, declared.filter_map(|used| used.platform.as_ref()))?;
    let built_for =
        workspace.platforms().of(targets.iter().find_map(|target| target.platform.as_deref()));

    let member_at = |at: usize| {
        let locked: &Locked = &packages[at];
        let namesake = workspace.members.iter().find(|member| member.name == locked.name);
        namesake.filter(|_| locked.source.is_none())
    };
    let members: Vec<Option<&Member>> = (0..packages.len()).map(member_at).collect();
    let mut edges = edges_of(&packages);
    for (member, used) in members.iter().zip(&mut edges) {
        used.retain(|&at| member.is_none_or(|member| uses(member, &packages[at].name, built_for)));
    }

    let mut reach = BTreeMap::new();
    for (start, member) in members.iter().enumerate() {
        let Some(member) = member else { continue };
        let reached = reachable(start, &edges).into_iter().filter_map(|at| members[at]);
        reach.insert(member.name.clone(), reached.map(|other| other.name.clone()).collect());
    }
    workspace.facts.reach.get_or_init(|| reach);
    Ok(())
}

/// For each package, the places of those that it depends on.
fn edges_of(packages: &[Locked]) -> Vec<Vec<usize>> {
    let mut by_spelling: HashMap<String, usize> = HashMap::new();
    for (at, Locked { name, version, source, .. }) in packages.iter().enumerate() {
        by_spelling.insert(name.clone(), at);
        let with_version = format!("{name} {version}");
        match source {
            Some(source) => {
                let without_commit = source.split('#').next().unwrap_or_default();
                by_spelling.insert(format!("{with_version} ({without_commit})"), at);
                by_spelling.entry(with_version).or_insert(at);
            }
            // It has no longer spelling, so it ranks above a namesake that has one.
            None => drop(by_spelling.insert(with_version, at)),
        }
    }
    let place_of = |spelling: &String| by_spelling.get(spelling).copied();
    let edges = |package: &Locked| package.dependencies.iter().filter_map(place_of).collect();
    packages.iter().map(edges).collect()
}

fn uses(member: &Member, package: &str, built_for: &PlatformFacts) -> bool {
    let mut declarations = member.dependencies.iter().filter(|used| used.package == package);
    declarations.any(|used| used.platform.as_ref().is_none_or(|wanted| built_for.is(wanted)))
}

fn reachable(start: usize, edges: &[Vec<usize>]) -> BTreeSet<usize> {
    let mut reached = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(at) = waiting.pop() {
        if reached.insert(at) {
            waiting.extend(&edges[at]);
        }
    }
    reached
}

fn ask_rustc(workspace: &Workspace, args: &[&str]) -> Result<String, Error> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc.args(args).current_dir(&workspace.directory);
    let answer = output_of(&mut rustc, "learn about the toolchain").and_then(|output| {
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim_end()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    });
    answer.doing("ask rustc about the platform")
}
