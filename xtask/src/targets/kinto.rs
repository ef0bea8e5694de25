//! A Kinto on loopback with one user, which ends with its value. The CLI's tests use this file too.

use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// `alice:pw`.
pub(crate) const AUTHORIZATION: &str = "Basic YWxpY2U6cHc=";

pub(crate) struct Kinto {
    process: Child,
    pub(crate) url: String,
}

impl Kinto {
    pub(crate) fn start(program: &Path, settings: &Path) -> io::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut command = Command::new(program);
        command.args(["start", "--port", &port.to_string(), "--ini"]).arg(settings);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let (kinto, started) =
            (Self { process, url: format!("http://127.0.0.1:{port}/v1") }, Instant::now());
        let mut add_user = Command::new("curl");
        add_user.args([
            "-fs",
            "--noproxy",
            "*",
            "-X",
            "PUT",
            "--json",
            r#"{"data":{"password":"pw"}}"#,
        ]);
        add_user.arg(format!("{}/accounts/alice", kinto.url)).stdout(Stdio::null());
        while !add_user.status()?.success() {
            if started.elapsed() > Duration::from_secs(120) {
                return Err(io::Error::other("Kinto did not start"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(kinto)
    }

    /// The arguments of `ztrial`. A sweep of `/accounts` would delete its own user.
    pub(crate) fn sweep(&self) -> Vec<String> {
        let url = &self.url;
        let line = format!(
            "contract http --base-url {url} --openapi {url}/__api__ --allow-writes --skip /accounts* --header"
        );
        line.split(' ')
            .map(String::from)
            .chain([format!("Authorization: {AUTHORIZATION}")])
            .collect()
    }
}

impl Drop for Kinto {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
