//! Data for the tests that start no process.

use std::sync::Arc;
use std::time::Duration;

use super::{
    Catalog, HarnessKind, ListedSuite, ListedTest, Member, MemberTarget, Protocol, Sharing, Target,
    TargetKind, Workspace,
};

/// A catalog of suites and their tests. A suite's name gives its harness: `::doc` is rustdoc,
/// `::plain` is a plain `main`, and any other is libtest. A test named `ignored...` is ignored.
pub(crate) fn catalog(suites: &[(&str, &[&str])]) -> Catalog {
    let suites: Vec<ListedSuite> = suites.iter().map(|(name, tests)| suite(name, tests)).collect();
    let member = |suite: &ListedSuite| Member {
        name: suite.target.package.clone(),
        manifest_path: "Cargo.toml".into(),
        targets: vec![MemberTarget {
            name: suite.target.name.clone(),
            kind: suite.target.kind,
            is_tested: true,
            is_proc_macro: false,
        }],
        dependencies: Vec::new(),
        dependency_paths: Vec::new(),
    };
    let members = suites.iter().map(member).collect();
    Catalog {
        workspace: Arc::new(Workspace { members, ..Workspace::default() }),
        suites,
        unlisted_by_default: 0,
        is_instrumented: false,
        knows_ignored: true,
        leaks: Vec::new(),
        listing_time: Duration::ZERO,
    }
}

fn suite(name: &str, tests: &[&str]) -> ListedSuite {
    let (package, target_name) = name.split_once("::").unwrap_or((name, name));
    let (kind, harness, sharing) = match target_name {
        "doc" => (TargetKind::Doc, HarnessKind::Rustdoc, Sharing::Whole),
        "plain" => (TargetKind::Test, HarnessKind::Plain, Sharing::ProcessForEach),
        _ => (TargetKind::Test, HarnessKind::Libtest, Sharing::Batches),
    };
    let target = Target {
        package: package.into(),
        name: target_name.into(),
        suite: name.into(),
        kind,
        source: format!("tests/{target_name}.rs").into(),
        file: format!("tests/{target_name}.rs"),
        is_proc_macro: false,
        platform: None,
        build: Default::default(),
        uses_libtest: harness == HarnessKind::Libtest,
        invocation: Default::default(),
        files: Default::default(),
        counting: None,
        has_runner: false,
        has_static_locks: false,
        archived: None,
    };
    let test =
        |&name: &&str| ListedTest { name: name.into(), is_ignored: name.starts_with("ignored") };
    ListedSuite {
        target: Arc::new(target),
        protocol: Protocol { harness, sharing, has_log: true },
        tests: tests.iter().map(test).collect(),
        extracted: None,
        fault: None,
        warning: None,
        basis: None,
    }
}
