//! What this process sent over TCP, from the kernel's own counters.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::net::IpAddr;

use libc::c_int;

use super::names_in;
use crate::profile::{Bytes, TcpTraffic};

/// What each TCP socket had sent at one moment. The key is its inode, as descriptors get reused.
pub struct Sockets(BTreeMap<libc::ino_t, Bytes>);

impl Sockets {
    pub fn now() -> Self {
        Self(sockets().filter_map(|(fd, inode)| Some((inode, bytes_sent(fd)?))).collect())
    }

    /// What the MPI's sockets have sent since `self` was taken. One that was closed meanwhile is not seen.
    pub fn sent_since(&self, belongs_to_mpi: impl Fn(i32) -> bool) -> TcpTraffic {
        // Duplicates of a descriptor are one socket.
        let open: BTreeMap<_, _> =
            sockets().filter(|&(fd, _)| belongs_to_mpi(fd)).map(|(fd, i)| (i, fd)).collect();
        let own_addresses = LazyCell::new(own_addresses);
        let mut traffic = TcpTraffic::default();
        for (inode, fd) in open {
            let sent = bytes_sent(fd).unwrap_or_default() - self.0.get(&inode).copied().unwrap_or_default();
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
    sockets().map(|(fd, _)| fd).collect()
}

fn sockets() -> impl Iterator<Item = (c_int, libc::ino_t)> {
    // The link reads `socket:[inode]`. An `fstat` instead could wait for a file server.
    names_in("/proc/self/fd").filter_map(|name| {
        let target = std::fs::read_link(format!("/proc/self/fd/{name}")).ok()?;
        let inode = target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?;
        Some((name.parse().ok()?, inode.parse().ok()?))
    })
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
        .find_map(|length| address(option(fd, libc::SOL_SOCKET, libc::SO_PEERNAME, &mut vec![0; length])?))
}

/// The IP address in the bytes of a `sockaddr`.
fn address(sockaddr: &[u8]) -> Option<IpAddr> {
    match c_int::from(u16::from_ne_bytes(bytes_at(sockaddr, 0)?)) {
        libc::AF_INET => bytes_at::<4>(sockaddr, 4).map(IpAddr::from),
        libc::AF_INET6 => bytes_at::<16>(sockaddr, 8).map(|bytes| IpAddr::from(bytes).to_canonical()),
        _ => None,
    }
}

fn own_addresses() -> Vec<IpAddr> {
    let mut addresses = Vec::new();
    let mut list = std::ptr::null_mut();
    // SAFETY: the list is used only between a successful `getifaddrs` and its `freeifaddrs`, and
    // each address is read for no more than the size that its family gives it.
    unsafe {
        if libc::getifaddrs(&mut list) != 0 {
            return addresses;
        }
        for interface in std::iter::successors(list.as_ref(), |interface| interface.ifa_next.as_ref()) {
            let length = match interface.ifa_addr.as_ref().map(|sockaddr| c_int::from(sockaddr.sa_family)) {
                Some(libc::AF_INET) => size_of::<libc::sockaddr_in>(),
                Some(libc::AF_INET6) => size_of::<libc::sockaddr_in6>(),
                _ => continue,
            };
            addresses.extend(address(std::slice::from_raw_parts(interface.ifa_addr.cast(), length)));
        }
        libc::freeifaddrs(list);
    }
    addresses
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{Ipv4Addr, TcpListener, TcpStream};
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn only_new_bytes_on_the_mpis_sockets_count() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let connect = || TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut early, mut programs) = (connect(), connect());
        early.write_all(&[0; 777]).unwrap();

        let start = Sockets::now();
        let mut late = connect();
        let duplicate = late.try_clone().unwrap();
        early.write_all(&[0; 10001]).unwrap();
        late.write_all(&[0; 20003]).unwrap();
        programs.write_all(&[0; 555]).unwrap();

        let mpis = [early.as_raw_fd(), late.as_raw_fd(), duplicate.as_raw_fd(), listener.as_raw_fd()];
        let expected = TcpTraffic { on_node: Bytes(30004), off_node: Bytes(0) };
        assert_eq!(start.sent_since(|fd| mpis.contains(&fd)), expected);
        assert!(mpis.iter().all(|fd| open_sockets().contains(fd)));
        // This resets the connections, which were never accepted.
        drop(listener);
        assert_eq!(start.sent_since(|fd| mpis[..3].contains(&fd)), expected);
    }

    #[test]
    fn loopback_is_among_the_own_addresses() {
        assert!(own_addresses().contains(&Ipv4Addr::LOCALHOST.into()));
    }
}
