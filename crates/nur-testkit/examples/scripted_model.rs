//! Serves a model that repeats what it is told, until Enter is pressed.

use nur_testkit::{Reply, Server};

fn main() -> std::io::Result<()> {
    let server = Server::start();
    server.respond(|request| Reply::text(request.user_texts().pop().unwrap_or_default()).deltas(20));
    println!("NUR_BASE_URL={} NUR_MODEL=mock nur", server.url());
    std::io::stdin().read_line(&mut String::new()).map(drop)
}
