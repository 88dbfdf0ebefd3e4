//! SVG plots, judged by their labels and the places of their points.

use crate::assert_refused;
use isofold_files::{Figure, Plot, PlotFile};

/// The text of every label, in the order: title, x ticks, y ticks, and the rest.
fn labels(plot: &Plot) -> String {
    let svg = plot.svg();
    let texts = svg.lines().filter_map(|line| line.strip_suffix("</text>")?.split_once('>'));
    texts.map(|(_, text)| text.replace('−', "-")).collect::<Vec<_>>().join(" ")
}

/// The unbroken runs of the paths with this stroke width: 2 for lines and 6 for dots.
fn runs(plot: &Plot, width: u8) -> Vec<Vec<(f64, f64)>> {
    let (svg, start) = (plot.svg().replace("h.01", ""), format!("<path stroke-width=\"{width}\""));
    let paths =
        svg.lines().filter(|line| line.starts_with(&start)).filter_map(|line| line.rsplit('"').nth(1));
    let run = |text: &str| {
        let numbers: Vec<f64> = text.split(' ').map(|number| number.parse().unwrap()).collect();
        numbers.chunks(2).map(|pair| (pair[0], pair[1])).collect()
    };
    paths.flat_map(|path| path.split('M').skip(1).map(run)).collect()
}

fn line(values: &[f64]) -> Plot {
    Plot::new("").series("", values.iter().enumerate().map(|(index, &y)| (index as f64, y)))
}

#[test]
fn ticks_are_round_numbers() {
    assert_eq!(labels(&line(&[-0.1, 0.2, 0.31])), "0 1 2 -0.1 0.0 0.1 0.2 0.3");
    assert_eq!(labels(&line(&[0.0, 3e-9])), "0 1 0 5e-10 1e-9 1.5e-9 2e-9 2.5e-9 3e-9");
    assert_eq!(labels(&line(&[1.0, 1e-12]).log_y()), "0 1 1e-12 1e-10 1e-8 1e-6 1e-4 1e-2 1e0");
    assert_eq!(labels(&line(&[0.2, 6.0]).log_y()), "0 1 0.2 0.5 1 2 5");
    assert_eq!(labels(&line(&[101.0, 105.0]).log_y()), "0 1 101 102 103 104 105");
}

#[test]
fn a_log_axis_gives_each_decade_the_same_height() {
    let plot = line(&[1.0, 0.1, 1e-3]).log_y().threshold("tolerance", 1e-3);
    let [(_, first), (_, second), (_, third)] = runs(&plot, 2)[0][..] else { panic!("not three points") };
    assert!(first < second && (2.0 * (second - first) - (third - second)).abs() < 0.3);
    assert!(
        plot.svg().lines().any(|line| line.contains("\"6 4\"") && line.contains(&format!(" {third:.1}H")))
    );
}

#[test]
fn points_with_no_place_break_the_line_and_are_counted() {
    let plot = line(&[3.0, 2.0, 0.0, 1.0, 0.5, f64::NAN, -1.0, 0.25]);
    assert_eq!(runs(&plot, 2).iter().map(Vec::len).collect::<Vec<_>>(), [5, 2]);
    let plot = plot.log_y();
    assert_eq!((runs(&plot, 2).len(), runs(&plot, 6).len()), (2, 5));
    assert!(labels(&plot).ends_with("Points not drawn: 2 zero or negative, 1 NaN or infinite"));
    assert_eq!(runs(&line(&[0.0, 0.0]).log_y(), 6).len(), 2);
    assert_eq!(runs(&line(&[7.0]), 6).len(), 1);
    assert!(labels(&line(&[])).ends_with("No points"));
}

#[test]
fn a_million_points_are_thinned_to_their_extremes() {
    let mut values = vec![0.0; 1_000_000];
    (values[123_457], values[765_431]) = (1.0, -1.0);
    let heights = |plot: &Plot| {
        let mut heights: Vec<f64> = runs(plot, 2).concat().iter().map(|point| point.1).collect();
        heights.dedup();
        heights
    };
    let expected = heights(&line(&[0.0, 1.0, 0.0, -1.0, 0.0]));
    let back_and_forth =
        Plot::new("").series("", values.iter().enumerate().map(|(at, &y)| ((at % 77) as f64, y)));
    for plot in [line(&values), back_and_forth] {
        assert_eq!(heights(&plot), expected);
        assert!(plot.svg().len() < 100_000);
    }
    values.iter_mut().step_by(2).for_each(|value| *value = f64::NAN);
    assert!(line(&values).svg().len() < 100_000);
}

#[test]
fn any_floats_stay_inside_the_picture() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let near = f64::from_bits(rng.u64(..));
        let mut value = || match rng.u8(..4) {
            0 => [0.0, 1.0, f64::MAX, f64::MIN, 5e-324, 1e-323, f64::INFINITY, f64::NAN][rng.usize(..8)],
            1 => f64::from_bits(rng.u64(..)),
            _ => f64::from_bits(near.to_bits() ^ rng.u64(..) >> rng.u32(8..64)),
        };
        let plot = Plot::new("").series("", [(value(), value()), (value(), value())]).threshold("", value());
        let cut = plot.clone().measured("", [(value(), value(), value())], []);
        let cut = cut.x_range([value(), value()]).y_range([value(), value()]);
        for plot in [cut.clone(), cut.log_x().log_y()] {
            let svg = plot.svg().replace("NaN or infinite", "");
            assert!(!svg.contains("NaN") && !svg.contains("inf") && svg.len() < 5000, "{plot:?}");
        }
        for plot in [plot.clone(), plot.log_y()] {
            let inside = |&(x, y): &(f64, f64)| (16.0..=704.0).contains(&x) && (16.0..=316.0).contains(&y);
            assert!(runs(&plot, 6).concat().iter().all(inside) && plot.svg().len() < 4000, "{plot:?}");
            assert!(!plot.svg().replace("NaN or infinite", "").contains("NaN"), "{plot:?}");
        }
    }
}

#[test]
fn text_stays_text() {
    let text = "</text><script>a & b\0]]>";
    let plot =
        Plot::new(text).x_label(text).y_label(text).threshold(text, 0.5).series(text, []).series(text, []);
    assert_eq!(plot.svg().matches("&lt;/text&gt;&lt;script&gt;a &amp; b ]]&gt;").count(), 7);
    assert!(
        labels(&Plot::new("é".repeat(500))).starts_with(&"é".repeat(50)) && !plot.svg().contains("<script")
    );
}

/// The (x, lower end, upper end) of each error bar.
fn bars(plot: &Plot) -> Vec<[f64; 3]> {
    let svg = plot.svg();
    let paths = svg
        .lines()
        .filter(|line| line.starts_with("<path opacity"))
        .filter_map(|line| line.rsplit('"').nth(1));
    let bar = |text: &str| {
        let numbers: Vec<f64> = text.split([' ', 'V']).map(|number| number.parse().unwrap()).collect();
        numbers.try_into().unwrap()
    };
    paths.flat_map(|path| path.split('M').skip(1).map(bar)).collect()
}

#[test]
fn a_bar_spans_its_error_and_a_range_cuts_it() {
    let marks = [(1.0, 5.0, 1.0), (2.0, 9.0, 3.0), (3.0, 5.0, f64::NAN), (11.0, 5.0, 1.0)];
    let plot = Plot::new("").measured("", marks, []).x_range([0.0, 10.0]);
    assert!(labels(&plot).ends_with("10 4 6 8 10 12"), "{}", labels(&plot));
    // The area is 300 high, and starts at 16.
    let ends: Vec<_> = bars(&plot.y_range([0.0, 10.0])).iter().map(|bar| (bar[1], bar[2])).collect();
    assert_eq!(ends, [(196.0, 136.0), (136.0, 16.0)]);
}

#[test]
fn a_log_axis_ignores_a_range_that_reaches_zero() {
    let plot = Plot::new("").series("", [(0.0, 1.0), (1.0, 1.0), (100.0, 2.0)]).log_x().x_range([0.0, 5.0]);
    let labels = labels(&plot);
    assert!(labels.starts_with("1 2 5 10 20 50 100 ") && labels.ends_with("1 zero or negative"), "{labels}");
}

#[test]
fn a_strip_shares_the_horizontal_axis() {
    let strip = Plot::new("").measured("", [(1.0, 0.0, 1000.0)], []);
    let plot = Plot::new("").measured("", [(1.0, 0.0, 1.0), (7.0, 0.0, 0.0)], []).strip(strip);
    let [above, below] = bars(&plot)[..] else { panic!("not two bars") };
    assert!(above[0] == below[0] && above[1] < below[2]);
    let strip = Plot::new("").y_range([-4.3, 4.3]);
    let svg = Figure::new("").grid(4, vec![Plot::new("").strip(strip)]).svg();
    assert!(svg.contains(">−4<") && svg.contains(">4<") && !svg.contains(">2<"), "a low strip has a scale");
}

#[test]
fn many_marks_are_thinned() {
    let marks = (0..500_000).map(|at| (f64::from(at), f64::from(at % 1009), 50.0));
    assert!(Plot::new("").measured("", marks, []).svg().len() < 100_000);
}

#[test]
fn a_figure_puts_its_plots_in_rows() {
    let figure = Figure::new("<a>").caption("<b>").grid(2, vec![line(&[1.0, 2.0]); 3]);
    let svg = figure.svg();
    let corners: Vec<_> =
        svg.lines().filter_map(|line| line.strip_prefix("<g transform=\"translate(")).collect();
    assert_eq!(corners, ["0 68)\">", "440 68)\">", "0 319)\">"]);
    assert!(svg.contains(">&lt;a&gt;</text>") && svg.contains(">&lt;b&gt;</text>"));
}

#[test]
fn a_plot_file_appears_only_when_it_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(PlotFile::create(folder.path().join("a.png")), &["a.png: ", ".svg"]);
    assert_refused(PlotFile::create(folder.path().join("absent/a.svg")), &["cannot write in"]);
    let (path, plot) = (folder.path().join("a.SVG"), line(&[1.0, 2.0]));
    let file = PlotFile::create(&path).unwrap();
    assert!(!path.exists());
    file.commit(&plot.svg()).unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), plot.svg());
}
