//! A package registry for every language, which is a folder served as the user's proxy.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    thread,
};

/// Returns the port.
pub(super) fn serve(folder: PathBuf) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let folder = folder.clone();
            thread::spawn(move || answer(&client, &folder));
        }
    });
    Ok(port)
}

fn answer(mut client: &TcpStream, folder: &Path) -> io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    if target == "registry.test:80" {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        return answer(client, folder);
    }
    let path = folder.join(
        target.trim_start_matches("http://registry.test").trim_start_matches(":80").trim_start_matches('/'),
    );
    let (path, kind) =
        if path.is_dir() { (path.join("index.html"), "text/html") } else { (path, "application/json") };
    let (status, body) = fs::read(path).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
    let caching =
        "ETag: \"1\"\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nCache-Control: max-age=2000000000, immutable";
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n", body.len());
    client.write_all(format!("{head}{caching}\r\nConnection: close\r\n\r\n").as_bytes())?;
    client.write_all(&body)
}
