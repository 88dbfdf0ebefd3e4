//! The work of a transform goes in; its results come out a part at a time, in an order of their own.
//!
//! Result `row + rows * place` is output `place` of the last leg on that row. A part has a row in each lane. For a real
//! transform it has a second tile with their mirrors, so that channels k and h - k share a lane, in rows that are
//! equally far from the part's ends. Row 0 and the middle row are their own mirrors. They share lane 0 of part 0, and
//! are rearranged there to follow the same rule.

#![allow(unsafe_code)]

use crate::areas::{Area, Grid, Shared};
use crate::buffer::Buffer;
use crate::leg::{self, Follows, Program};
use crate::moves::{Finish, Results};
use crate::part::{Factors, Part};
use crate::prefetch::Ahead;
use crate::{Element, Passes, each, tuning};
use isofold_cpu::Cpu;
use isofold_fft_order::{Complex, Float, Leg, Shape, Untangling};

pub(crate) struct Parts<T> {
    program: Program<T>,
    rows: usize,
    count: usize,
    /// The rows of a part, which are an even number.
    height: usize,
    /// The work's row for each lane of each tile of each part.
    sources: Vec<u32>,
    mirror: Option<Mirror<T>>,
}

struct Mirror<T> {
    /// The factor for each lane of each pair of rows, for as many parts as have such a table: the first, or all.
    tables: Buffer<T>,
    /// For the others, a row of factors for each part, and a factor for each pair of rows.
    rows: Buffer<T>,
    places: Vec<Complex<T>>,
    /// For lane 0 of part 0: places to copy from and to in turn, and then each row's channel.
    moves: Vec<[usize; 2]>,
    channels: Vec<[usize; 2]>,
}

impl<T: Float> Parts<T> {
    /// `work_rows` says where the work holds each row.
    pub fn new(shape: &Shape, last: &Leg, work_rows: &[u32], lanes: usize, real: bool) -> Self {
        let (program, rows) = (Program::new(last, Follows::Nothing, None, None), work_rows.len());
        if !real {
            let sources = (0..rows.next_multiple_of(lanes)).map(|row| work_rows[row.min(rows - 1)]).collect();
            return Parts {
                count: rows.div_ceil(lanes),
                height: program.rows.next_multiple_of(2),
                program,
                rows,
                sources,
                mirror: None,
            };
        }
        let (count, height, places) = (rows.div_ceil(2 * lanes), 2 * program.rows + 2, last.length);
        let sources = (0..count * 2 * lanes).map(|at| {
            let row = (at / (2 * lanes) * lanes + at % lanes).min((rows - 1) / 2);
            work_rows[if (at / lanes).is_multiple_of(2) {
                row
            } else if row == 0 {
                rows / 2
            } else {
                rows - row
            }]
        });
        let (factors, one_leg) = (Untangling::<T>::new(shape), shape.legs.len() == 1);
        let own = |place: usize| program.outputs[place] as usize;
        let other = |place: usize| height / 2 + 1 + own(place);

        let mut moves = vec![[other(places / 2), program.rows], [other(places - 1 - places / 2), height / 2]];
        for place in places.div_ceil(2)..places {
            moves.push([own(place), other(place - 1)]);
            moves.extend((place > places / 2).then(|| [other(place), own(place)]));
        }
        moves.push([own(0), other(places - 1)]);
        let mut firsts: Vec<_> = (0..=places / 2).map(|place| [own(place), rows * place]).collect();
        firsts.extend((places / 2..places).filter(|_| rows % 2 == 0).map(|place| {
            [if place == places / 2 { program.rows } else { own(place) }, rows / 2 + rows * place]
        }));
        let seconds = firsts.iter().map(|[row, channel]| [height - 1 - row, shape.length - channel]);

        let columns = (if one_leg { count * lanes } else { lanes }).min(rows);
        let mut table = vec![vec![Complex::default(); columns]; height / 2];
        let mut by_place = vec![Complex::default(); height / 2];
        for place in 0..places {
            (1..columns).for_each(|row| table[own(place)][row] = factors.at(row + rows * place));
            by_place[own(place)] = factors.places[place];
        }
        firsts.iter().for_each(|&[row, channel]| table[row][0] = factors.at(channel));
        let mirror = Mirror {
            tables: leg::factor_tiles(&table.iter().map(Vec::as_slice).collect::<Vec<_>>(), columns, lanes),
            rows: leg::factor_tiles(&[&factors.rows], factors.rows.len(), lanes),
            places: by_place,
            channels: seconds.chain(firsts.iter().copied()).collect(),
            moves: moves.iter().map(|rows| rows.map(|row| row * 2 * lanes)).collect(),
        };
        Parts { sources: sources.collect(), count, program, rows, height, mirror: Some(mirror) }
    }

    pub fn places(&self) -> usize {
        self.program.inputs.len()
    }

    fn tiles(&self) -> usize {
        1 + usize::from(self.mirror.is_some())
    }
}

impl<T: Element> Passes<T> {
    /// The parts of a transform.
    pub fn parts(&self) -> usize {
        self.parts.count
    }

    /// The lanes in all the rows of a part. It has twice as many floats.
    pub fn part_len(&self) -> usize {
        self.parts.height * self.lanes
    }

    /// Finishes a part of the transform that [`begin`](Self::begin) left in `work`. `room` starts on a cache line.
    ///
    /// `next` is the work and the part that this thread is likely to want next.
    pub fn part<'a>(
        &'a self,
        work: &[T],
        number: usize,
        room: &'a mut [T],
        next: Option<(&[T], usize)>,
    ) -> Part<'a, T> {
        let room = &mut room[..2 * self.part_len()];
        let factors = self.last_leg(work, number, room, next);
        Part { rows: room, factors }
    }

    fn last_leg(
        &self,
        work: &[T],
        number: usize,
        room: &mut [T],
        next: Option<(&[T], usize)>,
    ) -> Factors<'_, T> {
        let (parts, lanes, row) = (&self.parts, self.lanes, 2 * self.lanes);
        let sources =
            |part: usize, tile: usize| &parts.sources[(part * parts.tiles() + tile) * lanes..][..lanes];
        for tile in 0..parts.tiles() {
            let then = if tile + 1 < parts.tiles() { Some((work, number)) } else { next };
            let ahead =
                then.filter(|&(_, part)| part < self.parts() && !self.is_cached()).map(|(work, part)| {
                    let rows = sources(part, parts.tiles() - 1 - tile);
                    // They rise or fall by one, but for a few tiles.
                    let first = rows[0].min(rows[lanes - 1]);
                    Ahead::new(
                        work.as_ptr().wrapping_add(first as usize * row),
                        lanes * row,
                        self.pitch,
                        self.tiles,
                    )
                });
            let room = &mut room[tile * (parts.height / 2 + 1) * row..];
            self.loops.gather((work, self.pitch, sources(number, tile)), room, &parts.program.inputs);
            self.loops.transform(&parts.program, [room, &mut []], &[], ahead.unwrap_or_default());
        }
        let Some(mirror) = &parts.mirror else { return Factors::None };
        for &[from, to] in if number == 0 { &mirror.moves[..] } else { &[] } {
            (room[to + lanes], room[to]) = (room[from + lanes], room[from]);
        }
        match mirror.tables.get(number * self.part_len()..(number + 1) * self.part_len()) {
            Some(table) => Factors::Table(table),
            None => Factors::Product(&mirror.rows[number * row..][..row], &mirror.places),
        }
    }

    /// Shares the parts among tasks. `out` has `size` floats for each result.
    fn in_panels(
        &self,
        threads: Option<&Cpu>,
        out: &mut [T],
        size: usize,
        task: &(dyn Fn(Outlet<'_, T>) + Sync),
    ) {
        let (count, out) = (self.parts(), Shared::new(out));
        let most = (count / threads.map_or(1, Cpu::threads)).max(1);
        let wide =
            (self.parts.tiles() * tuning::PANEL / (size * self.part_len() * size_of::<T>())).clamp(1, most);
        each(threads, count.div_ceil(wide), &|at| {
            task(Outlet {
                passes: self,
                out: &out,
                size,
                first: at * wide,
                count: wide.min(count - at * wide),
            });
        });
    }

    /// Finishes a transform, and stores its results in their natural order. `then` sees each run of them.
    pub(crate) fn finish(
        &self,
        threads: Option<&Cpu>,
        work: &[T],
        out: &mut [T],
        finish: Finish<T>,
        then: &(dyn Fn(&mut Grid<'_, T>) + Sync),
    ) {
        self.in_panels(threads, out, 2, &|outlet| {
            let mut rooms = Buffer::lent(outlet.count * 2 * self.part_len());
            for (number, room) in (outlet.first..).zip(rooms.chunks_exact_mut(2 * self.part_len())) {
                let factors = self.last_leg(work, number, room, Some((work, number + 1)));
                if self.parts.mirror.is_some() {
                    self.loops.untangle_part(room, factors);
                }
            }
            let tiles = |from: Results<'_, T>, to: &mut Grid<'_, T>| {
                self.loops.join(from, to, finish);
                then(to);
            };
            outlet.store((&rooms, 2 * self.part_len()), &tiles, |from, to| {
                [to[0], to[1]] = finish.one(from[0], from[self.lanes])
            });
        });
    }

    /// Puts numbers that stand for results in the natural order. `from` has one for each lane of each part,
    /// and its parts are `pitch` apart.
    pub fn order(&self, threads: Option<&Cpu>, from: &[T], pitch: usize, out: &mut [T]) {
        self.in_panels(threads, out, 1, &|outlet| {
            let parts = &from[outlet.first * pitch..];
            outlet.store((parts, pitch), &|from, to| self.loops.spread(from, to), |from, to| to[0] = from[0]);
        });
    }
}

/// One task's right to store the results of some neighbouring parts.
struct Outlet<'a, T> {
    passes: &'a Passes<T>,
    out: &'a Shared<'a, T>,
    size: usize,
    first: usize,
    count: usize,
}

impl<T: Element> Outlet<'_, T> {
    fn store(
        self,
        (from, pitch): (&[T], usize),
        tiles: &dyn Fn(Results<'_, T>, &mut Grid<'_, T>),
        one: impl Fn(&[T], &mut [T]),
    ) {
        let (parts, lanes, size) = (&self.passes.parts, self.passes.lanes, self.size);
        let grid = |start: usize, len: usize, rows: usize| {
            // SAFETY: each row of the transform belongs to one part. The mirrors of part 0 reach into row 0, which is
            // its own. This task uses one grid at a time.
            unsafe {
                self.out.grid(Area { start: start * size, len: len * size, stride: parts.rows * size, rows })
            }
        };
        let first = self.first * lanes;
        let len = (self.count * lanes).min(parts.rows.div_ceil(parts.tiles()) - first);
        let rows = &parts.program.outputs;
        let own = Results { tiles: from, pitch, rows, reversed: false };
        tiles(own, &mut grid(first, len, rows.len()));
        let Some(mirror) = &parts.mirror else { return };
        let mirrors =
            Results { tiles: &from[(parts.height / 2 + 1) * lanes * size..], reversed: true, ..own };
        tiles(mirrors, &mut grid(parts.rows + 1 - first - len, len, rows.len()));
        for &[row, channel] in mirror.channels.iter().filter(|_| self.first == 0) {
            one(&from[row * lanes * size..], grid(channel, 1, 1).row(0));
        }
    }
}
