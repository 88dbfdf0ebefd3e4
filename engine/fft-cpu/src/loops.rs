//! A choice of vector goes in; its loops come out, behind one interface. So they are compiled here, once.

use crate::areas::{Grid, View};
use crate::leg::{Order, Program};
use crate::moves::{self, Finish, Results};
use crate::part::Factors;
use crate::prefetch::Ahead;
use crate::{Pack, Panel, Width, WithPack, sweep, tangles, turns};
use fearless_simd::Simd;
use isofold_fft_order::{Complex, Float};

/// `f32` or `f64`.
pub trait Element: Float + 'static {
    #[doc(hidden)]
    fn loops(width: Width) -> Box<dyn Loops<Self>>;
}

impl Element for f32 {
    #[inline(never)]
    fn loops(width: Width) -> Box<dyn Loops<f32>> {
        width.with_singles(Make)
    }
}

impl Element for f64 {
    #[inline(never)]
    fn loops(width: Width) -> Box<dyn Loops<f64>> {
        width.with_doubles(Make)
    }
}

struct Make;

impl<T: Float> WithPack<T> for Make {
    type Output = Box<dyn Loops<T>>;

    fn with<V: Pack<Float = T>>(self, simd: V::Simd) -> Self::Output {
        Box::new(Compiled::<V>(simd))
    }
}

struct Compiled<V: Pack>(V::Simd);

macro_rules! loops {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) = $inlined:path;)*) => {
        /// Each but `transform` is described where it is written.
        pub trait Loops<T>: Send + Sync {
            /// Runs a program on a tile and an outer array, with these rows of factors.
            fn transform(&self, program: &Program<T>, arrays: [&mut [T]; 2], factors: &[T], ahead: Ahead);
            $(fn $name(&self, $($argument: $ty),*);)*
        }

        impl<T: Float, V: Pack<Float = T>> Loops<T> for Compiled<V> {
            fn transform(&self, program: &Program<T>, arrays: [&mut [T]; 2], factors: &[T], ahead: Ahead) {
                sweep::run::<V>(self.0, program, arrays, factors, ahead);
            }
            $(fn $name(&self, $($argument: $ty),*) {
                let simd = self.0;
                simd.vectorize(
                    #[inline(always)]
                    || $inlined(simd, $($argument),*),
                );
            })*
        }
    };
}

loops! {
    fn split(from: View<'_, T>, to: (&mut [T], usize, &[u32]), swap: bool) = moves::split::<V>;
    fn join(from: Results<'_, T>, to: &mut Grid<'_, T>, finish: Finish<T>) = moves::join::<V>;
    fn spread(from: Results<'_, T>, to: &mut Grid<'_, T>) = moves::spread::<V>;
    fn gather(from: (&[T], usize, &[u32]), tile: &mut [T], inputs: &Order) = turns::gather::<V>;
    fn load_lines(from: View<'_, T>, tile: &mut [T], inputs: &Order, swap: bool) = turns::load_lines::<V>;
    fn store_lines(tile: &[T], outputs: &Order, to: &mut Grid<'_, T>, finish: Finish<T>) = turns::store_lines::<V>;
    fn untangle_lines(tile: &mut [T], outputs: &[u32], factors: &[Complex<T>]) = tangles::untangle_lines::<V>;
    fn tangle_lines(tile: &mut [T], inputs: &[u32], factors: &[Complex<T>]) = tangles::tangle_lines::<V>;
    fn tangle_panel(line: &[T], factors: &[Complex<T>], panel: Panel<'_, T>) = tangles::tangle_panel::<V>;
    fn untangle_part(part: &mut [T], factors: Factors<'_, T>) = crate::part::untangle_part::<V>;
}
