//! Has insta name snapshots after the test. By itself it names them after the function that they
//! stand in, and numbers them in the order in which that function's tests happen to run.

/// File names have 255 bytes, and insta adds the module and the function.
const LONGEST_SUFFIX: usize = 120;

/// It holds on this thread until the result is dropped.
pub(crate) fn name_after(test: &str) -> impl Sized + use<> {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_suffix(file_safe(test));
    settings.bind_to_scope()
}

fn file_safe(test: &str) -> String {
    let mut name = String::new();
    for c in test.replace(" > ", "__").chars() {
        match c {
            ' ' => name.push('_'),
            _ if c.is_alphanumeric() || "_-.,()[]=+".contains(c) => name.push(c),
            _ => name.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}"))),
        }
    }
    if name.len() > LONGEST_SUFFIX {
        name.truncate(name.floor_char_boundary(LONGEST_SUFFIX));
        name += &format!("~{:08x}", fnv1a(test));
    }
    name
}

/// The standard library's hash may change in any release, and these names are stored.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::file_safe;

    #[test]
    fn any_name_gives_a_file_name_of_its_own() {
        assert_eq!(file_safe("a cart > takes tea"), "a_cart__takes_tea");
        assert_eq!(file_safe("../x: \"é\"*"), "..%2Fx%3A_%22é%22%2A");
        let [one, other] = ["1", "2"].map(|end| file_safe(&("é".repeat(200) + end)));
        assert_eq!((one.len(), other.len()), (129, 129));
        assert_ne!(one, other);
    }
}
