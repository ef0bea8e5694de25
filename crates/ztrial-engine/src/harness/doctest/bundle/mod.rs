//! Compiles doctests into one program. Those that turn out not to fit are left to be compiled alone.

mod findings;
mod source;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use self::source::Member;
pub(super) use self::source::{NOT_ENTERED, SLOT_VARIABLE};
use super::rustc::{self, Compilation, Goal, Request};
use super::survey::survey;
use super::workshop::Workshop;
use crate::harness::job::{Job, Step};
use crate::harness::shelf::{Form, Product};
use crate::model::{Expectation, FIRST_MERGED_EDITION, TestId};

/// A bundle that fails for no doctest's sake is halved, until it is this small.
const NOT_WORTH_HALVING: usize = 8;

pub(super) fn compile(workshop: &Workshop<'_>) {
    let job = workshop.job;
    let member = |&test: &TestId| {
        let doctest = workshop.doctest(test);
        Some(Member { doctest, survey: survey(doctest, workshop.recipe)? })
    };
    let members: Option<Vec<Member<'_>>> = job.tests.iter().map(member).collect();
    let members = members.unwrap_or_default();
    let goal = goal_for(&members);
    let give_up = || job.hand_on(Step::Alone, job.tests.to_vec());
    let Some(compilation) = call_rustc(workshop, &members, goal) else { return give_up() };
    if !compilation.ending.is_success() {
        return go_on_without(job, &findings::blamed_by(&compilation.errors));
    }
    if goal == Goal::ProgramAndIr {
        let Some(ir) = &compilation.ir else { return give_up() };
        let registering = findings::with_sections(ir);
        if !registering.is_empty() {
            return go_on_without(job, &registering);
        }
    }
    let Ok(program) = compilation.program.as_ref().map(fs::read).transpose() else {
        return give_up();
    };
    let with_own_path = findings::with_own_path(&program.unwrap_or_default());
    keep(workshop, compilation, &with_own_path);
}

fn goal_for(members: &[Member<'_>]) -> Goal {
    if !members.iter().any(|member| member.doctest.expectation.needs_a_run()) {
        Goal::Check
    } else if members.iter().any(|member| member.survey.uses_macros) {
        Goal::ProgramAndIr
    } else {
        Goal::Program
    }
}

/// `None` if there is no company to bundle, or if rustc did not come to its end.
fn call_rustc(workshop: &Workshop<'_>, members: &[Member<'_>], goal: Goal) -> Option<Compilation> {
    let [first, _, ..] = members else { return None };
    let supply = &|directory: &Path, rustc: &mut Command| {
        // The libraries' debug information would be most of the file. A failure's backtrace has it,
        // since that comes from a program of its own.
        rustc.arg("-Cstrip=debuginfo");
        // Some procedural macros know a doctest by this.
        rustc.env(rustc::PATH_VARIABLE, &first.doctest.file);
        source::supply(members, workshop.recipe, directory, rustc)
    };
    let purpose = &format!("compile a bundle of {} doctests", members.len());
    let edition = first.doctest.edition;
    rustc::compile(workshop, &Request { purpose, edition, goal, is_the_test: false, supply }).ok()
}

/// `blamed` are places in the bundle.
fn go_on_without(job: &Job<'_>, blamed: &BTreeSet<usize>) {
    let (mut alone, mut rest) = (Vec::new(), Vec::new());
    for (slot, &test) in job.tests.iter().enumerate() {
        if blamed.contains(&slot) { alone.push(test) } else { rest.push(test) }
    }
    if !alone.is_empty() {
        job.hand_on(Step::Bundle, rest);
        job.hand_on(Step::Alone, alone);
    } else if rest.len() > NOT_WORTH_HALVING {
        let second_half = rest.split_off(rest.len() / 2);
        job.hand_on(Step::Bundle, rest);
        job.hand_on(Step::Bundle, second_half);
    } else {
        job.hand_on(Step::Alone, rest);
    }
}

/// Puts the bundle on the shelf, for those of its doctests that cannot tell it from a program of
/// their own.
fn keep(workshop: &Workshop<'_>, compilation: Compilation, with_own_path: &BTreeSet<usize>) {
    let job = workshop.job;
    let (mut doctests, mut ready, mut alone) = (Vec::new(), Vec::new(), Vec::new());
    for (slot, &test) in job.tests.iter().enumerate() {
        let doctest = workshop.doctest(test);
        let form = match doctest.expectation {
            Expectation::Compiles => Form::Passed,
            // rustdoc would give it another path too.
            Expectation::Succeeds if doctest.edition >= FIRST_MERGED_EDITION => Form::Bundled(slot),
            _ if with_own_path.contains(&slot) => {
                alone.push(test);
                continue;
            }
            _ => Form::Bundled(slot),
        };
        doctests.push((doctest, form));
        ready.push(test);
    }
    let Compilation { directory, program, inputs, .. } = compilation;
    workshop.shelf.keep(Product { directory, program, doctests, inputs });
    job.hand_on(Step::Alone, alone);
    job.hand_on(Step::Run, ready);
}
