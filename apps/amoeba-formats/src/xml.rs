//! OpenMM's XML as a stream of elements, whose values are all in attributes.

use crate::Cell;
use crate::error::{Error, Result, shown};
use crate::input::Input;
use quick_xml::events::{BytesStart, Event};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

const DEEPEST: usize = 64;

/// A place in a document.
pub(crate) struct Xml {
    reader: quick_xml::Reader<Input>,
    path: Arc<Path>,
    buffer: Vec<u8>,
    depth: usize,
}

/// An opening tag.
pub(crate) struct Element {
    tag: BytesStart<'static>,
    path: Arc<Path>,
    pub line: u64,
    depth: usize,
}

impl Xml {
    pub fn new(input: Input) -> Xml {
        let path = input.path.as_path().into();
        let mut reader = quick_xml::Reader::from_reader(input);
        reader.config_mut().expand_empty_elements = true;
        Xml { reader, path, buffer: Vec::new(), depth: 0 }
    }

    pub fn input(&self) -> &Input {
        self.reader.get_ref()
    }

    /// The next outermost element, once the last has been read to its end.
    pub fn root(&mut self) -> Result<Option<Element>> {
        self.next_inside(0)
    }

    /// The next child of `parent`. Whatever is unread of the last child is skipped.
    pub fn child(&mut self, parent: &Element) -> Result<Option<Element>> {
        self.next_inside(parent.depth)
    }

    fn next_inside(&mut self, depth: usize) -> Result<Option<Element>> {
        while self.depth >= depth {
            self.buffer.clear();
            self.reader.get_mut().start_piece();
            let line = self.reader.get_ref().line;
            let refuse = |cause: &dyn Display| Error::at_line(&self.path, line, cause);
            match self.reader.read_event_into(&mut self.buffer) {
                Ok(Event::Start(tag)) => {
                    self.depth += 1;
                    if self.depth > DEEPEST {
                        return Err(refuse(&format!("elements are nested more than {DEEPEST} deep")));
                    } else if self.depth == depth + 1 {
                        let (tag, path) = (tag.into_owned(), self.path.clone());
                        return Ok(Some(Element { tag, path, line, depth: self.depth }));
                    }
                }
                Ok(Event::End(_)) => self.depth = self.depth.saturating_sub(1),
                Ok(Event::Eof) if self.depth == 0 => break,
                Ok(Event::Eof) => return Err(refuse(&"the file ends inside an element: it was cut off")),
                Ok(_) => {}
                Err(quick_xml::Error::Io(error)) => return Err(refuse(&error)),
                Err(error) => {
                    let cause: String =
                        error.to_string().chars().filter(|c| !c.is_control()).take(200).collect();
                    return Err(refuse(&format!("this is not valid XML: {cause}")));
                }
            }
        }
        Ok(None)
    }

    /// The vectors in a `<PeriodicBoxVectors>`.
    pub fn cell(&mut self, parent: &Element) -> Result<Cell> {
        let mut vectors = [None; 3];
        while let Some(child) = self.child(parent)? {
            if let Some(axis) = ["A", "B", "C"].iter().position(|name| child.is(name)) {
                vectors[axis] = Some(child.numbers(["x", "y", "z"])?);
            }
        }
        match vectors {
            [Some(a), Some(b), Some(c)] => Ok([a, b, c]),
            _ => Err(parent.refuse("the box needs all of <A>, <B> and <C>")),
        }
    }
}

impl Element {
    pub fn is(&self, name: &str) -> bool {
        self.tag.local_name().as_ref().eq_ignore_ascii_case(name)
    }

    pub fn name(&self) -> String {
        shown(self.tag.name().as_ref().as_bytes())
    }

    pub fn refuse(&self, cause: impl Display) -> Error {
        Error::at_line(&self.path, self.line, cause)
    }

    /// Refuses a `<System>` or a `<State>` that names another version than the only one that OpenMM has.
    pub fn check_version(&self) -> Result<()> {
        match self.text("version")?.filter(|version| version != "1") {
            None => Ok(()),
            Some(version) => Err(self.refuse(format!(
                "this <{}> is of version {}; only version 1 can be read",
                self.name(),
                shown(version.as_bytes())
            ))),
        }
    }

    pub fn attributes(&self) -> usize {
        self.tag.attributes().with_checks(false).take_while(|attribute| attribute.is_ok()).count()
    }

    /// An attribute, if it is there.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let mut found = None;
        for attribute in self.tag.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|_| self.refuse(format!("<{}> has a broken attribute", self.name())))?;
            if attribute.key.as_ref().eq_ignore_ascii_case(name)
                && found.replace(attribute.value.trim().to_owned()).is_some()
            {
                return Err(self.refuse(format!("<{}> has `{name}` twice", self.name())));
            }
        }
        Ok(found)
    }

    fn value<T>(&self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let text =
            self.text(name)?.ok_or_else(|| self.refuse(format!("<{}> has no `{name}`", self.name())))?;
        parse(&text)
            .ok_or_else(|| self.refuse(format!("`{name}` is \"{}\", not {expected}", shown(text.as_bytes()))))
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.value(name, "a finite number", |text| {
            text.parse().ok().filter(|number: &f64| number.is_finite())
        })
    }

    pub fn numbers<const N: usize>(&self, names: [&str; N]) -> Result<[f64; N]> {
        let mut numbers = [0.0; N];
        for (number, name) in numbers.iter_mut().zip(names) {
            *number = self.number(name)?;
        }
        Ok(numbers)
    }

    pub fn integer(&self, name: &str) -> Result<i64> {
        self.value(name, "a whole number", |text| text.parse().ok())
    }

    pub fn count(&self, name: &str) -> Result<usize> {
        self.value(name, "a whole number from 0 up", |text| text.parse().ok())
    }
}
