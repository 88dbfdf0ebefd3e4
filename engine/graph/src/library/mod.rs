//! The functions that a kernel may call, with NumPy's names and meanings.
//!
//! Each has a rule, which checks and promotes its arguments and spells the result in the typed graph.

mod arithmetic;
mod calculus;
mod call;
mod comparison;
mod control;
mod counting;
mod creation;
mod floats;
mod halves;
mod indexing;
mod integers;
mod neighbours;
mod products;
mod python;
mod reductions;
mod shapes;
mod state;
mod statistics;
mod typer;
mod value;

pub use halves::Half;
pub(crate) use state::{Form, bordered};
pub(crate) use typer::Typer;

use crate::error::{Error, Outcome, suggestion};
use call::Call;
use foldhash::HashMap;
use isofold_types::DType;
use std::fmt;
use std::sync::LazyLock;
use value::Val;

type Rule = dyn for<'g> Fn(&Call<'_, 'g>) -> Outcome<Val<'g>> + Send + Sync;

pub(crate) struct Builtin {
    /// The main name, then the others. An operator's is its symbol, and a hidden function's starts with `#`.
    names: Vec<&'static str>,
    pub parameters: Vec<&'static str>,
    /// How many of the first parameters must be given.
    pub required: usize,
    /// How many of the first parameters may be given without their names.
    pub positional: usize,
    /// Whether the last of those takes any further arguments, as a tuple.
    pub gathers_rest: bool,
    rule: Box<Rule>,
}

impl Builtin {
    pub fn name(&self) -> &'static str {
        self.names[0].trim_start_matches('#')
    }

    fn is_operator(&self) -> bool {
        !self.name().starts_with(char::is_alphabetic)
    }

    /// Whether it keeps plain numbers plain, as Python's own operators and casts do and NumPy's functions do not.
    fn keeps_plain(&self) -> bool {
        self.is_operator() || matches!(self.name(), "int" | "float")
    }

    pub fn usage(&self) -> String {
        let marked =
            |(i, name): (usize, &&str)| format!("{name}{}", if i < self.required { "" } else { "=" });
        format!(
            "{}({})",
            self.name(),
            self.parameters.iter().enumerate().map(marked).collect::<Vec<_>>().join(", ")
        )
    }
}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Default)]
struct Table {
    builtins: Vec<Builtin>,
    numbers: HashMap<&'static str, usize>,
}

impl Table {
    /// Both lists are separated by blanks. `x?` is optional, `x...` gathers the rest, and those after `*` need
    /// their names. An operator's symbol among the names gets an entry of its own.
    fn add<R>(&mut self, names: &'static str, parameters: &'static str, rule: R)
    where
        R: for<'g> Fn(&Call<'_, 'g>) -> Outcome<Val<'g>> + Clone + Send + Sync + 'static,
    {
        let marked: Vec<&str> = parameters.split_whitespace().filter(|&word| word != "*").collect();
        let is_word = |name: &&str| name.trim_start_matches('#').starts_with(char::is_alphabetic);
        let (words, symbols): (Vec<&str>, Vec<&str>) = names.split(' ').partition(is_word);
        for names in [words, symbols].into_iter().filter(|names| !names.is_empty()) {
            self.numbers.extend(names.iter().map(|&name| (name, self.builtins.len())));
            self.builtins.push(Builtin {
                names,
                parameters: marked.iter().map(|word| word.trim_end_matches(['?', '.'])).collect(),
                required: marked.iter().take_while(|word| !word.contains('?')).count(),
                positional: parameters.split_whitespace().take_while(|&word| word != "*").count(),
                gathers_rest: parameters.contains("..."),
                rule: Box::new(rule.clone()),
            });
        }
    }
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    let chapters = [
        arithmetic::define,
        calculus::define,
        comparison::define,
        control::define,
        counting::define,
        creation::define,
        floats::define,
        indexing::define,
        integers::define,
        neighbours::define,
        products::define,
        reductions::define,
        shapes::define,
        statistics::define,
    ];
    chapters.iter().for_each(|define| define(&mut table));
    table
});

pub(crate) fn find(name: &str) -> Outcome<&'static Builtin> {
    let unknown = || {
        let hint = match name {
            "ln" => "; the natural logarithm is `log`".into(),
            "roll" | "shift" => "; in `iterate`, write u[-1] with the boundary `wrap`".into(),
            "average" => "; write sum(x * w) / sum(w)".into(),
            "median" | "percentile" | "quantile" | "sort" | "argsort" | "unique" | "cumsum" | "cumprod" => {
                "; a kernel maps and reduces, and neither sorts nor scans".into()
            }
            _ => suggestion(name, function_names()),
        };
        Error::new(format!("unknown function `{name}`{hint}"))
    };
    TABLE.numbers.get(name).map(|&number| &TABLE.builtins[number]).ok_or_else(unknown)
}

/// Every name by which text can call a function.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    let names = TABLE.builtins.iter().flat_map(|builtin| builtin.names.iter().copied());
    names.filter(|name| name.starts_with(char::is_alphabetic))
}

/// The type with this name in NumPy or Python.
pub(crate) fn dtype_named(name: &str) -> Option<DType> {
    match name {
        "float" => Some(DType::F64),
        "int" => Some(DType::I64),
        _ => DType::from_name(name),
    }
}

/// The type with this name, or with a short code of NumPy's such as `f4`.
fn dtype_in_quotes(text: &str) -> Option<DType> {
    let code = |dtype: &DType| format!("{}{}", &dtype.name()[..1], dtype.size()) == text;
    dtype_named(text).or_else(|| DType::ALL.into_iter().find(code))
}
