//! Starts a server, and sees to it that it ends.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, DuplexStream};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::document::excerpt;

/// How long a server has to end after its input closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
const STDERR_KEPT: usize = 1000;

/// How to start a server that speaks over a pipe.
pub(super) enum Launcher {
    Command(Box<Command>),
    InMemory(Box<dyn FnMut(DuplexStream) -> BoxFuture<'static, ()> + Send>),
}

pub(super) type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// A server that runs. Dropping it ends it at once.
pub(super) enum Instance {
    Process(Process),
    Task(AbortOnDropHandle<()>),
}

pub(super) struct Process {
    child: Child,
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
    stderr: AbortOnDropHandle<Vec<u8>>,
}

impl Launcher {
    pub(super) fn command(command: std::process::Command) -> Self {
        let mut command = Command::from(command);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        Self::Command(Box::new(command))
    }

    pub(super) fn start(&mut self) -> io::Result<(Instance, Reader, Writer)> {
        match self {
            Self::InMemory(serve) => {
                let (ours, theirs) = tokio::io::duplex(1 << 16);
                let (reader, writer) = tokio::io::split(ours);
                let task = AbortOnDropHandle::new(tokio::spawn(serve(theirs)));
                Ok((Instance::Task(task), Box::new(reader), Box::new(writer)))
            }
            Self::Command(command) => {
                let mut child = command.spawn().map_err(|error| {
                    io::Error::other(format!("{:?}: {error}", command.as_std().get_program()))
                })?;
                let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
                let ((reader, writer), stderr) =
                    pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
                let process = Process {
                    #[cfg(unix)]
                    group: child
                        .id()
                        .and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())),
                    stderr: AbortOnDropHandle::new(tokio::spawn(tail(stderr))),
                    child,
                };
                Ok((Instance::Process(process), Box::new(reader), Box::new(writer)))
            }
        }
    }
}

impl Instance {
    /// Ends a server whose input is closed, and tells how it ended, in lines that each start with a
    /// line feed.
    pub(super) async fn end(self) -> String {
        let mut process = match self {
            Self::Process(process) => process,
            Self::Task(task) => {
                let panic =
                    timeout(GRACE, task).await.ok().and_then(|it| it.err()?.try_into_panic().ok());
                return panic
                    .map(|it| format!("\nit panicked: {}", crate::rows::message(&*it)))
                    .unwrap_or_default();
            }
        };
        let mut story = String::new();
        if let Ok(Ok(status)) = timeout(GRACE, process.child.wait()).await {
            story += &format!("\nit ended with {status}");
        } else {
            #[cfg(unix)]
            process.signal(rustix::process::Signal::TERM);
            let _ = timeout(GRACE, process.child.wait()).await;
        }
        process.kill();
        let _ = timeout(GRACE, process.child.wait()).await;
        let stderr =
            timeout(GRACE, &mut process.stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        if !stderr.trim_ascii().is_empty() {
            story += &format!(
                "\nits stderr ends: {}",
                excerpt(&String::from_utf8_lossy(&stderr), STDERR_KEPT)
            );
        }
        story
    }
}

impl Process {
    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        let _ = self.group.map(|group| rustix::process::kill_process_group(group, signal));
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        {
            self.signal(rustix::process::Signal::KILL);
            // Its number may go to another process from here on.
            self.group = None;
        }
        let _ = self.child.start_kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let (mut kept, mut chunk) = (VecDeque::new(), vec![0; 8192]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept.extend(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    kept.into()
}
