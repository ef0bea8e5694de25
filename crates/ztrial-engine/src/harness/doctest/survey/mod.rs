//! Reads a doctest's text, to decide whether and with which others it can be bundled.
//!
//! In a bundle it is a module instead of a crate. What macros expand to cannot be seen from here,
//! and is caught when the bundle is compiled.

mod crates;
mod reach;
mod text;
mod tokens;

use std::collections::BTreeSet;

use self::text::Text;
use self::tokens::tokens_of;
use crate::model::{Doctest, Expectation, Recipe};

/// What a bundle needs to know of a doctest that it can hold.
pub(super) struct Survey {
    pub(super) company: Company,
    /// Its source as that of a module. No token has moved.
    pub(super) module: String,
    /// It has, or its macros may make, an `impl` that other doctests could lean on.
    pub(super) may_implement: bool,
}

/// Doctests can share a bundle only if this is the same for them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Company {
    pub(super) edition: u16,
    /// Its `extern crate` items, which mean more at a crate's root and are repeated there.
    pub(super) root_items: Vec<String>,
    /// A crate is linked only if it is named, and can change a program just by being linked.
    pub(super) named_crates: BTreeSet<String>,
}

/// `None` if the doctest must be a program of its own.
pub(super) fn survey(doctest: &Doctest, recipe: &Recipe) -> Option<Survey> {
    let is_refused = matches!(doctest.expectation, Expectation::IsRefused(_));
    if is_refused || doctest.is_standalone || doctest.uses_libtest {
        return None;
    }
    let tokens = tokens_of(&doctest.source)?;
    let text = Text::new(&doctest.source, &tokens);
    let uses_macros = reach::uses_unknown_macros(&text);
    // If a macro made such a doctest panic in a bundle, nothing would give that away.
    if reach::needs_a_crate(&text) || (uses_macros && doctest.expectation == Expectation::Fails) {
        return None;
    }
    let (root_items, module) = crates::lift_extern_crates(&text);
    // Whether `#[macro_use]` goes unused can no longer be seen once it is shared.
    if module != doctest.source && (text.has("deny") || text.has("forbid")) {
        return None;
    }
    let named_crates = crates::named_in(&text, recipe);
    Some(Survey {
        company: Company { edition: doctest.edition, root_items, named_crates },
        module,
        may_implement: uses_macros || (text.has("impl") && text.has("for")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey_of(items: &str) -> Option<Survey> {
        let doctest = Doctest {
            name: "a".into(),
            file: "src/lib.rs".into(),
            line: 1,
            source: format!("{items}\nfn main() {{}}"),
            line_shift: 0,
            edition: 2021,
            expectation: Expectation::Succeeds,
            is_ignored: false,
            uses_libtest: false,
            is_standalone: false,
        };
        survey(&doctest, &Recipe { crates: [("dep".into(), None)].into(), ..Recipe::default() })
    }

    #[test]
    fn what_only_looks_like_a_risk_is_bundled_and_needs_no_twin() {
        for items in [
            "// crate::a, super, #[no_mangle]\nconst A: &str = r#\"module_path!() \"é\"\"#;",
            "pub(crate) fn path(file: bool) { if !(file) { assert!(file != true) } }",
            "mod a { mod b { use super::super::*; } pub(super) fn f() {} }",
            "#![deny(warnings)]\n#[derive(Clone, Debug)] struct S; impl S {}",
            "extern \"C\" fn callback() {}",
        ] {
            assert!(survey_of(items).is_some_and(|survey| !survey.may_implement), "{items}");
        }
    }

    #[test]
    fn crates_that_are_declared_or_named_decide_the_company() {
        let company = |items| survey_of(items).unwrap().company;
        let injected = company("#[allow(unused_extern_crates)]\nextern crate r#app;");
        assert_eq!(company("extern crate app; fn f(dep: u8) {}"), injected);
        assert_ne!(company("extern crate app; use dep::f;"), injected);

        let survey = survey_of("#[cfg(unix)] #[macro_use(\nm)] pub extern crate a as _;");
        let Survey { company, module, .. } = survey.unwrap();
        assert_eq!(company.root_items, ["#[cfg(unix)] #[macro_use(\nm)] extern crate r#a as _;"]);
        assert!(module.starts_with("#[cfg(unix)]             \n    pub extern crate a as _;"));
    }
}
