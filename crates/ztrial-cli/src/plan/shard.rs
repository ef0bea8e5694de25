//! Splits a run over machines. Every release must give a test to the same shard.

use ztrial_schema::Shard;

use super::{Plan, Protocol, TestId};

pub(crate) fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(k, n)| Some((k.parse().ok()?, n.parse().ok()?)));
    numbers.and_then(|(k, n)| Shard::new(k, n).ok()).ok_or("expected K/N, with K from 1 to N")
}

impl Plan {
    /// The shard's tests, and the shard with a hash of all, which tells one run's from another's.
    pub(crate) fn sharded(&self, shard: Shard, harness_args: &[&str]) -> (Self, Shard) {
        let suite_of = |test: TestId| &self[self[test].suite];
        let is_ours = |test| {
            // rustdoc cannot run just some of a package's doctests.
            let name =
                if suite_of(test).protocol == Protocol::Doctests { "" } else { &self[test].name };
            hash(&suite_of(test).target.suite, name) % u64::from(shard.count())
                == u64::from(shard.index() - 1)
        };
        let all = self.suites().flat_map(|(_, suite)| &suite.tests);
        let hashes = all.map(|&test| hash(&suite_of(test).target.suite, &self[test].name) as u32);
        (
            self.narrowed(is_ours),
            shard.with_selection(
                hashes.fold(hash("", &harness_args.concat()) as u32, u32::wrapping_add),
            ),
        )
    }
}

/// FNV-1a, mixed once more since its low bits follow the last letter. It is written out because
/// the standard library's hash may change.
fn hash(suite: &str, name: &str) -> u64 {
    let bytes = suite.bytes().chain([0]).chain(name.bytes());
    let sum = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |sum, byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    (sum ^ (sum >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_never_changes_and_spreads_alike_names() {
        assert_eq!(super::hash("shop", "cart::adds"), 3_564_923_250);
        let mut shards = [0; 4];
        (0..4000).for_each(|n| shards[super::hash("shop", &format!("t{n}")) as usize % 4] += 1);
        assert!(shards.iter().all(|count| (900..1100).contains(count)), "{shards:?}");
    }
}
