use std::time::Duration;

use nur_hub::{Asked, Hub, Role};
use nur_model::{Answer, OutputClass, Question};
use nur_protocol::{Event, EventReceiver, event_queue};

fn join(hub: &Hub, role: Role) -> EventReceiver {
    let (sender, receiver) = event_queue();
    hub.join(sender, role, Vec::new());
    receiver
}

fn seen(view: &mut EventReceiver) -> Vec<Event> {
    std::iter::from_fn(|| view.try_recv().ok()).collect()
}

fn question(title: &str) -> Question {
    Question::choose(title, "", Vec::new())
}

#[test]
fn a_late_view_sees_the_running_call_and_the_oldest_question() {
    let hub = Hub::default();
    let started = |id: &str| Event::ToolStarted {
        call_id: id.into(),
        tool: "bash".into(),
        verb: "Run".into(),
        subject: "make".into(),
        class: OutputClass::Shell,
        is_command: true,
        parent: None,
    };
    let output = |text: &str| Event::ToolOutput { call_id: "2".into(), text: text.into() };
    let ended = Event::ToolEnded {
        call_id: "1".into(),
        text: String::new(),
        is_error: false,
        denied: false,
        details: None,
        duration_ms: 0,
    };
    let said = Event::Text { text: "In the journal by now".into() };
    for event in
        [Event::Started, said, Event::ReplyEnded, started("1"), started("2"), output("a"), ended, output("b")]
    {
        hub.emit(event);
    }
    let _open = [hub.pose(question("First"), true), hub.pose(question("Second"), true)];

    let ask = Event::Ask { id: 0, question: question("First") };
    assert_eq!(
        seen(&mut join(&hub, Role::Person)),
        [Event::Started, started("2"), output("ab"), ask, Event::Ready]
    );
}

#[tokio::test]
async fn an_answer_from_one_view_takes_the_question_from_all_and_shows_the_next() {
    let hub = Hub::default();
    let mut first = hub.pose(question("First"), true);
    let second = hub.pose(question("Second"), true);
    let mut view = join(&hub, Role::Person);
    seen(&mut view);

    hub.answer(0, Answer::Chosen(1));
    assert_eq!((&mut first).await, Answer::Chosen(1));
    drop((first, second));

    let next = Event::Ask { id: 1, question: question("Second") };
    assert_eq!(seen(&mut view), [Event::Withdrawn { id: 0 }, next, Event::Withdrawn { id: 1 }]);
}

#[tokio::test]
async fn whether_anyone_watches_follows_the_views() {
    let hub = Hub::default();
    let _script = join(&hub, Role::Script);
    assert_eq!(hub.ask(question("Anyone?")).await, Answer::Dismissed);

    let person = join(&hub, Role::Remote { answers: true });
    assert!(hub.is_watched());
    drop(person);
    assert!(!hub.is_watched());
}

#[test]
fn a_remote_view_that_reads_nothing_is_dropped() {
    let hub = Hub::default();
    let _stuck = join(&hub, Role::Remote { answers: true });
    for _ in 0..10 {
        hub.report("x".repeat(1 << 20));
    }
    assert!(!hub.is_watched());
}

#[tokio::test(start_paused = true)]
async fn a_question_is_parked_when_patience_runs_out_and_the_next_at_once() {
    let hub = Hub::default();
    let mut view = join(&hub, Role::Person);
    let patience = Some(Duration::from_secs(120));

    let Asked::Parked(first) = hub.ask_or_park(question("First"), patience).await else { panic!("answered") };
    let Asked::Parked(_second) = hub.ask_or_park(question("Second"), patience).await else {
        panic!("answered")
    };
    assert_eq!(hub.time_waited().as_secs(), 120);

    hub.set_stalled(true);
    hub.answer(0, Answer::Once);
    assert_eq!(first.await, Answer::Once);
    let waits = seen(&mut view).into_iter().filter_map(|event| match event {
        Event::Waiting { for_user } => Some(for_user),
        _ => None,
    });
    assert_eq!(waits.collect::<Vec<_>>(), [true, false, true, false]);
}

#[tokio::test]
async fn a_question_is_parked_when_its_last_watcher_leaves() {
    let hub = Hub::default();
    hub.detach();
    let view = join(&hub, Role::Remote { answers: true });

    let (asked, ()) = tokio::join!(hub.ask_or_park(question("Still there?"), None), async { drop(view) });

    assert!(matches!(asked, Asked::Parked(_)));
}
