//! Splits a run over machines. Every release must give a test to the same shard.

use ztrial_schema::Shard;

use crate::model::{Plan, Sharing, TestId};

/// The shard's part of `plan`. It carries a hash of the whole, which tells one run's shards from
/// another's.
pub(super) fn part_of(plan: &Plan, shard: Shard) -> Plan {
    let is_ours = |test: TestId| {
        let suite = plan.suite_of(test);
        // Such a process cannot run just some of its tests.
        let name = if suite.protocol.sharing == Sharing::Whole { "" } else { &plan[test].name };
        hash(&suite.target.suite, name) % shard.count() == shard.index() - 1
    };
    let hash_of = |test: TestId| {
        let suite = plan.suite_of(test);
        // Shards do not make a whole if one splits the doctests and another leaves them to rustdoc.
        let is_split = u32::from(suite.extracted.is_some());
        hash(&suite.target.suite, &plan[test].name).wrapping_add(is_split)
    };
    let of_the_mode = hash("", plan.policy.ignored.flag().unwrap_or_default());
    let of_the_whole = plan.selected().map(hash_of).fold(of_the_mode, u32::wrapping_add);
    Plan { shard: Some(shard.with_selection(of_the_whole)), ..plan.narrowed(is_ours) }
}

/// FNV-1a, mixed once more since its low bits follow the last letter. It is written out because
/// the standard library's hash may change.
fn hash(suite: &str, name: &str) -> u32 {
    let mut sum = 0xcbf2_9ce4_8422_2325_u64;
    for byte in suite.bytes().chain([0]).chain(name.bytes()) {
        sum = (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    let mixed = (sum ^ (sum >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::hash;

    #[test]
    fn the_hash_never_changes_and_spreads_alike_names() {
        assert_eq!(hash("shop", "cart::adds"), 3_564_923_250);
        let mut shards = [0; 4];
        for number in 0..4000 {
            shards[hash("shop", &format!("t{number}")) as usize % 4] += 1;
        }
        assert!(shards.iter().all(|count| (900..1100).contains(count)), "{shards:?}");
    }
}
