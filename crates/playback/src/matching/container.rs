//! The envelope of a stored file: eight bytes of magic, a little-endian `u32` version, the content in postcard's
//! encoding, and the FNV-1a hash of all that as a little-endian `u64`. A file that is used in place has
//! its content in the terms of [`storage`](crate::storage), and a CRC-32, which is many times faster.

use bytes::Bytes;
use kinerig_anim::Diagnostic;
use kinerig_math::hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::validation::ValidationResult;
use crate::storage::{Reader, Writer};

/// The size of the magic and the version.
const HEAD_BYTES: usize = 12;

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

    /// Reads the content of an earlier version than [`Kind::version`].
    fn migrate(content: Content<'_>) -> Result<Self, Diagnostic> {
        content.decode()
    }

    fn decode(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let kind = Self::KIND;
        let content = kind.open(bytes)?;
        let stored = if content.version == kind.version { content.decode()? } else { Self::migrate(content)? };
        stored.check().map(|()| stored).map_err(|how| kind.damaged(how))
    }
}

/// What an undamaged envelope holds.
pub struct Content<'a> {
    kind: Kind,
    version: u32,
    bytes: &'a [u8],
}

impl Content<'_> {
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn decode<T: DeserializeOwned>(self) -> Result<T, Diagnostic> {
        match postcard::take_from_bytes(self.bytes) {
            Ok((decoded, [])) => Ok(decoded),
            _ => Err(self.kind.damaged("its content does not decode")),
        }
    }
}

impl Kind {
    pub(super) fn damaged(self, how: &str) -> Diagnostic {
        Diagnostic::error(format!("the {} is damaged: {how}", self.name)).with_help("make it again")
    }

    /// A file's version, if this release reads it.
    pub(super) fn version_of(self, file: &[u8]) -> Result<u32, Diagnostic> {
        let Self { magic, version: newest, name } = self;
        let rest = file.strip_prefix(magic).ok_or_else(|| Diagnostic::error(format!("the file is no {name}")))?;
        let version = rest.first_chunk().ok_or_else(|| self.damaged("it is cut off"))?;
        let version = u32::from_le_bytes(*version);
        if version > newest {
            let error =
                Diagnostic::error(format!("the {name} has version {version}, and this release reads up to {newest}"));
            return Err(error.with_help("the file is newer: update Kinerig"));
        }
        Ok(version)
    }

    /// The bytes of a file that is used in place.
    pub(super) fn seal(self, write: &dyn Fn(&mut Writer)) -> Vec<u8> {
        let mut writer = Writer([self.magic.as_slice(), &self.version.to_le_bytes()].concat());
        write(&mut writer);
        let mut bytes = writer.0;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// A reader of the content that [`Kind::seal`] wrote.
    pub(super) fn unseal(self, file: Bytes, checks_sum: bool) -> Result<Reader, Diagnostic> {
        let (content, checksum) = file.split_last_chunk::<4>().ok_or_else(|| self.damaged("it is cut off"))?;
        if checks_sum && crc32fast::hash(content).to_le_bytes() != *checksum {
            return Err(self.damaged("its checksum is wrong"));
        }
        let mut reader = Reader::new(file.slice(..content.len()));
        reader.skip(HEAD_BYTES);
        Ok(reader)
    }

    fn open(self, file: &[u8]) -> Result<Content<'_>, Diagnostic> {
        let version = self.version_of(file)?;
        let (bytes, checksum) =
            file[HEAD_BYTES..].split_last_chunk::<8>().ok_or_else(|| self.damaged("it is cut off"))?;
        if hash(&file[..file.len() - 8]).to_le_bytes() != *checksum {
            return Err(self.damaged("its checksum is wrong"));
        }
        Ok(Content { kind: self, version, bytes })
    }
}
