//! ROOT files, in folders, in directories, and with the older header.

use isofold_musr_formats::data::Format;

use crate::root_writer::{File, Object};
use crate::{assert_refused, counts, open, patched, position};

fn histos(names: [&str; 4]) -> Object {
    let decays = (1..).zip(names).map(|(number, name)| {
        Object::Histogram(name.into(), counts(number).into_iter().map(|count| count as f32).collect())
    });
    let others = vec![Object::Unknown, Object::Histogram("hPileUp00".into(), vec![-1.0])];
    Object::Folder(
        "histos",
        vec![Object::Folder("Others", others), Object::Folder("DecayAnaModule", decays.collect())],
    )
}

const DECAYS: [&str; 4] = ["hDecay001", "hDecay002", "hDecay021", "hDecay022"];

fn run_header() -> Object {
    let array = |name: &str, entries: &[&str]| {
        Object::Array(
            name.into(),
            entries.iter().map(|entry| Object::String(format!("007 - {entry} -@3"))).collect(),
        )
    };
    let comment = format!("Comment: {}", "long ".repeat(60));
    let info = [
        "Run Title: Cu: in a field - cold",
        &comment,
        "Run Number: 77",
        "Sample Temperature: 20 +- 1 mK; SP: 20",
        "Sample Magnetic Field: 0.07 T",
        "Implantation Energy: 5.5 keV",
        "No of Histos: 2",
        "Time Resolution: 97.65625 ps; TDC",
        "RedGreen Offsets: 0; 20",
    ];
    let detector = array(
        "Detector021",
        &["Name: Left", "Time Zero Bin: 5.500000", "First Good Bin: 8", "Last Good Bin: 39"],
    );
    Object::Folder(
        "RunHeader",
        vec![array("RunInfo", &info), Object::Array("DetectorInfo".into(), vec![detector])],
    )
}

fn in_folders(wide: bool, name: &str, header: &Object, histos: &Object) -> Vec<u8> {
    let mut file = File::new(wide);
    let stale = file.record("histos", 1, &Object::Folder("histos", Vec::new()));
    let keys = [file.record(name, 1, header), file.record("histos", 2, histos), stale];
    file.finish(&keys)
}

pub fn folders(wide: bool) -> Vec<u8> {
    in_folders(wide, "RunHeader", &run_header(), &histos(DECAYS))
}

pub fn directories(wide: bool) -> Vec<u8> {
    let mut file = File::new(wide);
    let keys = [file.unfolded(&run_header()), file.unfolded(&histos(DECAYS))];
    file.finish(&keys)
}

pub fn older_lem() -> Vec<u8> {
    let header = Object::LemHeader(vec![
        (vec![], "00 Title: Cu in a field"),
        (vec![], "03 Run Start Time: Tue Jul  6 18:58:41 2010"),
        (vec![0.0], "07 Impl. Energy:    21.97"),
        (vec![3.3004, 0.004], "08 Sample T:     3.30( 0.00)"),
        (vec![47.4904, 0.11], "09 Sample B:    47.49( 0.11)"),
        (vec![0.1953125], "10 Time Res.:  0.1953125"),
        (vec![], "12 N Histograms:      2"),
        (vec![], "16 t0:      5        6   "),
    ]);
    let histos = histos(["hDecay00", "hDecay01", "hDecay20", "hDecay21"]);
    in_folders(false, "RunInfo", &Object::Folder("RunInfo", vec![header]), &histos)
}

#[test]
fn folders_and_directories_read_alike() {
    for file in [folders(false), folders(true), directories(false), directories(true)] {
        let run = open(&file, [1, 2, 21, 22]);
        let (header, third) = (run.header(), &run.histograms()[2]);
        assert_eq!(
            (run.bin_ns(), header.format, header.run_number),
            (0.09765625, Format::MusrRoot, Some(77))
        );
        assert_eq!((&*third.name, third.t0, third.good_bins), ("Left", Some(5.5), Some((8, 39))));
        assert_eq!(
            (header.field, header.energy, &*header.temperatures),
            (Some(700.0), Some(5.5), &[0.02][..])
        );
        assert_eq!(header.title.as_deref(), Some("Cu: in a field - cold"));
        assert_eq!(header.comment.as_ref().unwrap().len(), 299);
    }
}

#[test]
fn the_older_header_gives_unrounded_values_where_it_has_them() {
    let run = open(&older_lem(), [1, 2, 21, 22]);
    let header = run.header();
    assert_eq!(
        run.histograms().iter().flat_map(|histogram| histogram.t0).collect::<Vec<_>>(),
        [5.0, 6.0, 5.0, 6.0]
    );
    assert_eq!(
        (header.field, header.energy, &*header.temperatures),
        (Some(47.4904), Some(21.97), &[3.3004][..])
    );
    assert_eq!((run.bin_ns(), header.start.as_deref()), (0.1953125, Some("2010-07-06 18:58:41")));
}

#[test]
fn damaged_root_files_are_refused() {
    let (file, with) =
        (folders(false), |histos: &Object| in_folders(false, "RunHeader", &run_header(), histos));
    let block = position(&file, b"ZL\x08");
    let block_end = block + 9 + usize::from(u16::from_le_bytes([file[block + 3], file[block + 4]]));
    assert_refused(&patched(file.clone(), block_end - 4, &[0; 4]), "the compressed data are corrupt");
    assert_refused(&patched(file.clone(), block, b"ZS"), "Zstandard");
    assert_refused(&file[..file.len() - 1], "the file is truncated");
    assert_refused(
        &with(&histos(["hDecay001", "hDecay002", "hDecay021", "hDecay023"])),
        "hDecay022, but the file lacks it",
    );
    assert_refused(&in_folders(false, "Other", &run_header(), &histos(DECAYS)), "no muon run header");

    let with_nan = DECAYS.map(|name| Object::Histogram(name.into(), vec![1.0, f32::NAN]));
    assert_refused(&with(&Object::Folder("histos", with_nan.into())), "histogram 1: bin 1 holds NaN");
    assert_refused(
        &with(&(0..40).fold(histos(DECAYS), |inner, _| Object::List(vec![inner]))),
        "more than 32 deep",
    );
}

#[test]
fn only_an_empty_directory_may_lack_its_list_of_keys() {
    let mut file = File::new(false);
    let empty = file.directory("SCAnaModule", &[]);
    // A description ends with the list's size, three other words, and the list's offset.
    let size = file.bytes.len() - 20;
    let decays = file.unfolded(&histos(DECAYS));
    let keys = [file.unfolded(&run_header()), file.directory("histos", &[empty, decays])];
    let file = file.finish(&keys);
    open(&patched(file.clone(), size, &[0; 20]), [1, 2, 21, 22]);
    assert_refused(&patched(file.clone(), size + 16, &[0; 4]), "no list of keys");
    assert_refused(&patched(file, 110, &[0; 20]), "no list of keys");
}

#[test]
fn a_directory_that_holds_itself_is_refused() {
    let mut file = File::new(false);
    let key = file.directory("histos", &[]);
    let description = file.bytes.len() - 30;
    let cycle = file.list(std::slice::from_ref(&key));
    assert_refused(&patched(file.finish(&[key]), description, &cycle), "more than 16 deep");
}

#[test]
fn a_record_cannot_claim_more_than_deflate_can_give() {
    let mut file = File::new(false);
    let key = file.key("TFolder", "histos", 1, 10, 1 << 29);
    file.bytes.extend([&key[..], &[0; 10]].concat());
    assert_refused(&file.finish(&[key]), "claims to unpack to 536870912 bytes, past the limit of 10320");
}
