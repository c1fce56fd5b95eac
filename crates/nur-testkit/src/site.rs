//! A web site on loopback, for tools that fetch.

use std::{
    io::{self, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::http::{self, Incoming};

/// Serves until the test's process ends.
pub struct Site {
    pub port: u16,
    requests: Arc<Mutex<Vec<Incoming>>>,
}

/// A response that is yet to be written. Each connection has one.
pub struct Answer<'a>(&'a TcpStream);

impl Site {
    pub fn serve(answer: impl Fn(&Incoming, Answer) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        let site =
            Self { port: listener.local_addr().expect("its address").port(), requests: Arc::default() };
        let answer = Arc::new(answer);
        let requests = site.requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                let requests = requests.clone();
                thread::spawn(move || {
                    let request = http::read(&mut BufReader::new(&stream))?;
                    requests.lock().expect("no panic holds it").push(request.clone());
                    answer(&request, Answer(&stream))
                });
            }
        });
        site
    }

    /// Answers every request alike.
    pub fn of(content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self::serve(move |_, answer| answer.send(200, content_type, &body))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The rule that names it.
    pub fn rule(&self) -> String {
        format!("net:localhost:{}", self.port)
    }

    pub fn requests(&self) -> Vec<Incoming> {
        self.requests.lock().expect("no panic holds it").clone()
    }
}

impl<'a> Answer<'a> {
    pub fn send(self, status: u16, content_type: &str, body: impl AsRef<[u8]>) -> io::Result<()> {
        self.begin(status, &format!("content-type: {content_type}"))?.write_all(body.as_ref())
    }

    pub fn redirect(self, location: &str) -> io::Result<()> {
        self.begin(302, &format!("location: {location}")).map(drop)
    }

    /// Writes the head, and leaves the body to the caller.
    pub fn begin(mut self, status: u16, header: &str) -> io::Result<&'a TcpStream> {
        write!(self.0, "HTTP/1.1 {status} \r\nconnection: close\r\n{header}\r\n\r\n").map(|()| self.0)
    }

    /// Says nothing until the client hangs up.
    pub fn stall(self) -> io::Result<()> {
        self.0.peek(&mut [0]).map(drop)
    }
}
