use std::{fs, sync::Arc};

use nur_model::{Charge, Message, Part, Purpose, Reply};
use nur_session::{Error, Head, Journal, Mark, Setup};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{Fixture, prompt, texts};

#[derive(Clone, Debug)]
enum Step {
    Say(String),
    Request,
    Value(u8),
    /// Keeps so many of the last messages.
    Compact(usize),
    UndoCompaction,
    Rewind(usize),
    Resume,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let text =
        prop_oneof!["(?s).{0,12}", Just("\n{\"type\":\"checkpoint\"".into()), Just("é".repeat(20_000))];
    let step = prop_oneof![
        4 => text.prop_map(Step::Say),
        1 => Just(Step::Request),
        1 => any::<u8>().prop_map(Step::Value),
        2 => (0..4usize).prop_map(Step::Compact),
        1 => Just(Step::UndoCompaction),
        1 => any::<usize>().prop_map(Step::Rewind),
        1 => Just(Step::Resume),
    ];
    prop::collection::vec(step, 1..20)
}

/// What a session should hold, kept the plain way.
#[derive(Clone, Debug, Default)]
struct Expected {
    texts: Vec<String>,
    value: Option<u8>,
    requests: u64,
    /// For each compaction: the texts before it, and how many it left.
    compactions: Vec<(Vec<String>, usize)>,
}

impl Expected {
    fn check(&self, journal: &Journal) {
        assert_eq!(texts(journal), self.texts);
        assert_eq!((journal.value("value"), journal.spend().requests), (self.value, self.requests));
        assert_eq!(&*journal.setup().unwrap().system, "system");
    }

    fn take(
        &mut self,
        step: &Step,
        journal: &mut Journal,
        moments: &[(Mark, u64, Self)],
    ) -> Result<(), Error> {
        match step {
            Step::Say(text) => {
                self.texts.push(text.clone());
                journal.append(prompt(text))
            }
            Step::Request => {
                self.requests += 1;
                journal.add_request(Purpose::Turn, "model", &Charge::default())
            }
            Step::Value(value) => journal.set_value("value", self.value.insert(*value)),
            Step::Compact(keep) => {
                let from = self.texts.len().saturating_sub(*keep);
                let after = [&["summary".into()], &self.texts[from..]].concat();
                self.compactions.push((self.texts.clone(), after.len()));
                self.texts = after;
                journal.compact([&[prompt("summary")], &journal.messages()[from..]].concat())
            }
            Step::UndoCompaction => {
                assert_eq!(journal.undo_compaction()?, !self.compactions.is_empty());
                if let Some((before, left)) = self.compactions.pop() {
                    self.texts.splice(..left, before);
                }
                Ok(())
            }
            Step::Rewind(choice) => {
                let (mark, _, then) = &moments[choice % moments.len()];
                *self = Self { requests: self.requests, ..then.clone() };
                journal.rewind(*mark)
            }
            Step::Resume => Ok(()),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_prefix_of_any_journal_resumes_as_the_session_was_then(steps in steps(), cuts: [prop::sample::Index; 4]) {
        let fixture = Fixture::new();
        let mut journal = fixture.store.create("/project".as_ref());
        journal.set_setup(Arc::new(Setup { system: "system".into(), tools: [].into() }))?;
        journal.append(prompt("first"))?;
        let id = journal.id().to_owned();
        let path = fixture.path(journal.id(), ".jsonl");
        let mut expected = Expected { texts: vec!["first".into()], ..Expected::default() };
        let mut moments = vec![(journal.mark(), fs::metadata(&path)?.len(), expected.clone())];
        for step in &steps {
            if let Step::Resume = step {
                drop(journal);
                journal = fixture.store.resume(&id)?;
            }
            expected.take(step, &mut journal, &moments)?;
            expected.check(&journal);
            moments.push((journal.mark(), fs::metadata(&path)?.len(), expected.clone()));
        }
        drop(journal);

        let bytes = fs::read(&path)?;
        let anywhere = cuts.map(|cut| moments[0].1 + cut.index(bytes.len() + 1 - moments[0].1 as usize) as u64);
        let all_but_the_newline = moments[cuts[0].index(moments.len())].1 - 1;
        for cut in anywhere.into_iter().chain([all_but_the_newline, bytes.len() as u64]) {
            fs::write(&path, &bytes[..cut as usize])?;
            let mut then = moments.iter().rfind(|(_, length, _)| *length <= cut + 1).unwrap().2.clone();
            let mut journal = fixture.store.resume(&id)?;
            then.check(&journal);
            then.take(&Step::Say("after the crash".into()), &mut journal, &[])?;
            drop(journal);
            then.check(&fixture.store.resume(&id)?);
        }
    }
}

#[test]
fn a_journal_cut_inside_its_first_lines_goes_on() {
    let fixture = Fixture::new();
    let id = fixture.saved(&["first"]);
    let bytes = fs::read(fixture.path(&id, ".jsonl")).unwrap();
    for cut in 0..bytes.len() - 1 {
        fs::write(fixture.path(&id, ".jsonl"), &bytes[..cut]).unwrap();
        fixture.store.resume(&id).unwrap().append(prompt("again")).unwrap();
        let journal = fixture.store.resume(&id).unwrap();
        assert_eq!((texts(&journal), journal.damaged_lines()), (vec!["again".into()], 0), "cut at {cut}");
    }
}

#[test]
fn nothing_is_on_disk_until_the_first_message() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &[]);
    journal.set_value("mode", &"plan").unwrap();
    journal.save().unwrap();
    drop(journal);
    assert_eq!(fixture.file_count(), 0);
}

#[test]
fn a_refused_message_leaves_no_trace_and_the_next_is_saved() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &[]);
    let obstacle = fixture.path(journal.id(), ".jsonl");
    fs::create_dir(&obstacle).unwrap();
    assert!(matches!(journal.append(prompt("refused")), Err(Error::Write { .. })));
    fs::remove_dir(&obstacle).unwrap();
    journal.append(prompt("saved")).unwrap();
    assert_eq!(texts(&fixture.store.fork(journal.id()).unwrap()), ["saved"]);
}

#[test]
fn compactions_store_only_what_is_new() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &[&"x".repeat(100_000)]);
    for _ in 0..20 {
        journal.compact(vec![prompt("summary"), journal.messages().last().unwrap().clone()]).unwrap();
    }
    assert!(fs::metadata(fixture.path(journal.id(), ".jsonl")).unwrap().len() < 115_000);
}

#[test]
fn signed_reasoning_is_sent_only_after_the_prefix_that_it_was_made_for() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &["one"]);
    let parts = vec![Part::Reasoning { text: "hmm".into(), raw: Some("signature".into()) }];
    let signed = Arc::new(Message::Assistant(Reply { parts, ..Reply::default() }));
    journal.append(signed.clone()).unwrap();
    let before = journal.mark();
    journal.compact(vec![prompt("summary"), signed.clone()]).unwrap();
    assert_ne!(journal.messages()[1], signed);
    assert_eq!(fixture.store.fork(journal.id()).unwrap().messages(), journal.messages());
    journal.rewind(before).unwrap();
    assert_eq!(journal.messages()[1], signed);
}

#[test]
fn earlier_heads_are_kept() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &["one"]);
    let id = journal.id().to_owned();
    let head =
        |suffix| serde_json::from_slice::<Head>(&fs::read(fixture.path(&id, suffix)).unwrap()).unwrap();
    journal.append(prompt("two")).unwrap();
    journal.save().unwrap();
    assert_eq!((head(".json.bak").prompts, head(".json").prompts), (1, 2));
    journal.compact(vec![prompt("summary")]).unwrap();
    assert_eq!(head(".precompact.bak").context_start, 0);
    assert!(head(".json").context_start > 0);
}

#[test]
fn a_journal_edited_by_hand_falls_back_on_its_whole_history() {
    let fixture = Fixture::new();
    let mut journal = fixture.start("/project", &["one", "two"]);
    journal.compact(vec![prompt("summary"), journal.messages()[1].clone()]).unwrap();
    let id = journal.id().to_owned();
    let path = fixture.path(journal.id(), ".jsonl");
    drop(journal);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace('\n', "\r\n")).unwrap();
    let journal = fixture.store.resume(&id).unwrap();
    assert_eq!((texts(&journal), journal.damaged_lines()), (vec!["one".into(), "two".into()], 1));
}

#[test]
fn a_newer_journal_is_refused_and_left_alone() {
    let fixture = Fixture::new();
    let id = fixture.saved(&["one"]);
    let newer = "{\"type\":\"session\",\"version\":2}\n{\"torn";
    fs::write(fixture.path(&id, ".jsonl"), newer).unwrap();
    assert!(matches!(fixture.store.resume(&id), Err(Error::Newer { version: 2, .. })));
    assert!(matches!(fixture.store.fork(&id), Err(Error::Newer { version: 2, .. })));
    assert_eq!(fs::read_to_string(fixture.path(&id, ".jsonl")).unwrap(), newer);
}
