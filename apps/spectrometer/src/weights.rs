//! A window or a number of taps goes in; weights whose squares sum to N come out.

use crate::Window;
use isofold_fft_order::root;
use std::f64::consts::PI;

/// `taps * length` weights. More than one tap makes a polyphase filterbank, which has a window of its own.
pub(crate) fn weights(window: Window, taps: usize, length: usize) -> Vec<f32> {
    let span = taps * length;
    let sine = |k: i64, n: usize| -root::<f64>(k, n).im;
    let hann = |at: usize, period: usize| {
        let sine = sine(at as i64, 2 * period);
        sine * sine
    };
    let weight = |at: usize| match window {
        _ if taps > 1 => {
            // The sinc's argument is this over 2 N.
            let place = (2 * at + 1) as i64 - span as i64;
            let angle = PI * (place as f64 / (2 * length) as f64);
            hann(at, span - 1) * if place == 0 { 1.0 } else { sine(place, 4 * length) / angle }
        }
        Window::None => 1.0,
        Window::Hann => hann(at, length),
        Window::Hamming => 0.08 + 0.92 * hann(at, length),
    };
    // Both kinds are symmetric, which halves the work.
    let mirror = span - usize::from(taps > 1);
    let half: Vec<f64> = (0..=mirror / 2).map(weight).collect();
    let all = || (0..span).map(|at| half[at.min(mirror - at)]);
    let scale = (length as f64 / all().map(|w| w * w).sum::<f64>()).sqrt();
    all().map(|w| (w * scale) as f32).collect()
}
