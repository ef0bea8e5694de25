//! Stores the inputs of many results, each input and each list of them once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Aspect, Basis, Input, Span, State};

/// For each span, the place of its list and its count.
pub(super) type PackedBasis = Vec<(usize, usize)>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pool {
    inputs: Vec<(Arc<Path>, Aspect, State)>,
    /// Each holds places in `inputs`.
    lists: Vec<Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Packer<'a> {
    pool: Pool,
    input_places: HashMap<&'a Input, usize>,
    list_places: HashMap<usize, usize>,
}

pub(super) struct Unpacker(Vec<Arc<[Input]>>);

impl<'a> Packer<'a> {
    pub(super) fn pack(&mut self, basis: &'a Basis) -> PackedBasis {
        let spans = basis.0.iter().filter(|span| span.count > 0);
        spans.map(|span| (self.add(span), span.count)).collect()
    }

    pub(super) fn finish(self) -> Pool {
        self.pool
    }

    /// Stores as much of the span's list as it needs, and returns the place of that.
    fn add(&mut self, span: &'a Span) -> usize {
        let Pool { inputs, lists } = &mut self.pool;
        let place = *self.list_places.entry(span.list_id()).or_insert_with(|| {
            lists.push(Vec::new());
            lists.len() - 1
        });
        let list = &mut lists[place];
        for input in span.inputs().iter().skip(list.len()) {
            list.push(*self.input_places.entry(input).or_insert_with(|| {
                inputs.push((Arc::clone(&input.path), input.aspect, input.state));
                inputs.len() - 1
            }));
        }
        place
    }
}

impl Unpacker {
    /// `None` if the pool is not one that a packer made.
    pub(super) fn new(pool: &Pool) -> Option<Self> {
        let input_at = |&place: &usize| {
            let (path, aspect, state) = pool.inputs.get(place)?.clone();
            Some(Input { path, aspect, state })
        };
        let lists = pool.lists.iter().map(|list| list.iter().map(input_at).collect());
        lists.collect::<Option<_>>().map(Self)
    }

    pub(super) fn unpack(&self, packed: &PackedBasis) -> Option<Basis> {
        let span = |&(place, count): &(usize, usize)| {
            let list = self.0.get(place).filter(|list| count <= list.len())?;
            Some(Span { list: Arc::clone(list), count })
        };
        packed.iter().map(span).collect::<Option<_>>().map(Basis)
    }
}
