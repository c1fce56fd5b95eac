//! Choosing how much to give up. Sizes here are estimated tokens of the messages alone.

use std::sync::Arc;

use nur_model::Message;

use crate::{
    Cause, Plan,
    gauge::{
        BYTES_PER_TOKEN, SMALL_MESSAGE_TOKENS, hard_limit, message_tokens, text_tokens, threshold, tokens_of,
    },
    layout::{Cut, is_from_person, task_list},
    shorten::{shorten_request, shorten_result},
};

impl Plan<'_> {
    pub(crate) fn choose_stage(&mut self) {
        let job = self.job;
        let turns = job.latest_prompts(job.options.keep_user_turns).min(job.current().unwrap_or(usize::MAX));
        let mut cut = Cut { tail: turns, prompts: turns, answers: false, current: job.current() };

        self.shorten_results(0..turns, job.options.tool_body_max_chars);
        if self.shortening_is_enough() {
            return;
        }
        if !self.makes_room(&cut) {
            let recent = self.first_step_within(job.target() / 2).min(self.last_step());
            self.shorten_results(turns..recent, job.options.tool_body_max_chars);
            if self.shortening_is_enough() {
                return;
            }
        }
        if !self.makes_room(&cut) {
            cut = self.cut_into_turns(cut);
        }
        self.cut = cut.removes_any(&self.messages).then_some(cut);
    }

    /// Whether `cut` frees enough. It may leave more than the target, since keeping whole turns is
    /// worth an earlier next compaction.
    fn makes_room(&self, cut: &Cut) -> bool {
        let job = &self.job;
        let room = match job.cause {
            Cause::Overflow { earlier: 1.. } => job.target(),
            _ => job.room_within(threshold(job.options.window)) / 4 * 3,
        };
        self.size_after(cut) <= room && cut.removes_any(&self.messages)
    }

    /// Summarises steps of the kept turns, and gives up more only while the rest cannot fit.
    fn cut_into_turns(&mut self, mut cut: Cut) -> Cut {
        let job = self.job;
        let end = self.messages.len();
        cut.tail = end;
        self.fit_prompts(&mut cut);
        let rest = self.size_after(&cut);
        // Keeping at most half of what there is makes sure of progress, whatever the estimates say.
        let room = job.target().saturating_sub(rest).min(tokens_of(&self.messages) / 2);
        let last_step = self.last_step();
        cut.tail = self.first_step_within(room).min(last_step).max(cut.prompts);

        let room = job.limit().saturating_sub(rest);
        if self.size_after(&cut) > job.limit() && job.options.tool_body_max_chars > 0 {
            let share = room * BYTES_PER_TOKEN / 2 / (end - last_step).max(1) as u64;
            self.shorten_results(last_step..end, job.options.tool_body_max_chars.max(share as usize));
        }
        let is_forced =
            job.cause != Cause::Pressure && !cut.removes_any(&self.messages) && !self.has_shortened(|_| true);
        if self.size_after(&cut) > job.limit() || is_forced {
            cut.tail = end;
        }
        Some(Cut { answers: true, ..cut }).filter(|with_answers| self.makes_room(with_answers)).unwrap_or(cut)
    }

    /// Lets go of the earlier prompts, and then of the middle of the current one, if they cannot fit.
    fn fit_prompts(&mut self, cut: &mut Cut) {
        let job = self.job;
        let limit = match job.cause {
            Cause::Overflow { earlier: 1.. } => job.limit().max(SMALL_MESSAGE_TOKENS + job.summary_tokens()),
            _ => job.room_within(threshold(job.options.window)),
        };
        let last = job.latest_prompts(1);
        while cut.prompts < last && self.size_after(cut) > limit / 4 * 3 {
            let next = self.messages[cut.prompts + 1..].iter().position(|message| message.is_prompt());
            cut.prompts += 1 + next.unwrap_or(0);
        }
        let kept = tokens_of(cut.kept(&self.messages).map(|(_, message)| message));
        let was_refused = matches!(job.cause, Cause::Overflow { earlier: 1.. }) && kept > limit;
        if kept > job.room_within(hard_limit(job.options.window)) || was_refused {
            let count = self.messages[cut.prompts..].iter().filter(|message| is_from_person(message)).count();
            let share = (job.target() / count.max(1) as u64).max(SMALL_MESSAGE_TOKENS);
            for message in &mut self.messages[cut.prompts..] {
                if let Message::User(user) = &**message
                    && is_from_person(message)
                    && message_tokens(message) > share
                {
                    *message =
                        shorten_request(user, (share * BYTES_PER_TOKEN) as usize, job.save_whole).into();
                }
            }
        }
    }

    fn shorten_results(&mut self, range: std::ops::Range<usize>, max_chars: usize) {
        for index in range {
            self.messages[index] = shorten_result(&self.messages[index], max_chars);
        }
    }

    /// Judged from the provider's figure, less what was saved.
    fn shortening_is_enough(&self) -> bool {
        let job = &self.job;
        let before = tokens_of(job.messages);
        let after = tokens_of(&self.messages);
        let counted = job.room_within(job.reading.tokens).max(before);
        let left = counted.saturating_sub(before.saturating_sub(after));
        !matches!(job.cause, Cause::Asked { .. }) && after < before && left <= job.target()
    }

    pub(crate) fn has_shortened(&self, which: fn(&Message) -> bool) -> bool {
        self.messages
            .iter()
            .zip(self.job.messages)
            .any(|(now, before)| !Arc::ptr_eq(now, before) && which(now))
    }

    fn size_after(&self, cut: &Cut) -> u64 {
        let summary = self.job.summary_tokens().min(tokens_of(self.job.messages) / 4);
        let added = summary + text_tokens(&task_list(self.job.tasks));
        added + tokens_of(cut.kept(&self.messages).map(|(_, message)| message))
    }

    /// The earliest step from which the rest of the messages fit in `room`.
    fn first_step_within(&self, room: u64) -> usize {
        let mut total = 0;
        let fitting = self.messages.iter().enumerate().rev().take_while(|(_, message)| {
            total += message_tokens(message);
            total <= room
        });
        fitting
            .filter(|(_, message)| starts_step(message))
            .last()
            .map_or(self.messages.len(), |(index, _)| index)
    }

    /// Where the step starts whose results the model has yet to see.
    fn last_step(&self) -> usize {
        self.messages.iter().rposition(|message| starts_step(message)).unwrap_or(0)
    }
}

fn starts_step(message: &Message) -> bool {
    matches!(message, Message::Assistant(_)) || message.is_prompt()
}
