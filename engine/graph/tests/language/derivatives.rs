use crate::evaluate;
use isofold_maths::Function;

fn numbers(text: &str) -> Vec<f64> {
    let shown =
        evaluate(&format!("ravel(float64({text}))")).unwrap_or_else(|error| panic!("{text}: {error}"));
    shown.rsplit(')').next().unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// In `text`, `$` is the variable, and `V` a few numbers between 0 and 1.
fn agrees_with_differences(text: &str) {
    let text = text.replace('V', "(m / 7)");
    let first = format!("derivative({text}, t)");
    for function in [text, first] {
        let exact = numbers(&format!("derivative({}, t)", function.replace('$', "t")));
        let at = |step: f64| {
            let moved = format!("(t + {step})");
            numbers(&function.replace(", t)", &format!(", {moved})")).replace('$', &moved))
        };
        let (above, below) = (at(1e-6), at(-1e-6));
        assert!(!exact.is_empty() && exact.len() == above.len(), "{function}");
        for ((exact, above), below) in exact.into_iter().zip(above).zip(below) {
            let difference = (above - below) / 2e-6;
            assert!(
                (exact - difference).abs() < 1e-6 * (1.0 + exact.abs()),
                "{function}: {exact}, {difference}"
            );
        }
    }
}

#[test]
fn every_maths_function() {
    for function in Function::ALL {
        agrees_with_differences(&match (function.name(), function.arity()) {
            ("arccosh", _) => "arccosh(1 + $ * V)".into(),
            (name, 1) => format!("{name}($ * V)"),
            (name, _) => format!("{name}($ * V, 1 + $ * $) + {name}($, V) * {name}(V, $)"),
        });
    }
}

#[test]
fn operators_views_reductions_and_loops() {
    let cases = "-$ * V + V / $ - $ / (V + $) + fma($, $, $ * V)
        sqrt($ * V) + abs($ - V)**3 + $**-2 + $**2.5
        (V * 9 * $) % ($ + 0.013) + fmod(V * 5.1, $) + floor($ * V * 9) + $ // V
        maximum($, V)**2 + minimum($ * $, V) + clip($ * V, 0.1, 0.3) + copysign($, V - 0.4)
        where(V > $, $ * $, exp($)) + sign($) + nan_to_num($ * y)[0]
        ($ * $ * V).T[::-1].reshape(2, 3)[:, i] + diff($ * V * V).ravel()[1]
        sum($ * $ * V, axis=0) + fsum(sin($ + V)) + mean($) + sum($ + V)
        var(exp($ * V), axis=1, ddof=1) + std($ * V) + norm($ + V) + nansum($ * $ * y)
        prod($ + V, axis=1) + prod(($ * V) * (m - 2)) + max(sin(9 * $ * V)) + min(cos(7 * $ * V), axis=1)
        ($ * V) @ ($ + V).T + ($ * V).ravel()[argmax($ * V)]
        reduce(lambda a, b: hypot(a, b) * $, $ + V, 0, axis=1)
        reduce(lambda a, b: (a[0] * b[0], a[1] + b[1]), ($ + V, m), (1, 0))[0]
        loop(4, lambda n, s: s * $ + V[0, n % 3], 1)
        loop(3, lambda a, s: loop(2, lambda b, r: sin(r * s + $), s), V)
        loop(99, lambda n, s, c: (s * ($ + 0.1), c + 1), (V, 0), lambda n, s, c: s > 0.01)[0]
        loop(3, lambda n, s: s + 1.5, V) * $ + m + 2";
    cases.lines().for_each(|text| agrees_with_differences(text.trim()));
}

#[test]
fn singular_points_and_other_variables() {
    for (text, want) in [
        (
            "derivative(x**2, x), derivative(m, t)",
            "float32 (4,) 3.0 -4.0 0.5 8.0; float64 (2, 3) 0.0 0.0 0.0 0.0 0.0 0.0",
        ),
        (
            "derivative(x[0] * x[1:].sum(), x[0]), derivative(x[::2] * x[1::2], x[::2])",
            "float32 2.25; float32 (2,) -2.0 4.0",
        ),
        ("derivative(x * t, t), derivative(sum(x), x)", "float32 (4,) 1.5 -2.0 0.25 4.0; float32 4.0"),
        ("s = (x * 2).reshape(2, 2); derivative(s.ravel()**2, s)", "float32 (4,) 6.0 -8.0 1.0 16.0"),
        (
            "z = i[2] * t; derivative(sqrt(z) + cbrt(z) + z**0.7 + hypot(z, z) + abs(z) + i[2]**t, t)",
            "float64 0.0",
        ),
        (
            "derivative(where(t > 0, t, log(-t)), t), derivative(maximum(t, 0.5), t)",
            "float64 1.0; float64 0.5",
        ),
        (
            "z = t - 0.5; derivative(derivative(sqrt(1 + z * z), t), t), derivative(sqrt(z), t)",
            "float64 1.0; float64 inf",
        ),
        ("loop(6, lambda n, r: r - (r * r - 9) / derivative(r * r, r), t + 2)", "float64 3.0"),
    ] {
        assert_eq!(evaluate(text).unwrap(), want, "{text}");
    }
}

#[test]
fn what_has_no_derivative_is_refused() {
    for (text, cause) in [
        ("derivative(k * x, k)", "is int64; make it a float"),
        ("derivative(sum(x**2), x[0])", "part of an array"),
        ("derivative(x * x, x[::-1])", "part of an array"),
        ("derivative(x[1:].sum() + x[2], x[2])", "part of an array"),
        ("derivative(x[i] * x[0], x[i])", "part of an array"),
        ("a = 2.0; derivative(a * x, a)", "is a constant"),
        ("derivative((t * x)[i + 9], t)", "out of bounds"),
    ] {
        let error = evaluate(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
