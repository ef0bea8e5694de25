//! Reads a doctest's text, to decide whether and with which others it can be bundled.
//!
//! In a bundle it is a function or a module instead of a crate. What macros expand to cannot be
//! seen from here, and is caught when the bundle is compiled.

mod crates;
mod reach;
mod text;
mod tokens;

use std::collections::BTreeSet;

use self::text::Text;
use self::tokens::tokens_of;
pub(super) use self::tokens::with_main_renamed;
use crate::model::{Doctest, Expectation, Recipe};

/// What a bundle needs to know of a doctest that it can hold.
pub(super) struct Survey {
    pub(super) company: Company,
    /// Its source for a bundle. No token has moved.
    pub(super) source: String,
    pub(super) shape: Shape,
    /// It uses macros that could expand to anything.
    pub(super) uses_macros: bool,
    /// The shape of a second copy that is only checked, if it has an `impl` or unknown macros.
    pub(super) twin: Option<Shape>,
}

/// What a doctest is in its bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// The body of a function at the root. It has the root's path, as a program of its own would.
    Function,
    /// For items that mean something else in a function.
    Module,
}

/// Doctests can share a bundle only if this is the same for them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Company {
    pub(super) edition: u16,
    /// Its `extern crate` items, which mean more at a crate's root and are repeated there.
    pub(super) root_items: Vec<String>,
    /// A crate is linked only if it is named, and can change a program just by being linked.
    named_crates: BTreeSet<String>,
    /// Its `cfg` attributes, which may hide some of those names.
    conditions: BTreeSet<String>,
}

impl Company {
    /// Drops what makes no difference, since the documented crate is linked with all beneath it.
    pub(super) fn simplified(mut self, own: &str, is_beneath_own: impl Fn(&str) -> bool) -> Self {
        if self.named_crates.contains(own) {
            self.named_crates.retain(|name| name == own || !is_beneath_own(name));
        }
        if self.named_crates.iter().all(|name| name == own) {
            self.conditions.clear();
        }
        self
    }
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
    // If a macro or a runner made such a doctest fail in a bundle, nothing would give that away.
    let may_pass_by_mistake =
        doctest.expectation == Expectation::Fails && (uses_macros || !recipe.runner.is_empty());
    if may_pass_by_mistake || reach::needs_a_crate(&text) {
        return None;
    }
    let (root_items, source) = crates::lift_extern_crates(&text);
    // Whether `#[macro_use]` goes unused can no longer be seen once it is shared.
    if source != doctest.source && (text.has("deny") || text.has("forbid")) {
        return None;
    }
    let named_crates = crates::named_in(&text, recipe);
    let conditions = crates::conditions_in(&text);
    // In edition 2015, `use` starts from the root wherever it stands.
    let fits_a_function = doctest.edition != 2015 && !reach::has_paths_to_own_items(&text);
    let checked_as = if fits_a_function { Shape::Function } else { Shape::Module };
    let may_implement = uses_macros || (text.has("impl") && text.has("for"));
    Some(Survey {
        company: Company { edition: doctest.edition, root_items, named_crates, conditions },
        source,
        shape: if reach::is_laxer_in_a_function(&text) { Shape::Module } else { checked_as },
        uses_macros,
        // Only as a function is a macro's `super` refused, as it is at a crate's root.
        twin: may_implement.then_some(checked_as),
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
            built: None,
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
            assert!(survey_of(items).is_some_and(|survey| survey.twin.is_none()), "{items}");
        }
    }

    #[test]
    fn crates_that_are_declared_or_named_decide_the_company() {
        let company = |items| survey_of(items).unwrap().company;
        let injected = company("#[allow(unused_extern_crates)]\nextern crate r#app;");
        assert_eq!(company("extern crate app; fn f(dep: u8) {}"), injected);
        for usage in ["use dep::f;", "use dep;", "use ::dep;", "use {std::fs, dep};"] {
            assert!(survey_of(usage).unwrap().company.named_crates.contains("dep"), "{usage}");
        }

        let survey = survey_of("#[cfg(unix)] #[macro_use(\nm)] pub extern crate a as _;");
        let Survey { company, source, .. } = survey.unwrap();
        assert_eq!(company.root_items, ["#[cfg(unix)] #[macro_use(\nm)] extern crate r#a as _;"]);
        assert!(source.starts_with("#[cfg(unix)]             \n    pub extern crate a as _;"));
    }
}
