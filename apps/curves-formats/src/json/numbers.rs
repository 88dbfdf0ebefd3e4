//! A JSON text goes in; its numbers come out as they are spelled, since the parser rounds long ones.

/// What is left of a text, from a place outside any string.
pub(super) struct Numbers<'t>(pub &'t [u8]);

impl<'t> Iterator for Numbers<'t> {
    type Item = &'t [u8];

    fn next(&mut self) -> Option<&'t [u8]> {
        let (mut start, mut is_in_string) = (0, false);
        loop {
            match (self.0.get(start)?, is_in_string) {
                (b'"', _) => is_in_string = !is_in_string,
                (b'\\', true) => start += 1,
                (b'-' | b'0'..=b'9', false) => break,
                _ => {}
            }
            start += 1;
        }
        let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let text = &self.0[start..];
        let (number, rest) = text.split_at(text.iter().take_while(is_part).count());
        self.0 = rest;
        Some(number)
    }
}
