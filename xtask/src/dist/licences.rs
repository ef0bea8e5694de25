//! The notices that the licences of the command's dependencies ask a binary to carry.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use cargo_metadata::{MetadataCommand, Package};

use crate::shell::{crates_in_tree, root};

const FONT_LICENCE: &str = "crates/ztrial-reports/fonts/LICENSE-DejaVu";
const RUNTIME: &str = "Rust's standard library is copyright The Rust Project Developers. The \
    programs for Linux also contain musl, copyright Rich Felker and others. Both are used under the \
    MIT licence, whose terms are in the file LICENSE.\n";
/// How the names of the files with such notices begin.
const NOTICE_FILES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

/// Each text stands once, under the names of all the crates that have it.
pub(super) fn of_dependencies(target: &str) -> Result<String> {
    let mut users_by_text: BTreeMap<String, Vec<String>> = BTreeMap::new();
    users_by_text
        .insert(fs::read_to_string(root().join(FONT_LICENCE))?, vec!["DejaVu Sans".into()]);
    for package in linked_packages(target)? {
        for text in notices_of(&package)? {
            users_by_text.entry(text).or_default().push(title_of(&package));
        }
    }
    let rule = "=".repeat(80);
    let sections = users_by_text
        .iter()
        .map(|(text, users)| format!("{rule}\n{}\n{rule}\n{text}\n", users.join("\n")));
    Ok(RUNTIME.to_owned() + &sections.collect::<String>())
}

fn linked_packages(target: &str) -> Result<Vec<Package>> {
    let flags = format!("--edges normal,no-proc-macro --target {target}");
    let linked = crates_in_tree("ztrial-cli", &flags)?;
    let mut packages = MetadataCommand::new().current_dir(root()).exec()?.packages;
    packages.retain(|package| linked.contains(&title_of(package)));
    Ok(packages)
}

/// A crate that ships no such file gets the name of its licence.
fn notices_of(package: &Package) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(package.manifest_path.with_file_name(""))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        if path.is_file() && NOTICE_FILES.iter().any(|start| name.starts_with(start)) {
            texts.push(String::from_utf8_lossy(&fs::read(path)?).into_owned());
        }
    }
    if texts.is_empty() {
        texts.extend(package.license.clone());
    }
    Ok(texts)
}

/// As `cargo tree` prints it.
fn title_of(package: &Package) -> String {
    format!("{} v{}", package.name, package.version)
}
