//! Keeps the two ends of a stream of any length.

use std::collections::VecDeque;

const KEPT_AT_EACH_END: usize = 32 << 10;

pub(crate) struct Capture {
    end_size: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Default for Capture {
    fn default() -> Self {
        Self::keeping(KEPT_AT_EACH_END)
    }
}

impl Capture {
    pub(crate) fn keeping(end_size: usize) -> Self {
        Self { end_size, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    /// The two ends of `bytes`, as text.
    pub(super) fn text_of(bytes: &[u8]) -> String {
        let mut capture = Self::default();
        capture.push(bytes);
        capture.into_text()
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let room_in_head = self.end_size - self.head.len();
        let (head, rest) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend_from_slice(head);
        let excess = (self.tail.len() + rest.len()).saturating_sub(self.end_size);
        let dropped_from_tail = excess.min(self.tail.len());
        self.tail.drain(..dropped_from_tail);
        self.tail.extend(&rest[excess - dropped_from_tail..]);
        self.dropped += excess as u64;
    }

    pub(super) fn bytes_seen(&self) -> u64 {
        self.dropped + (self.head.len() + self.tail.len()) as u64
    }

    /// The text, with a line that says how much is missing from its middle.
    pub(crate) fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend(format!("\n[... {} bytes left out ...]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_do_not_depend_on_how_the_stream_was_cut() {
        let mut random = fastrand::Rng::with_seed(3);
        for length in 0..60 {
            let text: String = (0..length).map(|_| random.alphabetic()).collect();
            let mut capture = Capture::keeping(10);
            text.as_bytes().chunks(random.usize(1..30)).for_each(|chunk| capture.push(chunk));
            let expected = match length {
                ..=20 => text,
                _ => {
                    let (head, tail) = (&text[..10], &text[length - 10..]);
                    format!("{head}\n[... {} bytes left out ...]\n{tail}", length - 20)
                }
            };
            assert_eq!(capture.into_text(), expected);
        }
    }
}
