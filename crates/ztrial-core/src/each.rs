//! One test for each of several values.

use std::fmt::Debug;
use std::sync::Arc;

use crate::{Context, Options, Returned, Suite};

/// The values of a parameterised test, from [`Suite::each`] or [`Suite::cases`].
#[derive(Debug)]
#[must_use = "this adds no test until `test` or `test_async` is called"]
pub struct Each<'a, V> {
    suite: &'a mut Suite,
    cases: Vec<Case<V>>,
}

#[derive(Debug)]
struct Case<V> {
    label: Option<String>,
    value: V,
}

impl Suite {
    /// Starts a test that runs once for each of `values`.
    ///
    /// ```
    /// # ztrial_core::Runner::new(|s| {
    /// s.each(["1", "+1"]).named_by_value().test("parses %s", |_, text| {
    ///     assert_eq!(text.parse::<i32>()?, 1);
    ///     Ok(())
    /// });
    /// # }).run().unwrap().into_result().unwrap();
    /// ```
    pub fn each<V: Send + Sync + 'static>(
        &mut self,
        values: impl IntoIterator<Item = V>,
    ) -> Each<'_, V> {
        let cases = values.into_iter().map(|value| Case { label: None, value });
        Each { suite: self, cases: cases.collect() }
    }

    /// Starts a test that runs once for each value, under the label that comes with it.
    ///
    /// ```
    /// # ztrial_core::Runner::new(|s| {
    /// s.cases([("a word", "tea"), ("nothing", "")]).test("refuses", |_, text| {
    ///     assert!(text.parse::<i32>().is_err());
    /// });
    /// # }).run().unwrap().into_result().unwrap();
    /// ```
    pub fn cases<V: Send + Sync + 'static>(
        &mut self,
        cases: impl IntoIterator<Item = (impl Into<String>, V)>,
    ) -> Each<'_, V> {
        let cases =
            cases.into_iter().map(|(label, value)| Case { label: Some(label.into()), value });
        Each { suite: self, cases: cases.collect() }
    }
}

impl<'a, V: Send + Sync + 'static> Each<'a, V> {
    /// Labels each case with what `label` makes of its value.
    pub fn named<L: Into<String>>(mut self, label: impl Fn(&V) -> L) -> Self {
        for case in &mut self.cases {
            case.label = Some(label(&case.value).into());
        }
        self
    }

    /// Labels each case with its value, as `Debug` shows it.
    pub fn named_by_value(self) -> Self
    where
        V: Debug,
    {
        self.named(|value| format!("{value:?}"))
    }

    /// Adds a test for each value. Every `%#` in `name` becomes the value's index, from 0. A case's
    /// label takes the place of `%s`, or else follows the name after ` > `.
    #[track_caller]
    pub fn test<R: Returned<Value = ()>>(
        self,
        name: &str,
        body: impl Fn(&Context, &V) -> R + Send + Sync + 'static,
    ) -> &'a mut Options {
        let (body, mut cases) = (Arc::new(body), Suite::declared_by(|_| ()));
        for (name, value) in named(name, self.cases) {
            let body = Arc::clone(&body);
            cases.test(name, move |t| body(t, &value));
        }
        self.suite.add_cases(cases)
    }

    /// The async form of [`Self::test`].
    #[track_caller]
    pub fn test_async<R: Returned<Value = ()>>(
        self,
        name: &str,
        body: impl AsyncFn(&Context, &V) -> R + Send + Sync + 'static,
    ) -> &'a mut Options {
        let (body, mut cases) = (Arc::new(body), Suite::declared_by(|_| ()));
        for (name, value) in named(name, self.cases) {
            let body = Arc::clone(&body);
            cases.test_async(name, async move |t| body(t, &value).await);
        }
        self.suite.add_cases(cases)
    }
}

fn named<V>(template: &str, cases: Vec<Case<V>>) -> impl Iterator<Item = (String, V)> {
    cases.into_iter().enumerate().map(|(index, Case { label, value })| {
        let numbered = template.replace("%#", &index.to_string());
        let name = match label {
            None => numbered,
            Some(label) if numbered.contains("%s") => numbered.replace("%s", &label),
            Some(label) => format!("{numbered} > {label}"),
        };
        (name, value)
    })
}
