//! The browser's only way out: a SOCKS5 server (RFC 1928) that connects to cleared sites.

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use hyper_util::client::proxy::matcher::Intercept;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::traffic::Traffic;
use crate::network::Route;

const NO_LOGIN: [u8; 2] = [5, 0];
/// Chromium sends an address as a name too.
const CONNECT_TO_NAME: [u8; 4] = [5, 1, 0, 3];
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
const MAX_HEAD_BYTES: usize = 16 << 10;

/// Returns the address to give the browser as its proxy.
pub(super) async fn start(traffic: Arc<Traffic>, tasks: &mut JoinSet<()>) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = format!("socks5://{}", listener.local_addr()?);
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((browser, _)) => drop(connections.spawn(relay(browser, traffic.clone()))),
                // Out of descriptors, most likely; some will close.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
            while connections.try_join_next().is_some() {}
        }
    });
    Ok(address)
}

async fn relay(mut browser: TcpStream, traffic: Arc<Traffic>) -> io::Result<()> {
    let endpoint = read_request(&mut browser).await?;
    let (host, port) = &endpoint;
    let target = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let server = match traffic.route(&endpoint).await.ok_or(io::ErrorKind::PermissionDenied)? {
        Route::Direct(addresses) => TcpStream::connect(addresses.as_slice()).await,
        Route::Proxy(via) => tunnel(&via, &target).await,
    };
    let mut server =
        server.inspect_err(|error| traffic.note(format!("Could not connect to {target}: {error}.")))?;
    browser.set_nodelay(true)?;
    server.set_nodelay(true)?;
    browser.write_all(&CONNECTED).await?;
    copy_bidirectional(&mut browser, &mut server).await.map(drop)
}

async fn read_request(browser: &mut TcpStream) -> io::Result<(String, u16)> {
    let _version = browser.read_u8().await?;
    let _logins = read_counted(browser).await?;
    browser.write_all(&NO_LOGIN).await?;
    if browser.read_u32().await?.to_be_bytes() != CONNECT_TO_NAME {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let host = String::from_utf8_lossy(&read_counted(browser).await?).into_owned();
    Ok((host, browser.read_u16().await?))
}

async fn read_counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// A connection through the user's proxy.
async fn tunnel(via: &Intercept, target: &str) -> io::Result<TcpStream> {
    let proxy = via.uri();
    if proxy.scheme_str() != Some("http") {
        return Err(io::Error::other("the browser can use only an http:// proxy"));
    }
    let address = format!("{}:{}", proxy.host().unwrap_or_default(), proxy.port_u16().unwrap_or(80));
    let login = via.basic_auth().and_then(|login| login.to_str().ok());
    let login = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
    let mut stream = TcpStream::connect(address).await?;
    let mut head = String::new();
    stream
        .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes())
        .await?;
    while !head.ends_with("\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
        head.push(stream.read_u8().await?.into());
    }
    match head.split_whitespace().nth(1).unwrap_or_default() {
        "200" => Ok(stream),
        status => Err(io::Error::other(format!("the proxy answered {status}"))),
    }
}
