//! `isofold curve sum`: points, and the bits and indices that select them, go in; a point for each sum comes out.

use super::answer;
use super::job::Job;
use super::slices::Slices;
use crate::failure::Result;
use crate::report::Report;
use isofold_curves::{Point, Selection, Table};
use isofold_curves_formats::{Reader, Sums};
use isofold_files::Scratch;
use std::hash::Hash;

/// The most sums, indices and bits that one call on a table is given.
const CALL_SUMS: usize = 1 << 12;
const CALL_INDICES: usize = 1 << 20;
const CALL_BITS: usize = 1 << 23;

#[derive(clap::Args)]
pub struct Args {
    /// Hex lines, JSON such as a Beacon API reply, or packed bytes
    points: String,
    /// Take the points whose bit is set: 0x-hex or a file, as an SSZ bitvector or bitlist. Each further B, line or
    /// attestation is a further sum
    #[arg(long, value_name = "B")]
    bits: Vec<String>,
    /// Subtract the sum under these bits
    #[arg(long, value_name = "B", requires = "bits")]
    minus: Option<String>,
    /// The bits are SSZ bitlists: refuse any whose marker bit shows another length
    #[arg(long, requires = "bits")]
    bitlist: bool,
    /// Take the points of these indices: signed decimal lines, JSON, or u32 words in an npy file. With --bits they
    /// are a committee, with a bit for each member
    #[arg(long, value_name = "FILE")]
    indices: Option<String>,
    /// Add each sum to this earlier result: 0x-hex or a file
    #[arg(long, value_name = "POINT")]
    onto: Option<String>,
}

impl Args {
    pub fn inputs(&self) -> Vec<&String> {
        let others = [&self.minus, &self.indices, &self.onto].into_iter().flatten();
        [&self.points].into_iter().chain(&self.bits).chain(others).collect()
    }
}

pub fn run(args: &Args, job: &mut Job) -> Result<Report> {
    let input = job.input(&args.points)?;
    let onto = job.onto(args.onto.as_deref(), &input)?;
    let (reader, mut bitmaps) = (&mut job.reader, Vec::new());
    for bits in &args.bits {
        bitmaps.extend(reader.bitmaps("--bits", bits, args.bitlist)?);
    }
    let minus = args.minus.as_ref().map(|minus| reader.bitmap("--minus", minus, args.bitlist)).transpose()?;
    let indices = args.indices.as_ref().map(|indices| reader.indices(indices)).transpose()?;
    let sums = reader.sums(&input.points, bitmaps, minus, indices)?;
    let shares_file = |bits: &String| Reader::split(bits) == Reader::split(&args.points);
    if input.points.source.contains("next_sync_committee") && args.bits.iter().any(shares_file) {
        job.tell_remarks();
        job.monitor
            .warn("these keys are the next committee's, and an update's bits are those of the one before it");
    }
    job.compare("bits of --bits and --minus", |hasher| {
        (0..sums.count())
            .map(|sum| sums.bits(sum))
            .filter(|bits| bits[0].is_some())
            .for_each(|it| it.hash(hasher));
        Ok(())
    })?;
    if let Some(file) = &args.indices {
        job.compare(&format!("indices in {file}"), |hasher| {
            Ok(sums.terms(|sum, word| (sum, word).hash(hasher))?)
        })?;
    }
    answer::of(job, &input, |job, device| {
        let (slices, mut totals) = (Slices::new(job, &input, device, false), vec![onto; sums.count()]);
        let terms = sums.has_indices().then(|| Terms::new(&sums, &slices)).transpose()?;
        slices.each(&job.monitor, "adding", |start, table| match &terms {
            Some(terms) => terms.add((start - slices.share.start) / slices.len, table, &mut totals),
            None => add_bitmaps(&sums, start, table, &mut totals),
        })?;
        Ok(totals)
    })
}

/// Adds the table's share, which starts at point `start`, to each total.
fn add_bitmaps(sums: &Sums, start: usize, table: &Table, totals: &mut [Point]) -> Result<()> {
    let (bytes, at_once) =
        (start / 8..(start + table.len()).div_ceil(8), CALL_SUMS.min(CALL_BITS / table.len()));
    for (first, totals) in (0..).step_by(at_once).zip(totals.chunks_mut(at_once)) {
        let selection = |sum| match sums.bits(sum).map(|bits| Some(&bits?[bytes.clone()])) {
            [Some(bits), Some(minus)] => Selection::difference(bits, minus),
            [Some(bits), None] => Selection::bitmap(bits),
            [None, _] => Selection::all(),
        };
        let selections: Vec<_> =
            (first..).zip(&*totals).map(|(sum, total)| selection(sum).onto(total)).collect();
        let results = table.sums(&selections)?;
        totals.copy_from_slice(&results);
    }
    Ok(())
}

/// Every sum's signed indices, sorted by their slice, so that no slice searches them all.
struct Terms {
    /// Pairs of a sum and a signed index within the slice.
    pairs: Scratch,
    /// Where the pairs of each slice start, and where the last end.
    starts: Vec<usize>,
}

impl Terms {
    fn new(sums: &Sums, slices: &Slices) -> Result<Terms> {
        // The slice of an index in this process's share, and the signed index within it.
        let place = |word: u32| {
            let index =
                Some((word & !Selection::MINUS) as usize).filter(|index| slices.share.contains(index))?;
            let own = index - slices.share.start;
            Some((own >> slices.len.ilog2(), word & Selection::MINUS | (own & (slices.len - 1)) as u32))
        };
        let mut starts = vec![0; slices.count() + 1];
        sums.terms(|_, word| place(word).into_iter().for_each(|(slice, _)| starts[slice + 1] += 1))?;
        for at in 1..starts.len() {
            starts[at] += starts[at - 1];
        }
        let bytes = starts[slices.count()] * size_of::<[u32; 2]>();
        crate::resident::declare(bytes);
        let (mut pairs, mut next) = (Scratch::new(bytes)?, starts.clone());
        let room = bytemuck::cast_slice_mut(&mut pairs[..]);
        sums.terms(|sum, word| {
            if let Some((slice, within)) = place(word) {
                room[next[slice]] = [sum as u32, within];
                next[slice] += 1;
            }
        })?;
        Ok(Terms { pairs, starts })
    }

    fn add(&self, slice: usize, table: &Table, totals: &mut [Point]) -> Result<()> {
        let pairs: &[[u32; 2]] = bytemuck::cast_slice(&self.pairs[..]);
        for call in pairs[self.starts[slice]..self.starts[slice + 1]].chunks(CALL_INDICES) {
            let list = |run: &[[u32; 2]]| (run[0][0] as usize, run.iter().map(|pair| pair[1]).collect());
            let lists: Vec<(usize, Vec<u32>)> = call.chunk_by(|a, b| a[0] == b[0]).map(list).collect();
            for lists in lists.chunks(CALL_SUMS) {
                let selections: Vec<_> =
                    lists.iter().map(|(sum, words)| Selection::indices(words).onto(&totals[*sum])).collect();
                for ((sum, _), result) in lists.iter().zip(table.sums(&selections)?) {
                    totals[*sum] = result;
                }
            }
        }
        Ok(())
    }
}
