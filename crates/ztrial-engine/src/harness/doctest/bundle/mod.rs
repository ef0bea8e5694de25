//! Compiles doctests into one program. Those that turn out not to fit are left to be compiled alone.

mod findings;
mod source;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use self::findings::{Findings, blamed_by};
use self::source::Member;
pub(super) use self::source::{NOT_ENTERED, SLOT_VARIABLE};
use super::rustc::{self, Compilation, Goal, Request};
use super::survey::survey;
use super::workshop::Workshop;
use crate::harness::job::Step;
use crate::harness::shelf::{Form, Product};
use crate::model::{Doctest, Expectation, FIRST_MERGED_EDITION};

/// A bundle that fails for no doctest's sake is halved, until it is this small.
const NOT_WORTH_HALVING: usize = 8;

pub(super) fn compile(workshop: &Workshop<'_>) {
    let job = workshop.job;
    let member = |&test: &_| {
        let doctest = workshop.doctest(test);
        Some(Member { doctest, survey: survey(doctest, workshop.recipe)? })
    };
    let members: Vec<Member<'_>> =
        job.tests.iter().map(member).collect::<Option<_>>().unwrap_or_default();
    // A doctest that is not on the shelf is compiled alone when its turn to run comes.
    let Some(compilation) = call_rustc(workshop, &members) else {
        return job.hand_on(Step::Run, job.tests.to_vec());
    };
    if !compilation.ending.is_success() {
        return go_on_without(workshop, &blamed_by(&compilation.errors));
    }
    match compilation.ir.as_deref().map(Findings::in_ir) {
        Some(findings) if !findings.register.is_empty() => {
            return go_on_without(workshop, &findings.register);
        }
        Some(findings) => keep(workshop, &members, compilation, &findings),
        None => {}
    }
    job.hand_on(Step::Run, job.tests.to_vec());
}

fn call_rustc(workshop: &Workshop<'_>, members: &[Member<'_>]) -> Option<Compilation> {
    let [first, _, ..] = members else { return None };
    let supply = &|directory: &Path, rustc: &mut Command| {
        // The libraries' debug information would be most of the file. A failure's backtrace has it,
        // since that comes from a program of its own.
        rustc.arg("-Cstrip=debuginfo");
        source::supply(members, workshop.recipe, directory, rustc)
    };
    let purpose = &format!("compile a bundle of {} doctests", members.len());
    let request =
        Request { purpose, edition: first.doctest.edition, goal: Goal::ProgramAndIr, supply };
    rustc::compile(workshop, &request).ok()
}

/// `blamed` are places in the bundle.
fn go_on_without(workshop: &Workshop<'_>, blamed: &BTreeSet<usize>) {
    let job = workshop.job;
    let (mut alone, mut rest) = (Vec::new(), Vec::new());
    for (slot, &test) in job.tests.iter().enumerate() {
        if blamed.contains(&slot) { alone.push(test) } else { rest.push(test) }
    }
    if !alone.is_empty() {
        job.hand_on(Step::Bundle, rest);
        job.hand_on(Step::Run, alone);
    } else if rest.len() > NOT_WORTH_HALVING {
        let second_half = rest.split_off(rest.len() / 2);
        job.hand_on(Step::Bundle, rest);
        job.hand_on(Step::Bundle, second_half);
    } else {
        job.hand_on(Step::Run, rest);
    }
}

fn keep(
    workshop: &Workshop<'_>,
    members: &[Member<'_>],
    compilation: Compilation,
    findings: &Findings,
) {
    let form_of = |slot: usize, doctest: &Doctest| {
        let is_merged_by_rustdoc = doctest.edition >= FIRST_MERGED_EDITION;
        let names_itself = findings.name_themselves.contains(&slot);
        match doctest.expectation {
            Expectation::Compiles => Some(Form::Passed),
            Expectation::Succeeds if is_merged_by_rustdoc => Some(Form::Bundled(slot)),
            _ => (!names_itself).then_some(Form::Bundled(slot)),
        }
    };
    let doctests = members.iter().map(|member| member.doctest).enumerate();
    let doctests = doctests.filter_map(|(slot, doctest)| Some((doctest, form_of(slot, doctest)?)));
    let Compilation { directory, program, inputs, .. } = compilation;
    workshop.shelf.keep(Product { directory, program, doctests: doctests.collect(), inputs });
}
