//! The names of parameterised tests.

use crate::support::{rows, runner};

#[test]
fn a_case_is_named_by_its_value_or_by_the_user() {
    let rows = rows(runner(|s| {
        s.each([7]).test("plain %# %s", |_, _| ());
        s.each([("a\n", 1), ("%#", 2)]).named_by_value().test("parses %s as %#", |_, _| ());
        s.each([500, 503]).named(|status| format!("after {status}")).test("retries", |_, _| ());
        s.cases([("one", 1), ("two", 2)]).test_async("counts", async |t, &number| {
            assert_eq!(t.name().ends_with("two"), number == 2);
        });
    }));
    assert!(rows.iter().all(|row| row.status().is_green()), "{rows:?}");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| row.name())),
        [
            "plain 0 %s",
            r#"parses ("a\n", 1) as 0"#,
            r#"parses ("%#", 2) as 1"#,
            "retries > after 500",
            "retries > after 503",
            "counts > one",
            "counts > two",
        ]
    );
}
