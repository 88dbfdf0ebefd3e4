//! The generic arithmetic of `isofold_fft_order` goes in; C functions with the same roundings come out.

use isofold_fft_order::{Complex, Float, butterfly, untangle};
use isofold_maths::Arith;
use isofold_trace::{Body, Value};

fn read<'a, const DOUBLE: bool>(body: &'a Body, name: &str) -> Complex<Value<'a, DOUBLE>> {
    Complex::new(body.value(format!("{name}.x")), body.value(format!("{name}.y")))
}

/// The whole function, which ends by filling the array `z`.
fn filling<const DOUBLE: bool>(body: &Body, head: &str, results: &[Complex<Value<DOUBLE>>]) -> String {
    results.iter().enumerate().for_each(|(at, z)| body.line(format!("z[{at}] = cx_of({}, {});", z.re, z.im)));
    format!("{head} {{\n{}}}\n", body.text())
}

/// A function of some complex numbers, for hooks to call.
pub trait Traced {
    /// Its value.
    fn eval<T: Arith>(&self, arguments: &[Complex<T>]) -> Complex<T>;
}

/// A function as C, in the precision of `T`: `cx name(cx, ...)`, with `count` arguments.
pub fn traced<T: Float>(name: &str, count: usize, function: &impl Traced) -> String {
    if size_of::<T>() == 8 {
        returning::<true>(name, count, function)
    } else {
        returning::<false>(name, count, function)
    }
}

fn returning<const DOUBLE: bool>(name: &str, count: usize, function: &impl Traced) -> String {
    let (body, names) = (Body::default(), Vec::from_iter((0..count).map(|at| format!("z{at}"))));
    let Complex { re, im } =
        function.eval(&Vec::from_iter(names.iter().map(|name| read::<DOUBLE>(&body, name))));
    format!(
        "INLINE cx {name}(cx {}) {{\n{}  return cx_of({re}, {im});\n}}\n",
        names.join(", cx "),
        body.text()
    )
}

struct Times;

impl Traced for Times {
    fn eval<T: Arith>(&self, factors: &[Complex<T>]) -> Complex<T> {
        factors[0] * factors[1]
    }
}

/// `times` and `untangle`.
pub(crate) fn arithmetic(double: bool) -> String {
    fn both<const DOUBLE: bool>() -> String {
        let body = Body::default();
        let channels = untangle(read::<DOUBLE>(&body, "own"), read(&body, "mirror"), read(&body, "w"));
        returning::<DOUBLE>("times", 2, &Times)
            + &filling(&body, "INLINE void untangle(cx own, cx mirror, cx w, cx* z)", &channels)
    }
    if double { both::<true>() } else { both::<false>() }
}

/// `butterfly_<radix>`, which works in place.
pub(crate) fn butterfly_of(radix: usize, double: bool) -> String {
    fn of<const DOUBLE: bool>(radix: usize) -> String {
        let body = Body::default();
        let element = |at: usize| read::<DOUBLE>(&body, &format!("z[{at}]"));
        macro_rules! by_radix {
            ($($radix:literal)*) => {
                match radix {
                    $($radix => butterfly::<_, $radix>(std::array::from_fn(element)).to_vec(),)*
                    other => unreachable!("no leg has the radix {other}"),
                }
            };
        }
        filling(&body, &format!("PHASE void butterfly_{radix}(cx* z)"), &by_radix!(1 2 3 4 5 7 8 16 32))
    }
    if double { of::<true>(radix) } else { of::<false>(radix) }
}
