//! Guesses which known word a wrong one was meant to be.

pub(super) fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
