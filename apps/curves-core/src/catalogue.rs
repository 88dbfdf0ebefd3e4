//! Each curve, as a table of constants. Numbers are plain hexadecimal, and an element of Fp2 is c0 and then c1.

/// A curve y² = x³ + b, with what its groups share.
pub(crate) struct Family {
    pub name: &'static str,
    /// The field's modulus, which must be below a third of 2^256 or 2^384.
    pub p: &'static str,
    /// The groups' order.
    pub r: &'static str,
    /// The k for which -k has no root modulo p. Fp2 has u² = -k.
    pub k: u64,
}

/// One group.
pub(crate) struct Entry {
    pub family: &'static Family,
    /// Its length is the degree of the field.
    pub b: &'static [&'static str],
    pub generator: &'static [&'static str],
    /// `None` where the cofactor is 1.
    pub test: Option<Test>,
}

/// A point is in the subgroup just if, times each of `factors`, it is (`x` conj(x), `y` conj(y)).
///
/// This is the test of Scott's "A note on group membership tests for G1, G2 and GT on BLS pairing-friendly curves".
/// The sign of the curve's parameter z is folded into `y`.
pub(crate) struct Test {
    pub factors: &'static [u128],
    pub x: &'static [&'static str],
    pub y: &'static [&'static str],
}

const Z_381: u128 = 0xd201000000010000;
const Z_377: u128 = 0x8508c00000000001;
const PALLAS_P: &str = "40000000000000000000000000000000224698fc094cf91b992d30ed00000001";
const VESTA_P: &str = "40000000000000000000000000000000224698fc0994a8dd8c46eb2100000001";

const BLS12_381: Family = Family {
    name: "BLS12-381",
    p: "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab",
    r: "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001",
    k: 1,
};

const BN254: Family = Family {
    name: "BN254",
    p: "30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47",
    r: "30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001",
    k: 1,
};

const BLS12_377: Family = Family {
    name: "BLS12-377",
    p: "1ae3a4617c510eac63b05c06ca1493b1a22d9f300f5138f1ef3622fba094800170b5d44300000008508c00000000001",
    r: "12ab655e9a2ca55660b44d1e5c37b00159aa76fed00000010a11800000000001",
    k: 5,
};

/// In the order of `Group::ALL`.
pub(crate) static ENTRIES: [Entry; 8] = [
    Entry {
        family: &BLS12_381,
        b: &["4"],
        generator: &[
            "17f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb",
            "8b3f481e3aaa0f1a09e30ed741d8ae4fcf5e095d5d00af600db18cb2c04b3edd03cc744a2888ae40caa232946c5e7e1",
        ],
        test: Some(Test {
            factors: &[Z_381, Z_381],
            x: &["5f19672fdf76ce51ba69c6076a0f77eaddb3a93be6f89688de17d813620a00022e01fffffffefffe"],
            y: &[
                "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaaa",
            ],
        }),
    },
    Entry {
        family: &BLS12_381,
        b: &["4", "4"],
        generator: &[
            "24aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8",
            "13e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e",
            "ce5d527727d6e118cc9cdc6da2e351aadfd9baa8cbdd3a76d429a695160d12c923ac9cc3baca289e193548608b82801",
            "606c4a02ea734cc32acd2b02bc28b99cb3e287e85a763af267492ab572e99ab3f370d275cec1da1aaa9075ff05f79be",
        ],
        test: Some(Test {
            factors: &[Z_381],
            x: &[
                "0",
                "1a0111ea397fe699ec02408663d4de85aa0d857d89759ad4897d29650fb85f9b409427eb4f49fffd8bfd00000000aaad",
            ],
            y: &[
                "6af0e0437ff400b6831e36d6bd17ffe48395dabc2d3435e77f76e17009241c5ee67992f72ec05f4c81084fbede3cc09",
                "135203e60180a68ee2e9c448d77a2cd91c3dedd930b1cf60ef396489f61eb45e304466cf3e67fa0af1ee7b04121bdea2",
            ],
        }),
    },
    Entry { family: &BN254, b: &["3"], generator: &["1", "2"], test: None },
    Entry {
        family: &BN254,
        b: &[
            "2b149d40ceb8aaae81be18991be06ac3b5b4c5e559dbefa33267e6dc24a138e5",
            "9713b03af0fed4cd2cafadeed8fdf4a74fa084e52d1852e4a2bd0685c315d2",
        ],
        generator: &[
            "1800deef121f1e76426a00665e5c4479674322d4f75edadd46debd5cd992f6ed",
            "198e9393920d483a7260bfb731fb5d25f1aa493335a9e71297e485b7aef312c2",
            "12c85ea5db8c6deb4aab71808dcb408fe3d1e7690c43d37b4ce6cc0166fa7daa",
            "90689d0585ff075ec9e99ad690c3395bc4b313370b38ef355acdadcd122975b",
        ],
        test: Some(Test {
            // 6z², which is p - r.
            factors: &[0x6f4d8248eeb859fbf83e9682e87cfd46],
            x: &[
                "2fb347984f7911f74c0bec3cf559b143b78cc310c2c3330c99e39557176f553d",
                "16c9e55061ebae204ba4cc8bd75a079432ae2a1d0b7c9dce1665d51c640fcba2",
            ],
            y: &[
                "63cf305489af5dcdc5ec698b6e2f9b9dbaae0eda9c95998dc54014671a0135a",
                "7c03cbcac41049a0704b5a7ec796f2b21807dc98fa25bd282d37f632623b0e3",
            ],
        }),
    },
    Entry {
        family: &BLS12_377,
        b: &["1"],
        generator: &[
            "8848defe740a67c8fc6225bf87ff5485951e2caa9d41bb188282c8bd37cb5cd5481512ffcd394eeab9b16eb21be9ef",
            "1914a69c5102eff1f674f5d30afeec4bd7fb348ca3e52d96d182ad44fb82305c2fe3d3634a9591afd82de55559c8ea6",
        ],
        test: Some(Test {
            factors: &[Z_377, Z_377],
            x: &[
                "1ae3a4617c510eabc8756ba8f8c524eb8882a75cc9bc8e359064ee822fb5bffd1e945779fffffffffffffffffffffff",
            ],
            y: &[
                "1ae3a4617c510eac63b05c06ca1493b1a22d9f300f5138f1ef3622fba094800170b5d44300000008508c00000000000",
            ],
        }),
    },
    Entry {
        family: &BLS12_377,
        b: &[
            "0",
            "10222f6db0fd6f343bd03737460c589dc7b4f91cd5fd889129207b63c6bf8000dd39e5c1ccccccd1c9ed9999999999a",
        ],
        generator: &[
            "18480be71c785fec89630a2a3841d01c565f071203e50317ea501f557db6b9b71889f52bb53540274e3e48f7c005196",
            "ea6040e700403170dc5a51b1b140d5532777ee6651cecbe7223ece0799c9de5cf89984bff76fe6b26bfefa6ea16afe",
            "690d665d446f7bd960736bcbb2efb4de03ed7274b49a58e458c282f832d204f2cf88886d8c7c2ef094094409fd4ddf",
            "f8169fd28355189e549da3151a70aa61ef11ac3d591bf12463b01acee304c24279b83f5e52270bd9a1cdd185eb8f93",
        ],
        test: Some(Test {
            factors: &[Z_377],
            x: &["9b3af05dd14f6ec619aaf7d34594aabc5ed1347970dec00452217cc900000008508c00000000002", "0"],
            y: &[
                "1680a40796537cac0c534db1a79beb1400398f50ad1dec1bce649cf436b0f6299588459bff27d8e6e76d5ecf1391c63",
                "0",
            ],
        }),
    },
    Entry {
        family: &Family { name: "Pallas", p: PALLAS_P, r: VESTA_P, k: 5 },
        b: &["5"],
        generator: &["40000000000000000000000000000000224698fc094cf91b992d30ed00000000", "2"],
        test: None,
    },
    Entry {
        family: &Family { name: "Vesta", p: VESTA_P, r: PALLAS_P, k: 5 },
        b: &["5"],
        generator: &["40000000000000000000000000000000224698fc0994a8dd8c46eb2100000000", "2"],
        test: None,
    },
];
