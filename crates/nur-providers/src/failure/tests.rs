use serde_json::json;

use super::*;

fn failure(status: u16, headers: &[(&'static str, &str)], body: &str) -> Failure {
    let headers =
        headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    Failure::http(status, &headers, body)
}

#[test]
fn every_vendors_overflow_is_known_with_its_window() {
    for (body, window) in [
        (r#"{"error":{"code":"context_length_exceeded","message":"too much"}}"#, None),
        ("This model's maximum context length is 65,536 tokens. However, you requested 70000", Some(65_536)),
        ("prompt is too long: 213462 tokens > 200000 maximum", Some(200_000)),
        ("You passed 9 input tokens. However, the model's context length is only 4096 tokens", Some(4096)),
        (
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            Some(1_048_575),
        ),
        (
            "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
            Some(131_072),
        ),
        ("Please reduce the length of the messages or completion.", None),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", Some(32_768)),
        ("Your request exceeded model token limit: 262144 (requested: 291351)", Some(262_144)),
        (r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9010,"n_ctx":8192}}"#, Some(8192)),
        (r#"{"error":{"code":"1261","message":"Prompt too long"}}"#, None),
        ("Prompt exceeds max length", None),
        ("invalid params, context window exceeds limit", None),
        ("Range of input length should be [1, 30720]", Some(30_720)),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", Some(8192)),
        ("Input length 9000 exceeds the maximum allowed input length of 8,000 tokens.", Some(8000)),
        ("prompt too long; exceeded max context length by 12 tokens", None),
        (
            "litellm.ContextWindowExceededError: Context Window exceeded. Max Input Tokens=200000, Got=9",
            Some(200_000),
        ),
        ("The number of tokens to keep is greater than the context length", None),
    ] {
        assert_eq!(failure(400, &[], body).kind, Kind::Overflow { window }, "{body}");
    }
}

#[test]
fn each_failure_is_known_by_what_the_server_says_for_itself() {
    let error =
        |code: &str, message: &str| json!({ "error": { "code": code, "message": message } }).to_string();
    let generated = |code: &str, output: &str| {
        json!({ "error": { "code": code, "failed_generation": output } }).to_string()
    };
    let throttled = "You exceeded your current quota. See https://example.com/error-code#token-limit";
    let too_large = "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 50000.";
    for (status, headers, body, kind) in [
        (429, &[][..], "Rate limit reached: input token count per minute".into(), Kind::RateLimit),
        (429, &[], error("insufficient_quota", ""), Kind::Quota),
        (429, &[], error("insufficient_quota", throttled), Kind::RateLimit),
        (429, &[], error("1113", "余额不足"), Kind::Quota),
        (429, &[], r#"{"error":{"type":"exceeded_current_quota_error"}}"#.into(), Kind::Quota),
        (429, &[], error("subscription_sharing_usage_limit_exceeded", ""), Kind::Quota),
        (429, &[], error("rate_limit_exceeded", too_large), Kind::Overflow { window: Some(30_000) }),
        (
            400,
            &[],
            error("invalid_request_error", "You have reached your specified API usage limits."),
            Kind::Quota,
        ),
        (403, &[], error("", "Key limit exceeded (monthly limit)"), Kind::Quota),
        (429, &[], error("", "Your team has used all available credits"), Kind::Quota),
        (402, &[], String::new(), Kind::Quota),
        (402, &[("retry-after", "1")], String::new(), Kind::RateLimit),
        (413, &[], error("rate_limit_exceeded", ""), Kind::Overflow { window: None }),
        (529, &[], String::new(), Kind::Overloaded),
        (500, &[("x-should-retry", "false")], String::new(), Kind::Blocked),
        (400, &[("x-should-retry", "true")], String::new(), Kind::Server),
        (400, &[], generated("tool_use_failed", "api_key = model not found"), Kind::BadReply),
        (400, &[], generated("other", "api_key = rate limit"), Kind::Refused),
        (422, &[], r#"{"detail":[{"msg":"no","input":"prompt is too long"}]}"#.into(), Kind::Refused),
        (400, &[], r#"[{"error":{"message":"API key not valid"}}]"#.into(), Kind::BadKey),
        (
            400,
            &[],
            error("", "`thinking` blocks in the latest message cannot be modified"),
            Kind::BadReasoning,
        ),
        (400, &[], error("content_filter", ""), Kind::Filtered),
        (403, &[], "<html>Blocked</html>".into(), Kind::Filtered),
        (400, &[], error("misalignment_policy_violation", ""), Kind::Blocked),
        (404, &[], r#"{"error":"model 'x' not found"}"#.into(), Kind::UnknownModel),
        (404, &[], error("DeploymentNotFound", "The API deployment does not exist."), Kind::UnknownModel),
        (404, &[], error("", "No endpoints found that support tool use."), Kind::Refused),
        (404, &[], error("", "No endpoints found matching your data policy"), Kind::Blocked),
        (404, &[], String::new(), Kind::WrongAddress),
        (400, &[], "no".into(), Kind::Refused),
    ] {
        assert_eq!(failure(status, headers, &body).kind, kind, "{status} {body}");
    }
    assert_eq!(Failure::in_stream(&json!({ "code": "image_too_large" })).kind, Kind::Refused);
}

#[test]
fn the_servers_delay_is_read_wherever_it_is() {
    for (headers, body, milliseconds) in [
        (&[("retry-after-ms", "250"), ("retry-after", "9")][..], "", Some(250)),
        (&[("retry-after", "1.5")], "try again in 9s", Some(1500)),
        (&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], "", Some(0)),
        (&[("retry-after", "-1")], "", None),
        (&[("retry-after", "NaN")], "", None),
        (&[], "Please try again in 4.75s.", Some(4750)),
        (&[], "Please try again in 20ms", Some(20)),
        (&[], "Please try again in 1m30.5s. Need more?", Some(90_500)),
        (&[], "Please retry after 2 seconds", Some(2000)),
        (&[], r#"{"retryDelay": "7s"}"#, Some(7000)),
        (&[], "try again in a while", None),
        (&[], r#"{"error":{"resets_in_seconds":7200}}"#, Some(7_200_000)),
        (&[("x-ratelimit-reset-tokens", "6m0s"), ("x-ratelimit-remaining-tokens", "0")], "", Some(360_000)),
        (&[("x-ratelimit-reset-tokens", "6m0s"), ("x-ratelimit-remaining-tokens", "9")], "", None),
        (&[("anthropic-ratelimit-tokens-reset", "2020-01-01T00:00:00Z")], "", Some(0)),
        (&[("x-ratelimit-reset", "1600000000000")], "", Some(0)),
    ] {
        assert_eq!(
            failure(429, headers, body).delay,
            milliseconds.map(Duration::from_millis),
            "{headers:?} {body}"
        );
    }
}

#[test]
fn the_message_is_one_line_from_any_envelope() {
    for body in [
        r#"{"error":{"message":"no\n way","code":null}}"#,
        r#"{"error":"no way"}"#,
        r#"{"detail":"no way"}"#,
        r#"[{"error":{"message":"no way"}}]"#,
        r#"{"error":{"message":"Provider returned error","metadata":{"raw":"no way"}}}"#,
        "no\u{7}\r\nway",
    ] {
        assert_eq!(failure(400, &[], body).message, "no way", "{body}");
    }
}
