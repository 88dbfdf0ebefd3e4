use crate::*;
use isofold_spectrometer_formats::Products;
use std::collections::BTreeMap;

pub struct Table {
    cards: BTreeMap<String, String>,
    pub rows: Vec<Vec<u8>>,
}

/// Every header and its rows. They must account for the whole file.
pub fn read(path: &Path) -> Vec<Table> {
    let bytes = std::fs::read(path).unwrap();
    let (rest, mut tables) = (&mut &bytes[..], Vec::new());
    while !rest.is_empty() {
        let lines = rest.chunks(80).map(|card| std::str::from_utf8(card).unwrap());
        let lines: Vec<&str> = lines.take_while(|card| card.trim() != "END").collect();
        let card =
            |card: &&str| (card[..8].trim().into(), card[10..].split(" / ").next().unwrap().trim().into());
        let cards: BTreeMap<String, String> = lines.iter().map(card).collect();
        *rest = &rest[(80 * lines.len() + 80).next_multiple_of(2880)..];
        let [width, count] =
            ["NAXIS1", "NAXIS2"].map(|key| cards.get(key).map_or(0, |size| size.parse().unwrap()));
        let (data, padding) =
            rest.split_off(..usize::next_multiple_of(width * count, 2880)).unwrap().split_at(width * count);
        assert!(padding.iter().all(|&byte| byte == 0));
        tables.push(Table { cards, rows: data.chunks(width.max(1)).map(Vec::from).collect() });
    }
    tables
}

impl Table {
    fn cell(&self, row: usize, name: &str) -> Vec<f64> {
        let rest = &mut &self.rows[row][..];
        let cell = (1..).find_map(|number| {
            let form = self.cards[&format!("TFORM{number}")].trim_matches(['\'', ' ']);
            let (count, kind) = form.split_at(form.len() - 1);
            let mut next = || match kind {
                "A" => f64::from(rest.split_off(..1).unwrap()[0]),
                "E" => f32::from_be_bytes(rest.split_off(..4).unwrap().try_into().unwrap()).into(),
                "J" => i32::from_be_bytes(rest.split_off(..4).unwrap().try_into().unwrap()).into(),
                "K" => i64::from_be_bytes(rest.split_off(..8).unwrap().try_into().unwrap()) as f64,
                _ => f64::from_be_bytes(rest.split_off(..8).unwrap().try_into().unwrap()),
            };
            let cell: Vec<f64> = (0..count.parse().unwrap()).map(|_: usize| next()).collect();
            (self.cards[&format!("TTYPE{number}")].trim_matches(['\'', ' ']) == name).then_some(cell)
        });
        cell.unwrap()
    }
}

#[test]
fn rows_go_by_record_band_and_gate() {
    let (folder, mut observation) = (tempfile::tempdir().unwrap(), observation(2));
    observation.bands.push(band(3, 2000.0, -400.0));
    observation.source = Some(format!("it's\n{}", "'".repeat(99)));
    let mut description = Description::new(4, 200_000_000, Products::Power);
    (description.kurtosis, description.tcal, description.taps) = (true, Some([1.0, 2.0]), 5);
    let mut record = numbered(2, 3);
    record.kurtosis = (0..12).map(|value| value as f32).collect();
    let path = folder.path().join("x.FITS");
    write(&path, &observation, &description, &[record.clone(), record], 3);

    let [_, table, histogram] = &read(&path)[..] else { panic!("there are two tables") };
    assert_eq!(table.rows.len(), 12);
    assert!(table.rows[11].starts_with(b"2024-01-01T12:00:02.000"));
    assert_eq!(table.cards["OBJECT"], format!("'it''s?{}'", "''".repeat(31)));
    let single = [
        "DURATION", "EXPOSURE", "CAL", "NSAMPLES", "NSATUR", "CRVAL1", "CDELT1", "CRPIX1", "ELAPSED", "IFNUM",
    ];
    let wanted = [1.0, 2.5e-9, b'T'.into(), 4.0, 6.0, 2.2e9, -2e8, 1.0, 2.00000001, 3.0];
    assert_eq!(single.map(|name| table.cell(11, name)[0]), wanted);
    assert_eq!(table.cell(11, "DATA"), [100.0, 101.0, 102.0, 1100.0, 1101.0, 1102.0]);
    assert_eq!(table.cell(11, "KURTOSIS"), [3.0, 4.0, 5.0, 9.0, 10.0, 11.0]);
    assert_eq!((table.cell(11, "KPERUNIT"), table.cell(10, "TSYS")), (vec![0.01, 0.02], vec![0.01, 20.02]));
    assert_eq!((histogram.cell(3, "COUNTS"), &*histogram.cards["LEVEL0"]), (vec![4.0, 5.0, 6.0, 7.0], "-2"));
}
