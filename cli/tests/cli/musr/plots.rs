//! `--plot`, judged by its labels and by how many marks it has.

use super::*;

/// The figure at the true values, with these PLOT blocks.
fn figure(blocks: &str) -> String {
    let truth =
        [("0.2 ", "0.25"), ("0.5 ", "0.4 "), ("1.48", "1.5"), ("2400", "2500"), ("Bkg    20", "Bkg    25")];
    let folder = edited(|msr| {
        truth.iter().fold(format!("{msr}\n{blocks}\n"), |msr, (from, to)| msr.replace(from, to))
    });
    folder.musr("fit run.msr -c --plot run.svg").text();
    folder.text("run.svg")
}

/// The (x, y) of each set of marks: a panel's runs, and then their residuals.
fn marks(svg: &str) -> Vec<Vec<(f64, f64)>> {
    let paths =
        svg.lines().filter(|line| line.contains("opacity=\".8\"")).filter_map(|line| line.rsplit('"').nth(1));
    let point = |text: &str| {
        text.strip_suffix("h.01")
            .and_then(|text| text.split_once(' '))
            .map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap()))
    };
    paths.map(|path| path.split('M').filter_map(point).collect()).collect()
}

fn sizes(svg: &str) -> Vec<usize> {
    marks(svg).iter().map(Vec::len).collect()
}

#[test]
fn without_a_block_every_run_is_an_asymmetry_with_residuals() {
    let svg = figure("");
    assert_has(
        &svg,
        &[">A precession<", ">asymmetry<", ">time (µs)<", ">1: run_0007", ">2: run_0007", "without fitting"],
    );
    let marks = marks(&svg);
    assert!(marks.len() == 4 && marks.iter().all(|set| (250..=300).contains(&set.len())));
    assert!(marks[0][0].1 + 200.0 < marks[1][0].1, "the left detector starts high, and the right one low");
    assert!(marks[2].iter().all(|mark| (mark.1 - marks[2][0].1).abs() < 1.0), "there is no noise");
}

#[test]
fn blocks_choose_runs_ranges_packing_and_axes() {
    let svg = figure("PLOT 0\nruns 2\nrange 1 3\nview_packing 25\nlogy");
    assert_has(&svg, &[">counts per ns<", ">2: run_0007", ">1.0<", ">3.0<"]);
    assert_eq!(sizes(&svg), [20, 20]);
    let svg = figure(
        "PLOT 0\nlifetimecorrection\nruns 1 2\nsub_ranges 0 1 0 2 -0.9 0.9\nview_packing 10\n\nPLOT 0\nruns 1\nview_packing 50\nlogx",
    );
    assert_has(&svg, &[">asymmetry<", ">−0.5<", ">counts per ns<", ">0.2<"]);
    assert_eq!(sizes(&svg), [25, 50, 25, 50, 35, 35]);
    assert_has(&figure("PLOT 0\nview_packing 9999999"), &["with a packing of 875"]);
}

#[test]
fn the_bias_of_chi_square_on_few_counts_is_noted() {
    let folder = edited(|msr| msr.replace("2400", "20").replace("Bkg    20", "Bkg    1"));
    folder.musr("fit run.msr -c --plot run.svg").text();
    assert!(folder.text("run.svg").contains("MAX_LIKELIHOOD") && !figure("").contains("MAX_LIKELIHOOD"));
}

#[test]
fn an_asymmetry_is_drawn_without_alpha() {
    // α = 1/2 makes up for a forward detector that counts twice as much.
    let heights = |alpha: f64, forward: f64| {
        let head = MSR[..MSR.find("GLOBAL").unwrap()].replace("map1", "4");
        let run = "RUN run MUE4 PSI WKM\nfittype 2\nalpha fun1\nforward 1\nbackward 2\nbackgr.fix 0 0\nt0 50 50\n\
                   data 50 1999 50 1999\nfit 0 1\npacking 1\nPLOT 2\nrange 0 1 -1 1";
        let side = |sign, factor| {
            String::from_iter(counts(sign, 0.4).iter().map(|count| format!("{}\n", count * factor)))
        };
        let header = format!("Groups: 2\nChannels: {BINS}\nResolution: {BIN_US}");
        let folder = Folder::new();
        folder.write("run.msr", format!("{head}FUNCTIONS\nfun1 = {alpha}\n{run}"));
        folder.write("run.nemu", format!("{header}\n\n{}\n{}", side(1.0, forward), side(-1.0, 1.0)));
        folder.musr("fit run.msr -c --plot run.svg").text();
        marks(&folder.text("run.svg")).remove(0)
    };
    assert!(heights(0.5, 2.0) == heights(1.0, 1.0) && heights(1.0, 2.0) != heights(1.0, 1.0));
}

#[test]
fn a_block_may_ask_for_a_rotating_frame() {
    let svg = figure("PLOT 0\nruns 1\nrrf_freq 1.25 MHz\nrrf_packing 175");
    assert_has(&svg, &["rotates at 1.25 MHz", ">asymmetry<"]);
    assert_eq!(sizes(&svg), [10, 10]);
}

#[test]
fn a_fourier_block_draws_each_line_upright_at_its_frequency() {
    let fourier = |lines: &str| {
        figure(&format!("FOURIER\nunits MHz\nfourier_power 12\napodization STRONG\nrange 0.50 3.50\n{lines}"))
    };
    // How far along its axis each run's farthest mark from the last lies, and whether it is above.
    let peaks = |svg: &str| {
        let peak = |set: &Vec<(f64, f64)>| {
            let (first, last) = (set[0], set[set.len() - 1]);
            let top =
                set.iter().max_by(|a, b| (a.1 - last.1).abs().total_cmp(&(b.1 - last.1).abs())).unwrap();
            (((top.0 - first.0) / (last.0 - first.0) * 30.0).round(), top.1 < last.1)
        };
        marks(svg)[4..].iter().map(peak).collect::<Vec<_>>()
    };
    let svg = fourier("dc-corrected true");
    assert_has(&svg, &[">frequency (MHz)<", ">amplitude<", "with strong apodisation and the mean taken out"]);
    assert_eq!(peaks(&svg), [(10.0, true); 2]);
    assert_eq!(peaks(&fourier("plot REAL\nphase par4")), [(10.0, true), (10.0, false)]);
    for lines in ["plot PHASE_OPT_REAL", "plot REAL\nphase par(4, 1, 2)", "plot REAL\nphase parR4 180"] {
        assert_eq!(peaks(&fourier(lines)), [(10.0, true); 2], "{lines}");
    }
    let svg = fourier("plot REAL_AND_IMAG\nunits Tesla");
    assert_has(&svg, &[">real part<", ">imaginary part<", ">field (T)<", "At this packing it ends at"]);
}
