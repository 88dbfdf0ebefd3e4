//! A group and a tuning go in; the source of each module comes out.

use crate::chains;
use crate::tuning::{SCAN_RUN, Tuning};
use isofold_curves_core::arithmetic::ODD_POWERS;
use isofold_curves_core::{Fault, Group, Tag};
use isofold_drivers::Api;

/// By the number that `decode` reports. A point with several has the first.
pub(crate) const FAULTS: [Fault; 3] = [Fault::OffCurve, Fault::Flags, Fault::OutsideSubgroup];

/// Kernels that are compiled together, when one of them is first needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Module {
    Lists,
    Accumulate,
    Finish,
    Decode,
}

fn defines(constants: &[(&str, usize)]) -> String {
    constants.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

fn array(name: &str, limbs: &[u32]) -> String {
    let limbs: Vec<_> = limbs.iter().map(|limb| format!("{limb:#x}u")).collect();
    format!("CONSTANT u32 {name}[] = {{{}}};\n", limbs.join(", "))
}

fn words(name: &str, words: &[u64]) -> String {
    array(name, bytemuck::cast_slice(words))
}

fn field(group: Group, api: Api, tuning: &Tuning, module: Module) -> String {
    let constants = group.constants();
    let minus_inverse = isofold_curves_core::arithmetic::number::minus_inverse(constants.p[0]) as u32;
    // Only the loop of G1's additions is worth the time to compile unrolled, inlined products, and has the registers.
    let hot = module == Module::Accumulate && group.degree() == 1 && tuning.unrolled;
    let inline = |inlined| if inlined { "INLINE" } else { "OUTLINE" };
    [
        defines(&[("LIMBS", 2 * group.words()), ("DEGREE", group.degree()), ("K", constants.k as usize)])
            .as_str(),
        &format!(
            "#define MINUS_INVERSE {minus_inverse}u\n#define PRODUCT {}\n",
            inline(hot && api == Api::Cuda)
        ),
        &format!("#define SUM {}\n#define ROLLED _Pragma(\"unroll 1\")\n", inline(tuning.unrolled)),
        &format!("#define ROUNDS {}\n", if hot { "_Pragma(\"unroll\")" } else { "ROLLED" }),
        &words("MODULUS", &constants.p),
        &words("ONE", &constants.one),
        include_str!("c/types.h"),
        &match api {
            Api::Cuda => chains::functions(bytemuck::cast_slice(&constants.p)),
            Api::OpenCl => include_str!("c/words.h").into(),
        },
        include_str!("c/field.h"),
    ]
    .concat()
}

fn decoding(group: Group) -> String {
    let (constants, roots) = (group.constants(), &group.constants().roots);
    let fault = |fault| FAULTS.iter().position(|&listed| listed == fault).expect("it is listed");
    let steps =
        roots.steps.iter().flat_map(|&(squarings, odd)| [squarings as u32, odd.unwrap_or(ODD_POWERS) as u32]);
    let membership = constants.membership.as_ref().map_or(String::new(), |test| {
        let factors = test.factors.iter().flat_map(|factor| {
            [factor.ilog2() + 1].into_iter().chain([0, 32, 64, 96].map(|place| (factor >> place) as u32))
        });
        array("FACTORS", &factors.collect::<Vec<_>>())
            + &words("X_FACTOR", &test.x)
            + &words("Y_FACTOR", &test.y)
    });
    [
        defines(&[
            ("ODD_POWERS", ODD_POWERS),
            ("STEP_COUNT", roots.steps.len()),
            ("TWO_ADICITY", roots.unwinding.len()),
            ("FACTOR_COUNT", constants.membership.as_ref().map_or(0, |test| test.factors.len())),
            ("TAG_INFINITY", Tag::Infinity as usize),
            ("TAG_SIGNED", Tag::Signed as usize),
            ("FAULT_OFF_CURVE", fault(Fault::OffCurve)),
            ("FAULT_FLAGS", fault(Fault::Flags)),
            ("FAULT_OUTSIDE_SUBGROUP", fault(Fault::OutsideSubgroup)),
        ]),
        array("STEPS", &steps.collect::<Vec<_>>()),
        words("UNWINDING", &roots.unwinding.concat()),
        words("HALF", &roots.half),
        words("CORRECTION", &roots.correction),
        words("OVER_U_SQUARED", &roots.over_u_squared),
        words("R_SQUARED", &constants.r_squared),
        words("CURVE_B", &constants.b),
        membership,
        concat!(include_str!("c/roots.h"), include_str!("c/decode.c")).into(),
    ]
    .concat()
}

pub(crate) fn source(module: Module, group: Group, api: Api, tuning: &Tuning) -> String {
    const POINTS: &str = concat!(include_str!("c/point.h"), include_str!("c/shares.h"));
    let field = || field(group, api, tuning, module);
    let own = match module {
        Module::Lists => defines(&[("SCAN_RUN", SCAN_RUN)]) + include_str!("c/lists.c"),
        Module::Accumulate => field() + POINTS + include_str!("c/accumulate.c"),
        Module::Finish => field() + POINTS + include_str!("c/finish.c"),
        Module::Decode => field() + &decoding(group),
    };
    [
        isofold_gpu::DIALECT,
        &defines(&[("THREADS", tuning.group_threads), ("RESIDENT", tuning.resident_groups)]),
        include_str!("c/common.h"),
        &own,
    ]
    .concat()
}

#[cfg(test)]
mod nvrtc {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn every_module_compiles() {
        for group in [Group::Bls12_381G1, Group::Bn254G2, Group::Pallas, Group::Bls12_377G1] {
            for module in [Module::Lists, Module::Accumulate, Module::Finish, Module::Decode] {
                let source = source(module, group, Api::Cuda, &Tuning::for_gpu(group));
                let code =
                    isofold_drivers::compile_cuda(&source, 90).unwrap_or_else(|error| panic!("{error}"));
                assert_eq!(code.ptx.contains("madc.hi.cc"), module != Module::Lists, "{group}, {module:?}");
            }
        }
    }
}
