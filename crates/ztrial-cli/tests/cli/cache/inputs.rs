//! What counts as a test's input.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use super::assert_holds;
use crate::doctests::documented;
use crate::project::{Project, Run};

#[test]
fn each_way_of_looking_is_seen_and_reruns_only_its_test() {
    let project = Project::with_tests(&[
        ("child", r#"sh("cd deep && cat child > /dev/null")"#),
        ("link", r#"read("link");"#),
        ("linked_directory", r#"read("current/../beside");"#),
        ("listing", r#"fs::read_dir("listed").unwrap().count();"#),
        ("missing", r#"let _ = fs::read("absent/file");"#),
        ("mode", r#"fs::metadata("mode").unwrap().permissions();"#),
        ("nothing", ""),
        ("script", r#"Command::new("./script").status().unwrap();"#),
        ("through_proc", r#"read("/proc/self/cwd/proc");"#),
        ("whole", r#"read("whole");"#),
    ]);
    project.shell(
        "mkdir -p deep listed one/in two/in; touch deep/child a b one/beside two/beside mode proc
        echo 1 > whole; ln -s a link; ln -s one/in current; cp /bin/true interpreter
        echo \"#!$PWD/interpreter\" > script; chmod +x script",
    );
    assert_eq!(project.cached_apart().exits(0).rows().len(), 10);
    for (edit, rerun) in [
        ("find . -path ./target -prune -o -type f ! -name '*.rs' -exec touch {} +", None),
        ("touch unrelated deep/unrelated; echo 1 > b", None),
        ("echo 1 > deep/child", Some("child")),
        ("ln -sf b link", Some("link")),
        ("echo 2 > b", Some("link")),
        ("ln -sfn two/in current", Some("linked_directory")),
        ("echo 1 > two/beside", Some("linked_directory")),
        ("touch listed/new", Some("listing")),
        ("echo 1 > listed/new", None),
        ("rm listed/new; mkdir listed/new", Some("listing")),
        ("mkdir absent", Some("missing")),
        ("touch absent/file", Some("missing")),
        ("chmod 600 mode", Some("mode")),
        ("cp /bin/false interpreter", Some("script")),
        ("echo 1 > proc", Some("through_proc")),
        ("cp -p whole was; echo 2 > whole; touch -r was whole", Some("whole")),
    ] {
        project.shell(edit);
        project.cached_apart().exits(0).ran(&Vec::from_iter(rerun));
    }
}

#[test]
fn a_test_has_the_inputs_of_those_before_it_in_its_batch_and_not_of_those_after() {
    let project =
        Project::with_tests(&[("a", ""), ("b", r#"read("data");"#), ("c", "")]).file("data", "1");
    project.cached("-j1").exits(0).ran(&["a", "b", "c"]);
    project.write("data", "2");
    project.cached("-j1").exits(0).ran(&["b", "c"]);
}

#[test]
fn what_a_process_makes_is_no_input_unless_it_would_be_in_the_way() {
    let project = Project::with_tests(&[
        ("appends", r#"append("log", "x")"#),
        ("appends_and_reads", r#"append("tally", "x"); assert_eq!(read("tally"), "x")"#),
        ("cleans_up", r#"sh("mkdir own; echo 1 > own/a; mv own/a own/b; cat own/*; rm -r own")"#),
        ("counts", r#"fs::write("count", read("count") + "x").unwrap()"#),
        ("leaves_a_directory", r#"fs::create_dir("left").unwrap()"#),
        ("names_by_its_id", r#"fs::create_dir(format!("id-{}", std::process::id())).unwrap()"#),
        (
            "replaces",
            r#"fs::write("new", "1").unwrap(); fs::rename("new", "old").unwrap(); read("old");"#,
        ),
        ("writes_and_reads", r#"fs::write("out", "1").unwrap(); assert_eq!(read("out"), "1")"#),
    ]);
    project.shell("touch count old");
    project.cached_apart().exits(0);
    assert_holds(
        &project.explain("counts --isolate test"),
        "it is not kept, because it changed ./count, which is one of its own inputs",
    );
    project.shell("echo 2 > out; rm old");
    let run = project.cached_apart().ran(&["appends_and_reads", "counts", "leaves_a_directory"]);
    assert_eq!(run.verdicts(), project.json("--isolate test").verdicts());
    assert_eq!(project.read("log"), "xx");

    project.shell("rm -r out log left tally; mkdir out log own");
    let run = project.cached_apart().exits(1);
    for name in ["appends", "cleans_up", "writes_and_reads"] {
        assert_eq!(run.row(name).status().as_str(), "failed", "{name}");
    }
}

#[test]
fn a_pass_that_leaves_a_directory_behind_holds_wherever_that_is_missing() {
    let project = Project::with_tests(&[("a", r#"fs::create_dir("left").unwrap()"#)]);
    project.cached("").exits(0);
    assert_holds(&project.explain("a"), "./left is there already, and it had made that itself");
    project.shell("rmdir left");
    project.cached("").exits(0).ran(&[]);
}

#[test]
fn what_stays_of_a_file_that_is_written_is_an_input() {
    let position = r#"let mut log = fs::File::options().append(true).create(true).open("log").unwrap();
        log.write_all(b"x").unwrap(); assert_eq!(log.stream_position().unwrap(), 1)"#;
    let private = r#"let mut options = fs::File::options();
        let key = options.write(true).create(true).truncate(true).mode(0o600).open("key").unwrap();
        assert_eq!(key.metadata().unwrap().mode() & 0o777, 0o600)"#;
    let project = Project::with_tests(&[
        ("executable", r#"fs::write("hook", "true").unwrap(); sh("./hook")"#),
        ("position", position),
        ("private", private),
    ]);
    project.shell("touch hook; chmod +x hook");
    project.cached_apart().exits(0);
    project.cached_apart().exits(1).ran(&["position"]);
    project.shell("chmod 644 hook key");
    project.cached_apart().exits(1).says("0 passed, 3 failed");
}

#[test]
fn a_process_that_leaves_its_inputs_as_it_found_them_is_kept() {
    let project = Project::with_tests(&[
        ("links", r#"sh("ln fixture linked; grep 1 linked; rm linked")"#),
        ("resets_a_file", r#"let _ = fs::remove_file("out"); fs::write("out", "1").unwrap()"#),
        (
            "resets_a_tree",
            r#"let _ = fs::remove_dir_all("tree");
            fs::create_dir_all("tree/in").unwrap(); fs::write("tree/in/a", "1").unwrap()"#,
        ),
        ("restores", r#"sh("mv setting was; echo 2 > setting; grep 1 was; mv was setting")"#),
    ]);
    project.shell("echo 1 | tee fixture setting");
    project.cached_apart().exits(0);
    project.cached_apart().exits(0).ran(&["resets_a_file", "resets_a_tree"]);
    project.cached_apart().exits(0).ran(&[]);
    project.shell("echo 2 | tee fixture setting");
    project.cached_apart().exits(1).ran(&["links", "restores"]).says("2 failed");
}

#[test]
fn only_a_server_that_the_process_started_lets_a_pass_be_kept() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = port.local_addr().unwrap();
    let mailbox = UdpSocket::bind("127.0.0.1:0").unwrap();
    let udp_address = mailbox.local_addr().unwrap();
    let project = Project::with_tests(&[
        (
            "foreign_datagram",
            &format!(
                r#"UdpSocket::bind("127.0.0.1:0").unwrap().send_to(b"", "{udp_address}").unwrap();"#
            ),
        ),
        (
            "foreign_port",
            &format!(
                r#"let _own = TcpListener::bind("127.0.0.1:0"); TcpStream::connect("{address}").unwrap();"#
            ),
        ),
        ("foreign_socket", r#"UnixStream::connect("server").unwrap();"#),
        ("no_socket", r#"let _ = UnixStream::connect("later");"#),
        (
            "own_datagram",
            r#"let own = UdpSocket::bind("127.0.0.1:0").unwrap(); own.send_to(b"", own.local_addr().unwrap()).unwrap();"#,
        ),
        (
            "own_port",
            r#"let own = TcpListener::bind("127.0.0.1:0").unwrap(); TcpStream::connect(own.local_addr().unwrap()).unwrap();"#,
        ),
        (
            "own_socket",
            r#"let _own = UnixListener::bind("own").unwrap(); UnixStream::connect("own").unwrap(); fs::remove_file("own").unwrap()"#,
        ),
        (
            "own_when_ready",
            r#"let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            let _ = TcpStream::connect(address);
            let _own = TcpListener::bind(address).unwrap(); TcpStream::connect(address).unwrap();"#,
        ),
        ("pipe", r#"fs::File::options().read(true).write(true).open("pipe").unwrap();"#),
    ]);
    let _server = UnixListener::bind(project.path("server")).unwrap();
    project.shell("mkfifo pipe");
    project.cached_apart().exits(0);
    project.cached_apart().ran(&["foreign_datagram", "foreign_port", "foreign_socket", "pipe"]);
    let explained = project.explain("foreign_port --isolate test");
    assert_holds(
        &explained,
        &format!("it tried to reach {address}, where it had started no server"),
    );
    let _later = UnixListener::bind(project.path("later")).unwrap();
    project.cached("--isolate test no_socket").ran(&["no_socket"]);
}

#[test]
fn a_test_that_is_never_kept_soon_stops_costing_its_batch() {
    let counts = r#"fs::write("count", read("count") + "x").unwrap()"#;
    let project = Project::with_tests(&[("a", counts), ("b", ""), ("c", ""), ("d", ""), ("e", "")]);
    project.write("count", "");
    project.cached("-j2").exits(0);
    assert_holds(&project.explain("--exact c"), "because an earlier test of its process changed");
    project.cached("-j2").ran(&["a", "c", "e"]);
    project.cached("-j2").ran(&["a"]);
}

#[test]
fn every_variable_counts_but_the_bookkeeping() {
    let project =
        Project::with_tests(&[("a", "")]).file("ztrial.toml", "cacheIgnoreEnv = ['BUILD_*']");
    let with =
        |name, value| Run::of(project.ztrial("run --cache --reporter json").env(name, value));
    project.cached("").ran(&["a"]);
    for name in ["OLDPWD", "GITHUB_RUN_ID", "CI_JOB_ID", "BUILD_NUMBER"] {
        with(name, "7").ran(&[]);
    }
    with("MODE", "1").ran(&["a"]);
    with("MODE", "2").ran(&["a"]);
    with("MODE", "1").ran(&[]);
    with("MODE", "").ran(&["a"]);
}

#[test]
fn a_doctest_rests_on_its_text_its_libraries_and_what_it_includes_or_reads() {
    let project = documented(
        "2021",
        &[
            ("calls", "", "app::calls();"),
            ("includes", "", r#"assert_eq!(include_str!("included"), "1");"#),
            ("is_refused", "compile_fail", r#"include!("absent.rs");"#),
            ("only_compiles", "no_run", r#"let _: u8 = include!("number.rs");"#),
            ("reads", "", r#"assert_eq!(std::fs::read("data").unwrap(), b"1");"#),
        ],
    );
    project.shell("printf 1 | tee data src/included src/number.rs");
    let ran = |code| {
        let rows = project.cached("--doc").exits(code).rows();
        let fresh = rows.iter().filter(|row| !row.is_cached());
        fresh.map(|row| row.name().split(' ').nth(2).unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(ran(0).len(), 5);
    assert_eq!(ran(0), [""; 0]);
    for (edit, undo, item) in [
        ("printf 2 > data", "printf 1 > data", "reads"),
        ("printf 2 > src/included", "printf 1 > src/included", "includes"),
        ("echo '()' > src/absent.rs", "rm src/absent.rs", "is_refused"),
        ("echo '()' > src/number.rs", "printf 1 > src/number.rs", "only_compiles"),
    ] {
        project.shell(edit);
        assert_eq!(ran(1), [item]);
        project.shell(undo);
        assert_eq!(ran(0), [item]);
    }
    project.write(
        "src/lib.rs",
        &project.read("src/lib.rs").replace("calls() {}", "calls() { panic!() }"),
    );
    assert_eq!(ran(1).len(), 5);
}

#[test]
fn a_doctest_that_lists_a_directory_named_like_cargos_rests_on_that_listing() {
    let lists = r#"assert_eq!(std::fs::read_dir("deps").unwrap().count(), 1);"#;
    let project = documented("2021", &[("f", "", lists)]).file("deps/one", "");
    project.cached("--doc").exits(0);
    project.cached("--doc").exits(0).ran(&[]);
    project.write("deps/two", "");
    project.cached("--doc").exits(1);
}

#[test]
fn a_program_counts_by_what_is_loaded_of_it() {
    let run_tool = r#"#[test] fn runs_the_tool() {
        assert!(std::process::Command::new(env!("CARGO_BIN_EXE_tool")).status().unwrap().success());
    }"#;
    let project = Project::new("#[test] fn unit() {}")
        .manifest("[lib]\ndoctest = false")
        .file("src/bin/tool.rs", "fn main() {}")
        .file("tests/outside.rs", run_tool);
    project.cached("").exits(0).ran(&["unit", "runs_the_tool"]);
    // This moves only what the debug information says.
    project.write("src/bin/tool.rs", "// A comment.\nfn main() {}");
    project.cached("").exits(0).says("Compiling").ran(&[]);
    project.write("src/bin/tool.rs", "fn main() { std::process::exit(1) }");
    project.cached("").exits(1).ran(&["runs_the_tool"]);
}

#[test]
fn an_override_adds_inputs_or_keeps_a_test_out() {
    let config = "cache = true
        [[overrides]]\nname = 'never'\ncache = false
        [[overrides]]\nname = 'more*'\ninputs = ['schema.sql', 'migrations/**/*.sql']
        [[overrides]]\nname = 'more_still'\ninputs = ['assets']";
    let project =
        Project::with_tests(&[("more", ""), ("more_still", ""), ("never", ""), ("plain", "")])
            .file("ztrial.toml", config)
            .file("migrations/old/1.sql", "")
            .file("migrations/notes.txt", "");
    project.json("-j1").exits(0);
    project.json("-j1").ran(&["never"]);
    assert_holds(&project.explain("never"), "an override says `cache = false`");
    for (edit, rerun) in [
        ("touch schema.sql", &["more", "more_still", "never"][..]),
        ("echo 1 > migrations/notes.txt", &["never"]),
        ("echo 1 > migrations/old/1.sql", &["more", "more_still", "never"]),
        ("touch migrations/old/2.sql", &["more", "more_still", "never"]),
        ("mkdir assets; touch assets/logo", &["more_still", "never"]),
        ("echo 1 > assets/logo", &["more_still", "never"]),
    ] {
        project.shell(edit);
        project.json("-j1").exits(0).ran(rerun);
    }
}
