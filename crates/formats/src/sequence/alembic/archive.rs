//! An archive's objects, their properties and the times of their samples.

use kinerig_anim::CollectVec;

use super::ogawa::{AlembicResult, Bytes, Group, damaged};

/// An index into the archive's list of metadata that says that the text follows instead.
const INLINE_METADATA: u64 = 0xff;

pub(super) struct Archive<'a> {
    pub top: Object<'a>,
    samplings: Vec<TimeSampling>,
}

/// Sample *k* is at `times[k % n] + (k / n) × cycle`.
pub(super) struct TimeSampling {
    /// `None` if every sample's time is listed.
    pub cycle: Option<f64>,
    times: Vec<f64>,
}

impl TimeSampling {
    pub fn time(&self, sample: usize) -> f64 {
        match self.cycle {
            Some(cycle) => self.times[sample % self.times.len()] + (sample / self.times.len()) as f64 * cycle,
            None => self.times[sample.min(self.times.len() - 1)],
        }
    }
}

impl<'a> Archive<'a> {
    pub fn new(file: &'a [u8]) -> AlembicResult<Self> {
        let root = Group::root(file)?;
        let top = root.group(2).ok_or_else(|| damaged("its top object"))?;
        let samplings = root.data(4).and_then(samplings).ok_or_else(|| damaged("its sample times"))?;
        Ok(Self { top: Object(top), samplings })
    }

    pub fn sampling(&self, property: &Property) -> Option<&TimeSampling> {
        self.samplings.get(property.sampling)
    }
}

fn samplings(data: &[u8]) -> Option<Vec<TimeSampling>> {
    /// Times that are all listed have a cycle of a 32nd of the largest double.
    const ENDLESS: f64 = 1e300;
    let mut bytes = Bytes(data);
    let mut samplings = Vec::new();
    while !bytes.0.is_empty() {
        bytes.number(4)?;
        let cycle = bytes.double().filter(|cycle| *cycle > 0.0)?;
        let times: Vec<f64> =
            (0..bytes.number(4)?).map(|_| bytes.double().filter(|t| t.is_finite())).collect::<Option<_>>()?;
        if times.is_empty() || !times.is_sorted() {
            return None;
        }
        samplings.push(TimeSampling { cycle: (cycle < ENDLESS).then_some(cycle), times });
    }
    Some(samplings)
}

#[derive(Clone, Copy)]
pub(super) struct Object<'a>(Group<'a>);

impl<'a> Object<'a> {
    /// With their names.
    pub fn children(self) -> Option<Vec<(&'a [u8], Self)>> {
        /// The headers end in two hashes.
        const HASH_BYTES: usize = 32;
        let headers = self.0.headers()?;
        let mut bytes = Bytes(&headers[..headers.len().saturating_sub(HASH_BYTES)]);
        let mut children = Vec::new();
        while !bytes.0.is_empty() {
            let name = bytes.counted(4)?;
            if bytes.number(1)? == INLINE_METADATA {
                bytes.counted(4)?;
            }
            children.push((name, Self(self.0.group(children.len() + 1)?)));
        }
        Some(children)
    }

    pub fn properties(self) -> Option<Properties<'a>> {
        Properties::of(self.0.group(0)?)
    }
}

/// The members of a compound property, with their names.
pub(super) struct Properties<'a>(Vec<(&'a [u8], Property<'a>)>);

impl<'a> Properties<'a> {
    fn of(group: Group<'a>) -> Option<Self> {
        let mut bytes = Bytes(group.headers()?);
        let mut members = Vec::new();
        while !bytes.0.is_empty() {
            members.push(Property::read(&mut bytes, group.group(members.len())?)?);
        }
        Some(Self(members))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, name: &str) -> Option<Property<'a>> {
        self.0.iter().find(|(own, _)| *own == name.as_bytes()).map(|(_, property)| *property)
    }
}

/// The type of a property's numbers, by Alembic's code for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberType {
    I32 = 6,
    F32 = 10,
    F64 = 11,
}

#[derive(Clone, Copy)]
pub(super) struct Property<'a> {
    group: Group<'a>,
    is_array: bool,
    number_type: u64,
    pub samples: usize,
    /// The first and last samples that differ from the one before. Only those, all between, and sample 0 are stored.
    changed: [usize; 2],
    sampling: usize,
}

impl<'a> Property<'a> {
    fn read(bytes: &mut Bytes<'a>, group: Group<'a>) -> Option<(&'a [u8], Self)> {
        const HAS_SAMPLING: u64 = 0x100;
        const HAS_CHANGED_RANGE: u64 = 0x200;
        const IS_CONSTANT: u64 = 0x800;
        let info = bytes.number(4)?;
        let kind = info & 3;
        let size = 1 << (info >> 2 & 3);
        let mut index = || usize::try_from(bytes.number(size)?).ok();
        let mut property =
            Self { group, is_array: kind > 1, number_type: info >> 4 & 0xf, samples: 0, changed: [0; 2], sampling: 0 };
        if kind != 0 {
            property.samples = index()?;
            if info & HAS_CHANGED_RANGE != 0 {
                property.changed = Some([index()?, index()?]).filter(|[first, last]| first <= last)?;
            } else if info & IS_CONSTANT == 0 && property.samples > 1 {
                property.changed = [1, property.samples - 1];
            }
            property.sampling = if info & HAS_SAMPLING != 0 { index()? } else { 0 };
        }
        let name = bytes.counted(size)?;
        if info >> 20 & 0xff == INLINE_METADATA {
            bytes.counted(size)?;
        }
        Some((name, property))
    }

    pub fn members(self) -> Option<Properties<'a>> {
        Properties::of(self.group)
    }

    pub fn is_constant(&self) -> bool {
        self.changed[1] == 0
    }

    pub fn has_type(&self, ty: NumberType) -> bool {
        self.number_type == ty as u64
    }

    /// The bytes of a sample.
    pub fn sample(&self, sample: usize) -> Option<&'a [u8]> {
        /// Each starts with a hash of itself.
        const HASH_BYTES: usize = 16;
        let [first, last] = self.changed;
        let stored = if self.is_constant() || sample < first { 0 } else { sample.min(last) - first + 1 };
        // An array's sizes follow it.
        let data = self.group.data(if self.is_array { stored.checked_mul(2)? } else { stored })?;
        if data.is_empty() { Some(data) } else { data.get(HASH_BYTES..) }
    }

    /// A sample of floats of either size.
    pub fn floats(&self, sample: usize) -> Option<Vec<f64>> {
        let bytes = self.sample(sample)?;
        if self.has_type(NumberType::F32) {
            return Some(bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x).into()).collect_vec());
        }
        self.has_type(NumberType::F64).then(|| bytes.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect_vec())
    }
}
