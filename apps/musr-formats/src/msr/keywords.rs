//! The lines of one RUN or GLOBAL block go in; the value of each keyword comes out, as it is written.

use std::collections::BTreeSet;

use super::line::{Line, MAX_WHOLE, Notes, Scope, digits, quoted};
use super::{FitRange, FitType, Given, Operand, Source};
use crate::Result;
use crate::data::{Column, Format};

const MAX_GROUP: usize = 1024;

const SHARED: [&str; 7] = ["fittype", "data", "t0", "addt0", "fit", "packing", "deadtime-cor"];
const GLOBAL_ONLY: [&str; 3] = ["rrf_freq", "rrf_packing", "rrf_phase"];
const RUN_ONLY: [&str; 13] = [
    "ADDRUN",
    "map",
    "forward",
    "backward",
    "norm",
    "alpha",
    "beta",
    "backgr.fit",
    "backgr.fix",
    "background",
    "lifetime",
    "lifetimecorrection",
    "xy-data",
];

/// The lines of a RUN block that an edit changes or writes beside.
#[derive(Clone, Debug, Default)]
pub(super) struct Places {
    pub map: Option<usize>,
    pub t0: Option<usize>,
    pub addt0: Vec<usize>,
    pub background: Option<usize>,
    pub data: Option<usize>,
    /// The line after which new ones go: that above `fit`, or else the last.
    pub anchor: usize,
}

#[derive(Default)]
pub(super) struct Keywords<'a> {
    /// Each keyword that occurs, and its first line.
    pub seen: Vec<(&'static str, Line<'a>)>,
    pub sources: Vec<Source>,
    pub fit_type: Option<FitType>,
    pub map: Vec<Option<usize>>,
    pub forward: Option<Given<Vec<usize>>>,
    pub backward: Option<Given<Vec<usize>>>,
    pub norm: Option<Operand>,
    pub alpha: Option<Operand>,
    pub beta: Option<Operand>,
    pub background_fit: Option<Operand>,
    pub lifetime: Option<Operand>,
    pub background_fix: Option<Given<Vec<f64>>>,
    pub background: Option<Given<Vec<[usize; 2]>>>,
    pub data: Option<Given<Vec<[usize; 2]>>>,
    pub t0: Vec<Given<f64>>,
    pub addt0: Vec<Vec<Given<f64>>>,
    pub fit: Option<Given<FitRange>>,
    pub packing: Option<Given<usize>>,
    pub xy: Option<Given<[Column; 2]>>,
}

impl<'a> Keywords<'a> {
    pub fn of_global(block: &[Line<'a>], scope: Scope, notes: &mut Notes) -> Result<Keywords<'a>> {
        let mut keywords = Keywords::default();
        for &line in block.iter().skip(1) {
            keywords.read(identify(line, "GLOBAL", &GLOBAL_ONLY, &RUN_ONLY)?, line, scope, notes)?;
        }
        Ok(keywords)
    }

    pub fn of_run(block: &[Line<'a>], scope: Scope, notes: &mut Notes) -> Result<Keywords<'a>> {
        let mut keywords = Keywords { sources: vec![source(block[0], notes)?], ..Keywords::default() };
        for &line in &block[1..] {
            keywords.read(identify(line, "RUN", &RUN_ONLY, &GLOBAL_ONLY)?, line, scope, notes)?;
        }
        Ok(keywords)
    }

    /// The line that gives `keyword`.
    pub fn line(&self, keyword: &str) -> Option<Line<'a>> {
        self.seen.iter().find(|(seen, _)| *seen == keyword).map(|&(_, line)| line)
    }

    /// Where things stand in the block whose last line is `last`.
    pub fn places(&self, last: usize) -> Places {
        let number = |keyword| self.line(keyword).map(|line| line.number);
        Places {
            map: number("map"),
            t0: number("t0"),
            addt0: self.addt0.iter().map(|values| values[0].line).collect(),
            background: number("background"),
            data: number("data"),
            anchor: number("fit").map_or(last, |fit| fit - 1),
        }
    }

    fn read(&mut self, keyword: &'static str, line: Line<'a>, scope: Scope, notes: &mut Notes) -> Result<()> {
        match self.line(keyword) {
            None => self.seen.push((keyword, line)),
            Some(_) if matches!(keyword, "ADDRUN" | "addt0" | "lifetimecorrection") => {}
            Some(first) => {
                return Err(line.error(format!("`{keyword}` is given already, in line {}", first.number)));
            }
        }
        if keyword == "ADDRUN" {
            self.sources.push(source(line, notes)?);
            return Ok(());
        }
        let words = line.values(if keyword == "xy-data" { 2 } else { 0 })?;
        if words.is_empty() && !matches!(keyword, "map" | "lifetimecorrection") {
            return Err(line.error(format!("`{keyword}` needs a value")));
        }
        let mut one = || line.take(&words, "a value", notes).map(|[word]| word);
        match keyword {
            "fittype" => self.fit_type = Some(fit_type(line, one()?)?),
            "norm" => self.norm = Some(line.operand(one()?, scope)?),
            "alpha" => self.alpha = Some(line.operand(one()?, scope)?),
            "beta" => self.beta = Some(line.operand(one()?, scope)?),
            "backgr.fit" => self.background_fit = Some(line.operand(one()?, scope)?),
            "lifetime" => self.lifetime = Some(line.operand(one()?, scope)?),
            "packing" => self.packing = Some(line.given(line.whole(one()?, "the packing", 1..=MAX_WHOLE)?)),
            "deadtime-cor" if !one()?.eq_ignore_ascii_case("no") => {
                return Err(line.error(
                    "dead-time correction is not supported; write `deadtime-cor no` to fit the counts as they \
                     are, or fit this file with musrfit",
                ));
            }
            "map" => {
                let entry = |word: &&str| line.whole(word, "a map entry", 0..=scope.parameters);
                self.map = words.iter().map(|word| Ok(entry(word)?.checked_sub(1))).collect::<Result<_>>()?;
            }
            "forward" => self.forward = Some(line.given(group(line, &words)?)),
            "backward" => self.backward = Some(line.given(group(line, &words)?)),
            "backgr.fix" if words.len() > 2 => return Err(line.error("`backgr.fix` takes one or two values")),
            "backgr.fix" => self.background_fix = Some(line.given(line.reals(&words)?)),
            "background" => self.background = Some(line.given(bin_ranges(line, &words, notes)?)),
            "data" => self.data = Some(line.given(bin_ranges(line, &words, notes)?)),
            "t0" => self.t0 = time_zeros(line, &words)?,
            "addt0" => self.addt0.push(time_zeros(line, &words)?),
            "fit" => {
                self.fit =
                    Some(line.given(line.fit_range(line.take(&words, "a start and an end", notes)?)?))
            }
            "xy-data" => {
                let column =
                    |word: &str| digits(word).map_or_else(|| Column::Name(word.into()), Column::Number);
                self.xy = Some(line.given(line.take(&words, "two columns", notes)?.map(column)));
            }
            "lifetimecorrection" => _ = line.take::<0>(&words, "", notes)?,
            _ => {}
        }
        Ok(())
    }
}

/// The keyword of a line in `block`, which has the shared ones and its `own`, but not the `foreign`.
fn identify(line: Line, block: &str, own: &[&'static str], foreign: &[&str]) -> Result<&'static str> {
    let known = || SHARED.iter().chain(own).copied();
    let is_meant = |keyword: &&str| keyword.eq_ignore_ascii_case(line.keyword());
    known().find(is_meant).ok_or_else(|| match foreign.iter().copied().find(is_meant) {
        Some(keyword) => line.error(format!("`{keyword}` cannot stand in a {block} block")),
        None => line.unknown(&format!("a keyword of {block}"), known()),
    })
}

fn source(line: Line, notes: &mut Notes) -> Result<Source> {
    let [name, beamline, institute, format] =
        line.take(&line.values(1)?, "a file's name, a beamline, an institute and a format", notes)?;
    Ok(Source {
        name: name.into(),
        beamline: beamline.into(),
        institute: institute.into(),
        format: Format::from_name(format).map_err(|cause| line.error(cause))?,
        line: line.number,
    })
}

fn fit_type(line: Line, word: &str) -> Result<FitType> {
    let in_place_of = |rotating: usize| {
        format!(
            "the rotating frame of fit type {rotating} is not supported; use fit type {} with the true \
             frequencies, a packing that resolves them and no rrf_ lines in GLOBAL",
            rotating - 1
        )
    };
    Err(line.error(match digits(word) {
        Some(0) => return Ok(FitType::SingleHistogram),
        Some(2) => return Ok(FitType::Asymmetry),
        Some(4) => return Ok(FitType::MuMinus),
        Some(8) => return Ok(FitType::NonMusr),
        Some(rotating @ (1 | 3)) => in_place_of(rotating),
        Some(5) => {
            "beta-NMR (fit type 5) is not supported; write the asymmetry as a table and use fit type 8, \
                    or fit this file with musrfit"
                .into()
        }
        _ => format!(
            "{} is not a fit type: 0 is a single histogram, 2 an asymmetry, 4 negative muons and 8 a table",
            quoted(word)
        ),
    }))
}

/// Numbers and ranges like `1 5 9-12`.
fn group(line: Line, words: &[&str]) -> Result<Vec<usize>> {
    let text = words.join(" ").replace(" -", "-").replace("- ", "-");
    let (mut numbers, mut seen) = (Vec::new(), BTreeSet::new());
    for item in text.split([' ', ',']).filter(|item| !item.is_empty()) {
        let (first, last) =
            item.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((item, item));
        let [first, last] = [first, last].map(|word| line.whole(word, "a histogram's number", 1..=MAX_WHOLE));
        let range = first?..=last?;
        if range.is_empty() {
            return Err(line.error(format!("the range {} runs backwards", quoted(item))));
        }
        for number in range {
            if !seen.insert(number) {
                return Err(line.error(format!("histogram {number} is named twice")));
            }
            if numbers.len() == MAX_GROUP {
                return Err(line.error(format!("a group may have at most {MAX_GROUP} histograms")));
            }
            numbers.push(number);
        }
    }
    if numbers.is_empty() { Err(line.error("no histogram is named")) } else { Ok(numbers) }
}

/// A first and a last bin, for one or two groups.
fn bin_ranges(line: Line, words: &[&str], notes: &mut Notes) -> Result<Vec<[usize; 2]>> {
    let (pairs @ ([_] | [_, _]), []) = words.as_chunks::<2>() else {
        return Err(line.error(format!(
            "{} takes a first and a last bin, or two such pairs for an asymmetry",
            quoted(line.keyword())
        )));
    };
    let mut ranges = Vec::new();
    for pair in pairs {
        let [first, last] = pair.map(|word| line.whole(word, "a bin", 0..=MAX_WHOLE));
        let (first, last) = (first?, last?);
        if first > last {
            notes.add(line.error("the first bin is after the last, so the two are swapped"));
        }
        ranges.push([first.min(last), first.max(last)]);
    }
    Ok(ranges)
}

fn time_zeros(line: Line, words: &[&str]) -> Result<Vec<Given<f64>>> {
    let checked = |word: &&str| match line.real(word)? {
        t0 if t0 < 0.0 => Err(line.error(format!("a t0 is a bin, so it cannot be {t0}"))),
        t0 => Ok(line.given(t0)),
    };
    words.iter().map(checked).collect()
}
