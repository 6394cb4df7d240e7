//! What this process sent over TCP, from the kernel's own counters.

use alloc::format;
use alloc::vec::Vec;
use core::cell::LazyCell;
use core::net::IpAddr;

use libc::c_int;
use rustix::fs::{CWD, readlinkat_raw};

use super::system_files::for_each_name;
use crate::counters::{Bytes, TcpTraffic};

/// What each TCP socket had sent at one moment, by its inode, as descriptors get reused.
pub struct Sockets(Vec<(u64, Bytes)>);

impl Sockets {
    pub fn now() -> Self {
        Self(sockets().into_iter().filter_map(|(inode, fd)| Some((inode, bytes_sent(fd)?))).collect())
    }

    /// What the MPI's sockets have sent since `self` was taken. One that was closed meanwhile is not seen.
    pub fn sent_since(&self, belongs_to_mpi: &dyn Fn(i32) -> bool) -> TcpTraffic {
        let mut open = sockets();
        open.retain(|&(_, fd)| belongs_to_mpi(fd));
        // Duplicates of a descriptor are one socket.
        open.dedup_by_key(|(inode, _)| *inode);
        let own_addresses = LazyCell::new(own_addresses);
        let mut traffic = TcpTraffic::default();
        for (inode, fd) in open {
            let earlier = self.0.binary_search_by_key(&inode, |it| it.0).map_or(Bytes(0), |at| self.0[at].1);
            let sent = bytes_sent(fd).unwrap_or_default() - earlier;
            match (sent > Bytes(0)).then(|| peer(fd)).flatten() {
                Some(peer) if peer.is_loopback() || own_addresses.contains(&peer) => traffic.on_node += sent,
                Some(_) => traffic.off_node += sent,
                None => {}
            }
        }
        traffic
    }
}

/// The descriptors that are sockets, of any kind.
pub fn open_sockets() -> Vec<i32> {
    sockets().into_iter().map(|(_, fd)| fd).collect()
}

/// Inodes and descriptors, in rising order.
fn sockets() -> Vec<(u64, c_int)> {
    // The link reads `socket:[inode]`. An `fstat` instead could wait for a file server.
    let socket = |name: &str| {
        let mut target = [0; 32];
        let length = readlinkat_raw(CWD, format!("/proc/self/fd/{name}"), &mut target).ok()?;
        let inode = target[..length].strip_prefix(b"socket:[")?.strip_suffix(b"]")?;
        Some((str::from_utf8(inode).ok()?.parse().ok()?, name.parse().ok()?))
    };
    let mut sockets = Vec::new();
    for_each_name("/proc/self/fd", &mut |name| {
        if let Some(socket) = socket(name) {
            sockets.insert(sockets.partition_point(|other| *other < socket), socket);
        }
    });
    sockets
}

/// Reads a socket option into `value`, and gives the part that the kernel filled.
fn option(fd: c_int, level: c_int, name: c_int, value: &mut [u8]) -> Option<&[u8]> {
    let mut length = value.len() as libc::socklen_t;
    // SAFETY: `value` is writable for `length` bytes. A bad descriptor only makes the call fail.
    let status = unsafe { libc::getsockopt(fd, level, name, value.as_mut_ptr().cast(), &mut length) };
    value.get(..length as usize).filter(|_| status == 0)
}

fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// All that was written to a TCP socket.
fn bytes_sent(fd: c_int) -> Option<Bytes> {
    // Offsets in the kernel's `struct tcp_info`, which only ever grows. glibc's ends before them.
    const BYTES_ACKED: usize = 120;
    const NOTSENT_BYTES: usize = 144;
    const BYTES_SENT: usize = 200;
    const BYTES_RETRANS: usize = 208;
    let mut info = [0; BYTES_RETRANS + 8];
    let info = option(fd, libc::IPPROTO_TCP, libc::TCP_INFO, &mut info)?;
    let counter = |offset| bytes_at(info, offset).map(u64::from_ne_bytes).map(Bytes);
    let queued = || bytes_at(info, NOTSENT_BYTES).map(|bytes| Bytes(u32::from_ne_bytes(bytes).into()));
    let exact = || Some(counter(BYTES_SENT)? - counter(BYTES_RETRANS)? + queued()?);
    // Linux before 4.19 counts only what the peer has acknowledged.
    exact().or_else(|| counter(BYTES_ACKED))
}

/// Unlike `getpeername`, this still answers after the peer has reset the connection.
fn peer(fd: c_int) -> Option<IpAddr> {
    // The kernel refuses a buffer that is longer than the address.
    let lengths = [size_of::<libc::sockaddr_in6>(), size_of::<libc::sockaddr_in>()];
    lengths
        .into_iter()
        .find_map(|length| address(option(fd, libc::SOL_SOCKET, libc::SO_PEERNAME, &mut [0; 32][..length])?))
}

/// The IP address in the bytes of a `sockaddr`.
fn address(sockaddr: &[u8]) -> Option<IpAddr> {
    match c_int::from(u16::from_ne_bytes(bytes_at(sockaddr, 0)?)) {
        libc::AF_INET => bytes_at::<4>(sockaddr, 4).map(IpAddr::from),
        libc::AF_INET6 => bytes_at::<16>(sockaddr, 8).map(|bytes| IpAddr::from(bytes).to_canonical()),
        _ => None,
    }
}

pub fn own_addresses() -> Vec<IpAddr> {
    let mut addresses = Vec::new();
    let mut list = core::ptr::null_mut();
    // SAFETY: the list is used only between a successful `getifaddrs` and its `freeifaddrs`, and
    // each address is read for no more than the size that its family gives it.
    unsafe {
        if libc::getifaddrs(&mut list) != 0 {
            return addresses;
        }
        for interface in core::iter::successors(list.as_ref(), |interface| interface.ifa_next.as_ref()) {
            let length = match interface.ifa_addr.as_ref().map(|sockaddr| c_int::from(sockaddr.sa_family)) {
                Some(libc::AF_INET) => size_of::<libc::sockaddr_in>(),
                Some(libc::AF_INET6) => size_of::<libc::sockaddr_in6>(),
                _ => continue,
            };
            addresses.extend(address(core::slice::from_raw_parts(interface.ifa_addr.cast(), length)));
        }
        libc::freeifaddrs(list);
    }
    addresses
}
