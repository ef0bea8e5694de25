//! Whatever fails, every test gets one row, and all that was entered is left once.

use std::collections::HashMap;

use fastrand::Rng;
use ztrial_core::{Context, Result, Skip, Status, Suite, Unavailable};

use crate::support::{Log, rows, runner};

struct Grower {
    random: Rng,
    log: Log,
    tests: Vec<String>,
    count: usize,
}

impl Grower {
    /// Logs `entry`, acquires a resource, and ends in a random way.
    fn step(&mut self, entry: String) -> impl Fn(&Context) -> Result + use<> {
        self.count += 1;
        let (log, id) = (self.log.clone(), self.count);
        let (ending, lasting, leaky) =
            (self.random.u8(..24), self.random.bool(), self.random.u8(..20) == 0);
        move |t| {
            log.push(&entry);
            log.push(format!("+resource {id}"));
            let (log, scope) = (log.clone(), if lasting { t.lasting() } else { t });
            scope.on_cleanup(move || {
                log.push(format!("-resource {id}"));
                if leaky { Err("leak".into()) } else { Ok(()) }
            });
            match ending {
                0 => Err("error".into()),
                1 => std::panic::resume_unwind(Box::new("panic")),
                2 => Err(Skip::new("skip").into()),
                3 => Err(Unavailable::new("gone").into()),
                _ => {
                    assert!(!t.is_cancelled());
                    Ok(())
                }
            }
        }
    }

    fn grow(&mut self, s: &mut Suite, prefix: &str, depth: u32) {
        s.before_all(self.step(format!("+suite {prefix}")));
        s.before_each(self.step(format!("+each {prefix}")));
        s.before_all(self.step("second".into()));
        s.before_each(self.step("second".into()));
        s.after_each(self.step("first".into()));
        s.after_all(self.step("first".into()));
        s.after_each(self.step(format!("-each {prefix}")));
        s.after_all(self.step(format!("-suite {prefix}")));
        for child in 0..self.random.u32(..5) {
            let name = format!("{prefix}{child}");
            let options = if depth < 3 && self.random.bool() {
                s.describe(child.to_string(), |s| self.grow(s, &format!("{name} > "), depth + 1))
            } else {
                self.tests.push(name.clone());
                s.test(child.to_string(), self.step(format!("body {name}")))
            };
            match self.random.u8(..30) {
                0..3 => options.skip(),
                3 => options.only(),
                draw => options.retries((draw % 2).into()),
            };
        }
    }
}

#[test]
fn every_test_gets_one_row_and_all_that_was_entered_is_left_once() {
    let mut statuses = HashMap::new();
    for seed in 0..300 {
        let mut grower =
            Grower { random: Rng::with_seed(seed), log: Log::default(), tests: vec![], count: 0 };
        let runner = runner(|s| grower.grow(s, "", 0));
        let rows = rows(runner.bail(seed % 3 == 0).concurrency(if seed % 2 == 0 { 1 } else { 3 }));
        let entries = grower.log.entries();

        let (tests, extra) = rows.split_at(grower.tests.len());
        assert!(tests.iter().map(|row| row.name()).eq(&grower.tests), "seed {seed}");
        assert!(
            extra.iter().all(|row| seed % 3 == 0 && row.name().starts_with("afterAll: ")),
            "seed {seed}"
        );
        for row in tests {
            let ran = entries.contains(&format!("body {}", row.name()));
            assert!(ran || row.status() != Status::Passed, "seed {seed}: {row:?}");
            *statuses.entry(row.status()).or_insert(0) += 1;
        }

        let mut open: HashMap<&str, u32> = HashMap::new();
        for entry in &entries {
            match entry.split_at(1) {
                ("+", what) => {
                    assert!(
                        !what.starts_with("suite") || !open.contains_key(what),
                        "seed {seed}: {what}"
                    );
                    *open.entry(what).or_default() += 1;
                }
                ("-", what) => {
                    let count = open.entry(what).or_default();
                    *count = count.checked_sub(1).unwrap_or_else(|| panic!("seed {seed}: {what}"));
                }
                _ => assert_eq!(open["suite "], 1, "seed {seed}: {entry}"),
            }
        }
        assert!(open.values().all(|&count| count == 0), "seed {seed}: {open:?}");
    }
    assert!(statuses.len() == 4 && statuses.values().all(|&count| count > 20), "{statuses:?}");
}
