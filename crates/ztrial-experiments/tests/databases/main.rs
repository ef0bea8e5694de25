//! The two stores, on a real file and a real server.

mod postgres;
#[path = "../support/samples.rs"]
mod samples;
#[path = "../support/server.rs"]
mod server;
mod sqlite;

use ztrial_experiments::store::{Recorder, Store};
use ztrial_experiments::{OnFailure, Reason, Recording};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/formats");

/// The samples hold subjects 1 to 3, which is as many exposures as this allows.
async fn assert_sample_is_whole(store: impl Store + Recorder + Clone + 'static) {
    let builder = samples::builder().store(store.clone()).recorder(store, OnFailure::Ignore);
    let evaluator =
        builder.max_records(3).timeout(std::time::Duration::from_secs(60)).build().unwrap();
    for number in 1..=4 {
        let decision = evaluator.evaluate("checkout", samples::subject(number)).await.unwrap();
        let assignment = decision.assignment().unwrap();
        let expected = match number {
            4 => (Reason::Hashed, Recording::Failed),
            _ => (Reason::Stored, Recording::Duplicate),
        };
        assert_eq!((assignment.reason(), assignment.recording()), expected);
    }
}
