//! Damaged files give finite values or a short message, and never a panic.

use super::*;

fn damaged(whole: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    let at = random.usize(..bytes.len());
    let end = bytes.len().min(at + random.usize(1..40));
    match random.u8(..5) {
        0 => bytes.truncate(at),
        1 => bytes[at] = random.u8(..),
        2 => bytes[at] = *random.choice(b"<>\"/\n -.e9").unwrap(),
        3 => drop(bytes.drain(at..end)),
        _ => drop(bytes.splice(at..at, whole[at..end].iter().copied())),
    }
    bytes
}

#[track_caller]
fn assert_printable(error: &Error) {
    let message = error.to_string();
    assert!(
        message.contains("input") && message.len() < 600 && !message.contains(char::is_control),
        "{message:?}"
    );
}

#[test]
fn damaged_positions_are_finite_or_refused() {
    let mut random = fastrand::Rng::with_seed(2);
    for whole in
        [xml::state_text().into_bytes(), pdb::text().into_bytes(), dcd::OPENMM.write(), gzipped(pdb::text())]
    {
        for _ in 0..400 {
            match read(damaged(&whole, &mut random)) {
                Ok((frames, _)) => {
                    let mut vectors = frames
                        .iter()
                        .flat_map(|(positions, cell)| positions.iter().chain(cell.iter().flatten()));
                    assert!(!frames.is_empty() && vectors.all(|vector| vector.iter().all(|x| x.is_finite())));
                }
                Err(error) => assert_printable(&error),
            }
        }
    }
}

#[test]
fn a_damaged_system_is_whole_or_refused() {
    let (mut random, whole) = (fastrand::Rng::with_seed(3), xml::system_text());
    for _ in 0..1000 {
        match system(damaged(whole.as_bytes(), &mut random)) {
            Ok(SystemFile { system, .. }) => {
                let mut listed =
                    system.atoms.iter().flat_map(|atom| atom.bonded.iter().flatten().chain(&atom.group));
                assert!(system.atoms.len() == 6 && listed.all(|&atom| atom < 6));
            }
            Err(error) => assert_printable(&error),
        }
    }
}

#[test]
fn a_packed_system_that_is_cut_off_anywhere_is_refused() {
    let packed = gzipped(xml::system_text());
    (0..packed.len()).for_each(|length| assert_printable(&system(&packed[..length]).unwrap_err()));
}
