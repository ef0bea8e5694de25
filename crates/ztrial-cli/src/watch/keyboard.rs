//! Notices the Enter key.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

#[derive(Default)]
pub(super) struct Keyboard {
    is_closed: bool,
}

impl Keyboard {
    /// Waits for up to `pause`, and returns whether a line came.
    pub(super) fn has_enter_within(&mut self, pause: Duration) -> bool {
        let stdin = io::stdin();
        // The system stops a job in the background that reads its terminal.
        let is_in_background = rustix::termios::tcgetpgrp(&stdin)
            .is_ok_and(|foreground| foreground != rustix::process::getpgrp());
        if self.is_closed || is_in_background {
            std::thread::sleep(pause);
            return false;
        }
        let timeout = Timespec::try_from(pause).unwrap_or_default();
        if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&timeout)) != Ok(1) {
            return false;
        }
        let mut typed = [0; 4096];
        let count = rustix::io::read(&stdin, &mut typed).unwrap_or(0);
        self.is_closed = count == 0;
        typed[..count].contains(&b'\n')
    }
}
