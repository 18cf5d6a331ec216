//! Sine, arctangent, exponential and logarithm from basic operations, since platforms' own differ in their last bits.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LOG2_E, PI, SQRT_2};

use crate::lane::{Lane, ROUNDER, TWO_TO_23};
use crate::outlined;

/// ln 2 in two parts; the first has so few bits that multiplying it by an exponent is exact.
const LN_2: [f32; 2] = [2839.0 / 4096.0, 3.194_618_3e-5];

/// `c[0] + c[1]·x + c[2]·x² + …`, summed in pairs as Estrin does, since kernels wait on latency more than on
/// throughput.
#[inline(always)]
fn polynomial<L: Lane, const N: usize>(x: L, c: [f32; N]) -> L {
    let pair = |i: usize| [c[i.min(N - 1)], c[(i + 1).min(N - 1)]];
    let [c0, c1] = pair(0);
    let [c2, c3] = pair(2);
    let [c4, c5] = pair(4);
    let [c6, _] = pair(6);
    let square = (x * x).scheduling_barrier();
    let low = (x * c1 + c0) + (x * c3 + c2) * square;
    let high = match N {
        4 => return low.scheduling_barrier(),
        5 => L::splat(c4),
        7 => (x * c5 + c4) + square * c6,
        _ => unreachable!(),
    };
    (low + high * (square * square)).scheduling_barrier()
}

/// A square for a series. Below 2⁻²⁸ its terms are lost in rounding anyway, and its powers would be denormal, which is slow.
#[inline(always)]
fn floored<L: Lane>(square: L) -> L {
    L::splat(1.0 / 268_435_456.0).max(square)
}

#[inline(always)]
pub(crate) fn sin_cos<L: Lane>(x: L) -> (L, L) {
    outlined!(L, {
        // Cody and Waite's reduction: π/2 in 8-bit parts, whose products are exact for 65,536 quarter turns.
        const QUARTER_TURN: [f32; 4] = [201.0 / 128.0, 253.0 / 524_288.0, 170.0 / 134_217_728.0, 9.920_935e-10];
        let quadrant = x * FRAC_2_PI + ROUNDER;
        let n = (quadrant - ROUNDER).scheduling_barrier();
        let r = x - n * QUARTER_TURN[0] - n * QUARTER_TURN[1] - n * QUARTER_TURN[2] - n * QUARTER_TURN[3];
        // Beyond that range the phase is lost, and the bound keeps the result within ±1. NaN passes through it.
        let r = L::splat(1.0).min(L::splat(-1.0).max(r)).scheduling_barrier();

        let z = floored(r * r);
        let sine = r + r * z * polynomial(z, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
        let cosine = z * polynomial(z, [-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]) + 1.0;
        let odd = quadrant.shifted_left(31);
        let second_half = quadrant.shifted_left(30);
        (
            odd.choose(cosine, sine).flipped_by(second_half),
            odd.choose(sine, cosine).flipped_by(second_half).flipped_by(odd),
        )
    })
}

#[inline(always)]
pub(crate) fn atan2<L: Lane>(y: L, x: L) -> L {
    outlined!(L, {
        // A minimax fit of (atan t / t − 1) / t² for |t| up to tan(π/8).
        const FIT: [f32; 5] = [-0.333_333_16, 0.199_984_79, -0.142_436_28, 0.105_942_75, -0.060_788_53];
        let abs_x = x.abs();
        let abs_y = y.abs();
        // The two orders of operands let a NaN on either side through.
        let small = abs_x.min(abs_y);
        let large = abs_y.max(abs_x);
        let near_diagonal = (large * (SQRT_2 - 1.0)).lt(small);
        let shift = L::from_mask(near_diagonal);
        let numerator = small - L::select(near_diagonal, large, L::splat(0.0));
        let t = numerator / L::splat(f32::MIN_POSITIVE).max(large + small * shift);

        let z = floored(t * t);
        let octant = t + t * z * polynomial(z, FIT) + shift * FRAC_PI_4;
        let quadrant = L::select(abs_x.lt(abs_y), L::splat(FRAC_PI_2) - octant, octant);
        L::select(x.below(0.0), L::splat(PI) - quadrant, quadrant).times_sign_of(y)
    })
}

/// The angle in 0…π/2 whose squared sine and cosine these are. They must sum to 1, which saves a division.
#[inline(always)]
pub fn atan2_of_squares<L: Lane>(sine: L, cosine: L) -> L {
    // A minimax fit of (asin s / s − 1) / s² for s² up to 1/2.
    const FIT: [f32; 7] =
        [0.166_669_06, 0.074_885_11, 0.046_498_485, 0.016_413_374, 0.076_894_686, -0.092_496_85, 0.111_241_34];
    let z = sine.min(cosine).scheduling_barrier();
    let s = z.sqrt();
    let z = floored(z);
    let octant = s + s * z * polynomial(z, FIT);
    // The sign of the difference chooses, since one lane would take a branch that cannot be predicted.
    (cosine - sine).choose(L::splat(FRAC_PI_2) - octant, octant)
}

/// 2ⁿ for an integer `n` in −126…127.
#[inline(always)]
fn power_of_two<L: Lane>(n: L) -> L {
    (n + (ROUNDER + 127.0)).shifted_left(23)
}

#[inline(always)]
pub(crate) fn exp<L: Lane>(x: L) -> L {
    outlined!(L, {
        let x = L::splat(90.0).min(L::splat(-110.0).max(x));
        let n = x * LOG2_E + ROUNDER - ROUNDER;
        let r = x - n * LN_2[0] - n * LN_2[1];
        let series = r * polynomial(r, [1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0]) + 1.0;
        // Scaling in two halves overflows and underflows just where the result does.
        let half = n * 0.5 + ROUNDER - ROUNDER;
        series * power_of_two(half) * power_of_two(n - half)
    })
}

#[inline(always)]
pub(crate) fn ln<L: Lane>(x: L) -> L {
    outlined!(L, {
        // x = m · 2ᵉ with m in √½…√2, and ln m = 2·atanh((m − 1) / (m + 1)).
        let m = x.with_bits(0x007f_ffff, 1f32.to_bits());
        let e = x.shifted_right(23).with_bits(0xff, TWO_TO_23.to_bits()) - (TWO_TO_23 + 127.0);
        let halve = L::from_mask(m.above(SQRT_2));
        let m = m - m * halve * 0.5;
        let e = e + halve;
        let s = (m - 1.0) / (m + 1.0);
        let z = s * s;
        let ln =
            e * LN_2[0] + (s * 2.0 + (s * z * polynomial(z, [2.0 / 3.0, 0.4, 2.0 / 7.0, 2.0 / 9.0]) + e * LN_2[1]));

        // A denormal counts as zero.
        let zero = x.abs().below(f32::MIN_POSITIVE);
        let special = L::select(zero, L::splat(f32::NEG_INFINITY), L::select(x.below(0.0), L::splat(f32::NAN), x));
        L::select(L::splat(f32::MIN_POSITIVE).le(x) & x.below(f32::INFINITY), ln, special)
    })
}

/// Implements the elementary functions of [`Real`](crate::Real) for a [`Lane`].
macro_rules! elementary_functions {
    () => {
        #[inline(always)]
        fn times_sign_of(self, other: Self) -> Self {
            // By the sign bit, since one lane would take a branch that cannot be predicted. Adding zero makes −0 count
            // as +0.
            self.flipped_by(other + 0.0)
        }
        #[inline(always)]
        fn sin_cos(self) -> (Self, Self) {
            $crate::elementary::sin_cos(self)
        }
        #[inline(always)]
        fn atan2(y: Self, x: Self) -> Self {
            $crate::elementary::atan2(y, x)
        }
        #[inline(always)]
        fn exp(self) -> Self {
            $crate::elementary::exp(self)
        }
        #[inline(always)]
        fn ln(self) -> Self {
            $crate::elementary::ln(self)
        }
    };
}
pub(super) use elementary_functions;

#[cfg(test)]
mod tests {
    use crate::lane::Real;

    fn sweep(from: f32, to: f32) -> impl Iterator<Item = f32> {
        (0..=200_000).map(move |i| from + (to - from) * (i as f32 / 200_000.0))
    }

    fn assert_relative(ours: f32, exact: f64, at: f32) {
        assert!((f64::from(ours) - exact).abs() <= 3e-7 * exact.abs(), "{ours} is not {exact}, at {at}");
    }

    #[test]
    fn sine_and_cosine_match_double_precision() {
        for x in sweep(-7.0, 7.0).chain(sweep(-1e5, 1e5)) {
            let (sine, cosine) = Real::sin_cos(x);
            let exact = f64::from(x).sin_cos();
            assert!((f64::from(sine) - exact.0).abs() < 2e-7 && (f64::from(cosine) - exact.1).abs() < 2e-7, "{x}");
        }
        assert!(sweep(1e5, 3e38).all(|x| Real::sin_cos(x).0.abs() <= 1.0));
        assert!(Real::sin_cos(f32::INFINITY).0.is_nan() && Real::sin_cos(f32::NAN).1.is_nan());
    }

    #[test]
    fn arctangent_matches_double_precision() {
        for (i, angle) in sweep(1e-3 - std::f32::consts::PI, std::f32::consts::PI - 1e-3).enumerate() {
            let radius = 10f32.powi(i as i32 % 40 - 20);
            let y = angle.sin() * radius;
            let x = angle.cos() * radius;
            assert_relative(Real::atan2(y, x), f64::from(y).atan2(f64::from(x)), angle);
        }
        assert_eq!(Real::atan2(0.0, 0.0), 0.0);
        assert_eq!(Real::atan2(f32::INFINITY, 1.0), std::f32::consts::FRAC_PI_2);
        assert!(Real::atan2(f32::NAN, 1.0).is_nan() && Real::atan2(1.0, f32::NAN).is_nan());
    }

    #[test]
    fn the_angle_of_squares_matches_double_precision() {
        for angle in sweep(1e-6, std::f32::consts::FRAC_PI_2) {
            let (sine, cosine) = f64::from(angle).sin_cos();
            assert_relative(
                super::atan2_of_squares((sine * sine) as f32, (cosine * cosine) as f32),
                angle.into(),
                angle,
            );
        }
    }

    #[test]
    fn exponential_and_logarithm_match_double_precision() {
        for x in sweep(-87.0, 88.5).chain(sweep(-0.1, 0.1)) {
            assert_relative(Real::exp(x), f64::from(x).exp(), x);
            assert_relative(Real::ln(x.exp()), f64::from(x.exp()).ln(), x);
        }
        assert_eq!([Real::exp(89f32), Real::exp(f32::NEG_INFINITY)], [f32::INFINITY, 0.0]);
        assert_eq!([Real::ln(0f32), Real::ln(f32::INFINITY)], [f32::NEG_INFINITY, f32::INFINITY]);
        assert!(Real::ln(-1f32).is_nan() && Real::exp(f32::NAN).is_nan());
    }

    #[test]
    fn rounding_matches_the_standard_library() {
        for x in sweep(-50.0, 50.0).chain(sweep(-2e7, 2e7)).chain([0.5, 1.5, 2.5, -2.5, 1e30]) {
            assert_eq!([Real::round_ties_even(x), Real::floor(x)], [x.round_ties_even(), x.floor()], "{x}");
        }
    }
}
