use ztrial_reports::Merger;
use ztrial_schema::Shard;

use crate::*;

fn stored(status: Status, seconds: u64, shard: Option<(u32, u32)>) -> Vec<u8> {
    let shard = shard.map(|(index, count)| Shard::new(index, count).unwrap());
    let run = RunSummary::new(rows(1, status).collect(), Duration::from_secs(seconds));
    let mut json = Vec::new();
    Document::from_redacted(run.with_shard(shard)).write_json(&mut json).unwrap();
    json
}

fn merge(files: &[&[u8]]) -> Result<Document, String> {
    let mut merger = Merger::new(&ReportOptions::new());
    for (json, number) in files.iter().zip(1..) {
        merger.add(&format!("file{number}"), json).map_err(|error| error.to_string())?;
    }
    merger.finish().map_err(|error| error.to_string())
}

#[test]
fn shards_ran_side_by_side_and_other_runs_after_them() {
    let [one, two] = [1, 2].map(|index| stored(Status::Passed, index.into(), Some((index, 2))));
    let merged = merge(&[&two, &stored(Status::Failed, 10, None), &one]).unwrap();
    assert_eq!(merged.counts().to_string(), "2 passed, 1 failed, 0 skipped, 0 unavailable");
    assert_eq!((merged.duration().get(), merged.shard()), (12_000.0, None));
}

#[test]
fn what_would_hide_a_failure_is_refused_by_name() {
    let first = stored(Status::Passed, 1, Some((1, 3)));
    let newer = br#"{"schema": "ztrial-results", "version": 2}"#;
    let escaping = br#"{"schema": "ztrial-results", "version": 1, "durationMs": 0, "results": [
        {"name": "a", "status": "passed", "durationMs": 0, "artifacts": [{"type": "video", "path": "../x"}]}]}"#;
    for (files, words) in [
        (
            &[&first[..]][..],
            "file1: it is shard 1/3, but shard 2/3 of its run is missing, and so are 1 more",
        ),
        (&[&first, &first], "file2: it repeats shard 1/3, which file1 holds"),
        (&[&first, &first[..first.len() - 9]], "file2: the JSON is cut short"),
        (&[b"{}"], "file1: not a results document"),
        (&[newer], "file1: format version 2 is not supported"),
        (&[escaping], "file1: row 1: an artifact's path must be relative"),
    ] {
        let refusal = merge(files).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn shards_of_different_runs_do_not_stand_in_for_each_other() {
    let part = |index, selection: u32| {
        let json = String::from_utf8(stored(Status::Passed, 1, Some((index, 2)))).unwrap();
        json.replace(r#""index""#, &format!(r#""selection": {selection}, "index""#)).into_bytes()
    };
    assert!(merge(&[&part(1, 7), &part(2, 8)]).unwrap_err().contains("2/2 of its run is missing"));
    let all = merge(&[&part(1, 7), &part(2, 8), &part(2, 7), &part(1, 8)]).unwrap();
    assert_eq!(all.counts().passed, 4);
}
