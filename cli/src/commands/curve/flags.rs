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
        let encoding = match self {
            Name::Zcash => Encoding::Zcash,
            Name::ZcashUncompressed => Encoding::ZcashUncompressed,
            Name::Evm => Encoding::Evm,
            Name::Arkworks | Name::ArkworksCompressed => Encoding::Arkworks,
            Name::ArkworksUncompressed => Encoding::ArkworksUncompressed,
            Name::Blst => Encoding::Blst,
        };
        if encoding.size(group).is_none() {
            let known = Encoding::ALL.iter().filter(|form| form.size(group).is_some());
            let names: Vec<_> = known.map(Encoding::to_string).collect();
            refuse!("{group} has no encoding {encoding}; it has {}", names.join(", "));
        }
        Ok(if matches!(self, Name::ArkworksCompressed) {
            vec![encoding]
        } else {
            Dialect::forms(group, encoding)
        })
    }
}

impl Flags {
    pub fn dialect(&self) -> Result<Dialect> {
        let group = match (self.curve, self.group) {
            (Curve::Bls12_381, Side::G1) => Group::Bls12_381G1,
            (Curve::Bls12_381, Side::G2) => Group::Bls12_381G2,
            (Curve::Bn254, Side::G1) => Group::Bn254G1,
            (Curve::Bn254, Side::G2) => Group::Bn254G2,
            (Curve::Bls12_377, Side::G1) => Group::Bls12_377G1,
            (Curve::Bls12_377, Side::G2) => Group::Bls12_377G2,
            (Curve::Pallas, Side::G1) => Group::Pallas,
            (Curve::Vesta, Side::G1) => Group::Vesta,
            (Curve::Pallas | Curve::Vesta, Side::G2) => refuse!("Pallas and Vesta have no G2"),
        };
        Ok(Dialect {
            group,
            encodings: match self.encoding {
                Some(name) => name.encodings(group)?,
                None => Dialect::forms(group, Dialect::usual_encoding(group)),
            },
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
