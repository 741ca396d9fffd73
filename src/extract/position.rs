//! From byte offsets to lines and columns.

/// Walks a text forwards, so that placing all of its links takes one pass.
pub(super) struct Positions<'a> {
    text: &'a str,
    line_break: u8,
    offset: usize,
    line: usize,
    column: usize,
}

impl<'a> Positions<'a> {
    pub fn new(text: &'a str) -> Self {
        let line_break = if text.contains('\n') { b'\n' } else { b'\r' };
        Self { text, line_break, offset: 0, line: 1, column: 1 }
    }

    /// The line and the column in characters, both from 1. Offsets must not decrease.
    pub fn at(&mut self, offset: usize) -> (u32, u32) {
        let offset = self.text.floor_char_boundary(offset.max(self.offset));
        let mut passed = &self.text[self.offset..offset];
        if let Some(last_break) = memchr::memrchr(self.line_break, passed.as_bytes()) {
            self.line +=
                1 + memchr::memchr_iter(self.line_break, &passed.as_bytes()[..last_break]).count();
            self.column = 1;
            passed = &passed[last_break + 1..];
        }
        self.column += if passed.is_ascii() { passed.len() } else { passed.chars().count() };
        self.offset = offset;
        (self.line as u32, self.column as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_as_on_any_system() {
        for line_break in ["\n", "\r\n", "\r"] {
            let text = ["a", "", "éx"].join(line_break);
            assert_eq!(Positions::new(&text).at(text.len() - 1), (3, 2));
        }
    }
}
