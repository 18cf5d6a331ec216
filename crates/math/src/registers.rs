//! What a vector of lanes needs of each instruction set beyond arithmetic.

use bytemuck::Pod;

use crate::rows::{LANES, Row};

/// Operations on a row type `R` that an instruction set can do better than plain code.
pub(crate) trait Registers<R: Pod>: Copy {
    /// Transposes the four-by-four blocks that lie side by side in four rows. No float leaves its 128 bits, which is
    /// the kind of shuffle that every processor does fast.
    #[inline(always)]
    fn transposed(self, rows: [R; 4]) -> [R; 4] {
        transposed(rows)
    }

    #[inline(always)]
    fn scheduling_barrier(self, row: R) -> R {
        row
    }
}

pub(crate) trait Permute: Copy {
    /// Lane `i` of the result is lane `lanes[i] % 8` of `row`.
    #[inline(always)]
    fn permuted(self, row: &Row, lanes: &[u32; LANES]) -> Row {
        let mut permuted = *row;
        for (float, &lane) in permuted.0.iter_mut().zip(lanes) {
            *float = row.0[lane as usize % LANES];
        }
        permuted
    }

    /// Extends the sign of each byte.
    #[inline(always)]
    fn widened(self, bytes: &[i8; LANES]) -> [u32; LANES] {
        let mut words = [0; LANES];
        for (word, &byte) in words.iter_mut().zip(bytes) {
            *word = byte as u32;
        }
        words
    }
}

#[inline(always)]
fn transposed<R: Pod>(rows: [R; 4]) -> [R; 4] {
    let width = size_of::<R>() / size_of::<f32>();
    let from: &[f32] = bytemuck::cast_slice(&rows);
    let mut result = rows;
    let to: &mut [f32] = bytemuck::cast_slice_mut(&mut result);
    for row in 0..4 {
        for lane in 0..width {
            to[row * width + lane] = from[lane % 4 * width + lane - lane % 4 + row];
        }
    }
    result
}

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
pub(crate) mod wasm;

#[cfg(not(any(
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "wasm32", target_feature = "simd128")
)))]
mod portable {
    use super::{Permute, Registers};
    use crate::instruction_set::Baseline;
    use crate::rows::{Row, WideRow};

    impl Registers<Row> for Baseline {}
    impl Registers<WideRow> for Baseline {}
    impl Permute for Baseline {}
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::{Avx2, Avx512, Sse2};

    use super::{Permute, Registers};
    use crate::rows::{LANES, Row, WideRow};

    macro_rules! registers {
        ($level:ident, $row:ty, $vector:ty, $class:ident[$($part:ident)*], $low:ident, $high:ident, $shuffle:ident) => {
            impl Registers<$row> for $level {
                #[inline(always)]
                fn transposed(self, rows: [$row; 4]) -> [$row; 4] {
                    type Parts = [$vector; size_of::<$row>() / size_of::<$vector>()];
                    fearless_simd::kernel!(
                        #[inline(always)]
                        fn transposed(_level: $level, rows: [$row; 4]) -> [$row; 4] {
                            let [mut a, mut b, mut c, mut d]: [Parts; 4] = bytemuck::cast(rows);
                            for i in 0..a.len() {
                                let low = [$low(a[i], b[i]), $low(c[i], d[i])];
                                let high = [$high(a[i], b[i]), $high(c[i], d[i])];
                                a[i] = $shuffle::<0x44>(low[0], low[1]);
                                b[i] = $shuffle::<0xee>(low[0], low[1]);
                                c[i] = $shuffle::<0x44>(high[0], high[1]);
                                d[i] = $shuffle::<0xee>(high[0], high[1]);
                            }
                            bytemuck::cast([a, b, c, d])
                        }
                    );
                    transposed(self, rows)
                }

                #[inline(always)]
                fn scheduling_barrier(self, row: $row) -> $row {
                    type Parts = [$vector; size_of::<$row>() / size_of::<$vector>()];
                    fearless_simd::kernel!(
                        #[inline(always)]
                        #[allow(unsafe_code)]
                        fn scheduling_barrier(_level: $level, row: $row) -> $row {
                            let [$(mut $part),*]: Parts = bytemuck::cast(row);
                            // SAFETY: SIMD. It holds no instruction, and only names the registers.
                            unsafe {
                                std::arch::asm!(
                                    concat!("/*", $("{", stringify!($part), "}",)* "*/"),
                                    $($part = inout($class) $part,)*
                                    options(pure, nomem, nostack, preserves_flags),
                                );
                            }
                            bytemuck::cast([$($part),*])
                        }
                    );
                    scheduling_barrier(self, row)
                }
            }
        };
    }

    registers!(Sse2, Row, __m128, xmm_reg[a b], _mm_unpacklo_ps, _mm_unpackhi_ps, _mm_shuffle_ps);
    registers!(Sse2, WideRow, __m128, xmm_reg[a b c d], _mm_unpacklo_ps, _mm_unpackhi_ps, _mm_shuffle_ps);
    registers!(Avx2, Row, __m256, ymm_reg[a], _mm256_unpacklo_ps, _mm256_unpackhi_ps, _mm256_shuffle_ps);
    registers!(Avx2, WideRow, __m256, ymm_reg[a b], _mm256_unpacklo_ps, _mm256_unpackhi_ps, _mm256_shuffle_ps);
    registers!(Avx512, WideRow, __m512, zmm_reg[a], _mm512_unpacklo_ps, _mm512_unpackhi_ps, _mm512_shuffle_ps);

    impl Permute for Sse2 {}

    impl Permute for Avx2 {
        #[inline(always)]
        fn permuted(self, row: &Row, lanes: &[u32; LANES]) -> Row {
            fearless_simd::kernel!(
                #[inline(always)]
                fn permuted(_level: Avx2, row: Row, lanes: [u32; LANES]) -> Row {
                    bytemuck::cast(_mm256_permutevar8x32_ps(bytemuck::cast(row), bytemuck::cast(lanes)))
                }
            );
            permuted(self, *row, *lanes)
        }
    }
}
