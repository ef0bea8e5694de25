//! Follows a path as the kernel does, a name at a time.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::identity::Identity;

/// Linux gives up after this many.
const MOST_LINKS: usize = 40;

/// What lies at a path on the way.
pub(crate) enum Step {
    Directory,
    /// With its target.
    Link(PathBuf),
    /// Something else, or nothing.
    End,
    /// The walk is of no further interest.
    Abandon,
}

impl Step {
    /// `found` is what is at `path`.
    pub(crate) fn at(path: &Path, found: Option<Identity>) -> Self {
        match found {
            Some(found) if found.is_directory() => Self::Directory,
            Some(found) if found.is_link() => path.read_link().map_or(Self::End, Self::Link),
            _ => Self::End,
        }
    }
}

pub(crate) trait Visitor {
    /// `path` has no link before its last name. `is_last` says that no name follows it.
    fn visit(&mut self, path: &Path, is_last: bool) -> Step;
}

/// Where the absolute `path` leads, whether or not something is there. `None` if it leads nowhere.
/// A link at its end is followed only if `follows`.
pub(crate) fn walk(path: &Path, follows: bool, visitor: &mut impl Visitor) -> Option<PathBuf> {
    let text = path.as_os_str().as_bytes();
    let follows = follows || text.ends_with(b"/") || text.ends_with(b"/.");
    let mut here = PathBuf::from("/");
    let mut ahead = Vec::new();
    put_ahead(path, &mut ahead);
    let mut links = 0;
    while let Some(name) = ahead.pop() {
        if name == ".." {
            here.pop();
            continue;
        }
        here.push(name);
        let is_last = ahead.is_empty();
        match visitor.visit(&here, is_last) {
            Step::Abandon => return None,
            Step::Link(_) if links == MOST_LINKS => return None,
            Step::Link(target) if follows || !is_last => {
                links += 1;
                here.pop();
                if target.is_absolute() {
                    here = "/".into();
                }
                put_ahead(&target, &mut ahead);
            }
            Step::End if !is_last => return None,
            _ => {}
        }
    }
    Some(here)
}

/// The next name is the last of `ahead`.
fn put_ahead(path: &Path, ahead: &mut Vec<OsString>) {
    let is_name =
        |part: &Component<'_>| matches!(part, Component::Normal(_) | Component::ParentDir);
    ahead.extend(path.components().rev().filter(is_name).map(|name| name.as_os_str().to_owned()));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tree in which a name says what it is.
    struct ByName(Vec<String>);

    impl Visitor for ByName {
        fn visit(&mut self, path: &Path, _: bool) -> Step {
            self.0.push(path.display().to_string());
            match path.file_name().unwrap().to_str().unwrap() {
                "far" => Step::Link("/d/d".into()),
                "up" => Step::Link("../file".into()),
                "loop" => Step::Link("loop".into()),
                "d" => Step::Directory,
                _ => Step::End,
            }
        }
    }

    fn end_of(path: &str, follows: bool) -> Option<String> {
        let end = walk(Path::new(path), follows, &mut ByName(Vec::new()));
        end.map(|end| end.display().to_string())
    }

    #[test]
    fn a_parent_is_that_of_where_a_link_leads() {
        let mut tree = ByName(Vec::new());
        assert_eq!(walk(Path::new("/far/../x"), true, &mut tree), Some("/d/x".into()));
        assert_eq!(tree.0, ["/far", "/d", "/d/d", "/d/x"]);
    }

    #[test]
    fn a_last_link_is_followed_on_request_or_before_a_slash() {
        assert_eq!(end_of("/d/up", true).unwrap(), "/file");
        assert_eq!(end_of("/d/up", false).unwrap(), "/d/up");
        assert_eq!(end_of("/far/", false).unwrap(), "/d/d");
        assert_eq!(end_of("/loop", true), None);
        assert_eq!(end_of("/file/../d", true), None);
    }
}
