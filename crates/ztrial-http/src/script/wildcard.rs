//! The mark that a recording leaves in place of a credential. In a condition, any text fits it.

use memchr::memmem;

/// It needs no escape in a URL, a cookie or JSON, so a client can send it back.
pub(crate) const MASK: &str = "ZTRIAL_MASKED";

/// Whether `got` is `wanted`, with at least one byte for each mask.
pub(crate) fn fits(wanted: &[u8], got: &[u8]) -> bool {
    let Some((first, mut wanted)) = split_at_mask(wanted) else { return wanted == got };
    let Some(mut got) = got.strip_prefix(first) else { return false };
    loop {
        let Some((_masked, rest)) = got.split_first() else { return false };
        let Some((literal, later)) = split_at_mask(wanted) else { return rest.ends_with(wanted) };
        let Some(at) = memmem::find(rest, literal) else { return false };
        (wanted, got) = (later, &rest[at + literal.len()..]);
    }
}

fn split_at_mask(wanted: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = memmem::find(wanted, MASK.as_bytes())?;
    Some((&wanted[..at], &wanted[at + MASK.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_stands_for_one_byte_or_more() {
        for (wanted, got, expected) in [
            ("a", "a", true),
            ("a", "ab", false),
            ("*", "", false),
            ("Bearer *", "Bearer x y", true),
            ("Bearer *", "Basic x", false),
            ("a*a", "aa", false),
            ("a*b*c", "abbbc", true),
            ("a*b*c", "a1b2d", false),
            ("**", "x", false),
        ] {
            let found = fits(wanted.replace('*', MASK).as_bytes(), got.as_bytes());
            assert_eq!(found, expected, "{wanted} and {got}");
        }
    }
}
