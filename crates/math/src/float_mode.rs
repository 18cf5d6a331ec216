//! One floating-point mode for all evaluation, whatever mode the host runs in.

/// Runs `work` in IEEE 754's default mode: rounding to nearest, with no traps, and with denormals.
///
/// Engines often flush denormals to zero, but WebAssembly cannot, and x86 and ARM do it differently. Denormals are slow
/// on some processors, so a frame keeps them from arising instead: see [`Real::flushed`](crate::Real::flushed).
#[inline]
pub fn with_standard_floats<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(Option<register::Word>);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.into_iter().for_each(register::write);
        }
    }
    // The compiler takes arithmetic to be free of modes and may move it, but not out of a call that it cannot see into.
    #[inline(never)]
    fn opaque<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(work)()
    }

    // Writing the register stalls the processor, and most hosts are in this mode already.
    let restore = Restore(Some(register::read()).filter(|word| word & !register::STATUS != register::STANDARD));
    if restore.0.is_some() {
        register::write(register::STANDARD);
    }
    opaque(work)
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod register {
    use std::arch::asm;

    pub type Word = u32;
    /// MXCSR with every exception masked.
    pub const STANDARD: Word = 0x1f80;
    /// The bits that tell which exceptions have occurred, and are no part of the mode.
    pub const STATUS: Word = 0x3f;

    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: SIMD control register. The instruction writes four bytes to `word` and nothing else.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: SIMD control register. `word` is `STANDARD` or was read from it, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
mod register {
    use std::arch::asm;

    pub type Word = u64;
    /// FPCR with nothing set.
    pub const STANDARD: Word = 0;
    pub const STATUS: Word = 0;

    pub fn read() -> Word {
        let word;
        // SAFETY: SIMD control register, which every process may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: SIMD control register. `word` is `STANDARD` or was read from it, so no reserved bit is set.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Word = u32;
    pub const STANDARD: Word = 0;
    pub const STATUS: Word = 0;

    pub fn read() -> Word {
        STANDARD
    }

    pub fn write(_: Word) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use std::hint::black_box;

    use super::{register, with_standard_floats};

    #[test]
    fn overrides_the_hosts_mode_and_puts_it_back() {
        const TRUNCATE_AND_FLUSH: register::Word = if cfg!(target_arch = "x86_64") { 0xffc0 } else { 7 << 22 };
        let results = || [black_box(1f32) / 3.0, black_box(f32::MIN_POSITIVE) * 0.5].map(|x| black_box(x).to_bits());
        let original = register::read();
        register::write(TRUNCATE_AND_FLUSH);
        let inside = with_standard_floats(results);
        let outside = results();
        register::write(original);
        assert_eq!((inside, outside), ([0x3eaa_aaab, 0x0040_0000], [0x3eaa_aaaa, 0]));
    }
}
