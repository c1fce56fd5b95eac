//! The gate in front of real file tools, with a person who is played by the test.

use std::{fs, path::PathBuf, sync::Arc};

use nur_agent::{Call, Gate as _, Toolbox};
use nur_gate::{
    Approver, Caller, ClearedCall, Gate, Observer, PreparedCall, Review, Run, Verbatim,
    masking::{EventMasker, Mask},
};
use nur_hub::{Hub, Role};
use nur_model::{
    Answer, CancellationToken, Content, Message, Part, Question, Reply, Tool, ToolOutput, async_trait,
};
use nur_permissions::{Decision, Mode, Place, Policy, Rule};
use nur_protocol::{Event, EventReceiver, event_queue};
use nur_secrets::Masker;
use nur_tools::{Workspace, WriteFile};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

const KEY: &str = "sk-0123456789abcdef";

struct Scene {
    gate: Gate,
    project: PathBuf,
    _directory: TempDir,
}

impl Scene {
    fn new(mode: Mode) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let project = directory.path().canonicalize().unwrap();
        let mut policy = Policy::new(mode, Place::project(&project, "/nonexistent"));
        policy.add(Rule::parse(Decision::Deny, "write_file:*.lock", "the test").unwrap());
        let write: Arc<dyn Tool> = Arc::new(WriteFile::new(&Workspace::new(&project)));
        let gate = Gate {
            tools: Arc::new(Toolbox::new([write])),
            approver: Approver::new(Arc::new(policy), Hub::default()),
            observers: Vec::new(),
            results: Arc::new(Verbatim),
            caller: Caller::MainAgent,
        };
        Self { gate, project, _directory: directory }
    }

    fn view(&self, role: Role) -> EventReceiver {
        let (sender, receiver) = event_queue();
        self.gate.approver.hub.add_view(sender, role);
        receiver
    }

    async fn write(&self, path: &str, content: &str) -> String {
        let arguments = json!({ "path": path, "content": content });
        let call = Call { id: path.into(), name: "write_file".into(), arguments };
        Content::join_text(&self.gate.run(&call, &CancellationToken::new()).await.content)
    }

    async fn answer(&self, view: &mut EventReceiver, answer: Answer) -> Question {
        loop {
            if let Event::Ask { id, question } = view.recv().await.unwrap() {
                self.gate.approver.hub.answer(id, answer);
                return question;
            }
        }
    }

    fn has(&self, path: &str) -> bool {
        self.project.join(path).exists()
    }
}

/// Writes down each step of each call, and gives a fixed review.
struct Witness {
    name: &'static str,
    review: Review,
    steps: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Observer for Witness {
    async fn before(&self, _: &PreparedCall) -> Review {
        self.steps.lock().push(format!("{} reviews", self.name));
        self.review.clone()
    }

    async fn around(&self, _: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        self.steps.lock().push(format!("{} begins", self.name));
        let output = run.await;
        self.steps.lock().push(format!("{} ends", self.name));
        output
    }
}

fn witness(scene: &mut Scene, review: Review) -> Arc<Mutex<Vec<String>>> {
    let steps = Arc::<Mutex<Vec<String>>>::default();
    scene.gate.observers.push(Arc::new(Witness { name: "outer", review, steps: steps.clone() }));
    scene.gate.observers.push(Arc::new(Witness {
        name: "inner",
        review: Review::Pass,
        steps: steps.clone(),
    }));
    steps
}

#[tokio::test]
async fn observers_nest_around_a_call_and_never_see_a_denied_one() {
    let mut scene = Scene::new(Mode::Auto);
    let steps = witness(&mut scene, Review::Pass);
    let mut view = scene.view(Role::Script);

    scene.write("a.lock", "").await;
    scene.write("a.txt", "").await;

    let order =
        ["outer reviews", "inner reviews", "outer begins", "inner begins", "inner ends", "outer ends"];
    assert_eq!(*steps.lock(), order);
    assert_eq!(scene.gate.approver.denials.take()[0].subject, "a.lock");
    let denied = std::iter::from_fn(|| view.try_recv().ok()).filter_map(|event| match event {
        Event::ToolEnded { denied, .. } => Some(denied),
        _ => None,
    });
    assert_eq!(denied.collect::<Vec<_>>(), [true, false]);
}

#[tokio::test]
async fn arguments_from_an_observer_are_judged_again() {
    let mut scene = Scene::new(Mode::Auto);
    witness(
        &mut scene,
        Review::Amend { arguments: Some(json!({ "path": "b.lock", "content": "" })), ask: None },
    );

    assert!(scene.write("a.txt", "").await.starts_with("Permission denied"));
    assert!(!scene.has("a.txt") && !scene.has("b.lock"));
}

#[tokio::test]
async fn a_call_that_needs_approval_is_refused_until_somebody_is_there_to_give_it() {
    let scene = Scene::new(Mode::Manual);
    assert!(scene.write("a.txt", "").await.contains("nobody is there to ask"));

    let mut view = scene.view(Role::Person);
    let (result, _) =
        tokio::join!(scene.write("a.txt", ""), scene.answer(&mut view, Answer::No("use b".into())));
    assert!(result.contains("They added: use b") && !scene.has("a.txt"));

    tokio::join!(scene.write("a.txt", "one"), scene.answer(&mut view, Answer::Session));
    scene.write("a.txt", "two").await;
    assert_eq!(fs::read_to_string(scene.project.join("a.txt")).unwrap(), "two");
}

#[tokio::test]
async fn a_read_only_subagent_changes_nothing_and_the_person_is_asked_nothing() {
    let mut scene = Scene::new(Mode::Yolo);
    scene.gate.caller = Caller::Subagent { parent: "1".into(), read_only: true };
    scene.write("a.txt", "").await;
    assert!(!scene.has("a.txt"));

    let mut scene = Scene::new(Mode::Never);
    scene.gate.caller = Caller::Person;
    scene.write("a.txt", "").await;
    scene.write("a.lock", "").await;
    assert!(scene.has("a.txt") && !scene.has("a.lock"));
}

#[tokio::test]
async fn no_event_holds_a_secret_but_the_file_does() {
    let scene = Scene::new(Mode::Manual);
    scene.gate.approver.hub.set_filter(EventMasker::new(|| Masker::new([KEY])));
    let mut view = scene.view(Role::Person);
    let mut recorder = scene.view(Role::Script);

    tokio::join!(scene.write("a.txt", KEY), scene.answer(&mut view, Answer::Once));

    let events = format!("{:?}", Vec::from_iter(std::iter::from_fn(|| recorder.try_recv().ok())));
    assert!(!events.contains(KEY) && events.matches("[masked]").count() == 2, "{events}");
    assert_eq!(fs::read_to_string(scene.project.join("a.txt")).unwrap(), KEY);
}

#[test]
fn a_secret_is_masked_wherever_a_reply_cuts_it() {
    let reply = format!("Use {KEY} or sk-");
    for cut in 0..=reply.len() {
        let hub = Hub::default();
        hub.set_filter(EventMasker::new(|| Masker::new([KEY])));
        let (sender, mut view) = event_queue();
        hub.add_view(sender, Role::Script);

        hub.emit(Event::Text { text: reply[..cut].into() });
        hub.warn("Something else happens meanwhile.");
        hub.emit(Event::Text { text: reply[cut..].into() });
        hub.emit(Event::ReplyEnded);

        let pieces = std::iter::from_fn(|| view.try_recv().ok()).filter_map(|event| match event {
            Event::Text { text } => Some(text),
            _ => None,
        });
        assert_eq!(pieces.collect::<String>(), "Use [masked] or sk-", "cut at {cut}");
    }
}

#[test]
fn only_reasoning_that_is_masked_loses_its_signature() {
    let thought = |text: &str, signed: bool| Part::Reasoning {
        text: text.into(),
        raw: signed.then(|| json!("signed")),
    };
    let reply = |parts| Message::Assistant(Reply { parts, ..Reply::default() });
    let mut message = reply(vec![thought(KEY, true), thought("plain", true)]);

    assert!(message.mask(&Masker::new([KEY])));
    assert_eq!(message, reply(vec![thought("[masked]", false), thought("plain", true)]));
}

#[tokio::test]
async fn a_late_yes_lets_that_exact_call_through_once() {
    let scene = Scene::new(Mode::Manual);
    let approver = &scene.gate.approver;
    approver.hub.detach();

    for _ in 0..2 {
        assert!(scene.write("a.txt", "asked").await.contains("waiting for the user"));
    }
    approver.hub.answer(0, Answer::Once);
    approver.parking.answered().await;
    assert!(approver.take_news()[0].contains("approved `write_file a.txt`"));
    assert!(!approver.parking.is_in_use() && !scene.has("a.txt"));

    assert!(scene.write("a.txt", "another").await.contains("waiting for the user"));
    scene.write("a.txt", "asked").await;
    assert_eq!(fs::read_to_string(scene.project.join("a.txt")).unwrap(), "asked");
    assert!(scene.write("a.txt", "asked").await.contains("waiting for the user"));

    approver.give_up_parked();
    assert_eq!(approver.denials.take().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn in_auto_a_question_that_nobody_answers_is_parked_after_two_minutes() {
    let scene = Scene::new(Mode::Auto);
    let _view = scene.view(Role::Person);

    let refusal = scene.gate.approver.permit_connection("example.com", 443).await.unwrap_err();

    assert!(refusal.to_string().contains("waiting for the user"));
    assert_eq!(scene.gate.approver.hub.time_waited().as_secs(), 120);
}
