//! The contenders of `cargo xtask bench experiments`. `hmac` and `assign` print the seconds that a
//! million subjects take. `statements` prints how many PostgreSQL logs for a stored assignment.
#![allow(clippy::print_stdout)]

#[path = "../tests/support/samples.rs"]
mod samples;
#[path = "../tests/support/server.rs"]
mod server;

use std::hint::black_box;
use std::time::Instant;

use hmac::{Hmac, KeyInit, Mac};
use ztrial_experiments::PostgresStore;

const SUBJECTS: usize = 1000;

fn main() {
    let figure = match std::env::args().nth(1).as_deref() {
        Some("hmac") => bare_hmacs(),
        Some("assign") => {
            let allocator = samples::builder().build_stateless().unwrap();
            time(samples::subject, |context| allocator.assign("checkout", context).unwrap())
        }
        Some("statements") => statements(),
        _ => panic!("say hmac, assign or statements"),
    };
    println!("{figure}");
}

/// The least that the format allows: one HMAC, with the key already absorbed and the input ready.
fn bare_hmacs() -> f64 {
    let keyed = Hmac::<sha2::Sha256>::new_from_slice(&[7; 32]).unwrap();
    let input = |n| {
        let tenant = samples::TENANT;
        format!(
            r#"["ztrial.bucket.v1","{tenant}","subject_{n:010}","checkout",1,"allocation_salt_v1"]"#
        )
    };
    time(input, |input| keyed.clone().chain_update(input).finalize().into_bytes())
}

fn time<I, O>(input: impl Fn(usize) -> I, work: impl Fn(&I) -> O) -> f64 {
    let inputs: Vec<I> = (0..SUBJECTS).map(input).collect();
    let started = Instant::now();
    for input in inputs.iter().cycle().take(1_000_000) {
        black_box(work(black_box(input)));
    }
    started.elapsed().as_secs_f64()
}

#[tokio::main(flavor = "current_thread")]
async fn statements() -> f64 {
    let server = server::Server::start(&["log_statement=all"], &[]);
    let store = PostgresStore::connect(&server.url()).await.unwrap();
    let evaluator = samples::builder().store(store).build().unwrap();
    let logged_after_a_pass = async || {
        for number in 0..SUBJECTS {
            evaluator.evaluate("checkout", samples::subject(number)).await.unwrap();
        }
        server.log().matches("LOG:").count()
    };
    let (storing, reading) = (logged_after_a_pass().await, logged_after_a_pass().await);
    (reading - storing) as f64 / SUBJECTS as f64
}
