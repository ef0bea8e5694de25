//! Checks that a [`Store`] or a [`Recorder`] keeps its contract.
//!
//! Pass several handles to one database, each with its own connection, so that races are real. The
//! checks write under fresh keys and remove nothing: use a database for tests.
//!
//! ```no_run
//! # async fn check<S: ztrial_experiments::store::Store>(connect: impl Fn() -> S) {
//! ztrial_experiments::conformance::check_store(&[connect(), connect()]).await.unwrap();
//! # }
//! ```

use std::fmt::Debug;
use std::hash::{BuildHasher, RandomState};

use futures_util::future::try_join_all;

use crate::catalog::canonical_hash;
use crate::error::{BoxError, Error, ErrorCode};
use crate::store::{Exposure, Receipt, Record, Recorder, Registered, Registration, Store};

const RACERS: usize = 16;
const RACES: usize = 4;

/// Fails with `INVALID_STORE_RESULT`, and the rule that was broken as the error's source.
pub async fn check_store(handles: &[impl Store]) -> Result<(), Error> {
    let handles = Handles::of(handles)?;
    let all = async {
        registration(&handles).await?;
        swapping(&handles).await?;
        for _ in 0..RACES {
            store_races(&handles).await?;
        }
        Ok(())
    };
    all.await.map_err(broken)
}

/// Fails with `INVALID_STORE_RESULT`, and the rule that was broken as the error's source.
pub async fn check_recorder(handles: &[impl Recorder]) -> Result<(), Error> {
    let handles = Handles::of(handles)?;
    let all = async {
        recording(&handles).await?;
        for _ in 0..RACES {
            recorder_races(&handles).await?;
        }
        Ok(())
    };
    all.await.map_err(broken)
}

fn broken(cause: BoxError) -> Error {
    ErrorCode::InvalidStoreResult.because("the contract is not kept").caused_by(cause)
}

struct Handles<'a, T>(&'a [T]);

impl<'a, T> Handles<'a, T> {
    fn of(handles: &'a [T]) -> Result<Self, Error> {
        let none = || ErrorCode::InvalidConfiguration.because("there is no handle to check");
        handles.first().map(|_| Self(handles)).ok_or_else(none)
    }

    fn at(&self, turn: usize) -> &'a T {
        &self.0[turn % self.0.len()]
    }
}

async fn registration(stores: &Handles<'_, impl Store>) -> Result<(), BoxError> {
    let first = new_registration();
    let other = Registration { fingerprint: fresh(), ..first.clone() };
    let steps = [
        ("a new version is registered", first.clone(), Registered::New),
        ("a repeat is the same", first.clone(), Registered::Same),
        ("another fingerprint conflicts", other.clone(), Registered::Conflict),
        ("a conflict changes nothing", first, Registered::Same),
        ("versions are apart", Registration { version: 2, ..other.clone() }, Registered::New),
        ("scopes are apart", Registration { scope: fresh(), ..other.clone() }, Registered::New),
        (
            "names that differ in case are apart",
            Registration { experiment: "Checkout".into(), ..other },
            Registered::New,
        ),
    ];
    for (turn, (rule, registration, expected)) in steps.into_iter().enumerate() {
        same(rule, stores.at(turn).register(&registration).await?, expected)?;
    }
    Ok(())
}

async fn swapping(stores: &Handles<'_, impl Store>) -> Result<(), BoxError> {
    let first = new_record();
    let second = Record {
        version: 2,
        allocation_hash: fresh(),
        variant: "b".into(),
        revision: 2,
        ..first.clone()
    };
    let largest = Record { revision: (1 << 53) - 2, ..second.clone() };
    let steps = [
        ("a swap needs a record", Some(1), &second, false, None),
        ("an insert is kept", None, &first, true, Some(&first)),
        ("an insert replaces nothing", None, &second, false, Some(&first)),
        ("a swap needs the exact revision", Some(2), &largest, false, Some(&first)),
        ("a swap replaces every field", Some(1), &second, true, Some(&second)),
        ("a stale swap loses", Some(1), &largest, false, Some(&second)),
        ("a revision holds 53 bits", Some(2), &largest, true, Some(&largest)),
    ];
    for (turn, (rule, expected, next, writes, then)) in steps.into_iter().enumerate() {
        same(rule, stores.at(turn).compare_and_swap(expected, next).await?, writes)?;
        same(rule, stores.at(turn + 1).get(&first.key).await?.as_ref(), then)?;
    }
    same("keys are apart", stores.at(0).get(&fresh()).await?, None)
}

async fn store_races(stores: &Handles<'_, impl Store>) -> Result<(), BoxError> {
    let base = new_registration();
    let rivals = racers(|_| Registration { fingerprint: fresh(), ..base.clone() });
    let answers = try_join_all(racers(|n| stores.at(n).register(&rivals[n]))).await?;
    let counts = [Registered::New, Registered::Conflict].map(|it| count(&answers, it));
    same("of racing registrations one is new, and the rest conflict", counts, [1, RACERS - 1])?;

    let base = new_record();
    for (expected, revision) in [(None, 1), (Some(1), 2)] {
        let rivals = racers(|n| Record { variant: format!("v{n}"), revision, ..base.clone() });
        let wrote = racers(|n| stores.at(n).compare_and_swap(expected, &rivals[n]));
        let wrote = try_join_all(wrote).await?;
        same("of racing writes exactly one wins", count(&wrote, true), 1)?;
        let winner = wrote.iter().position(|&won| won).map(|n| &rivals[n]);
        same("the winner's record is kept", stores.at(0).get(&base.key).await?.as_ref(), winner)?;
    }
    Ok(())
}

async fn recording(recorders: &Handles<'_, impl Recorder>) -> Result<(), BoxError> {
    let ([a, b, c, d], scope, elsewhere) = ([(); 4].map(|()| new_exposure()), fresh(), fresh());
    let steps = [
        ("a new exposure is recorded", &a, &scope, 2, Receipt::Recorded),
        ("a repeat is a duplicate", &a, &scope, 2, Receipt::Duplicate),
        ("a duplicate takes no room", &b, &scope, 2, Receipt::Recorded),
        ("a full scope takes no more", &c, &scope, 2, Receipt::Capacity),
        ("a refused exposure is not kept", &c, &scope, 2, Receipt::Capacity),
        ("duplicates come before capacity", &a, &scope, 2, Receipt::Duplicate),
        ("each scope has its own limit", &d, &elsewhere, 1, Receipt::Recorded),
        ("a refused exposure takes no room", &c, &scope, 3, Receipt::Recorded),
    ];
    for (turn, (rule, exposure, scope, limit, expected)) in steps.into_iter().enumerate() {
        same(rule, recorders.at(turn).record_once(exposure, scope, limit).await?, expected)?;
    }
    for changed in [
        Exposure { variant: "b".into(), ..a.clone() },
        Exposure { version: 2, ..a.clone() },
        Exposure { experiment: "other".into(), ..a.clone() },
    ] {
        let answer = recorders.at(0).record_once(&changed, &scope, 9).await;
        same("an ID with other data is an error", answer.ok(), None)?;
    }
    let answer = recorders.at(1).record_once(&a, &scope, 9).await?;
    same("an error changes nothing", answer, Receipt::Duplicate)
}

async fn recorder_races(recorders: &Handles<'_, impl Recorder>) -> Result<(), BoxError> {
    let (one, scope) = (new_exposure(), fresh());
    let answers = try_join_all(racers(|n| recorders.at(n).record_once(&one, &scope, 1))).await?;
    let counts = [Receipt::Recorded, Receipt::Duplicate].map(|it| count(&answers, it));
    same(
        "of racing repeats one is recorded, and the rest are duplicates",
        counts,
        [1, RACERS - 1],
    )?;

    let (many, scope) = (racers(|_| new_exposure()), fresh());
    let answers =
        try_join_all(racers(|n| recorders.at(n).record_once(&many[n], &scope, 5))).await?;
    let counts = [Receipt::Recorded, Receipt::Capacity].map(|it| count(&answers, it));
    same("racing exposures fill a scope exactly", counts, [5, RACERS - 5])
}

fn same<T: PartialEq + Debug>(rule: &str, found: T, expected: T) -> Result<(), BoxError> {
    if found == expected {
        return Ok(());
    }
    Err(format!("{rule}: expected {expected:?}, found {found:?}").into())
}

fn racers<T>(make: impl FnMut(usize) -> T) -> Vec<T> {
    (0..RACERS).map(make).collect()
}

fn count<T: PartialEq>(answers: &[T], wanted: T) -> usize {
    answers.iter().filter(|&answer| *answer == wanted).count()
}

/// 64 hex digits that no earlier run has used.
fn fresh() -> String {
    canonical_hash(&RandomState::new().hash_one(()))
}

fn new_registration() -> Registration {
    Registration { scope: fresh(), experiment: "checkout".into(), version: 1, fingerprint: fresh() }
}

fn new_record() -> Record {
    Record::new(fresh(), fresh(), "checkout".into(), 1, fresh(), "a".into(), 1)
}

fn new_exposure() -> Exposure {
    Exposure { id: fresh(), experiment: "checkout".into(), version: 1, variant: "a".into() }
}
