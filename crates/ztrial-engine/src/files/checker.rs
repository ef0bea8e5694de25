//! Compares stored inputs with what is there at one moment.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::reader::Reader;
use crate::model::{Aspect, Basis, Input, Span, State};

/// It looks at each path once, so a later moment needs a new one.
pub(crate) struct Checker<'a> {
    reader: &'a Reader,
    states: HashMap<(Arc<Path>, Aspect), State>,
    /// By list, how many of its first inputs are unchanged. The list is held to keep its ID.
    unchanged: HashMap<usize, Span>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(reader: &'a Reader) -> Self {
        Self { reader, states: HashMap::new(), unchanged: HashMap::new() }
    }

    /// The first input that is not as it was.
    pub(crate) fn first_change<'b>(&mut self, basis: &'b Basis) -> Option<&'b Input> {
        basis.0.iter().find_map(|span| span.inputs().get(self.count_unchanged(span)))
    }

    /// The state that the input has now, if that is another.
    pub(crate) fn change_of(&mut self, input: &Input) -> Option<State> {
        let now = self.state_of(input);
        (!now.is_same_as(input.state)).then_some(now)
    }

    pub(crate) fn state_of(&mut self, input: &Input) -> State {
        let Input { path, aspect, .. } = input;
        let look = || self.reader.state(path, *aspect);
        *self.states.entry((Arc::clone(path), *aspect)).or_insert_with(look)
    }

    fn count_unchanged(&mut self, span: &Span) -> usize {
        if let Some(known) = self.unchanged.get(&span.list_id()) {
            return known.count;
        }
        let count = span.list.iter().take_while(|input| self.change_of(input).is_none()).count();
        self.unchanged.insert(span.list_id(), Span { count, ..span.clone() });
        count
    }
}
