//! The modules of the engine, the command, and the browser and contract crates depend one way.
//!
//! A top-level module uses only those before it in its crate's order, and no files anywhere in the
//! crate use one another in a circle. Code that is only for tests does not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

use crate::shell::root;

const ORDERS: [(&str, &str); 4] = [
    (
        "ztrial-browser",
        "error text roles query check dom io panicked model protocol driver engine browser options \
         launch route record page outcome capture session case single runner",
    ),
    ("ztrial-contract", "error verdict document schema rows web mcp"),
    ("ztrial-engine", "model error files process build harness store select run caching engine"),
    (
        "ztrial-cli",
        "config error input import flags terminal logging coverage origin watch options project narrowing \
         pipeline notices rerun hints review embed command",
    ),
];

/// A module's path from its crate's root.
type Module = Vec<String>;
/// What each module uses.
type Graph = BTreeMap<Module, BTreeSet<Module>>;

pub(crate) fn check() -> Result<()> {
    for (package, order) in ORDERS {
        let mut sources = BTreeMap::new();
        read_sources(&root().join("crates").join(package).join("src"), &[], &mut sources)?;
        check_sources(&sources, order).with_context(|| format!("the modules of {package}"))?;
    }
    Ok(())
}

fn read_sources(
    directory: &Path,
    parent: &[String],
    sources: &mut BTreeMap<Module, String>,
) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let module = match name.as_str() {
            "bin" => continue,
            "lib" | "mod" => parent.to_vec(),
            _ => [parent, &[name]].concat(),
        };
        if path.is_dir() {
            read_sources(&path, &module, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(module, fs::read_to_string(&path)?);
        }
    }
    Ok(())
}

fn check_sources(sources: &BTreeMap<Module, String>, order: &str) -> Result<()> {
    let graph = graph_of(sources)?;
    let rank = |module: &Module| match module.first() {
        // The root exports everything.
        None => Ok(usize::MAX),
        Some(top) => {
            let position = order.split_whitespace().position(|name| name == top);
            position.with_context(|| format!("`{top}` has no place in the order"))
        }
    };
    for (user, used_modules) in &graph {
        let users_rank = rank(user)?;
        for used in used_modules {
            ensure!(
                rank(used)? <= users_rank,
                "`{}` uses `{}`, which comes after it in the order: {order}",
                name_of(user),
                name_of(used)
            );
        }
    }
    let mut cleared = BTreeSet::new();
    graph.keys().try_for_each(|module| refuse_circle(&graph, &mut vec![module], &mut cleared))
}

/// Follows every use from the last module of `trail`.
fn refuse_circle<'a>(
    graph: &'a Graph,
    trail: &mut Vec<&'a Module>,
    cleared: &mut BTreeSet<&'a Module>,
) -> Result<()> {
    let Some(&module) = trail.last() else { return Ok(()) };
    for used in &graph[module] {
        if let Some(start) = trail.iter().position(|earlier| *earlier == used) {
            let names: Vec<String> = trail[start..].iter().map(|module| name_of(module)).collect();
            bail!("these use one another in a circle: {}", names.join(", "));
        }
        if !cleared.contains(used) {
            trail.push(used);
            refuse_circle(graph, trail, cleared)?;
            trail.pop();
        }
    }
    cleared.insert(module);
    Ok(())
}

fn graph_of(sources: &BTreeMap<Module, String>) -> Result<Graph> {
    let mut files = BTreeMap::new();
    let mut for_tests = BTreeSet::new();
    for (module, text) in sources {
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(text).with_context(|| name_of(module))?);
        for_tests.extend(
            paths
                .test_modules
                .iter()
                .map(|name| [&module[..], std::slice::from_ref(name)].concat()),
        );
        files.insert(module, paths.found);
    }
    let mut graph = Graph::new();
    for (module, paths) in files {
        let used = paths.iter().filter_map(|path| resolve(module, path, sources));
        let counts = !for_tests.contains(module);
        graph.insert(module.clone(), used.filter(|used| counts && used != module).collect());
    }
    Ok(graph)
}

/// The module whose file `path` leads to from `from`, if that is in the same crate.
fn resolve(from: &Module, path: &[String], sources: &BTreeMap<Module, String>) -> Option<Module> {
    let mut module = from.clone();
    for segment in path {
        match segment.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()?),
            "self" => {}
            _ => {
                module.push(segment.clone());
                if !sources.contains_key(&module) {
                    module.pop();
                    break;
                }
            }
        }
    }
    Some(module)
}

fn name_of(module: &Module) -> String {
    if module.is_empty() { "crate".into() } else { module.join("::") }
}

/// Gathers the paths that a file imports or spells out.
#[derive(Default)]
struct Paths {
    found: Vec<Vec<String>>,
    /// The modules that it declares under `#[cfg(test)]`.
    test_modules: Vec<String>,
}

impl Paths {
    fn add_imports(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_imports(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.found.push(with(&name.ident)),
            UseTree::Rename(rename) => self.found.push(with(&rename.ident)),
            UseTree::Glob(_) => self.found.push(before.to_vec()),
            UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.add_imports(before, tree))
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.attrs.iter().any(is_cfg_test) => {
                self.test_modules.push(module.ident.to_string());
            }
            Item::Use(import) => self.add_imports(&[], &import.tree),
            _ => visit::visit_item(self, item),
        }
    }

    /// `pub(crate)` and `pub(super)` use nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        // One word alone is a variable or an item of this file.
        if path.segments.len() > 1 {
            self.found
                .push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg")
        && attribute.parse_args::<syn::Ident>().is_ok_and(|condition| condition == "test")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(files: &[(&str, &str)]) -> String {
        let source = |(path, text): &(&str, &str)| {
            (path.split_terminator('/').map(str::to_owned).collect(), (*text).to_owned())
        };
        let mut sources: BTreeMap<Module, String> = files.iter().map(source).collect();
        sources.insert(Vec::new(), "mod low; mod high; pub use high::Api;".into());
        sources.entry(vec!["low".into()]).or_default();
        sources.entry(vec!["high".into()]).or_default();
        check_sources(&sources, "low high")
            .map_or_else(|error| error.to_string(), |()| "fine".into())
    }

    #[test]
    fn a_use_against_the_order_is_found_however_it_is_spelled() {
        assert_eq!(verdict(&[("high", "use crate::low::Data; pub(crate) struct Api;")]), "fine");
        assert_eq!(verdict(&[("low", "#[cfg(test)] mod tests { use crate::high::Api; }")]), "fine");
        for text in [
            "use crate::{high::{self as up}};",
            "fn f() { super::high::g() }",
            "fn f(_: Vec<crate::high::Api>) {}",
            "use crate::Api;",
        ] {
            assert!(verdict(&[("low", text)]).starts_with("`low` uses `"), "{text}");
        }
        assert_eq!(verdict(&[("stray", "")]), "`stray` has no place in the order");
    }

    #[test]
    fn a_circle_within_one_module_is_found() {
        let siblings = [("low/a", "use super::b::B;"), ("low/b", "use super::a::A;")];
        assert_eq!(verdict(&siblings), "these use one another in a circle: low::a, low::b");
        let through_the_parent = [("low", "pub use a::A;"), ("low/a", "use super::Shared;")];
        assert_eq!(verdict(&through_the_parent), "these use one another in a circle: low, low::a");
    }

    #[test]
    fn the_workspace_keeps_the_rule() {
        check().unwrap();
    }
}
