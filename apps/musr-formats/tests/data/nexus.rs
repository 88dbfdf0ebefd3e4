//! NeXus. The files come from `nexus/make_nexus.py`.

use crate::{assert_refused, open, patched, position};

pub const HDF4_PLAIN: &[u8] = include_bytes!("nexus/v1_hdf4_plain.nxs");
pub const HDF4_DEFLATE: &[u8] = include_bytes!("nexus/v1_hdf4_deflate.nxs");
pub const HDF4_LINKED: &[u8] = include_bytes!("nexus/v1_hdf4_linked.nxs");
pub const HDF5_VERSION_1: &[u8] = include_bytes!("nexus/v1_hdf5.nxs");
pub const HDF5_EARLIEST: &[u8] = include_bytes!("nexus/v2_earliest.nxs");
pub const HDF5_LATEST: &[u8] = include_bytes!("nexus/v2_latest.nxs");

#[test]
fn both_versions_read_alike_however_they_are_stored() {
    let version_1 = [HDF4_PLAIN, HDF4_DEFLATE, HDF4_LINKED, HDF5_VERSION_1].map(|file| (file, [5.0; 4]));
    let version_2 = [HDF5_EARLIEST, HDF5_LATEST].map(|file| (file, [5.0, 6.0, 5.0, 6.0]));
    for (file, t0) in version_1.into_iter().chain(version_2) {
        let run = open(file, [1, 2, 3, 4]);
        let header = run.header();
        assert_eq!(run.histograms().iter().flat_map(|histogram| histogram.t0).collect::<Vec<_>>(), t0);
        assert_eq!((run.bin_ns(), run.histograms()[3].good_bins), (16.0, Some((8, 39))));
        assert_eq!(
            (header.run_number, header.field, &*header.temperatures),
            (Some(77), Some(700.0), &[4.2][..])
        );
        assert_eq!((header.title.as_deref(), header.sample.as_deref()), (Some("Cu in a field"), Some("Cu")));
    }
}

#[test]
fn the_listed_times_must_agree_with_the_counts_and_the_resolution() {
    let file = include_bytes!("nexus/v1_hdf5_times.nxs");
    assert_eq!(open(file, [1, 2, 3, 4]).bin_ns(), 16.0);
    let times = position(file, [0.0, 0.016].map(f32::to_le_bytes).as_flattened());
    open(&patched(file.into(), times, &[0; 4 * 41]), [1, 2, 3, 4]);
    assert_refused(&patched(file.into(), times + 4 * 40, &0.656f32.to_le_bytes()), "bin 39 32.000 ns wide");
    assert_refused(
        &patched(file.into(), position(file, &16000i32.to_le_bytes()), &8000i32.to_le_bytes()),
        "the resolution is 8 ns, but the file's times make bin 0 16.000 ns wide",
    );
    // The shape, and the largest that it may take.
    let [shape, turned] = [[4, 40, 4, 40], [40, 4, 40, 4]].map(|shape| shape.map(u64::to_le_bytes).concat());
    assert_refused(&patched(file.into(), position(file, &shape), &turned), "4 bins along their last axis");
}

#[test]
fn a_chunk_that_is_lost_does_not_read_as_zeros() {
    // The node that indexes the chunks, and its number of entries.
    let entries = position(HDF5_EARLIEST, b"TREE\x01") + 6;
    assert_refused(
        &patched(HDF5_EARLIEST.into(), entries, &[3]),
        "detector_1/counts: only 3 of its 4 chunks",
    );
}

#[test]
fn a_chunk_must_reach_its_checksum_and_pass_every_filter() {
    // The first entry of that node starts with the chunk's stored size and its mask of skipped filters.
    let entry = position(HDF5_EARLIEST, b"TREE\x01") + 24;
    assert_refused(
        &patched(HDF5_EARLIEST.into(), entry, &[HDF5_EARLIEST[entry] - 4]),
        "a chunk does not end",
    );
    assert_refused(&patched(HDF5_EARLIEST.into(), entry + 4, &[1]), "claims to skip a filter");
}

#[test]
fn damaged_nexus_files_are_refused() {
    let shape = position(HDF5_EARLIEST, [2, 2, 40].map(u64::to_le_bytes).as_flattened());
    assert_refused(&patched(HDF5_EARLIEST.into(), shape + 4, &[1]), "its shape [4294967298, 2, 40]");
    // A signed integer of 4 bytes, then its first bit and its number of bits.
    let integers = position(HDF5_VERSION_1, &[0x10, 8, 0, 0, 4, 0, 0, 0, 0, 0, 32, 0]);
    assert_refused(&patched(HDF5_VERSION_1.into(), integers + 8, &[4, 0, 12]), "only some bits");
    assert_refused(&HDF5_LATEST[..5000], "the file is truncated");
    assert_refused(&patched(HDF4_PLAIN.into(), 6, &[0, 0, 0, 4]), "leads backwards");
    // A number type is its version, its code, its bits and its machine.
    let floats = position(HDF4_PLAIN, &[1, 5, 32, 1]);
    assert_refused(&patched(HDF4_PLAIN.into(), floats + 3, &[2]), "format of machine 2");
    assert_refused(
        &patched(HDF4_PLAIN.into(), position(HDF4_PLAIN, b"NXentry"), b"Other"),
        "no muon NeXus file",
    );
    assert_refused(
        &patched(HDF4_PLAIN.into(), position(HDF4_PLAIN, b"picoseconds"), b"kilo"),
        "`kiloseconds`",
    );
}
