//! An HTTP proxy that checks the host and then only moves bytes.

use std::{
    future::pending,
    io,
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
    time::Duration,
};

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use nur_address::Scope;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream, lookup_host},
    task::JoinSet,
};

use super::{Destination, Owner, Traffic};
use crate::Options;

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 256;

#[derive(Clone)]
pub(crate) struct Proxy {
    /// The user's own proxy.
    upstream: Arc<Matcher>,
}

impl Proxy {
    /// A listener on a free port, and that port.
    pub(crate) fn bind() -> io::Result<(std::net::TcpListener, u16)> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        Ok((listener, port))
    }

    pub(crate) fn new(options: &Options) -> Self {
        let var = |name: &str| options.var(name).or(options.var(&name.to_uppercase())).unwrap_or_default();
        let upstream = (Matcher::builder().all(var("all_proxy")).no(var("no_proxy")))
            .http(var("http_proxy"))
            .https(var("https_proxy"))
            .build_lossy();
        Self { upstream: Arc::new(upstream) }
    }

    pub(crate) async fn serve(self, listener: std::net::TcpListener, traffic: Arc<Traffic>) {
        let Ok(listener) = listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
        else {
            return;
        };
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((client, _)) => {
                    drop(connections.spawn(relay(client, traffic.clone(), self.upstream.clone())))
                }
                // Out of descriptors, most likely; some will close.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }
}

/// A status line and its explanation.
struct Refusal(&'static str, String);

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self("502 Bad Gateway", error.to_string())
    }
}

async fn relay(mut client: TcpStream, traffic: Arc<Traffic>, upstream: Arc<Matcher>) -> io::Result<()> {
    match open(&mut client, &traffic, &upstream).await {
        Ok(mut server) => {
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
        Err(Refusal(status, reason)) => {
            let body = format!("nur's sandbox: {reason}\n");
            let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}", body.len());
            client.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await
        }
    }
}

async fn open(client: &mut TcpStream, traffic: &Traffic, upstream: &Matcher) -> Result<TcpStream, Refusal> {
    let request = Request::read(client).await?;
    let via = upstream.intercept(&request.uri).filter(|_| !request.names_this_machine());
    let mut server = tokio::select! {
        server = connect(&request, via.as_ref(), traffic) => server?,
        () = hung_up(client) => return Err(io::Error::from(io::ErrorKind::ConnectionAborted).into()),
    };
    if request.is_tunnel() && via.is_none() {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    } else {
        server.write_all(&request.head(via.as_ref())).await?;
    }
    server.write_all(&request.rest).await?;
    Ok(server)
}

async fn hung_up(client: &TcpStream) {
    if client.peek(&mut [0]).await.is_ok_and(|count| count > 0) {
        pending().await
    }
}

async fn connect(
    request: &Request,
    via: Option<&Intercept>,
    traffic: &Traffic,
) -> Result<TcpStream, Refusal> {
    let permit = async |to| traffic.permit(to).await.map_err(|reason| Refusal("403 Forbidden", reason));
    // Asked before the name is looked up, since a lookup alone can carry data out.
    if !request.names_this_machine() {
        permit(Destination::Host(request.host.clone(), request.port)).await?;
    }
    if let Some(proxy) = via.map(Intercept::uri) {
        if proxy.scheme_str() != Some("http") {
            return Err(io::Error::other("it can pass traffic on only to an http:// proxy").into());
        }
        return Ok(TcpStream::connect((bare_host(proxy), proxy.port_u16().unwrap_or(80))).await?);
    }
    // A name below `localhost` goes to no resolver, since it was not asked about.
    let is_local_name = request.names_this_machine() && request.host.parse::<IpAddr>().is_err();
    let host = if is_local_name { "localhost" } else { &request.host };
    let addresses: Vec<_> = lookup_host((host, request.port)).await?.collect();
    for address in &addresses {
        // An allowed name may still lead to this machine, or to a cloud's metadata service.
        let scope = Scope::of(address.ip());
        if scope.is_local() {
            match traffic.owner(request.port) {
                Owner::Sandbox => {}
                Owner::Host => permit(Destination::Local(request.port)).await?,
                Owner::Nobody => return Err(io::Error::from(io::ErrorKind::ConnectionRefused).into()),
            }
        } else if scope == Scope::LinkLocal {
            permit(Destination::Host(address.ip().to_canonical().to_string(), request.port)).await?;
        }
    }
    Ok(TcpStream::connect(addresses.as_slice()).await?)
}

fn bare_host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

struct Request {
    method: String,
    target: String,
    uri: Uri,
    host: String,
    port: u16,
    /// The lines that are passed on.
    headers: Vec<u8>,
    /// What was read past the head.
    rest: Vec<u8>,
}

impl Request {
    async fn read(client: &mut TcpStream) -> Result<Self, Refusal> {
        let mut buffer = Vec::with_capacity(2048);
        while buffer.len() < MAX_HEAD_BYTES && client.read_buf(&mut buffer).await? > 0 {
            if let Some(request) = Self::parse(&buffer).map_err(|why| Refusal("400 Bad Request", why))? {
                return Ok(request);
            }
        }
        Err(Refusal("400 Bad Request", "the head of the request is cut short or too long".into()))
    }

    fn parse(buffer: &[u8]) -> Result<Option<Self>, String> {
        let mut fields = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut fields);
        let httparse::Status::Complete(length) = parsed.parse(buffer).map_err(|error| error.to_string())?
        else {
            return Ok(None);
        };
        let method = parsed.method.unwrap_or_default();
        let target = parsed.path.unwrap_or_default();
        let (url, default_port) =
            if method == "CONNECT" { (format!("https://{target}"), 443) } else { (target.to_owned(), 80) };
        let uri: Uri = url.parse().map_err(|_| format!("{target} is not a URL"))?;
        let host = bare_host(&uri).trim_end_matches('.').to_ascii_lowercase();
        let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte));
        if host.is_empty() || !is_name || (method != "CONNECT" && uri.scheme_str() != Some("http")) {
            return Err(format!("{target} is neither an http:// URL nor a host to CONNECT to"));
        }
        let mut headers = Vec::new();
        for field in parsed.headers.iter() {
            let name = field.name.to_ascii_lowercase();
            if name != "connection" && !name.starts_with("proxy-") {
                headers.extend([field.name.as_bytes(), b": ", field.value, b"\r\n"].concat());
            }
        }
        let port = uri.port_u16().unwrap_or(default_port);
        let rest = buffer[length..].to_vec();
        Ok(Some(Self { method: method.into(), target: target.into(), uri, host, port, headers, rest }))
    }

    fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    fn names_this_machine(&self) -> bool {
        Scope::of_host(&self.host).is_local()
    }

    /// The head for the next hop. A plain request closes its connection, since the next one on it
    /// could be for another host.
    fn head(&self, via: Option<&Intercept>) -> Vec<u8> {
        let path = self.uri.path_and_query().map_or("/", |path| path.as_str());
        let target = if via.is_some() { &self.target } else { path };
        let mut head = format!("{} {target} HTTP/1.1\r\n", self.method).into_bytes();
        head.extend(&self.headers);
        if let Some(login) = via.and_then(Intercept::basic_auth) {
            head.extend([b"Proxy-Authorization: ", login.as_bytes(), b"\r\n"].concat());
        }
        head.extend(if self.is_tunnel() { "\r\n" } else { "Connection: close\r\n\r\n" }.bytes());
        head
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_one_host_however_it_is_spelled() {
        for (line, expected) in [
            ("CONNECT Example.TEST.:443", Some(("example.test", 443))),
            ("CONNECT [::1]:8080", Some(("::1", 8080))),
            ("GET http://example.test/a?b", Some(("example.test", 80))),
            ("GET http://allowed.test@other.test:81/", Some(("other.test", 81))),
            ("GET http://*/", None),
            ("GET ftp://example.test/", None),
            ("GET /", None),
        ] {
            let request = Request::parse(format!("{line} HTTP/1.1\r\n\r\n").as_bytes()).ok().flatten();
            assert_eq!(
                request.as_ref().map(|request| (request.host.as_str(), request.port)),
                expected,
                "{line}"
            );
        }
    }
}
