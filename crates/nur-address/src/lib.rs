//! Tells whether a host is this machine, is on a private network, or is public.
//!
//! Nothing is looked up, so a name other than `localhost` is public until its addresses are known.
//! An IPv4 address inside an IPv6 one is judged as itself.
//!
//! ```
//! use nur_address::Scope;
//!
//! assert_eq!(Scope::of_host("app.localhost"), Scope::Local);
//! assert_eq!(Scope::of_host("[::ffff:10.0.0.1]"), Scope::Private);
//! assert!(!Scope::of_host("example.com").is_private());
//! ```

#![forbid(unsafe_code)]

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// How near an address is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This machine: a loopback or unspecified address, or `localhost` and the names below it.
    Local,
    /// One link away, where clouds keep their metadata services.
    LinkLocal,
    /// Not routed on the internet: private, carrier-grade NAT, multicast and reserved ranges.
    Private,
    Public,
}

impl Scope {
    pub fn of(ip: IpAddr) -> Self {
        match ip.to_canonical() {
            IpAddr::V4(ip) => Self::of_v4(ip),
            IpAddr::V6(ip) => Self::of_v6(ip),
        }
    }

    /// Takes a name or an address, as the host of a parsed URL spells it, with or without brackets.
    pub fn of_host(host: &str) -> Self {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.');
        // A resolver has no say about these names (RFC 6761).
        if host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost")) {
            return Self::Local;
        }
        host.parse().map_or(Self::Public, Self::of)
    }

    pub fn is_local(self) -> bool {
        self == Self::Local
    }

    /// Whether it is anything but public.
    pub fn is_private(self) -> bool {
        self != Self::Public
    }

    fn of_v4(ip: Ipv4Addr) -> Self {
        match ip.octets() {
            [127, ..] | [0, 0, 0, 0] => Self::Local,
            [169, 254, ..] => Self::LinkLocal,
            [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] => Self::Private,
            _ if ip.is_private() => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(ip: Ipv6Addr) -> Self {
        match ip.segments() {
            [0, 0, 0, 0, 0, 0, 0, 0 | 1] => Self::Local,
            // IPv4-compatible, NAT64 and 6to4. A gateway carries these, so none is this machine.
            [0, 0, 0, 0, 0, 0, high, low] | [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                match Self::of_v4((u32::from(high) << 16 | u32::from(low)).into()) {
                    Self::Local => Self::Private,
                    scope => scope,
                }
            }
            _ if ip.is_unicast_link_local() => Self::LinkLocal,
            [0xfc00..=0xffff, ..] => Self::Private,
            _ => Self::Public,
        }
    }
}
