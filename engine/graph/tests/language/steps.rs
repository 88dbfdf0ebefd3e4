//! Steps: what they mean, and that a stencil means what the general plans do.

use crate::array;
use isofold_graph::plan::reference;
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::{Binding, Case, Sample};
use isofold_graph::stencil::{Leg, Sweeper, Verdict};
use isofold_graph::{Argument, Boundary, Error};
use isofold_types::Scalar;

/// The bytes of each state, and how the sweeps went.
fn by_plans(case: &Case) -> Result<(Vec<Vec<u8>>, Leg), Error> {
    let settled = case.settle()?;
    let (plans, mut inputs) = ([settled.general(false)?, settled.general(true)?], case.inputs(&settled));
    let mut leg = Leg { limit: case.schedule.0, every: case.schedule.1, ..Leg::default() };
    while leg.count < leg.limit && leg.verdict == Verdict::GoOn {
        let planned = &plans[usize::from((leg.count + 1).is_multiple_of(leg.every))];
        let lengths = planned.results.iter().map(|layout| layout.size() * layout.dtype.size());
        let mut outputs: Vec<Vec<u8>> = lengths.chain([1]).map(|len| vec![0; len]).collect();
        reference::run(
            &planned.plan,
            &planned.parameters(&settled.arguments).unwrap(),
            &inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &mut outputs.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>(),
        );
        if outputs.pop().unwrap() == [1] {
            leg.verdict = Verdict::Fault;
            break;
        }
        let measures = planned.results.iter().zip(&outputs).skip(settled.states.len());
        let mut words = measures.map(|(layout, bytes)| Scalar::read(layout.dtype, bytes).word());
        leg.verdict = words.next().map_or(Verdict::GoOn, Verdict::from_word);
        leg.records.extend(words);
        settled.states.iter().zip(outputs).for_each(|(state, bytes)| inputs[state.argument] = bytes);
        leg.count += 1;
    }
    Ok((settled.states.iter().map(|state| inputs[state.argument].clone()).collect(), leg))
}

/// Runs the case both ways, if it is a stencil; and says whether it is.
fn agrees(case: &Case) -> bool {
    let settled = case.settle().unwrap_or_else(|error| panic!("{error}\n{case}"));
    let Ok(sample) = Sample::of(case.clone()) else { return false };
    let ((states, wanted), fused) = (by_plans(case).unwrap(), settled.fused().unwrap());
    let mut sweeper = Reference::new(&sample.stencil, &sample.inputs());
    let mut leg = sample.leg(wanted.limit, wanted.every);
    sweeper.advance(&mut leg).unwrap();
    assert_eq!(
        (leg.count, leg.verdict, &leg.records),
        (wanted.count, wanted.verdict, &wanted.records),
        "{case}"
    );
    for (field, &state) in fused.fields.iter().enumerate().filter(|_| leg.count > 0) {
        let mut bytes = vec![0; states[state].len()];
        sweeper.read(field, 0, &mut bytes).unwrap();
        assert!(bytes == states[state], "field {field} differs\n{case}");
    }
    for (&word, &state) in leg.scalars.iter().zip(&fused.scalars) {
        assert_eq!(word, Scalar::read(settled.states[state].layout.dtype, &states[state]).word(), "{case}");
    }
    true
}

#[test]
fn a_stencil_has_the_bits_of_the_general_plans() {
    let seeds = std::env::var("ISOFOLD_TEST_CASES").map_or(400, |count| count.parse().unwrap());
    let small = |case: &Case| case.bindings[0].2.len() < 5000;
    let cases: Vec<Case> = (0..seeds).map(Case::random).filter(small).collect();
    let stencils = cases.iter().filter(|case| agrees(case)).count();
    assert!(stencils * 4 > cases.len() * 3, "only {stencils} of {} are stencils", cases.len());
}

fn case(step: &str, until: Option<&str>, boundaries: &str, sweeps: u64) -> Case {
    let bindings: Vec<Binding> = vec![
        array("u", &[4], &[1i32, 2, 3, 4]),
        array("p", &[4], &[0i32; 4]),
        array("m", &[2, 3], &[1i32, 2, 3, 4, 5, 6]),
        array("w", &[3], &[1i32, 10, 100]),
        array("x", &[4], &[1f32, 2.0, 3.0, 4.0]),
        ("k", Argument::Number(Scalar::new(2i64)), vec![]),
    ];
    let (step, until, boundaries) = (step.into(), until.map(Into::into), boundaries.into());
    Case { step, until, boundaries, bindings, schedule: (sweeps, 1) }
}

/// The states and then the recorded values.
fn outcome(case: &Case) -> String {
    agrees(case);
    let (settled, (states, leg)) = (case.settle().unwrap(), by_plans(case).unwrap());
    let elements = settled.states.iter().zip(&states).map(|(state, bytes)| {
        let dtype = state.layout.dtype;
        bytes
            .chunks(dtype.size())
            .map(|bytes| Scalar::read(dtype, bytes).to_string())
            .collect::<Vec<_>>()
            .join(" ")
    });
    let values = settled.values.iter().cycle().zip(leg.records);
    let values = values.map(|((_, dtype), word)| Scalar::from_word(*dtype, word).to_string());
    elements.chain(values).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_boundary_reads_the_cell_that_the_manual_says() {
    for (boundary, below, above, far) in [
        ("fixed", "1 2 1 2", "3 4 3 4", "1 2 3 4"),
        ("fill:7", "7 7 1 2", "3 4 7 7", "7 7 7 7"),
        ("constant:9", "9 9 1 2", "3 4 9 9", "9 9 9 9"),
        ("nearest", "1 1 1 2", "3 4 4 4", "4 4 4 4"),
        ("wrap", "3 4 1 2", "3 4 1 2", "2 3 4 1"),
        ("reflect", "2 1 1 2", "3 4 4 3", "2 3 4 4"),
        ("mirror", "3 2 1 2", "3 4 3 2", "4 3 2 1"),
        ("Constant:5 / mirror", "5 5 1 2", "3 4 3 2", "4 3 2 1"),
    ] {
        for (step, wanted) in [("u = u[-2]", below), ("u = u[k]", above), ("u = u[9]", far)] {
            assert_eq!(outcome(&case(step, None, boundary, 1)), wanted, "{step} under {boundary}");
        }
    }
    assert_eq!(outcome(&case("m = m[1,1]", None, "constant:7,constant:8", 1)), "5 6 8 7 7 8");
    assert_eq!(outcome(&case("m = m[1,1]", None, "fixed,wrap", 1)), "5 6 4 4 5 6");
}

#[test]
fn steps_mean_what_the_manual_says() {
    for (step, boundary, sweeps, wanted) in [
        ("u, p = u + p, u", "fixed", 3, "3 6 9 12; 2 4 6 8"),
        ("p += u[1] - u; u += p - p[-1]", "fixed", 1, "1 2 3 3; 1 1 1 0"),
        ("g = u[1]; u = g[-1]", "nearest", 1, "2 2 3 4"),
        ("g = u + 1; u = g[1]", "constant", 1, "3 4 5 0"),
        ("u = correlate(u, w)", "constant", 1, "210 321 432 43"),
        ("u = convolve(u, [1, 10, 100])", "constant", 1, "12 123 234 340"),
        ("u = max([u[-1], u[1]], axis=0) + 1", "fixed", 1, "1 4 5 4"),
        ("u = sum([u[-1], u[1]], axis=0)", "valid", 1, "0 4 6 0"),
        ("k = position(k, 0) * len(k) + k.size + 0 * u", "fixed", 1, "4 8 12 16"),
        ("r = u[1]; p = histogram(r, 4)[0]", "fixed", 1, "1 0 1 1"),
        ("r = u[1] - 1; p = bincount(r, length=4) + scatter_add(r, 10, 4)", "fixed", 1, "0 11 11 11"),
        ("k += 254; u = where(uint8(u) < k, u, 0) + (uint8(u) + k)", "fixed", 1, "258 260 262 264; 256"),
        ("k = take(x, w[1] // 50)", "nearest", 1, "1.0 3.0 3.0"),
        ("u = u[1] + max(u)", "fixed", 1, "6 7 8 4"),
        ("u = where(listed(u, [0, -1]), u * 2, u)", "fixed", 2, "4 2 3 16"),
        ("u = take(u, [3, 2, 1, 0])", "fixed", 1, "4 3 2 1"),
        ("u = u / 2", "fixed", 1, "0.5 1.0 1.5 2.0"),
        ("k = k[1] + x", "wrap", 1, "3.0 4.0 5.0 6.0"),
        ("k += 1; u = u * k", "fixed", 2, "12 24 36 48; 4"),
        ("r = u[1] + 1; sum(r), min(r), mean(r), sum(r[::-1] + 1)", "fixed", 1, "12; 3; 4.0; 16"),
        ("u += 1; sum(u - old(u))", "fixed", 2, "3 4 5 6; 4; 4"),
    ] {
        assert_eq!(outcome(&case(step, None, boundary, sweeps)), wanted, "{step}");
    }
}

#[test]
fn a_test_says_why_the_loop_stopped() {
    for (step, until, sweeps, verdict) in [
        ("x = x / 2", "max(x) < 0.3", 4, Verdict::Converged),
        ("x = x / 2", "max(x) < 0", 20, Verdict::GoOn),
        ("x = x * 1e10", "max(x) < 0", 4, Verdict::NonFinite),
        ("u = u + take(w, k); k += 1", "max(u) < 0", 1, Verdict::Fault),
    ] {
        let case = case(step, Some(until), "fixed", 20);
        let leg = by_plans(&case).unwrap().1;
        assert_eq!((agrees(&case), leg.count, leg.verdict), (true, sweeps, verdict), "{step} until {until}");
    }
}

#[test]
fn what_no_sweep_changes_is_computed_once() {
    let case = case("u = where(listed(u, w // 50), u[1], u)", Some("norm(u) / norm(x) < k"), "wrap", 1);
    let (settled, fused) = (case.settle().unwrap(), case.settle().unwrap().fused().unwrap());
    assert_eq!((fused.setup.results.len(), fused.setup.checked, fused.stencil.checked), (2, true, false));
    assert!(fused.stencil.plain.finish.is_none());
    assert_eq!((settled.has_residual, settled.threshold), (true, Some(2.0)));
}

#[test]
fn a_grid_of_plain_numbers_has_a_type_as_it_would_in_a_file() {
    let settled = case("k = k[1] + 0.1; max(x + k)", None, "wrap", 1).settle().unwrap();
    assert_eq!(settled.values[0].1, isofold_types::DType::F64);
}

#[test]
fn the_greatest_of_a_list_of_neighbours_is_one_pass() {
    assert!(agrees(&case("u = max([u[-1], u, u[1]], axis=0)", None, "nearest", 2)));
}

#[test]
fn stages_do_not_multiply_each_others_work() {
    let stages = "m = m[0,1] + m[0,-1] + m[1,0] - m[-1,0];".repeat(12);
    assert!(agrees(&case(&stages, None, "fixed", 1)) && agrees(&case(&stages, None, "wrap", 1)));
    let (once, twelve) = (&stages[..stages.len() / 12], outcome(&case(&stages, None, "mirror", 1)));
    assert_eq!(twelve, outcome(&case(once, None, "mirror", 12)));
}

#[test]
fn refusals_name_their_cause() {
    for (step, until, boundary, wanted) in [
        ("u = u[0,1]", None, "fixed", "the offset has too many axes: 2, for a grid of shape (4,)"),
        ("m = m[1]", None, "fixed", "too few axes"),
        ("u = u + w[0]", None, "fixed", "an array of shape (3,) has no neighbours on the grid of shape (4,)"),
        ("u = u + w", None, "fixed", "the shapes (4,) and (3,) do not broadcast"),
        ("u = w", None, "fixed", "`u` has the shape (4,), but is assigned the shape (3,)"),
        ("u = (u & 1) / 2", None, "fixed", "`u` is float64 from the start"),
        ("u[0] = 1", None, "fixed", "only a name can be assigned"),
        ("u = u[0.5]", None, "fixed", "an offset must be a whole number"),
        ("u = u[5000]", None, "fixed", "the limit is 1024"),
        ("u[1] + u", None, "fixed", "goes nowhere"),
        ("r = u[1]", None, "fixed", "the step changes nothing"),
        ("u = u[1]", None, "constant:0.5", "does not fit int32"),
        ("u = u[1]", None, "wrap,wrap", "2 boundary modes for a grid of shape (4,)"),
        ("u = u[1]", Some("max(u) < 1"), "valid", "shrinks the grid"),
        ("u = u[1]", Some("u < 1"), "fixed", "in the test: a test is one bool"),
        ("u = u[1]", Some("max(u)"), "fixed", "compare it"),
        ("u = u[1]", Some("max(v) < 1"), "fixed", "in the test: unknown name `v`"),
        ("r = u; u = r", Some("any(old(r))"), "fixed", "as in r=0\n  any(old(r))\n      ^^^"),
    ] {
        let error = case(step, until, boundary, 1).settle().unwrap_err().to_string();
        assert!(error.contains(wanted), "{step}: {error}");
    }
    for (text, wanted) in [
        ("wrp", "did you mean `wrap`"),
        ("wrap/fixed", "both sides"),
        ("fill:x", "a number"),
        ("fill:9007199254740993", "more digits"),
    ] {
        assert!(text.parse::<Boundary>().unwrap_err().to_string().contains(wanted), "{text}");
    }
}
