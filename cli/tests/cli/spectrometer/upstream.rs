//! The command under the name `gated_spectrometer`. Every call names a ring of the test's own, or a file.

use super::peers::Ring;
use super::*;

/// The call that Effelsberg's control software makes, but for its keys.
fn production(input: &Ring, output: &Ring) -> String {
    format!(
        "--nsidechannelitems=1 --input_key={} --speadheap_size=6144 --selected_sidechannel=0 --nbits=12 \
         --fft_length=1048576 --naccumulate=512 --input_level=100 --output_bit_depth=32 --output_level=100 -o {} \
         --log_level=debug --output_format=Stokes --input_polarizations=Dual --output_type=dada",
        input.0, output.0
    )
}

#[test]
fn the_production_call_gives_a_record_and_waits_for_the_next_header() {
    let (folder, channels) = (Folder::new(), (1 << 19) + 1);
    let (input, output) = (Ring::new(&folder, 2048 * 6152, 3), Ring::new(&folder, 32 * channels + 128, 2));
    let mut running = folder.start_upstream(&production(&input, &output));
    // The first block has the diode off, and the second on. The rest are lost, so they need no transforms.
    let stream =
        "-b 12 -p Dual --block_size 12599296 --blocks 2 --half_period 2^22 --tone 9 --frequency 0.25";
    let file = folder.simulate("in.dada", stream);
    let (mut writer, lost) = (input.writer(), 8u64.to_le_bytes().repeat(2048 * 769));
    writer.begin(&file[..HEADER]).unwrap();
    writer.write(&file[HEADER..]).unwrap();
    (2..128).for_each(|_| writer.write(&lost).unwrap());
    writer.end().unwrap();
    drop(writer);

    let got = output.receive();
    assert_eq!(
        (got.len(), Header::parse(&got).get("naccumulate")),
        (HEADER + 32 * channels + 128, Some("512".into()))
    );
    let (spectra, counts) = got[HEADER..].split_at(32 * channels);
    assert_eq!(
        counts,
        [1u64 << 23, 0].repeat(8).iter().flat_map(|count| count.to_le_bytes()).collect::<Vec<_>>()
    );
    assert_eq!(strongest(&floats(spectra)[channels + 1..2 * channels]) + 1, 1 << 18);
    running.until("observation 1 has ended: 1 record");
    running.terminate();
    running.end().text();
    assert!(input.is_free() && output.is_free());
}

#[test]
fn the_exit_status_is_1_for_a_bad_command_line_and_2_for_the_rest() {
    let folder = observed();
    let (input, output) = (Ring::new(&folder, 2 * 6152, 2), Ring::new(&folder, 1000, 2));
    let call = production(&input, &output);
    let changed = |from: &str, to: &str| folder.start_upstream(&call.replace(from, to)).end();
    for (from, to, cause) in [
        ("--nbits=12", "", "--nbits"),
        ("--nbits=12", "--nbits=7", "7 bits"),
        ("--nbits=12", "--nbits=12 --what", "--what"),
        ("--fft_length=1048576", "--fft_length=0", "FFT length"),
        ("--naccumulate=512", "", "--naccumulate"),
        ("depth=32", "depth=8", "--output_bit_depth"),
        ("=Stokes", "=Power", "Dual needs"),
        ("=Dual", "=Single", "Stokes needs"),
        ("=6144", "=4096", "whole samples"),
        ("items=1", "items=0", "--nsidechannelitems"),
        ("sidechannel=0", "sidechannel=1", "--selected_sidechannel"),
        ("sidechannel=0", "bit=64", "--selected_bit"),
        ("sidechannel=0", "bit=3", "--lost_bit"),
        ("=debug", "=loud", "--log_level"),
        ("type=dada", "type=tape", "--output_type"),
    ] {
        changed(from, to).fails(1, &[cause]);
    }
    assert_has(changed("--nbits=12", "--help").text(), &["--speadheap_size", "Exit status"]);
    folder.start_upstream(&call).end().fails(2, &["not whole records"]);
    let report = changed("type=dada", "type=profile --json").json();
    assert_eq!(report["samples"], 10 * 2 * 4096);
    drop(input);
    folder.start_upstream(&call).end().fails(2, &["there is no ring"]);

    let from_file = |flags: &str| folder.start_upstream(&format!("in.dada {SIZES} -p Dual {flags}")).end();
    from_file("-b 12 -o out.bp").fails(2, &["NBIT"]);
    from_file("-b 8 -o /dev/full").fails(2, &["/dev/full"]);
    from_file("-b 8 -o out.bp").text();
    assert!(folder.bytes("out.bp") == folder.bytes("whole.bp"));
}
