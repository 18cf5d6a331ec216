//! Ogawa, Alembic's container: a tree of groups whose leaves are runs of bytes.
//!
//! `ogawa-rs` panics on a property's first sample.

use kinerig_anim::Diagnostic;

pub(super) type AlembicResult<T> = Result<T, Diagnostic>;

pub(super) fn damaged(what: &str) -> Diagnostic {
    Diagnostic::error(format!("the Alembic file is damaged or cut off, in {what}"))
}

/// Reads little-endian numbers and strings. Each method gives `None` past the end.
pub(super) struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    /// Of up to eight bytes.
    pub fn number(&mut self, size: usize) -> Option<u64> {
        Some(self.0.split_off(..size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Bytes after their count, which has `size` bytes.
    pub fn counted(&mut self, size: usize) -> Option<&'a [u8]> {
        let count = self.number(size)?.try_into().ok()?;
        self.0.split_off(..count)
    }

    pub fn double(&mut self) -> Option<f64> {
        self.number(8).map(f64::from_bits)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    file: &'a [u8],
    /// Each child's place in the file, with the top bit set for data.
    children: &'a [[u8; 8]],
}

const IS_DATA: u64 = 1 << 63;

impl<'a> Group<'a> {
    pub fn root(file: &'a [u8]) -> AlembicResult<Self> {
        match file {
            [b'O', b'g', b'a', b'w', b'a', 0xff, _, _, rest @ ..] => {
                Bytes(rest).number(8).and_then(|place| Self::at(file, place)).ok_or_else(|| damaged("its root"))
            }
            [b'O', b'g', b'a', b'w', b'a', ..] => {
                Err(Diagnostic::error("the Alembic file is cut off: its export did not finish"))
            }
            [0x89, b'H', b'D', b'F', ..] => Err(Diagnostic::error("the Alembic file is in the old HDF5 format")
                .with_help("export it as Ogawa, or convert it with `abcconvert -toOgawa`")),
            _ => Err(Diagnostic::error("the file does not start as an Alembic file does")),
        }
    }

    fn at(file: &'a [u8], place: u64) -> Option<Self> {
        if place == 0 {
            return Some(Self { file, children: &[] });
        }
        let mut bytes = Bytes(file.get(place.try_into().ok()?..)?);
        let count = bytes.number(8)?.try_into().ok()?;
        Some(Self { file, children: bytes.0.as_chunks().0.get(..count)? })
    }

    pub fn len(self) -> usize {
        self.children.len()
    }

    pub fn group(self, index: usize) -> Option<Self> {
        Self::at(self.file, Some(u64::from_le_bytes(*self.children.get(index)?)).filter(|place| place & IS_DATA == 0)?)
    }

    pub fn data(self, index: usize) -> Option<&'a [u8]> {
        match u64::from_le_bytes(*self.children.get(index)?).checked_sub(IS_DATA)? {
            0 => Some(&[]),
            place => Bytes(self.file.get(place.try_into().ok()?..)?).counted(8),
        }
    }

    /// The data at its end, which describes its other children.
    pub fn headers(self) -> Option<&'a [u8]> {
        self.len().checked_sub(1).map_or(Some(&[]), |last| self.data(last))
    }
}
