//! A prime field with one lane: 64-bit words in Montgomery form, always below p.

use super::number::{self, add, first, is_zero, small, sub};
use super::{Form, Lanes, Mask, inverse};
use std::hint::select_unpredictable;

/// An odd modulus, with what Montgomery's reduction needs. R is 2^(64 N).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Modulus<const N: usize> {
    /// The modulus, below R / 2. [`Products::dot`] needs it below R / 3.
    pub p: [u64; N],
    /// -1 / p, modulo 2^64.
    pub minus_inverse: u64,
    /// R mod p.
    pub one: [u64; N],
    /// R² mod p.
    pub r_squared: [u64; N],
}

impl<const N: usize> Modulus<N> {
    pub(crate) fn new(p: [u64; N]) -> Self {
        let times_r =
            |start| (0..64 * N).fold(start, |value, _| Portable.reduced(&add(&value, &value).0, &p));
        let one = times_r(small(1));
        Modulus { p, minus_inverse: number::minus_inverse(p[0]), one, r_squared: times_r(one) }
    }

    /// `value` / R, modulo p, for any `value`.
    pub fn plain(&self, value: &[u64; N]) -> [u64; N] {
        Portable.product(&small(1), value, self)
    }

    /// Replaces each element by its inverse, at the cost of one inversion. If one is 0, it says so and changes none.
    pub fn invert_all(&self, values: &mut [[u64; N]], prefixes: &mut [[u64; N]]) -> bool {
        let mut product = self.one;
        for (value, prefix) in values.iter().zip(&mut *prefixes) {
            (*prefix, product) = (product, Portable.product(&product, value, self));
        }
        let Some(mut rest) = inverse::invert(&product, self) else { return false };
        for (value, prefix) in values.iter_mut().zip(prefixes).rev() {
            (*value, rest) = (Portable.product(&rest, prefix, self), Portable.product(&rest, value, self));
        }
        true
    }
}

/// The steps that some processors have better instructions for. Results are below p.
pub trait Products<const N: usize>: Copy + Send + Sync + 'static {
    /// ab / R, where a is below p.
    fn product(self, a: &[u64; N], b: &[u64; N], modulus: &Modulus<N>) -> [u64; N];
    /// (a₀b₀ + a₁b₁) / R, where all are below p.
    fn dot(self, a: &[[u64; N]; 2], b: &[[u64; N]; 2], modulus: &Modulus<N>) -> [u64; N];

    /// `value` modulo p, where it is below 2p.
    #[inline(always)]
    fn reduced(self, value: &[u64; N], p: &[u64; N]) -> [u64; N] {
        let (less, borrowed) = sub(value, p);
        std::array::from_fn(|i| select_unpredictable(borrowed, value[i], less[i]))
    }

    /// a + b.
    #[inline(always)]
    fn sum(self, a: &[u64; N], b: &[u64; N], p: &[u64; N]) -> [u64; N] {
        self.reduced(&add(a, b).0, p)
    }

    /// a - b.
    #[inline(always)]
    fn difference(self, a: &[u64; N], b: &[u64; N], p: &[u64; N]) -> [u64; N] {
        let (wrapped, borrowed) = sub(a, b);
        add(&wrapped, &p.map(|word| select_unpredictable(borrowed, word, 0))).0
    }
}

/// Products in plain Rust.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

/// Adds `a` times `b` to the words `total`, and returns what carries out.
#[inline(always)]
fn add_row<const N: usize>(total: &mut [u64; N], a: &[u64; N], b: u64) -> u64 {
    let mut carry = 0;
    for (total, &a) in total.iter_mut().zip(a) {
        let wide = u128::from(a) * u128::from(b) + u128::from(*total) + u128::from(carry);
        (*total, carry) = (wide as u64, (wide >> 64) as u64);
    }
    carry
}

/// The sum of the products, over R. The modulus has spare bits, so one further word holds every carry.
#[inline(always)]
fn sum_of_products<const N: usize>(a: &[[u64; N]], b: &[[u64; N]], modulus: &Modulus<N>) -> [u64; N] {
    let mut total = [0; N];
    for i in 0..N {
        let top: u64 = a.iter().zip(b).map(|(a, b)| add_row(&mut total, a, b[i])).sum();
        let clearing = total[0].wrapping_mul(modulus.minus_inverse);
        let top = top + add_row(&mut total, &modulus.p, clearing);
        total = std::array::from_fn(|j| if j + 1 < N { total[j + 1] } else { top });
    }
    Portable.reduced(&total, &modulus.p)
}

impl<const N: usize> Products<N> for Portable {
    fn product(self, a: &[u64; N], b: &[u64; N], modulus: &Modulus<N>) -> [u64; N] {
        sum_of_products(std::slice::from_ref(a), std::slice::from_ref(b), modulus)
    }

    fn dot(self, a: &[[u64; N]; 2], b: &[[u64; N]; 2], modulus: &Modulus<N>) -> [u64; N] {
        sum_of_products(a, b, modulus)
    }
}

/// The field of a [`Modulus`], whose products come from `P`.
#[derive(Clone, Copy, Debug)]
pub struct Montgomery<const N: usize, P = Portable> {
    modulus: Modulus<N>,
    products: P,
}

impl<const N: usize> Montgomery<N> {
    /// The field in plain Rust.
    pub fn portable(modulus: Modulus<N>) -> Self {
        Montgomery::new(modulus, Portable)
    }
}

impl<const N: usize, P> Montgomery<N, P> {
    /// The field with a processor's own products.
    pub fn new(modulus: Modulus<N>, products: P) -> Self {
        Montgomery { modulus, products }
    }
}

impl<const N: usize, P: Products<N>> Lanes for Montgomery<N, P> {
    type Value = [u64; N];
    type Row = [u64; N];

    const LANES: usize = 1;
    const WORDS: usize = N;

    #[inline(never)]
    fn within<R>(&self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn add(&self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.products.sum(a, b, &self.modulus.p)
    }

    #[inline(always)]
    fn sub(&self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.products.difference(a, b, &self.modulus.p)
    }

    #[inline(always)]
    fn sub_both(&self, a: &[u64; N], b: &[u64; N], c: &[u64; N]) -> [u64; N] {
        self.sub(&self.sub(a, b), c)
    }

    #[inline(always)]
    fn add_or_sub(&self, adds: Mask, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        if adds == 0 { self.sub(a, b) } else { self.add(a, b) }
    }

    #[inline(always)]
    fn triple(&self, a: &[u64; N]) -> [u64; N] {
        self.add(&self.add(a, a), a)
    }

    #[inline(always)]
    fn mul(&self, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        self.products.product(a, b, &self.modulus)
    }

    #[inline(always)]
    fn square(&self, a: &[u64; N]) -> [u64; N] {
        self.mul(a, a)
    }

    #[inline(always)]
    fn dot(&self, a: &[[u64; N]; 2], b: &[[u64; N]; 2]) -> [u64; N] {
        self.products.dot(a, b, &self.modulus)
    }

    fn invert(&self, a: &[u64; N]) -> Option<[u64; N]> {
        inverse::invert(a, &self.modulus)
    }

    #[inline(always)]
    fn zeros(&self, a: &[u64; N]) -> Mask {
        is_zero(a).into()
    }

    #[inline(always)]
    fn select(&self, mask: Mask, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        *if mask == 0 { b } else { a }
    }

    #[inline(always)]
    fn gather<'a>(&self, row: impl Fn(usize) -> &'a [u64; N]) -> [u64; N] {
        *row(0)
    }

    #[inline(always)]
    fn scatter(&self, a: &[u64; N], rows: &mut [[u64; N]], at: impl Fn(usize) -> usize) {
        rows[at(0)] = *a;
    }

    fn read(&self, form: Form, words: &[u64], _stride: usize) -> [u64; N] {
        match form {
            Form::Plain => self.mul(&first(words), &self.modulus.r_squared),
            Form::Montgomery => first(words),
        }
    }

    fn write(&self, form: Form, a: &[u64; N], words: &mut [u64], _stride: usize) {
        words[..N].copy_from_slice(&match form {
            Form::Plain => self.mul(a, &small(1)),
            Form::Montgomery => *a,
        });
    }
}
