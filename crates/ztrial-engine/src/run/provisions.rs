//! What set-up scripts give the tests that need them.

use crate::model::{Attempt, Plan, TestId};

/// A test would lose its verdict if a script could change these.
const RESERVED: [&str; 7] = [
    "ZTRIAL_DOCTEST",
    "ZTRIAL_DOCTEST_END",
    "ZTRIAL_EVENTS",
    "ZTRIAL_LIBTEST_LOG",
    "ZTRIAL_RUN",
    "ZTRIAL_SLOT",
    "ZTRIAL_SUITE",
];

pub(super) type Variables = Vec<(String, String)>;

/// What came of one script.
pub(crate) enum Provision {
    /// No test needs it, or the run was cancelled first.
    NotRun,
    Ready(Variables),
    Failed(Box<Attempt>),
}

/// The fault of the first script that keeps the test from running.
pub(super) fn lack_of<'a>(
    provisions: &'a [Provision],
    plan: &Plan,
    test: TestId,
) -> Option<&'a Attempt> {
    let fault =
        plan[test].settings.setups.iter().find_map(|&place| match provisions.get(place)? {
            Provision::Failed(fault) => Some(fault.as_ref()),
            _ => None,
        });
    fault.filter(|_| !plan.will_ignore(test))
}

/// The variables for a process that runs `tests`. A later script's rank above an earlier one's.
pub(super) fn variables_for(provisions: &[Provision], plan: &Plan, tests: &[TestId]) -> Variables {
    let mut variables = Variables::new();
    for (place, provision) in provisions.iter().enumerate() {
        if let Provision::Ready(own) = provision
            && tests.iter().any(|&test| plan[test].settings.setups.contains(&place))
        {
            variables.extend_from_slice(own);
        }
    }
    variables
}

/// Reads `KEY=VALUE` lines. The error completes a sentence about the script, and quotes nothing,
/// since a line may hold a secret.
pub(super) fn parse_variables(text: &str) -> Result<Variables, String> {
    let mut variables = Variables::new();
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let pair = line.split_once('=').map(|(name, value)| (name.trim_end(), value.trim_start()));
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
        match pair.filter(|(name, _)| is_name(name) && !line.contains('\0')) {
            Some((name, _)) if RESERVED.contains(&name) => {
                return Err(format!("set {name}, which is ztrial's own"));
            }
            Some((name, value)) => variables.push((name.to_owned(), value.to_owned())),
            None => {
                return Err(format!("wrote a line {number} to $ZTRIAL_ENV that is not KEY=VALUE"));
            }
        }
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_scripts_really_write_it_gives_the_same_variables() {
        let clean = parse_variables("URL=pg://h/db?a=b\nEMPTY=\n").unwrap();
        assert_eq!(
            clean,
            [("URL".into(), "pg://h/db?a=b".into()), ("EMPTY".into(), String::new())]
        );
        let untidy = "\u{feff}# a note\r\n\r\n  URL = pg://h/db?a=b \r\nEMPTY=";
        assert_eq!(parse_variables(untidy).unwrap(), clean);
        assert_eq!(parse_variables("URL=pg://h/db?a=b\rEMPTY=\r").unwrap(), clean);
    }

    #[test]
    fn a_wrong_line_is_named_by_its_number_alone() {
        for line in ["s3cr3t", "=s3cr3t", "export A=s3cr3t", "A=s3cr3t\0"] {
            let error = parse_variables(&format!("A=1\n\n{line}")).unwrap_err();
            assert_eq!(error, "wrote a line 3 to $ZTRIAL_ENV that is not KEY=VALUE");
        }
        assert!(parse_variables("ZTRIAL_EVENTS=x").unwrap_err().contains("ztrial's own"));
    }
}
