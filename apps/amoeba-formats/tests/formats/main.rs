//! The readers, on generated files.

use isofold_amoeba_formats::{Frames, read_system};

#[test]
#[ignore = "needs ISOFOLD_AMOEBA_REFERENCE"]
fn reference_data_is_read() {
    let folder = std::path::PathBuf::from(std::env::var_os("ISOFOLD_AMOEBA_REFERENCE").unwrap());
    let file = read_system(&folder.join("peptide/system.xml.gz")).unwrap();
    let frame = Frames::open(&folder.join("peptide/state.xml.gz")).unwrap().next().unwrap().unwrap();
    assert_eq!((file.system.atoms.len(), frame.positions.len()), (114, 114));
    assert!(file.skipped.iter().any(|force| force == "AmoebaVdwForce"));
}
