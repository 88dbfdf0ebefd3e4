//! Statements: assignments, and the list of results.

use super::{Parser, Reading, infix};
use crate::error::{Error, Outcome, Span};
use crate::syntax::lexer::Token;
use crate::syntax::{Literal, Syntax};

impl<'a> Parser<'a> {
    /// The last statement gives the results, unless it is an assignment in a step.
    pub(super) fn statements(&mut self) -> Outcome<()> {
        let mut started = false;
        loop {
            while self.takes(";") {}
            if std::mem::replace(&mut started, true) && self.peek(0) == Token::End {
                return Ok(());
            }
            self.program.results = self.statement()?;
            if self.sees("=") {
                let message =
                    "only a name can be assigned; to change some elements, write u = where(mask, new, u)";
                return Err(Error::new(message).at(self.here()));
            } else if self.peek(0) != Token::End && !self.sees(";") {
                return Err(self.expected("an operator, `,` or `;`"));
            }
        }
    }

    fn statement(&mut self) -> Outcome<Vec<(usize, String)>> {
        let start = self.here();
        let listed = (0..).take_while(|&i| {
            matches!(self.peek(2 * i), Token::Name(_)) && self.peek(2 * i + 1) == Token::Symbol(",")
        });
        let count = listed.count() + 1;
        let mut targets = Vec::new();
        if matches!(self.peek(2 * count - 2), Token::Name(_))
            && self.peek(2 * count - 1) == Token::Symbol("=")
        {
            for _ in 0..count {
                targets.push(self.name()?);
                self.next();
            }
        }
        if let (Token::Name(name), Some((_, operator)), Token::Symbol("=")) =
            (self.peek(0), infix(self.peek(1)), self.peek(2))
        {
            let (old, span) = (self.named()?, self.next());
            self.next();
            let change = self.expression()?;
            let new = self.call(operator, &[old, change], span)?;
            return Ok(self.assign(vec![name], vec![new], span));
        }
        let mut values = Vec::new();
        while values.is_empty() || (self.takes(",") && self.peek(0) != Token::End && !self.sees(";")) {
            let first = self.here();
            let value = self.expression()?;
            let span = self.since(first);
            values.push((
                value,
                self.program.text[span.start..span.end].split_whitespace().collect::<Vec<_>>().join(" "),
            ));
        }
        if targets.is_empty() {
            return Ok(values);
        }
        let span = self.since(start);
        let mut values: Vec<usize> = values.into_iter().map(|(value, _)| value).collect();
        if values.len() != targets.len() {
            let whole =
                if values.len() == 1 { values[0] } else { self.program.push(Syntax::Tuple(values), span) };
            values = vec![whole];
            if targets.len() > 1 {
                let count = self.literal(Literal::Int(targets.len() as i128), span);
                let member = |i| {
                    let i = self.literal(Literal::Int(i as i128), span);
                    self.call("#unpack", &[whole, count, i], span)
                };
                values = (0..targets.len()).map(member).collect::<Outcome<_>>()?;
            }
        }
        Ok(self.assign(targets, values, span))
    }

    fn assign(&mut self, targets: Vec<&'a str>, values: Vec<usize>, span: Span) -> Vec<(usize, String)> {
        let mut results = Vec::new();
        for (name, mut value) in targets.into_iter().zip(values) {
            match self.arguments.get(name) {
                _ if self.reading != Reading::Step => results.push((value, name.into())),
                Some(&argument) => value = self.program.push(Syntax::Assign(argument, value), span),
                None => {}
            }
            self.scope.insert(name, value);
        }
        results
    }
}
