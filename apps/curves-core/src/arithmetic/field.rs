//! The field of a group's coordinates: Fp if `D` is 1, and Fp[u] / (u² + k) if it is 2.

use super::{Form, Lanes, Mask};
use crate::Constants;

/// c0, and then perhaps c1.
pub type Element<P, const D: usize> = [<P as Lanes>::Value; D];

/// The element whose part `$i` is `$part`. A closure would not be sure to be inlined.
macro_rules! each {
    ($i:ident => $part:expr) => {{
        let $i = 0;
        let mut parts = [$part; D];
        if D == 2 {
            let $i = D - 1;
            parts[$i] = $part;
        }
        parts
    }};
}

/// Arithmetic on [`Element`]s. The methods that [`Lanes`] has too mean the same here.
#[derive(Clone)]
pub struct Field<P: Lanes, const D: usize> {
    /// Fp.
    pub base: P,
    /// 0 in every lane.
    pub zero: Element<P, D>,
    /// 1 in every lane.
    pub one: Element<P, D>,
    k: u64,
}

#[expect(missing_docs, reason = "`Lanes` describes them")]
impl<P: Lanes, const D: usize> Field<P, D> {
    pub fn new(base: P, constants: &Constants) -> Self {
        let zero = [base.read(Form::Montgomery, &vec![0; P::WORDS], 0); D];
        let mut one = zero;
        one[0] = base.read(Form::Montgomery, &constants.one, 0);
        Field { base, zero, one, k: constants.k }
    }

    #[inline(always)]
    pub fn add(&self, a: &Element<P, D>, b: &Element<P, D>) -> Element<P, D> {
        each!(i => self.base.add(&a[i], &b[i]))
    }

    #[inline(always)]
    pub fn sub(&self, a: &Element<P, D>, b: &Element<P, D>) -> Element<P, D> {
        each!(i => self.base.sub(&a[i], &b[i]))
    }

    #[inline(always)]
    pub fn sub_both(&self, a: &Element<P, D>, b: &Element<P, D>, c: &Element<P, D>) -> Element<P, D> {
        each!(i => self.base.sub_both(&a[i], &b[i], &c[i]))
    }

    #[inline(always)]
    pub fn add_or_sub(&self, adds: Mask, a: &Element<P, D>, b: &Element<P, D>) -> Element<P, D> {
        each!(i => self.base.add_or_sub(adds, &a[i], &b[i]))
    }

    #[inline(always)]
    pub fn triple(&self, a: &Element<P, D>) -> Element<P, D> {
        each!(i => self.base.triple(&a[i]))
    }

    #[inline(always)]
    pub fn zeros(&self, a: &Element<P, D>) -> Mask {
        self.base.zeros(&a[0]) & if D == 2 { self.base.zeros(&a[D - 1]) } else { P::ALL }
    }

    #[inline(always)]
    pub fn select(&self, mask: Mask, a: &Element<P, D>, b: &Element<P, D>) -> Element<P, D> {
        each!(i => self.base.select(mask, &a[i], &b[i]))
    }

    #[inline(always)]
    pub fn gather<'a>(&self, row: impl Fn(usize) -> &'a [P::Row; D]) -> Element<P, D> {
        each!(i => self.base.gather(#[inline(always)] |lane| &row(lane)[i]))
    }

    #[inline(always)]
    pub fn scatter(&self, a: &Element<P, D>, rows: &mut [[P::Row; D]], at: impl Fn(usize) -> usize) {
        for (i, part) in a.iter().enumerate() {
            self.base.scatter(
                part,
                rows.as_flattened_mut(),
                #[inline(always)]
                |lane| at(lane) * D + i,
            );
        }
    }

    pub fn read(&self, form: Form, words: &[u64], stride: usize) -> Element<P, D> {
        each!(i => self.base.read(form, &words[i * P::WORDS..], stride))
    }

    pub fn write(&self, form: Form, a: &Element<P, D>, words: &mut [u64], stride: usize) {
        for (i, part) in a.iter().enumerate() {
            self.base.write(form, part, &mut words[i * P::WORDS..], stride);
        }
    }

    #[inline(always)]
    pub fn mul(&self, a: &Element<P, D>, b: &Element<P, D>) -> Element<P, D> {
        if D == 1 {
            return [self.base.mul(&a[0], &b[0]); D];
        }
        let real = [b[0], self.minus(&self.times_k(&b[D - 1]))];
        each!(i => self.base.dot(Self::pair(a), &if i == 0 { real } else { [b[D - 1], b[0]] }))
    }

    #[inline(always)]
    pub fn square(&self, a: &Element<P, D>) -> Element<P, D> {
        let (base, [c0, c1]) = (&self.base, [&a[0], &a[D - 1]]);
        if D == 1 {
            return [base.square(c0); D];
        }
        each!(i => match (i, self.k) {
            (0, 1) => base.mul(&base.add(c0, c1), &base.sub(c0, c1)),
            (0, _) => base.dot(Self::pair(a), &[*c0, self.minus(&self.times_k(c1))]),
            _ => base.mul(&base.add(c0, c0), c1),
        })
    }

    /// -a in the lanes of `mask`.
    #[inline(always)]
    pub fn negate(&self, mask: Mask, a: &Element<P, D>) -> Element<P, D> {
        self.add_or_sub(!mask & P::ALL, &self.zero, a)
    }

    /// The lanes in which a = b.
    #[inline(always)]
    pub fn equal(&self, a: &Element<P, D>, b: &Element<P, D>) -> Mask {
        self.zeros(&self.sub(a, b))
    }

    /// c0 - c1 u.
    #[inline(always)]
    pub fn conjugate(&self, a: &Element<P, D>) -> Element<P, D> {
        each!(i => if i == 0 { a[0] } else { self.minus(&a[i]) })
    }

    /// a times an element of Fp.
    #[inline(always)]
    pub fn scale(&self, a: &Element<P, D>, by: &P::Value) -> Element<P, D> {
        each!(i => self.base.mul(&a[i], by))
    }

    /// The fraction `top` / `bottom`, with a denominator in Fp.
    #[inline(always)]
    pub fn rationalise(&self, top: &Element<P, D>, bottom: &Element<P, D>) -> (Element<P, D>, P::Value) {
        if D == 1 {
            return (*top, bottom[0]);
        }
        let (real, imaginary) =
            ([bottom[0], self.times_k(&bottom[D - 1])], [self.minus(&bottom[D - 1]), bottom[0]]);
        let top = each!(i => self.base.dot(Self::pair(top), if i == 0 { &real } else { &imaginary }));
        (top, self.base.dot(Self::pair(bottom), &real))
    }

    #[inline(always)]
    fn pair(a: &Element<P, D>) -> &[P::Value; 2] {
        a.first_chunk().expect("degree 2")
    }

    #[inline(always)]
    fn minus(&self, a: &P::Value) -> P::Value {
        self.base.sub(&self.zero[0], a)
    }

    #[inline(always)]
    fn times_k(&self, a: &P::Value) -> P::Value {
        if self.k == 1 {
            return *a;
        }
        self.base.within(
            #[inline(always)]
            || {
                let mut total = *a;
                for bit in (0..self.k.ilog2()).rev() {
                    total = self.base.add(&total, &total);
                    if self.k >> bit & 1 == 1 {
                        total = self.base.add(&total, a);
                    }
                }
                total
            },
        )
    }
}
