//! `ztrial fake`, with curl as its client.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::rc::Rc;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Project, Run, ZTRIAL};

const ROUTES: &str = r#"{"requestTimeoutMs": null, "routes": [
  {"path": "/a", "responses": [{"status": 500}, {"body": "fine"}]}
]}"#;

pub(crate) struct Serving {
    project: Rc<Project>,
    child: Child,
    pub(crate) url: String,
}

impl Serving {
    fn start(flags: &str) -> Self {
        Self::start_in(&Rc::new(Project::empty().file("routes.json", ROUTES)), flags)
    }

    /// Serves the project's `routes.json`. The log goes to a file, where it cannot fill a pipe.
    pub(crate) fn start_in(project: &Rc<Project>, flags: &str) -> Self {
        let mut command = project.ztrial(&format!("fake routes.json {flags}"));
        // What a recording trusts.
        command.env("SSL_CERT_FILE", "trusted.pem").env_remove("SSL_CERT_DIR");
        let log = std::fs::File::create(project.path(".log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let first_line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let url = first_line.unwrap_or_else(|| panic!("{}", project.read(".log"))).unwrap();
        Self { project: project.clone(), child, url }
    }

    pub(crate) fn curl(&self, flags: &[&str], path: &str) -> String {
        let mut curl = self.project.command("curl");
        curl.args(["-q", "--silent", "--noproxy", "*"])
            .args(flags)
            .arg(format!("{}{path}", self.url));
        Run::of(&mut curl).stdout
    }

    pub(crate) fn stop(mut self, signal: Signal) -> Run {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        let code = self.child.wait().unwrap().code();
        Run { code, stdout: String::new(), stderr: self.project.read(".log") }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_script_that_was_followed_exits_0() {
    let fake = Serving::start("");
    let bodies = [fake.curl(&[], "/a"), fake.curl(&[], "/a")];
    fake.stop(Signal::INT).exits(0).says("GET /a -> 500\nGET /a -> 200\n");
    assert_eq!(bodies, ["", "fine"]);
}

#[test]
fn unmet_expectations_are_printed_and_exit_1() {
    let fake = Serving::start("");
    fake.curl(&[], "/b?token=SECRET");
    let run = fake.stop(Signal::TERM).exits(1).says("path: wanted /a, got /b?token=[hidden]");
    let run = run.says("calls to GET /a (routes.json:2:3): wanted 2, got 0");
    assert!(!run.stderr.contains("SECRET"));
}

#[cfg(feature = "tls")]
#[test]
fn https_is_served_under_the_written_authority() {
    let fake = Serving::start("--tls-ca ca.pem");
    let bodies = [(); 2].map(|()| fake.curl(&["--cacert", "ca.pem"], "/a"));
    fake.stop(Signal::TERM).exits(0);
    assert_eq!(bodies, ["", "fine"]);
}

#[test]
fn a_lifetime_ends_the_command() {
    let project = Project::empty()
        .file("routes.json", ROUTES.replace("\"requestTimeoutMs\": null", "\"timeoutMs\": 1500"));
    project.run("fake routes.json").exits(1).says("\"timeoutMs\" sets has ended");
}

#[test]
fn a_bad_file_or_port_exits_2() {
    let project =
        Project::empty().file("bad.json", ROUTES.replace("500", "50")).file("good.json", ROUTES);
    project.run("fake bad.json").exits(2).says("(bad.json:2:3): reply 1: a status is 200 to 599");
    project.run("fake missing.json").exits(2).says("cannot read missing.json");
    project.run("fake /dev/zero").exits(2).says("larger than 128 MiB");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    project.run(&format!("fake good.json --port {port}")).exits(2).says("already in use");
}

#[test]
fn a_client_that_runs_into_the_default_limit_on_calls_fails_the_command() {
    let routes = r#"{"requestTimeoutMs": null, "routes": [
      {"path": "/{n}", "repeat": true, "responses": [{}]}
    ]}"#;
    let fake = Serving::start_in(&Rc::new(Project::empty().file("routes.json", routes)), "");
    assert_eq!(fake.curl(&[], "/[1-4097]"), "HTTP fake request failed");
    let run = fake.stop(Signal::INT).exits(1);
    run.says("GET /4097 ran into a default limit (CALL_RECORD_LIMIT)").says("\"maxCalls\"");
}

#[test]
fn a_call_past_the_files_own_limit_fails_it_too_but_its_own_timeout_does_not() {
    let routes = r#"{"maxCalls": 1, "requestTimeoutMs": 2000, "routes": [
      {"path": "/", "repeat": true, "responses": [{"failure": "timeout"}]}
    ]}"#;
    for calls in [1, 2] {
        let fake = Serving::start_in(&Rc::new(Project::empty().file("routes.json", routes)), "");
        (0..calls).for_each(|_| drop(fake.curl(&[], "/")));
        fake.stop(Signal::INT).exits(calls - 1).says("REQUEST_TIMEOUT");
    }
}

#[test]
fn a_large_file_past_a_limit_is_refused_in_little_memory() {
    let responses = "{},".repeat(10_000_000);
    let routes = format!(r#"{{"routes": [{{"path": "/", "responses": [{responses}{{}}]}}]}}"#);
    let project = Project::empty().file("routes.json", routes);
    let mut limited = project.command("sh");
    limited.args(["-c", r#"ulimit -d 300000 && exec "$0" fake routes.json"#, ZTRIAL]);
    Run::of(&mut limited).exits(2).says("a route has 1 to 128 replies");
}
