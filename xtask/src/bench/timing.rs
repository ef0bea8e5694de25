//! Times whole commands, and compares figures with their targets.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The median time of each command, in seconds.
pub(super) fn medians<const N: usize>(
    rounds: u32,
    commands: [(&str, Command); N],
) -> Result<[f64; N]> {
    take_turns(rounds, commands, |command| time(command, 0))
}

/// How long a command takes that must exit with `code`.
pub(super) fn time(command: &mut Command, code: i32) -> Result<Duration> {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(status.code() == Some(code), "{command:?} ended with {status}");
    Ok(started.elapsed())
}

/// As [`medians`], for commands that time themselves and print the seconds.
pub(super) fn reported_medians<const N: usize>(
    rounds: u32,
    commands: [(&str, Command); N],
) -> Result<[f64; N]> {
    take_turns(rounds, commands, |command| {
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{command:?} ended with {}", output.status);
        Ok(Duration::from_secs_f64(String::from_utf8(output.stdout)?.trim().parse()?))
    })
}

/// After one run to warm up, the commands take turns, so that a change in the machine's load hits
/// all alike.
pub(super) fn take_turns<const N: usize>(
    rounds: u32,
    mut commands: [(&str, Command); N],
    measure: impl Fn(&mut Command) -> Result<Duration>,
) -> Result<[f64; N]> {
    let mut times: [Vec<Duration>; N] = std::array::from_fn(|_| Vec::new());
    for round in 0..=rounds {
        for ((_, command), times) in commands.iter_mut().zip(&mut times) {
            let took = measure(command)?;
            times.extend((round > 0).then_some(took));
        }
    }
    Ok(std::array::from_fn(|at| {
        times[at].sort();
        let [least, median, most] =
            [0, times[at].len() / 2, times[at].len() - 1].map(|n| times[at][n].as_secs_f64());
        println!("  {:<34}{median:>9.4} s   ({least:.4} to {most:.4})", commands[at].0);
        median
    }))
}

pub(super) fn at_most(what: &str, figure: f64, target: f64) {
    judge(what, figure, &format!("at most {target}"), figure <= target);
}

pub(super) fn at_least(what: &str, figure: f64, target: f64) {
    judge(what, figure, &format!("at least {target}"), figure >= target);
}

fn judge(what: &str, figure: f64, target: &str, met: bool) {
    println!(
        "  {what:<34}{figure:>9.2}     target: {target}, {}",
        if met { "met" } else { "MISSED" }
    );
}
