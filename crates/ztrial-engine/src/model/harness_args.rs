//! The arguments that follow `--` in a call of `cargo test`.

use std::num::NonZeroUsize;

use super::ignored::Ignored;

/// Arguments for the test harnesses, as `cargo test` takes them after `--`.
///
/// A target with a harness of its own gets them all, word for word. For the others the engine
/// applies libtest's filters itself, and passes on the flags that it does not know.
#[derive(Clone, Debug, Default)]
pub struct HarnessArgs(Vec<Argument>);

/// A filter, or a flag with its value.
#[derive(Clone, Debug)]
struct Argument {
    words: Vec<String>,
    meaning: Meaning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Meaning {
    Filter(String),
    Skip(String),
    Exact,
    Ignored(Ignored),
    /// It says how libtest runs the tests, such as `--test-threads`.
    Running,
    /// It concerns only the program that calls the engine, such as `--color`.
    ForCaller,
    /// An unstable flag of libtest's that does no harm in a batch.
    Unstable,
    /// It changes the order of the tests or their log, which a batch relies on.
    BreaksBatches,
    /// It changes the text that libtest prints for each test.
    BreaksVerdicts,
    Unknown,
}

const FLAGS_WITH_A_VALUE: [&str; 9] = [
    "--skip",
    "--test-threads",
    "--jobs",
    "-j",
    "--color",
    "--format",
    "--logfile",
    "--shuffle-seed",
    "-Z",
];

impl HarnessArgs {
    /// Sorts the words into filters and flags. A word that follows an unknown flag counts as that
    /// flag's value.
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut words = words.into_iter().map(Into::into).peekable();
        let mut arguments = Vec::new();
        let mut flags_have_ended = false;
        while let Some(word) = words.next() {
            if flags_have_ended || !is_flag(&word) {
                let meaning = Meaning::Filter(word.clone());
                arguments.push(Argument { words: vec![word], meaning });
                continue;
            }
            flags_have_ended = word == "--";
            let (flag, joined_value) = split_flag(&word);
            let next_word = if joined_value.is_some() {
                None
            } else if FLAGS_WITH_A_VALUE.contains(&flag) {
                words.next()
            } else if meaning_of(flag, None) == Meaning::Unknown || flag == "-h" {
                // With a value, `-h` is more likely a host than a call for help.
                words.next_if(|next| !is_flag(next))
            } else {
                None
            };
            let meaning = meaning_of(flag, joined_value.or(next_word.as_deref()));
            let words = [word].into_iter().chain(next_word).collect();
            arguments.push(Argument { words, meaning });
        }
        Self(arguments)
    }

    /// Every word, in the order in which they were given.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words_where(|_| true)
    }

    /// The filters, and the flags that ztrial knows.
    pub fn known(&self) -> impl Iterator<Item = &str> {
        self.words_where(|meaning| !meaning.is_foreign())
    }

    /// The other flags, which only a harness can act on.
    pub fn foreign(&self) -> impl Iterator<Item = &str> {
        self.words_where(Meaning::is_foreign)
    }

    /// The foreign flags that a listing or a batch can be given.
    pub(crate) fn for_batches(&self) -> impl Iterator<Item = &str> {
        self.words_where(|meaning| matches!(meaning, Meaning::Unstable | Meaning::Unknown))
    }

    /// What a binary that runs whole is given, apart from what selects its tests.
    pub(crate) fn for_whole_binaries(&self) -> impl Iterator<Item = &str> {
        self.words_where(|meaning| meaning.is_foreign() || *meaning == Meaning::Running)
    }

    /// The first flag that would keep the engine from judging a batch.
    pub(crate) fn unfit_for_batches(&self) -> Option<&str> {
        self.words_where(|meaning| *meaning == Meaning::BreaksBatches)
            .next()
            .or_else(|| self.unfit_for_whole_binaries())
    }

    pub(crate) fn unfit_for_whole_binaries(&self) -> Option<&str> {
        self.words_where(|meaning| *meaning == Meaning::BreaksVerdicts).next()
    }

    /// The first flag that libtest does not take, with its value.
    pub(crate) fn unknown(&self) -> Option<String> {
        let first = self.0.iter().find(|argument| argument.meaning == Meaning::Unknown)?;
        Some(first.words.join(" "))
    }

    pub(crate) fn filters(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|argument| match &argument.meaning {
            Meaning::Filter(text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn skips(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|argument| match &argument.meaning {
            Meaning::Skip(text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.0.iter().any(|argument| argument.meaning == Meaning::Exact)
    }

    pub(crate) fn ignored_modes(&self) -> impl Iterator<Item = Ignored> {
        self.0.iter().filter_map(|argument| match argument.meaning {
            Meaning::Ignored(mode) => Some(mode),
            _ => None,
        })
    }

    fn words_where(&self, fits: fn(&Meaning) -> bool) -> impl Iterator<Item = &str> {
        let fitting = self.0.iter().filter(move |argument| fits(&argument.meaning));
        fitting.flat_map(|argument| &argument.words).map(String::as_str)
    }
}

impl Meaning {
    fn is_foreign(&self) -> bool {
        matches!(self, Self::Unstable | Self::BreaksBatches | Self::BreaksVerdicts | Self::Unknown)
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}

/// Takes `--flag=VALUE` and `-jVALUE` apart.
fn split_flag(word: &str) -> (&str, Option<&str>) {
    for short in ["-j", "-Z"] {
        if let Some(value) = word.strip_prefix(short).filter(|value| !value.is_empty()) {
            return (short, Some(value));
        }
    }
    word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)))
}

/// A flag of ztrial's with a value that ztrial would not take is unknown, since it may be a harness's.
fn meaning_of(flag: &str, value: Option<&str>) -> Meaning {
    let is_count = |text: &str| text.parse::<NonZeroUsize>().is_ok();
    match (flag, value) {
        ("--skip", Some(text)) => Meaning::Skip(text.to_owned()),
        ("--exact", None) => Meaning::Exact,
        ("--ignored", None) => Meaning::Ignored(Ignored::Only),
        ("--include-ignored", None) => Meaning::Ignored(Ignored::Include),
        ("--test-threads", Some(count)) if is_count(count) => Meaning::Running,
        ("--nocapture" | "--no-capture" | "--show-output", None) => Meaning::Running,
        ("--test-threads" | "--jobs" | "-j", Some(jobs)) if jobs == "auto" || is_count(jobs) => {
            Meaning::ForCaller
        }
        ("--color", Some("auto" | "always" | "never"))
        | ("--format", Some("pretty" | "terse"))
        | ("--bail" | "--fail-fast" | "--test" | "--list" | "--quiet" | "-q", None)
        | ("--help" | "-h" | "--", None) => Meaning::ForCaller,
        ("-Z" | "--exclude-should-panic" | "--force-run-in-process", _) => Meaning::Unstable,
        ("--shuffle" | "--shuffle-seed" | "--logfile" | "--report-time" | "--ensure-time", _) => {
            Meaning::BreaksBatches
        }
        ("--format" | "--bench", _) => Meaning::BreaksVerdicts,
        _ => Meaning::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> HarnessArgs {
        HarnessArgs::new(line.split(' '))
    }

    fn line<'a>(words: impl Iterator<Item = &'a str>) -> String {
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn every_word_is_kept_in_order() {
        let given = "a --tags @slow --skip=b -j2 --format json -q -- --c";
        assert_eq!(line(parse(given).words()), given);
    }

    #[test]
    fn the_value_of_an_unknown_flag_is_no_filter() {
        let args = parse("--tags @slow a --seed=1 b --exact c --skip d -- --e");
        assert_eq!(line(args.filters()), "a b c --e");
        assert_eq!(line(args.skips()), "d");
        assert_eq!(line(args.foreign()), "--tags @slow --seed=1");
    }

    #[test]
    fn a_whole_binary_takes_more_flags_than_a_batch() {
        let args = parse("-Zunstable-options --shuffle --color=always --test-threads 2 --bail");
        assert_eq!(args.unfit_for_batches(), Some("--shuffle"));
        assert_eq!(args.unfit_for_whole_binaries(), None);
        assert_eq!(line(args.for_batches()), "-Zunstable-options");
        assert_eq!(
            line(args.for_whole_binaries()),
            "-Zunstable-options --shuffle --test-threads 2"
        );
        assert_eq!(parse("--format json").unfit_for_whole_binaries(), Some("--format"));
    }
}
