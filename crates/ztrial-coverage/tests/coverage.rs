//! The JavaScript package's vectors, and LLVM's regions under the same rules.

use serde_json::{Value, from_value, json, to_value};
use ztrial_coverage::{
    Capture, CoverageFormat, CoverageRecord, Difference, Error, LlvmExport, Merger, merge,
    summarize, v8,
};
use ztrial_schema::BoxError;

fn check(group: &str, count: usize, call: impl Fn(Value) -> Result<Value, BoxError>) {
    let vectors: Value =
        serde_json::from_str(include_str!("../../../fixtures/vectors/coverage.json")).unwrap();
    let cases = vectors[group].as_array().unwrap();
    assert_eq!(cases.len(), count);
    for case in cases {
        let mut expected = case.get("expected").cloned();
        if case["name"] == "collationMixed" {
            let records = expected.as_mut().and_then(Value::as_array_mut).unwrap();
            records.sort_by_key(|record| record["source"].as_str().unwrap().to_owned());
        }
        assert_eq!(call(case.clone()).ok(), expected, "{case}");
    }
}

#[test]
fn normalising_matches_the_vectors() {
    check("normalize", 15, |mut case| {
        let entries: Vec<v8::Entry> = from_value(case["entries"].take())?;
        let expected: Vec<String> = from_value(case["options"]["expectedSources"].take())?;
        let runtime = case["options"]["runtime"].as_str().unwrap();
        Ok(to_value(match case["options"]["unsupported"] == true {
            true => v8::unsupported(&entries, runtime, &expected)?,
            false => v8::normalize(&entries, runtime, &expected)?,
        })?)
    });
}

#[test]
fn merging_and_summarising_match_the_vectors() {
    let records = |mut case: Value| from_value::<Vec<CoverageRecord>>(case["records"].take());
    check("merge", 15, |case| Ok(to_value(merge(records(case)?)?)?));
    check("summarize", 3, |case| Ok(to_value(summarize(&records(case)?)?)?));
}

fn entry(source: &str, ranges: usize) -> v8::Entry {
    let ranges = vec![json!({"startOffset": 0, "endOffset": 1, "count": 1}); ranges];
    let functions = json!([{"isBlockCoverage": true, "ranges": ranges}]);
    from_value(json!({"url": "a", "source": source, "functions": functions})).unwrap()
}

#[test]
fn input_past_a_limit_is_refused() {
    let normalize = |entries: &[v8::Entry]| v8::normalize(entries, "node", &["a"]);
    let record = normalize(&[entry("x", 1)]).unwrap().remove(0);
    assert!(normalize(&[entry("x", 100_000)]).is_ok());
    assert!(normalize(&[entry("x", 100_001)]).is_err());
    assert!(normalize(&[entry(&"x".repeat((16 << 20) + 1), 1)]).is_err());
    assert!(v8::normalize(&vec![entry("x", 0); 10_001], "node", &["b"]).is_err());
    let sources: Vec<_> = (0..1001).map(|number| number.to_string()).collect();
    assert!(v8::normalize(&[], "node", &sources[1..]).is_ok());
    assert!(v8::normalize(&[], "node", &sources).is_err());
    assert!(matches!(merge(vec![record.clone(); 10_001]), Err(Error::TooManyRecords)));
    assert!(matches!(summarize(&vec![record; 10_001]), Err(Error::TooManyRecords)));
}

const SOURCE: &str = "\u{feff}fn f() {\r\n  \"é😀\"; go()\r\n}";

/// Two instances of one function, of which the second reaches `go()`. The last region is a gap.
fn export() -> Value {
    let instance = |went| {
        let regions =
            [[1, 1, 1, 7, 1, 0, 0, 0], [2, 13, 2, 17, went, 0, 0, 0], [2, 17, 3, 1, 0, 0, 0, 3]];
        json!({"filenames": ["a"], "regions": regions})
    };
    let summary =
        json!({"regions": {"count": 2, "covered": 2}, "lines": {"count": 3, "covered": 1}});
    json!({
        "type": "llvm.coverage.json.export",
        "version": "3.1.0",
        "data": [{"files": [{"filename": "a", "summary": summary}], "functions": [instance(0), instance(5)]}],
    })
}

fn read(export: &Value) -> Result<LlvmExport, Error> {
    match Capture::from_json(export.to_string().as_bytes())? {
        Capture::Llvm(export) => Ok(export),
        other => panic!("{other:?}"),
    }
}

#[test]
fn regions_get_utf16_offsets_and_the_counts_of_all_instances() {
    let export = read(&export()).unwrap();
    let record = export.normalize("rustc", "a", Some(SOURCE)).unwrap();
    let units: Vec<u16> = SOURCE.encode_utf16().collect();
    let seen = record.ranges().iter().map(|range| {
        let text = &units[range.offsets().start as usize..range.offsets().end as usize];
        (String::from_utf16(text).unwrap(), range.count())
    });
    assert_eq!(seen.collect::<Vec<_>>(), [("fn f()".into(), 2), ("go()".into(), 5)]);
    assert_eq!(from_value::<CoverageRecord>(to_value(&record).unwrap()).unwrap(), record);
    assert_eq!((export.files()[0].lines.covered, export.files()[0].lines.total), (1, 3));

    let reason =
        |path, text| export.normalize("rustc", path, text).unwrap().reason().map(Into::into);
    assert_eq!(reason("b", Some(SOURCE)), Some("not-observed".to_owned()));
    assert_eq!(reason("a", None), Some("source-unavailable".to_owned()));
    for changed in ["fn f() {", "fn f() {\n  short\n\n\n\n\n\n\n\n\n\n\n\n\n"] {
        assert!(matches!(
            export.normalize("rustc", "a", Some(changed)),
            Err(Error::SourceChanged(_))
        ));
    }
}

#[test]
fn other_exports_are_refused_by_name() {
    let mut totals_only = export();
    totals_only["data"][0]["functions"].take();
    let refusal = read(&totals_only).unwrap().normalize("rustc", "a", Some(SOURCE));
    assert!(matches!(refusal, Err(Error::NoRegions)));
    let mut newer = export();
    newer["version"] = "4.0.0".into();
    assert!(matches!(read(&newer), Err(Error::LlvmVersion(_))));
    assert!(matches!(read(&json!({"app.js": {"statementMap": {}}})), Err(Error::Foreign)));
}

#[test]
fn the_two_formats_never_merge() {
    let by_v8 = v8::normalize(&[entry("x", 1)], "same", &["a"]).unwrap().remove(0);
    let by_llvm = by_v8.clone().with_format(CoverageFormat::LlvmRegions);
    let both = [by_v8.clone(), by_llvm.clone()];
    assert!(matches!(summarize(&both), Err(Error::MixedFormats)));
    assert!(matches!(merge(both), Err(Error::Incompatible { difference: Difference::Format, .. })));

    let mut merger = Merger::default();
    let added = [by_v8, by_llvm.clone(), by_llvm].map(|record| merger.add(record).unwrap());
    assert_eq!(added, [None, Some(Difference::Format), None]);
    let counts: Vec<_> = merger.finish().iter().map(|it| it.ranges()[0].count()).collect();
    assert_eq!(counts, [1, 2]);
}
