//! A length goes in; its legs, and their radices, come out. They depend on nothing else.

/// The longest complex transform.
pub const MAX_LENGTH: usize = 1 << 27;

/// The longest transforms of one leg, and of two.
const LIMITS: [usize; 2] = [1 << 12, 1 << 20];

/// A factor of a length that is short enough for a cache, or for a group of GPU threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leg {
    /// The product of the radices.
    pub length: usize,
    /// The size of each stage's butterflies, in the order of their use. A length of 1 has the radix 1.
    pub radices: Vec<usize>,
}

/// How a length of the form 2^a 3^b 5^c 7^d is taken apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The product of the legs' lengths.
    pub length: usize,
    /// One to three, in the order of their use. None is longer than 4,096.
    pub legs: Vec<Leg>,
}

impl Shape {
    /// `None` for 0, past [`MAX_LENGTH`], and for a length with a prime factor above 7.
    pub fn of(length: usize) -> Option<Shape> {
        if !(1..=MAX_LENGTH).contains(&length) || !is_smooth(length) {
            return None;
        }
        let count = 1 + LIMITS.iter().filter(|&&limit| length > limit).count() as u32;
        let mut rest = length;
        let legs = (1..=count).rev().map(|left| {
            // The greatest divisor that is no more than an even share.
            let shares = (1..=rest).take_while(|share| share.pow(left) <= rest);
            let own =
                if left == 1 { rest } else { shares.filter(|&d| rest.is_multiple_of(d)).last().unwrap_or(1) };
            rest /= own;
            Leg::of(own)
        });
        Some(Shape { length, legs: legs.collect() })
    }

    /// The product of the lengths of the legs after this one.
    pub fn columns(&self, leg: usize) -> usize {
        self.legs[leg + 1..].iter().map(|leg| leg.length).product()
    }
}

impl Leg {
    fn of(length: usize) -> Leg {
        // The fewest stages of at most 32, as equal as they can be, the larger first.
        let twos = length.trailing_zeros() as usize;
        let stages = twos.div_ceil(5);
        let mut radices: Vec<usize> = (0..stages).map(|at| 1 << (twos - at).div_ceil(stages)).collect();
        let mut rest = length >> twos;
        for prime in [7, 5, 3] {
            while rest.is_multiple_of(prime) {
                radices.push(prime);
                rest /= prime;
            }
        }
        if radices.is_empty() {
            radices.push(1);
        }
        Leg { length, radices }
    }

    /// The product of the radices after this stage.
    pub fn columns(&self, stage: usize) -> usize {
        self.radices[stage + 1..].iter().product()
    }

    /// Where the twiddle factors that follow this leg cut its index in two: the product of the fewest first radices
    /// that reaches the square root of its length, but never of all.
    pub fn cut(&self) -> usize {
        let first = &self.radices[..self.radices.len() - 1];
        first.iter().fold(1, |cut, radix| if cut * cut < self.length { cut * radix } else { cut })
    }
}

fn is_smooth(mut length: usize) -> bool {
    for prime in [2, 3, 5, 7] {
        while length.is_multiple_of(prime) {
            length /= prime;
        }
    }
    length == 1
}
