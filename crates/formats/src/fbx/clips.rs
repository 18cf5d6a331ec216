//! Animation stacks, baked to linear or stepped keys.

use std::collections::HashMap;
use std::ops::Range;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Clip, CollectVec, Interpolation, Limits, Result, Track, TrackTarget};
use ufbx::{ElementData, ExtrapolationMode, PropFlags, PropType};

use super::convert::{JointOfNode, allocator, quat, to_diagnostic, vec3};
use crate::names::UniqueNames;

/// A time in seconds, and a value padded with zeros.
type Key = (f64, [f32; 4]);

pub(super) struct ClipReader<'a> {
    scene: &'a ufbx::Scene,
    joint_of: &'a JointOfNode,
    limits: &'a Limits,
    /// Keys a second on curved stretches.
    rate: f64,
    /// How many elements have a user property of each name.
    owner_counts: HashMap<&'a str, usize>,
    bytes: usize,
    /// For each curve of a node, that joint and the property's name.
    pub curve_owners: HashMap<String, (usize, String)>,
}

/// The stack that is being read.
struct Take<'a> {
    anim: &'a ufbx::Anim,
    range: Range<f64>,
    /// For each element with a curve that goes on past its keys, the times between which none does.
    keyed_ranges: HashMap<u32, Range<f64>>,
    tracks: Vec<Track>,
}

impl<'a> ClipReader<'a> {
    pub fn new(scene: &'a ufbx::Scene, joint_of: &'a JointOfNode, limits: &'a Limits) -> Self {
        const MIN_RATE: f64 = 60.0;
        // A multiple of the file's rate puts a key on every frame that the animator saw.
        let file_rate = scene.settings.frames_per_second;
        let rate =
            if (1.0..=1000.0).contains(&file_rate) { file_rate * (MIN_RATE / file_rate).ceil() } else { MIN_RATE };
        let mut owner_counts = HashMap::new();
        for property in scene.elements.iter().flat_map(|element| &element.props.props) {
            if property.flags.has_any(PropFlags::USER_DEFINED) {
                *owner_counts.entry(&*property.name).or_default() += 1;
            }
        }
        Self { scene, joint_of, limits, rate, owner_counts, bytes: 0, curve_owners: HashMap::new() }
    }

    /// One clip for each stack that animates something. It covers the stack's range, from time 0.
    pub fn read(&mut self) -> Result<Vec<Clip>> {
        let mut names = UniqueNames::new('_');
        let mut clips = Vec::new();
        for stack in &self.scene.anim_stacks {
            let tracks = self.tracks(stack)?;
            if !tracks.is_empty() {
                clips.push(Clip::new(names.make_unique(&stack.element.name), tracks));
            }
        }
        Ok(clips)
    }

    fn tracks(&mut self, stack: &ufbx::AnimStack) -> Result<Vec<Track>> {
        let options = ufbx::BakeOpts {
            temp_allocator: allocator(self.limits),
            result_allocator: allocator(self.limits),
            resample_rate: self.rate,
            max_keyframe_segments: 1024,
            ..Default::default()
        };
        let baked = ufbx::bake_anim(self.scene, &stack.anim, options);
        let baked = baked.map_err(|error| to_diagnostic(&error, self.limits))?;
        let mut range = self.stated_range(stack).unwrap_or(baked.key_time_min..baked.key_time_max);
        if self.scene.anim_stacks.len() == 1 {
            range.end = self.end_of_baked_motion(range.end);
        }
        let mut take = Take { anim: &stack.anim, range, keyed_ranges: keyed_ranges(stack), tracks: Vec::new() };
        for node in &baked.nodes {
            self.read_node(&mut take, node)?;
        }
        for element in &baked.elements {
            for property in &element.props {
                self.read_property(&mut take, &self.scene.elements[element.element_id as usize], property)?;
            }
        }
        Ok(take.tracks)
    }

    /// A tool that bakes into a file's only take may leave its range as it was. So a curve that goes on moving past `end`,
    /// with a key on every frame, extends it.
    fn end_of_baked_motion(&self, end: f64) -> f64 {
        let frame = 1.0 / self.scene.settings.frames_per_second;
        let last_time = |curve: &ufbx::AnimCurve| {
            let keys: &[ufbx::Keyframe] = &curve.keyframes;
            let past = &keys[keys.partition_point(|key| key.time < end - frame / 2.0)..];
            let is_dense = past.windows(2).all(|pair| pair[1].time - pair[0].time < 1.5 * frame);
            let moves = past.iter().any(|key| key.value != past[0].value);
            (past.len() > 2 && past[0].time < end + frame && is_dense && moves).then(|| past[past.len() - 1].time)
        };
        self.scene.anim_curves.iter().filter_map(|curve| last_time(curve)).fold(end, f64::max)
    }

    /// ufbx finds no range where a start of 0 is left out.
    fn stated_range(&self, stack: &ufbx::AnimStack) -> Option<Range<f64>> {
        let ticks = |name: &str| ufbx::find_prop(&stack.element.props, name).map_or(0, |time| time.value_int);
        let seconds = |name: &str| ticks(name) as f64 / self.scene.metadata.ktime_second as f64;
        let local = seconds("LocalStart")..seconds("LocalStop");
        let reference = seconds("ReferenceStart")..seconds("ReferenceStop");
        [local, stack.time_begin..stack.time_end, reference].into_iter().find(|range| !range.is_empty())
    }

    fn read_node(&mut self, take: &mut Take, baked: &ufbx::BakedNode) -> Result<()> {
        let node = &self.scene.nodes[baked.typed_id as usize];
        let Some(joint) = self.joint_of.get(node) else { return Ok(()) };
        let owner = node.parent.as_deref().filter(|_| node.is_scale_helper).unwrap_or(node).element.element_id;
        let anim = take.anim;
        let at = |time: f64| ufbx::evaluate_transform(anim, node, time);
        let rotations = baked.rotation_keys.iter().map(|key| (key.time, quat(key.value).to_array())).collect_vec();
        let translations = vector_keys(&baked.translation_keys);
        self.add(take, owner, TrackTarget::Translation(joint), translations, &|time| padded(at(time).translation))?;
        self.add(take, owner, TrackTarget::Rotation(joint), rotations, &|time| quat(at(time).rotation).to_array())?;
        self.add(take, owner, TrackTarget::Scale(joint), vector_keys(&baked.scale_keys), &|time| padded(at(time).scale))
    }

    fn read_property(&mut self, take: &mut Take, element: &ufbx::Element, baked: &ufbx::BakedProp) -> Result<()> {
        let anim = take.anim;
        let at = |time: f64| {
            let ufbx::Vec4 { x, y, z, .. } = ufbx::evaluate_prop(anim, element, &baked.name, time).value_vec4;
            padded(ufbx::Vec3 { x, y, z })
        };
        for (target, axis, factor) in self.targets(element, &baked.name) {
            let component = |value: [f32; 4]| [value[axis] * factor, 0.0, 0.0, 0.0];
            let keys = baked.keys.iter().map(|key| (key.time, component(padded(key.value)))).collect_vec();
            self.add(take, element.element_id, target, keys, &|time| component(at(time)))?;
        }
        Ok(())
    }

    /// What an animated property gives, each with the component and the factor that it takes.
    fn targets(&mut self, element: &ufbx::Element, name: &str) -> Vec<(TrackTarget, usize, f32)> {
        let morph =
            |channel: &ufbx::BlendChannel| vec![(TrackTarget::Morph(channel.element.typed_id as usize), 0, 0.01)];
        let joint = match element.as_data() {
            ElementData::BlendChannel(channel) if name == "DeformPercent" => return morph(channel),
            // Before version 7200, a blend shape's weight is a property of its mesh.
            ElementData::Mesh(mesh) if self.scene.metadata.version < 7200 => {
                let mut channels = mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels);
                match channels.find(|channel| channel.element.name == name) {
                    Some(channel) => return morph(channel),
                    None => None,
                }
            }
            ElementData::Node(node) => self.joint_of.get(node),
            _ => None,
        };
        let property = ufbx::find_prop(&element.props, name);
        let Some(property) = property.filter(|property| property.flags.has_any(PropFlags::USER_DEFINED)) else {
            return Vec::new();
        };
        let is_shared = self.owner_counts.get(name).is_some_and(|&count| count > 1);
        let prefix = if is_shared { format!("{}.", element.name) } else { String::new() };
        let is_vector = matches!(property.type_, PropType::Vector | PropType::Color | PropType::ColorWithAlpha);
        let mut targets = Vec::new();
        for (axis, suffix) in if is_vector { &[".x", ".y", ".z"][..] } else { &[""] }.iter().enumerate() {
            let curve = format!("{prefix}{name}{suffix}");
            self.curve_owners.extend(joint.map(|joint| (curve.clone(), (joint, format!("{name}{suffix}")))));
            targets.push((TrackTarget::Curve(curve), axis, 1.0));
        }
        targets
    }

    /// Adds a track of `keys`. ufbx bakes only between a curve's own keys, so `evaluate` gives cycles and slopes.
    fn add(
        &mut self,
        take: &mut Take,
        element: u32,
        target: TrackTarget,
        mut keys: Vec<Key>,
        evaluate: &dyn Fn(f64) -> [f32; 4],
    ) -> Result<()> {
        let keyed = take.keyed_ranges.get(&element).filter(|_| !keys.is_empty());
        let Range { start, end } = take.range;
        let samples = if keyed.is_some() { (((end - start) * self.rate).ceil() as usize).saturating_add(1) } else { 0 };
        let key_bytes = size_of::<f32>() * (1 + target.width());
        self.bytes = self.bytes.saturating_add(samples.saturating_add(keys.len()).saturating_mul(key_bytes));
        if self.bytes > self.limits.file_bytes {
            return Err(exceeded("the data of the baked clips", "file_bytes", self.limits.file_bytes).into());
        }
        if let Some(keyed) = keyed {
            let times = (0..samples).map(|sample| end.min(start + sample as f64 / self.rate));
            keys.extend(times.filter(|time| !keyed.contains(time)).map(|time| (time, evaluate(time))));
            tiny_sort::stable::sort_by(&mut keys, |a, b| a.0.total_cmp(&b.0));
            keys.dedup_by(|later, earlier| later.0 - earlier.0 < SAME_TIME);
        }
        if !keys.is_empty() {
            take.tracks.push(track_within(target, keys, &take.range)?);
        }
        Ok(())
    }
}

/// Seconds within which two times are one.
const SAME_TIME: f64 = 1e-5;

fn padded(vector: ufbx::Vec3) -> [f32; 4] {
    vec3(vector).extend(0.0).to_array()
}

fn vector_keys(keys: &[ufbx::BakedVec3]) -> Vec<Key> {
    keys.iter().map(|key| (key.time, padded(key.value))).collect_vec()
}

fn keyed_ranges(stack: &ufbx::AnimStack) -> HashMap<u32, Range<f64>> {
    let mut ranges = HashMap::new();
    for property in stack.layers.iter().flat_map(|layer| &layer.anim_props) {
        for curve in property.anim_value.curves.iter().flatten() {
            if [&curve.pre_extrapolation, &curve.post_extrapolation]
                .iter()
                .any(|end| end.mode != ExtrapolationMode::Constant)
            {
                let range = ranges.entry(property.element.element_id).or_insert(f64::MIN..f64::MAX);
                *range = range.start.max(curve.min_time)..range.end.min(curve.max_time);
            }
        }
    }
    ranges
}

/// Turns keys into steps, if they change only in the ramps of a millisecond that ufbx makes of a step.
fn find_steps(keys: &mut Vec<Key>) -> Interpolation {
    const RAMP: f64 = 1.5e-3;
    let changes = |pair: &[Key]| pair[0].1 != pair[1].1;
    let is_stepped = keys.windows(2).any(changes)
        && keys.windows(2).all(|pair| !changes(pair) || pair[1].0 - pair[0].0 < RAMP)
        && keys.windows(3).all(|three| !changes(three) || !changes(&three[1..]));
    if !is_stepped {
        return Interpolation::Linear;
    }
    keys.dedup_by_key(|key| key.1);
    Interpolation::Step
}

/// The part of the keys within a range, with times from its start and a key at its end.
fn track_within(target: TrackTarget, mut keys: Vec<Key>, range: &Range<f64>) -> Result<Track> {
    let interpolation = find_steps(&mut keys);
    let length = range.end - range.start;
    let track = |keys: &[Key]| {
        let times = keys.iter().map(|key| key.0 as f32).collect_vec();
        let values = keys.iter().flat_map(|key| &key.1[..target.width()]).copied().collect_vec();
        Track::new(target.clone(), interpolation, times, values)
    };
    for (time, _) in &mut keys {
        *time -= range.start;
        *time = [0.0, length].into_iter().find(|end| (*time - end).abs() < SAME_TIME).unwrap_or(*time);
    }
    let whole = track(&keys)?;
    let starts_early = keys[0].0 < 0.0;
    keys.retain(|key| (0.0..=length).contains(&key.0));
    if starts_early && keys.first().is_none_or(|key| key.0 > 0.0) {
        keys.insert(0, (0.0, whole.sample(0.0).to_array()));
    }
    if keys.last().is_none_or(|key| key.0 < length) {
        keys.push((length, whole.sample(length as f32).to_array()));
    }
    track(&keys)
}
