//! WebAssembly's 128-bit SIMD. It uses none of the relaxed instructions, whose results depend on the processor.

use std::arch::wasm32::*;

use bytemuck::Pod;
use fearless_simd::WasmSimd128;

use super::{LANES, Permute, Registers, Row};

#[inline(always)]
fn parts<R: Pod>(row: &mut R) -> &mut [v128] {
    bytemuck::cast_slice_mut(std::slice::from_mut(row))
}

/// Combines two rows, four lanes at a time.
macro_rules! zipped {
    ($a:expr, $b:expr, $operation:expr) => {{
        let [mut a, mut b] = [$a, $b];
        for part in 0..parts(&mut a).len() {
            parts(&mut a)[part] = $operation(parts(&mut a)[part], parts(&mut b)[part]);
        }
        a
    }};
}

/// `b` if either is NaN. The plain `f32x4.min` gives NaN, and takes many instructions on x86.
#[inline(always)]
pub fn min<R: Pod>(a: R, b: R) -> R {
    zipped!(b, a, f32x4_pmin)
}

/// `b` if either is NaN.
#[inline(always)]
pub fn max<R: Pod>(a: R, b: R) -> R {
    zipped!(b, a, f32x4_pmax)
}

/// Repeats the low byte of each lane through that lane.
#[inline(always)]
fn low_bytes(lanes: v128) -> v128 {
    u8x16_shuffle::<0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12>(lanes, lanes)
}

/// 2ⁿ for `n` below 32. No instruction shifts each lane by its own count, so shifts multiply by this.
#[inline(always)]
fn power_of_two(n: v128) -> v128 {
    // Each byte looks up its own bit, and an index that is outside the table gives 0.
    let bit_in_byte = u8x16_sub(low_bytes(n), u32x4_splat(0x1810_0800));
    u8x16_swizzle(u64x2(0x8040_2010_0804_0201, 0), bit_in_byte)
}

#[inline(always)]
pub fn shifted_left(words: [u32; LANES], bits: [u32; LANES]) -> [u32; LANES] {
    let shift = |words, bits| u32x4_mul(words, power_of_two(bits));
    bytemuck::cast(zipped!(bytemuck::cast::<_, Row>(words), bytemuck::cast(bits), shift))
}

#[inline(always)]
pub fn shifted_right(words: [u32; LANES], bits: [u32; LANES]) -> [u32; LANES] {
    let shift = |words, bits| {
        let factors = power_of_two(u32x4_sub(u32x4_splat(31), bits));
        let low = u64x2_shr(u64x2_extmul_low_u32x4(words, factors), 31);
        let high = u64x2_shr(u64x2_extmul_high_u32x4(words, factors), 31);
        u32x4_shuffle::<0, 2, 4, 6>(low, high)
    };
    bytemuck::cast(zipped!(bytemuck::cast::<_, Row>(words), bytemuck::cast(bits), shift))
}

impl<R: Pod> Registers<R> for WasmSimd128 {
    #[inline(always)]
    fn transposed(self, [a, b, c, d]: [R; 4]) -> [R; 4] {
        let low = [zipped!(a, b, u32x4_shuffle::<0, 4, 1, 5>), zipped!(c, d, u32x4_shuffle::<0, 4, 1, 5>)];
        let high = [zipped!(a, b, u32x4_shuffle::<2, 6, 3, 7>), zipped!(c, d, u32x4_shuffle::<2, 6, 3, 7>)];
        [
            zipped!(low[0], low[1], u64x2_shuffle::<0, 2>),
            zipped!(low[0], low[1], u64x2_shuffle::<1, 3>),
            zipped!(high[0], high[1], u64x2_shuffle::<0, 2>),
            zipped!(high[0], high[1], u64x2_shuffle::<1, 3>),
        ]
    }
}

impl Permute for WasmSimd128 {
    #[inline(always)]
    fn permuted(self, row: &Row, lanes: &[u32; LANES]) -> Row {
        let [low, high]: [v128; 2] = bytemuck::cast(*row);
        let mut halves: [v128; 2] = bytemuck::cast(*lanes);
        for half in &mut halves {
            let first_bytes = u32x4_shl(v128_and(*half, u32x4_splat(7)), 2);
            let bytes = v128_or(low_bytes(first_bytes), u32x4_splat(0x0302_0100));
            *half = v128_or(u8x16_swizzle(low, bytes), u8x16_swizzle(high, v128_xor(bytes, u8x16_splat(16))));
        }
        bytemuck::cast(halves)
    }
}
