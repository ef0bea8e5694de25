//! One case, from the opening of its page to the end of its teardown.

mod caller;
mod keeper;

pub(crate) use self::caller::Case;
pub(crate) use self::keeper::Company;
