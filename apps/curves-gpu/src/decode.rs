//! Encoded points go in; a buffer of checked ones comes out. The host's threads parse, and the device does the arithmetic.
#![allow(unsafe_code)]

use crate::launch::{Argument, Launcher};
use crate::source::{FAULTS, Module};
use crate::{Error, Result};
use isofold_curves_core::arithmetic::Form;
use isofold_curves_core::{BadPoint, Check, Layout, Sign, Tag};
use isofold_drivers::Buffer;
use isofold_gpu::Engine;
use std::sync::Mutex;

/// The points that one of the host's threads parses at a time.
const TASK_POINTS: usize = 1024;

/// Fills `words` and `tags` up to the first point that cannot be read, and gives that one.
fn parse(
    engine: &Engine,
    layout: &Layout,
    check: Check,
    bytes: &[u8],
    words: &mut [u8],
    tags: &mut [Tag],
) -> Option<BadPoint> {
    let (tasks, refused) = (tags.len().div_ceil(TASK_POINTS), Mutex::new(Vec::new()));
    let outputs = words.chunks_mut(words.len() / tags.len() * TASK_POINTS).zip(tags.chunks_mut(TASK_POINTS));
    let shares = Mutex::new(bytes.chunks(TASK_POINTS * layout.size()).zip(outputs).enumerate());
    engine.cpu().for_each(tasks, &|_| {
        let (task, (bytes, (words, tags))) =
            shares.lock().ok().and_then(|mut left| left.next()).expect("one for each task");
        let parsed = layout.parse(bytes, check);
        words[..8 * parsed.words.len()].copy_from_slice(bytemuck::cast_slice(&parsed.words));
        tags[..parsed.tags.len()].copy_from_slice(&parsed.tags);
        refused
            .lock()
            .expect("no task panics with it")
            .extend(parsed.refused.map(|bad| bad.after(task * TASK_POINTS)));
    });
    refused.into_inner().expect("no task panics with it").into_iter().min_by_key(|bad| bad.index)
}

impl Launcher {
    /// `bytes` has at least one point, and fewer than 2^30.
    pub fn decode(&mut self, engine: &Engine, layout: &Layout, check: Check, bytes: &[u8]) -> Result<Buffer> {
        let count = bytes.len() / layout.size();
        let size = count * 8 * self.group.point_words();
        let (mut words, mut tags) = (self.gpu.pinned(size)?, vec![Tag::Infinity; count]);
        // From an unreadable point on, the tags of its task say infinity, and the device passes over them.
        let unreadable = parse(engine, layout, check, bytes, &mut words, &mut tags);

        let (points, tagged, status) =
            (self.limbs(size / 4)?, self.limbs(count.div_ceil(4))?, self.zeroed(1)?);
        self.queue.write(&points, 0, &words)?;
        self.queue.write(&tagged, 0, bytemuck::cast_slice(&tags))?;
        let (plain, by_parity) = (layout.form() == Form::Plain, layout.sign() == Sign::Odd);
        let [curve, subgroup] = [Check::Curve, Check::Subgroup].map(|level| check >= level);
        if plain || curve {
            let arguments: [&dyn Argument; 9] = [
                &points,
                &tagged,
                &count,
                &plain,
                &layout.is_compressed(),
                &by_parity,
                &curve,
                &subgroup,
                &status,
            ];
            // SAFETY: the buffers have a point and a tag for each of `count`.
            unsafe { self.launch(Module::Decode, "decode", count, &arguments)? };
        }
        let [reported] = self.read(&status, 0)?;
        let invalid = (reported != 0)
            .then(|| BadPoint { index: !reported as usize / 4, fault: FAULTS[!reported as usize % 4] });
        unreadable
            .into_iter()
            .chain(invalid)
            .min_by_key(|bad| bad.index)
            .map_or(Ok(points), |bad| Err(Error::Point(bad)))
    }
}
