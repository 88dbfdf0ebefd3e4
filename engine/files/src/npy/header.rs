//! The header of an npy file, to and from the description of its array.

use crate::error::{Error, Result, quoted, refuse};
use crate::memory::ALIGN;
use isofold_types::{DType, Layout, MAX_AXES, MAX_ELEMENTS, Shape, checked_size};

/// The first bytes of every npy file.
pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// The longest header that is read, counted from the start of the file.
pub(super) const MAX_HEADER: usize = 1 << 17;

/// What a header says.
pub(super) struct Header {
    /// The array as it is handed out: float16 is already `F32` here.
    pub layout: Layout,
    /// Whether the file holds float16.
    pub half: bool,
    /// Where the data starts.
    pub start: usize,
}

impl Header {
    /// Parses the start of a file of `file_size` bytes, and checks that size against the header.
    pub(super) fn parse(bytes: &[u8], file_size: u64) -> Result<Header> {
        if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
            refuse!("this is not an npy file: it does not start with the format's signature");
        }
        let need = |end: usize| {
            bytes.get(..end).ok_or_else(|| {
                Error::Input(format!(
                    "the file is truncated: its header needs {end} bytes, but it has {file_size}"
                ))
            })
        };
        let (text_start, length) = match need(10)?[6..] {
            [1, 0, low, high] => (10, u32::from_le_bytes([low, high, 0, 0])),
            [2 | 3, 0, ..] => (12, bytemuck::pod_read_unaligned::<u32>(&need(12)?[8..]).to_le()),
            _ => refuse!("npy version {}.{} is not supported; versions 1.0 to 3.0 are", bytes[6], bytes[7]),
        };
        let start = text_start + length as usize;
        if start > MAX_HEADER {
            refuse!("the header has {start} bytes; the limit is {MAX_HEADER}");
        }
        let text = String::from_utf8_lossy(&need(start)?[text_start..]);
        let header = Header::describe(&text, start)?;

        let expected = (start + header.data_size()) as u64;
        if expected != file_size {
            let fault = if file_size < expected { "is truncated" } else { "goes on after its array" };
            let dtype = if header.half { "float16" } else { header.layout.dtype.name() };
            let shape = Shape(&header.layout.shape);
            refuse!(
                "the file {fault}: {dtype} of shape {shape} needs {expected} bytes, but it has {file_size}"
            );
        }
        Ok(header)
    }

    fn describe(text: &str, start: usize) -> Result<Header> {
        let Some((descr, fortran, shape)) = Literal(text).dictionary() else {
            refuse!("the npy header is damaged: {}", quoted(text.trim()));
        };
        let (dtype, half, swapped) = element_type(descr)?;
        if checked_size(&shape).is_none() {
            refuse!(
                "the shape {} is too large; the limits are {MAX_AXES} axes and {MAX_ELEMENTS} elements",
                quoted(&Shape(&shape).to_string())
            );
        }
        let layout = if fortran { Layout::fortran(dtype, &shape) } else { Layout::dense(dtype, &shape) };
        Ok(Header { layout: Layout { swapped, ..layout }, half, start })
    }

    /// Bytes per element in the file.
    pub(super) fn element_size(&self) -> usize {
        if self.half { 2 } else { self.layout.dtype.size() }
    }

    fn data_size(&self) -> usize {
        self.layout.size() * self.element_size()
    }
}

/// The header of a little-endian array in C order, padded so that the data is aligned.
pub(crate) fn encode(dtype: DType, shape: &[usize]) -> Vec<u8> {
    padded_header(&descr(dtype), shape, 0)
}

/// NumPy's name for little-endian elements, such as `<f8`.
pub(crate) fn descr(dtype: DType) -> String {
    format!("{}{}", if dtype.size() == 1 { '|' } else { '<' }, code(dtype))
}

/// Like [`encode`], for any kind of element, and at least `least` bytes long.
pub(crate) fn padded_header(descr: &str, shape: &[usize], least: usize) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {}, }}", Shape(shape));
    let total = (10 + text.len() + 1).max(least).next_multiple_of(ALIGN);
    let mut bytes = [MAGIC, &[1, 0], &(total as u16 - 10).to_le_bytes(), text.as_bytes()].concat();
    bytes.resize(total - 1, b' ');
    bytes.push(b'\n');
    bytes
}

/// NumPy's kind and size, such as `f8`.
fn code(dtype: DType) -> String {
    format!("{}{}", &dtype.name()[..1], dtype.size())
}

/// The type to hand out, whether the file holds float16, and whether it is big-endian.
fn element_type(descr: &str) -> Result<(DType, bool, bool)> {
    let name = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let big = descr.starts_with('>');
    // The format takes all that `numpy.dtype` does. These are the names and letters whose size is the same everywhere.
    let name = match name {
        "byte" => "b",
        "ubyte" => "B",
        "short" => "h",
        "ushort" => "H",
        "intc" => "i",
        "uintc" => "I",
        "longlong" => "q",
        "ulonglong" => "Q",
        "half" => "e",
        "single" => "f",
        "double" | "float" => "d",
        other => other,
    };
    let letter = "?bhiqBHIQfd".chars().zip(DType::ALL).find(|(letter, _)| name.chars().eq([*letter]));
    let letter = letter.map(|(_, dtype)| dtype);
    if ["f2", "e", "float16"].contains(&name) {
        return Ok((DType::F32, true, big));
    }
    if let Some(dtype) = letter.or(DType::ALL.into_iter().find(|&it| code(it) == name || it.name() == name)) {
        return Ok((dtype, false, big && dtype.size() > 1));
    }
    let (what, advice) = match name.chars().next() {
        Some('[') => refuse!("structured arrays are not supported; save each field as an array of its own"),
        Some('V') => ("raw records", "convert it to a numeric type"),
        Some('c') => ("complex numbers", "save its .real and .imag apart"),
        Some('O') => ("Python objects", "convert it with .astype(float)"),
        Some('S' | 'U' | 'a') => ("strings", "convert it with .astype(float)"),
        Some('M' | 'm') => ("dates or durations", "convert it with .astype('int64')"),
        Some('f') => ("floats of an unusual width", "convert it with .astype('float64')"),
        _ => ("an unknown type", "convert it to bool, an integer type or a float type"),
    };
    refuse!("the array holds {what} ({}), which is not supported; {advice}", quoted(descr))
}

/// The rest of a Python literal.
struct Literal<'a>(&'a str);

impl<'a> Literal<'a> {
    /// The values of `descr`, `fortran_order` and `shape`. A structured `descr` is given as `[`.
    fn dictionary(mut self) -> Option<(&'a str, bool, Vec<usize>)> {
        let (mut descr, mut fortran, mut shape) = (None, None, None);
        self.expect("{")?;
        while !self.eat("}") {
            let key = self.string()?;
            self.expect(":")?;
            match key {
                "descr" if self.eat("[") => return Some(("[", false, Vec::new())),
                "descr" => descr = Some(self.string()?),
                "fortran_order" if self.eat("True") => fortran = Some(true),
                "fortran_order" if self.eat("False") => fortran = Some(false),
                "shape" => shape = Some(self.tuple()?),
                _ => return None,
            }
            self.separator("}")?;
        }
        self.0.trim().is_empty().then_some((descr?, fortran?, shape?))
    }

    fn tuple(&mut self) -> Option<Vec<usize>> {
        let mut lengths = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            let (digits, rest) = self.0.split_at(self.0.find(|c: char| !c.is_ascii_digit())?);
            lengths.push(digits.parse().ok()?);
            // Python 2 wrote long integers as `3L`.
            self.0 = rest.strip_prefix('L').unwrap_or(rest);
            self.separator(")")?;
        }
        Some(lengths)
    }

    fn string(&mut self) -> Option<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote))?;
        let (text, rest) = self.0.split_once(quote)?;
        self.0 = rest;
        Some(text)
    }

    /// Passes a comma, which may be missing before `close`.
    fn separator(&mut self, close: &str) -> Option<()> {
        (self.eat(",") || self.0.starts_with(close)).then_some(())
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Passes blanks, then `token` if it is next.
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }
}
