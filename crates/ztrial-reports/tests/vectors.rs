//! Compatibility with the JavaScript package, from the expected outputs in `fixtures/vectors`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use ztrial_reports::{Exporters, Limit, ReportError, ReportOptions, build_document};
use ztrial_schema::{Document, RunSummary, Status};

const CASES: [&str; 6] =
    ["empty", "hostile-default", "hostile-errors", "mixed-default", "mixed-disclosed", "numbers"];

fn vector(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/vectors").join(name)
}

fn expected(case: &str, extension: &str) -> String {
    fs::read_to_string(vector(&format!("results/{case}.{extension}"))).unwrap()
}

fn build(case: &Value) -> Result<Document, ReportError> {
    let mut options = ReportOptions::new();
    for (key, value) in case["options"].as_object().unwrap() {
        let flag = || value.as_bool().unwrap();
        let number = || value.as_u64().unwrap() as usize;
        options = match key.as_str() {
            "includeErrors" => options.include_errors(flag()),
            "includeSourceLabels" => options.include_source_labels(flag()),
            "includeArtifactPaths" => options.include_artifact_paths(flag()),
            "maxResults" => options.limit(Limit::Results, number())?,
            "maxInputBytes" => options.limit(Limit::InputBytes, number())?,
            "maxAttachments" => options.limit(Limit::Attachments, number())?,
            "maxAttachmentBytes" => options.limit(Limit::AttachmentBytes, number())?,
            other => panic!("unknown option {other}"),
        };
    }
    build_document(&RunSummary::from_json(case["summary"].to_string().as_bytes())?, &options)
}

fn document(case: &str) -> Document {
    build(&serde_json::from_str(&expected(case, "input.json")).unwrap()).unwrap()
}

fn render(document: &Document, format: &str) -> (String, String) {
    let rendered = Exporters::new().render(document, format, &ReportOptions::new()).unwrap();
    (String::from_utf8(rendered.bytes().to_vec()).unwrap(), rendered.extension().to_owned())
}

#[test]
fn every_format_matches_byte_for_byte() {
    for case in CASES {
        let stored = Document::from_json(expected(case, "results.json").as_bytes()).unwrap();
        for document in [document(case), stored] {
            for format in ["json", "junit", "csv"] {
                let (text, extension) = render(&document, format);
                assert_eq!(text, expected(case, &extension), "{case} as {format}");
            }
        }
    }
}

#[test]
fn pretty_differs_only_where_text_would_start_a_line() {
    for case in CASES {
        let document = document(case);
        let mut listing = expected(case, "pretty.txt");
        for row in document.results() {
            let name = format!(" {} ({}ms)\n", row.name(), row.duration());
            let message =
                row.error().map_or(String::new(), |error| format!("  {}", error.message()));
            let one_line = name.trim_end().replace(['\r', '\n'], " ");
            let indented = message.replace("\r\n", "\n").replace(['\r', '\n'], "\n  ");
            listing = listing.replacen(&(name + &message), &format!("{one_line}\n{indented}"), 1);
        }
        assert_eq!(render(&document, "pretty").0, listing, "{case}");
    }
}

#[test]
fn the_javascript_packages_own_documents_are_in_its_form_already() {
    for case in CASES {
        assert_eq!(render(&document(case), "json-js").0, expected(case, "results.json"), "{case}");
    }
}

#[test]
fn tap_differs_only_by_escapes_and_skip_reasons() {
    for case in CASES {
        let document = document(case);
        let mut lines: Vec<String> = expected(case, "tap").split('\n').map(Into::into).collect();
        let escape = |text: &str| text.replace('\\', r"\\").replace('#', r"\#");
        for (line, row) in lines[1..].iter_mut().zip(document.results()) {
            let directive = match row.status() {
                Status::Skipped => " # SKIP",
                Status::Unavailable => " # environment-unavailable",
                _ => "",
            };
            *line = escape(line.strip_suffix(directive).unwrap()) + directive;
            if let (Status::Skipped, Some(reason @ [_, ..])) =
                (row.status(), row.reason().map(str::as_bytes))
            {
                let reason = str::from_utf8(reason).unwrap().replace(['\r', '\n'], " ");
                *line += &format!(" {}", escape(&reason));
            }
        }
        assert_eq!(render(&document, "tap").0, lines.join("\n"), "{case}");
    }
}

#[test]
fn validation_gives_the_same_codes() {
    let file = fs::read(vector("results-validation.json")).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let cases = file["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 26);
    for case in cases {
        let (name, outcome) = (case["name"].as_str().unwrap(), build(case));
        match case["error"].as_str() {
            // It asks for 10,001 rows, which is below the ceiling here.
            _ if name == "limit out of range" => assert!(outcome.is_ok()),
            Some("TypeError") => assert!(outcome.is_err(), "{name}"),
            Some(code) => assert_eq!(outcome.unwrap_err().code().to_string(), code, "{name}"),
            None => {
                let json = render(&outcome.unwrap(), "json").0;
                assert_eq!(
                    serde_json::from_str::<Value>(&json).unwrap(),
                    case["expected"],
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn the_limit_on_a_documents_size_is_exact() {
    for name in ["empty", "hostile-errors", "mixed-default", "mixed-disclosed", "numbers"] {
        let mut json = Vec::new();
        document(name).write_compact_json(&mut json).unwrap();
        let mut case: Value = serde_json::from_str(&expected(name, "input.json")).unwrap();
        for (limit, fits) in [(json.len(), true), (json.len() - 1, false)] {
            case["options"]["maxInputBytes"] = limit.into();
            assert_eq!(build(&case).is_ok(), fits, "{name} within {limit}");
        }
    }
}
