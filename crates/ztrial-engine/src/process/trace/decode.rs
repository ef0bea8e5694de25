//! Reads the arguments of a traced call, and says what it is about to do.

use std::ffi::OsStr;
use std::io;
use std::mem::offset_of;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;

use super::calls::{self, Links, Meaning, Place};
use super::deed::{Act, Address, Deed, Named};
use super::tracee::Tracee;
use crate::model::{Disturbance, Obstacle};

/// The most messages that one call can send.
const MOST_MESSAGES: u64 = 1024;

pub(super) fn deeds_of(tracee: Tracee, call: &libc::seccomp_data) -> Vec<Deed> {
    if call.arch != calls::ARCHITECTURE {
        return untraceable("a program for another processor");
    }
    let Some(&(_, meaning)) =
        calls::traced().find(|(number, _)| *number == libc::c_long::from(call.nr))
    else {
        return untraceable(&format!("the system call {}", call.nr));
    };
    Call { tracee, args: call.args }.deeds(meaning).unwrap_or_else(|error| {
        // With a bad pointer or descriptor the call fails as well, and so looks at nothing.
        let is_futile = error.kind() == io::ErrorKind::NotFound
            || matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH));
        if is_futile { Vec::new() } else { untraceable("a process that ztrial may not inspect") }
    })
}

fn untraceable(what: &str) -> Vec<Deed> {
    vec![Deed::Hinder(Obstacle::Untraceable(what.to_owned()))]
}

struct Call {
    tracee: Tracee,
    args: [u64; 6],
}

impl Call {
    fn deeds(&self, meaning: Meaning) -> io::Result<Vec<Deed>> {
        let one = |deed| Ok(vec![deed]);
        match meaning {
            Meaning::Use(place, links, act) => self.use_of(place, self.follows(links), act),
            Meaning::Open(place, flags) => self.open(place, self.int(flags), self.args[flags + 1]),
            Meaning::Create => self.open(
                Place::Path(0),
                libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC,
                self.args[1],
            ),
            Meaning::OpenHow => self.open_how(),
            Meaning::Remove if self.int(2) & libc::AT_REMOVEDIR != 0 => {
                self.use_of(Place::At(0), false, Act::RemoveDirectory)
            }
            Meaning::Remove => self.use_of(Place::At(0), false, Act::Alter),
            // A long listing takes many calls.
            Meaning::List if !self.tracee.is_at_the_start(self.int(0))? => Ok(Vec::new()),
            Meaning::List => {
                let absolute = self.tracee.absolute(self.int(0), "".into())?;
                one(Deed::Use(Named { absolute, follows: false }, Act::List))
            }
            Meaning::Measure | Meaning::Seek => one(Deed::Measure(self.int(0))),
            Meaning::Rename(from, to, flags) => one(Deed::Rename {
                from: self.named(from, false)?,
                to: self.named(to, false)?,
                replaces: flags.is_none_or(|flags| self.int(flags) == 0),
            }),
            Meaning::Link(from, links, to) => Ok(vec![
                Deed::Use(self.named(from, self.follows(links))?, Act::Alter),
                Deed::Use(self.named(to, false)?, Act::Make),
            ]),
            Meaning::Bind => self.bind(),
            Meaning::Connect => self.reach(self.args[1], self.args[2]),
            Meaning::SendTo => self.reach(self.args[4], self.args[5]),
            Meaning::SendMessage => self.send(1),
            Meaning::SendMessages => self.send(self.args[2].min(MOST_MESSAGES)),
            Meaning::Seccomp => Ok(self.seccomp().into_iter().collect()),
            Meaning::Untraceable(what) => Ok(untraceable(what)),
        }
    }

    fn int(&self, position: usize) -> i32 {
        self.args[position] as i32
    }

    fn follows(&self, links: Links) -> bool {
        match links {
            Links::Followed => true,
            Links::Kept => false,
            Links::Unless(flags) => self.int(flags) & libc::AT_SYMLINK_NOFOLLOW == 0,
            Links::If(flags) => self.int(flags) & libc::AT_SYMLINK_FOLLOW != 0,
        }
    }

    /// The descriptor of a directory, and the address of a path.
    fn parts_of(&self, place: Place) -> (i32, u64) {
        match place {
            Place::Path(path) => (libc::AT_FDCWD, self.args[path]),
            Place::At(directory) => (self.int(directory), self.args[directory + 1]),
        }
    }

    fn named(&self, place: Place, follows: bool) -> io::Result<Named> {
        let (directory, address) = self.parts_of(place);
        let absolute = self.tracee.absolute(directory, self.tracee.path(address)?)?;
        Ok(Named { absolute, follows })
    }

    fn use_of(&self, place: Place, follows: bool, act: Act) -> io::Result<Vec<Deed>> {
        let (descriptor, address) = self.parts_of(place);
        let path = if address == 0 { "".into() } else { self.tracee.path(address)? };
        // Without a path, the call is about the descriptor itself.
        if path.as_os_str().is_empty() && act == Act::Stat {
            return Ok(vec![Deed::Measure(descriptor)]);
        }
        let absolute = self.tracee.absolute(descriptor, path)?;
        Ok(vec![Deed::Use(Named { absolute, follows }, act)])
    }

    fn open(&self, place: Place, flags: i32, mode: u64) -> io::Result<Vec<Deed>> {
        let has = |wanted: i32| flags & wanted == wanted;
        let creates = has(libc::O_CREAT);
        let act = match flags & libc::O_ACCMODE {
            _ if has(libc::O_PATH) || has(libc::O_TMPFILE) => Act::Stat,
            _ if creates && has(libc::O_EXCL) => Act::Make,
            libc::O_RDONLY if !creates => Act::Read,
            libc::O_WRONLY | libc::O_RDWR if has(libc::O_TRUNC) => {
                Act::Overwrite(creates.then_some(mode as u32 & 0o7777))
            }
            libc::O_WRONLY => Act::Append { creates },
            _ => Act::Update { creates },
        };
        let follows = !has(libc::O_NOFOLLOW) && act != Act::Make;
        Ok(vec![Deed::Use(self.named(place, follows)?, act)])
    }

    fn open_how(&self) -> io::Result<Vec<Deed>> {
        let field = |offset: usize| self.tracee.word(self.args[2].wrapping_add(offset as u64));
        if field(offset_of!(libc::open_how, resolve))? & libc::RESOLVE_IN_ROOT != 0 {
            return Ok(untraceable("another root"));
        }
        let flags = field(offset_of!(libc::open_how, flags))? as i32;
        self.open(Place::At(0), flags, field(offset_of!(libc::open_how, mode))?)
    }

    fn seccomp(&self) -> Option<Deed> {
        let wants_a_listener = self.args[1] & libc::SECCOMP_FILTER_FLAG_NEW_LISTENER != 0;
        let clashes = match self.args[0] as u32 {
            libc::SECCOMP_SET_MODE_STRICT => self.args[1] == 0,
            libc::SECCOMP_SET_MODE_FILTER => wants_a_listener,
            _ => false,
        };
        clashes.then_some(Deed::Disturb(Disturbance::SecondTracer))
    }

    fn bind(&self) -> io::Result<Vec<Deed>> {
        Ok(match self.endpoint(self.args[1], self.args[2])? {
            Endpoint::Address(_) => vec![Deed::Bind(self.int(0))],
            Endpoint::File(named) => vec![Deed::Use(Named { follows: false, ..named }, Act::Make)],
            Endpoint::Nobody => Vec::new(),
            Endpoint::Other => untraceable("a socket of an unusual kind"),
        })
    }

    fn reach(&self, address: u64, length: u64) -> io::Result<Vec<Deed>> {
        Ok(match self.endpoint(address, length)? {
            Endpoint::Address(address) => vec![Deed::Reach(self.int(0), address)],
            Endpoint::File(named) => vec![Deed::Use(named, Act::Call)],
            Endpoint::Nobody => Vec::new(),
            Endpoint::Other => untraceable("a socket of an unusual kind"),
        })
    }

    /// The second argument points to `count` messages, each of which may name its recipient.
    fn send(&self, count: u64) -> io::Result<Vec<Deed>> {
        let mut deeds = Vec::new();
        for number in 0..count {
            let message = self.args[1].wrapping_add(number * size_of::<libc::mmsghdr>() as u64);
            let field = |offset: usize| self.tracee.word(message.wrapping_add(offset as u64));
            let name = field(offset_of!(libc::msghdr, msg_name))?;
            if name != 0 {
                deeds.extend(self.reach(name, field(offset_of!(libc::msghdr, msg_namelen))?)?);
            }
        }
        Ok(deeds)
    }

    /// Reads a `sockaddr`.
    fn endpoint(&self, address: u64, length: u64) -> io::Result<Endpoint> {
        let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        let bytes = self.tracee.bytes(address, length)?;
        let Some((family, rest)) = bytes.split_first_chunk() else { return Ok(Endpoint::Nobody) };
        Ok(match (u16::from_ne_bytes(*family).into(), rest) {
            // Netlink is the kernel itself, and tells of the machine as other calls do.
            (libc::AF_UNSPEC | libc::AF_NETLINK, _) | (libc::AF_UNIX, []) => Endpoint::Nobody,
            (libc::AF_UNIX, [0, name @ ..]) => Endpoint::Address(Address::Abstract(name.to_vec())),
            (libc::AF_UNIX, padded) => {
                let path = padded.split(|&byte| byte == 0).next().unwrap_or_default();
                let path = OsStr::from_bytes(path).into();
                let absolute = self.tracee.absolute(libc::AT_FDCWD, path)?;
                Endpoint::File(Named { absolute, follows: true })
            }
            (family, rest) => match internet_address(family, rest) {
                Some(address) => Endpoint::Address(Address::Internet(address)),
                None => Endpoint::Other,
            },
        })
    }
}

enum Endpoint {
    Address(Address),
    File(Named),
    Nobody,
    Other,
}

/// `bytes` are those after the family.
fn internet_address(family: i32, bytes: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = bytes.split_first_chunk()?;
    let host = match family {
        libc::AF_INET => Ipv4Addr::from(*rest.first_chunk::<4>()?).into(),
        // Four bytes for the flow come first.
        libc::AF_INET6 => Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(host, u16::from_be_bytes(*port)))
}
