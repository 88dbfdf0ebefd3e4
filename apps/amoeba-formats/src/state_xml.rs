//! OpenMM's serialized `State` in, a frame out. Several may follow each other in a file.

use crate::error::Result;
use crate::system_xml::room;
use crate::xml::Xml;
use crate::{Frame, MAX_ATOMS};

pub(crate) fn next(xml: &mut Xml) -> Result<Option<Frame>> {
    let Some(root) = xml.root()? else { return Ok(None) };
    if !root.is("State") {
        return Err(root.refuse(format!("this is a <{}>, not a <State> with positions", root.name())));
    }
    root.check_version()?;
    let mut frame = Frame { positions: Vec::new(), cell: None };
    while let Some(part) = xml.child(&root)? {
        if part.is("PeriodicBoxVectors") {
            frame.cell = Some(xml.cell(&part)?);
        } else if part.is("Positions") {
            while let Some(position) = xml.child(&part)? {
                room(&position, frame.positions.len(), MAX_ATOMS, "atoms")?;
                frame.positions.push(position.numbers(["x", "y", "z"])?);
            }
        }
    }
    if frame.positions.is_empty() {
        return Err(
            root.refuse("this State has no positions: ask for them, as in context.getState(positions=True)")
        );
    }
    Ok(Some(frame))
}
