//! Tells the servers that a traced process started from all others.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;

use super::deed::Address;
use super::tracee::Tracee;
use crate::model::Mark;

/// The state of a listening socket, in the kernel's tables.
const LISTENING: &str = "0A";
/// The kernel searches all its connections to fill a larger read.
const ABOUT_A_LINE: usize = 150;

#[derive(Default)]
pub(super) struct Sockets {
    /// The inodes of those that were given an address. The kernel chooses most ports only after
    /// the call has been seen.
    bound: HashSet<String>,
    own: HashSet<Service>,
    /// When each was first tried. A test may wait in this way for a server that it has started.
    unanswered: HashMap<Service, Mark>,
    foreign: HashSet<(Mark, Address)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Service {
    address: Address,
    is_udp: bool,
}

impl Sockets {
    pub(super) fn bind(&mut self, tracee: Tracee, descriptor: i32) {
        let name = tracee.behind(descriptor).unwrap_or_default();
        let inode = name.to_str().and_then(|name| name.strip_prefix("socket:[")?.strip_suffix(']'));
        self.bound.extend(inode.map(str::to_owned));
    }

    pub(super) fn reach(
        &mut self,
        tracee: Tracee,
        descriptor: i32,
        address: Address,
        now: impl FnOnce() -> Mark,
    ) {
        let service = Service { address, is_udp: is_udp(tracee, descriptor) };
        let servers = match &service.address {
            _ if self.own.contains(&service) => return,
            // The C library connects to port 0 to sort addresses, and sends nothing.
            Address::Internet(address) if address.port() == 0 => return,
            Address::Internet(address) => servers_at(tracee, address, service.is_udp),
            Address::Abstract(name) => servers_named(tracee, name),
        };
        if servers.is_empty() {
            self.unanswered.entry(service).or_insert_with(now);
        } else if servers.iter().all(|inode| self.bound.contains(inode)) {
            self.unanswered.remove(&service);
            self.own.insert(service);
        } else {
            self.foreign.insert((now(), service.address));
        }
    }

    /// The addresses at which another's server did answer, or might another time.
    pub(super) fn into_foreign(self) -> Vec<(Mark, String)> {
        let unanswered = self.unanswered.into_iter().map(|(service, mark)| (mark, service.address));
        let describe = |(mark, address)| match address {
            Address::Internet(address) => (mark, address.to_string()),
            Address::Abstract(name) => (mark, format!("@{}", name.escape_ascii())),
        };
        let mut all: Vec<_> = self.foreign.into_iter().chain(unanswered).map(describe).collect();
        all.sort();
        all
    }
}

fn is_udp(tracee: Tracee, descriptor: i32) -> bool {
    let socket = tracee.own_file(&format!("fd/{descriptor}"));
    let mut name = [0; 32];
    rustix::fs::getxattr(socket, "system.sockprotoname", &mut name).is_ok()
        && name.starts_with(b"UDP")
}

/// The inodes of the sockets that serve the port, if the address is this machine's.
fn servers_at(tracee: Tracee, address: &SocketAddr, is_udp: bool) -> Vec<String> {
    if !(address.ip().is_loopback() || address.ip().is_unspecified()) {
        return Vec::new();
    }
    let port = format!(":{:04X}", address.port());
    let servers_in = |version: &&str| {
        let mut inodes = Vec::new();
        for line in table(tracee, &format!("{}{version}", if is_udp { "udp" } else { "tcp" })) {
            let [_, local, _, state, _, _, _, _, _, inode, ..] = columns(&line)[..] else {
                continue;
            };
            // Those that listen come first.
            if !is_udp && state != LISTENING {
                break;
            }
            if local.ends_with(&port) {
                inodes.push(inode.to_owned());
            }
        }
        (!inodes.is_empty()).then_some(inodes)
    };
    // A socket for IPv6 can serve IPv4 too.
    let versions: &[&str] = if address.is_ipv4() { &["", "6"] } else { &["6"] };
    versions.iter().find_map(servers_in).unwrap_or_default()
}

fn servers_named(tracee: Tracee, name: &[u8]) -> Vec<String> {
    let wanted = format!("@{}", String::from_utf8_lossy(name).replace('\0', "@"));
    let inode_if_named = |line: String| match columns(&line)[..] {
        // A connection that has been accepted has the name too, but the state 03.
        [_, _, _, _, _, "01", inode, path] if path == wanted => Some(inode.to_owned()),
        _ => None,
    };
    table(tracee, "unix").filter_map(inode_if_named).collect()
}

/// The lines of one of the kernel's tables, after its heading.
fn table(tracee: Tracee, name: &str) -> impl Iterator<Item = String> + use<> {
    let file = File::open(tracee.own_file(&format!("net/{name}"))).into_iter();
    let lines = file.flat_map(|file| BufReader::with_capacity(ABOUT_A_LINE, file).split(b'\n'));
    lines.map_while(Result::ok).skip(1).map(|line| String::from_utf8_lossy(&line).into_owned())
}

fn columns(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
