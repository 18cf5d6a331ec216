//! GIF's LZW compression, free to choose among indices that look alike.
//!
//! Taking whichever acceptable index lengthens the current match makes a far smaller file than exact indices do, and
//! only the compressor knows which that is.

const CLEAR: u16 = 256;
const END: u16 = 257;
const CODES: usize = 4096;

pub(super) struct Compressor {
    bytes: Vec<u8>,
    /// Bits that do not fill a byte yet, and how many.
    pending: (u32, u32),
    /// For each code, the indices that extend it and the codes that they give.
    extensions: Vec<Vec<(u8, u16)>>,
    next_code: usize,
    /// The code that matches the indices not yet written.
    current: Option<u16>,
}

impl Compressor {
    pub fn new() -> Self {
        let extensions = vec![Vec::new(); CODES];
        // The first byte is the width of an index.
        let mut compressor = Self { bytes: vec![8], pending: (0, 0), extensions, next_code: 258, current: None };
        compressor.write(CLEAR);
        compressor
    }

    /// Adds the index of least `error` that lengthens the match, or else `best`, and returns the one it took.
    /// An index that will not do has no error.
    pub fn push(&mut self, best: u8, error: impl Fn(u8) -> Option<u32>) -> u8 {
        if let Some(code) = self.current {
            let extensions = self.extensions[usize::from(code)].iter();
            if let Some((_, index, longer)) = extensions.filter_map(|&(i, longer)| Some((error(i)?, i, longer))).min() {
                self.current = Some(longer);
                return index;
            }
            self.write(code);
            if self.next_code < CODES {
                self.extensions[usize::from(code)].push((best, self.next_code as u16));
                self.next_code += 1;
            } else {
                self.write(CLEAR);
                self.extensions.iter_mut().for_each(Vec::clear);
                self.next_code = 258;
            }
        }
        self.current = Some(best.into());
        best
    }

    pub fn finish(mut self) -> Vec<u8> {
        if let Some(code) = self.current {
            self.write(code);
            // A decoder counts a new code here too, which may widen the last one.
            self.next_code = (self.next_code + 1).min(CODES);
        }
        self.write(END);
        self.bytes.extend((self.pending.1 > 0).then_some(self.pending.0 as u8));
        self.bytes
    }

    fn write(&mut self, code: u16) {
        let (bits, count) = &mut self.pending;
        *bits |= u32::from(code) << *count;
        *count += (self.next_code - 1).ilog2() + 1;
        while *count >= 8 {
            self.bytes.push(*bits as u8);
            *bits = *bits >> 8;
            *count = *count - 8;
        }
    }
}

#[cfg(test)]
mod tests {
    /// The lengths pass the changes of code width and the emptying of a full table.
    #[test]
    fn another_decoder_reads_back_the_chosen_indices() {
        for length in (1..4).chain(250..262).chain(765..790).chain([30_000u32]) {
            let mut compressor = super::Compressor::new();
            let noise = (0..length).map(|i| (i.wrapping_mul(i).wrapping_mul(2_654_435_761) >> 24) as u8);
            let near = |wanted: u8| move |index: u8| Some(u32::from(index.abs_diff(wanted))).filter(|&error| error < 2);
            let chosen: Vec<u8> = noise.clone().map(|wanted| compressor.push(wanted, near(wanted))).collect();
            assert!(noise.zip(&chosen).all(|(wanted, index)| index.abs_diff(wanted) < 2));

            // This fails without the end code.
            let bytes = compressor.finish();
            let decoded = weezl::decode::Decoder::new(weezl::BitOrder::Lsb, bytes[0]).decode(&bytes[1..]);
            assert_eq!(decoded.unwrap(), chosen);
        }
    }
}
