//! What a traced call is about to do, in terms that are the same on every processor.

use std::net::SocketAddr;
use std::path::PathBuf;

use crate::model::{Disturbance, Obstacle};

pub(super) enum Deed {
    Use(Named, Act),
    /// Learns the length of the file behind this descriptor.
    Measure(i32),
    /// `replaces` is false if the call fails on, or swaps with, what is at `to`.
    Rename {
        from: Named,
        to: Named,
        replaces: bool,
    },
    /// Gives an address to the socket behind this descriptor.
    Bind(i32),
    /// Connects the socket behind this descriptor, or sends from it.
    Reach(i32, Address),
    Hinder(Obstacle),
    Disturb(Disturbance),
}

/// A path as a call names it.
pub(super) struct Named {
    pub(super) absolute: PathBuf,
    /// A link at its end is followed.
    pub(super) follows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Act {
    /// Learns at most the kind, the mode and a link's target.
    Probe,
    /// Learns the length and the date too. Tools take those for the content, so it all counts.
    Stat,
    Read,
    Execute,
    List,
    /// Makes something new, and fails if the name is taken.
    Make,
    /// Opens a file and empties it. If it is to make one that is missing, it asks for this mode.
    Overwrite(Option<u32>),
    /// Moves another file over it.
    Replace,
    /// Opens a file to write to it only.
    Append {
        creates: bool,
    },
    /// Opens a file to read and write it.
    Update {
        creates: bool,
    },
    /// Removes or changes what is there.
    Alter,
    RemoveDirectory,
    /// Connects or sends to a socket.
    Call,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Address {
    Internet(SocketAddr),
    /// The name of a Unix socket that has no file.
    Abstract(Vec<u8>),
}
