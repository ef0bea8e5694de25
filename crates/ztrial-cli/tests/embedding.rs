//! The engine inside another program. That program must own `main`, so this has no harness.

use std::fs;

fn main() {
    let engine = ztrial_cli::Engine::start();
    let project = tempfile::tempdir().unwrap();
    let manifest = project.path().join("Cargo.toml");
    fs::write(&manifest, "[package]\nname = 'app'\nedition = '2024'\n[lib]\npath = 'lib.rs'")
        .unwrap();
    let run = |source: &str, seen: &mut Vec<String>| {
        fs::write(project.path().join("lib.rs"), source).unwrap();
        let flags = ["--manifest-path", manifest.to_str().unwrap(), "-j1"];
        engine.run(flags, |row| seen.push(format!("{} {}", row.name(), row.status())))
    };

    let mut seen = Vec::new();
    let error = run("compile_error!(\"not today\");", &mut seen).unwrap_err();
    assert!(error.to_string().contains("not today"), "{error}");
    let summary =
        run("#[test] fn a() {} #[test] fn b() { std::process::exit(0) }", &mut seen).unwrap();
    assert_eq!(seen, ["a passed", "b failed"]);
    assert_eq!(summary.counts().to_string(), "1 passed, 1 failed, 0 skipped, 0 unavailable");
}
