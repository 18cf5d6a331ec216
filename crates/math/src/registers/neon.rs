//! NEON, which every ARM64 processor has.

use std::arch::aarch64::*;

use fearless_simd::Neon;

use super::{Permute, Registers};
use crate::rows::{LANES, Row, WideRow};

macro_rules! registers {
    ($row:ty) => {
        impl Registers<$row> for Neon {
            #[inline(always)]
            fn transposed(self, rows: [$row; 4]) -> [$row; 4] {
                type Parts = [float32x4_t; size_of::<$row>() / size_of::<float32x4_t>()];
                fearless_simd::kernel!(
                    #[inline(always)]
                    fn transposed(_level: Neon, rows: [$row; 4]) -> [$row; 4] {
                        let [mut a, mut b, mut c, mut d]: [Parts; 4] = bytemuck::cast(rows);
                        for i in 0..a.len() {
                            let low = [vzip1q_f32(a[i], c[i]), vzip1q_f32(b[i], d[i])];
                            let high = [vzip2q_f32(a[i], c[i]), vzip2q_f32(b[i], d[i])];
                            a[i] = vzip1q_f32(low[0], low[1]);
                            b[i] = vzip2q_f32(low[0], low[1]);
                            c[i] = vzip1q_f32(high[0], high[1]);
                            d[i] = vzip2q_f32(high[0], high[1]);
                        }
                        bytemuck::cast([a, b, c, d])
                    }
                );
                transposed(self, rows)
            }
        }
    };
}

registers!(Row);
registers!(WideRow);

impl Permute for Neon {
    /// Looks the row's bytes up in a table of two registers.
    #[inline(always)]
    fn permuted(self, row: &Row, lanes: &[u32; LANES]) -> Row {
        fearless_simd::kernel!(
            #[inline(always)]
            fn permuted(_level: Neon, row: Row, lanes: [u32; LANES]) -> Row {
                let mut parts: [uint32x4_t; 2] = bytemuck::cast(lanes);
                for part in &mut parts {
                    let lanes = vandq_u32(*part, vdupq_n_u32(LANES as u32 - 1));
                    let bytes = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), lanes, 0x0404_0404);
                    *part = vreinterpretq_u32_u8(vqtbl2q_u8(bytemuck::cast(row), vreinterpretq_u8_u32(bytes)));
                }
                bytemuck::cast(parts)
            }
        );
        permuted(self, *row, *lanes)
    }
}
