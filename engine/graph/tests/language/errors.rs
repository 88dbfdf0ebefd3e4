use crate::evaluate;

#[test]
fn a_caret_marks_the_place() {
    let error = |text| evaluate(text).unwrap_err().to_string();
    assert_eq!(error("sum(x +* 2)"), "expected a value, but found `*`\n  sum(x +* 2)\n         ^");
    assert_eq!(
        error("µ = 1\nµ + smu(x)"),
        "unknown function `smu`; did you mean `sum`?\n  line 2: µ + smu(x)\n              ^^^"
    );
    assert_eq!(error("x + i"), "the shapes (4,) and (3,) do not broadcast\n  x + i\n    ^");
}

#[test]
fn each_error_names_its_cause() {
    let table = "
        sum(x => expected an operator, `,` or `)`, but the expression ends
        2x => a product needs `*`
        X + 1 => unknown name `X`; did you mean `x`?
        sum(x, axes=0) => no parameter `axes`; did you mean `axis`?
        sum(m, 2) => axis 2 is out of bounds for an array of shape (2, 3)
        max(x, y) => use `maximum`
        0 < x < 1 => comparisons do not chain
        x^2 => a power is written `**`
        u + 300 => 300 does not fit uint8
        u + k * 200 => 400 does not fit uint8
        min(x[:0]) => no value for an empty array
        x[4] => index 4 is out of bounds for an axis of length 4
        x[x > 0] => select with `where`
        m.reshape(4, -1) => cannot be reshaped
        m @ m => (2, 3) and (2, 3) are not aligned
        ones(1e15) => the limit is 2^48
        ones(2.5) => must be a whole number, not 2.5
        2**200 => too large
        sum(take(x, u // 2 + 3)[1:]) => index 53 is out of bounds for an axis of length 4 (at element 1)
        x[i * 3 + 1] + x[i * 5] => index 7 is out of bounds for an axis of length 4 (at element 0)
        where(i < 0, x[i * 5], 0) => index -5 is out of bounds for an axis of length 4 (at element 1)
        loop(9, lambda n, s: s + x[n], 0) => index 4 is out of bounds
        reduce(lambda a, b: i[a + b], u, 0) => the reducer gives int32 for elements of uint8
        reduce(lambda a, b: m[0, a + b], m, 0) => out of bounds for an axis of length 3
        loop(2, lambda n, s: sum(s), x) => cannot act on a variable of a loop
        loop(2, lambda s: s, x) => this lambda has 1 parameters, but needs 2
        bincount(i) => negative number -1 (at element 1)
        bincount(u, x[:3]) => must be integers
        histogram(y) => must be finite
        histogram(x, [2, 1]) => must rise
        histogram(float32(1e4 + x / 1000), 100) => too narrow for its bins
        m.shape * 2 => does not act on each member
        (k * 10**30)**2 => too large
        min(i, initial=inf) => must be a whole number
        loop(2.5, lambda n, s: s, x) => must be a whole number
        max(sum(x), 0) => use `maximum`
        f = lambda v: v; f(x) => `f` is no function
        nanargmax(y[1:2]) => nothing but NaN
        k**i => negative power -1
        random(4) + random(4) => give each call its own seed
        a = random(4, dtype=float32); np.random(4, 1) + random(2, seed=None) => give each call its own seed
        a, b = x => expected 2 values";
    for (text, cause) in table.trim().lines().map(|line| line.trim().split_once(" => ").unwrap()) {
        let error = evaluate(text).expect_err(text).to_string();
        assert!(error.contains(cause) && error.ends_with('^'), "{text}: {error}");
    }
}

#[test]
fn limits_are_stated_and_long_chains_work() {
    let error = |text: String| evaluate(&text).unwrap_err().to_string();
    for open in ["(", "-", "sum(", "2**", "[", "lambda a: ", "1 if 1 else "] {
        assert!(error(open.repeat(5000) + "x").contains("nests more than 100 deep"), "{open}");
    }
    assert_eq!(evaluate(&format!("{}k{}", "(".repeat(100), ")".repeat(100))).unwrap(), "int64 2");
    assert_eq!(evaluate(&format!("m[0, 0]{}", "+1".repeat(15_000))).unwrap(), "int64 15001");
    assert!(error(format!("x{}", "+1".repeat(30_000))).contains("chains more than 20000"));
    assert!(error(format!("a = x;{}", "a = (a, a);".repeat(40))).contains("more than 4096 values"));
    assert!(
        error(format!("a = i;{}a", "a = a[i] + a[i[::-1]];".repeat(40)))
            .contains("more than 50000 operations")
    );
}

#[test]
fn no_text_panics() {
    let words = "x y i u m k t 0 1 -1 2 0.5 1e3 nan None ... float32 int8 bool 'clip' ( ) ( ) [ ] , , : + - * / // % ** @ & | ~ \
                 << < == .T axis= dtype= ; a= a lambda if else é";
    let (words, functions): (Vec<&str>, Vec<&str>) =
        (words.split_whitespace().collect(), isofold_graph::function_names().collect());
    let values = [
        "x",
        "y",
        "i",
        "u",
        "m",
        "k",
        "t",
        "0",
        "1",
        "-1",
        "3",
        "2.5",
        "nan",
        "None",
        "int8",
        "True",
        "x[:0]",
        "m.T",
        "u > 9",
        "(0, 1)",
        "[0, 1]",
        "[]",
        "()",
        "m[:1]",
        "(lambda a, b: a + b)",
    ];
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..30_000 {
        let soup: Vec<&str> = (0..rng.usize(1..8)).map(|_| words[rng.usize(..words.len())]).collect();
        let arguments: Vec<&str> = (0..rng.usize(1..5)).map(|_| values[rng.usize(..values.len())]).collect();
        for text in
            [soup.join(" "), format!("{}({})", functions[rng.usize(..functions.len())], arguments.join(", "))]
        {
            let outcome = std::panic::catch_unwind(|| evaluate(&text)).unwrap_or_else(|_| panic!("{text}"));
            accepted += usize::from(outcome.is_ok());
        }
    }
    assert!(accepted > 5000, "only {accepted} texts had a value");
}

#[test]
fn any_line_end_closes_a_comment_and_a_statement() {
    for end in ["\n", "\r\n", "\r"] {
        let text = ["a = k # two", "a += 1", "", "a *", "2", ""].join(end);
        assert_eq!(evaluate(&text).unwrap(), "int64 6");
        let error = evaluate(&["a = 1", "a + ?"].join(end)).unwrap_err().to_string();
        assert!(error.contains("a + ?\n") && !error.contains("a = 1"), "{error}");
    }
}

#[test]
fn a_plan_that_grows_as_the_square_of_its_text_is_refused() {
    let error = evaluate(&"x = x - sum(x);".repeat(5000)).unwrap_err().to_string();
    assert!(error.contains("more than 4000000 operations in all"), "{error}");
}
