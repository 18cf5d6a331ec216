//! The envelope of a stored file: eight bytes of magic, a little-endian `u32` version, the content in postcard's
//! encoding, and the FNV-1a hash of all that as a little-endian `u64`.

use kinerig_anim::Diagnostic;
use kinerig_math::hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::validation::ValidationResult;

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
    fn damaged(self, how: &str) -> Diagnostic {
        Diagnostic::error(format!("the {} is damaged: {how}", self.name)).with_help("make it again")
    }

    fn open(self, file: &[u8]) -> Result<Content<'_>, Diagnostic> {
        let Self { magic, version: newest, name } = self;
        let rest = file.strip_prefix(magic).ok_or_else(|| Diagnostic::error(format!("the file is no {name}")))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| self.damaged("it is cut off"))?;
        let version = u32::from_le_bytes(*version);
        if version > newest {
            let error =
                Diagnostic::error(format!("the {name} has version {version}, and this release reads up to {newest}"));
            return Err(error.with_help("the file is newer: update Kinerig"));
        }
        let (bytes, checksum) = rest.split_last_chunk::<8>().ok_or_else(|| self.damaged("it is cut off"))?;
        if hash(&file[..file.len() - 8]).to_le_bytes() != *checksum {
            return Err(self.damaged("its checksum is wrong"));
        }
        Ok(Content { kind: self, version, bytes })
    }
}
