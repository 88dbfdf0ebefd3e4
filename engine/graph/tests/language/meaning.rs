use crate::evaluate;

/// Each line is an expression, `=>`, and its results.
fn check(table: &str) {
    let wrong: Vec<String> = (table.trim().lines().map(|line| line.trim().split_once(" => ").unwrap()))
        .map(|(text, want)| (text, want, evaluate(text).unwrap_or_else(|error| error.to_string())))
        .filter(|(_, want, got)| want != got)
        .map(|(text, want, got)| format!("{text}\n  want {want}\n  got  {got}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn grammar_is_pythons() {
    check(
        "-2**2, 2**-1, 2**3**2, 7 - 2 - 1, 1 + 2 * 3 << 1 => int64 -4; float64 0.5; int64 512; int64 4; int64 14
         0x1F + 0b11 + 1_000, 1e3, .5, 5. => int64 1034; float64 1000.0; float64 0.5; float64 5.0
         a, b = 1, 2; a, b = b, a + b; a, b # note => int64 2; int64 3
         np.sum(m), m.sum(), numpy.linalg.norm([3, 4]) => int64 21; int64 21; float64 5.0
         (a := k + 1) * a, loop(2, lambda i, s: (a := s + 1, a * a)[1], 1), a => int64 9; int64 25; int64 3
         1 if k > 1 and not t > 1 else 0 => int64 1
         2**64 - 1, -7 // 2, -7 % 2, 10**30 * 1.0 => uint64 18446744073709551615; int64 -4; int64 1; float64 1e30",
    );
    assert_eq!(evaluate("\u{feff}a = 1 +\r\n 2\r\n\r\nsum([a,\n a])\r\n").unwrap(), "int64 6");
}

#[test]
fn numbers_tuples_and_lists_are_pythons() {
    check(
        "1 / (k * 5000000)**3, 1 / 2**(k + 62), 10**-k => float64 1e-21; float64 5.421010862427522e-20; float64 0.01
         n = len(ones(3e6)); n * n * n // 10**18, k << 62, True + True => int64 27; uint64 9223372036854775808; int64 2
         x[0] / float(len(x)), u[2] + int(3.9) => float32 0.375; uint8 10
         m[(1, 2)], m[[1, 0]], m[(1, 0),].shape[:1] + (7,) => int64 6; int64 (2, 3) 4 5 6 1 2 3; int64 2; int64 7
         [1, 2.5], [], reduce(lambda a, b: a * b, [2, 3], 1) => float64 (2,) 1.0 2.5; float64 (0,); int64 6
         a = m[0]; a += 1; a **= 2; a.astype('f4') => float32 (3,) 4.0 9.0 16.0
         len(arange(-2**63, 2**62, 2**61)), m[None][0, :, [2, 0]] => int64 6; int64 (2, 2) 3 6 1 4",
    );
    assert!(
        isofold_graph::Program::parse_with(
            "sum(lambda) * lambda, loop(1, lambda i, s: s, lambda)",
            &["lambda"]
        )
        .unwrap()
        .uses(0)
    );
}

#[test]
fn promotion_is_numpy_2s() {
    check(
        "x[0] * 2.5, x[0] * t, x[0] * k, x[0] * float64(t) => float32 3.75; float32 0.75; float32 3.0; float64 0.75
         u + 100, u[0] * 1.5, u[0] / 1000 => uint8 (3,) 44 200 107; float64 300.0; float64 0.2
         x[0] + i[0], x[0] + u[0], u[0] + int8(1) => float64 3.5; float32 201.5; int16 201
         sqrt(u[1]), sqrt(4), x[0] * (k + 1) / 2 => float32 10.0; float64 2.0; float32 2.25
         hypot(int8(3), uint16(4)), hypot(u[2], 24) => float32 5.0; float32 25.0
         u > 300, u != -1 => bool (3,) false false false; bool (3,) true true true
         uint64(2**63) > int64(2**63 - 1), int64(-1) < uint64(0), uint64(2**64 - 1) == -1 => bool true; bool true; bool false
         (u > 9) + (u > 150), clip(u, -5, 300) => bool (3,) true true false; uint8 (3,) 200 100 7",
    );
}

#[test]
fn what_c_leaves_open_has_one_meaning() {
    check(
        "i // 2, i % 3, i // -2, i % -3 => int32 (3,) 1 -1 0; int32 (3,) 2 2 0; int32 (3,) -1 0 0; int32 (3,) -1 -1 0
         i // 0, i % 0, i << 32, i >> 99 => int32 (3,) 0 0 0; int32 (3,) 0 0 0; int32 (3,) 0 0 0; int32 (3,) 0 -1 0
         x % 2, x // -2 => float32 (4,) 1.5 0.0 0.25 0.0; float32 (4,) -1.0 1.0 -1.0 -2.0
         1.0 // 0.1, 1.0 % -inf, x[0] // 0 => float64 9.0; float64 -inf; float32 inf
         uint8(y * 100), int8(x) => uint8 (4,) 100 0 255 0; int8 (4,) 1 -2 0 4
         minimum(0.0, -0.0), maximum(y, 2), fmax(y, 2) => float64 -0.0; float64 (4,) 2.0 nan 3.0 2.0; float64 (4,) 2.0 2.0 3.0 2.0
         view(-y[1], uint64) == 0x7FF8 << 48, signbit(-y[1]), copysign(2, -0.0) => bool true; bool false; float64 -2.0
         x**2, x[1]**-2, x[3]**0.5, i**k => float32 (4,) 2.25 4.0 0.0625 16.0; float32 0.25; float32 2.0; int32 (3,) 4 1 0
         round(2.5), round(1.255, 1), round(u, -1), sign(y) => float64 2.0; float64 1.3; uint8 (3,) 200 100 10; float64 (4,) 1.0 nan 1.0 -1.0
         fma(0.1, 10, -1), 0.1 * 10 - 1, bitwise_count(i) => float64 5.551115123125783e-17; float64 0.0; uint8 (3,) 1 1 0",
    );
}

#[test]
fn views_and_gathers() {
    check(
        "m.T, m[::-1, 1:], m[1] => int64 (3, 2) 1 4 2 5 3 6; int64 (2, 2) 5 6 2 3; int64 (3,) 4 5 6
         m.T.reshape(2, -1), m.reshape(3, 2)[:, 1], m.T.ravel()[1::2] => int64 (2, 3) 1 4 2 5 3 6; int64 (3,) 2 4 6; int64 (3,) 4 5 6
         m[..., None, -1], x[9:], x[::-9], x[-9:1] => int64 (2, 1) 3 6; float32 (0,); float32 (1,) 4.0; float32 (1,) 1.5
         take(x, i), take(m, i, axis=1), m[[0, 1, 1], i] => float32 (3,) 0.25 4.0 1.5; int64 (2, 3) 3 3 1 6 6 4; int64 (3,) 3 6 4
         take(x * 2, u, mode='wrap'), take(x, i * 9, mode='clip') => float32 (3,) 3.0 3.0 8.0; float32 (3,) 4.0 1.5 1.5
         where(u < 4, take(x, u), 0), x[argmin(x)], m[k - 1, k] => float32 (3,) 0.0 0.0 0.0; float32 -2.0; int64 6
         where(False, sum(take(x, u)), 1), take(x, u - 4)[2] => float32 1.0; float32 4.0
         position(m, 0), diff(m, axis=0), m.shape, len(m) => int64 (2, 3) 0 0 0 1 1 1; int64 (1, 3) 3 3 3; int64 2; int64 3; int64 2
         arange(5, 0, -2), arange(0, 1, 0.5), linspace(0, 1, 3) => int64 (3,) 5 3 1; float64 (2,) 0.0 0.5; float64 (3,) 0.0 0.5 1.0
         random(1, dtype=uint64) == 0xE169C58D6627E8D5, random(1, 0)[0] < 1 => bool (1,) true; bool true",
    );
}

#[test]
fn reductions() {
    check(
        "sum(m, 0), m.prod(axis=-1, keepdims=True), sum(u) => int64 (3,) 5 7 9; int64 (2, 1) 6 120; uint64 307
         max(y), nanmax(y), argmax(y), nanargmin(y), nansum(y) => float64 nan; float64 3.0; int64 1; int64 3; float64 3.0
         mean(m), var(m, axis=0), std(i[::2], ddof=1)**2 > 1.99 => float64 3.5; float64 (3,) 2.25 2.25 2.25; bool true
         nanmean(y), nanvar(y, ddof=1), nanmin(y[1:2]), mean(x, where=x > 1) => float64 1.0; float64 4.0; float64 nan; float32 2.75
         sum(x[:0]), prod(x[:0]), mean(x[:0]), all(x[:0]), max(x[:0], initial=7) => float32 0.0; float32 1.0; float32 nan; bool true; float32 7.0
         sum(m[:, :0], axis=1), argmax(m[:0], axis=1), sum(m, initial=100) => int64 (2,) 0 0; int64 (0,); int64 121
         fsum([1e100, 1, -1e100]), fsum([-0.0]), sum([-0.0, -0.0]) => float64 1.0; float64 0.0; float64 -0.0
         m @ m.T, dot(m, i), dot(i, m.T), dot(u, u) => int64 (2, 2) 14 32 32 77; int64 (2,) 0 3; int64 (2,) 0 3; uint8 129
         norm(x, 1), norm(x, inf), count_nonzero(i), any(i < -1), ptp(u) => float32 7.75; float32 4.0; int64 2; bool false; uint8 193
         var(1700000000000000000 + arange(10)), std(float32([-1, 1]) * 2**100, dtype=float64) == 2.0**100 => float64 8.25; bool true
         m - mean(m, axis=1, keepdims=True) => float64 (2, 3) -1.0 0.0 1.0 -1.0 0.0 1.0
         var(float32(1e6 + arange(10000) % 2)), mean(float32(1e6 + arange(10000) % 2)) => float32 0.25; float32 1000000.5",
    );
}

#[test]
fn counting() {
    check(
        "bincount(m % 4), bincount(i + 1, u, 5) => int64 (4,) 1 2 2 1; int64 (5,) 100 7 0 200 0
         scatter_add(i, [1, 10, 100], 3), bincount(i[:0]) => int64 (3,) 100 0 11; int64 (0,)
         histogram(x, 2) => int64 (2,) 2 2; float32 (3,) -2.0 1.0 4.0
         histogram(y, 2, (1, 3))[0], histogram(m, [1, 2, 6])[0] => int64 (2,) 1 1; int64 (2,) 1 5
         histogram(float32([.1, .3]), 2, (0, float64(.3)))[0], histogram(m, [1, 2, 6], density=True)[0] => int64 (2,) 1 0; float64 (2,) 0.16666666666666666 0.20833333333333334
         n, edges = histogram(arange(11) / 10, 10, (0, 1)); n => int64 (10,) 1 1 2 0 1 2 1 0 1 2
         searchsorted([1, 3, 3], y), searchsorted([1, 3, 3], y, 'right') => int64 (4,) 0 3 1 0; int64 (4,) 1 3 3 0",
    );
}

#[test]
fn reducers_and_loops() {
    check(
        "reduce(lambda a, b: a ^ b, m, 0, axis=1), reduce(lambda a, b: a + b, x[:0], 9) => int64 (2,) 0 7; float32 9.0
         reduce(lambda a, b: (minimum(a[0], b[0]), a[1] + b[1]), (x, 1), (inf, 0)) => float32 -2.0; int64 4
         reduce(lambda a, b: where(x[a] > x[b], a, b), position(x), 0) => int64 3
         loop(3, lambda n, s: s + x * n, 0) => float32 (4,) 4.5 -6.0 0.75 12.0
         loop(99, lambda n, v, c: (v // 2, c + 1), (u, 0), lambda n, v, c: v > 0)[1] => int64 (3,) 8 7 3
         loop(len(x), lambda n, s: s + x[n], 0), loop(0, lambda n, s: s + x[n + 9], 1) => float32 3.75; float32 1.0
         loop(k, lambda a, s: loop(3, lambda b, r: r + m[a, b], s), 0) => int64 21
         p = loop(2, lambda n, p: i[p], i); p, i[p] => int32 (3,) 2 2 0; int32 (3,) 0 0 2",
    );
}
