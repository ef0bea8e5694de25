//! Carries a process's stdout and stderr, as one stream, to the engine.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::thread::sleep;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::pipe_flags::PipeFlags;
use super::scratch::Scratch;

/// A pipe's usual capacity, so that one read empties it.
const SMALL_PIPE: usize = 64 << 10;
/// A read of this size shows that the pipe may have been full.
const FLOOD: usize = 16 << 10;
/// Between two reads of steady output. A test's duration is no more exact than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// What a process writes its output to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutputRoute {
    Pipe,
    /// A file never refuses a write, as a full pipe does once a test has made it non-blocking.
    /// But a script that opens `/dev/stderr` anew empties it, so it is only the second choice.
    File,
}

pub(super) struct Output {
    source: Source,
    buffer: Vec<u8>,
    /// How long to pause before the next read.
    pause: Duration,
    has_flooded: bool,
    flags: Option<PipeFlags>,
}

#[derive(Default)]
pub(super) struct Chunk<'a> {
    pub(super) bytes: &'a [u8],
    /// The pipe has been non-blocking, and may have been full.
    pub(super) may_have_refused: bool,
}

enum Source {
    Pipe(PipeReader),
    File(File),
    Ended,
}

impl Output {
    /// The engine's end, and the end to write to.
    pub(super) fn open(route: OutputRoute, scratch: &Scratch) -> io::Result<(Self, OwnedFd)> {
        let (source, writer) = match route {
            OutputRoute::Pipe => {
                let (reader, writer) = io::pipe()?;
                (Source::Pipe(reader), writer.into())
            }
            OutputRoute::File => {
                let name = scratch.reserve("output");
                let writer = File::options().append(true).create(true).open(name.path())?;
                let reader = File::options().read(true).write(true).open(name.path())?;
                (Source::File(reader), writer.into())
            }
        };
        let buffer = vec![0; SMALL_PIPE];
        Ok((
            Self { source, buffer, pause: Duration::ZERO, has_flooded: false, flags: None },
            writer,
        ))
    }

    /// Takes the end to write to back, once the process `pid` has been given a copy.
    pub(super) fn watch_flags(&mut self, writer: OwnedFd, pid: Pid) {
        if matches!(self.source, Source::Pipe(_)) {
            self.flags = Some(PipeFlags::watch(writer, pid));
        }
    }

    /// Returns the output that is waiting, or else what comes within `patience`.
    pub(super) fn read(&mut self, patience: Duration) -> io::Result<Chunk<'_>> {
        let count = match &mut self.source {
            Source::Pipe(_) => self.read_pipe(patience)?,
            Source::File(file) => {
                let count = file.read(&mut self.buffer)?;
                match count {
                    0 => sleep(SHORTEST_PAUSE.min(patience)),
                    _ => free_what_was_read(file),
                }
                count
            }
            Source::Ended => {
                sleep(self.pause.min(patience));
                // The exit usually follows the end of output at once, but need not.
                let longer = self.pause * 2;
                self.pause = longer.clamp(Duration::from_micros(100), Duration::from_secs(1));
                0
            }
        };
        self.has_flooded |= count >= FLOOD;
        let is_non_blocking = self.flags.as_ref().is_some_and(PipeFlags::has_been_non_blocking);
        let may_have_refused = self.has_flooded && is_non_blocking;
        Ok(Chunk { bytes: &self.buffer[..count], may_have_refused })
    }

    /// How many reads it takes to get all that has been written so far.
    pub(super) fn reads_to_drain(&self) -> io::Result<u64> {
        let Source::File(file) = &self.source else { return Ok(1) };
        let unread = file.metadata()?.len().saturating_sub(rustix::fs::tell(file)?);
        Ok(unread / self.buffer.len() as u64 + 1)
    }

    fn read_pipe(&mut self, patience: Duration) -> io::Result<usize> {
        let Source::Pipe(pipe) = &mut self.source else { return Ok(0) };
        let pause = std::mem::take(&mut self.pause).min(patience);
        if !pause.is_zero() {
            // Only the end of the output cuts a pause short.
            wait_for(pipe, PollFlags::empty(), pause)?;
        }
        if !wait_for(pipe, PollFlags::IN, patience - pause)? {
            return Ok(0);
        }
        let count = pipe.read(&mut self.buffer)?;
        match count {
            0 => self.source = Source::Ended,
            // Waking for every line would cost more than a quick test does.
            1..FLOOD => self.pause = (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            #[cfg(target_os = "linux")]
            _ if self.buffer.len() == SMALL_PIPE => {
                // A larger pipe keeps a talkative test from waiting out those pauses.
                if let Ok(size) = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20) {
                    self.buffer.resize(size.max(SMALL_PIPE), 0);
                }
            }
            _ => {}
        }
        Ok(count)
    }
}

/// Whether `events` came, or the pipe was closed, within `limit`.
fn wait_for(pipe: &PipeReader, events: PollFlags, limit: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(limit).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(pipe, events)], Some(&timeout)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// Keeps a test that prints without end from filling the disk, where the system allows.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn free_what_was_read(file: &File) {
    #[cfg(target_os = "linux")]
    if let Ok(position) = rustix::fs::tell(file) {
        use rustix::fs::FallocateFlags;
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let _ = rustix::fs::fallocate(file, flags, 0, position);
    }
}
