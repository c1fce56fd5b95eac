//! Money and tokens as people read and type them.

use nur_session::Spend;

pub fn cost(spend: &Spend) -> String {
    match spend.cost_usd() {
        Some(usd) => dollars(usd),
        None if spend.priced_usd > 0.0 => format!("over {}", dollars(spend.priced_usd)),
        None => "unknown".into(),
    }
}

pub fn dollars(usd: f64) -> String {
    format!("${usd:.*}", if usd > 0.0 && usd < 0.095 { 4 } else { 2 })
}

/// A comma is refused, since it may be a decimal point.
pub fn read_dollars(text: &str) -> Option<f64> {
    text.trim_start_matches('$')
        .trim()
        .parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && usd.is_sign_positive())
}

pub fn read_tokens(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let Some((number, unit)) =
        [("k", 1e3), ("m", 1e6)].iter().find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
    else {
        return text.replace([',', '_'], "").parse().ok();
    };
    number
        .trim()
        .parse()
        .ok()
        .filter(|count: &f64| count.is_finite() && *count >= 0.0)
        .map(|count| (count * unit).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_as_people_type_them() {
        for (text, usd) in
            [("2.5", Some(2.5)), ("$3", Some(3.0)), ("2,5", None), ("-1", None), ("inf", None), ("", None)]
        {
            assert_eq!(read_dollars(text), usd, "{text}");
        }
        for (text, tokens) in [
            ("500,000", Some(500_000)),
            ("1.5M", Some(1_500_000)),
            ("20k", Some(20_000)),
            ("1,5k", None),
            ("-3k", None),
        ] {
            assert_eq!(read_tokens(text), tokens, "{text}");
        }
    }
}
