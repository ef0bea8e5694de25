//! Services in others' frameworks, in which faults can be planted. The CLI's tests use this file too.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub(crate) const AUTHORIZATION: &str = "Authorization: Bearer s3cr3t";

/// A service, with each fault that it has a switch for and the row that must then be red.
pub(crate) struct Planted {
    pub(crate) name: &'static str,
    program: PathBuf,
    script: Option<PathBuf>,
    pub(crate) faults: [(&'static str, &'static str); 10],
}

/// A service on loopback, which ends with its value.
pub(crate) struct Running {
    process: Child,
    pub(crate) url: String,
}

/// `installed` is the directory that the set-up fills, and `sources` is `fixtures/targets`.
pub(crate) fn services(installed: &Path, sources: &Path) -> [Planted; 2] {
    let fastapi = Planted {
        name: "FastAPI",
        program: installed.join("python/bin/python"),
        script: Some(sources.join("fastapi_shop.py")),
        faults: [
            ("any-token", "auth > GET /orders"),
            ("crash-on-a-variant", "fuzz > POST /orders"),
            ("crash-on-accents", "fuzz > POST /orders"),
            ("crash-on-zero", "fuzz > GET /orders"),
            ("field-missing-at-times", "fuzz > POST /orders"),
            ("keeps-deleted", "contract > DELETE /orders/{order_id}"),
            ("loses-new", "contract > GET /orders/{order_id}"),
            ("unlisted-status", "fuzz > POST /orders"),
            ("wrong-content-type", "contract > GET /health"),
            ("wrong-type", "contract > GET /orders/{order_id}"),
        ],
    };
    let utoipa = Planted {
        name: "axum with utoipa",
        program: installed.join("utoipa/debug/utoipa-library"),
        script: None,
        faults: [
            ("crash-on-a-negative", "fuzz > GET /books"),
            ("keeps-deleted", "contract > DELETE /books/{id}"),
            ("no-guard", "auth > PUT /books/{id}"),
            ("null-for-a-list", "contract > GET /books/{id}"),
            ("panic-on-an-empty-list", "fuzz > POST /books"),
            ("panic-within-a-character", "fuzz > PUT /books/{id}"),
            ("refuses-the-bound", "fuzz > GET /books"),
            ("takes-too-much", "fuzz > POST /books"),
            ("wrong-error-shape", "fuzz > POST /books"),
            ("wrong-header", "contract > POST /books"),
        ],
    };
    [fastapi, utoipa]
}

impl Planted {
    /// With an empty `fault` the service is sound.
    pub(crate) fn start(&self, fault: &str) -> io::Result<Running> {
        let mut command = Command::new(&self.program);
        command.args(&self.script).env("FAULT", fault).stdout(Stdio::piped());
        let mut running = Running { process: command.spawn()?, url: String::new() };
        let address =
            running.process.stdout.take().and_then(|out| BufReader::new(out).lines().next());
        running.url =
            address.ok_or_else(|| io::Error::other(format!("{} did not start", self.name)))??;
        Ok(running)
    }
}

impl Running {
    /// The arguments of `ztrial`.
    pub(crate) fn sweep(&self) -> Vec<String> {
        let url = &self.url;
        let line = format!(
            "contract http --base-url {url} --openapi {url}/openapi.json --allow-writes --require-reached --header"
        );
        line.split(' ').chain([AUTHORIZATION]).map(String::from).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
