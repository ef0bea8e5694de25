//! The ways in which a project's tests can be started.

use crate::project::Project;

/// Starts the test as a child, so that the process which ztrial started is not the test's.
const WRAPPER: &str = "#!/bin/sh\n\"$@\"\n";
/// Like a runner on another machine, it cannot reach the log that it is given.
const REMOTE: &str = r#"#!/bin/sh
for word; do
    shift
    [ "$previous" = --logfile ] && word="/nonexistent$word"
    set -- "$@" "$word"
    previous="$word"
done
"$@"
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runner {
    None,
    Wrapper,
    Remote,
}

impl Runner {
    pub(crate) const ALL: [Self; 3] = [Self::None, Self::Wrapper, Self::Remote];
}

impl Project {
    /// Replaces Cargo's configuration.
    pub(crate) fn behind(self, runner: Runner) -> Self {
        let script = match runner {
            Runner::None => return self.file(".cargo/config.toml", ""),
            Runner::Wrapper => WRAPPER,
            Runner::Remote => REMOTE,
        };
        self.script("runner.sh", script)
            .file(".cargo/config.toml", "[target.'cfg(all())']\nrunner = './runner.sh'")
    }
}
