//! A record's sums go in, for each gate; its spectra and its kurtosis come out.

use crate::backend::Job;
use isofold_cpu::Cpu;
use isofold_fft_order::Float;
use std::sync::Mutex;

/// The floats that a thread writes at a time.
const PIECE: usize = 1 << 16;

/// One gate of a finished record.
pub(super) struct Gate<'a> {
    /// `None` if it had no live frame.
    pub sum: Option<&'a [f32]>,
    /// What its idle frames add to channel 0: XX, YY and Re conj(X) Y.
    pub idle: [f64; 3],
    pub whole_frames: u64,
}

/// By product, then gate, then channel.
pub(super) fn spectra(job: &Job, cpu: &Cpu, gates: &[Gate<'_>; 2], room: Vec<f32>) -> Vec<f32> {
    let channels = job.channels();
    fill(job, cpu, job.power_planes(), room, &|product, gate, first, piece| {
        let Gate { sum, idle, .. } = gates[gate];
        match sum {
            Some(sum) => combine(job, product, |plane| &sum[plane * channels + first..], piece),
            None => piece.fill(0.0),
        }
        if first == 0 {
            let live =
                |plane: usize| sum.and_then(|sum| sum.get(plane * channels)).map_or(0.0, |&x| f64::from(x));
            let direct = [0, 1, 2, 3].map(|plane| (live(plane) + idle.get(plane).unwrap_or(&0.0)) as f32);
            combine(job, product, |plane| &direct[plane..], &mut piece[..1]);
        }
    })
}

/// By polarisation, then gate, then channel. The scale of S1 and S2 cancels.
pub(super) fn kurtosis(job: &Job, cpu: &Cpu, gates: &[Gate<'_>; 2], room: Vec<f32>) -> Vec<f32> {
    let channels = job.channels();
    fill(job, cpu, job.polarisations, room, &|polarisation, gate, first, piece| {
        let Gate { sum: Some(sum), whole_frames: m @ 2.., .. } = gates[gate] else {
            return piece.fill(f32::NAN.canonical());
        };
        let (m, moments) = (m as f64, &sum[(job.power_planes() + 2 * polarisation) * channels + first..]);
        for ((to, &s1), &s2) in piece.iter_mut().zip(moments).zip(&moments[channels..]) {
            let (s1, s2) = (f64::from(s1), f64::from(s2));
            *to = (((m + 1.0) / (m - 1.0) * (m * s2 / (s1 * s1) - 1.0)) as f32).canonical();
        }
    })
}

/// A product from the planes: I = XX + YY, Q = XX - YY, and U and V are twice their own.
fn combine<'a>(job: &Job, product: usize, plane: impl Fn(usize) -> &'a [f32], piece: &mut [f32]) {
    if !job.cross {
        return piece.iter_mut().zip(plane(product)).for_each(|(to, power)| *to = power.canonical());
    }
    let (first, second, sign) = [(0, 1, 1.0), (0, 1, -1.0), (2, 2, 1.0), (3, 3, 1.0)][product];
    for ((to, x), y) in piece.iter_mut().zip(plane(first)).zip(plane(second)) {
        *to = (x + sign * y).canonical();
    }
}

/// Is given a product, a gate, a channel as the FFT counts them, and floats to overwrite from that channel on.
type Writer<'a> = &'a (dyn Fn(usize, usize, usize, &mut [f32]) + Sync);

/// So many spectra for each gate, in `room` if it has their length. Complex samples have negative frequencies first.
fn fill(job: &Job, cpu: &Cpu, products: usize, room: Vec<f32>, write: Writer<'_>) -> Vec<f32> {
    let (channels, mut tasks) = (job.channels(), Vec::new());
    let (length, negative) = (2 * products * channels, if job.complex { channels / 2 } else { 0 });
    let mut all = if room.len() == length { room } else { vec![0.0; length] };
    let shared = all.len() > 2 * PIECE;
    for (line, spectrum) in all.chunks_exact_mut(channels).enumerate() {
        let (low, high) = spectrum.split_at_mut(negative);
        for (start, half) in [(channels - negative, low), (0, high)] {
            for (first, piece) in (start..).step_by(PIECE).zip(half.chunks_mut(PIECE)) {
                if shared {
                    tasks.push((line, first, Mutex::new(piece)));
                } else {
                    write(line / 2, line % 2, first, piece);
                }
            }
        }
    }
    if shared {
        cpu.for_each(tasks.len(), &|task| {
            let (line, first, piece) = &tasks[task];
            write(line / 2, line % 2, *first, &mut piece.lock().expect("one thread for each task"));
        });
    }
    all
}
