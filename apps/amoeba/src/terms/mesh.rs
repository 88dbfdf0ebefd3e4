//! An atom and PME's grids: its B-splines, what it spreads, and the potential that it reads back.

use super::multipoles::Moments;
use super::slots::{BETA, BIAS, BOOKS, CORNER, GRID, JACOBIAN, SOURCE, SPLINES, source_dipole};
use super::vector::{Symmetric, Triple, apply, each, transpose};
use super::{Constants, ORDER, Quad, Site, Slots};
use isofold_maths::Lanes;
use std::f64::consts::FRAC_2_SQRT_PI;

/// The most that the sizes of one atom's moments may add up to, in the grid's axes. No contribution is then larger.
pub const MOST_SPREAD: f64 = 64.0;

/// By rows, the change of each grid coordinate with x, y and z.
#[inline(always)]
pub fn jacobian<T: Lanes>(constants: &impl Constants<T>) -> [Triple<T>; 3] {
    each!(row => each!(column => constants.constant(JACOBIAN.at(3 * row + column)))).0
}

/// The field that a dipole of 1 gains at its own site, which takes its own share of the grid's field away.
#[inline(always)]
pub fn self_field<T: Lanes>(constants: &impl Constants<T>) -> T {
    let beta = constants.constant(BETA);
    beta * beta * beta * beta.lit(2.0 / 3.0 * FRAC_2_SQRT_PI)
}

/// The same for the energy of its permanent moments.
#[inline(always)]
pub fn self_energy<T: Lanes>(constants: &impl Constants<T>, moments: &Moments<T>) -> T {
    let (beta, Moments { charge, dipole, quadrupole }) = (constants.constant(BETA), *moments);
    let higher = (quadrupole.contract(quadrupole) * beta.lit(1.6))
        .fma(beta * beta, dipole.dot(dipole) * beta.lit(2.0 / 3.0));
    higher.fma(beta * beta, charge * charge) * (beta * beta.lit(-0.5 * FRAC_2_SQRT_PI))
}

/// The B-spline of order 5 and three derivatives, at each point that an atom touches. It is `w` past the last of them.
#[inline(always)]
fn splines<T: Lanes>(w: T) -> [Quad<T>; ORDER] {
    let zero = w.lit(0.0);
    let (mut values, mut result) = ([w.lit(1.0), zero, zero, zero, zero], [[zero; 4]; ORDER]);
    for order in 2..=ORDER {
        for k in (0..order).rev() {
            let rising = if k > 0 { (w + w.lit((order - 1 - k) as f64)) * values[k - 1] } else { zero };
            values[k] = (w.lit((k + 1) as f64) - w).fma(values[k], rising) * w.lit(1.0 / (order - 1) as f64);
        }
        // A derivative is the difference of two neighbours of the order below.
        let mut derivative = values;
        for _ in order..ORDER {
            for k in (0..ORDER).rev() {
                derivative[k] = if k > 0 { derivative[k - 1] - derivative[k] } else { -derivative[0] };
            }
        }
        for k in 0..ORDER {
            result[k][ORDER - order] = derivative[k];
        }
    }
    result
}

/// Places the atom on the grid. Its position has fractional coordinates of up to a half, give or take a rounding.
#[inline(always)]
pub fn locate<T: Lanes>(site: &mut impl Site<T>, position: Triple<T>) {
    let mut corner = apply(jacobian(site), position);
    for (axis, corner) in corner.0.iter_mut().enumerate() {
        let size = site.constant(GRID.at(axis));
        let t = size.fma(size.lit(0.5), *corner);
        *corner = size.fma(size.lit(ORDER as f64), t.floor() - size.lit((ORDER - 1) as f64));
        for (k, spline) in splines(t - t.floor()).into_iter().enumerate() {
            site.set(SPLINES.at(ORDER * axis + k), spline);
        }
    }
    site.set(CORNER, corner.quad());
}

#[inline(always)]
fn note_size<T: Lanes>(site: &mut impl Site<T>, size: T) {
    let mut books = site.get(BOOKS);
    books[2] = T::select(size.less_equal(size.lit(MOST_SPREAD)), books[2], size.lit(1.0));
    site.set(BOOKS, books);
}

/// Sets the moments that the first grid gets.
#[inline(always)]
pub fn offer_moments<T: Lanes>(site: &mut impl Site<T>, moments: Moments<T>) {
    let Moments { charge, dipole, quadrupole: Symmetric(diagonal, off) } =
        moments.transformed(jacobian(site));
    site.set(SOURCE, dipole.and(charge));
    site.set(SOURCE.at(1), diagonal.quad());
    site.set(SOURCE.at(2), off.quad());
    note_size(site, charge.abs() + dipole.size() + diagonal.size() + (off + off).size());
}

/// Sets the dipole that a grid gets.
#[inline(always)]
pub fn offer_dipole<T: Lanes>(site: &mut impl Site<T>, grid: usize, dipole: Triple<T>) {
    let dipole = apply(jacobian(site), dipole);
    site.set(source_dipole(grid), dipole.quad());
    note_size(site, dipole.size());
}

/// What is spread on how many grids. The first may get whole moments, and the second gets only dipoles.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub whole: bool,
    pub grids: usize,
}

impl Spread {
    /// For one x of an atom's patch, and each y: the factors of the spline along z, and of its first two derivatives.
    #[inline(always)]
    pub fn rows<T: Lanes>(&self, atom: &impl Slots<T>, grid: usize, x: usize) -> [[T; 3]; ORDER] {
        let ([x0, x1, x2, _], source, zero) =
            (atom.get(SPLINES.at(x)), atom.get(source_dipole(grid)), atom.lit(0.0));
        // By the derivatives along y, and then along z.
        let mut of = [[source[0] * x1, source[2] * x0, zero], [source[1] * x0, zero, zero], [zero; 3]];
        let whole = self.whole && grid == 0;
        if whole {
            let (diagonal, off) = (atom.get(SOURCE.at(1)), atom.get(SOURCE.at(2)));
            of[0] = [
                diagonal[0].fma(x2, source[3].fma(x0, of[0][0])),
                (off[1] + off[1]).fma(x1, of[0][1]),
                diagonal[2] * x0,
            ];
            of[1] = [(off[0] + off[0]).fma(x1, of[1][0]), (off[2] + off[2]) * x0, zero];
            of[2][0] = diagonal[1] * x0;
        }
        let mut rows = [[zero; 3]; ORDER];
        for (y, row) in rows.iter_mut().enumerate() {
            let [y0, y1, y2, _] = atom.get(SPLINES.at(ORDER + y));
            *row = [of[1][0].fma(y1, of[0][0] * y0), of[0][1] * y0, zero];
            if whole {
                *row = [of[2][0].fma(y2, row[0]), of[1][1].fma(y1, row[1]), of[0][2] * y0];
            }
        }
        rows
    }

    /// The contribution to one point of a row, plus the bias. Its bits, less those of the bias, count in the grid's unit.
    #[inline(always)]
    pub fn biased<T: Lanes>(
        &self,
        constants: &impl Constants<T>,
        grid: usize,
        row: [T; 3],
        [z0, z1, z2, _]: Quad<T>,
    ) -> T {
        let value = row[1].fma(z1, row[0] * z0);
        constants.constant(BIAS) + if self.whole && grid == 0 { row[2].fma(z2, value) } else { value }
    }
}

/// A grid's potential at an atom, by its derivatives along each of the grid's axes, up to `MOST` in all.
pub struct Potential<T, const MOST: usize>([Derivatives<T>; 4]);

impl<T: Lanes, const MOST: usize> Potential<T, MOST> {
    #[inline(always)]
    pub fn at(site: &impl Site<T>, grid: usize) -> Self {
        let (lines, mut result) = (site.lines::<MOST>(grid), [[[site.lit(0.0); 4]; 4]; 4]);
        for (z, line) in lines.iter().enumerate() {
            let spline = site.get(SPLINES.at(2 * ORDER + z));
            for a in 0..MOST + 1 {
                for b in 0..MOST + 1 - a {
                    for c in 0..MOST + 1 - a - b {
                        result[a][b][c] = line[a][b].fma(spline[c], result[a][b][c]);
                    }
                }
            }
        }
        Potential(result)
    }

    #[inline(always)]
    fn gradient(&self, [a, b, c]: [usize; 3]) -> Triple<T> {
        Triple([self.0[a + 1][b][c], self.0[a][b + 1][c], self.0[a][b][c + 1]])
    }

    #[inline(always)]
    fn second(&self, [a, b, c]: [usize; 3]) -> Symmetric<T> {
        let of = &self.0;
        Symmetric(
            Triple([of[a + 2][b][c], of[a][b + 2][c], of[a][b][c + 2]]),
            Triple([of[a + 1][b + 1][c], of[a + 1][b][c + 1], of[a][b + 1][c + 1]]),
        )
    }

    /// The energy in it of the moments that the first grid got, or a derivative of that.
    #[inline(always)]
    pub fn energy(&self, site: &impl Site<T>, [a, b, c]: [usize; 3]) -> T {
        let moments = Moments::of([site.get(SOURCE), site.get(SOURCE.at(1)), site.get(SOURCE.at(2))]);
        let higher = moments
            .dipole
            .dot_onto(self.gradient([a, b, c]), moments.quadrupole.contract(self.second([a, b, c])));
        moments.charge.fma(self.0[a][b][c], higher)
    }

    /// The force on those moments.
    #[inline(always)]
    pub fn force(&self, site: &impl Site<T>) -> Triple<T> {
        let gradient = Triple([
            self.energy(site, [1, 0, 0]),
            self.energy(site, [0, 1, 0]),
            self.energy(site, [0, 0, 1]),
        ]);
        -apply(transpose(jacobian(site)), gradient)
    }

    /// The force on the dipole that a grid got.
    #[inline(always)]
    pub fn force_on_dipole(&self, site: &impl Site<T>, grid: usize) -> Triple<T> {
        -apply(
            transpose(jacobian(site)),
            self.second([0; 3]).times(Triple::of(site.get(source_dipole(grid)))),
        )
    }

    #[inline(always)]
    pub fn field(&self, site: &impl Site<T>) -> Triple<T> {
        -apply(transpose(jacobian(site)), self.gradient([0; 3]))
    }

    #[inline(always)]
    pub fn curvature(&self, site: &impl Site<T>) -> Symmetric<T> {
        self.second([0; 3]).transformed(transpose(jacobian(site)))
    }
}

/// By their orders along two axes.
pub type Derivatives<T> = [[T; 4]; 4];

/// One plane of an atom's patch, weighted by its splines along x and y, for up to `MOST` derivatives in all.
#[inline(always)]
pub fn contract<T: Lanes, const MOST: usize>(
    atom: &impl Slots<T>,
    value: impl Fn(usize, usize) -> T,
) -> Derivatives<T> {
    let zero = atom.lit(0.0);
    let mut result = [[zero; 4]; 4];
    for y in 0..ORDER {
        let mut row = [zero; 4];
        for x in 0..ORDER {
            let (value, spline) = (value(x, y), atom.get(SPLINES.at(x)));
            for a in 0..MOST + 1 {
                row[a] = value.fma(spline[a], row[a]);
            }
        }
        let spline = atom.get(SPLINES.at(ORDER + y));
        for a in 0..MOST + 1 {
            for b in 0..MOST + 1 - a {
                result[a][b] = row[a].fma(spline[b], result[a][b]);
            }
        }
    }
    result
}
