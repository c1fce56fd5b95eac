//! The sign-ins against a stand-in that is as strict as the vendors.

use std::path::Path;

use nur_credentials::{ChatGpt, Error, SignedIn, SignedOut, sign_in_to_openrouter};
use nur_providers::{Credentials, CredentialsError};
use nur_testkit::Issuer;

const API: &str = "https://api.example.com/v1";

fn account(issuer: &Issuer, directory: &Path) -> ChatGpt {
    ChatGpt::new(directory, |_| {}).at(&issuer.url(), API)
}

async fn sign_in(account: &ChatGpt, issuer: &Issuer) -> Result<SignedIn, Error> {
    let sign_in = account.sign_in().await?;
    sign_in.finish(&sign_in.pasted(&issuer.approve(sign_in.url()))?).await
}

#[tokio::test]
async fn processes_that_find_a_token_rejected_spend_the_refresh_token_once() {
    let issuer = Issuer::start();
    let directory = tempfile::tempdir().unwrap();
    let accounts: Vec<_> = (0..8).map(|_| account(&issuer, directory.path())).collect();
    assert!(matches!(sign_in(&accounts[0], &issuer).await, Ok(SignedIn::Account { email: Some(_) })));

    for renewals in 1..3 {
        let old = accounts[1].key(None).await.unwrap();
        let keys =
            futures_util::future::join_all(accounts.iter().map(|account| account.key(Some(&old)))).await;
        assert!(keys.iter().all(|key| *key == Ok(issuer.access_token())));
        assert_eq!(issuer.renewals(), renewals);
    }
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires_and_an_outage_loses_nothing() {
    let issuer = Issuer::start();
    let directory = tempfile::tempdir().unwrap();
    let account = account(&issuer, directory.path());
    issuer.set_lifetime(0);
    sign_in(&account, &issuer).await.unwrap();
    let first = issuer.access_token();

    issuer.set_down(true);
    assert_eq!(account.key(None).await.unwrap(), first);
    assert!(matches!(account.key(Some(&first)).await, Err(CredentialsError::Unavailable(_))));

    issuer.set_down(false);
    assert_ne!(account.key(None).await.unwrap(), first);
}

#[tokio::test]
async fn a_sign_in_that_has_ended_says_so_and_the_next_keeps_its_client_and_host() {
    let issuer = Issuer::start();
    let directory = tempfile::tempdir().unwrap();
    let account = account(&issuer, directory.path());
    sign_in(&account, &issuer).await.unwrap();
    let token = issuer.access_token();
    issuer.end_sign_in();

    assert!(
        matches!(account.key(Some(&token)).await, Err(CredentialsError::Denied(line)) if line.contains("nur auth login"))
    );
    assert!(!account.is_signed_in());
    sign_in(&account, &issuer).await.unwrap();
    assert_eq!((issuer.clients(), issuer.hosts()), (1, 1));

    assert_eq!(account.sign_out().await.unwrap(), SignedOut::Revoked);
    assert_eq!(account.sign_out().await.unwrap(), SignedOut::WasNotSignedIn);
    sign_in(&account, &issuer).await.unwrap();
    assert_eq!((issuer.clients(), issuer.hosts()), (2, 1));
}

#[tokio::test]
async fn tokens_are_for_one_address_and_need_the_plans_scope() {
    let issuer = Issuer::start();
    let directory = tempfile::tempdir().unwrap();
    let account = account(&issuer, directory.path());
    sign_in(&account, &issuer).await.unwrap();
    assert!(account.clone().at(&issuer.url(), "https://other.example.com/v1").key(None).await.is_err());

    issuer.withhold_plan();
    assert!(
        matches!(sign_in(&account, &issuer).await, Err(Error::Denied(reason)) if reason.contains("plan"))
    );
}

#[tokio::test]
async fn openrouters_sign_in_comes_back_to_the_port_and_ends_in_a_key() {
    let issuer = Issuer::start();
    let sign_in = sign_in_to_openrouter(Some(&issuer.url())).await.unwrap();
    let browser = nur_http::builder().no_proxy().build().unwrap().get(issuer.approve(sign_in.url())).send();

    let (callback, _) = tokio::join!(sign_in.browser(), browser);

    assert!(
        matches!(sign_in.finish(&callback.unwrap()).await, Ok(SignedIn::Key(key)) if key == Issuer::OPENROUTER_KEY)
    );
}
