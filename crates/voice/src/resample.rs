//! A windowed-sinc resampler. Libraries choose their instructions by the machine, and so differ in the last bits.

use std::f32::consts::PI;

use kinerig_math::Real;

/// Zero crossings of the kernel on each side, and its table's entries between two.
const CROSSINGS: usize = 12;
const FINE: usize = 512;

#[derive(Clone)]
pub(crate) struct Resampler {
    from: u64,
    to: u64,
    /// As a share of the input's highest frequency.
    cutoff: f32,
    /// Half of the kernel's width, in input samples.
    reach: u64,
    kernel: Box<[f32]>,
    ring: Box<[f32]>,
    taken: u64,
    given: u64,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Self {
        let cutoff = 0.97 * (to as f32 / from as f32).min(1.0);
        let reach = (CROSSINGS as f32 / cutoff) as u64 + 1;
        let tap = |index: usize| {
            let x = (index as f32 / FINE as f32 * PI).max(1e-6);
            Real::sin_cos(x).0 / x * (0.5 + 0.5 * Real::sin_cos(x / CROSSINGS as f32).1)
        };
        let kernel = (0..CROSSINGS * FINE).map(tap).collect();
        let ring = (2 * reach + 2).next_power_of_two();
        let ring = vec![0.0; ring as usize].into();
        Self { from: from.into(), to: to.into(), cutoff, reach, kernel, ring, taken: 0, given: 0 }
    }

    /// Output sample `n` is at the time `n / to`, and is given once enough input has come after that.
    pub fn push(&mut self, sample: f32, mut give: impl FnMut(f32)) {
        if self.from == self.to {
            return give(sample);
        }
        let mask = self.ring.len() as u64 - 1;
        self.ring[(self.taken & mask) as usize] = sample;
        self.taken += 1;
        while self.given * self.from + self.reach * self.to < self.taken * self.to {
            let whole = self.given * self.from / self.to;
            let part = self.given * self.from % self.to;
            let first = (whole + 1).saturating_sub(self.reach);
            let mut sum = 0.0;
            let mut offset = (first as i64 - whole as i64) as f32 - part as f32 / self.to as f32;
            for index in first..=whole + self.reach {
                let weight = self.kernel.get((offset.abs() * self.cutoff * FINE as f32 + 0.5) as usize);
                sum += weight.unwrap_or(&0.0) * self.ring[(index & mask) as usize];
                offset += 1.0;
            }
            give(sum * self.cutoff);
            self.given += 1;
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
