//! Clips as animation stacks.

use std::collections::{HashMap, HashSet};

use glam::{DVec3, Quat};
use kinerig_anim::{Clip, CollectVec, MapEach, Track, TrackTarget};

use super::keys::{Keys, ticks};
use super::objects::{Id, Objects};
use super::record::{Record, int, properties, property, text};
use super::scene::Scene;
use crate::model::Model;
use crate::names::UniqueNames;

/// Everything that some clip animates. Each stack has keys for all of it, since Blender leaves what a clip does not key
/// as the last one had it.
pub(super) struct Channels {
    targets: Vec<TrackTarget>,
    /// The node and the user property of each curve.
    curves: HashMap<String, (usize, String)>,
}

impl Channels {
    /// A curve goes back to the node that had it, or else to the top bone, where engines look for them.
    pub fn new(model: &Model, scene: &Scene) -> Self {
        const BUILT_IN: [&str; 9] = [
            "PreRotation",
            "PostRotation",
            "RotationActive",
            "InheritType",
            "DefaultAttributeIndex",
            "Lcl Translation",
            "Lcl Rotation",
            "Lcl Scaling",
            "Visibility",
        ];
        let mut seen = HashSet::new();
        let all = scene.clips.iter().flat_map(|clip| &clip.tracks).map(Track::target);
        let targets: Vec<TrackTarget> = all.filter(|target| seen.insert(*target)).cloned().collect_vec();
        let order = scene.nodes.order();
        let top = order.iter().find(|&&node| scene.is_bone[node]).or(order.first());
        let mut names = HashMap::<usize, UniqueNames>::new();
        let mut curves = HashMap::new();
        for target in &targets {
            let TrackTarget::Curve(curve) = target else { continue };
            let owner = model.fbx.as_ref().and_then(|source| source.curve_owners.get(curve));
            let owner = owner.filter(|(node, _)| *node < order.len()).map(|(node, name)| (*node, name));
            let Some((node, name)) = owner.or(top.map(|&top| (top, curve))) else { continue };
            let taken = names.entry(node).or_insert_with(|| {
                let mut taken = UniqueNames::new('_');
                BUILT_IN.iter().for_each(|name| drop(taken.make_unique(name)));
                taken
            });
            // A bar would start a compound property.
            curves.insert(
                curve.clone(),
                (node, taken.make_unique(&name.replace(|c: char| c.is_control() || c == '|', "_"))),
            );
        }
        Self { targets, curves }
    }

    /// The properties that each node needs for the curves.
    pub fn user_properties(&self) -> HashMap<usize, Vec<Record>> {
        let mut by_node = HashMap::<usize, Vec<Record>>::new();
        for target in &self.targets {
            if let TrackTarget::Curve(curve) = target
                && let Some((node, name)) = self.curves.get(curve)
            {
                by_node.entry(*node).or_default().push(property(name, "Number", "A+U").double(0.0));
            }
        }
        by_node
    }
}

pub(super) struct StackWriter<'a> {
    pub scene: &'a Scene,
    pub channels: &'a Channels,
    /// Of the scene's nodes.
    pub ids: &'a [Id],
    /// The blend-shape channels of each morph.
    pub morphs: &'a HashMap<usize, Vec<Id>>,
    pub rate: f64,
}

/// An animated property.
struct Property<'a> {
    owners: &'a [Id],
    name: &'a str,
    /// The name of its curve node.
    short_name: &'a str,
    rest: DVec3,
    rest_rotation: Quat,
    /// The file's number for one of the track's.
    factor: f64,
}

impl StackWriter<'_> {
    /// Adds a stack, and returns its entry among the file's `Takes`.
    pub fn write(&self, objects: &mut Objects, clip: &Clip) -> Record {
        let end = ticks(clip.duration(), self.rate);
        let times = [("LocalStart", 0), ("LocalStop", end), ("ReferenceStart", 0), ("ReferenceStop", end)];
        let times = times.map_each(|(name, time)| property(name, "KTime", "").long(time));
        let stack = objects.add("AnimationStack", &clip.name, "", vec![properties(times.into())]);
        let layer = objects.add("AnimationLayer", &clip.name, "", Vec::new());
        objects.connect(layer, stack);
        let tracks: HashMap<&TrackTarget, &Track> = clip.tracks.iter().map(|track| (track.target(), track)).collect();
        for target in &self.channels.targets {
            let Some(property) = self.property(target) else { continue };
            let keys = match (tracks.get(target), target) {
                (Some(track), _) => Keys::new(track, property.rest_rotation, self.rate),
                (None, TrackTarget::Curve(_)) => continue,
                (None, _) => Keys::constant(property.rest, end),
            };
            let components = if target.width() == 1 { &[property.name][..] } else { &["X", "Y", "Z"] };
            for &owner in property.owners {
                let node = write_curves(objects, &property, components, &keys);
                objects.connect(node, layer);
                objects.connect_to_property(node, owner, property.name);
            }
        }
        let range = |name: &'static str| Record::new(name).long(0).long(end);
        text("Take", &clip.name).with(vec![text("FileName", "take.tak"), range("LocalTime"), range("ReferenceTime")])
    }

    /// `None` for a morph that no mesh uses.
    fn property(&self, target: &TrackTarget) -> Option<Property<'_>> {
        let of_node = |node: usize, name, short_name, rest: glam::Vec3| Property {
            owners: &self.ids[node..=node],
            name,
            short_name,
            rest: rest.as_dvec3(),
            rest_rotation: self.scene.nodes.joints()[node].rest.rotation(),
            factor: 1.0,
        };
        let rest = |node: usize| self.scene.nodes.joints()[node].rest;
        Some(match *target {
            TrackTarget::Translation(node) => of_node(node, "Lcl Translation", "T", rest(node).translation()),
            TrackTarget::Rotation(node) => of_node(node, "Lcl Rotation", "R", glam::Vec3::ZERO),
            TrackTarget::Scale(node) => of_node(node, "Lcl Scaling", "S", rest(node).scale()),
            TrackTarget::Morph(morph) => Property {
                owners: self.morphs.get(&morph)?,
                name: "DeformPercent",
                short_name: "DeformPercent",
                rest: DVec3::X * f64::from(self.scene.nodes.morphs()[morph].rest),
                rest_rotation: Quat::IDENTITY,
                factor: 100.0,
            },
            TrackTarget::Curve(ref curve) => {
                let (node, name) = self.channels.curves.get(curve)?;
                of_node(*node, name, name, glam::Vec3::ZERO)
            }
            _ => return None,
        })
    }
}

/// Adds a curve node with a curve for each component, and returns its id.
fn write_curves(objects: &mut Objects, animated: &Property, components: &[&str], keys: &Keys) -> Id {
    const CONSTANT: i32 = 2;
    const LINEAR: i32 = 4;
    let names: Vec<String> = components.iter().map(|component| format!("d|{component}")).collect_vec();
    let first = keys.values[0] * animated.factor;
    let defaults = names.iter().enumerate().map(|(axis, name)| property(name, "Number", "A").double(first[axis]));
    let node = objects.add("AnimationCurveNode", animated.short_name, "", vec![properties(defaults.collect_vec())]);
    for (axis, name) in names.iter().enumerate() {
        let values: Vec<f32> = keys.values.iter().map(|value| (value[axis] * animated.factor) as f32).collect_vec();
        let records = vec![
            Record::new("Default").double(first[axis]),
            int("KeyVer", 4008),
            Record::new("KeyTime").longs(&keys.ticks),
            Record::new("KeyValueFloat").floats(&values),
            Record::new("KeyAttrFlags").ints(&[if keys.is_stepped { CONSTANT } else { LINEAR }]),
            Record::new("KeyAttrDataFloat").floats(&[0.0; 4]),
            Record::new("KeyAttrRefCount").ints(&[values.len() as i32]),
        ];
        let curve = objects.add("AnimationCurve", "", "", records);
        objects.connect_to_property(curve, node, name);
    }
    node
}
