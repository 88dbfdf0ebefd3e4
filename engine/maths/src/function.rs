//! The maths functions as values, for graphs and interpreters.

use crate::Real;

macro_rules! functions {
    ($($variant:ident $name:literal $method:ident($($b:ident)?),)*) => {
        /// One of the maths functions of [`Real`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $(#[doc = concat!("[`Real::", stringify!($method), "`].")] $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: [Self; 25] = [$(Self::$variant),*];

            /// The name that NumPy or SciPy gives it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The number of arguments: 1 or 2.
            pub const fn arity(self) -> usize {
                match self {
                    $(Self::$variant => ["a" $(, stringify!($b))?].len(),)*
                }
            }

            /// The function's value. Those with one argument ignore `b`.
            ///
            /// Each call inlines all the functions, unless `self` is a constant.
            #[inline(always)]
            pub fn apply<T: Real>(self, a: T, b: T) -> T {
                match self {
                    $(Self::$variant => {
                        $(let $b = b;)?
                        a.$method($($b)?)
                    })*
                }
            }
        }
    };
}

functions! {
    Cbrt "cbrt" cbrt(),
    Exp "exp" exp(),
    Exp2 "exp2" exp2(),
    Expm1 "expm1" expm1(),
    Log "log" log(),
    Log2 "log2" log2(),
    Log10 "log10" log10(),
    Log1p "log1p" log1p(),
    Sin "sin" sin(),
    Cos "cos" cos(),
    Tan "tan" tan(),
    Asin "arcsin" asin(),
    Acos "arccos" acos(),
    Atan "arctan" atan(),
    Sinh "sinh" sinh(),
    Cosh "cosh" cosh(),
    Tanh "tanh" tanh(),
    Asinh "arcsinh" asinh(),
    Acosh "arccosh" acosh(),
    Atanh "arctanh" atanh(),
    Erf "erf" erf(),
    Erfc "erfc" erfc(),
    Pow "power" pow(b),
    Atan2 "arctan2" atan2(b),
    Hypot "hypot" hypot(b),
}
