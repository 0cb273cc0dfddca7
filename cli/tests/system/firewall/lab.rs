//! Real connections to a root, from the namespaces of `network.sh`.

use std::collections::BTreeSet;
use std::env;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use dscc_testkit::root::{self, Debian};

pub const PORTS: [u16; 3] = [80, 443, 8000];
pub const SOURCES: [&str; 4] = ["10.1.0.2", "fd00:1::2", "192.0.2.2", "2001:db8::2"];
const SERVER: [&str; 2] = ["10.9.0.1", "fd00:9::1"];
/// Set where the test program runs again, as a client.
const CLIENT: &str = "DSCC_TEST_CLIENT";

pub struct Lab {
    listeners: Vec<(u16, TcpListener, UdpSocket)>,
}

/// Runs `body` in a booted root with the three firewalls. It must be all that the test does.
pub fn inside(body: impl FnOnce(&Lab)) {
    if env::var_os(CLIENT).is_some() {
        return knock();
    }
    Debian::V12WithFirewalls.inside_booted(|| {
        root::sh(include_str!("network.sh"));
        let listen = |port| {
            let (tcp, udp) =
                (TcpListener::bind(("::", port)).unwrap(), UdpSocket::bind(("::", port)).unwrap());
            tcp.set_nonblocking(true).unwrap();
            udp.set_nonblocking(true).unwrap();
            (port, tcp, udp)
        };
        let lab = Lab { listeners: PORTS.map(listen).into() };
        // A new link takes a moment to carry packets.
        let deadline = Instant::now() + Duration::from_secs(60);
        while lab.open() != every_connection() {
            assert!(Instant::now() < deadline, "the network did not come up: {:?}", lab.open());
        }
        body(&lab);
    });
}

fn knock() {
    std::thread::scope(|scope| {
        for server in SERVER.map(|address| address.parse::<IpAddr>().unwrap()) {
            for address in PORTS.map(|port| SocketAddr::new(server, port)) {
                let socket = UdpSocket::bind((if server.is_ipv4() { "0.0.0.0" } else { "::" }, 0)).unwrap();
                socket.send_to(b"x", address).unwrap();
                scope.spawn(move || TcpStream::connect_timeout(&address, Duration::from_millis(200)));
            }
        }
    });
}

/// Each is spelled as an entry, such as `80/tcp from 10.1.0.2`.
pub fn every_connection() -> BTreeSet<String> {
    let from = |port| {
        SOURCES.map(|source| ["tcp", "udp"].map(|protocol| format!("{port}/{protocol} from {source}")))
    };
    PORTS.into_iter().flat_map(from).flatten().collect()
}

/// Those that start with any of `starts`.
pub fn connections(starts: &[&str]) -> BTreeSet<String> {
    every_connection().into_iter().filter(|it| starts.iter().any(|start| it.starts_with(start))).collect()
}

impl Lab {
    /// The connections that arrive, of [`every_connection`].
    pub fn open(&self) -> BTreeSet<String> {
        let client = |namespace| {
            let mut command = Command::new("nsenter");
            command.arg(format!("--net=/run/netns/{namespace}")).arg(env::current_exe().unwrap());
            command.args([std::thread::current().name().unwrap(), "--exact"]).env(CLIENT, "1");
            command.stdout(Stdio::null()).spawn().unwrap()
        };
        for mut client in ["near", "far"].map(client) {
            assert!(client.wait().unwrap().success());
        }
        let mut open = BTreeSet::new();
        for (port, tcp, udp) in &self.listeners {
            while let Ok((_, peer)) = tcp.accept() {
                open.insert(format!("{port}/tcp from {}", peer.ip().to_canonical()));
            }
            while let Ok((_, peer)) = udp.recv_from(&mut [0]) {
                open.insert(format!("{port}/udp from {}", peer.ip().to_canonical()));
            }
        }
        open
    }

    /// Whether a TCP connection from a namespace is answered, even if only by a reset.
    pub fn reaches(&self, namespace: &str, address: &str, port: u16) -> bool {
        let connect =
            format!("curl -sv --connect-timeout 1 --max-time 1.1 'http://{address}:{port}' 2>&1 || true");
        let said = root::sh(&format!("nsenter --net=/run/netns/{namespace} {connect}"));
        said.contains("Connected to") || said.contains("Connection refused")
    }

    /// Whether sshd greets a client on this port, in both families.
    pub fn has_ssh(&self, port: u16) -> bool {
        SERVER.iter().all(|server| {
            let greet = format!("timeout 10 bash -c 'head -c 3 </dev/tcp/{server}/{port}' || true");
            root::sh(&format!("nsenter --net=/run/netns/far {greet}")) == "SSH"
        })
    }
}
