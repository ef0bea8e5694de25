//! A request as a shell command that repeats it.

use bytes::Bytes;
use http::{Method, Request};

/// A longer run of one letter is spelt as a command that prints it.
const LONGEST_RUN: usize = 64;

/// `origin` is `None` in process. A credential becomes a shell variable named after its header.
pub(super) fn line(request: &Request<Bytes>, origin: Option<&str>) -> String {
    let url = match origin {
        Some(origin) => quoted(&format!("{origin}{}", request.uri())),
        None => format!("\"$BASE_URL\"{}", quoted(&request.uri().to_string())),
    };
    let mut line = match *request.method() {
        Method::HEAD => format!("curl -gI {url}"),
        ref method => format!("curl -gi -X {method} {url}"),
    };
    for (name, value) in request.headers() {
        let variable =
            name.as_str().to_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        line += " -H ";
        line += &match value.as_bytes() {
            _ if value.is_sensitive() => format!("{}\"${variable}\"", quoted(&format!("{name}: "))),
            b"" => quoted(&format!("{name};")),
            bytes => quoted(&format!("{name}: {}", String::from_utf8_lossy(bytes))),
        };
    }
    if !request.body().is_empty() {
        line += &format!(" --data-raw {}", quoted(&String::from_utf8_lossy(request.body())));
    }
    line
}

/// One shell word on one line, with no character that a terminal would act on.
fn quoted(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let (mut word, mut is_open) = (String::new(), false);
    for run in characters.chunk_by(|a, b| a == b) {
        let text = String::from_iter(run);
        let unquoted = match run[0] {
            '\'' => Some(r"\'".repeat(run.len())),
            letter if letter.is_ascii_alphabetic() && run.len() > LONGEST_RUN => {
                Some(format!("\"$(printf %0{}d 0 | tr 0 {letter})\"", run.len()))
            }
            '&' if run.len() > LONGEST_RUN => {
                Some(format!("\"$(printf %0{}d 0 | tr 0 '&')\"", run.len()))
            }
            ' '..='~' => None,
            other => {
                let octal: String = text.bytes().map(|byte| format!("\\{byte:03o}")).collect();
                // A substitution would drop a final line feed.
                Some(if other == '\n' {
                    format!("$'{octal}'")
                } else {
                    format!("\"$(printf '{octal}')\"")
                })
            }
        };
        if is_open != unquoted.is_none() {
            is_open = !is_open;
            word.push('\'');
        }
        word += &unquoted.unwrap_or(text);
    }
    word + if is_open { "'" } else { "" }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shell_reads_back_any_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let long = "a".repeat(500);
        let pieces =
            ["'", "\"", "$(x)", "`", "\\", "\r", "\n", " ", "é", "\u{202e}", "!", "%s", &long];
        for _ in 0..30 {
            let text: String = (0..8).map(|_| random.choice(pieces).unwrap()).collect();
            let word = super::quoted(&text);
            assert!(
                word.bytes().all(|it| (b' '..=b'~').contains(&it)) && word.len() < 500,
                "{word}"
            );
            let echo = std::process::Command::new("bash")
                .args(["-c", &format!("printf %s {word}")])
                .output();
            assert_eq!(String::from_utf8(echo.unwrap().stdout).unwrap(), text);
        }
    }
}
