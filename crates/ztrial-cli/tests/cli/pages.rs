//! Reads the code blocks of the manual.

use std::fs;
use std::path::Path;

pub(crate) struct Block {
    pub(crate) language: String,
    pub(crate) text: String,
}

/// A fence counts only at the start of a line, since examples have doctests inside them.
pub(crate) fn all_blocks(page: &Path) -> Vec<Block> {
    let text = fs::read_to_string(page).unwrap();
    let block = |fenced: &str| {
        let (language, text) = fenced.split_once('\n').unwrap();
        Block { language: language.into(), text: format!("{text}\n") }
    };
    text.split("\n```").skip(1).step_by(2).map(block).collect()
}

pub(crate) fn blocks(page: &Path, language: &str) -> Vec<String> {
    let wanted = all_blocks(page).into_iter().filter(|block| block.language == language);
    wanted.map(|block| block.text).collect()
}
