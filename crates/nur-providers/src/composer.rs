//! Builds request bodies, and changes how it builds them when the server objects.

use nur_model::Request;

use crate::{
    Options, Wire,
    dialect::{Dialect, Extra},
    encode::{Body, Transcripts},
    failure::{Failure, Kind},
};

pub(crate) struct Composer {
    dialect: Dialect,
    transcripts: Transcripts,
    /// Counts the changes, so that a request can tell that another has learned for it.
    pub(crate) revision: u32,
}

impl Composer {
    pub(crate) fn new(options: Options) -> Self {
        Self { dialect: Dialect::new(options), transcripts: Transcripts::default(), revision: 0 }
    }

    pub(crate) fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    pub(crate) fn body(&mut self, request: &Request<'_>) -> Body {
        self.transcripts.body(&self.dialect, request)
    }

    /// Gives up the first extra that the failure names and that the request really holds.
    pub(crate) fn give_way(&mut self, failure: &Failure, request: &Request<'_>) -> Option<Extra> {
        let named = match failure.kind {
            Kind::BadReasoning => vec![Extra::PastReasoning],
            // A model may have a word such as "thinking" in its name.
            Kind::Refused => Extra::named_in(&failure.message.replace(&self.dialect.options.model, "")),
            _ => return None,
        };
        let sent = self.body(request).chunks.concat();
        let (extra, dialect) = named.into_iter().find_map(|extra| {
            let dialect = self.dialect.without(extra, request.messages);
            let changes = match extra {
                Extra::NewVersion => dialect.options.wire == Wire::Messages && self.dialect.takes(extra),
                _ => Transcripts::default().body(&dialect, request).chunks.concat() != sent,
            };
            changes.then_some((extra, dialect))
        })?;
        self.switch_to(dialect);
        Some(extra)
    }

    pub(crate) fn switch_to(&mut self, dialect: Dialect) {
        *self = Self { dialect, transcripts: Transcripts::default(), revision: self.revision + 1 };
    }
}
