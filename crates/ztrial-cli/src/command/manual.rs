//! Checks the examples in the manual against the real parsers.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;

use super::Cli;
use crate::config::Config;

/// The code blocks in one language, from every page.
fn blocks(language: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries =
        |directory: PathBuf| fs::read_dir(directory).unwrap().map(|it| it.unwrap().path());
    let directories = entries(root.join("crates")).chain([root.join("docs"), root]);
    let pages =
        directories.flat_map(entries).filter(|path| path.extension().is_some_and(|it| it == "md"));
    let of_page = |page: PathBuf| {
        let text = fs::read_to_string(&page).unwrap();
        let fenced = text.split("```").skip(1).step_by(2);
        let blocks = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        blocks.map(|block| (page.clone(), block.to_owned())).collect::<Vec<_>>()
    };
    pages.flat_map(of_page).collect()
}

#[test]
fn every_command_line_is_accepted() {
    let mut count = 0;
    for (page, block) in [blocks("sh"), blocks("yaml")].concat() {
        let block = block.replace("\\\n", "").replace("${{ matrix.shard }}", "1");
        let block = block.replace("$CI_NODE_INDEX", "1").replace("$CI_NODE_TOTAL", "4");
        for line in block.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let words = shlex::split(line)
                .unwrap_or_default()
                .into_iter()
                .skip_while(|word| word != "ztrial");
            let args: Vec<_> = words
                .skip(1)
                .take_while(|word| !["<", ">", "|", "&", "&&"].contains(&&**word))
                .collect();
            if !args.is_empty() {
                count += 1;
                let error = Cli::try_parse_from(args).err();
                assert!(error.is_none(), "{}: {line}\n{}", page.display(), error.unwrap());
            }
        }
    }
    assert!(count > 20, "only {count} were found");
}

#[test]
fn every_configuration_and_script_loads() {
    let of_page = |language, name: &str| {
        let found: Vec<_> =
            blocks(language).into_iter().filter(|(page, _)| page.ends_with(name)).collect();
        assert!(!found.is_empty(), "{name} has no {language}");
        found.into_iter().map(|(_, block)| block)
    };
    let file = tempfile::NamedTempFile::with_suffix(".toml").unwrap();
    for block in of_page("toml", "configuration.md") {
        fs::write(&file, block).unwrap();
        Config::load(file.path()).unwrap();
    }
    for block in of_page("json", "fake.md") {
        drop(ztrial_http::Script::from_json(&block, "fake.md").unwrap());
    }
    for block in of_page("json", "MCP.md") {
        ztrial_contract::mcp::Fixtures::parse(&block).unwrap();
    }
    for block in of_page("yaml", "ztrial-contract/README.md") {
        let inventory = ztrial_contract::Inventory::from_endpoints("- GET /health").unwrap();
        let target = ztrial_contract::Target::url("http://127.0.0.1:1").unwrap();
        drop(ztrial_contract::Sweep::new(inventory, target).configure(&block).unwrap());
    }
}
