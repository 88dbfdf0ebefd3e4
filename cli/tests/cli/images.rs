//! Images as the sources and outputs of `eval`.

use crate::Folder;
use isofold::DType;
use serde_json::json;

const GREY: &str = "P2\n3 2\n255\n0 10 20\n30 40 250\n";

#[test]
fn images_are_sources_and_outputs() {
    let folder = Folder::new();
    folder.write("Photo.PGM", GREY);
    let outputs = ["--out", "negative.png", "--out", "mask.pgm", "--out", "half.TIF"];
    folder.eval(&[&["255 - photo, photo > 25, photo / 2", "Photo.PGM"], &outputs[..]].concat()).text();
    let expected = [
        ("negative.png", "negative", DType::U8, [255.0, 245.0, 235.0, 225.0, 215.0, 5.0]),
        ("mask.pgm", "mask", DType::U8, [0.0, 0.0, 0.0, 255.0, 255.0, 255.0]),
        ("half.TIF", "half", DType::F64, [0.0, 5.0, 10.0, 15.0, 20.0, 125.0]),
    ];
    for (file, name, dtype, values) in expected {
        assert_eq!(folder.load(file), [(name.into(), dtype, values.into())]);
    }
    let png = std::fs::read(folder.path("negative.png")).unwrap();
    assert_eq!(folder.pipe(&png, &["eval", "--json", "sum(x[1])", "x=-"]).values(), json!([445]));
}

#[test]
fn a_result_that_an_image_cannot_hold_leaves_every_file_as_it_was() {
    let folder = Folder::new();
    folder.write("a.pgm", GREY);
    folder
        .eval(&["a / 2", "a.pgm", "--out", "b.png"])
        .fails(2, &["b.png", "float64", "uint8(clip(x, 0, 255))"]);
    let outcome = folder.eval(&["a + 1, int32(a) - 5", "a.pgm", "--out", "b.png", "--out", "a.pgm"]);
    outcome.fails(2, &["a.pgm", "(0, 0) is -5"]);
    assert_eq!(
        (folder.listing(), folder.text("a.pgm")),
        (vec!["a.pgm".into(), "table.csv".into()], GREY.into())
    );
    folder.eval(&["uint8(clip(a / 2, 0, 255))", "a.pgm", "--out", "b.png"]).text();
}
