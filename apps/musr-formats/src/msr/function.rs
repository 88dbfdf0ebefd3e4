//! The functions that a THEORY line can name: their spellings and arguments, but not their formulas.

macro_rules! functions {
    ($($(#[$doc:meta])* $variant:ident $name:literal $short:literal [$($argument:literal)*])*) => {
        /// A built-in theory function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Function {
            $($(#[$doc])* $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: &[Function] = &[$(Function::$variant,)*];

            /// The name, as musrfit spells it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Function::$variant => $name,)*
                }
            }

            /// The short name.
            pub fn abbreviation(self) -> &'static str {
                match self {
                    $(Function::$variant => $short,)*
                }
            }

            /// The names of the arguments, without the optional time shift. `polynom` may have more.
            pub fn arguments(self) -> &'static [&'static str] {
                match self {
                    $(Function::$variant => &[$($argument),*],)*
                }
            }
        }
    };
}

functions! {
    /// A constant.
    Constant "const" "c" ["value"]
    /// A constant, meant as an amplitude.
    Asymmetry "asymmetry" "a" ["asymmetry"]
    /// An exponential.
    SimplExpo "simplExpo" "se" ["rate"]
    /// A stretched exponential.
    GenerExpo "generExpo" "ge" ["rate" "exponent"]
    /// A Gaussian.
    SimpleGss "simpleGss" "sg" ["rate"]
    /// Precession in a transverse field.
    TFieldCos "TFieldCos" "tf" ["phase" "frequency"]
    /// Static Gaussian Kubo-Toyabe.
    StatGssKt "statGssKt" "stg" ["rate"]
    /// Static Lorentzian Kubo-Toyabe.
    StatExpKt "statExpKT" "sekt" ["rate"]
    /// Combined Lorentzian and Gaussian Kubo-Toyabe.
    CombiLgKt "combiLGKT" "lgkt" ["lorentz_rate" "gauss_rate"]
    /// Stretched Kubo-Toyabe.
    StrKt "strKT" "skt" ["rate" "exponent"]
    /// Static Gaussian Kubo-Toyabe in a longitudinal field.
    StatGssKtLf "statGssKTLF" "sgktlf" ["frequency" "rate"]
    /// Static Lorentzian Kubo-Toyabe in a longitudinal field.
    StatExpKtLf "statExpKTLF" "sektlf" ["frequency" "rate"]
    /// Dynamic Gaussian Kubo-Toyabe in a longitudinal field.
    DynGssKtLf "dynGssKTLF" "dgktlf" ["frequency" "rate" "hopping_rate"]
    /// Dynamic Lorentzian Kubo-Toyabe in a longitudinal field.
    DynExpKtLf "dynExpKTLF" "dektlf" ["frequency" "rate" "hopping_rate"]
    /// A spin glass.
    SpinGlass "spinGlass" "spg" ["rate" "hopping_rate" "order"]
    /// A random anisotropic hyperfine coupling.
    RdAnisoHf "rdAnisoHf" "rahf" ["frequency" "rate"]
    /// Abragam's motional narrowing.
    Abragam "abragam" "ab" ["rate" "hopping_rate"]
    /// An internal field.
    InternFld "internFld" "if" ["fraction" "phase" "frequency" "transverse_rate" "longitudinal_rate"]
    /// An internal field with Gaussian broadening.
    InternFldGk "internFldGK" "ifgk" ["fraction" "frequency" "gauss_rate" "longitudinal_rate" "exponent"]
    /// An internal field with Lorentzian broadening.
    InternFldLl "internFldLL" "ifll" ["fraction" "frequency" "lorentz_rate" "longitudinal_rate" "exponent"]
    /// The Bessel function J0.
    Bessel "bessel" "b" ["phase" "frequency"]
    /// An incommensurate internal field.
    InternBsl "internBsl" "ib" ["fraction" "phase" "frequency" "transverse_rate" "longitudinal_rate"]
    /// A skewed Gaussian line.
    SkewedGss "skewedGss" "skg" ["phase" "frequency" "rate_below" "rate_above"]
    /// Static Noakes-Kalvius in zero field.
    StaticNkZf "staticNKZF" "snkzf" ["rate" "spread"]
    /// Static Noakes-Kalvius in a transverse field.
    StaticNkTf "staticNKTF" "snktf" ["phase" "frequency" "rate" "spread"]
    /// Dynamic Noakes-Kalvius in zero field.
    DynamicNkZf "dynamicNKZF" "dnkzf" ["rate" "spread" "hopping_rate"]
    /// Dynamic Noakes-Kalvius in a transverse field.
    DynamicNkTf "dynamicNKTF" "dnktf" ["phase" "frequency" "rate" "spread" "hopping_rate"]
    /// The decay and precession of negative muons.
    MuMinusExpTf "muMinusExpTF" "mmsetf" ["N0" "lifetime" "asymmetry" "rate" "phase" "frequency"]
    /// A polynomial. Its first argument is the time shift, and any number of coefficients follow.
    Polynom "polynom" "p" ["shift" "p0"]
}

impl Function {
    /// The function with this name or abbreviation, in any letter case.
    pub fn from_name(word: &str) -> Option<Function> {
        let named = |f: &Function| [f.name(), f.abbreviation()].iter().any(|n| n.eq_ignore_ascii_case(word));
        Function::ALL.iter().copied().find(named)
    }

    /// Which argument is a phase in degrees.
    pub fn phase(self) -> Option<usize> {
        self.arguments().iter().position(|&name| name == "phase")
    }

    /// Whether one more argument may follow the others, as a time shift.
    pub fn takes_shift(self) -> bool {
        !matches!(self, Function::Constant | Function::Asymmetry | Function::Polynom)
    }
}
