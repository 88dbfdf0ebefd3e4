//! The flags of every `curve` command go in; a group, its encodings and a level of checking come out.

use crate::failure::{Result, refuse};
use clap::ValueEnum;
use isofold_curves::{Check, Encoding, Group, Point};
use isofold_curves_formats::Dialect;

#[derive(Clone, Copy, ValueEnum)]
enum Curve {
    #[value(name = "bls12-381", aliases = ["bls12_381", "bls12381"])]
    Bls12_381,
    #[value(aliases = ["alt_bn128", "alt-bn128", "bn128"])]
    Bn254,
    #[value(name = "bls12-377", aliases = ["bls12_377", "bls12377"])]
    Bls12_377,
    Pallas,
    Vesta,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    G1,
    G2,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Name {
    Zcash,
    ZcashUncompressed,
    Evm,
    Arkworks,
    ArkworksCompressed,
    ArkworksUncompressed,
    Blst,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    None,
    Curve,
    Subgroup,
    Keys,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every curve command")]
pub struct Flags {
    /// The curve; alt_bn128 is bn254
    #[arg(long, global = true, value_enum, ignore_case = true, default_value = "bls12-381")]
    curve: Curve,
    /// The group, on a curve that has two
    #[arg(long, global = true, value_enum, ignore_case = true, default_value = "g1")]
    group: Side,
    /// How the points are written; zcash and arkworks may be compressed or not. By default evm on bn254, arkworks on
    /// bls12-377, and otherwise zcash
    #[arg(long, global = true, value_enum, ignore_case = true)]
    encoding: Option<Name>,
    /// How far each point is checked; keys also refuses infinity. By default subgroup, or keys for a JSON file's
    /// public keys
    #[arg(long, global = true, value_enum, ignore_case = true)]
    check: Option<Level>,
}

impl Name {
    /// Those of its forms that the group has, the compressed one first.
    pub fn encodings(self, group: Group) -> Result<Vec<Encoding>> {
        let forms: &[Encoding] = match self {
            Name::Zcash => &[Encoding::Zcash, Encoding::ZcashUncompressed],
            Name::ZcashUncompressed => &[Encoding::ZcashUncompressed],
            Name::Evm => &[Encoding::Evm],
            Name::Arkworks => &[Encoding::Arkworks, Encoding::ArkworksUncompressed],
            Name::ArkworksCompressed => &[Encoding::Arkworks],
            Name::ArkworksUncompressed => &[Encoding::ArkworksUncompressed],
            Name::Blst => &[Encoding::Blst],
        };
        let known = |forms: &[Encoding]| {
            Vec::from_iter(forms.iter().copied().filter(|form| form.size(group).is_some()))
        };
        if known(forms).is_empty() {
            let names: Vec<_> = known(Encoding::ALL).iter().map(Encoding::to_string).collect();
            refuse!("{group} has no encoding {}; it has {}", forms[0], names.join(", "));
        }
        Ok(known(forms))
    }
}

impl Flags {
    pub fn dialect(&self) -> Result<Dialect> {
        let (group, usual) = match (self.curve, self.group) {
            (Curve::Bls12_381, Side::G1) => (Group::Bls12_381G1, Name::Zcash),
            (Curve::Bls12_381, Side::G2) => (Group::Bls12_381G2, Name::Zcash),
            (Curve::Bn254, Side::G1) => (Group::Bn254G1, Name::Evm),
            (Curve::Bn254, Side::G2) => (Group::Bn254G2, Name::Evm),
            (Curve::Bls12_377, Side::G1) => (Group::Bls12_377G1, Name::Arkworks),
            (Curve::Bls12_377, Side::G2) => (Group::Bls12_377G2, Name::Arkworks),
            (Curve::Pallas, Side::G1) => (Group::Pallas, Name::Zcash),
            (Curve::Vesta, Side::G1) => (Group::Vesta, Name::Zcash),
            (Curve::Pallas | Curve::Vesta, Side::G2) => refuse!("Pallas and Vesta have no G2"),
        };
        Ok(Dialect {
            group,
            encodings: self.encoding.unwrap_or(usual).encodings(group)?,
            is_point: |group, encoding, bytes, check| {
                Point::decode_with(group, encoding, bytes, check).is_ok()
            },
        })
    }

    /// The level that was named, if any.
    pub fn check(&self) -> Option<Check> {
        self.check.map(|level| match level {
            Level::None => Check::None,
            Level::Curve => Check::Curve,
            Level::Subgroup => Check::Subgroup,
            Level::Keys => Check::Keys,
        })
    }
}
