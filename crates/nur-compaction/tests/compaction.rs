use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use nur_compaction::{Cause, Compacted, Gauge, Job, Method, Options, WindowFull, threshold};
use nur_model::{
    Delta, Message, Model, ModelError, Part, Reply, Request, Todo, TodoStatus, ToolCall, ToolOutput,
    ToolResult, Usage, UserKind, async_trait,
};
use proptest::{prelude::*, test_runner::RngSeed};

type Messages = Vec<Arc<Message>>;

const OPTIONS: Options = Options { window: 8_000, keep_user_turns: 2, tool_body_max_chars: 800 };

/// Refuses a transcript of more than `max_bytes`, and remembers the others.
struct Summariser {
    max_bytes: usize,
    accepted: Mutex<Vec<String>>,
}

impl Summariser {
    fn taking(max_bytes: usize) -> Self {
        Self { max_bytes, accepted: Mutex::default() }
    }
}

#[async_trait]
impl Model for Summariser {
    async fn reply(
        &self,
        request: Request<'_>,
        _: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let text = request.messages[0].text();
        if text.len() > self.max_bytes {
            return Err(ModelError::Overflow { message: "too long".into(), window: None });
        }
        self.accepted.lock().unwrap().push(text);
        Ok(Reply { parts: vec![Part::Text { text: "THE SUMMARY".into(), raw: None }], ..Reply::default() })
    }
}

fn user(kind: UserKind, text: &str) -> Messages {
    vec![Arc::new(Message::user(kind, text))]
}

fn said(text: &str, input_tokens: u64) -> Messages {
    let parts = vec![Part::Text { text: text.into(), raw: None }];
    let usage = Usage { input_tokens, ..Usage::default() };
    vec![Arc::new(Message::Assistant(Reply { parts, usage, ..Reply::default() }))]
}

/// One reply with a call for each size of result.
fn step(name: &str, sizes: &[usize]) -> Messages {
    let id = |index| format!("{name}-{index}");
    let call = |index| {
        Part::ToolCall(ToolCall { id: id(index), name: name.into(), arguments: "{}".into(), raw: None })
    };
    let result = |(index, size): (_, &usize)| {
        Message::Tool(ToolResult::new(id(index), ToolOutput::text("aé".repeat(size / 3))))
    };
    let reply = Message::Assistant(Reply { parts: (0..sizes.len()).map(call).collect(), ..Reply::default() });
    [reply].into_iter().chain(sizes.iter().enumerate().map(result)).map(Arc::new).collect()
}

fn turn(prompt: &str, result_bytes: usize, answer_bytes: usize) -> Messages {
    [user(UserKind::Prompt, prompt), step(prompt, &[result_bytes]), said(&"w".repeat(answer_bytes), 0)]
        .concat()
}

fn tokens(messages: &Messages) -> u64 {
    Gauge::new("system", &[], messages.len()).read(messages).tokens
}

fn compact(
    messages: &Messages,
    options: Options,
    cause: Cause,
    model: &Summariser,
) -> Result<Option<Compacted>, WindowFull> {
    let reading = Gauge::new("system", &[], 0).read(messages);
    let tasks = &[Todo { content: "THE TASK".into(), status: TodoStatus::InProgress }];
    let save_whole = &|_: &str| Some("/whole.txt".into());
    let plan =
        Job { options, cause, reading, system: "system", tools: &[], messages, tasks, save_whole }.plan()?;
    let executor = tokio::runtime::Builder::new_current_thread().build().unwrap();
    Ok(plan.map(|plan| executor.block_on(plan.carry_out(model)).unwrap()))
}

fn under_pressure(messages: &Messages, options: Options) -> Compacted {
    compact(messages, options, Cause::Pressure, &Summariser::taking(usize::MAX)).unwrap().unwrap()
}

fn text(messages: &Messages) -> String {
    messages.iter().map(|message| message.text()).collect::<Vec<_>>().join("\n")
}

fn holds(messages: &Messages, message: &Arc<Message>) -> bool {
    messages.iter().any(|kept| Arc::ptr_eq(kept, message))
}

#[test]
fn the_request_for_a_summary_and_the_conversation_that_follows() {
    let messages = ["first", "second", "third"].map(|prompt| turn(prompt, 12, 8)).concat();
    let options = Options { keep_user_turns: 1, ..OPTIONS };
    let cause = Cause::Asked { focus: Some("the tests") };
    let model = Summariser::taking(usize::MAX);
    let summarised = compact(&messages, options, cause, &model).unwrap().unwrap();
    insta::assert_snapshot!("request", model.accepted.lock().unwrap().join("\n"));
    insta::assert_snapshot!("summarised", text(&summarised.messages));
    let digested = compact(&messages, options, cause, &Summariser::taking(0)).unwrap().unwrap();
    insta::assert_snapshot!("digested", text(&digested.messages));
}

#[test]
fn the_gauge_believes_only_fresh_and_plausible_figures() {
    // The reply's figure, how many messages were carried over, and the reading.
    for (reported, carried_over, expected) in
        [(3_000, 0, 3_104), (3_000, 2, 1_115), (0, 0, 1_115), (50, 0, 1_115)]
    {
        let messages = [
            user(UserKind::Prompt, &"x".repeat(4_000)),
            said("ok", reported),
            user(UserKind::Steer, &"y".repeat(400)),
        ];
        assert_eq!(Gauge::new("system", &[], carried_over).read(&messages.concat()).tokens, expected);
    }
}

#[test]
fn shortening_old_results_comes_first_and_needs_no_model() {
    let messages = [turn("one", 26_000, 10), turn("two", 2_000, 10), turn("three", 2_000, 10)].concat();
    let compacted = under_pressure(&messages, OPTIONS);
    assert_eq!((compacted.method, compacted.messages[2].text().chars().count()), (Method::Shortened, 800));
    assert_eq!(compacted.messages[4..], messages[4..]);

    let intact = under_pressure(&messages, Options { tool_body_max_chars: 0, ..OPTIONS });
    assert_eq!(intact.method, Method::Summarised);
}

#[test]
fn a_summary_keeps_instructions_tasks_and_the_last_turns_and_marks_the_current_request() {
    let instructions = user(UserKind::Instructions, "THE RULE");
    let kept = [turn("two", 2_000, 10), turn("three", 2_000, 10)].concat();
    let messages = [turn("push it", 10, 26_000), instructions.clone(), kept.clone()].concat();
    let after = under_pressure(&messages, OPTIONS).messages;
    assert!(kept.iter().chain(&instructions).all(|message| holds(&after, message)));
    let text = text(&after);
    assert!(text.contains("THE SUMMARY") && text.contains("THE TASK") && !text.contains("push it"));
    let before = |prompt| text.lines().take_while(|line| *line != prompt).last().unwrap();
    assert!(before("two").contains("already done") && before("three").starts_with("Current request"));
}

#[test]
fn kept_turns_that_are_too_long_lose_their_steps_before_their_answers() {
    let messages = [turn("one", 26_000, 10), turn("two", 10, 10)].concat();
    let after = under_pressure(&messages, Options { tool_body_max_chars: 0, ..OPTIONS }).messages;
    assert_eq!([0, 2, 3].map(|index| holds(&after, &messages[index])), [true, false, true]);
}

#[test]
fn an_overflow_spares_the_kept_turns_the_first_time() {
    let messages = ["one", "two", "three"].map(|prompt| turn(prompt, 600, 600)).concat();
    for (earlier, spared) in [(0, true), (1, false)] {
        let after = compact(&messages, OPTIONS, Cause::Overflow { earlier }, &Summariser::taking(usize::MAX));
        let after = after.unwrap().unwrap().messages;
        assert_eq!(messages[4..].iter().all(|message| holds(&after, message)), spared);
    }
}

#[test]
fn a_transcript_that_overflows_goes_in_pieces_and_then_without_the_model() {
    let messages = [turn("one", 10, 26_000), turn("two", 10, 10), turn("three", 10, 10)].concat();
    let small = Summariser::taking(6_000);
    assert_eq!(
        compact(&messages, OPTIONS, Cause::Pressure, &small).unwrap().unwrap().method,
        Method::Summarised
    );
    let pieces = small.accepted.into_inner().unwrap();
    assert!(pieces.len() > 4 && pieces[1..].iter().all(|piece| piece.contains("THE SUMMARY")));

    let compacted = compact(&messages, OPTIONS, Cause::Pressure, &Summariser::taking(0)).unwrap().unwrap();
    assert!(
        matches!(compacted.method, Method::Digested(_))
            && text(&compacted.messages).contains("The user asked: one")
    );
}

#[test]
fn a_request_is_clipped_only_when_it_cannot_fit() {
    let long = user(UserKind::Prompt, &"x".repeat(28_000));
    assert_eq!(compact(&long, OPTIONS, Cause::Pressure, &Summariser::taking(0)), Ok(None));

    let compacted =
        under_pressure(&user(UserKind::Prompt, &format!("START{}END", "x".repeat(90_000))), OPTIONS);
    assert!(compacted.clipped_request && tokens(&compacted.messages) < 4_000);
    assert!(["START", "END", "/whole.txt"].iter().all(|part| text(&compacted.messages).contains(part)));
}

#[test]
fn instructions_that_fill_the_window_are_named() {
    let messages = [user(UserKind::Instructions, &"x".repeat(28_000)), turn("one", 10, 10)].concat();
    let full = compact(&messages, OPTIONS, Cause::Pressure, &Summariser::taking(0)).unwrap_err();
    assert_eq!(full, WindowFull { instructions: 7_006, tools: 0, window: 8_000 });
}

#[test]
fn asking_summarises_even_a_short_conversation_with_its_focus() {
    let model = Summariser::taking(usize::MAX);
    let after = compact(&turn("one", 10, 10), OPTIONS, Cause::Asked { focus: Some("THE PARSER") }, &model)
        .unwrap()
        .unwrap();
    assert!(model.accepted.lock().unwrap()[0].contains("THE PARSER"));
    assert!(!text(&after.messages).contains("Current request"));
}

fn assert_paired(messages: &Messages) {
    let mut open = HashSet::new();
    for message in messages {
        match &**message {
            Message::Tool(result) => assert!(open.remove(&result.call_id), "a result lost its call"),
            _ if !open.is_empty() => panic!("a call lost its result"),
            Message::Assistant(reply) => open.extend(reply.calls().map(|call| call.id.clone())),
            Message::User(_) => {}
        }
    }
    assert!(open.is_empty(), "a call lost its result");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_long_session_stays_in_its_window_with_its_calls_paired_and_its_request_whole(
        growth in prop::collection::vec((0..8u8, prop::collection::vec(prop_oneof![0..3_000usize, 0..50_000usize], 1..4)), 1..40),
        keep_user_turns in 0..6usize,
        tool_body_max_chars in prop::sample::select(vec![0, 10, 800, 20_000]),
        summariser_bytes in prop::sample::select(vec![0, 5_000, usize::MAX]),
    ) {
        let options = Options { keep_user_turns, tool_body_max_chars, ..OPTIONS };
        let mut messages = user(UserKind::Prompt, "first");
        let mut request = messages[0].clone();
        for (index, (kind, sizes)) in growth.into_iter().enumerate() {
            messages.extend(match kind {
                0 => user(UserKind::Prompt, &"p".repeat(sizes[0] / 5)),
                1 => user(UserKind::Note, &"n".repeat(sizes[0])),
                2 => said(&"s".repeat(sizes[0]), 0),
                _ => step(&index.to_string(), &sizes),
            });
            request = messages.last().filter(|message| message.is_prompt()).unwrap_or(&request).clone();
            if tokens(&messages) > threshold(options.window) {
                let compacted = compact(&messages, options, Cause::Pressure, &Summariser::taking(summariser_bytes))?;
                messages = compacted.expect("something to give up").messages;
            }
            assert_paired(&messages);
            prop_assert!(tokens(&messages) <= threshold(options.window), "{} tokens", tokens(&messages));
            prop_assert!(holds(&messages, &request));
        }
    }
}
