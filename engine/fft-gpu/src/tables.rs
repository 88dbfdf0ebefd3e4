//! A shape goes in; all its twiddle factors come out in one array, with the place of each table.

use isofold_fft_order::{Between, Complex, Float, Shape, Untangling, stage_twiddles};

/// Each table starts at a multiple of this many factors, so that a warp's loads are aligned.
const ALIGNMENT: usize = 16;

/// Where the tables of one leg start.
pub(crate) struct Offsets {
    /// One for each stage.
    pub stages: Vec<usize>,
    /// The others, by their names in C.
    pub named: Vec<(&'static str, usize)>,
}

/// The bytes of the array, and each leg's offsets in it.
pub(crate) fn gather<T: Float>(shape: &Shape, real: bool) -> (Vec<u8>, Vec<Offsets>) {
    let mut parts: Vec<T> = Vec::new();
    let mut add = |table: &[Complex<T>]| {
        let start = (parts.len() / 2).next_multiple_of(ALIGNMENT);
        parts.resize(2 * start, T::default());
        parts.extend(table.iter().flat_map(|z| [z.re, z.im]));
        start
    };
    let offsets = shape.legs.iter().enumerate().map(|(number, leg)| {
        let stages = (0..leg.radices.len()).map(|stage| add(&stage_twiddles(leg, stage))).collect();
        let named = if number + 1 < shape.legs.len() {
            let Between { cut, low, high, .. } = Between::new(shape, number);
            vec![("CUT", cut), ("LOW_AT", add(&low)), ("HIGH_AT", add(&high))]
        } else if real {
            let Untangling { mut rows, places, first_row } = Untangling::new(shape);
            // Row 0 then takes the same path as the others.
            rows[0] = Complex::new(T::nearest(1.0), T::nearest(0.0));
            vec![("ROWS_AT", add(&rows)), ("PLACES_AT", add(&places)), ("FIRST_ROW_AT", add(&first_row))]
        } else {
            Vec::new()
        };
        Offsets { stages, named }
    });
    let offsets = offsets.collect();
    (bytemuck::cast_slice(&parts).to_vec(), offsets)
}
