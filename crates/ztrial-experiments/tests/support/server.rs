//! A private PostgreSQL on loopback, which ends with its value.
#![allow(dead_code, reason = "each user needs a part")]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub(crate) struct Server {
    directory: TempDir,
    port: u16,
    settings: Vec<String>,
    process: Option<Child>,
}

impl Server {
    /// `files` go into its data directory, for `settings` to name.
    pub(crate) fn start(settings: &[&str], files: &[(&str, &str)]) -> Self {
        let directory = TempDir::with_prefix_in("postgres-", "/tmp").unwrap();
        let owner = geteuid().is_root().then_some(NOBODY);
        chown(&directory, owner, owner).unwrap();
        let settings = settings.iter().map(|it| format!("--{it}")).collect();
        let mut server = Self { directory, port: 0, settings, process: None };
        let made = server.program("initdb").args(["-NU", "ztrial", "-A", "trust", "data"]).output();
        let made = made.expect("PostgreSQL is needed; `cargo xtask verify --setup` installs it");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        for (name, content) in files {
            fs::write(server.path(name), content).unwrap();
            fs::set_permissions(server.path(name), PermissionsExt::from_mode(0o600)).unwrap();
            chown(server.path(name), owner, owner).unwrap();
        }
        // Another test may take the port between the two binds.
        for _ in 0..5 {
            server.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            if server.launch() {
                return server;
            }
        }
        panic!("PostgreSQL did not start:\n{}", server.log());
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://ztrial@127.0.0.1:{}/postgres", self.port)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join("data").join(name)
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.directory.path().join("log")).unwrap()
    }

    /// What `psql` prints for `sql`, without headers.
    pub(crate) fn query(&self, sql: &str) -> String {
        let mut psql = self.program("psql");
        let output =
            psql.args(["-XAtqv", "ON_ERROR_STOP=1", "-c", sql, &self.url()]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Stops without a checkpoint, as in a crash.
    pub(crate) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            kill_process(Pid::from_child(&process), Signal::QUIT).unwrap();
            process.wait().unwrap();
        }
    }

    pub(crate) fn resume(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self.launch() {
            assert!(Instant::now() < deadline, "PostgreSQL did not start:\n{}", self.log());
        }
    }

    fn launch(&mut self) -> bool {
        let log = fs::File::create(self.directory.path().join("log")).unwrap();
        let mut postgres = self.program("postgres");
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-F", "--lc_messages=C"]);
        postgres.args(["-p", &self.port.to_string()]).args(&self.settings);
        self.process = Some(postgres.stdout(Stdio::null()).stderr(log).spawn().unwrap());
        while !self.log().contains("ready to accept connections") {
            if self.process.as_mut().unwrap().try_wait().unwrap().is_some() {
                self.process = None;
                return false;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        true
    }

    /// Debian keeps the server's programs off the path.
    fn program(&self, name: &str) -> Command {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let directories = versions.map(|it| it.path().join("bin"));
        let directory = directories.filter(|it| it.join("initdb").exists()).max();
        let mut command = Command::new(directory.unwrap_or_default().join(name));
        command.current_dir(&self.directory).env("LC_ALL", "C").env("HOME", self.directory.path());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}
