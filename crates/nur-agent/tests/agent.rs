//! The loop, against a model and a gate that are scripted in memory.

use std::{collections::VecDeque, sync::Arc};

use nur_agent::{Agent, Call, Ending, Fault, FinishCheck, Gate, Halt, History, NoCompaction, Transcript};
use nur_model::{
    CancellationToken, Delta, Message, Model, ModelError, Part, Purpose, Reply, Request, Stop, ToolCall,
    ToolOutput, async_trait,
};
use nur_protocol::StopReason;
use parking_lot::Mutex;

struct Script(Mutex<VecDeque<Reply>>);

#[async_trait]
impl Model for Script {
    async fn reply(&self, _: Request<'_>, _: &mut (dyn FnMut(Delta) + Send)) -> Result<Reply, ModelError> {
        self.0.lock().pop_front().ok_or(ModelError::Budget("The script is spent.".into()))
    }
}

/// Answers each call with its name. The call `stop` interrupts the work.
struct Echo;

#[async_trait]
impl Gate for Echo {
    fn is_parallel(&self, _: &Call) -> bool {
        false
    }

    async fn run(&self, call: &Call, cancel: &CancellationToken) -> ToolOutput {
        if call.name == "stop" {
            cancel.cancel();
        }
        ToolOutput::text(format!("ran {}", call.name))
    }
}

fn says(text: &str) -> Reply {
    Reply { parts: vec![Part::Text { text: text.into(), raw: None }], ..Reply::default() }
}

fn calls(names: &[&str]) -> Reply {
    let call = |name: &&str| {
        Part::ToolCall(ToolCall {
            id: (*name).into(),
            name: (*name).into(),
            arguments: "{}".into(),
            raw: None,
        })
    };
    Reply { parts: names.iter().map(call).collect(), ..Reply::default() }
}

/// The ending, and the text of each message that has any.
async fn run(replies: Vec<Reply>, turns: u32, checks: &mut [Box<dyn FinishCheck>]) -> (Ending, Vec<String>) {
    let history = Transcript::new("", Vec::new());
    let mut agent = Agent {
        model: &Script(Mutex::new(replies.into())),
        history: &history,
        compactor: &NoCompaction,
        gate: &Echo,
        emit: &|_| {},
        purpose: Purpose::Turn,
        cancel: CancellationToken::new(),
        turns_left: turns,
    };
    let ending = agent.run_until_accepted(checks).await;
    let texts = history.conversation().messages.into_iter().map(|message: Arc<Message>| message.text());
    (ending, texts.filter(|text| !text.is_empty()).collect())
}

fn reason(ending: &Ending) -> Option<StopReason> {
    ending.halt.as_ref().map(|halt| halt.reason)
}

#[tokio::test]
async fn calls_run_in_order_until_the_model_answers() {
    let (ending, history) = run(vec![calls(&["a", "b"]), says("Done.")], 9, &mut []).await;

    assert_eq!((ending.answer.as_str(), ending.halt), ("Done.", None));
    assert_eq!(history, ["ran a", "ran b", "Done."]);
}

#[tokio::test]
async fn every_call_gets_a_result_even_after_an_interrupt() {
    let (ending, history) = run(vec![calls(&["stop", "b"])], 9, &mut []).await;

    assert_eq!(reason(&ending), Some(StopReason::Interrupted));
    assert_eq!(history, ["ran stop", "Not run: the user interrupted."]);
}

#[tokio::test]
async fn a_reply_that_was_cut_off_is_continued_and_joined() {
    let (ending, _) = run(vec![Reply { stop: Stop::Length, ..says("Hal") }, says("f.")], 9, &mut []).await;

    assert_eq!(ending.answer, "Half.");
}

#[tokio::test]
async fn each_limit_and_fault_can_be_told_from_the_others() {
    let (ending, _) = run(vec![calls(&["a"]), calls(&["b"])], 1, &mut []).await;
    assert_eq!(reason(&ending), Some(StopReason::MaxTurns));

    let (ending, _) = run(vec![calls(&["a"]); 9], 9, &mut []).await;
    assert_eq!(reason(&ending), Some(StopReason::Repetition));

    let (ending, _) = run(Vec::new(), 9, &mut []).await;
    assert_eq!(reason(&ending), Some(StopReason::Budget));

    let (ending, _) = run(vec![Reply { stop: Stop::Refusal, ..says("No.") }], 9, &mut []).await;
    assert_eq!(ending.halt.and_then(|halt| halt.fault), Some(Fault::Declined));
}

#[tokio::test]
async fn a_check_sends_the_model_back_until_it_is_content() {
    struct Polite;

    #[async_trait]
    impl FinishCheck for Polite {
        async fn complaint(&mut self, ending: &mut Ending) -> Result<Option<String>, Halt> {
            Ok((!ending.answer.contains("please")).then(|| "Say please.".into()))
        }
    }

    let (ending, history) =
        run(vec![says("Merge."), says("Merge, please.")], 9, &mut [Box::new(Polite)]).await;

    assert_eq!(ending.halt, None);
    assert_eq!(history, ["Merge.", "Say please.", "Merge, please."]);
}

#[tokio::test]
async fn an_empty_reply_is_asked_for_again_three_times_and_is_never_the_end() {
    let (ending, history) = run(vec![says(" "), says("Here.")], 9, &mut []).await;
    assert_eq!((ending.halt, history), (None, vec!["Here.".to_owned()]));

    let (ending, _) = run([vec![says(""); 4], vec![says("Too late.")]].concat(), 9, &mut []).await;
    assert_eq!(ending.halt.and_then(|halt| halt.fault), Some(Fault::EmptyReply));
}

#[tokio::test]
async fn a_limit_leaves_the_last_words_that_the_model_said() {
    let mut first = calls(&["a"]);
    first.parts.extend(says("Half way.").parts);

    let (ending, _) = run(vec![first, calls(&["b"])], 2, &mut []).await;

    assert_eq!(ending.answer, "Half way.");
}

/// Its cache expires twice at once, and its one call lasts until that has been dealt with.
#[derive(Default)]
struct ShortCache {
    /// Each request's purpose, and how many messages it had.
    requests: Mutex<Vec<(Purpose, usize)>>,
    warmed: CancellationToken,
}

#[async_trait]
impl Model for ShortCache {
    async fn reply(
        &self,
        request: Request<'_>,
        _: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let mut requests = self.requests.lock();
        requests.push((request.purpose, request.messages.len()));
        Ok(if requests.len() == 1 { calls(&["slow"]) } else { says("Done.") })
    }

    async fn cache_expiring(&self, _: Request<'_>) {
        if self.requests.lock().len() == 3 {
            self.warmed.cancel();
            std::future::pending::<()>().await;
        }
    }
}

#[async_trait]
impl Gate for ShortCache {
    fn is_parallel(&self, _: &Call) -> bool {
        false
    }

    async fn run(&self, _: &Call, _: &CancellationToken) -> ToolOutput {
        self.warmed.cancelled().await;
        ToolOutput::text("ran")
    }
}

#[tokio::test]
async fn during_a_long_call_the_last_request_is_repeated_and_its_replies_are_dropped() {
    let world = ShortCache::default();
    let mut agent = Agent {
        model: &world,
        history: &Transcript::new("", Vec::new()),
        compactor: &NoCompaction,
        gate: &world,
        emit: &|_| {},
        purpose: Purpose::Turn,
        cancel: CancellationToken::new(),
        turns_left: 2,
    };

    assert_eq!(agent.run().await.halt, None);

    let expected = [(Purpose::Turn, 0), (Purpose::KeepWarm, 0), (Purpose::KeepWarm, 0), (Purpose::Turn, 2)];
    assert_eq!(*world.requests.lock(), expected);
}
