//! A key goes only to its own endpoint.

use std::os::unix::fs::PermissionsExt;

use nur_config::{Secret, Target};

use crate::{FLUX, Machine, NATIVE};

const OPENAI: Target<'_> = Target {
    provider: Some("openai"),
    base_url: "https://api.openai.com/v1",
    key_variables: &["OPENAI_API_KEY"],
    in_catalog: true,
    at_catalog_address: true,
};
const META: Target<'_> = Target {
    provider: Some("nur"),
    base_url: "https://api.meta.ai/v1",
    key_variables: &["META_API_KEY", "MODEL_API_KEY", "MUSE_API_KEY"],
    ..OPENAI
};
const OPENAI_ELSEWHERE: Target<'_> =
    Target { base_url: "http://other/v1", at_catalog_address: false, ..OPENAI };
const OTHER: Target<'_> =
    Target { provider: None, key_variables: &[], in_catalog: false, ..OPENAI_ELSEWHERE };
const OWN: Target<'_> = Target { provider: Some("own"), ..OTHER };

const AUTH: &str = "~/.nur/auth.json";
const PROJECT: &str = ".nur/config.toml";

fn key(machine: &Machine, target: &Target<'_>) -> String {
    machine.load().key_for(target).unwrap().map(|key| key.secret.expose().into()).unwrap_or_default()
}

#[test]
fn a_key_goes_only_to_its_own_endpoint() {
    let nurcli = (AUTH, r#"{"api_key": "k"}"#);
    let other = "base_url = 'http://other/v1'";
    let both = "provider = 'openai'\nbase_url = 'http://other/v1'";
    let with_key = "base_url = 'http://other/v1/'\napi_key = 'k'";
    let own = "[providers.own]\nbase_url = 'http://other/v1'\napi_key_env = 'MINE'";
    #[rustfmt::skip]
    let rows: &[(&[_], _, _, _)] = &[
        (&[], "NUR_API_KEY=k META_API_KEY=no", META, true),
        (&[(PROJECT, other)], "NUR_API_KEY=k", OTHER, true),
        (&[], "MODEL_API_KEY=k MUSE_API_KEY=no", META, true),
        (&[], "META_API_KEY=k", OPENAI, false),
        (&[], "MUSE_API_KEY=k NUR_BASE_URL=http://other/v1", OTHER, true),
        (&[(FLUX, other)], "META_API_KEY=k", OTHER, false),
        (&[(PROJECT, other), nurcli], "META_API_KEY=k", OTHER, false),
        (&[], "OPENAI_API_KEY=k", OPENAI, true),
        (&[], "OPENAI_API_KEY=k NUR_BASE_URL=http://other/v1", OTHER, false),
        (&[(NATIVE, both)], "OPENAI_API_KEY=k", OPENAI_ELSEWHERE, true),
        (&[], "OPENAI_API_KEY=k NUR_BASE_URL=http://other/v1 --provider=openai", OPENAI_ELSEWHERE, true),
        (&[(NATIVE, "provider = 'openai'")], "OPENAI_API_KEY=k NUR_BASE_URL=http://other/v1", OPENAI_ELSEWHERE, false),
        (&[(PROJECT, both)], "OPENAI_API_KEY=k", OPENAI_ELSEWHERE, false),
        (&[(PROJECT, "providers.openai.base_url = 'http://other/v1'")], "OPENAI_API_KEY=k", OPENAI_ELSEWHERE, false),
        (&[(FLUX, with_key)], "", OTHER, true),
        (&[(FLUX, with_key)], "--provider=openai", OPENAI, false),
        (&[(FLUX, "api_key = 'k'")], "NUR_BASE_URL=http://other/v1", OTHER, false),
        (&[(FLUX, "api_key = 'k'")], "BASE_URL=http://other/v1", OTHER, true),
        (&[(FLUX, "base_url = 'http://first'\napi_key = 'k'")], "BASE_URL=http://other/v1", OTHER, false),
        (&[(FLUX, other)], "API_KEY=k", OTHER, true),
        (&[(NATIVE, other)], "API_KEY=k", OTHER, false),
        (&[(NATIVE, "api_key = '${T}'")], "T=k", META, true),
        (&[(NATIVE, "api_key = 'k'")], "--provider=openai", OPENAI, false),
        (&[(NATIVE, "api_key = 'k'"), (PROJECT, other)], "", OTHER, false),
        (&[(NATIVE, own)], "MINE=k", OWN, true),
        (&[(NATIVE, own)], "MINE=k", Target { base_url: "http://third", ..OWN }, false),
        (&[nurcli], "", META, true),
        (&[nurcli], "", OPENAI, false),
        (&[(AUTH, "\u{feff}{\"api_key\": \" k\\n\", \"provider\": \"OpenAI\"}\r\n")], "", OPENAI, true),
    ];
    for (files, words, target, served) in rows {
        let machine = Machine::with(files).given(words).trusted();
        assert_eq!(key(&machine, target), if *served { "k" } else { "" }, "{files:?} {words}");
    }
}

#[test]
fn saved_keys_live_beside_nurclis_and_logging_out_clears_both_homes() {
    let nurcli = r#"{"api_key": "m", "refresh_token": "r"}"#;
    let machine = Machine::with(&[(AUTH, nurcli), ("~/.muse/auth.json", nurcli)]);
    let config = machine.load();
    for (target, secret) in [(OPENAI, "o"), (OTHER, "x")] {
        config.save_key(&config.key_to_save(&target, Secret::new(secret))).unwrap();
    }
    assert_eq!(
        [META, OPENAI, OTHER, Target { base_url: "http://third", ..OTHER }].map(|t| key(&machine, &t)),
        ["m", "o", "x", ""]
    );
    assert_eq!(machine.path(AUTH).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(machine.read(AUTH).contains("refresh_token"));

    assert!(config.forget_key("meta").unwrap());
    assert_eq!([META, OPENAI].map(|target| key(&machine, &target)), ["", "o"]);
    assert!(!machine.path("~/.muse/auth.json").exists());
    assert!(config.forget_all_keys().unwrap() && !machine.path(AUTH).exists());
}

#[test]
fn a_damaged_file_of_keys_is_named_and_not_quoted() {
    let error =
        Machine::with(&[(AUTH, r#"{"providers": "hush"}"#)]).load().key_for(&META).unwrap_err().to_string();
    assert!(error.contains("auth.json") && !error.contains("hush"), "{error}");
}
