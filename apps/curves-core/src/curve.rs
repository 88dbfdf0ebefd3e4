//! Parsed points go in, a lane for each; whole and checked points come out.

use crate::arithmetic::{Element, Field, Form, Lanes, Mask, Roots};
use crate::jacobian::Jacobian;
use crate::{BadPoint, Check, Constants, Fault, Group, Layout, MAX_POINT_WORDS, Tag};

/// A group's constants in every lane of a back end.
pub struct Curve<P: Lanes, const D: usize> {
    /// The field of its coordinates.
    pub field: Field<P, D>,
    constants: &'static Constants,
    b: Element<P, D>,
    roots: Roots<P>,
}

impl<P: Lanes, const D: usize> Curve<P, D> {
    const COORDINATE_WORDS: usize = D * P::WORDS;

    /// `base` must be the group's Fp, and `D` its degree.
    pub fn new(group: Group, base: P) -> Self {
        let constants = group.constants();
        let field = Field::new(base, constants);
        let (b, roots) =
            (field.read(Form::Montgomery, &constants.b, 0), Roots::new(&field.base, &constants.roots));
        Curve { field, constants, b, roots }
    }

    /// The x and y of as many points as there are `tags`, up to one for each lane. Infinity is 0 and 0.
    pub fn admit(
        &self,
        layout: &Layout,
        check: Check,
        words: &[u64],
        tags: &[Tag],
    ) -> Result<[Element<P, D>; 2], BadPoint> {
        let (f, stride) = (&self.field, 2 * Self::COORDINATE_WORDS);
        let lanes =
            |wanted: Tag| tags.iter().rev().fold(0, |mask: Mask, &tag| mask << 1 | Mask::from(tag == wanted));
        let finite = lanes(Tag::Unsigned) | lanes(Tag::Signed);
        let x = f.read(layout.form(), words, stride);
        let (y, misflagged, off_curve);
        if layout.is_compressed() {
            let wanted = self.right_side(&x);
            let root = self.roots.root(f, &wanted);
            off_curve = !f.equal(&f.square(&root), &wanted);
            misflagged = f.zeros(&root) & lanes(Tag::Signed) & !off_curve;
            y = f.select(finite, &f.negate(self.signs(layout, &root) ^ lanes(Tag::Signed), &root), &f.zero);
        } else {
            y = f.read(layout.form(), &words[Self::COORDINATE_WORDS..], stride);
            off_curve = if check >= Check::Curve { !f.equal(&f.square(&y), &self.right_side(&x)) } else { 0 };
            misflagged = 0;
        }
        let outside = if check >= Check::Subgroup { !self.members(&x, &y) } else { 0 };

        let faults =
            [(misflagged, Fault::Flags), (off_curve, Fault::OffCurve), (outside, Fault::OutsideSubgroup)];
        let bad = faults.into_iter().filter(|(lanes, _)| lanes & finite != 0);
        let bad =
            bad.map(|(lanes, fault)| BadPoint { index: (lanes & finite).trailing_zeros() as usize, fault });
        bad.min_by_key(|bad| bad.index).map_or(Ok([x, y]), Err)
    }

    fn right_side(&self, x: &Element<P, D>) -> Element<P, D> {
        let f = &self.field;
        f.add(&f.mul(&f.square(x), x), &self.b)
    }

    /// The lanes whose y would set the layout's flag.
    fn signs(&self, layout: &Layout, y: &Element<P, D>) -> Mask {
        let mut plain = [0; MAX_POINT_WORDS / 2 * Mask::BITS as usize];
        self.field.write(Form::Plain, y, &mut plain, Self::COORDINATE_WORDS);
        let lanes = plain.chunks(Self::COORDINATE_WORDS).take(P::LANES).enumerate();
        lanes.map(|(lane, y)| Mask::from(layout.is_signed(y)) << lane).sum()
    }

    /// Of the lanes that are on the curve, those that are in the subgroup.
    fn members(&self, x: &Element<P, D>, y: &Element<P, D>) -> Mask {
        let (f, Some(test)) = (&self.field, &self.constants.membership) else { return P::ALL };
        let start = Jacobian { x: *x, y: *y, z: f.one };
        // No member meets a special case on the way, and any other point that does ends with Z = 0.
        let multiple = test.factors.iter().fold(start, |point, &factor| point.times(f, factor));
        let image = |coordinate, factor: &[u64], scale| {
            f.mul(&f.mul(&f.conjugate(coordinate), &f.read(Form::Montgomery, factor, 0)), scale)
        };
        let z_squared = f.square(&multiple.z);
        let z_cubed = f.mul(&z_squared, &multiple.z);
        f.equal(&image(x, &test.x, &z_squared), &multiple.x)
            & f.equal(&image(y, &test.y, &z_cubed), &multiple.y)
            & !f.zeros(&multiple.z)
    }
}
