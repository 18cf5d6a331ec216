//! What swings: hair, skirts, tails, ears and straps, with colliders that are fitted to the skin.

mod chains;
mod colliders;
mod group;
mod kind;
mod write;

use glam::Vec3;
use kinerig_anim::{Collider, Diagnostic};

use super::notes::SetupNotes;
use super::survey::Survey;
use super::text::{Attributes, Section, centimetres, counted, listed, number};
use chains::{Chain, find_chains};
use colliders::{Capsule, fit_colliders};
use group::Group;
use kind::Kind;

/// Each time that a group's chains go into the body, they get the next of these: the widest turn of a bone in degrees,
/// and a factor on their springs.
const RESTRAINTS: [(f32, f32); 5] = [(40.0, 1.5), (25.0, 2.5), (15.0, 4.0), (8.0, 8.0), (3.0, 16.0)];
/// How far the tip of a chain with no colliders may go, as a share of the body's size.
const BURIED_TRAVEL: f32 = 0.01;

pub(super) struct Outfit<'a> {
    survey: &'a Survey<'a>,
    groups: Vec<Group>,
    /// The colliders of the whole body.
    body: Vec<Capsule>,
    /// The kinds that went into the body however they were restrained.
    dropped: Vec<Kind>,
}

impl<'a> Outfit<'a> {
    pub fn new(survey: &'a Survey<'a>, notes: &mut SetupNotes) -> Result<Self, Diagnostic> {
        let chains = find_chains(survey, notes)?;
        let mut is_loose = vec![false; survey.positions.len()];
        for chain in chains.iter().filter(|chain| chain.kind != Kind::SoftTissue) {
            chain.joints.iter().for_each(|&joint| is_loose[joint] = true);
        }
        let body = fit_colliders(survey, &is_loose);
        let groups = chains.chunk_by(|a, b| a.kind == b.kind).map(|own| Group::new(survey, own, &body)).collect();
        Ok(Self { survey, groups, body, dropped: Vec::new() })
    }

    /// The colliders of the whole body at rest, in the model's unit.
    pub fn body_colliders(&self) -> Vec<Collider> {
        let unit = self.survey.unit;
        let collider = |own: &Capsule| Collider::Capsule {
            ends: own.centres.map(|centre| centre / unit),
            radii: own.radii.map(|radius| radius / unit),
        };
        self.body.iter().map(collider).collect()
    }

    pub fn swings(&self) -> bool {
        !self.groups.is_empty()
    }

    /// Narrows the swing of each `dynamics` with one of these ids, or drops it if that cannot be narrower. Returns
    /// whether there was one.
    pub fn restrain(&mut self, ids: &[&str]) -> bool {
        let mut has_changed = false;
        for group in self.groups.iter_mut().filter(|group| ids.contains(&group.kind.id())) {
            group.restraint += 1;
            has_changed = true;
        }
        let is_hopeless = |group: &mut Group| group.restraint > RESTRAINTS.len();
        self.dropped.extend(self.groups.extract_if(.., is_hopeless).map(|group| group.kind));
        has_changed
    }

    pub fn section(&self) -> Section {
        let mut section = Section::default();
        if !self.swings() {
            if !self.body.is_empty() {
                section.comment(
                    "Colliders that fit the skin. Nothing on this model swings; for a <chain> that you add, put \
                     <use template=\"colliders\" id=\"fitted\"/> in its <dynamics>.",
                );
                section.open("template", &[("name", "colliders".into())]);
                write::colliders(&mut section, self.survey, &self.body);
                section.close();
            }
            return section;
        }
        section.comment(
            "What swings. Raise `stiffness` or `damping` on a chain or its preset to calm it, and give a <dynamics> \
             some `wind`. The colliders fit the skin, and leave the chains room at rest.",
        );
        for group in &self.groups {
            let tuning = tuning(group);
            if !tuning.is_empty() {
                let own = vec![("name", group.kind.id().to_owned()), ("base", group.kind.preset().0.to_owned())];
                section.element("preset", &[own, tuning].concat());
            }
        }
        section.open("stage", &[("name", "outfit".into()), ("lod", "0".into())]);
        self.groups.iter().for_each(|group| self.write_group(&mut section, group));
        section.close();
        section
    }

    fn write_group(&self, section: &mut Section, group: &Group) {
        let survey = self.survey;
        let mut attributes = vec![("id", group.kind.id().to_owned())];
        attributes.extend((group.kind == Kind::Skirt).then(|| ("inertia", "0.7".to_owned())));
        attributes.extend(restraint(group).map(|(_, factor)| ("stiffness-scale", number(factor))));
        if survey.body.up != Vec3::Y {
            attributes.push(("gravity", (-9.81 * survey.body.up).to_array().map(number).join(" ")));
        }
        section.open("dynamics", &attributes);
        let preset = if tuning(group).is_empty() { group.kind.preset().0 } else { group.kind.id() };
        let shared = vec![("preset", preset.to_owned())];
        write::chains(section, survey, &group.chains, &shared);
        if let Some(angle) = group.buried.iter().map(|chain| self.buried_angle(chain)).reduce(f32::min) {
            let angle = restraint(group).map_or(angle, |(widest, _)| angle.min(widest));
            let own = vec![("collide", "none".to_owned()), ("max-angle", format!("{angle}deg"))];
            section.comment("These are modelled inside the body, so they only sway.");
            write::chains(section, survey, &group.buried, &[shared, own].concat());
        }
        write::links(section, survey, &group.links);
        write::colliders(section, survey, &group.colliders);
        if group.meets_ground {
            section.element("ground", &[]);
        }
        section.close();
    }

    /// In degrees. The turns of a chain's bones add up.
    fn buried_angle(&self, chain: &Chain) -> f32 {
        let lever = chain.reach(self.survey) * 0.5 * (chain.bones(self.survey).len() + 1) as f32;
        (BURIED_TRAVEL * self.survey.size / lever).to_degrees().clamp(2.0, 30.0).round()
    }

    pub fn describe(&self, notes: &mut SetupNotes) {
        for group in &self.groups {
            let id = group.kind.id();
            let roots = Vec::from_iter(group.chains.iter().chain(&group.buried).map(Chain::root));
            notes.found.push(format!(
                "{id}: {} from {}, with {}",
                counted(roots.len(), "chain"),
                listed(&self.survey.names(&roots)),
                counted(group.colliders.len(), "collider")
            ));
            if let Some((angle, _)) = restraint(group) {
                notes.assumed.push(format!(
                    "`{id}` is stiffer than its preset and turns by {angle}° at most, which keeps it out of the body"
                ));
            }
        }
        for kind in &self.dropped {
            notes.left_out.push(format!("physics for the {}: it fails the audit however little it swings", kind.id()));
        }
        if !self.swings() && self.dropped.is_empty() {
            notes.left_out.push("hair, cloth and tails: the model has no skinned joints for them".to_owned());
            notes.found.extend((!self.body.is_empty()).then(|| {
                format!("{} that fit the skin, for chains that you add", counted(self.body.len(), "collider"))
            }));
        }
    }
}

fn restraint(group: &Group) -> Option<(f32, f32)> {
    group.restraint.checked_sub(1).map(|level| RESTRAINTS[level])
}

/// What a group's preset changes of the built-in one.
fn tuning(group: &Group) -> Attributes {
    let mut attributes = Attributes::new();
    attributes.extend((group.radius != group.kind.preset().1).then(|| ("radius", centimetres(group.radius))));
    attributes.extend(restraint(group).map(|(angle, _)| ("max-angle", format!("{angle}deg"))));
    attributes
}
