//! Points as words go in; bytes come out.

use super::Layout;
use crate::arithmetic::Form;
use crate::arithmetic::number::is_zero;
use crate::host;

impl Layout {
    /// Appends the points to `out`. Their words are changed to this layout's form on the way.
    pub fn write(&self, points: &mut [u64], out: &mut Vec<u8>) {
        if self.form() == Form::Plain {
            host::change_form(self.group, Form::Plain, points);
        }
        for point in points.chunks(self.group.point_words()) {
            let start = out.len();
            out.resize(start + self.size(), 0);
            let bytes = &mut out[start..];
            for (element, number) in point.chunks(self.group.words()).take(self.elements()).enumerate() {
                let stored = &mut bytes[self.place(element)];
                for (stored, word) in stored.as_chunks_mut::<8>().0.iter_mut().zip(number) {
                    *stored = word.to_le_bytes();
                }
                if self.big_endian {
                    stored.reverse();
                }
            }
            let infinity = if is_zero(point) { self.flags.infinity } else { 0 };
            let sign = if self.flags.sign != 0 && self.is_signed(&point[point.len() / 2..]) {
                self.flags.sign
            } else {
                0
            };
            bytes[self.flags_at()] |= self.flags.fixed | infinity | sign;
        }
    }
}
