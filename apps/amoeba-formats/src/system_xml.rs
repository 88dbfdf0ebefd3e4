//! OpenMM's serialized `System` in, its `AmoebaMultipoleForce` out.

use crate::error::{Error, Result, shown};
use crate::input::Input;
use crate::xml::{Element, Xml};
use crate::{Atom, Axes, MAX_ATOMS, Method, Pme, Polarization, System};
use std::path::Path;

const FORCE: &str = "AmoebaMultipoleForce";
/// Forces that change the electrostatics, so that results without them would mislead.
const REFUSED: [(&str, &str); 2] = [
    ("AmoebaGeneralizedKirkwoodForce", "implicit solvent changes the induced dipoles, and is not supported"),
    ("HippoNonbondedForce", "HIPPO is another model than AMOEBA, and is not supported"),
];
const LISTS: [&str; 5] = ["Covalent12", "Covalent13", "Covalent14", "Covalent15", "PolarizationCovalent11"];
const MAX_FORCES: usize = 100_000;
const MAX_COEFFICIENTS: usize = 64;
/// Over all atoms' lists.
const MAX_LISTED: usize = 1 << 28;

/// What a System XML file holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SystemFile {
    /// The multipole force, with the masses and the box.
    pub system: System,
    /// The types of the other forces, in the file's order.
    pub skipped: Vec<String>,
    /// The particles that others place. Their positions are taken as given, and their forces stay on them.
    pub virtual_sites: Vec<usize>,
}

impl SystemFile {
    /// What the user should be told, such as that forces are not those that OpenMM would report.
    pub fn warning(&self) -> Option<String> {
        Some(format!(
            "particle {} is a virtual site (the system has {}); the forces are those on each particle itself, and a \
             site's is not passed to the atoms that place it, as it is in OpenMM",
            self.virtual_sites.first()?,
            self.virtual_sites.len()
        ))
    }
}

/// Reads what OpenMM's `XmlSerializer.serialize(system)` wrote, plain or gzipped.
///
/// It must have exactly one `AmoebaMultipoleForce`, and neither implicit solvent nor HIPPO.
pub fn read_system(path: &Path) -> std::result::Result<SystemFile, Error> {
    read(Input::open(path)?, path)
}

/// The same from a file's bytes. The path is for messages.
pub fn parse_system(bytes: Vec<u8>, path: &Path) -> std::result::Result<SystemFile, Error> {
    read(Input::new(path, Box::new(std::io::Cursor::new(bytes)), None)?, path)
}

fn read(input: Input, path: &Path) -> Result<SystemFile> {
    let expected = "expected what OpenMM's XmlSerializer.serialize(system) writes";
    let not_xml = || Error::new(path, format!("this is not XML: {expected}"));
    let mut xml = Xml::new(Some(input).filter(Input::is_xml).ok_or_else(not_xml)?);
    let root = xml.root()?.ok_or_else(not_xml)?;
    if !root.is("System") {
        return Err(root.refuse(format!("this is a <{}>, not a <System>: {expected}", root.name())));
    }
    root.check_version()?;
    let (mut cell, mut masses, mut force, mut skipped) = (None, Vec::new(), None, Vec::new());
    let mut virtual_sites = Vec::new();
    while let Some(part) = xml.child(&root)? {
        if part.is("PeriodicBoxVectors") {
            cell = Some(xml.cell(&part)?);
        } else if part.is("Particles") {
            while let Some(particle) = xml.child(&part)? {
                room(&particle, masses.len(), MAX_ATOMS, "atoms")?;
                if xml.child(&particle)?.is_some() {
                    virtual_sites.push(masses.len());
                }
                masses.push(particle.number("mass")?);
            }
        } else if part.is("Forces") {
            while let Some(element) = xml.child(&part)? {
                let kind = element.text("type")?.ok_or_else(|| element.refuse("a force has no `type`"))?;
                if let Some((name, why)) = REFUSED.iter().find(|(name, _)| kind.eq_ignore_ascii_case(name)) {
                    return Err(element.refuse(format!("the system has a force of type {name}: {why}")));
                } else if !kind.eq_ignore_ascii_case(FORCE) {
                    room(&element, skipped.len(), MAX_FORCES, "forces")?;
                    skipped.push(shown(kind.as_bytes()));
                } else if force.is_some() {
                    return Err(element.refuse(format!("this is a second {FORCE}: keep one of them")));
                } else {
                    force = Some(read_force(&mut xml, &element)?);
                }
            }
        }
    }
    if let Some(more) = xml.root()? {
        return Err(more.refuse(format!("a <{}> follows the <System>", more.name())));
    }
    let Some((mut system, lines)) = force else {
        let others =
            if skipped.is_empty() { "none".to_owned() } else { skipped[..skipped.len().min(20)].join(", ") };
        return Err(Error::new(path, format!("the system has no {FORCE} (its forces: {others})")));
    };
    let (count, listed) = (masses.len(), system.atoms.len());
    if count != listed {
        return Err(Error::new(
            path,
            format!("the system has {count} particles, but its {FORCE} has {listed}"),
        ));
    }
    for (index, (atom, mass)) in system.atoms.iter_mut().zip(masses).enumerate() {
        atom.mass = mass;
        let (line, highest) = lines[index];
        if highest >= count {
            let cause = format!("atom {index} refers to atom {highest}, but the last is {}", count - 1);
            return Err(Error::at_line(path, line, cause));
        }
    }
    system.cell = cell;
    Ok(SystemFile { system, skipped, virtual_sites })
}

/// Refuses one more of something, if there are `most` already.
pub(crate) fn room(element: &Element, count: usize, most: usize, what: &str) -> Result<()> {
    if count < most { Ok(()) } else { Err(element.refuse(format!("there are more than {most} {what}"))) }
}

/// The force, and for each atom its line and the highest index that it names.
fn read_force(xml: &mut Xml, force: &Element) -> Result<(System, Vec<(u64, usize)>)> {
    let version = force.integer("version")?;
    if !(0..=4).contains(&version) {
        return Err(
            force.refuse(format!("this {FORCE} is of version {version}; versions 0 to 4 can be read"))
        );
    }
    let mut system = System {
        epsilon: force.number("mutualInducedTargetEpsilon")?,
        max_iter: force.count("mutualInducedMaxIterations")?,
        ..System::default()
    };
    system.polarization = match if version < 2 { 0 } else { force.integer("polarizationType")? } {
        0 => Polarization::Mutual,
        1 => Polarization::Direct,
        2 => Polarization::extrapolated(),
        other => {
            let known = "0 (mutual), 1 (direct) or 2 (extrapolated)";
            return Err(force.refuse(format!("`polarizationType` is {other}, not {known}")));
        }
    };
    system.method = match force.integer("nonbondedMethod")? {
        0 => Method::NoCutoff,
        1 => {
            let [cutoff, tolerance, alpha] =
                force.numbers(["cutoffDistance", "ewaldErrorTolerance", "aEwald"])?;
            Method::Pme(Pme { cutoff, tolerance, alpha, grid: [0; 3] })
        }
        other => {
            return Err(force.refuse(format!("`nonbondedMethod` is {other}, not 0 (no cutoff) or 1 (PME)")));
        }
    };
    let (mut places, mut listed) = (Vec::new(), 0);
    while let Some(part) = xml.child(force)? {
        if let (true, Method::Pme(pme)) = (part.is("MultipoleParticleGridDimension"), &mut system.method) {
            pme.grid = [part.count("d0")?, part.count("d1")?, part.count("d2")?];
        } else if let (true, Polarization::Extrapolated(list)) =
            (part.is("ExtrapolationCoefficients"), &mut system.polarization)
        {
            list.clear();
            while part.text(&format!("c{}", list.len()))?.is_some() {
                room(&part, list.len(), MAX_COEFFICIENTS, "coefficients")?;
                list.push(part.number(&format!("c{}", list.len()))?);
            }
            if list.len() != part.attributes() {
                return Err(part.refuse("the coefficients must be named c0, c1 and so on, with no gap"));
            }
        } else if part.is("MultipoleParticles") {
            while let Some(particle) = xml.child(&part)? {
                room(&particle, places.len(), MAX_ATOMS, "atoms")?;
                let (atom, highest) = read_atom(xml, &particle, places.len(), &mut listed)?;
                system.atoms.push(atom);
                places.push((particle.line, highest));
            }
        }
    }
    Ok((system, places))
}

/// An atom, and the highest index that it names.
fn read_atom(xml: &mut Xml, particle: &Element, index: usize, listed: &mut usize) -> Result<(Atom, usize)> {
    let [charge, polarizability, thole, damping] =
        particle.numbers(["charge", "polarity", "thole", "damp"])?;
    let (kind, mut highest) = (particle.integer("axisType")?, 0);
    let mut needed = |name: &str| {
        let atom = usize::try_from(particle.integer(name)?).map_err(|_| {
            particle.refuse(format!("atom {index} has axis type {kind}, which needs a `{name}`"))
        })?;
        highest = highest.max(atom);
        Ok::<_, Error>(atom)
    };
    let [z, x, y] = ["multipoleAtomZ", "multipoleAtomX", "multipoleAtomY"];
    let axes = match kind {
        0 => Axes::ZThenX {
            atoms: [needed(z)?, needed(x)?],
            chirality: if particle.integer(y)? < 0 { None } else { Some(needed(y)?) },
        },
        1 => Axes::Bisector([needed(z)?, needed(x)?]),
        2 => Axes::ZBisect([needed(z)?, needed(x)?, needed(y)?]),
        3 => Axes::ThreeFold([needed(z)?, needed(x)?, needed(y)?]),
        4 => Axes::ZOnly(needed(z)?),
        5 => Axes::None,
        _ => return Err(particle.refuse(format!("atom {index} has axis type {kind}; the types are 0 to 5"))),
    };
    let (mut dipole, mut quadrupole, mut lists) = (None, None, [const { None }; 5]);
    while let Some(part) = xml.child(particle)? {
        if part.is("Dipole") {
            dipole = Some(part.numbers(["d0", "d1", "d2"])?);
        } else if part.is("Quadrupole") {
            let rows = [["q0", "q1", "q2"], ["q3", "q4", "q5"], ["q6", "q7", "q8"]];
            quadrupole = Some([part.numbers(rows[0])?, part.numbers(rows[1])?, part.numbers(rows[2])?]);
        } else if let Some(which) = LISTS.iter().position(|name| part.is(name)) {
            let list = lists[which].get_or_insert_with(Vec::new);
            while let Some(entry) = xml.child(&part)? {
                room(&entry, *listed, MAX_LISTED, "entries in the atoms' lists")?;
                let atom = entry.count("v")?;
                (highest, *listed) = (highest.max(atom), *listed + 1);
                list.push(atom);
            }
        }
    }
    let missing = |name: &str| particle.refuse(format!("atom {index} has no <{name}>"));
    let (dipole, quadrupole) =
        (dipole.ok_or_else(|| missing("Dipole"))?, quadrupole.ok_or_else(|| missing("Quadrupole"))?);
    let mut list = |which: usize| lists[which].take().ok_or_else(|| missing(LISTS[which]));
    let (bonded, group) = ([list(0)?, list(1)?, list(2)?, list(3)?], list(4)?);
    let atom =
        Atom { mass: 0.0, charge, dipole, quadrupole, axes, polarizability, thole, damping, bonded, group };
    Ok((atom, highest))
}
