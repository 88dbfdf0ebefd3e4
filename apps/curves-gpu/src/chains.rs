//! A modulus goes in; its arithmetic as PTX comes out, in chains of carries.
//!
//! The assembler fuses a `mad.lo.cc` and the `madc.hi.cc` after it into one instruction, if the two words that they
//! add to stay a pair. So a total is kept as the sum of two numbers: one in pairs that start at even places, and one in
//! pairs that start at odd places. A row of products makes one chain of carries through each.

use std::fmt::Write;

/// The instructions of one function. Operands are `%0` and so on, the result's limbs first; `t0` and so on; or numbers.
#[derive(Default)]
struct Code {
    text: String,
    temporaries: usize,
}

impl Code {
    /// Appends an instruction, and gives the new register that has its result.
    fn emit(&mut self, operation: &str, operands: &[&str]) -> String {
        let result = format!("t{}", self.temporaries);
        self.temporaries += 1;
        let _ = writeln!(self.text, "{operation} {result}, {};", operands.join(", "));
        result
    }

    /// `add` or `sub`, limb by limb.
    fn ripple(&mut self, operation: &str, a: &[String], b: &[String]) -> Vec<String> {
        let name = |i| format!("{operation}{}.cc.u32", if i > 0 { "c" } else { "" });
        a.iter().zip(b).enumerate().map(|(i, (a, b))| self.emit(&name(i), &[a, b])).collect()
    }

    fn finish(mut self, results: &[String]) -> Code {
        for (i, result) in results.iter().enumerate() {
            let _ = writeln!(self.text, "mov.u32 %{i}, {result};");
        }
        self
    }
}

/// Montgomery's product, with a round of reduction after each round of rows.
struct Product<'a> {
    code: Code,
    p: &'a [u32],
    /// By the parity of their pairs' places.
    totals: [Vec<String>; 2],
}

impl Product<'_> {
    /// Adds `factor` times every second one of `limbs`, from `place` upward. Nothing carries past `top`.
    fn chain(&mut self, mut place: usize, factor: &str, limbs: &[String], mut carry: bool, top: usize) {
        let total = &mut self.totals[place % 2];
        for limb in limbs.iter().step_by(2) {
            for half in ["lo", "hi"] {
                let operation = format!("mad{}.{half}.cc.u32", if carry { "c" } else { "" });
                total[place] = self.code.emit(&operation, &[factor, limb, &total[place]]);
                (place, carry) = (place + 1, true);
            }
        }
        if carry && place <= top {
            total[place] = self.code.emit("addc.u32", &[&total[place], "0"]);
        }
    }

    /// `rows(round)` gives the place, factor and limbs of each row of that round.
    fn run(
        code: Code,
        p: &[u32],
        mut rows: impl FnMut(&mut Code, usize) -> Vec<(usize, String, Vec<String>)>,
    ) -> Code {
        let n = p.len();
        let mut product = Product { code, p, totals: [0, 1].map(|_| vec!["0".into(); 2 * n]) };
        for round in 0..n {
            for (place, factor, limbs) in rows(&mut product.code, round) {
                product.chain(place + 1, &factor, &limbs[1..], false, round + n);
                product.chain(place, &factor, &limbs, false, round + n);
            }
            product.clear(round);
        }
        let [even, odd] = &product.totals;
        let result = product.code.ripple("add", &even[n..], &odd[n..]);
        product.code.finish(&result)
    }

    /// Adds the multiple of p that makes the word at `place` 0.
    fn clear(&mut self, place: usize) {
        let [own, other] = [place, place + 1].map(|parity| self.totals[parity % 2][place].as_str());
        let low = self.code.emit("add.cc.u32", &[own, other]);
        let clearing = self.code.emit("mul.lo.u32", &[&low, "minus_inverse"]);
        self.totals[place % 2][place] = low;
        let p: Vec<String> = self.p.iter().map(u32::to_string).collect();
        self.chain(place + 1, &clearing, &p[1..], true, place + p.len());
        self.chain(place, &clearing, &p, false, place + p.len());
    }
}

/// The limbs of each of `COUNT` arguments, after so many results.
fn arguments<const COUNT: usize>(results: usize, n: usize) -> [Vec<String>; COUNT] {
    std::array::from_fn(|argument| (0..n).map(|i| format!("%{}", results + argument * n + i)).collect())
}

/// The sum of the products of the arguments in pairs, over R.
fn products<const COUNT: usize>(p: &[u32]) -> Code {
    let factors = arguments::<COUNT>(p.len(), p.len());
    Product::run(Code::default(), p, |_, i| {
        factors.chunks(2).map(|pair| (i, pair[1][i].clone(), pair[0].clone())).collect()
    })
}

/// Row i is limb i, times itself and twice the limbs above it.
fn square(p: &[u32]) -> Code {
    let ([a], mut code) = (arguments(p.len(), p.len()), Code::default());
    let twice: Vec<_> =
        a.windows(2).map(|pair| code.emit("shf.l.wrap.b32", &[&pair[0], &pair[1], "1"])).collect();
    Product::run(code, p, |code, i| {
        let next = a.get(i + 1).map(|limb| code.emit("shl.b32", &[limb, "1"]));
        let limbs = [a[i].clone()].into_iter().chain(next).chain(twice.iter().skip(i + 1).cloned());
        vec![(2 * i, a[i].clone(), limbs.collect())]
    })
}

fn sum(n: usize) -> Code {
    let ([a, b], mut code) = (arguments(n, n), Code::default());
    let result = code.ripple("add", &a, &b);
    code.finish(&result)
}

/// It has one more result: the borrow, as a mask.
fn difference(n: usize) -> Code {
    let ([a, b], mut code) = (arguments(n + 1, n), Code::default());
    let mut result = code.ripple("sub", &a, &b);
    result.push(code.emit("subc.u32", &["0", "0"]));
    code.finish(&result)
}

/// The functions of `c/words.h`, for CUDA. Each is one `asm` statement, since no flag survives between two.
pub(crate) fn functions(p: &[u32]) -> String {
    let limbs = |access: &str, name: &str| -> Vec<String> {
        (0..p.len()).map(|i| format!("\"{access}\"({name}.limb[{i}])")).collect()
    };
    let function = |name: &str, inputs: &[&str], borrows: bool, code: Code| {
        let mut parameters: Vec<_> = inputs.iter().map(|input| format!("fp {input}")).collect();
        let mut outputs = limbs("=r", "out");
        if borrows {
            parameters.push("u32* borrowed".into());
            outputs.push("\"=r\"(*borrowed)".into());
        }
        let mut operands: Vec<_> = inputs.iter().flat_map(|input| limbs("r", input)).collect();
        let opening = format!(
            "{{ .reg .u32 minus_inverse, t<{}>;\nmov.u32 minus_inverse, %{};\n",
            code.temporaries,
            outputs.len() + operands.len()
        );
        operands.push("\"r\"(unknown_minus_inverse)".into());
        let body: String =
            (opening + &code.text + "}").lines().map(|line| format!("    \"{line}\\n\"\n")).collect();
        let [parameters, outputs, operands] = [parameters, outputs, operands].map(|list| list.join(", "));
        format!(
            "INLINE fp words_{name}({parameters}) {{\n  fp out;\n  asm({body}    : {outputs} : {operands});\n  return out;\n}}\n"
        )
    };
    [
        // Where the assembler can see that this is -1, it folds the sign into the products, and then does not fuse them.
        "__constant__ u32 unknown_minus_inverse = MINUS_INVERSE;\n".into(),
        function("add", &["a", "b"], false, sum(p.len())),
        function("sub", &["a", "b"], true, difference(p.len())),
        function("product", &["a", "b"], false, products::<2>(p)),
        function("square", &["a"], false, square(p)),
        function("dot", &["a", "b", "c", "d"], false, products::<4>(p)),
    ]
    .concat()
}

#[cfg(test)]
mod tests;
