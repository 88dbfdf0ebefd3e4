//! What a good file means, however it is saved.

use isofold_musr_formats::data::{Column, Format};
use isofold_musr_formats::msr::Operand::{Function as Fun, Map, Parameter as Par};
use isofold_musr_formats::msr::{
    BackEnd, Command, Factor, FitRange, FitType, Fourier, Function, Given, Msr, Phase, Plot, Shown, Unit,
};

use crate::{SAMPLE, assert_says, parse, sample_with, with_block};

fn values<T: Clone>(given: &[Given<T>]) -> Vec<T> {
    given.iter().map(|given| given.value.clone()).collect()
}

#[test]
fn every_block_is_read() {
    let msr = parse(SAMPLE).unwrap();
    assert_eq!((msr.title.as_str(), &msr.notes[..]), ("Silver at 5 K", &[][..]));
    let rate = &msr.parameters[1];
    assert_eq!((rate.name.as_str(), rate.value, rate.step, rate.line), ("rate", 0.5, -0.02, 5));
    assert_eq!((rate.positive_error, rate.lower, rate.upper), (Some(0.03), Some(0.0), None));
    let cosine =
        Factor { function: Function::TFieldCos, arguments: vec![Map(0), Fun(0)], shift: None, line: 15 };
    assert_eq!((msr.theory.len(), &msr.theory[0][2]), (1, &cosine));

    let [single, asymmetry] = &msr.runs[..] else { panic!() };
    assert_eq!((single.sources[0].name.as_str(), single.sources[0].format), ("data/ag_0042", Format::PsiBin));
    assert_eq!((single.fit_type, single.packing), (FitType::SingleHistogram, Given { value: 5, line: 22 }));
    assert_eq!((single.norm, single.background_fit), (Some(Par(4)), Some(Par(5))));
    assert_eq!(
        (&single.map[..], values(&single.groups)),
        (&[Some(3), None, None][..], vec![vec![1, 3, 4, 5]])
    );
    assert_eq!((values(&single.t0[0]), single.fit.unwrap().value), (vec![100.5], FitRange::Time(0.1, 8.0)));
    assert_eq!(
        (asymmetry.fit_type, asymmetry.alpha, asymmetry.fit),
        (FitType::Asymmetry, Some(Par(6)), None)
    );
    assert_eq!(asymmetry.background.as_ref().unwrap().value, [[10, 80], [12, 82]]);
    assert_eq!(values(&msr.commands), [Command::Minimize, Command::Minos, Command::Save]);
}

#[test]
fn every_function_is_known_by_both_names_and_may_be_shifted() {
    for &function in Function::ALL {
        let count = function.arguments().len();
        for name in [function.name().to_uppercase(), function.abbreviation().into()] {
            let read = |more: &str| {
                let line = format!("+\n{name}{}{more}", " 2".repeat(count));
                parse(sample_with("simplExpo  2", &line)).map(|msr| msr.theory[1][0].clone())
            };
            assert_eq!(
                read("").unwrap(),
                Factor { function, arguments: vec![Par(1); count], shift: None, line: 15 }
            );
            match function {
                Function::Polynom => {
                    assert_eq!(read(" 3 4").unwrap().arguments, [Par(1), Par(1), Par(2), Par(3)])
                }
                Function::Constant | Function::Asymmetry => assert!(read(" 3").is_err()),
                _ => assert_eq!(read(" 3").unwrap().shift, Some(Par(2))),
            }
        }
    }
}

#[test]
fn global_fills_in_value_by_value() {
    let global = "packing 5\nt0 1 2 3 4 5\naddt0 6 7\ndata 20 30 40 50\nfit FGB+3 lgb-4";
    let added = "alpha 7\nADDRUN other PIM3 PSI mud\ndata 21 31\nt0 9";
    let msr = parse(sample_with("packing 5", global).replace("alpha       7", added)).unwrap();
    let [single, asymmetry] = &msr.runs[..] else { panic!() };
    assert_eq!(values(&single.t0[0]), [100.5, 2.0, 3.0, 4.0]);
    assert_eq!(single.data.as_ref().unwrap().value, [[110, 8000]]);
    assert_eq!([values(&asymmetry.t0[0]), values(&asymmetry.t0[1])], [[9.0, 2.0], [6.0, 7.0]]);
    assert_eq!(asymmetry.data.as_ref().unwrap().value, [[21, 31], [40, 50]]);
    assert_eq!(
        (asymmetry.fit.unwrap().value, asymmetry.sources[1].format),
        (FitRange::Bins(3, 4), Format::Mud)
    );
}

#[test]
fn commands_keep_their_order_and_settings_hold_anywhere() {
    let lines = "SET BATCH\nfix RATE, 3\nFIT_RANGE 0.5,2.5\nMIGRAD # first\nRELEASE rate\nRESTORE\n\
                 FIT_RANGE 1 2 fgb lgb-9\nFIT_RANGE reset\nSCAN\nSCAN 2 9 -1 1\nCONTOURS 1 rate\nMNPLOT\n\
                 STRATEGY HIGH\nSCALE_N0_BKG false\nSECTOR 1, 2.5\nOpenCL-GPU\nPRINT_LEVEL 2\nEND RETURN";
    let msr = parse(sample_with("MINIMIZE\nMINOS\nSAVE", lines)).unwrap();
    let wanted = [
        Command::Fix(vec![1, 2]),
        Command::FitRange(vec![FitRange::Time(0.5, 2.5); 2]),
        Command::Migrad,
        Command::Release(vec![1]),
        Command::Restore,
        Command::FitRange(vec![FitRange::Time(1.0, 2.0), FitRange::Bins(0, 9)]),
        Command::ResetFitRange,
        Command::Scan { parameter: None, points: 41, range: None },
        Command::Scan { parameter: Some(1), points: 9, range: Some((-1.0, 1.0)) },
        Command::Contours { parameters: [0, 1], points: 41 },
        Command::Plot,
    ];
    assert_eq!((values(&msr.commands), &msr.notes[..]), (wanted.to_vec(), &[][..]));
    let settings = msr.settings;
    assert_eq!((settings.strategy, settings.scale_n0_bkg, settings.print_level), (2, false, Some(2)));
    assert_eq!(
        (values(&settings.sectors), settings.back_end.unwrap().value),
        (vec![1.0, 2.5], BackEnd::OpenClGpu)
    );
}

#[test]
fn likelihood_needs_counts_in_every_block() {
    let counts = with_block("r X Y WKM", "fittype 4\nforward 1\npacking 1\nCOMMANDS\nMAX_LIKELIHOOD");
    assert!(parse(counts).unwrap().settings.likelihood);
    let mixed = parse(sample_with("SAVE", "MAX_LIKELIHOOD")).unwrap();
    assert!(!mixed.settings.likelihood);
    assert_says(&mixed.notes[0], 44, "chi-square is used");
}

#[test]
fn names_may_hold_brackets_and_marks() {
    let msr = parse(sample_with("3 field ", "3 B(T)#1 ").replace("MINOS", "FIX b(t)#1 # why")).unwrap();
    assert_eq!((msr.parameters[2].name.as_str(), &msr.commands[1].value), ("B(T)#1", &Command::Fix(vec![2])));
    let table = parse(with_block("scan(2) X Y DAT", "fittype 8\nxy-data T(K) 2 (x y)")).unwrap();
    assert_eq!(table.runs[0].sources[0].name, "scan(2)");
    assert_eq!(table.runs[0].xy.as_ref().unwrap().value, [Column::Name("T(K)".into()), Column::Number(2)]);
}

#[test]
fn what_has_no_effect_is_noted() {
    for (old, new, line, note) in [
        ("norm        5", "norm 5 6", 25, "`6` is ignored"),
        ("norm        5", "norm 5\nalpha 7", 26, "`alpha` has no effect on fit type 0"),
        ("norm        5", "norm 5\nbackground 1 2", 26, "no effect beside `backgr.fit`"),
        ("packing 5", "", 24, "so it is 1 (and 1 more like it)"),
        ("packing 5", "packing 5\nrrf_packing 3", 23, "is ignored"),
        ("110 8000", "8000 110", 29, "swapped"),
        ("0.25  0.01", "0.5  0.01", 4, "`asy` starts outside its limits"),
        ("MINOS", "EIGEN", 43, "no effect"),
        ("MINOS", "STRATEGY 0\nSTRATEGY 2", 44, "replaces that of line 43"),
        ("K\n", "K\nby Ann\n", 2, "before the first block"),
        ("1.200000\n", "1.200000\nHESSE\n", 56, "stands in STATISTIC"),
        ("runs   1", "runs 3", 51, "from 1 to 2"),
        ("range  0 8", "range 0,5 8", 52, "decimal comma"),
        ("range  0 8", "veiw_packing 8", 52, "did you mean `view_packing`?"),
        ("units  Gauss", "units furlong", 47, "none of Gauss"),
    ] {
        let notes = parse(sample_with(old, new)).unwrap().notes;
        assert_eq!(notes.len(), 1, "{notes:?}");
        assert_says(&notes[0], line, note);
    }
}

#[test]
fn the_habits_of_real_files_earn_no_note() {
    for (old, new) in [
        ("packing 5", "packing 5\ndeadtime-cor no"),
        ("110 8000", "110 8000 110 8000"),
        ("0.1 8", "0.10   8.00   (fw bw)"),
        ("(rate)", "(rate) of the sample"),
        ("1 3-5", "1, 3 - 5"),
        ("FUNCTIONS", "#FUNCTIONS\nFUNCTIONS:"),
        ("range  0 8", "use_fit_ranges -0.3 0.3\nPLOT 2\nuse_fit_ranges"),
        ("plot   POWER", "phase parR4, par4\nplot real_and_imag"),
        ("1.200000", "1.2\n  expected chisq = 1\n  run block 1: (NDF/red.chisq) = (1/1.0)\n\n"),
    ] {
        assert_eq!(parse(sample_with(old, new)).unwrap().notes, [], "{new}");
    }
}

#[test]
fn the_viewer_gets_its_settings() {
    let plot =
        "sub_ranges 0 1 2 3 -1 1\nruns 2 1\nview_packing 20\nlogy\nrrf_freq 7.5 T\nrrf_phase par4\nPLOT 2";
    let fourier = "units Mc/s # or\nfourier_power 12\napodization weak\ndc-corrected TRUE\nphase par(4, 1, 2)\nrange 1 2";
    let text = sample_with("runs   1\nrange  0 8", plot).replace("units  Gauss", fourier);
    let msr = parse(text.replace("norm ", "lifetimecorrection\nnorm ")).unwrap();
    let wanted = Plot {
        runs: vec![1, 0],
        x_ranges: vec![(0.0, 1.0), (2.0, 3.0)],
        y_range: Some((-1.0, 1.0)),
        view_packing: Some(20),
        lifetime_correction: true,
        log_y: true,
        rrf_frequency: Some((7.5, Unit::Tesla)),
        rrf_phase: Some(Phase::Parameter(3)),
        line: 56,
        ..Plot::default()
    };
    assert_eq!((&msr.plots[0], &msr.plots[1].runs[..], &msr.notes[..]), (&wanted, &[0, 1][..], &[][..]));
    let unit = Some(Unit::Angular);
    let wanted = Fourier {
        unit,
        power: Some(12),
        dc_corrected: true,
        apodization: 1,
        range: Some((1.0, 2.0)),
        phases: vec![Phase::Parameter(3), Phase::Parameter(4)],
        ..Fourier::default()
    };
    assert_eq!(msr.fourier, Some(wanted));
}

#[test]
fn a_fourier_block_has_phases_in_every_form() {
    let read = |lines: &str| parse(sample_with("plot   POWER", lines)).unwrap();
    let (p, d) = (Phase::Parameter, Phase::Degrees);
    for (line, phases, reference) in [
        ("8.5 (degrees)", vec![d(8.5)], None),
        ("-3, 90; 180 270", vec![d(-3.0), d(90.0), d(180.0), d(270.0)], None),
        ("par1,PARR2 par4", vec![p(0), p(1), p(3)], Some(1)),
        ("parR ( 1, 2, 2 ) # two", vec![p(0), p(2)], Some(0)),
    ] {
        let fourier = read(&format!("phase {line}")).fourier.unwrap();
        assert_eq!((fourier.phases, fourier.reference), (phases, reference), "{line}");
    }
    let fourier = read("plot real_and_imag\nrange_for_phase_correction 50 70").fourier.unwrap();
    assert_eq!((fourier.shown, fourier.phase_range), (Shown::RealAndImaginary, Some((50.0, 70.0))));
    for line in
        ["phase", "phase par99", "phase parR1 parR2", "phase par(1, 1, 99)", "phase par(1, 2)", "plot ALL"]
    {
        let msr = read(line);
        assert!(msr.notes.len() == 1 && msr.fourier.unwrap().phases.is_empty(), "{line}");
    }
}

#[test]
fn only_what_the_model_reaches_is_used() {
    let text =
        sample_with("simplExpo  2", "#").replace("fun1 =", "fun2 = par2\nfun1 =").replace("4 0 0", "4 2");
    assert_eq!(parse(text).unwrap().used(), [true, false, true, true, true, true, true]);
}

#[test]
fn a_phase_is_reduced_only_where_that_changes_nothing() {
    let reduced = |old: &str, new: &str| {
        let text = sample_with(old, new).replace("fun1 =", "fun2 = 90 - map1\nfun3 = par4 / 2\nfun1 =");
        parse(text).unwrap().reduced(3, -730.5)
    };
    assert_eq!(reduced("map1 fun1", "map1 fun1"), -10.5);
    assert_eq!(reduced("map1 fun1", "fun2 fun1"), -10.5);
    assert_eq!(reduced("map1 fun1", "fun3 fun1"), -730.5);
    assert_eq!(reduced("map1 fun1", "map1 fun1 4"), -730.5);
    assert_eq!(reduced("TFieldCos", "bessel"), -730.5);
    assert_eq!(reduced("10    5     none", "-500 5 none -800 -400"), -730.5);
    assert_eq!(parse(SAMPLE).unwrap().phases(), [false, false, false, true, false, false, false]);
}

/// The sample with a title beyond ASCII, in each way that an editor may save it.
pub fn savings() -> Vec<Vec<u8>> {
    let text = sample_with("Silver", "µSR on Å");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        text.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', " \n\t").replace("  ", "\t").into(),
        text.trim_end().into(),
        format!("\u{feff}{text}").into(),
        format!("{text}\u{1a}").into(),
        text.chars().map(|c| c as u8).collect(),
        utf16(&format!("\u{feff}{text}").replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        utf16(&text, u16::to_le_bytes),
    ]
}

#[test]
fn a_file_reads_alike_however_it_is_saved() {
    let meaning =
        |msr: Msr| (msr.parameters, msr.theory, msr.runs, msr.commands, msr.plots, msr.fourier, msr.notes);
    for bytes in savings() {
        let msr = parse(&bytes).unwrap();
        assert_eq!((msr.title.as_str(), msr.bytes()), ("µSR on Å at 5 K", bytes));
        assert_eq!(meaning(msr), meaning(parse(SAMPLE).unwrap()));
    }
    for text in [SAMPLE.to_lowercase(), SAMPLE.to_uppercase()] {
        let (msr, sample) = (parse(text).unwrap(), parse(SAMPLE).unwrap());
        assert_eq!((msr.theory, msr.commands, msr.plots), (sample.theory, sample.commands, sample.plots));
        assert_eq!((msr.runs.len(), msr.notes), (2, vec![]));
    }
}
