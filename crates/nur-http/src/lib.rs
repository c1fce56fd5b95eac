//! The one way that nur makes an HTTP client.
//!
//! It honours the proxy variables and the system's certificates, and follows no redirect, so a
//! credential cannot be led to another host. Reading the certificates takes longer than all the
//! rest of start-up, so that waits for the first TLS handshake. On a Linux that has none, it uses
//! Mozilla's, which are built in.
//!
//! ```
//! let client = nur_http::builder().build().unwrap();
//! let request = client.get("http://localhost:8080/v1/models").build().unwrap();
//! assert_eq!(request.url().port(), Some(8080));
//! ```

#![forbid(unsafe_code)]

use std::sync::{Arc, OnceLock};

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use rustls_platform_verifier::Verifier;

/// A client builder with nur's defaults.
pub fn builder() -> reqwest::ClientBuilder {
    offering(&["h2", "http/1.1"])
}

/// The same for HTTP/1.1 alone, which an upgrade to a WebSocket needs.
pub fn http1_builder() -> reqwest::ClientBuilder {
    offering(&["http/1.1"]).http1_only()
}

fn offering(protocols: &[&str]) -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "the other provider adds a large C build and a slow first handshake")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Arc::new(LazyVerifier { crypto: crypto.clone(), system: OnceLock::new() });
    let mut tls = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default TLS versions")
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = protocols.iter().map(|protocol| protocol.as_bytes().to_vec()).collect();
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("nur/", env!("CARGO_PKG_VERSION")))
}

/// The innermost cause of an error, which is the one that says what happened, such as
/// `Connection refused`.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// Hands every decision to the platform's verifier, which it makes on first use.
#[derive(Debug)]
struct LazyVerifier {
    crypto: Arc<CryptoProvider>,
    system: OnceLock<Result<Verifier, Error>>,
}

impl LazyVerifier {
    fn system(&self) -> Result<&Verifier, Error> {
        let load = || {
            let system = Verifier::new(self.crypto.clone());
            // A bare container has no certificates. Where there are some, they alone decide.
            #[cfg(target_os = "linux")]
            let system = system.or_else(|_| {
                Verifier::new_with_extra_roots(
                    webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned(),
                    self.crypto.clone(),
                )
            });
            system
        };
        self.system.get_or_init(load).as_ref().map_err(Error::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.system()?.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system()?.verify_tls12_signature(message, cert, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system()?.verify_tls13_signature(message, cert, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto.signature_verification_algorithms.supported_schemes()
    }
}
