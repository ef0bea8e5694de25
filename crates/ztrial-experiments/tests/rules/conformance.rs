use std::error::Error;

use ztrial_experiments::conformance::{check_recorder, check_store};

use crate::memory::{Flaw, Memory};

#[tokio::test]
async fn the_suite_passes_a_sound_store_and_names_each_flaw() {
    let check = async |flaw| {
        let handles = [Memory::new(flaw)];
        check_store(&handles).await.and(check_recorder(&handles).await)
    };
    check(None).await.unwrap();
    for (flaw, rule) in [
        (Flaw::Down, "the line is down"),
        (Flaw::LosesEverySwap, "an insert is kept"),
        (Flaw::SwapIsNotAtomic, "exactly one wins"),
        (Flaw::IgnoresRevision, "exact revision"),
        (Flaw::ReplacesDefinitions, "a conflict changes nothing"),
        (Flaw::CapacityBeforeDuplicates, "duplicates come before capacity"),
        (Flaw::LimitIsNotAtomic, "fill a scope exactly"),
        (Flaw::AcceptsOtherData, "other data is an error"),
    ] {
        let found = check(Some(flaw)).await.unwrap_err().source().unwrap().to_string();
        assert!(found.contains(rule), "{flaw:?}: {found}");
    }
    assert!(check_store(&[] as &[Memory]).await.is_err());
}
