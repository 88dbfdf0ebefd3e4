//! FUNCTIONS: lines of `funN = expression` go in; a tree for each comes out.

use super::line::{Line, is_blank, numbered, quoted, suggestion};
use super::{Functions, Operand};
use crate::{Error, Result};

/// These two bound the depth of every recursion over a tree.
const MAX_TOKENS: usize = 1000;
const MAX_NESTING: usize = 50;

#[derive(Clone, Debug)]
pub(super) enum Node {
    Number(f64),
    Parameter(usize),
    /// Known once a RUN block and its data are.
    Unbound(Unbound),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unbound {
    Map(usize),
    GammaMu,
    Field,
    Energy,
    Temperature(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unary {
    Negate,
    Cos,
    Sin,
    Tan,
    Cosh,
    Sinh,
    Tanh,
    Acos,
    Asin,
    Atan,
    Acosh,
    Asinh,
    Atanh,
    Exp,
    Log,
    Ln,
    Sqrt,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

const CALLS: [(&str, Unary); 16] = [
    ("cos", Unary::Cos),
    ("sin", Unary::Sin),
    ("tan", Unary::Tan),
    ("cosh", Unary::Cosh),
    ("sinh", Unary::Sinh),
    ("tanh", Unary::Tanh),
    ("acos", Unary::Acos),
    ("asin", Unary::Asin),
    ("atan", Unary::Atan),
    ("acosh", Unary::Acosh),
    ("asinh", Unary::Asinh),
    ("atanh", Unary::Atanh),
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("ln", Unary::Ln),
    ("sqrt", Unary::Sqrt),
];

impl Node {
    /// Calls `visit` with each parameter and map entry, and whether only sums and signs lie above it.
    pub fn operands(&self, is_term: bool, visit: &mut impl FnMut(Operand, bool)) {
        match self {
            Node::Parameter(index) => visit(Operand::Parameter(*index), is_term),
            Node::Unbound(Unbound::Map(index)) => visit(Operand::Map(*index), is_term),
            Node::Number(_) | Node::Unbound(_) => {}
            Node::Unary(op, x) => x.operands(is_term && matches!(op, Unary::Negate), visit),
            Node::Binary(op, pair) => {
                for x in pair.iter() {
                    x.operands(is_term && matches!(op, Binary::Add | Binary::Subtract), visit);
                }
            }
        }
    }
}

pub(super) fn parse(block: &[Line], parameters: usize) -> Result<Functions> {
    let mut functions = Functions::new();
    for &line in block.iter().skip(1) {
        let code = line.text.split('#').next().unwrap_or_default();
        let definition =
            code.split_once('=').and_then(|(name, rest)| Some((numbered(name.trim(), "fun")?, rest)));
        let Some((number, rest)) = definition else {
            return Err(line.unknown("the start of `funN = expression`", []));
        };
        let mut parser = Parser { line, parameters, token: "", rest, tokens: 0, nesting: 0 };
        parser.advance()?;
        let node = parser.sum()?;
        parser.expect("", "an operator")?;
        if let Some(other) = functions.insert(line.index("fun", number)?, line.given(node)) {
            return Err(line.error(format!("fun{number} is defined already, in line {}", other.line)));
        }
    }
    Ok(functions)
}

/// The length of the number, name or single character with which `text` starts.
fn token_length(text: &str) -> usize {
    let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let mut previous = ' ';
    let end = text.find(|c: char| {
        let is_exponents_sign = is_number && matches!((previous, c), ('e' | 'E', '+' | '-'));
        previous = c;
        !(c.is_alphanumeric() || matches!(c, '_' | '.') || is_exponents_sign)
    });
    end.unwrap_or(text.len()).max(text.chars().next().map_or(0, char::len_utf8))
}

struct Parser<'a> {
    line: Line<'a>,
    parameters: usize,
    /// The next token, which is empty at the end.
    token: &'a str,
    rest: &'a str,
    tokens: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    /// Takes the next token.
    fn advance(&mut self) -> Result<&'a str> {
        let (taken, text) = (self.token, self.rest.trim_start_matches(is_blank));
        (self.token, self.rest) = text.split_at(token_length(text));
        self.tokens += usize::from(!self.token.is_empty());
        if self.tokens > MAX_TOKENS {
            return Err(self
                .line
                .error(format!("a function may have at most {MAX_TOKENS} names, numbers and signs")));
        }
        Ok(taken)
    }

    fn expect(&mut self, token: &str, what: &str) -> Result<()> {
        if self.token == token { self.advance().map(drop) } else { Err(self.unexpected(what)) }
    }

    fn unexpected(&self, what: &str) -> Error {
        let hint = match self.token {
            "" => return self.line.error(format!("the line ends where {what} should follow")),
            "^" | "*" => "; a power is written pow(x, y)",
            "," => "; a number has a decimal point, not a comma",
            _ => "",
        };
        self.line.error(format!("{} stands where {what} should{hint}", quoted(self.token)))
    }

    fn sum(&mut self) -> Result<Node> {
        self.chain([("+", Binary::Add), ("-", Binary::Subtract)], Parser::product)
    }

    fn product(&mut self) -> Result<Node> {
        self.chain([("*", Binary::Multiply), ("/", Binary::Divide)], Parser::factor)
    }

    fn chain(
        &mut self,
        operators: [(&str, Binary); 2],
        operand: fn(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        let mut left = operand(self)?;
        while let Some(&(_, op)) = operators.iter().find(|(sign, _)| *sign == self.token) {
            self.advance()?;
            left = Node::Binary(op, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Node> {
        if !self.token.starts_with(|c: char| c.is_alphanumeric() || "+-(.".contains(c)) {
            return Err(self.unexpected("a value"));
        }
        if self.nesting > MAX_NESTING {
            return Err(self.line.error(format!("brackets and signs may nest at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let node = match self.advance()? {
            "+" => self.factor()?,
            "-" => Node::Unary(Unary::Negate, Box::new(self.factor()?)),
            "(" => self.until(")")?,
            word if word.starts_with(char::is_alphabetic) => self.named(word)?,
            word => Node::Number(self.line.real(word)?),
        };
        self.nesting -= 1;
        Ok(node)
    }

    /// An expression, and the token that ends it.
    fn until(&mut self, end: &str) -> Result<Node> {
        let node = self.sum()?;
        self.expect(end, &quoted(end))?;
        Ok(node)
    }

    fn named(&mut self, word: &str) -> Result<Node> {
        let name = word.to_ascii_lowercase();
        if let Some(&(_, op)) = CALLS.iter().find(|(known, _)| *known == name) {
            self.expect("(", "`(`")?;
            return Ok(Node::Unary(op, Box::new(self.until(")")?)));
        }
        if let Some(number) = numbered(word, "par") {
            return self.line.parameter(number, self.parameters).map(Node::Parameter);
        }
        if let Some(number) = numbered(word, "map") {
            return Ok(Node::Unbound(Unbound::Map(self.line.index("map", number)?)));
        }
        if let Some(number) = numbered(word, "t") {
            return Ok(Node::Unbound(Unbound::Temperature(number)));
        }
        let hint = match name.as_str() {
            "pi" => return Ok(Node::Number(std::f64::consts::PI)),
            "gamma_mu" => return Ok(Node::Unbound(Unbound::GammaMu)),
            "b" => return Ok(Node::Unbound(Unbound::Field)),
            "en" => return Ok(Node::Unbound(Unbound::Energy)),
            "pow" => {
                self.expect("(", "`(`")?;
                return Ok(Node::Binary(Binary::Power, Box::new([self.until(",")?, self.until(")")?])));
            }
            "t" => ": a function cannot depend on the time, and the temperatures are T0 and T1".into(),
            _ if numbered(word, "fun").is_some() => ": one function cannot call another".into(),
            _ => suggestion(word, CALLS.iter().map(|(name, _)| *name).chain(["pow", "pi", "gamma_mu"])),
        };
        Err(self.line.error(format!("{} is not known in FUNCTIONS{hint}", quoted(word))))
    }
}
