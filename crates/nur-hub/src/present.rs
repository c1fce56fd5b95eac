//! What a view that joins late must be told, beyond the stored conversation.

use nur_protocol::Event;

/// A view shows only the end of a running command's output.
const OUTPUT_TAIL_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Present {
    session: Option<Event>,
    status: Option<Event>,
    completions: Option<Event>,
    queued: Option<Event>,
    is_busy: bool,
    /// The reply that is streaming and the calls that are running, in order.
    under_way: Vec<Event>,
}

impl Present {
    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub(crate) fn observe(&mut self, event: &Event) {
        match event {
            Event::Session(_) => self.session = Some(event.clone()),
            Event::Status(_) => self.status = Some(event.clone()),
            Event::Completions { .. } => self.completions = Some(event.clone()),
            Event::Queued { .. } => self.queued = Some(event.clone()),
            Event::Started => self.is_busy = true,
            Event::Done(_) => {
                self.is_busy = false;
                self.under_way.clear();
            }
            Event::Text { text } | Event::Reasoning { text } => match (self.under_way.last_mut(), event) {
                (Some(Event::Text { text: said }), Event::Text { .. })
                | (Some(Event::Reasoning { text: said }), Event::Reasoning { .. }) => said.push_str(text),
                _ => self.under_way.push(event.clone()),
            },
            Event::ReplyEnded | Event::Retry { .. } => self.under_way.retain(|kept| call_of(kept).is_some()),
            Event::ToolStarted { call_id, .. } => {
                let output = Event::ToolOutput { call_id: call_id.clone(), text: String::new() };
                self.under_way.extend([event.clone(), output]);
            }
            Event::ToolOutput { call_id, text } => {
                let latest = self.under_way.iter_mut().rfind(|kept| call_of(kept) == Some(call_id));
                if let Some(Event::ToolOutput { text: tail, .. }) = latest {
                    tail.push_str(text);
                    tail.drain(..tail.ceil_char_boundary(tail.len().saturating_sub(OUTPUT_TAIL_BYTES)));
                }
            }
            Event::ToolEnded { call_id, .. } => self.under_way.retain(|kept| call_of(kept) != Some(call_id)),
            _ => {}
        }
    }

    /// The events that bring a new view up to date, with `past` in its place among them.
    pub(crate) fn events(&self, past: Vec<Event>) -> Vec<Event> {
        let mut events = Vec::from_iter(self.session.iter().chain(&self.status).cloned());
        events.extend(past);
        events.extend(self.completions.clone());
        events.extend(self.is_busy.then_some(Event::Started));
        events.extend(self.queued.clone());
        let is_silence = |event: &&Event| matches!(event, Event::ToolOutput { text, .. } if text.is_empty());
        events.extend(self.under_way.iter().filter(|event| !is_silence(event)).cloned());
        events
    }
}

fn call_of(event: &Event) -> Option<&String> {
    match event {
        Event::ToolStarted { call_id, .. } | Event::ToolOutput { call_id, .. } => Some(call_id),
        _ => None,
    }
}
