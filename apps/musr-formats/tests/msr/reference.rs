//! musrfit's own examples, and the results that it recorded in them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isofold_musr_formats::data::{Run, SearchPath};
use isofold_musr_formats::msr::Msr;
use isofold_musr_formats::points::{Rules, Spectrum};

fn folder() -> PathBuf {
    std::env::var_os("ISOFOLD_MUSR_REFERENCE").expect("ISOFOLD_MUSR_REFERENCE is set").into()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "msr")).collect()
}

fn spectra(msr: &Msr) -> Vec<Spectrum> {
    let search = SearchPath::new(&folder());
    let spectrum = |index: usize| {
        let source = &msr.runs[index].sources[0];
        let path = search.find(&source.name, &source.beamline, &source.institute, source.format).unwrap();
        let run = Arc::new(Run::open(&path, Some(source.format)).unwrap());
        Spectrum::new(msr, index, &[run], Rules::new(&msr.settings, false)).unwrap()
    };
    (0..msr.runs.len()).map(spectrum).collect()
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_results_are_written_back_as_musrfit_wrote_them() {
    let paths = [files(&folder()), files(&folder().join("without-data"))].concat();
    assert_eq!(paths.len(), 14);
    for path in paths {
        if path.to_string_lossy().ends_with("RRF.msr") {
            assert!(Msr::read(&path).unwrap_err().cause.contains("rotating frame"));
            continue;
        }
        let msr = Msr::read(&path).unwrap();
        assert_eq!(msr.notes, []);
        let mut edit = msr.edit();
        for (index, parameter) in msr.parameters.iter().enumerate() {
            edit.result(index, parameter.value, parameter.step, parameter.positive_error);
        }
        let (written, original) =
            (String::from_utf8(edit.bytes().unwrap()).unwrap(), std::fs::read_to_string(&path));
        for (written, original) in written.split('\n').zip(original.unwrap().split('\n')) {
            assert_eq!(written, original, "{}", path.display());
        }
    }
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_give_the_recorded_degrees_of_freedom_and_backgrounds() {
    let paths = files(&folder());
    assert_eq!(paths.len(), 10);
    for path in paths {
        let msr = Msr::read(&path).unwrap();
        let points: usize = spectra(&msr).iter().map(|spectrum| spectrum.window(None).unwrap().counted).sum();
        let notes = spectra(&msr).iter().flat_map(|spectrum| spectrum.notes().to_vec()).collect::<Vec<_>>();
        assert!(!notes.iter().any(|note| note.cause.contains("its t0")), "{notes:?}");
        let free = msr.parameters.iter().zip(msr.used()).filter(|(p, used)| *used && p.step != 0.0).count();
        let recorded = format!(", NDF = {},", points - free);
        assert!(std::fs::read_to_string(&path).unwrap().contains(&recorded), "{}{recorded}", path.display());
    }
    let msr = Msr::read(&folder().join("test-asy-MUD.msr")).unwrap();
    let mut edit = msr.edit();
    edit.found(0, spectra(&msr)[0].found());
    assert_eq!(spectra(&msr)[0].found().estimated_background.len(), 2);
    assert_eq!(edit.bytes().unwrap(), msr.bytes());
}

#[test]
#[ignore = "needs the reference data in ISOFOLD_MUSR_REFERENCE"]
fn reference_data_from_triumf_are_not_taken_for_a_fit() {
    assert!(Msr::read(&folder().join("data/000100.msr")).unwrap_err().cause.contains("MUD data file"));
}
