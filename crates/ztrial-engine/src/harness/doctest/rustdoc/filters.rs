//! Tells rustdoc which doctests to run.
//!
//! rustdoc splits each test argument at white space, and every doctest's name has spaces in it.
//! So a doctest can only be picked or left out by one word of its name, and more may run than
//! were wanted. None that was wanted is ever left out.

use std::collections::BTreeSet;

/// `args` in the form in which rustdoc passes them to its test harness.
pub(super) fn rustdoc_args(args: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    args.into_iter().flat_map(|arg| ["--test-args".to_owned(), arg.as_ref().to_owned()]).collect()
}

/// libtest arguments that select all of `wanted`, and as few of `unwanted` as words allow.
pub(super) fn filter_args(wanted: &[&str], unwanted: &[&str]) -> Vec<String> {
    if unwanted.is_empty() {
        return Vec::new();
    }
    let rarest_word = |name| words(name).min_by_key(|word| count_holders(word, unwanted));
    let filters: BTreeSet<&str> = wanted.iter().copied().filter_map(rarest_word).collect();

    let is_caught = |name: &&str| filters.iter().any(|word| name.contains(word));
    let own_word = |name| words(name).find(|word| count_holders(word, wanted) == 0);
    let caught = unwanted.iter().copied().filter(is_caught);
    let skips: BTreeSet<&str> = caught.filter_map(own_word).collect();

    let skip_args = skips.into_iter().map(|word| format!("--skip={word}"));
    filters.into_iter().map(str::to_owned).chain(skip_args).collect()
}

fn count_holders(word: &str, names: &[&str]) -> usize {
    names.iter().filter(|name| name.contains(word)).count()
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split_whitespace().filter(|word| !word.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_run(name: &str, args: &[String]) -> bool {
        let (skips, filters): (Vec<_>, Vec<_>) =
            args.iter().partition(|a| a.starts_with("--skip="));
        (filters.is_empty() || filters.iter().any(|word| name.contains(*word)))
            && !skips.iter().any(|skip| name.contains(&skip["--skip=".len()..]))
    }

    #[test]
    fn no_wanted_doctest_is_left_out() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let mut name = || {
                let [file, item] = [(); 2].map(|()| ["a", "ab", "b c", ""][random.usize(..4)]);
                format!("src/{file}.rs - {item} (line {})", random.u32(1..30))
            };
            let names: Vec<String> = (0..12).map(|_| name()).collect();
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let (wanted, unwanted) = names.split_at(random.usize(1..12));
            let args = filter_args(wanted, unwanted);
            assert!(wanted.iter().all(|name| is_run(name, &args)), "{wanted:?} with {args:?}");
        }
    }

    #[test]
    fn a_line_number_that_ends_another_is_told_apart() {
        let [seven, seventeen] = ["src/lib.rs - f (line 7)", "src/lib.rs - f (line 17)"];
        assert!(!is_run(seventeen, &filter_args(&[seven], &[seventeen])));
        assert!(!is_run(seven, &filter_args(&[seventeen], &[seven])));
    }
}
