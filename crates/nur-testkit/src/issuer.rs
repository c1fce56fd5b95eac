//! A stand-in for the sign-in services of ChatGPT and OpenRouter. A refresh token works once, and
//! using one again ends the sign-in.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::{reply::Reply, request::string, server::Server};

const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";

type Fields = HashMap<String, String>;

pub struct Issuer {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The query of the page that was approved, with the client's own id.
    approved: Option<Fields>,
    client_id: String,
    resource: String,
    clients: usize,
    hosts: HashSet<String>,
    /// Numbers the tokens.
    issued: usize,
    is_signed_in: bool,
    renewals: usize,
    lifetime: u64,
    is_down: bool,
    withholds_plan: bool,
}

impl Issuer {
    pub const OPENROUTER_KEY: &str = "sk-or-0123456789abcdef";

    pub fn start() -> Self {
        let issuer = Self {
            server: Server::start(),
            state: Arc::new(Mutex::new(State { lifetime: 3600, ..State::default() })),
        };
        let revocation = format!("{}/revoke", issuer.url());
        issuer
            .server
            .serve("/.well-known/openid-configuration", json!({ "revocation_endpoint": revocation }));
        issuer.route("/api/accounts/oauth/token", |state, body| state.tokens(&form(body)));
        issuer.route("/revoke", |state, body| {
            (form(body)["token"] == state.token("refresh"))
                .then(|| json!({ "was": std::mem::take(&mut state.is_signed_in) }))
        });
        issuer.route("/api/v1/auth/keys", |state, body| {
            let body: Value = serde_json::from_slice(body).ok()?;
            state.redeem(&string(&body["code"]), &string(&body["code_verifier"]))?;
            Some(json!({ "key": Self::OPENROUTER_KEY }))
        });
        issuer
    }

    /// `None` is a refusal.
    fn route(&self, path: &str, answer: fn(&mut State, &[u8]) -> Option<Value>) {
        let state = self.state.clone();
        self.server.route(path, move |_, body| {
            let mut state = state.lock();
            if state.is_down {
                return Reply::error(503, "down");
            }
            answer(&mut state, body).map_or(Reply::json(400, json!({ "error": "invalid_grant" })), |answer| {
                Reply::json(200, answer)
            })
        });
    }

    pub fn url(&self) -> String {
        self.server.url().trim_end_matches("/v1").into()
    }

    /// Plays the person who says yes on this page, and returns the address that their browser ends at.
    #[track_caller]
    pub fn approve(&self, page: &str) -> String {
        let page = Url::parse(page).expect("a page's address");
        let query: Fields = page.query_pairs().into_owned().collect();
        assert_eq!(query["code_challenge_method"], "S256");
        let mut state = self.state.lock();
        state.approved = Some(query.clone());
        if page.path() == "/auth" {
            return format!("{}?code=granted", query["callback_url"]);
        }
        assert_eq!((page.path(), query["response_type"].as_str()), ("/api/accounts/authorize", "code"));
        assert!(query["scope"].contains(PLAN_SCOPE) && query["scope"].contains("offline_access"));
        assert!(
            query["redirect_uri"].starts_with("http://127.0.0.1:")
                && query["redirect_uri"].ends_with("/auth/callback")
        );
        assert!(query["ext_agent_host_id"].starts_with("urn:uuid:"));
        let is_new = query["client_id"] == "dynamic_agent_client";
        assert_eq!(query.contains_key("agent_name_hint"), is_new);
        state.clients += usize::from(is_new);
        state.client_id = format!("client-{}", state.clients);
        assert!(is_new || query["client_id"] == state.client_id);
        state.resource.clone_from(&query["resource"]);
        state.hosts.insert(query["ext_agent_host_id"].clone());
        format!(
            "{}?code=granted&state={}&client_id={}",
            query["redirect_uri"], query["state"], state.client_id
        )
    }

    /// The newest one.
    pub fn access_token(&self) -> String {
        self.state.lock().token("access")
    }

    pub fn renewals(&self) -> usize {
        self.state.lock().renewals
    }

    pub fn clients(&self) -> usize {
        self.state.lock().clients
    }

    pub fn hosts(&self) -> usize {
        self.state.lock().hosts.len()
    }

    pub fn set_lifetime(&self, seconds: u64) {
        self.state.lock().lifetime = seconds;
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.lock().is_down = is_down;
    }

    pub fn end_sign_in(&self) {
        self.state.lock().is_signed_in = false;
    }

    /// Grants the person's identity from now on, and not the use of their plan.
    pub fn withhold_plan(&self) {
        self.state.lock().withholds_plan = true;
    }
}

impl State {
    fn token(&self, kind: &str) -> String {
        format!("{kind}-token-{}-0123456789", self.issued)
    }

    fn redeem(&mut self, code: &str, verifier: &str) -> Option<Fields> {
        let challenge = URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
        self.approved.take().filter(|page| code == "granted" && page["code_challenge"] == challenge)
    }

    fn tokens(&mut self, form: &Fields) -> Option<Value> {
        let mut claims = json!({ "email": "user@example.com" });
        if form["grant_type"] == "refresh_token" {
            self.is_signed_in &= form["refresh_token"] == self.token("refresh");
            self.renewals += 1;
        } else {
            let page = self.redeem(&form["code"], &form["code_verifier"])?;
            self.is_signed_in = page["redirect_uri"] == form["redirect_uri"];
            claims["nonce"] = page["nonce"].as_str().into();
        }
        if !self.is_signed_in || form["client_id"] != self.client_id || form["resource"] != self.resource {
            return None;
        }
        self.issued += 1;
        Some(json!({
            "access_token": self.token("access"), "refresh_token": self.token("refresh"), "expires_in": self.lifetime,
            "id_token": format!("e30.{}.", URL_SAFE_NO_PAD.encode(claims.to_string())),
            "scope": if self.withholds_plan { "openid".into() } else { format!("openid {PLAN_SCOPE}") },
        }))
    }
}

fn form(body: &[u8]) -> Fields {
    form_urlencoded::parse(body).into_owned().collect()
}
