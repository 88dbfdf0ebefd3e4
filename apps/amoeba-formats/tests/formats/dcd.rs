//! DCD trajectories.

use super::*;

#[derive(Clone, Copy, Debug)]
pub struct Flavour {
    big_endian: bool,
    width: usize,
    version: u32,
    promised: u32,
    cell: Option<[f64; 6]>,
    /// Whether atom 1 is fixed, and whether there is a fourth dimension.
    fixed: bool,
    fourth: bool,
}

pub const OPENMM: Flavour = Flavour {
    big_endian: false,
    width: 4,
    version: 24,
    promised: 3,
    cell: Some([40.0, 0.5, 60.0, 0.0, 0.0, 50.0]),
    fixed: false,
    fourth: false,
};

/// In nm. Atom 1 stays where it is.
fn positions(frame: usize) -> Vec<[f64; 3]> {
    (0..3)
        .map(|atom| {
            [0, 1, 2].map(|axis| (3 * atom + axis + 20 * frame * usize::from(atom != 1)) as f64 - 4.5)
        })
        .collect()
}

impl Flavour {
    /// Three frames of three atoms.
    pub fn write(self) -> Vec<u8> {
        let word = |value: u64, width: usize| match self.big_endian {
            true => value.to_be_bytes()[8 - width..].to_vec(),
            false => value.to_le_bytes()[..width].to_vec(),
        };
        let words =
            |values: &[u32]| values.iter().flat_map(|&value| word(value.into(), 4)).collect::<Vec<u8>>();
        let mut settings = [0; 20];
        (settings[0], settings[8], settings[19]) = (self.promised, self.fixed.into(), self.version);
        (settings[10], settings[11]) =
            ((self.cell.is_some() || self.version == 0).into(), self.fourth.into());
        let mut records = vec![
            [b"CORD", &words(&settings)[..]].concat(),
            [words(&[1]), vec![b'*'; 80]].concat(),
            words(&[3]),
        ];
        records.extend(self.fixed.then(|| words(&[1, 3])));
        for frame in 0..3 {
            records.extend(self.cell.map(|cell| cell.map(|value| word(value.to_bits(), 8)).concat()));
            let mut stored = positions(frame);
            if self.fixed && frame > 0 {
                stored.remove(1);
            }
            for axis in 0..3 + usize::from(self.fourth) {
                records.push(words(
                    &stored.iter().map(|at| (10.0 * at[axis % 3] as f32).to_bits()).collect::<Vec<_>>(),
                ));
            }
        }
        let framed = |record: &Vec<u8>| {
            [word(record.len() as u64, self.width), record.clone(), word(record.len() as u64, self.width)]
                .concat()
        };
        records.iter().flat_map(framed).collect()
    }
}

#[test]
fn every_flavour_gives_the_same_frames() {
    let slanted = Some([[4.0, 0.0, 0.0], [-1.0, 27f64.sqrt(), 0.0], [0.0, 0.0, 5.0]]);
    let square = Some([[4.0, 0.0, 0.0], [0.0, 6.0, 0.0], [0.0, 0.0, 5.0]]);
    let flavours = [
        (OPENMM, slanted),
        (Flavour { cell: Some([40.0, 60.0, 60.0, 90.0, 90.0, 50.0]), ..OPENMM }, slanted),
        (
            Flavour { cell: Some([40.0, 0.0, 60.0, 0.0, 0.0, 50.0]), version: 41, fixed: true, ..OPENMM },
            square,
        ),
        (Flavour { cell: Some([0.0; 6]), fourth: true, ..OPENMM }, None),
        (Flavour { cell: None, version: 0, ..OPENMM }, None),
    ];
    for (flavour, cell) in flavours {
        for (big_endian, width) in [(false, 4), (true, 4), (false, 8), (true, 8)] {
            let bytes = Flavour { big_endian, width, ..flavour }.write();
            let (got, warning) = read(&bytes).unwrap();
            assert_eq!((got.len(), warning, &frames(gzipped(bytes))), (3, None, &got));
            for (number, frame) in got.into_iter().enumerate() {
                assert_eq!((frame.0, frame.1.is_some()), (positions(number), cell.is_some()), "{flavour:?}");
                cell.inspect(|&cell| assert_cell(frame.1, cell));
            }
        }
    }
}

#[test]
fn the_length_counts_and_not_the_header() {
    let whole = OPENMM.write();
    for promised in [1, 1000] {
        let (got, warning) = read(Flavour { promised, ..OPENMM }.write()).unwrap();
        assert_eq!(got, frames(&whole));
        assert!(warning.unwrap().contains(&format!("counts {promised} frames, but it has 3")));
    }
    let each = 56 + 3 * 20;
    for lost in 1..each {
        let (got, warning) = read(&whole[..whole.len() - lost]).unwrap();
        assert_eq!(got, frames(&whole)[..2]);
        assert!(warning.unwrap().contains("frame 2, the last, is cut off"));
    }
    refused(read(&whole[..whole.len() - 2 * each - 1]), "frame 0: it is cut off");
    refused(read(&whole[..whole.len() - 3 * each]), "no frames");
    refused(read(&whole[..100]), "header is cut off");
}

#[test]
fn a_bad_trajectory_is_refused_with_its_frame() {
    let (whole, length) = (OPENMM.write(), OPENMM.write().len());
    let with = |at: usize, bytes: [u8; 4]| read([&whole[..at], &bytes, &whole[at + 4..]].concat());
    refused(with(4, *b"VELD"), "velocities");
    refused(with(188, u32::MAX.to_le_bytes()), "4294967295 atoms");
    refused(with(length - 8, f32::NAN.to_le_bytes()), "frame 2: z of atom 2 is NaN");
    refused(with(length - 20, [0; 4]), "frame 2: the record of z has 0 bytes, and should have 12");
    refused(with(length - 4, [0; 4]), "does not end with its length");
    refused(read(Flavour { version: 41, ..OPENMM }.write()), "frame 0: the box is not rectangular");
}
