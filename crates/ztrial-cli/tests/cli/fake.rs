//! `ztrial fake`, with curl as its client.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Project, Run};

const ROUTES: &str = r#"{"requestTimeoutMs": null, "routes": [
  {"path": "/a", "responses": [{"status": 500}, {"body": "fine"}]}
]}"#;

struct Serving {
    project: Project,
    child: Child,
    url: String,
}

impl Serving {
    fn start(flags: &str) -> Self {
        let project = Project::empty().file("routes.json", ROUTES);
        let mut command = project.ztrial(&format!("fake routes.json {flags}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { project, child, url }
    }

    fn curl(&self, flags: &[&str], path: &str) -> String {
        let mut curl = self.project.command("curl");
        curl.args(["-q", "--silent", "--noproxy", "*"])
            .args(flags)
            .arg(format!("{}{path}", self.url));
        Run::of(&mut curl).stdout
    }

    fn stop(self, signal: Signal) -> Run {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait_with_output().unwrap().into()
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
