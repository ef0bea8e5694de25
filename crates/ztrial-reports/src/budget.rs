//! Counts work against a limit, so that oversized input is refused before it is all processed.

use std::io::{self, Write};

use crate::{ErrorCode, Limit, ReportError, ReportOptions};

pub(crate) struct Budget {
    limit: Limit,
    allowed: usize,
    spent: usize,
}

impl Budget {
    pub(crate) fn new(limit: Limit, options: &ReportOptions) -> Self {
        Self { limit, allowed: options.value_of(limit), spent: 0 }
    }

    pub(crate) fn spend(&mut self, amount: usize) -> Result<(), ReportError> {
        self.spent = self.spent.saturating_add(amount);
        self.check()
    }

    pub(crate) fn spent(&self) -> usize {
        self.spent
    }

    fn check(&self) -> Result<(), ReportError> {
        if self.spent <= self.allowed {
            return Ok(());
        }
        let (code, what) = match self.limit {
            Limit::Results => (ErrorCode::InputLimitOrSchema, "rows"),
            Limit::InputBytes => (ErrorCode::InputByteLimit, "bytes in the document"),
            Limit::OutputBytes => (ErrorCode::OutputByteLimit, "bytes in the rendered report"),
            Limit::Attachments => (ErrorCode::AttachmentLimit, "artifacts"),
            Limit::AttachmentBytes => (ErrorCode::AttachmentLimit, "bytes of artifact paths"),
        };
        let detail = format!("over {} {what} (the {:?} limit)", self.allowed, self.limit);
        Err(ReportError::new(code, detail))
    }

    /// Lets `write` fill `out` until the budget is gone. Running out is reported even if `write`
    /// swallowed the error.
    pub(crate) fn meter<T>(
        &mut self,
        out: impl Write,
        write: impl FnOnce(&mut dyn Write) -> T,
    ) -> Result<T, ReportError> {
        let outcome = write(&mut Metered { out, budget: self });
        self.check().map(|()| outcome)
    }
}

struct Metered<'a, W> {
    out: W,
    budget: &'a mut Budget,
}

impl<W: Write> Write for Metered<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.budget.spend(bytes.len()).map_err(io::Error::other)?;
        self.out.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
