//! Tables of curve points on the CPU: decoding, sums and multi-scalar multiplication.
//!
//! All the additions are affine, in batches that share one inversion (`adder`). The code is generic over the field
//! arithmetic, which is one of three: eight lanes of AVX-512 IFMA (`radix52`), one lane of `mulx` and ADX (`adx`), or
//! plain Rust. A table keeps its points in the form that its arithmetic wants.

mod adder;
#[cfg(target_arch = "x86_64")]
mod adx;
mod aligned;
mod buckets;
mod prefetch;
#[cfg(any(target_arch = "x86_64", test))]
mod radix52;
mod sums;
mod table;
#[cfg(test)]
mod tests;
mod tuning;

pub use table::{Refusal, Table};

use isofold_cpu::Cpu;
use isofold_curves_core::arithmetic::Montgomery;
use isofold_curves_core::{Group, with_shape};
use table::Points;

/// An empty table, with the best arithmetic that the processor's instruction set allows.
pub fn table(cpu: &Cpu, group: Group) -> Box<dyn Table> {
    #[cfg(target_arch = "x86_64")]
    {
        use isofold_simd::Isa;
        use radix52::{Avx512, Radix52, limbs};
        if let Some(vectors) = Avx512::detect().filter(|_| cpu.isa() == Isa::Avx512) {
            return with_shape!(group, N, D => {
                let field = Radix52::<_, N, { limbs(N) }>::new(vectors, group.constants().modulus());
                Box::new(Points::<_, D>::new(cpu, group, field, "AVX-512 IFMA"))
            });
        }
        if let Some(adx) = adx::Adx::detect().filter(|_| cpu.isa() != Isa::Scalar) {
            return with_shape!(group, N, D => {
                let field = Montgomery::<N, _>::new(group.constants().modulus(), adx);
                Box::new(Points::<_, D>::new(cpu, group, field, "ADX"))
            });
        }
    }
    with_shape!(group, N, D => {
        let field = Montgomery::<N>::portable(group.constants().modulus());
        Box::new(Points::<_, D>::new(cpu, group, field, "portable"))
    })
}
