//! Running programs, and the ports that they listen on. A process can end at any moment, so one that cannot be
//! seen is `None`. Its files in /proc are not opened by place, since they belong to whoever runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::time::Duration;

use super::Machine;
use crate::{Error, Result};

impl Machine {
    /// When the machine started, since 1970, by the clock as it is set now.
    pub fn booted_at(&self) -> Result<Duration> {
        let uptime = self.read_text("/proc/uptime")?.unwrap_or_default();
        let seconds = uptime.split(' ').next().and_then(|seconds| seconds.parse().ok());
        let uptime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(crate::unix_time().saturating_sub(uptime.ok_or_else(|| Error::new("/proc is not mounted"))?))
    }

    /// Whether the process has this name, and has not ended.
    pub fn is_process_of(&self, pid: i32, name: &str) -> bool {
        let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        status.split_once(&format!(" ({name}) ")).is_some_and(|(_, state)| !state.starts_with('Z'))
    }

    /// A process's arguments as `ps` shows them, with spaces between.
    pub fn command_line(&self, pid: i32) -> Option<String> {
        let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        Some(String::from_utf8_lossy(&bytes).replace('\0', " "))
    }

    /// The port of each listening TCP socket that the process holds, by the socket's inode.
    pub fn listeners(&self, pid: i32) -> Option<BTreeMap<String, u16>> {
        let open = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
        let held: Vec<_> = open.filter_map(|file| fs::read_link(file.path()).ok()).collect();
        let tables = ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/{pid}/net/{table}")));
        let sockets = tables.iter().flatten().flat_map(|table| table.lines()).filter_map(listening_socket);
        let own = sockets.filter(|(inode, _)| held.contains(&format!("socket:[{inode}]").into()));
        (!held.is_empty()).then(|| own.map(|(inode, address)| (inode.to_owned(), address.port())).collect())
    }

    /// Where any program waits for TCP connections.
    pub fn listening_addresses(&self) -> Result<BTreeSet<SocketAddr>> {
        let mut addresses = BTreeSet::new();
        for table in ["/proc/self/net/tcp", "/proc/self/net/tcp6"] {
            let file = match fs::File::open(table) {
                Err(cause) if cause.kind() == ErrorKind::NotFound && table.ends_with('6') => continue,
                other => other.map_err(|cause| Error::io("read", table, cause))?,
            };
            // The kernel lists these sockets first, and then walks a large table for the connections.
            for row in BufReader::new(file).lines().skip(1) {
                let row = row.map_err(|cause| Error::io("read", table, cause))?;
                let Some((_, address)) = listening_socket(&row) else { break };
                addresses.insert(address);
            }
        }
        Ok(addresses)
    }
}

/// The inode and the address in a row of /proc/net/tcp or tcp6, if that socket listens.
fn listening_socket(row: &str) -> Option<(&str, SocketAddr)> {
    const LISTENING: &str = "0A";
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = row.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (address, port) = local.split_once(':')?;
    // Each four bytes are printed as a number in the processor's byte order.
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(&*bytes) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&*bytes).ok()?),
    };
    Some((inode, SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?)))
}

impl crate::Writer<'_> {
    /// Takes the address for an instant, to learn whether a daemon could. Port 0 stands for any free one.
    pub fn check_can_listen(&self, address: SocketAddr) -> Result<()> {
        let shown = if address.port() == 0 { address.ip().to_string() } else { address.to_string() };
        TcpListener::bind(address).map(drop).map_err(|cause| Error::io("listen on", shown, cause))
    }
}
