//! Damaged recordings are read, or refused with the file's name. None panics, or gives data without end.
//! `ISOFOLD_MUTATIONS` asks for more cases.

use crate::*;
use fastrand::Rng;

const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "3",
    "1e308",
    "1e-308",
    "nan",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "unset",
    "2147483648",
];

/// `headers` are the places where damage matters.
fn mutate(random: &mut Rng, bytes: &mut Vec<u8>, headers: &[usize]) {
    let place = headers[random.usize(..headers.len())];
    match random.u8(..10) {
        _ if place + 24 > bytes.len() => {}
        0 => bytes.truncate(place),
        1 => drop(bytes.drain(place..place + random.usize(..24))),
        2 | 3 => bytes[place] = random.u8(..),
        4 | 5 => bytes[place] ^= 1 << random.u8(..8),
        _ => {
            let Some(digit) = bytes[place..].iter().position(u8::is_ascii_digit).map(|digit| place + digit)
            else {
                return;
            };
            let run = bytes[digit..].iter().take_while(|byte| byte.is_ascii_graphic()).count();
            let number = format!("{} ", NUMBERS[random.usize(..NUMBERS.len())]);
            // A card keeps its length, and a line grows.
            let is_card =
                bytes.get(digit + run..digit + run + 21).is_some_and(|rest| rest.trim_ascii().is_empty());
            let width = if is_card { run + 21 } else { run };
            bytes.splice(digit..digit + width, format!("{number:width$}").into_bytes());
        }
    }
}

fn check(sound: &[u8], headers: &[usize]) {
    let cases = std::env::var("ISOFOLD_MUTATIONS").map_or(400, |count| count.parse().unwrap());
    let (_folder, paths) = save(&[sound]);
    let mut refused = 0;
    for seed in 0..cases {
        let (mut random, mut bytes) = (Rng::with_seed(seed), sound.to_vec());
        (0..random.u8(1..4)).for_each(|_| mutate(&mut random, &mut bytes, headers));
        std::fs::write(&paths[0], bytes).unwrap();
        let outcome = open(&paths, &none(), Arc::default()).and_then(|mut source| {
            let mut total = 0_u64;
            while let Some(chunk) = source.next()? {
                total += chunk.bytes.len() as u64;
                assert!(total < 8 << 30, "seed {seed}");
            }
            Ok(())
        });
        if let Err(error) = outcome {
            assert!(error.is_input() && error.to_string().contains("part0"), "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!((cases / 20..cases * 19 / 20).contains(&refused), "{refused} of {cases} were refused");
}

#[test]
fn dada() {
    let keys = "HDR_SIZE 4096\nOBS_OFFSET 576\nSAMPLE_CLOCK 1000\nSYNC_TIME 17\nSAMPLE_CLOCK_START 5\nNDIM 1\nPICOSECONDS 1";
    let headers: Vec<_> = (0..keys.len() + dada::GATED.len()).collect();
    check(&dada::file(keys, dada::GATED, &noise(0, 1000)), &headers);
}

#[test]
fn vdif() {
    let headers: Vec<_> = (0..16 * 96).filter(|place| place % 96 < 24).collect();
    check(&vdif::USUAL.frames(&[0, 1], 121..129).concat(), &headers);
}

#[test]
fn guppi() {
    let block = guppi::USUAL.block(0).len();
    let headers: Vec<_> = (0..17 * 80).filter(|place| place % 80 < 14).collect();
    check(&guppi::USUAL.file(&[1]), &headers);
    check(
        &guppi::USUAL.file(&[1, 2, 4]),
        &headers.iter().map(|place| place + place % 3 * block).collect::<Vec<_>>(),
    );
}
