//! The keywords of GLOBAL and of each RUN go in; [`RunBlock`]s come out, complete for their fit types.

use super::keywords::{Keywords, Places};
use super::line::{Line, Notes, Scope};
use super::{FitType, Given, RunBlock};
use crate::{Error, Result};

const MAX_ADDRUNS: usize = 1000;

pub(super) fn parse(
    global: &[Line],
    blocks: &[Vec<Line>],
    scope: Scope,
    notes: &mut Notes,
) -> Result<(Vec<RunBlock>, Vec<Places>)> {
    let global = Keywords::of_global(global, scope, notes)?;
    let (mut runs, mut places) = (Vec::new(), Vec::new());
    for lines in blocks {
        let own = Keywords::of_run(lines, scope, notes)?;
        places.push(own.places(lines[lines.len() - 1].number));
        runs.push(complete(lines[0], own, &global, notes)?);
    }
    if let Some(line) = global.line("rrf_freq") {
        return Err(
            line.error("`rrf_freq` is for fit types 1 and 3; remove it, and fit the true frequencies")
        );
    }
    for line in ["rrf_packing", "rrf_phase"].into_iter().filter_map(|keyword| global.line(keyword)) {
        notes.add(line.error("this line is for a rotating frame, and is ignored"));
    }
    Ok((runs, places))
}

/// The keywords that a fit type needs, and the further ones that it heeds.
fn keywords_of(fit_type: FitType) -> (&'static [&'static str], &'static [&'static str]) {
    match fit_type {
        FitType::SingleHistogram => {
            (&["forward", "norm"], &["backgr.fit", "backgr.fix", "background", "lifetime"])
        }
        FitType::Asymmetry => (&["forward", "backward", "alpha"], &["beta", "backgr.fix", "background"]),
        FitType::MuMinus => (&["forward"], &[]),
        FitType::NonMusr => (&[], &["xy-data"]),
    }
}

/// The keywords of the block that take effect. Each other one earns a note.
fn in_force(
    heading: Line,
    own: &Keywords,
    fit_type: FitType,
    notes: &mut Notes,
) -> Result<Vec<&'static str>> {
    let (needed, optional) = keywords_of(fit_type);
    let number = fit_type.number();
    if let Some(keyword) = needed.iter().find(|keyword| own.line(keyword).is_none()) {
        return Err(heading.error(format!("this block has no `{keyword}`, which fit type {number} needs")));
    }
    let is_heeded = |keyword: &str| match keyword {
        "fittype" | "map" | "fit" | "packing" | "lifetimecorrection" | "deadtime-cor" => true,
        "ADDRUN" | "data" | "t0" | "addt0" => fit_type != FitType::NonMusr,
        _ => needed.contains(&keyword) || optional.contains(&keyword),
    };
    let backgrounds = ["backgr.fit", "backgr.fix", "background"];
    let background =
        backgrounds.into_iter().find(|keyword| is_heeded(keyword) && own.line(keyword).is_some());
    let mut keywords = Vec::new();
    for &(keyword, line) in &own.seen {
        if !is_heeded(keyword) {
            notes.add(line.error(format!("`{keyword}` has no effect on fit type {number}")));
        } else if let Some(chosen) = background.filter(|&b| b != keyword && backgrounds.contains(&keyword)) {
            notes.add(line.error(format!("`{keyword}` has no effect beside `{chosen}`")));
        } else {
            keywords.push(keyword);
        }
    }
    Ok(keywords)
}

fn complete(heading: Line, mut own: Keywords, global: &Keywords, notes: &mut Notes) -> Result<RunBlock> {
    let at = |line: usize, cause: String| Error::at(heading.path, line, cause);
    let fit_type = (own.fit_type.or(global.fit_type))
        .ok_or_else(|| heading.error("neither this block nor GLOBAL has a `fittype`"))?;
    let in_force = in_force(heading, &own, fit_type, notes)?;
    let has = |keyword: &str| in_force.contains(&keyword);
    let is_table = fit_type == FitType::NonMusr;

    if is_table {
        own.sources.truncate(1);
    }
    if let Some(source) = own.sources.get(MAX_ADDRUNS + 1) {
        return Err(at(source.line, format!("a block may have at most {MAX_ADDRUNS} ADDRUN lines")));
    }
    if let Some(source) = own.sources.iter().find(|source| source.format.has_columns() != is_table) {
        let needs = if is_table { "a table in ASCII or DAT format" } else { "histograms" };
        let (number, format) = (fit_type.number(), source.format);
        return Err(at(
            source.line,
            format!("fit type {number} needs {needs}, which a {format} file does not hold"),
        ));
    }

    let groups =
        [own.forward.take().filter(|_| has("forward")), own.backward.take().filter(|_| has("backward"))];
    let groups: Vec<_> = groups.into_iter().flatten().collect();
    let sides = groups.len();
    let t0 = time_zeros(heading, &own, global, &groups)?;
    let packing = own.packing.or(global.packing).unwrap_or_else(|| {
        notes.add(heading.error("neither this block nor GLOBAL has a `packing`, so it is 1"));
        heading.given(1)
    });
    let lifetime_correction = has("lifetimecorrection");
    let background_fix = own.background_fix.filter(|_| has("backgr.fix"));
    let background = own.background.filter(|_| has("background"));
    Ok(RunBlock {
        sources: own.sources,
        fit_type,
        map: own.map,
        norm: own.norm.filter(|_| has("norm")),
        background_fit: own.background_fit.filter(|_| has("backgr.fit")),
        lifetime: own.lifetime.filter(|_| has("lifetime")),
        alpha: own.alpha.filter(|_| has("alpha")),
        beta: own.beta.filter(|_| has("beta")),
        groups,
        background_fix: background_fix
            .map(|given| for_each_side(heading, given, sides, notes))
            .transpose()?,
        background: background.map(|given| for_each_side(heading, given, sides, notes)).transpose()?,
        data: good_bins(own.data, global, sides),
        t0,
        fit: own.fit.or(global.fit),
        packing,
        xy: own.xy.filter(|_| has("xy-data")),
        lifetime_correction,
    })
}

/// Exactly one value for each group.
fn for_each_side<T>(
    heading: Line,
    mut given: Given<Vec<T>>,
    sides: usize,
    notes: &mut Notes,
) -> Result<Given<Vec<T>>> {
    let at = |cause| Error::at(heading.path, given.line, cause);
    if given.value.len() < sides {
        return Err(at("an asymmetry needs this for both groups: forward, then backward"));
    }
    if given.value.len() > sides {
        notes.add(at("a single histogram has no backward group, so the second half of this line is ignored"));
    }
    given.value.truncate(sides);
    Ok(given)
}

/// Each group takes its pair from the block, or else from GLOBAL. A pair too many is common, and harmless.
fn good_bins(
    own: Option<Given<Vec<[usize; 2]>>>,
    global: &Keywords,
    sides: usize,
) -> Option<Given<Vec<[usize; 2]>>> {
    let mut data = own.or_else(|| global.data.clone()).filter(|_| sides > 0)?;
    let given = data.value.len();
    data.value.extend(global.data.iter().flat_map(|data| &data.value).skip(given));
    data.value.truncate(sides);
    Some(data)
}

/// For each source, the block's values and then as many further ones as GLOBAL has.
fn time_zeros(
    heading: Line,
    own: &Keywords,
    global: &Keywords,
    groups: &[Given<Vec<usize>>],
) -> Result<Vec<Vec<Given<f64>>>> {
    let Some(largest) = groups.iter().map(|group| group.value.len()).max() else {
        return Ok(vec![Vec::new()]);
    };
    let (most, addruns) = (largest * groups.len(), own.sources.len() - 1);
    if let Some(line) = own.line("addt0").filter(|_| own.addt0.len() != addruns) {
        let lines = own.addt0.len();
        return Err(line
            .error(format!("each ADDRUN takes one `addt0` line, but this block has {addruns} and {lines}")));
    }
    let of = |keywords: &'_ Keywords, source: usize| match source {
        0 => keywords.t0.iter().take(most + 1).copied().collect(),
        _ => keywords.addt0.get(source - 1).into_iter().flatten().take(most + 1).copied().collect::<Vec<_>>(),
    };
    let merged = |source: usize| {
        let mut values = of(own, source);
        if let Some(surplus) = values.get(most) {
            let cause = format!("there are more values than the {most} that this block's histograms take");
            return Err(Error::at(heading.path, surplus.line, cause));
        }
        values.extend(of(global, source).into_iter().take(most).skip(values.len()));
        Ok(values)
    };
    (0..=addruns).map(merged).collect()
}
