//! An instruction set goes in; the vectors that it offers come out, to compile loops for.

use crate::{Element, Pack};
use fearless_simd::Fallback;
use isofold_maths::Vector;
use isofold_simd::{Isa, Target};

/// Something to make for whichever vector is chosen.
pub trait WithPack<T> {
    /// What is made.
    type Output;

    /// Makes it. Code uses the instruction set where it is inlined into `simd.vectorize`.
    fn with<V: Pack<Float = T>>(self, simd: V::Simd) -> Self::Output;
}

/// A choice of vector that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Width(Target);

impl Width {
    /// Those that an instruction set offers, the widest first.
    ///
    /// # Panics
    /// If this machine lacks it.
    pub fn all(isa: Isa) -> Vec<Width> {
        let narrower = Target::new(Isa::Avx2).filter(|_| isa == Isa::Avx512);
        [Target::new(isa).expect("an instruction set of this machine")]
            .into_iter()
            .chain(narrower)
            .map(Width)
            .collect()
    }

    /// Its lanes.
    pub fn lanes<T: Element>(self) -> usize {
        match self.0.isa() {
            Isa::Scalar => 1,
            Isa::Neon => 16 / size_of::<T>(),
            Isa::Avx2 => 32 / size_of::<T>(),
            Isa::Avx512 => 64 / size_of::<T>(),
        }
    }

    /// The time of an operation, roughly.
    pub(crate) fn cost(self) -> usize {
        if self.0.isa() == Isa::Avx512 { 3 } else { 2 }
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident $T:ident $avx2:ident $avx512:ident $neon:ident;)*) => {$(
        impl Width {
            $(#[$doc])*
            pub fn $name<W: WithPack<$T>>(self, maker: W) -> W::Output {
                match (self.0.isa(), self.0.level()) {
                    #[cfg(target_arch = "x86_64")]
                    (Isa::Avx2, fearless_simd::Level::Avx2(simd)) => {
                        maker.with::<Vector<fearless_simd::$avx2<fearless_simd::Avx2>>>(simd)
                    }
                    #[cfg(target_arch = "x86_64")]
                    (Isa::Avx512, fearless_simd::Level::Avx512(simd)) => {
                        maker.with::<Vector<fearless_simd::$avx512<fearless_simd::Avx512>>>(simd)
                    }
                    #[cfg(target_arch = "aarch64")]
                    (Isa::Neon, fearless_simd::Level::Neon(simd)) => {
                        maker.with::<Vector<fearless_simd::$neon<fearless_simd::Neon>>>(simd)
                    }
                    (Isa::Scalar, _) => maker.with::<$T>(Fallback::new()),
                    (isa, level) => unreachable!("{isa:?} has the level {level:?}"),
                }
            }
        }
    )*};
}

choices! {
    /// Makes something for its vector of `f32`.
    with_singles f32 f32x8 f32x16 f32x4;
    /// Makes something for its vector of `f64`.
    with_doubles f64 f64x4 f64x8 f64x2;
}
