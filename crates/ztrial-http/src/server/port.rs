//! Listening ports. Each serves one fake and is then closed, so that a late request finds nobody.
//!
//! Opening one costs as much as serving a request. So as a fake closes, the I/O thread opens the
//! next in advance.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::io::{Task, Tasks};
use crate::lock;

/// One is ready while the next is being opened.
const SPARES: usize = 2;
/// How many later ports will not have the same number. The system alone may give it again at once.
const REMEMBERED: usize = 1024;
/// Clients past this wait a second for their next try. The system may allow fewer.
const BACKLOG: u32 = 4096;

static SPARE: Mutex<VecDeque<Port>> = Mutex::new(VecDeque::new());
static RECENT: Mutex<VecDeque<u16>> = Mutex::new(VecDeque::new());

type Serve = Box<dyn Fn(TcpStream) + Send + Sync>;

/// Until it has an owner, it drops every connection.
pub(super) struct Port {
    pub(super) address: SocketAddr,
    serve: Arc<OnceLock<Serve>>,
    accepting: Task,
}

impl Port {
    /// `number` is 0 for any.
    pub(super) fn take(number: u16) -> io::Result<Self> {
        let spare = if number == 0 { lock(&SPARE).pop_front() } else { None };
        spare.map_or_else(|| Self::open(number), Ok)
    }

    /// It closes when `owner`'s tasks end.
    pub(super) fn hand_to(self, owner: &Tasks, serve: impl Fn(TcpStream) + Send + Sync + 'static) {
        let _ = self.serve.set(Box::new(serve));
        owner.adopt(self.accepting);
    }

    fn open(number: u16) -> io::Result<Self> {
        let runtime = crate::io::runtime()?;
        let (socket, address) = if number == 0 { bind_unused()? } else { bind(number)? };
        let listener = {
            let _inside = runtime.enter();
            Arc::new(socket.listen(BACKLOG)?)
        };
        // Linux frees a port of its own choosing at the shutdown, so the close can come later.
        let to_close_later = (cfg!(target_os = "linux") && number == 0).then(|| listener.clone());
        let afterwards = move || {
            drop(to_close_later);
            refill();
        };
        let serve = Arc::new(OnceLock::new());
        let accepting =
            Task::spawn(runtime, accept(Listening(listener), serve.clone()), afterwards);
        Ok(Self { address, serve, accepting })
    }
}

/// A failure here comes again, to a fake that can report it.
fn refill() {
    while lock(&SPARE).len() < SPARES
        && let Ok(port) = Port::open(0)
    {
        lock(&SPARE).push_back(port);
    }
}

fn bind(number: u16) -> io::Result<(TcpSocket, SocketAddr)> {
    let socket = TcpSocket::new_v4()?;
    // As the standard library does, so that connections which are closing do not hold the port.
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, number).into())?;
    let address = socket.local_addr()?;
    Ok((socket, address))
}

/// Where the system has few ports left, it gives the one that was used longest ago.
fn bind_unused() -> io::Result<(TcpSocket, SocketAddr)> {
    const MOST_TRIES: usize = 256;
    // Each stays bound until the end, so that the system has to offer another.
    let mut offered = Vec::new();
    let mut next = bind(0)?;
    let mut recent = lock(&RECENT);
    while let Some(age) = recent.iter().position(|number| *number == next.1.port()) {
        offered.push((age, next));
        match (offered.len() < MOST_TRIES).then(|| bind(0)) {
            Some(Ok(another)) => next = another,
            _ => {
                offered.sort_by_key(|(age, _)| *age);
                next = offered.swap_remove(offered.len() - 1).1;
                break;
            }
        }
    }
    recent.push_front(next.1.port());
    recent.truncate(REMEMBERED);
    Ok(next)
}

/// Stops listening when dropped, even if a child that is being spawned has a copy of the socket.
struct Listening(Arc<TcpListener>);

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = SockRef::from(&*self.0).shutdown(Shutdown::Read);
    }
}

async fn accept(listener: Listening, serve: Arc<OnceLock<Serve>>) {
    loop {
        match (listener.0.accept().await, serve.get()) {
            (Ok((stream, _)), Some(serve)) => serve(stream),
            (Ok(_), None) => {}
            // Out of file descriptors, as a rule. The connection waits in the backlog.
            (Err(_), _) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}
