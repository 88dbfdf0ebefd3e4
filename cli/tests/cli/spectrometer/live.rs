//! Rings, the status line and signals.

use super::peers::Ring;
use super::*;
use isofold_spectrometer_formats::ring;
use std::io::Write;

#[test]
fn observations_pass_from_ring_to_ring_as_they_do_from_file_to_file() {
    let folder = observed();
    let (input, output) = (Ring::new(&folder, BLOCK, 3), Ring::new(&folder, RECORD, 2));
    let (i, o) = (input.0, output.0);
    let running = folder.start(&format!("-i {i} {SIZES} --output_type dada -o {o} --observations 10 --json"));
    let simulator =
        folder.start(&format!("simulate --output_type dada -o {i} {STREAM} --seed 5 --observations 10"));
    for seed in 5..15 {
        folder.simulate("in.dada", &format!("{STREAM} --seed {seed}"));
        folder.spectrometer(&format!("in.dada {SIZES} -o whole.bp")).text();
        assert!(output.receive()[HEADER..] == folder.payload("whole.bp"), "seed {seed}");
    }
    assert_has(simulator.end().text(), &["Wrote 80 blocks"]);
    assert_eq!(
        pick(&running.end().json(), &["observations", "records", "samples"]),
        json!([10, 80, 80 << 16])
    );
}

#[test]
fn each_observation_gets_a_new_file_and_a_bad_one_is_skipped() {
    let folder = observed();
    let (ring, file) = (Ring::new(&folder, BLOCK, 4), folder.bytes("in.dada"));
    folder.write("out.bp", "old");
    let running = folder.start(&format!("-i {} {SIZES} -b 8 -o out.bp --observations 3 --json", ring.0));
    ring.send(&file[..HEADER + 2 * BLOCK + 9]);
    ring.send(&reheaded(&file, &[("NBIT", "12")], &file[HEADER..]));
    ring.send(&file);
    let outcome = running.end();
    assert_eq!(pick(&outcome.report(2), &["files", "skipped"]), json!([["out_0002.bp", "out_0003.bp"], 1]));
    assert_has(
        &outcome.stderr,
        &["observation 1: the last block is cut off", "observation 2 is skipped", "NBIT gives 12"],
    );
    let whole = folder.bytes("whole.bp");
    assert!(
        folder.bytes("out_0002.bp") == whole[..HEADER + 2 * RECORD] && folder.bytes("out_0003.bp") == whole
    );
    assert_eq!(folder.text("out.bp"), "old");
}

#[test]
fn the_status_line_gives_the_rate_the_losses_and_the_rings_fill() {
    let folder = Folder::new();
    let ring = Ring::new(&folder, BLOCK, 4);
    let mut running = folder.start(&format!("-i {} {SIZES} -o /dev/null --log_every 0.05", ring.0));
    let stream = "-p Dual --blocks 1e9 --loss 0.2 --noise 60 --sample_rate 1e6 --real_time";
    let _simulator = folder.start(&format!("simulate --output_type dada -o {} {stream}", ring.0));
    let line = running.until("x real time)");
    assert_has(&line, &["sample/s", "lost (", "samples saturated (", "/4 full"]);
}

#[test]
fn sigterm_finishes_the_record_and_leaves_the_rest_to_the_next_process() {
    let folder = observed();
    let (input, output) = (Ring::new(&folder, BLOCK, 10), Ring::new(&folder, RECORD, 8));
    // A record takes two blocks.
    let line = format!("-i {} -n 256 -a 256 -f Stokes --output_type dada -o {}", input.0, output.0);
    folder.spectrometer("in.dada -n 256 -a 256 -f Stokes -o whole.bp").text();
    let (file, mut writer) = (folder.bytes("in.dada"), input.writer());
    let mut running = folder.start(&format!("{line} --log_every 0.05 --json"));
    writer.begin(&file[..HEADER]).unwrap();
    writer.write(&file[HEADER..][..3 * BLOCK]).unwrap();
    running.until("1 record, waiting, 0 heaps lost, 0 samples saturated, ring 0/10");
    running.terminate();
    running.until("stopping after this record");
    writer.write(&file[HEADER + 3 * BLOCK..]).unwrap();
    drop(writer);
    assert_eq!(pick(&running.end().json(), &["records", "dropped_samples"]), json!([2, 0]));
    assert!(input.is_free() && output.is_free());
    assert!(output.receive() == folder.bytes("whole.bp")[..HEADER + 2 * RECORD]);

    let outcome = folder.start(&format!("{line} --observations 1 --json")).end();
    assert_eq!(pick(&outcome.json(), &["records", "start"]), json!([2, "2025-01-01T00:00:00.000163840"]));
    assert_eq!(Header::parse(&output.receive()).get("OBS_OFFSET"), Some((4 * BLOCK).to_string()));
}

#[test]
fn an_output_ring_that_nobody_reads_holds_the_work_up_until_sigterm() {
    let folder = observed();
    let (input, output) = (Ring::new(&folder, BLOCK, 2), Ring::new(&folder, RECORD, 2));
    let (i, o) = (input.0, output.0);
    let mut running = folder.start(&format!("-i {i} {SIZES} --output_type dada -o {o} --log_every 0.05"));
    let _simulator = folder.start(&format!("simulate --output_type dada -o {i} -p Dual --blocks 1e9"));
    while ring::status(o).unwrap().waiting != [2] {
        running.until("record");
    }
    running.until("busy, 0 heaps lost");
    running.terminate();
    running.end().fails(1, &[&format!("ring {o} is full and is not being read")]);
    assert!(output.is_free());
}

#[test]
fn sigterm_ends_a_wait_for_a_header() {
    let folder = Folder::new();
    let ring = Ring::new(&folder, BLOCK, 2);
    let mut running = folder.start(&format!("-i {} {SIZES} --json", ring.0));
    running.until("waiting for a header");
    folder.spectrometer(&format!("-i {} {SIZES}", ring.0)).fails(2, &["another program is reading it"]);
    running.terminate();
    assert_eq!(pick(&running.end().json(), &["observations", "records"]), json!([0, 0]));
    assert!(ring.is_free() && folder.listing() == ["table.csv"]);
}

#[test]
fn sigterm_ends_a_silent_pipe_and_keeps_its_records() {
    let folder = observed();
    let mut running = folder.start(&format!("- {SIZES} -o out.bp --plot out.svg --log_every 0.05"));
    running.child.stdin.as_ref().unwrap().write_all(&folder.bytes("in.dada")[..HEADER + 3 * BLOCK]).unwrap();
    running.until("3 records, waiting");
    running.terminate();
    let outcome = running.end();
    assert_eq!(outcome.status, None, "the signal takes its course");
    assert_has(&outcome.stderr, &["interrupted: after 3 records"]);
    assert!(
        folder.payload("out.bp") == folder.payload("whole.bp")[..3 * RECORD]
            && folder.path("out.svg").exists()
    );
}

#[test]
fn a_ring_is_shown_and_destroyed_and_then_missed() {
    let folder = observed();
    let ring = Ring::new(&folder, BLOCK, 4);
    let key = ring.0;
    ring.send(&folder.bytes("in.dada")[..HEADER + BLOCK + 1]);
    let status = folder.spectrometer(&format!("ring status {key} --json")).json();
    assert_eq!(
        pick(&status, &["block_size", "buffers", "full", "has_writer"]),
        json!([BLOCK, 4, [2], false])
    );
    folder.spectrometer(&format!("ring create {key} -b 100")).fails(2, &["is taken"]);
    let missing = format!("there is no ring with the key {key}");
    let mut running = {
        let output = format!("in.dada {SIZES} --output_type dada -o {key}");
        folder.spectrometer(&output).fails(2, &["not whole records of 4256", "buffers of 4256 bytes"]);
        folder.start(&format!("-i {key} {SIZES} -o out.bp"))
    };
    running.until("observation 1 has ended");
    folder.spectrometer(&format!("ring destroy {key}")).text();
    running.end().fails(1, &[&format!("ring {key}")]);
    for line in [format!("-i {key} {SIZES}"), format!("in.dada {SIZES} --output_type dada -o {key}")] {
        folder.spectrometer(&line).fails(2, &[&missing, "ring create"]);
    }
}
