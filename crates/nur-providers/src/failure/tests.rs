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
        ("The number of tokens to keep is greater than the context length", None),
    ] {
        assert_eq!(failure(400, &[], body).kind, Kind::Overflow { window }, "{body}");
    }
}

#[test]
fn only_what_may_pass_is_retried() {
    for (status, headers, body, kind) in [
        (429, &[][..], "Rate limit reached: input token count per minute", Kind::Passing),
        (429, &[], r#"{"error":{"code":"insufficient_quota"}}"#, Kind::OutOfMoney),
        (402, &[], "", Kind::OutOfMoney),
        (402, &[("retry-after", "1")], "", Kind::Passing),
        (413, &[], r#"{"error":{"code":"rate_limit_exceeded"}}"#, Kind::Overflow { window: None }),
        (529, &[], "", Kind::Passing),
        (500, &[("x-should-retry", "false")], "", Kind::Refused),
        (400, &[("x-should-retry", "true")], "", Kind::Passing),
        (400, &[], r#"{"error":{"code":"tool_use_failed"}}"#, Kind::Passing),
        (400, &[], r#"[{"error":{"message":"API key not valid"}}]"#, Kind::BadKey),
        (404, &[], r#"{"error":"model 'x' not found"}"#, Kind::UnknownModel),
        (404, &[], "", Kind::WrongAddress),
        (400, &[], "no", Kind::Refused),
    ] {
        assert_eq!(failure(status, headers, body).kind, kind, "{status} {body}");
    }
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
