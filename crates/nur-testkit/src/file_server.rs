use std::{
    fs,
    io::{self, BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};

use crate::http;

/// Serves a directory on a loopback port. A symbolic link is served as a redirect to its target.
pub struct FileServer {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl FileServer {
    pub fn start(directory: impl Into<PathBuf>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let server = Self { address: listener.local_addr().expect("it is bound"), requests: Arc::default() };
        let directory = directory.into();
        let requests = Arc::downgrade(&server.requests);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(requests) = requests.upgrade() else { break };
                // A client may hang up.
                let _ = answer(stream, &directory, &requests);
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The paths asked for so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().expect("no holder panics").clone()
    }
}

fn answer(mut stream: TcpStream, directory: &Path, requests: &Mutex<Vec<String>>) -> io::Result<()> {
    let path = http::read(&mut BufReader::new(&stream))?.path;
    let file = directory.join(path.trim_start_matches('/'));
    requests.lock().expect("no holder panics").push(path);
    let (status, body) = match (file.read_link(), fs::read(&file)) {
        (Ok(target), _) => (format!("302 Found\r\nlocation: {}", target.display()), Vec::new()),
        (_, Ok(body)) => ("200 OK".into(), body),
        _ => ("404 Not Found".into(), Vec::new()),
    };
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len())?;
    stream.write_all(&body)
}
