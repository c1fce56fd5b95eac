//! Whom nur trusts over HTTPS. Only on Linux can a test choose the system's certificates.

use std::{io, net::TcpStream, sync::Arc, thread};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

/// Puts the model behind TLS, and returns the certificate. The system has those in `~/roots.pem`.
fn behind_tls() -> (Context, String) {
    let test = Context::new();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    #[expect(deprecated, reason = "nur is built with no other provider")]
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (model, url) = (test.url(), format!("https://{}/v1", listener.local_addr().unwrap()));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client);
            let model = TcpStream::connect(model.split('/').nth(2).unwrap()).unwrap();
            thread::spawn(|| relay(tls, model));
        }
    });
    let roots = test.write("~/roots.pem", "");
    (test.env("NUR_BASE_URL", url).env("SSL_CERT_FILE", roots), made.cert.pem())
}

/// One thread serves both ways, since a TLS stream cannot be split.
fn relay(mut client: StreamOwned<ServerConnection, TcpStream>, mut model: TcpStream) -> io::Result<()> {
    for socket in [&client.sock, &model] {
        socket.set_read_timeout(Some(Duration::from_millis(10)))?;
    }
    let is_open = |copied: io::Result<u64>| copied.is_err_and(|e| e.kind() == io::ErrorKind::WouldBlock);
    while is_open(io::copy(&mut client, &mut model)) && is_open(io::copy(&mut model, &mut client)) {}
    Ok(())
}

#[test]
fn a_server_is_trusted_if_the_system_has_its_certificate() {
    let (test, certificate) = behind_tls();
    test.write("~/roots.pem", certificate);
    test.script([Reply::text("Over TLS.")]);
    ask(&test).success().says("Over TLS.");
}

#[test]
fn on_a_system_with_no_certificates_the_built_in_ones_judge_the_server() {
    let (test, _) = behind_tls();
    ask(&test).exits(1).says("UnknownIssuer");
    assert!(test.requests().is_empty());
}
