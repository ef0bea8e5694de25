//! Processes that tests leave behind.

/// A process that outlived the test process which started it, and was killed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leak {
    pub(crate) suite: String,
    pub(crate) program: String,
    pub(crate) test: Option<String>,
}

impl Leak {
    /// The suite whose process started it.
    pub fn suite(&self) -> &str {
        &self.suite
    }

    /// The name of its program.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The test that started it. That is known where a test had its process to itself.
    pub fn test(&self) -> Option<&str> {
        self.test.as_deref()
    }
}
