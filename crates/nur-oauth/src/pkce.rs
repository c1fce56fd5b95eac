use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::{
    digest::{SHA256, digest},
    rand::{SystemRandom, generate},
};

use crate::error::Error;

/// A proof key for a code exchange, by the method `S256` of RFC 7636.
pub struct Pkce {
    pub verifier: String,
    pub challenge: String,
}

impl Pkce {
    pub fn new() -> Result<Self, Error> {
        random_token().map(Self::from_verifier)
    }

    pub fn from_verifier(verifier: String) -> Self {
        Self { challenge: URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes())), verifier }
    }
}

/// 256 random bits, fit for a URL.
pub fn random_token() -> Result<String, Error> {
    let bytes = generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| Error::Random)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes.expose()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_challenge_is_that_of_the_standards_example() {
        let pkce = Pkce::from_verifier("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk".into());
        assert_eq!(pkce.challenge, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    }
}
