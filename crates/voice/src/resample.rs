//! A windowed-sinc resampler. Libraries choose their instructions by the machine, and so differ in the last bits.

use std::f32::consts::PI;

use kinerig_math::Real;

/// Zero crossings of the kernel on each side.
const CROSSINGS: usize = 12;
/// Entries of the kernel's table between two zero crossings.
const TAPS_PER_CROSSING: usize = 512;

#[derive(Clone)]
pub(crate) struct Resampler {
    from: u64,
    to: u64,
    /// The cutoff frequency, as a fraction of the input's Nyquist frequency.
    cutoff: f32,
    /// Half of the kernel's width, in input samples.
    half_width: u64,
    kernel: Box<[f32]>,
    ring: Box<[f32]>,
    input_count: u64,
    output_count: u64,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Self {
        let cutoff = 0.97 * (to as f32 / from as f32).min(1.0);
        let half_width = (CROSSINGS as f32 / cutoff) as u64 + 1;
        let tap = |index: usize| {
            let x = (index as f32 / TAPS_PER_CROSSING as f32 * PI).max(1e-6);
            Real::sin_cos(x).0 / x * (0.5 + 0.5 * Real::sin_cos(x / CROSSINGS as f32).1)
        };
        let kernel = (0..CROSSINGS * TAPS_PER_CROSSING).map(tap).collect();
        let ring = (2 * half_width + 2).next_power_of_two();
        let ring = vec![0.0; ring as usize].into();
        Self { from: from.into(), to: to.into(), cutoff, half_width, kernel, ring, input_count: 0, output_count: 0 }
    }

    /// Takes one input sample. Output sample `n` is at the time `n / to`, and is passed to `emit` once enough input has
    /// come after that time.
    pub fn push(&mut self, sample: f32, mut emit: impl FnMut(f32)) {
        if self.from == self.to {
            return emit(sample);
        }
        let mask = self.ring.len() as u64 - 1;
        self.ring[(self.input_count & mask) as usize] = sample;
        self.input_count += 1;
        while self.output_count * self.from + self.half_width * self.to < self.input_count * self.to {
            let whole = self.output_count * self.from / self.to;
            let remainder = self.output_count * self.from % self.to;
            let first = (whole + 1).saturating_sub(self.half_width);
            let mut sum = 0.0;
            let mut offset = (first as i64 - whole as i64) as f32 - remainder as f32 / self.to as f32;
            for index in first..=whole + self.half_width {
                let weight = self.kernel.get((offset.abs() * self.cutoff * TAPS_PER_CROSSING as f32 + 0.5) as usize);
                sum += weight.unwrap_or(&0.0) * self.ring[(index & mask) as usize];
                offset += 1.0;
            }
            emit(sum * self.cutoff);
            self.output_count += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_phase_and_one_above_the_new_band_is_gone() {
        for (from, hertz, kept) in
            [(44_100, 1000.0, 1.0), (8000, 700.0, 1.0), (96_000, 5000.0, 1.0), (48_000, 11e3, 0.0)]
        {
            let mut resampler = Resampler::new(from, 16_000);
            let mut output = Vec::new();
            let tone = |index: usize, rate: u32| (std::f64::consts::TAU * hertz * index as f64 / f64::from(rate)).sin();
            (0..from as usize / 4).for_each(|index| resampler.push(tone(index, from) as f32, |x| output.push(x)));
            assert!(output.len() > 3900);
            for (index, &x) in output.iter().enumerate().skip(50) {
                assert!((f64::from(x) - kept * tone(index, 16_000)).abs() < 0.01, "{from} Hz, sample {index}");
            }
        }
    }
}
