use crate::*;
use isofold_spectrometer_formats::Products;
use isofold_spectrometer_formats::output::Calibration;

fn calibration(polarisations: usize, products: Products, records: &[Record]) -> Calibration {
    let mut description = Description::new(64, 1 << 20, products);
    description.tcal = Some([2.0, 3.0]);
    let mut calibration = Calibration::new(&observation(polarisations), &description).unwrap();
    records.chunks(1).for_each(|record| calibration.add(record));
    calibration
}

#[test]
fn a_slow_diode_gives_each_polarisations_temperature_and_the_phase() {
    // XX goes from 40 to 44 and YY from 20 to 21. DC and Nyquist must not count.
    let stokes = [[60.0, 65.0], [20.0, 23.0], [7.0, 8.0], [-3.0, -4.0]];
    let power =
        |product: usize, gate: usize, channel| if channel % 32 == 0 { 1e9 } else { stokes[product][gate] };
    let records = [[1 << 26, 0], [0, 1 << 25]].map(|samples| record(4, 33, samples, power));
    let calibration = calibration(2, Products::Stokes, &records);
    let found =
        [0, 1].map(|pol| calibration.temperature(0, pol).map(|found| (found.tsys, found.kelvin_per_unit)));
    assert_eq!((found, calibration.phase(0)), ([Ok((20.0, 0.5)), Ok((60.0, 3.0))], Some(-45.0)));
    assert_eq!(calibration.summary()[0], "Tsys X: 20.000 ± 0.095 K, at 5.0000e-1 K per unit");
}

#[test]
fn a_diode_that_does_not_show_is_named() {
    let cases = [([0, 0], 2.0, "no sample"), ([9, 0], 2.0, "never on"), ([0, 9], 2.0, "never off")];
    let faint =
        [(1.0, "adds no power"), (1.001, "adds no power"), (0.9, "less power"), (f32::NAN, "not finite")];
    for (samples, on, reason) in cases.into_iter().chain(faint.map(|(on, reason)| ([1 << 20; 2], on, reason)))
    {
        let record = record(1, 33, samples, |_, gate, _| [1.0, on][gate]);
        let summary = calibration(1, Products::Power, &[record]).summary();
        assert!(summary.len() == 1 && summary[0].contains(reason), "{summary:?}");
    }
}
