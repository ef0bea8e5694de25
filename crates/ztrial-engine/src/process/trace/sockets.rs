//! Tells the servers that a traced process started from all others.

use std::collections::HashSet;
use std::fs;
use std::net::SocketAddr;

use super::deed::Address;
use super::tracee::Tracee;

/// The state of a listening socket, in the kernel's tables.
const LISTENING: &str = "0A";

#[derive(Default)]
pub(super) struct Sockets {
    /// The inodes of those that were given an address. The kernel chooses most ports only after
    /// the call has been seen.
    bound: HashSet<String>,
    own: HashSet<Address>,
}

impl Sockets {
    pub(super) fn bind(&mut self, tracee: Tracee, descriptor: i32) {
        let name = tracee.behind(descriptor).unwrap_or_default();
        let inode = name.to_str().and_then(|name| name.strip_prefix("socket:[")?.strip_suffix(']'));
        self.bound.extend(inode.map(str::to_owned));
    }

    /// Whether only sockets of the traced processes can answer there.
    pub(super) fn is_own(&mut self, tracee: Tracee, address: &Address) -> bool {
        if self.own.contains(address) {
            return true;
        }
        let servers = match address {
            // The C library connects to port 0 to sort addresses, and sends nothing.
            Address::Internet(address) if address.port() == 0 => return true,
            _ if self.bound.is_empty() => return false,
            Address::Internet(address) => servers_at(tracee, address),
            Address::Abstract(name) => servers_named(tracee, name),
        };
        let is_own = !servers.is_empty() && servers.iter().all(|inode| self.bound.contains(inode));
        if is_own {
            self.own.insert(address.clone());
        }
        is_own
    }
}

pub(super) fn describe(address: &Address) -> String {
    match address {
        Address::Internet(address) => address.to_string(),
        Address::Abstract(name) => format!("@{}", name.escape_ascii()),
    }
}

/// The inodes of the sockets that serve the port, if the address is this machine's.
fn servers_at(tracee: Tracee, address: &SocketAddr) -> Vec<String> {
    if !(address.ip().is_loopback() || address.ip().is_unspecified()) {
        return Vec::new();
    }
    let port = format!(":{:04X}", address.port());
    let mut inodes = Vec::new();
    for protocol in ["tcp", "tcp6", "udp", "udp6"] {
        for line in table(tracee, protocol).lines() {
            if let [_, local, _, state, _, _, _, _, _, inode, ..] = columns(line)[..]
                && local.ends_with(&port)
                && (state == LISTENING || protocol.starts_with("udp"))
            {
                inodes.push(inode.to_owned());
            }
        }
    }
    inodes
}

fn servers_named(tracee: Tracee, name: &[u8]) -> Vec<String> {
    let wanted = format!("@{}", String::from_utf8_lossy(name).replace('\0', "@"));
    let inode_if_named = |line| match columns(line)[..] {
        // A connection that has been accepted has the name too, but the state 03.
        [_, _, _, _, _, "01", inode, path] if path == wanted => Some(inode.to_owned()),
        _ => None,
    };
    table(tracee, "unix").lines().filter_map(inode_if_named).collect()
}

fn table(tracee: Tracee, protocol: &str) -> String {
    let bytes = fs::read(tracee.own_file(&format!("net/{protocol}"))).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn columns(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
