//! Stored data whose arrays are used where they lie, without a copy.
//!
//! Stored bytes are a sequence of small values in postcard's encoding, and of little-endian arrays. An array is its
//! length in bytes as such a value, zeros up to its alignment, and its items.

use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// All that the bytes need of their address. No item of an array may need more.
const ALIGNMENT: usize = 4;
/// An array of this many bytes or more starts at a multiple of [`CACHE_LINE`].
const LARGE_ARRAY: usize = 4096;
pub const CACHE_LINE: usize = 64;

fn alignment(bytes: usize) -> usize {
    if bytes < LARGE_ARRAY { ALIGNMENT } else { CACHE_LINE }
}

/// An immutable array, in memory of its own or within a file's bytes. A clone shares it.
#[derive(Clone)]
pub struct SharedArray<T>(Bytes, PhantomData<T>);

impl<T: Pod> Deref for SharedArray<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // An empty array has any address.
        bytemuck::try_cast_slice(&self.0).unwrap_or_default()
    }
}

impl<T> Default for SharedArray<T> {
    fn default() -> Self {
        Self(Bytes::new(), PhantomData)
    }
}

impl<T: Pod> SharedArray<T> {
    /// A copy of `items`.
    pub fn new(items: &[T]) -> Self {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        Self(aligned_copy(bytemuck::cast_slice(items)), PhantomData)
    }
}

fn aligned_copy(bytes: &[u8]) -> Bytes {
    let alignment = alignment(bytes.len());
    let mut buffer = Vec::<u8>::with_capacity(bytes.len() + alignment - 1);
    let start = buffer.as_ptr().addr().wrapping_neg() % alignment;
    buffer.resize(start, 0);
    buffer.extend_from_slice(bytes);
    Bytes::from(buffer).slice(start..)
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn value<T: Serialize + ?Sized>(&mut self, value: &T) {
        self.0 = postcard::to_extend(value, std::mem::take(&mut self.0)).expect("every sequence has a length");
    }

    pub fn array<T: Pod>(&mut self, items: &[T]) {
        self.bytes(bytemuck::cast_slice(items));
    }

    /// What was written, at an address that suits its arrays.
    pub fn into_bytes(self) -> Bytes {
        aligned_copy(&self.0)
    }

    /// An array of bytes, such as those of another writer.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.value(&(bytes.len() as u64));
        self.0.resize(self.0.len().next_multiple_of(alignment(bytes.len())), 0);
        self.0.extend_from_slice(bytes);
    }
}

/// Reads what a [`Writer`] wrote. Each method gives `None` if the bytes do not hold what it asks for.
#[derive(Clone)]
pub struct Reader {
    bytes: Bytes,
    position: usize,
}

impl Reader {
    /// The bytes are copied only if their address is no multiple of four.
    pub fn new(bytes: Bytes) -> Self {
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(ALIGNMENT);
        Self { bytes: if is_aligned { bytes } else { aligned_copy(&bytes) }, position: 0 }
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(&self.bytes[self.position..]).ok()?;
        self.position = self.bytes.len() - rest.len();
        Some(value)
    }

    pub fn array<T: Pod>(&mut self) -> Option<SharedArray<T>> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        self.bytes()
            .filter(|bytes| bytes.len().is_multiple_of(size_of::<T>()))
            .map(|bytes| SharedArray(bytes, PhantomData))
    }

    pub fn bytes(&mut self) -> Option<Bytes> {
        let length = usize::try_from(self.value::<u64>()?).ok()?;
        let start = self.position.next_multiple_of(alignment(length));
        self.position = start.checked_add(length).filter(|&end| end <= self.bytes.len())?;
        Some(self.bytes.slice(start..self.position))
    }

    /// All of its bytes, read or not.
    pub fn all(&self) -> Bytes {
        self.bytes.clone()
    }

    /// Passes over a header of so many bytes.
    pub fn skip(&mut self, bytes: usize) {
        self.position = (self.position + bytes).min(self.bytes.len());
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_are_read_in_place_at_any_aligned_address_and_a_cut_is_noticed() {
        let large: Vec<f32> = (0..2000).map(|i| i as f32).collect();
        let mut writer = Writer::default();
        writer.value("name");
        writer.array(&[1u16, 2, 3]);
        writer.array::<u32>(&[]);
        writer.array(&large);
        let read = |bytes: Bytes| {
            let mut reader = Reader::new(bytes);
            let name: String = reader.value()?;
            Some((name, reader.array::<u16>()?, reader.array::<u32>()?, reader.array::<f32>()?, reader.is_at_end()))
        };
        for shift in 0..8 {
            let bytes = aligned_copy(&[&vec![0; shift][..], &writer.0].concat()).slice(shift..);
            let (name, small, empty, floats, is_at_end) = read(bytes.clone()).unwrap();
            assert_eq!(
                (&*name, &*small, &*empty, &*floats, is_at_end),
                ("name", &[1, 2, 3][..], &[][..], &large[..], true)
            );
            assert_eq!(bytes.as_ptr_range().contains(&floats.as_ptr().cast()), shift % 4 == 0);
        }
        assert!((0..writer.0.len()).all(|length| read(Bytes::copy_from_slice(&writer.0[..length])).is_none()));
    }
}
