//! A drawing's elements and labels go in; SVG text comes out.
//!
//! A document brings its own background, so it can be read on any page. It turns dark if the viewer prefers that.

use std::fmt::{self, Display, Formatter};

pub(super) const MARGIN: f64 = 16.0;
/// The height of a line of text.
pub(super) const LINE: f64 = 20.0;
/// A generous width for one character of the labels, since no font can be measured here.
pub(super) const CHARACTER: f64 = 7.6;

pub(super) const MIDDLE: &str = r#" text-anchor="middle""#;
pub(super) const END: &str = r#" text-anchor="end""#;
pub(super) const HEADING: &str = r#" font-size="16" font-weight="600""#;

const STYLE: &str = "<style>@media (prefers-color-scheme: dark) { svg.isofold-plot { fill: #d8dee6 } \
    .isofold-plot .paper { fill: #14181f } .isofold-plot .grid { stroke: #2d343e } }</style>";

/// The whole file round `content`.
pub(super) fn document(title: &str, (width, height): (f64, f64), content: impl Display) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"isofold-plot\" role=\"img\" width=\"{width}\" \
         height=\"{height}\" viewBox=\"0 0 {width} {height}\" font-family=\"system-ui, sans-serif\" \
         font-size=\"13\" fill=\"#262c34\">\n<title>{}</title>\n{STYLE}\n\
         <rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#fff\"/>\n{content}</svg>\n",
        Escaped(title)
    )
}

/// Writes a label, cut short if it would take more than `room`.
pub(super) fn text(
    f: &mut Formatter,
    (x, y): (f64, f64),
    attributes: &str,
    label: &str,
    room: f64,
) -> fmt::Result {
    let (label, cut) = match label.char_indices().nth((room / CHARACTER) as usize) {
        _ if label.is_empty() => return Ok(()),
        Some((end, _)) => (&label[..end], "…"),
        None => (label, ""),
    };
    writeln!(f, r#"<text x="{x:.1}" y="{y:.1}"{attributes}>{}{cut}</text>"#, Escaped(label))
}

/// Text as the content of an element. What XML cannot hold becomes a space.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => f.write_str(" "),
            _ => write!(f, "{c}"),
        })
    }
}
