//! Little-endian fields, as snapshots and recordings store them.

/// What is left to read.
pub(crate) struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*taken)
    }

    /// A field's key and floats.
    pub fn field(&mut self) -> Option<(u64, impl ExactSizeIterator<Item = f32> + use<'a>)> {
        let key = u64::from_le_bytes(self.take()?);
        let count = u32::from_le_bytes(self.take()?);
        let floats = self.0.split_off(..(count as usize).checked_mul(4)?)?;
        Some((key, floats.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes))))
    }
}

/// What [`Bytes::field`] reads.
pub(crate) fn write_field(key: u64, floats: &[f32], mut put: impl FnMut(&[u8])) {
    put(&key.to_le_bytes());
    put(&(floats.len() as u32).to_le_bytes());
    floats.iter().for_each(|x| put(&x.to_le_bytes()));
}
