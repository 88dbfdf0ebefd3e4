//! Reads a step and its test, which shares its names.

use super::{Parser, Reading, check_length};
use crate::Step;
use crate::error::{Error, Outcome, Span};
use crate::step::RESULT;
use crate::syntax::Syntax;
use crate::syntax::lexer::{Token, tokens};

pub(crate) fn parse_step<'a>(text: &'a str, until: Option<&'a str>, names: &[&'a str]) -> Outcome<Step> {
    let mut parser = Parser { reading: Reading::Step, ..Parser::new(text, Some(names))? };
    parser.statements().map_err(|error| error.quoting(text))?;
    let own = parser.scope.iter().filter(|(name, _)| !parser.arguments.contains_key(*name));
    let mut temporaries: Vec<(String, usize)> = own.map(|(&name, &node)| (name.into(), node)).collect();
    if let [(value, _)] = parser.program.results[..]
        && !(parser.scope.contains_key(RESULT) || parser.arguments.contains_key(RESULT))
    {
        temporaries.push((RESULT.into(), value));
    }
    temporaries.sort();
    let test = until.map(|until| parser.test(until)).transpose()?;
    Ok(Step { program: parser.program, test, temporaries, kept: vec![] })
}

impl<'a> Parser<'a> {
    /// Reads the test as more of the same text, and returns its node.
    fn test(&mut self, text: &'a str) -> Outcome<usize> {
        check_length(text)?;
        let (start, values) = (self.program.text.len() + 1, std::mem::take(&mut self.program.results));
        let moved = |(token, span): (Token<'a>, Span)| {
            (token, Span { start: start + span.start, end: start + span.end })
        };
        self.tokens = tokens(text).map_err(|error| error.in_test(text))?.into_iter().map(moved).collect();
        (self.at, self.reading, self.program.test_start) = (0, Reading::Test, Some(start));
        self.program.text.extend(["\n", text]);
        self.statements().map_err(|error| self.program.quote(error))?;
        match std::mem::replace(&mut self.program.results, values)[..] {
            [(test, _)] => Ok(test),
            _ => Err(Error::new("a test is one bool; join several with `and` or `or`")),
        }
    }

    /// `old(name)`: an argument as it was before the sweep.
    pub(super) fn old(&mut self, span: Span) -> Outcome<usize> {
        let message = match (self.peek(1), self.peek(2)) {
            _ if self.reading == Reading::Kernel => "only a step of `iterate` has `old` values".into(),
            (Token::Name(name), Token::Symbol(")")) => match self.arguments.get(name) {
                Some(&argument) => {
                    self.at += 3;
                    return Ok(self.program.push(Syntax::Argument(argument), self.since(span)));
                }
                None => format!(
                    "`{name}` is no source, so it has no old value; give it a first one, as in {name}=0"
                ),
            },
            _ => "`old` takes the name of a source, as in old(u)[0,1]".into(),
        };
        Err(Error::new(message).at(span))
    }
}
