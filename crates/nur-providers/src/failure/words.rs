//! The words by which servers name each failure, in lower case.

pub(super) type Words = &'static [&'static str];

pub(super) const OVERFLOW: Words = &[
    "context_length_exceeded",
    "context length exceeded",
    "context_window_exceeded",
    "context window exceeded",
    "contextwindowexceeded",
    "context window exceeds limit",
    "exceed_context_size_error",
    "request_too_large",
    "exceeds the context window",
    "exceeds the available context size",
    "context size has been exceeded",
    "exceed context limit",
    "maximum context length",
    "maximum prompt length",
    "maximum allowed input length",
    "range of input length",
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "input is too long",
    "context length is only",
    "exceeds the maximum number of tokens",
    "input token count",
    "reduce the length of the messages",
    "too large for model with",
    "exceeded model token limit",
    "than the context length",
    "model's context length",
    "configured context size",
];

/// What comes before the size of the window in those errors.
pub(super) const BEFORE_WINDOW: Words = &[
    "n_ctx",
    "context size (",
    "maximum context length is",
    "maximum context length of",
    "context length is only",
    "model's context length (",
    "maximum prompt length is",
    "maximum allowed input length of",
    "input length should be [1,",
    "too large for model with",
    "model token limit:",
    "max input tokens=",
    "tokens allowed",
    "tokens >",
];

pub(super) const QUOTA: Words = &[
    "insufficient_quota",
    "exceeded_current_quota_error",
    "insufficient balance",
    "insufficient_balance",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "usage_limit_exceeded",
    "budget_exceeded",
    "free allocated quota",
    "specified api usage limits",
    "key limit exceeded",
    "used all available credits",
    "arrearage",
    "code 1113 ",
];

/// DashScope's limit on tokens a minute, which it also calls a quota.
pub(super) const THROTTLE: Words = &["#token-limit", "throttling", "increase your quota limit"];

pub(super) const RATE_LIMIT: Words = &["rate limit", "rate_limit", "too many requests"];

pub(super) const BAD_KEY: Words =
    &["api key", "api_key", "api-key", "authentication", "token has expired", "token is expired"];

pub(super) const BAD_REASONING: Words = &[
    "bound to a different conversation",
    "cannot be modified",
    "corrupted thought signature",
    "invalid_encrypted_content",
    "could not be verified",
    "items are not persisted",
    "required following item",
    "required 'reasoning' item",
    "signature` in `thinking",
    "signature in thinking",
];

/// The server checks the model's calls itself, and another sample may pass.
pub(super) const BAD_SAMPLE: Words =
    &["tool_use_failed", "output_parse_failed", "error parsing tool call", "failed to parse tool call"];

/// A filter objects to something in the prompt.
pub(super) const FILTERED: Words = &[
    "content_filter",
    "content management policy",
    "data_inspection_failed",
    "datainspectionfailed",
    "considered high risk",
    "content exists risk",
    "sensitive content",
    "requires moderation",
];

/// The vendor has stopped the work itself, or the account may not do it.
pub(super) const BLOCKED: Words =
    &["misalignment_policy", "bio_policy", "cyber_policy", "not_eligible", "data_residency", "data policy"];

pub(super) const NO_SUCH_MODEL: Words = &[
    "not found",
    "not_found",
    "not exist",
    "unknown model",
    "invalid model",
    "not a valid model",
    "no such model",
];

/// Refusals that come with a status which says otherwise.
pub(super) const UNSUPPORTED: Words =
    &["image input is not supported", "support image input", "no endpoints found that"];

/// An error inside a stream that the same request would meet again.
pub(super) const FINAL: Words =
    &["invalid_", "permission_error", "not_found", "_policy", "image_", "unsupported"];

pub(super) const LOST_RESPONSE: Words = &["previous_response_not_found", "previous response with id"];
