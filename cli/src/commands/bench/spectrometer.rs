//! `isofold bench spectrometer`: typical settings go in; the sample rate that a device keeps up with comes out.

use super::{BUDGET, Bench, Limits, MOST_RUNS};
use crate::compare::best_time;
use crate::failure::Result;
use crate::report::{Report, table};
use isofold_spectrometer::{Encoding, Heaps, Products, Settings, Signal, Simulator, Spectrometer, Stream};
use serde_json::json;

const HEAP_SAMPLES: usize = 4096;
/// The encoding, the polarisations, and the logarithm of the FFT's length.
const CASES: [(Encoding, usize, u32); 5] = [
    (Encoding::I8, 1, 11),
    (Encoding::I8, 1, 16),
    (Encoding::I8, 1, 20),
    (Encoding::I12, 2, 20),
    (Encoding::I12, 1, 24),
];
/// The blocks of a record, which one timed run makes.
const BLOCKS: usize = 4;

impl Bench<'_> {
    /// A block has as many samples as an array has elements, or two frames if that is more.
    pub(super) fn spectrometers(&self, limits: &Limits) -> Result<Report> {
        // The device on which `auto` found its limits.
        let device = match self.device.id().as_str() {
            "auto" => isofold::Device::open(&limits.device)?.with_threads(self.device.threads()),
            _ => self.device.clone(),
        };
        let (mut rows, mut kernels) = (Vec::new(), Vec::new());
        for (encoding, polarisations, power) in CASES {
            let (products, word) =
                if polarisations == 2 { (Products::Stokes, "Stokes") } else { (Products::Power, "power") };
            let name = format!("{} bits, {word}, N = 2^{power}", encoding.bits());
            self.monitor.begin(&format!("timing {name}"), None);
            let samples = self.elements.max(polarisations * (2 * HEAP_SAMPLES).max(2 << power));
            let heap_bytes = HEAP_SAMPLES * encoding.bits() / 8;
            let mut block = vec![0; samples / HEAP_SAMPLES * (heap_bytes + 8)];
            let mut stream = Stream::new(encoding, polarisations);
            stream.heaps = Some(Heaps::new(block.len(), heap_bytes));
            Simulator::new(&device, &stream, &Signal::default())?.fill(&mut block);

            let frames = (BLOCKS * samples / polarisations) >> power;
            let mut settings = Settings::new(stream, 1 << power, frames as u64);
            settings.products = products;
            let mut spectrometer = Spectrometer::new(&device, &settings)?;
            spectrometer.keep(block.clone())?;
            let mut rate = |host: Option<&[u8]>| -> Result<f64> {
                let mut run = || {
                    for _ in 0..BLOCKS {
                        match host {
                            Some(bytes) => spectrometer.push(bytes, &mut drop)?,
                            None => spectrometer.push_kept(&mut drop)?,
                        }
                    }
                    Ok(spectrometer.flush(&mut drop)?)
                };
                run()?;
                Ok((BLOCKS * samples) as f64 / best_time(BUDGET, MOST_RUNS, run)? / 1e9)
            };
            let resident = rate(None)?;
            let from_host = if device.counters().is_some() { rate(Some(&block))? } else { resident };
            kernels.push(json!({
                "kernel": name, "gsample_per_s": resident, "gsample_per_s_from_host": from_host,
            }));
            rows.push([name, format!("{resident:.2}"), format!("{from_host:.2}")]);
        }
        let text = table(["spectrometer", ">Gsample/s", ">from host memory"], rows);
        Ok(self.report(self.elements, limits, &text, kernels))
    }
}
