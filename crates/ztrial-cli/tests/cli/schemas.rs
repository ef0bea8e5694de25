//! `ztrial schema` and `ztrial completions`.

use serde_json::{Value, json};

use crate::project::{Project, Run, fixture};

#[test]
fn the_schemas_accept_the_samples_and_refuse_mistakes() {
    for (format, sample, mistakes) in [
        (
            "config",
            "config-v1.json",
            [json!({"retrys": 1}), json!({"jobs": "many"}), json!({"timeoutMs": 0})],
        ),
        (
            "results",
            "results-v1.json",
            [json!({"version": 2}), json!({"results": [{}]}), json!({"durationMs": "1"})],
        ),
        (
            "results",
            "results-v1-merged.json",
            [json!({"runs": [{}]}), json!({"runs": [{"startedAt": 1}]}), json!({"runs": {}})],
        ),
    ] {
        let schema: Value = serde_json::from_str(
            &Project::empty().run(&format!("schema {format}")).exits(0).stdout,
        )
        .unwrap();
        let validator = jsonschema::validator_for(&schema).unwrap();
        let sample: Value =
            serde_json::from_slice(&std::fs::read(fixture("formats").join(sample)).unwrap())
                .unwrap();
        validator.validate(&sample).unwrap();
        for mistake in mistakes {
            let mut wrong = sample.clone();
            wrong.as_object_mut().unwrap().extend(mistake.as_object().unwrap().clone());
            assert!(!validator.is_valid(&wrong), "{mistake}");
        }
    }
}

#[test]
fn bash_completes_a_flag() {
    let project = Project::empty();
    let script = project.run("completions bash").exits(0).stdout;
    let asking =
        "COMP_WORDS=(ztrial run --diag); COMP_CWORD=2; _ztrial ztrial --diag run; echo $COMPREPLY";
    let project = project.file("ask.sh", script + asking);
    assert_eq!(Run::of(project.command("bash").arg("ask.sh")).exits(0).stdout, "--diagnose\n");
}
