//! The tree of records that a binary FBX file is.

use flate2::Compression;
use flate2::bufread::ZlibEncoder;
use kinerig_anim::{CollectVec, Diagnostic, MapEach};
use std::io::Read;

pub(super) const VERSION: i32 = 7400;
/// The last bytes of a whole binary file.
pub(crate) const FOOTER: u128 = 0xf85a_8c6a_def5_d97e_ece9_0ce3_758f_290b;

/// Autodesk's reader checks a file's id and its footer's against its creation time. These three agree, and a fixed time
/// makes the bytes repeatable.
const CREATION_TIME: &str = "1970-01-01 10:00:00:000";
const FILE_ID: u128 = 0x28b3_2aeb_b624_ccc2_bfc8_b02a_a92b_fcf1;
const FOOTER_ID: u128 = 0xfabc_ab09_d0c8_d466_b176_fb83_1cf7_267e;

/// Ends a list of records.
const NULL_RECORD: [u8; 13] = [0; 13];

/// A name, values and nested records. Each method that adds one returns the record.
#[derive(Default)]
pub(super) struct Record {
    pub name: &'static str,
    count: u32,
    values: Vec<u8>,
    pub children: Vec<Record>,
    has_non_finite: bool,
}

impl Record {
    pub fn new(name: &'static str) -> Self {
        Self { name, ..Self::default() }
    }

    fn value(mut self, code: u8, parts: &[&[u8]]) -> Self {
        self.count += 1;
        self.values.push(code);
        parts.iter().for_each(|part| self.values.extend_from_slice(part));
        self
    }

    pub fn flag(self, flag: bool) -> Self {
        self.value(b'C', &[&[flag.into()]])
    }

    pub fn int(self, int: i32) -> Self {
        self.value(b'I', &[&int.to_le_bytes()])
    }

    pub fn long(self, long: i64) -> Self {
        self.value(b'L', &[&long.to_le_bytes()])
    }

    pub fn double(mut self, double: f64) -> Self {
        self.has_non_finite |= !double.is_finite();
        self.value(b'D', &[&double.to_le_bytes()])
    }

    pub fn text(self, text: &str) -> Self {
        self.value(b'S', &[&(text.len() as u32).to_le_bytes(), text.as_bytes()])
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        self.value(b'R', &[&(bytes.len() as u32).to_le_bytes(), bytes])
    }

    pub fn ints(self, ints: &[i32]) -> Self {
        self.array(b'i', ints.len(), ints.iter().flat_map(|int| int.to_le_bytes()).collect_vec())
    }

    pub fn longs(self, longs: &[i64]) -> Self {
        self.array(b'l', longs.len(), longs.iter().flat_map(|long| long.to_le_bytes()).collect_vec())
    }

    pub fn floats(mut self, floats: &[f32]) -> Self {
        self.has_non_finite |= floats.iter().any(|x| !x.is_finite());
        self.array(b'f', floats.len(), floats.iter().flat_map(|x| x.to_le_bytes()).collect_vec())
    }

    /// An array of doubles.
    pub fn doubles(mut self, floats: &[f32]) -> Self {
        self.has_non_finite |= floats.iter().any(|x| !x.is_finite());
        self.array(b'd', floats.len(), floats.iter().flat_map(|&x| f64::from(x).to_le_bytes()).collect_vec())
    }

    fn array(self, code: u8, count: usize, plain: Vec<u8>) -> Self {
        let mut packed = Vec::new();
        let is_packed =
            plain.len() > 256 && ZlibEncoder::new(&plain[..], Compression::fast()).read_to_end(&mut packed).is_ok();
        let data = if is_packed { packed } else { plain };
        let header = [count as u32, is_packed.into(), data.len() as u32].map_each(u32::to_le_bytes);
        self.value(code, &[header.as_flattened(), &data])
    }

    pub fn with(mut self, children: Vec<Self>) -> Self {
        self.children.extend(children);
        self
    }

    fn is_finite(&self) -> bool {
        !self.has_non_finite && self.children.iter().all(Self::is_finite)
    }

    fn write(self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0, self.count, self.values.len() as u32].map_each(u32::to_le_bytes).as_flattened());
        out.push(self.name.len() as u8);
        out.extend(self.name.as_bytes());
        out.extend(&self.values);
        // Autodesk's reader wants the end of a layer marked even if it holds nothing.
        if !self.children.is_empty() || self.count == 0 || self.name == "AnimationLayer" {
            self.children.into_iter().for_each(|child| child.write(out));
            out.extend(NULL_RECORD);
        }
        let end = out.len() as u32;
        out[start..][..4].copy_from_slice(&end.to_le_bytes());
    }
}

pub(super) fn int(name: &'static str, value: i32) -> Record {
    Record::new(name).int(value)
}

pub(super) fn text(name: &'static str, value: &str) -> Record {
    Record::new(name).text(value)
}

pub(super) fn properties(properties: Vec<Record>) -> Record {
    Record::new("Properties70").with(properties)
}

/// A property without its values. `kind` is its type's name, and `flags` has `A` if it can be animated.
pub(super) fn property(name: &str, kind: &str, flags: &str) -> Record {
    let label = match kind {
        "int" => "Integer",
        "double" => "Number",
        "Vector3D" => "Vector",
        "KTime" => "Time",
        _ => "",
    };
    Record::new("P").text(name).text(kind).text(label).text(flags)
}

/// A property of three numbers.
pub(super) fn vector_property(name: &str, kind: &str, flags: &str, vector: glam::DVec3) -> Record {
    property(name, kind, flags).double(vector.x).double(vector.y).double(vector.z)
}

/// The bytes of a file whose `sections` follow its header.
pub(super) fn file(sections: Vec<Record>) -> Result<Vec<u8>, Diagnostic> {
    if !sections.iter().all(Record::is_finite) {
        return Err(Diagnostic::error("the model holds a number that is not finite, which an FBX cannot"));
    }
    let creator = concat!("Kinerig ", env!("CARGO_PKG_VERSION"));
    let stamp = [
        ("Version", 1000),
        ("Year", 1970),
        ("Month", 1),
        ("Day", 1),
        ("Hour", 10),
        ("Minute", 0),
        ("Second", 0),
        ("Millisecond", 0),
    ];
    let header = [
        Record::new("FBXHeaderExtension").with(vec![
            int("FBXHeaderVersion", 1003),
            int("FBXVersion", VERSION),
            int("EncryptionType", 0),
            Record::new("CreationTimeStamp").with(stamp.map(|(name, value)| int(name, value)).into()),
            text("Creator", creator),
        ]),
        Record::new("FileId").bytes(&FILE_ID.to_be_bytes()),
        text("CreationTime", CREATION_TIME),
        text("Creator", creator),
    ];
    let mut out = b"Kaydara FBX Binary  \0\x1a\0".to_vec();
    out.extend(VERSION.to_le_bytes());
    header.into_iter().chain(sections).for_each(|record| record.write(&mut out));
    out.extend(NULL_RECORD);
    out.extend(FOOTER_ID.to_be_bytes());
    out.resize((out.len() + 5).next_multiple_of(16), 0);
    out.extend(VERSION.to_le_bytes());
    out.extend([0; 120]);
    out.extend(FOOTER.to_be_bytes());
    if u32::try_from(out.len()).is_err() {
        return Err(Diagnostic::error(format!("an FBX holds at most 4 GiB, and this one needs {} bytes", out.len())));
    }
    Ok(out)
}
