//! A skip excuses no failure.

use std::{fmt, io};

use anyhow::{Context as _, anyhow};
use ztrial_core::{Error, Skip, Status, Unavailable};
use ztrial_schema::BoxError;

use crate::support::{lines, rows, runner};

#[test]
fn an_outer_skip_does_not_excuse_an_inner_failure() {
    let runner = runner(|s| {
        let database = s.before_all(|t| -> ztrial_core::Result<u8> { t.skip("no database") });
        s.describe("broken", |s| {
            s.before_all(|_| Err::<(), _>("a typo".into()));
            s.test("x", |_| ());
        });
        s.describe("missing", |s| {
            s.before_all(|_| Err::<(), _>(Unavailable::new("redis").into()));
            s.test("x", |_| ());
        });
        s.describe("dependent", |s| {
            s.before_all(move |t| Ok(t.get(database) + 1));
            s.test("x", |_| ());
        });
    });
    let lines = lines(runner);
    assert_eq!(lines[0], "broken > x: failed Error: a typo");
    assert!(lines[1].starts_with("missing > x: environment-unavailable (redis)"), "{lines:?}");
    assert_eq!(lines[2], "dependent > x: skipped (no database)");
}

#[derive(Debug, thiserror::Error)]
enum Wrapper {
    #[error("no connection")]
    Tuple(#[source] Skip),
    #[error("cannot open {path}")]
    Named { path: String, source: BoxError },
    #[error("{} steps failed", .0.len())]
    List(Vec<BoxError>),
    #[error("{kind}")]
    OfAKind { kind: BoxError },
    #[error("{}", Skip::new("not what happened"))]
    Misleading { id: u8 },
    #[error("{error}")]
    WithCleanup { error: Skip, cleanup: Option<String> },
    #[error("{source}")]
    WithRollback { source: Skip, rollback: BoxError },
}

/// Its `Debug` gives no shape.
struct Joined(Skip, &'static str);

impl fmt::Display for Joined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

impl fmt::Debug for Joined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[test]
fn an_error_is_a_skip_only_if_it_holds_nothing_else() {
    use Status::{Failed, Skipped};
    let skip = || Skip::new("a \"reason\", with (brackets]\n");
    let list = |errors: [BoxError; 2]| Wrapper::List(errors.into());
    let cases: [(Error, Status); _] = [
        (Wrapper::Tuple(skip()).into(), Skipped),
        (
            Wrapper::Named { path: "a(b".into(), source: Wrapper::Tuple(skip()).into() }.into(),
            Skipped,
        ),
        (io::Error::other(skip()).into(), Skipped),
        (anyhow!(skip()).context("one").context("two").into(), Skipped),
        (None::<()>.context(skip()).unwrap_err().into(), Skipped),
        ("x".parse::<u8>().context(skip()).unwrap_err().into(), Skipped),
        (list([skip().into(), skip().into()]).into(), Skipped),
        (Wrapper::WithCleanup { error: skip(), cleanup: None }.into(), Skipped),
        (Joined(skip(), "").into(), Skipped),
        (
            None::<()>.context(Skip::new("no database")).context("outer").unwrap_err().into(),
            Skipped,
        ),
        (list([skip().into(), "disk full".into()]).into(), Failed),
        (list([io::Error::other("disk full").into(), skip().into()]).into(), Failed),
        (list([anyhow!("disk full").into(), anyhow!(skip()).into()]).into(), Failed),
        (list([fmt::Error.into(), skip().into()]).into(), Failed),
        (anyhow!(list([skip().into(), "disk full".into()])).context("outer").into(), Failed),
        (Wrapper::WithCleanup { error: skip(), cleanup: Some("disk full".into()) }.into(), Failed),
        (Wrapper::WithRollback { source: skip(), rollback: "disk full".into() }.into(), Failed),
        (Wrapper::OfAKind { kind: skip().into() }.into(), Skipped),
        (
            Wrapper::OfAKind { kind: list([skip().into(), "disk full".into()]).into() }.into(),
            Failed,
        ),
        (Wrapper::Misleading { id: 1 }.into(), Failed),
        (Joined(skip(), "; disk full").into(), Failed),
    ];
    let expected = cases.each_ref().map(|(_, status)| *status);
    let rows = rows(runner(|s| {
        s.each(cases).test("%#", |_, (error, _)| Err(error.clone()));
    }));
    for (row, expected) in rows.iter().zip(expected) {
        assert_eq!(row.status(), expected, "{row:?}");
    }
    let last = rows.last().unwrap().error().unwrap().message();
    assert!(last.ends_with("disk full\nit holds more than a skip, so the test fails"), "{last}");
}
