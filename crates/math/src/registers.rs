//! What a wide lane needs of each instruction set beyond arithmetic.

use crate::rows::{WIDTH, WideRow};

/// Transposes the four-by-four blocks that lie side by side in four rows. No float leaves its 128 bits, which is the
/// kind of shuffle that every processor does fast.
#[cfg_attr(target_arch = "x86_64", allow(dead_code))]
#[inline(always)]
pub(crate) fn transposed(rows: [WideRow; 4]) -> [WideRow; 4] {
    let from: [[f32; WIDTH]; 4] = bytemuck::cast(rows);
    let mut to = from;
    for row in 0..4 {
        for lane in 0..WIDTH {
            to[row][lane] = from[lane % 4][lane - lane % 4 + row];
        }
    }
    bytemuck::cast(to)
}

macro_rules! x86 {
    ($module:ident, $level:ident, $vector:ty, $class:ident[$($part:ident)*], $low:ident, $high:ident, $shuffle:ident) => {
        #[cfg(target_arch = "x86_64")]
        pub(crate) mod $module {
            use std::arch::x86_64::*;

            use crate::rows::WideRow;

            type Parts = [$vector; size_of::<WideRow>() / size_of::<$vector>()];

            fearless_simd::kernel!(
                #[inline(always)]
                pub fn transposed(_level: $level, rows: [WideRow; 4]) -> [WideRow; 4] {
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

            fearless_simd::kernel!(
                #[inline(always)]
                #[allow(unsafe_code)]
                pub fn scheduling_barrier(_level: $level, row: WideRow) -> WideRow {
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
        }
    };
}

x86!(sse2, Sse2, __m128, xmm_reg[a b c d], _mm_unpacklo_ps, _mm_unpackhi_ps, _mm_shuffle_ps);
x86!(avx2, Avx2, __m256, ymm_reg[a b], _mm256_unpacklo_ps, _mm256_unpackhi_ps, _mm256_shuffle_ps);
x86!(avx512, Avx512, __m512, zmm_reg[a], _mm512_unpacklo_ps, _mm512_unpackhi_ps, _mm512_shuffle_ps);

#[test]
#[cfg(target_arch = "x86_64")]
fn the_portable_transpose_matches_the_processors() {
    let rows: [WideRow; 4] = bytemuck::cast(std::array::from_fn::<f32, 64, _>(|i| i as f32));
    let floats = bytemuck::cast::<_, [f32; 64]>;
    let level = fearless_simd::Level::new().as_sse2().unwrap();
    assert_eq!(floats(sse2::transposed(level, rows)), floats(transposed(rows)));
}
