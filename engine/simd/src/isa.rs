//! The instruction sets, and the proof that this machine has one.

use fearless_simd::{Fallback, Level, Simd};

/// An instruction set. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// Portable code, with only what every processor of the architecture has.
    Scalar,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with the AVX-512 of Ice Lake, Zen 4 or later.
    Avx512,
    /// 64-bit Arm.
    Neon,
}

impl Isa {
    /// Every instruction set, whether or not this machine has it.
    pub const ALL: [Isa; 4] = [Isa::Scalar, Isa::Avx2, Isa::Avx512, Isa::Neon];

    /// The name in a device such as `cpu:avx2`.
    pub fn name(self) -> &'static str {
        match self {
            Isa::Scalar => "scalar",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
            Isa::Neon => "neon",
        }
    }

    /// Those that this machine has, with the best last. The first is always `Scalar`.
    pub fn available() -> Vec<Isa> {
        Isa::ALL.into_iter().filter(|&isa| Target::new(isa).is_some()).collect()
    }
}

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Target(pub(crate) Token);

/// Fewer levels than `fearless_simd` has, since each is another copy of every loop.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Token {
    Scalar(Fallback),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

/// Evaluates `$body` with `$simd` bound to the target's token, compiled for its instruction set. That holds
/// only for code that is inlined, so every function on the way to the arithmetic is `#[inline(always)]`.
macro_rules! dispatch {
    (@ $token:ident, $simd:pat => $body:expr) => {
        fearless_simd::Simd::vectorize(
            $token,
            #[inline(always)]
            || {
                let $simd = $token;
                $body
            },
        )
    };
    ($target:expr, $simd:pat => $body:expr) => {
        $crate::isa::dispatch!($target, $simd => $body, scalar => $body)
    };
    ($target:expr, $simd:pat => $body:expr, scalar => $scalar:expr) => {
        match $target.0 {
            $crate::isa::Token::Scalar(token) => {
                #[allow(unused_variables, reason = "a body for scalars need not use the token")]
                let $simd = token;
                $scalar
            }
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Token::Avx2(token) => $crate::isa::dispatch!(@ token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::isa::Token::Avx512(token) => $crate::isa::dispatch!(@ token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::isa::Token::Neon(token) => $crate::isa::dispatch!(@ token, $simd => $body),
        }
    };
}
pub(crate) use dispatch;

impl Target {
    /// The target for `isa`, unless this machine lacks it.
    pub fn new(isa: Isa) -> Option<Target> {
        let token = match isa {
            Isa::Scalar => Some(Token::Scalar(Fallback::new())),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Level::new().as_avx2().map(Token::Avx2),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Level::new().as_avx512().map(Token::Avx512),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => Level::new().as_neon().map(Token::Neon),
            _ => None,
        };
        token.map(Target)
    }

    /// Its instruction set.
    pub fn isa(self) -> Isa {
        match self.0 {
            Token::Scalar(_) => Isa::Scalar,
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => Isa::Avx2,
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => Isa::Avx512,
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => Isa::Neon,
        }
    }

    /// The same, for `fearless_simd::dispatch!`.
    pub fn level(self) -> Level {
        dispatch!(self, simd => simd.level())
    }
}
