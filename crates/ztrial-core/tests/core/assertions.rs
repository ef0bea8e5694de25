//! Every matcher, in both directions.

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::future::ready;
use std::sync::Arc;

use serde_json::json;
use ztrial_core::expect::{Matcher, matcher};
use ztrial_core::{Pattern, check, expect};

use crate::support::{rows, runner};

/// The matcher holds for the first value and not for the second, and `not()` turns that round.
macro_rules! tells {
    ($good:expr, $bad:expr, $($matcher:tt)+) => {{
        check($good).$($matcher)+.unwrap();
        check($bad).not().$($matcher)+.unwrap();
        assert!(check($good).not().$($matcher)+.unwrap_err().to_string().contains(" not to "));
        check($bad).$($matcher)+.unwrap_err().to_string()
    }};
}

#[test]
fn values() {
    assert_eq!(tells!(f64::NAN, 1.0, to_be(f64::NAN)), "Expected 1.0 to be NaN");
    assert_eq!(tells!(0.0, -0.0, to_be(0.0)), "Expected -0.0 to be 0.0");
    let shared = Arc::new(1);
    assert!(tells!(shared.clone(), Arc::new(1), to_be(shared.clone())).contains("two objects"));
    assert_eq!(tells!(vec![1], vec![2], to_equal([1])), "Expected [2] to equal [1]");
    assert_eq!(tells!(true, false, to_be_true()), "Expected false to be true");
    assert_eq!(tells!(false, true, to_be_false()), "Expected true to be false");
    assert_eq!(tells!(None::<u8>, &Some(1), to_be_none()), "Expected Some(1) to be None");
    assert_eq!(tells!(Some(1), None::<u8>, to_be_some()), "Expected None to be Some");
    let (ok, error) = (Ok::<u8, &str>(1), Err::<u8, &str>("no"));
    assert_eq!(tells!(ok, &error, to_be_ok()), "Expected Err(\"no\") to be Ok");
    assert_eq!(tells!(error, ok, to_be_err()), "Expected Ok(1) to be Err");
    assert_eq!(tells!(3, 2, to_be_greater_than(2)), "Expected 2 to be greater than 2");
    assert_eq!(tells!(1.0, f64::NAN, to_be_less_than(2.0)), "Expected NaN to be less than 2.0");
    assert_eq!(
        tells!(0.1 + 0.2, 0.4, to_be_close_to(0.3, 0.01)),
        "Expected 0.4 to be within 0.01 of 0.3"
    );
    tells!(f32::INFINITY, f32::NAN, to_be_close_to(f32::INFINITY, 1.0));
    let errors: [Box<dyn Error>; 2] = [std::fmt::Error.into(), "text".into()];
    let miss = tells!(&errors[0], &*errors[1], to_be_instance_of::<std::fmt::Error>());
    assert_eq!(miss, "Expected \"text\" to be instance of core::fmt::Error");
}

#[test]
fn text_and_collections() {
    assert_eq!(
        tells!("teapot", String::from("cup"), to_contain("pot")),
        "Expected \"cup\" to contain \"pot\""
    );
    tells!(vec!["a".to_owned()], &HashSet::from(["b"]), to_contain("a"));
    assert_eq!(tells!("a.c", "abc", to_match("a.c")), "Expected \"abc\" to match \"a.c\"");
    assert_eq!(
        tells!("a1", "a", to_match(Pattern::regex(r"\d$").unwrap())),
        r#"Expected "a" to match /\d$/"#
    );
    assert_eq!(
        tells!([1, 2], "abc", to_have_length(2)),
        "Expected \"abc\" to have length 2\nits length is 3"
    );
    assert_eq!(tells!("", BTreeMap::from([(1, 2)]), to_be_empty()), "Expected {1: 2} to be empty");
}

#[test]
fn json() {
    assert_eq!(tells!(json!(null), 0, to_be_null()), "Expected 0 to be null");
    let miss = tells!(json!({"a": [null]}), json!({"a": []}), to_have_property("a.0"));
    assert_eq!(miss, "Expected {\"a\":[]} to have property a.0\n[] has no 0");
    let order = json!({"id": 1, "items": [{"sku": "a", "count": 2}]});
    for (bad, why) in [
        (json!({"items": [{"count": 3}]}), "$.items[0].count is 3, not 2.0"),
        (json!({"items": []}), "$.items has length 0, not 1"),
        (json!({}), "$.items is missing"),
    ] {
        assert!(
            tells!(&order, &bad, to_contain_json(json!({"items": [{"count": 2.0}]})))
                .ends_with(why)
        );
    }
    tells!(u64::MAX, u64::MAX - 1, to_contain_json(json!(u64::MAX)));
    let no_json = BTreeMap::from([((1, 2), 3)]);
    assert!(
        check(no_json).not().to_be_null().unwrap_err().to_string().contains("to serialise as JSON")
    );
}

#[tokio::test]
async fn panics_errors_and_futures() {
    assert_eq!(
        tells!(|| panic!("boom"), || 1, to_panic()),
        "Expected the closure to panic\nit returned"
    );
    assert!(
        tells!(|| panic!("boom"), || panic!("bang"), to_panic_with("oom"))
            .ends_with("it panicked: bang")
    );
    let (ok, no, never) = (Ok::<u8, &str>(1), Err::<u8, &str>("no"), Err::<u8, &str>("never"));
    tells!(no, never, to_fail_with("no"));
    let miss = tells!(ready(ok), ready(no), to_resolve().await);
    assert_eq!(miss, "Expected the future to resolve\nit gave Err(\"no\")");
    tells!(ready(no), ready(ok), to_reject().await);
    tells!(ready(no), ready(never), to_reject_with("no").await);
}

#[test]
fn matchers_of_ones_own() {
    struct Sorted;

    impl Matcher<[u8; 2]> for Sorted {
        fn matches(&self, actual: &[u8; 2]) -> bool {
            actual.is_sorted()
        }

        fn phrase(&self) -> String {
            "to be sorted".into()
        }

        fn explain(&self, actual: &[u8; 2]) -> Option<String> {
            Some(format!("{} comes first", actual[0]))
        }
    }

    assert_eq!(
        tells!([1, 2], [2, 1], to_satisfy(Sorted)),
        "Expected [2, 1] to be sorted\n2 comes first"
    );
    assert_eq!(
        tells!(2, 3, to_satisfy(matcher("to be even", |n| n % 2 == 0))),
        "Expected 3 to be even"
    );
}

#[test]
fn long_values_get_a_diff_of_bounded_size() {
    let miss =
        |actual: &str, expected: &str| check(actual).to_equal(expected).unwrap_err().to_string();
    let text: String = (0..5000).map(|n| format!("line {n}\n")).collect();
    let changed = miss(&text.replace("line 70\n", "seventy\n"), &text);
    assert!(changed.contains("\n line 69\\n\n-line 70\\n\n+seventy\\n\n"), "{changed}");
    assert!(miss(&text.to_uppercase(), &text).len() < 5000);
    let long = "é".repeat(100_000);
    assert!(miss(&format!("{long}A"), &format!("{long}B")).ends_with("ééA\""));
    let list = check((0..50).collect::<Vec<_>>()).to_equal((1..50).collect::<Vec<_>>());
    assert!(list.unwrap_err().to_string().contains("\n+    0,\n"));
}

#[test]
fn a_miss_points_at_the_callers_line() {
    let first = line!() + 2;
    let rows = rows(runner(|s| {
        s.test("value", |_| expect(true).to_be_false());
        s.test("variant", |_| expect(Some(1)).to_be_none());
        s.test("json", |_| expect(1).to_be_null());
        s.test("closure", |_| expect(|| panic!("expected")).not().to_panic());
        s.test("checked", |_| Ok(check(1).to_equal(2)?));
        s.test_async("future", async |_| expect(ready(Ok::<u8, u8>(1))).to_reject().await);
    }));
    for (row, line) in rows.iter().zip(first..) {
        assert_eq!(
            row.location().map(|at| (at.file(), at.line())),
            Some((file!(), line)),
            "{row:?}"
        );
    }
    assert_eq!(rows[4].error().unwrap().message(), "Expected 1 to equal 2");
    assert_eq!(check(1).to_equal(2).unwrap_err().location().line(), line!());
}

#[test]
fn floats_are_compared_as_their_json_text_has_them() {
    let exact = 0.123_456_789_012_345_68_f64;
    assert!(check((0.1_f32, exact)).to_contain_json(json!([0.1, exact])).is_ok());
    assert!(check([0.1_f32]).not().to_contain_json(json!([0.1])).is_err());
}
