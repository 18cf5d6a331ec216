//! The envelope of a stored file: eight bytes of magic, a little-endian `u32` version, the content in postcard's
//! encoding, and the FNV-1a hash of all that as a little-endian `u64`.

use kinerig_math::hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::validation::ValidationResult;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub magic: &'static [u8; 8],
    /// The newest that this release reads, and the one that it writes.
    pub version: u32,
    pub name: &'static str,
}

pub trait Stored: Serialize + DeserializeOwned {
    const KIND: Kind;

    /// All that users of it take for granted.
    fn check(&self) -> ValidationResult;

    fn is_one(bytes: &[u8]) -> bool {
        bytes.starts_with(Self::KIND.magic)
    }

    fn encode(&self) -> Vec<u8> {
        let head = [Self::KIND.magic.as_slice(), &Self::KIND.version.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(self, head).expect("every sequence has a length");
        bytes.extend(hash(&bytes).to_le_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let Kind { magic, version: newest, name } = Self::KIND;
        let damaged = |how: &str| Diagnostic::error(format!("the {name} is damaged: {how}")).with_help("make it again");
        let rest = bytes.strip_prefix(magic).ok_or_else(|| Diagnostic::error(format!("the file is no {name}")))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut off"))?;
        if u32::from_le_bytes(*version) > newest {
            let version = u32::from_le_bytes(*version);
            let error =
                Diagnostic::error(format!("the {name} has version {version}, and this release reads up to {newest}"));
            return Err(error.with_help("the file is newer: update Kinerig"));
        }
        let (content, checksum) = rest.split_last_chunk::<8>().ok_or_else(|| damaged("it is cut off"))?;
        if hash(&bytes[..bytes.len() - 8]).to_le_bytes() != *checksum {
            return Err(damaged("its checksum is wrong"));
        }
        match postcard::take_from_bytes::<Self>(content) {
            Ok((stored, [])) => stored.check().map(|()| stored).map_err(damaged),
            _ => Err(damaged("its content does not decode")),
        }
    }
}
