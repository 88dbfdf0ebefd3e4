//! Reads the text of a kernel: statements and expressions with Python's grammar and precedence.

mod names;
mod statements;
mod step;

pub(crate) use step::parse_step;

use super::lexer::{Token, tokens};
use super::{Literal, MAX_NESTING, MAX_TEXT, Program, Syntax};
use crate::error::{Error, Outcome, Span, refuse};
use crate::library;
use foldhash::HashMap;
use isofold_types::Scalar;
use names::constant;

const COMPARISON: u8 = 4;
const SIGN: u8 = 11;
const KEYWORDS: [&str; 9] = ["and", "or", "not", "if", "else", "lambda", "None", "True", "False"];
const ATTRIBUTES: [&str; 5] = ["T", "shape", "size", "ndim", "dtype"];

pub(super) fn parse(text: &str, names: Option<&[&str]>) -> Outcome<Program> {
    let mut parser = Parser::new(text, names)?;
    parser.statements().map_err(|error| error.quoting(text))?;
    Ok(parser.program)
}

fn check_length(text: &str) -> Outcome<()> {
    if text.len() > MAX_TEXT {
        refuse!("the expression has {} bytes; the limit is {MAX_TEXT}", text.len());
    }
    Ok(())
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Span)>,
    at: usize,
    depth: usize,
    program: Program,
    /// The node that each assigned name or lambda's parameter stands for.
    scope: HashMap<&'a str, usize>,
    /// What parameters and `:=` have put out of scope, to come back at the end of a lambda.
    hidden: Vec<(&'a str, Option<usize>)>,
    arguments: HashMap<&'a str, usize>,
    /// Whether an unknown name becomes a new argument.
    open: bool,
    reading: Reading,
    /// Whether a call of `random` has taken the default seed.
    has_drawn: bool,
}

/// What the text is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Kernel,
    Step,
    Test,
}

/// The precedence of a binary operator, and the function that it calls.
fn infix<'a>(token: Token<'a>) -> Option<(u8, &'a str)> {
    Some(match token {
        Token::Name("or") => (1, "logical_or"),
        Token::Name("and") => (2, "logical_and"),
        Token::Symbol(symbol @ ("<" | "<=" | ">" | ">=" | "==" | "!=")) => (COMPARISON, symbol),
        Token::Symbol("|") => (5, "|"),
        Token::Symbol("^") => (6, "^"),
        Token::Symbol("&") => (7, "&"),
        Token::Symbol(symbol @ ("<<" | ">>")) => (8, symbol),
        Token::Symbol(symbol @ ("+" | "-")) => (9, symbol),
        Token::Symbol(symbol @ ("*" | "/" | "//" | "%" | "@")) => (10, symbol),
        Token::Symbol("**") => (12, "**"),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, names: Option<&[&'a str]>) -> Outcome<Self> {
        check_length(text)?;
        let given = names.unwrap_or_default();
        let arguments: HashMap<&str, usize> =
            given.iter().enumerate().map(|(number, &name)| (name, number)).collect();
        if let Some((_, name)) = given.iter().enumerate().find(|&(number, name)| arguments[name] != number) {
            refuse!("two arguments have the name `{name}`");
        }
        let (open, names) = (names.is_none(), given.iter().map(|&name| name.into()).collect());
        let program = Program { names, text: text.into(), ..Program::default() };
        let (tokens, scope) = (tokens(text).map_err(|error| error.quoting(text))?, HashMap::default());
        let (hidden, reading) = (Vec::new(), Reading::Kernel);
        Ok(Parser {
            tokens,
            at: 0,
            depth: 0,
            program,
            scope,
            hidden,
            arguments,
            open,
            reading,
            has_drawn: false,
        })
    }

    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.at + ahead).map_or(Token::End, |token| token.0)
    }

    fn here(&self) -> Span {
        self.tokens[self.at].1
    }

    fn next(&mut self) -> Span {
        self.at += 1;
        self.tokens[self.at - 1].1
    }

    /// From `start` to the last token read.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at - 1].1)
    }

    fn sees(&self, word: &str) -> bool {
        matches!(self.peek(0), Token::Symbol(seen) | Token::Name(seen) if seen == word)
    }

    fn takes(&mut self, word: &str) -> bool {
        let seen = self.sees(word);
        self.at += usize::from(seen);
        seen
    }

    fn expected(&self, what: &str) -> Error {
        let found = match (self.peek(0), &self.program.text[self.here().start..self.here().end]) {
            (Token::End, _) => "the expression ends".into(),
            (_, "\n" | "\r") => "the line ends".into(),
            (_, text) => format!("found `{}`", text.chars().take(40).collect::<String>()),
        };
        Error::new(format!("expected {what}, but {found}")).at(self.here())
    }

    fn expect(&mut self, word: &str) -> Outcome<()> {
        if self.takes(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn name(&mut self) -> Outcome<&'a str> {
        let Token::Name(name) = self.peek(0) else { return Err(self.expected("a name")) };
        if KEYWORDS.contains(&name) {
            return Err(self.expected("a name"));
        }
        self.next();
        Ok(name)
    }

    fn call(&mut self, name: &str, arguments: &[usize], span: Span) -> Outcome<usize> {
        self.program.call(name, arguments, &[], span).map_err(|error| error.at(span))
    }

    fn literal(&mut self, literal: Literal, span: Span) -> usize {
        self.program.push(Syntax::Literal(literal), span)
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Outcome<usize>) -> Outcome<usize> {
        if self.depth > MAX_NESTING {
            let message = format!(
                "the expression nests more than {MAX_NESTING} deep; name its parts, as in `d = a - b; ...`"
            );
            return Err(Error::new(message).at(self.here()));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn expression(&mut self) -> Outcome<usize> {
        self.nested(|parser| {
            if parser.sees("lambda") && !parser.sees_argument_named_lambda() {
                return parser.lambda();
            } else if parser.peek(1) == Token::Symbol(":=") {
                return parser.naming();
            }
            let yes = parser.operation(0)?;
            let span = parser.here();
            if !parser.takes("if") {
                return Ok(yes);
            }
            let condition = parser.operation(0)?;
            parser.expect("else")?;
            let no = parser.expression()?;
            parser.call("where", &[condition, yes, no], span)
        })
    }

    /// Physics has many a column of that name.
    fn sees_argument_named_lambda(&self) -> bool {
        self.sees("lambda")
            && self.arguments.contains_key("lambda")
            && !matches!(self.peek(1), Token::Name(name) if !KEYWORDS.contains(&name))
    }

    fn lambda(&mut self) -> Outcome<usize> {
        let span = self.next();
        let mut names = Vec::new();
        while names.is_empty() || self.takes(",") {
            names.push(self.name()?);
        }
        self.expect(":")?;
        let lambda = self.program.open_lambda(names.len(), span);
        let outside = self.hidden.len();
        names.iter().zip(lambda + 1..).for_each(|(name, node)| self.bind(name, node));
        let result = self.expression()?;
        for (name, outer) in self.hidden.drain(outside..).rev() {
            self.scope.remove(name);
            self.scope.extend(outer.map(|node| (name, node)));
        }
        self.program.close_lambda(lambda, names.len(), result);
        Ok(lambda)
    }

    /// `name := value`. The name lasts to the end of the lambda that it is in, or else of the text.
    fn naming(&mut self) -> Outcome<usize> {
        let (span, name) = (self.here(), self.name()?);
        if self.arguments.contains_key(name) {
            return Err(Error::new(format!("`:=` gives a new name, and `{name}` is an argument")).at(span));
        }
        self.next();
        let value = self.expression()?;
        self.bind(name, value);
        Ok(value)
    }

    fn bind(&mut self, name: &'a str, node: usize) {
        self.hidden.push((name, self.scope.insert(name, node)));
    }

    /// Operators that bind more tightly than `floor`.
    fn operation(&mut self, floor: u8) -> Outcome<usize> {
        let prefix = match self.peek(0) {
            Token::Symbol("-") => Some((SIGN, "#-")),
            Token::Symbol("+") => Some((SIGN, "#+")),
            Token::Symbol("~") => Some((SIGN, "~")),
            Token::Name("not") => Some((COMPARISON - 1, "logical_not")),
            _ => None,
        };
        let mut left = match prefix {
            Some((level, function)) => {
                let span = self.next();
                let operand = self.nested(|parser| parser.operation(level))?;
                self.call(function, &[operand], span)?
            }
            None => self.postfix()?,
        };
        let mut compared = false;
        while let Some((level, function)) = infix(self.peek(0)).filter(|&(level, _)| level > floor) {
            let span = self.next();
            if compared && level == COMPARISON {
                return Err(Error::new(
                    "comparisons do not chain; put each in brackets, as in (a < x) & (x < b)",
                )
                .at(span));
            }
            compared = level == COMPARISON;
            let right = match function {
                "**" => self.nested(|parser| parser.operation(SIGN))?,
                _ => self.operation(level)?,
            };
            left = self.call(function, &[left, right], span)?;
        }
        Ok(left)
    }

    fn postfix(&mut self) -> Outcome<usize> {
        let mut value = self.atom()?;
        loop {
            let start = self.here();
            if self.takes("[") {
                let (indices, comma) = self.list("]", Self::subscript)?;
                let span = self.since(start);
                let indices = self.group(indices, comma, span);
                value = self.call("#index", &[value, indices], span)?;
            } else if self.takes(".") {
                let (span, name) = (self.here(), self.name()?);
                value = match name {
                    _ if self.sees("(") => self.arguments(name, vec![value], span)?,
                    "T" => self.call("transpose", &[value], span)?,
                    _ if ATTRIBUTES.contains(&name) => self.call(name, &[value], span)?,
                    _ => {
                        let message = format!(
                            "an array has no `.{name}`; it has .{}, and methods like .sum()",
                            ATTRIBUTES.join(", .")
                        );
                        return Err(Error::new(message).at(span));
                    }
                };
            } else {
                return Ok(value);
            }
        }
    }

    /// The items up to `close`, and whether there was a comma.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<(Vec<T>, bool)> {
        let (mut items, mut comma) = (Vec::new(), false);
        while !self.takes(close) {
            items.push(item(self)?);
            if !self.sees(close) && !self.sees(",") {
                return Err(self.expected(&format!("an operator, `,` or `{close}`")));
            }
            comma |= self.takes(",");
        }
        Ok((items, comma))
    }

    /// A tuple, unless it is one item with no comma.
    fn group(&mut self, items: Vec<usize>, comma: bool, span: Span) -> usize {
        if items.len() == 1 && !comma { items[0] } else { self.program.push(Syntax::Tuple(items), span) }
    }

    fn subscript(&mut self) -> Outcome<usize> {
        let start = self.here();
        let mut parts = [None; 3];
        for (i, part) in parts.iter_mut().enumerate() {
            if !self.sees(":") && (i == 0 || !(self.sees(",") || self.sees("]"))) {
                *part = Some(self.expression()?);
            }
            match *part {
                _ if i < 2 && self.takes(":") => {}
                Some(index) if i == 0 => return Ok(index),
                _ => break,
            }
        }
        Ok(self.program.push(Syntax::Slice(parts), self.since(start)))
    }

    /// A call's bracketed arguments, after those in `positional`.
    fn arguments(&mut self, function: &str, mut positional: Vec<usize>, span: Span) -> Outcome<usize> {
        library::find(function).map_err(|error| error.at(span))?;
        self.expect("(")?;
        let mut named = Vec::new();
        self.list(")", |parser| {
            match (parser.peek(0), parser.peek(1)) {
                (Token::Name(key), Token::Symbol("=")) => {
                    parser.at += 2;
                    named.push((key, parser.expression()?));
                }
                _ if named.is_empty() => positional.push(parser.expression()?),
                _ => return Err(parser.expected("another `name=value`")),
            }
            Ok(())
        })?;
        let span = self.since(span);
        let call = self.program.call(function, &positional, &named, span).map_err(|error| error.at(span))?;
        if function == "random" && self.lacks_seed(call) && std::mem::replace(&mut self.has_drawn, true) {
            let message = "with no seed, this `random` would repeat the numbers of the one before it; give each call \
                           its own seed, as in random(n, seed=1) and random(n, seed=2)";
            return Err(Error::new(message).at(span));
        }
        Ok(call)
    }

    fn lacks_seed(&self, call: usize) -> bool {
        let is_none = |node: usize| matches!(self.program.nodes[node].syntax, Syntax::Literal(Literal::None));
        matches!(&self.program.nodes[call].syntax, Syntax::Call(_, slots) if slots[1].is_none_or(is_none))
    }

    fn atom(&mut self) -> Outcome<usize> {
        let start = self.here();
        let literal = match self.peek(0) {
            Token::Int(value) => Literal::Int(value),
            Token::Float(value) => Literal::Number(Scalar::new(value)),
            Token::Text(text) => Literal::Text(text.into()),
            Token::Symbol("...") => Literal::Ellipsis,
            Token::Symbol(open @ ("(" | "[")) => {
                self.next();
                let (items, comma) = self.list(if open == "(" { ")" } else { "]" }, Self::expression)?;
                let span = self.since(start);
                return Ok(if open == "(" {
                    self.group(items, comma, span)
                } else {
                    self.program.push(Syntax::List(items), span)
                });
            }
            _ if self.sees_argument_named_lambda() => {
                self.next();
                return Ok(self.program.push(Syntax::Argument(self.arguments["lambda"]), start));
            }
            Token::Name(name) if KEYWORDS.contains(&name) => {
                constant(name).ok_or_else(|| self.expected("a value"))?
            }
            Token::Name(_) => return self.named(),
            Token::Symbol(_) | Token::End => return Err(self.expected("a value")),
        };
        self.next();
        Ok(self.literal(literal, start))
    }
}
