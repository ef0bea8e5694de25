//! The flags that say where requests go, and with which headers.

use ztrial_contract::Error;

use crate::error::Fault;

pub(super) fn split_headers(lines: &[String]) -> Result<Vec<(&str, &str)>, Fault> {
    let headers = lines.iter().map(|line| line.split_once(':')).collect::<Option<_>>();
    headers.ok_or_else(|| Fault::Usage("--header takes 'Name: value'".into()))
}

pub(super) fn refused_url(flag: &str, error: &Error) -> Fault {
    let advice = match error {
        Error::NotLoopback(_) => "; if it is yours to sweep, add --allow-remote",
        _ => "",
    };
    Fault::Usage(format!("{flag}: {error}{advice}"))
}
