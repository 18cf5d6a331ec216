//! What swings: hair, skirts, tails, ears and straps, with colliders that are fitted to the skin.

mod chains;
mod colliders;
mod depth;
mod group;
mod kind;
mod write;

use glam::Vec3;
use kinerig_anim::{Bake, CollectVec, Collider, Diagnostic};

use super::notes::SetupNotes;
use super::survey::Survey;
use super::text::{Attributes, Section, centimetres, counted, listed, number};
use chains::{Chain, find_chains};
use colliders::{Capsule, fit_colliders};
use depth::DepthCheck;
use group::Group;
use kind::Kind;
use kinerig_tools::AuditReport;

/// Each time that a chain goes into the body it gets the next of these: the widest turn of a bone in degrees, and a
/// `stiffness`.
const RESTRAINTS: [(f32, f32); 5] = [(45.0, 2.5), (28.0, 3.5), (16.0, 5.0), (8.0, 7.0), (3.0, 10.0)];
/// After this many audits a finding restrains all chains of its kind.
const MAX_AUDITS_BY_CHAIN: usize = 3;
/// Hair with more bones than this is kept from folding over.
const MAX_UNLIMITED_BONES: usize = 2;
/// How far the tip of a chain with no colliders may go, as a share of the body's size.
const BURIED_TRAVEL: f32 = 0.01;

pub(super) struct Outfit<'a> {
    survey: &'a Survey<'a>,
    up: Vec3,
    groups: Vec<Group>,
    /// The colliders of the whole body.
    body: Vec<Capsule>,
    depth: DepthCheck<'a>,
    /// The roots of chains that failed the audit however they were restrained.
    dropped: Vec<usize>,
    /// How many audits it has been corrected by.
    audits: usize,
}

impl<'a> Outfit<'a> {
    /// `up` is opposite to gravity.
    pub fn new(survey: &'a Survey<'a>, up: Vec3, notes: &mut SetupNotes) -> Result<Self, Diagnostic> {
        let chains = find_chains(survey, notes)?;
        let mut is_loose = vec![false; survey.positions.len()];
        for chain in chains.iter().filter(|chain| chain.kind != Kind::SoftTissue) {
            survey.subtree(chain.root()).into_iter().for_each(|joint| is_loose[joint] = true);
        }
        let body = fit_colliders(survey, &is_loose);
        let groups = chains.chunk_by(|a, b| a.kind == b.kind).map(|own| Group::new(survey, own, &body)).collect_vec();
        Ok(Self { survey, up, groups, body, depth: DepthCheck::new(survey, &is_loose), dropped: Vec::new(), audits: 0 })
    }

    /// The colliders of the whole body at rest, in the model's unit.
    pub fn body_colliders(&self) -> Vec<Collider> {
        let unit = self.survey.unit;
        let collider = |own: &Capsule| Collider::Capsule {
            ends: own.centres.map(|centre| centre / unit),
            radii: own.radii.map(|radius| radius / unit),
        };
        self.body.iter().map(collider).collect_vec()
    }

    pub fn swings(&self) -> bool {
        !self.groups.is_empty()
    }

    /// A flag for each chain of each group.
    pub fn unmarked(&self) -> Vec<Vec<bool>> {
        self.groups.iter().map(|group| vec![false; group.chains.len()]).collect_vec()
    }

    /// Marks the chains that go into the body in the first of two bakes. In the second they are stiff.
    pub fn mark_deep(&self, bakes: [&Bake; 2], marks: &mut [Vec<bool>]) {
        for (group, marks) in self.groups.iter().zip(marks).filter(|(group, _)| group.kind != Kind::SoftTissue) {
            self.depth.mark(&group.chains, bakes, marks);
        }
    }

    /// Narrows the swing of the chains that an audit's findings are about. Returns whether there was one.
    pub fn restrain_faulty(&mut self, audit: &AuditReport) -> bool {
        // An audit names only the worst chain of each kind, so going one by one could take long.
        self.audits += 1;
        let is_by_chain = self.audits <= MAX_AUDITS_BY_CHAIN;
        let mut marks = self.unmarked();
        for finding in &audit.findings {
            let blamed = |group: &Group| finding.operators.first().is_some_and(|id| id == group.kind.id());
            let Some(index) = self.groups.iter().position(blamed) else { continue };
            let is_named = |joint: &usize| finding.message.contains(&format!("`{}`", self.survey.name(*joint)));
            match self.groups[index].chains.iter().position(|chain| chain.joints.iter().any(is_named)) {
                Some(chain) if is_by_chain => marks[index][chain] = true,
                _ => marks[index].fill(true),
            }
        }
        self.restrain(&marks)
    }

    /// Narrows the swing of the marked chains and their twins, and drops those that cannot be narrower. Returns whether
    /// any was marked.
    pub fn restrain(&mut self, marks: &[Vec<bool>]) -> bool {
        for (group, marks) in self.groups.iter_mut().zip(marks) {
            let marked = group.chains.iter().zip(marks).filter(|own| *own.1).map(|own| own.0.root()).collect_vec();
            for chain in &mut group.chains {
                let twin = self.survey.twin(chain.root()).unwrap_or(chain.root());
                chain.restraint += usize::from(marked.contains(&chain.root()) || marked.contains(&twin));
                self.dropped.extend((chain.restraint > RESTRAINTS.len()).then(|| chain.root()));
            }
            group.chains.retain(|chain| !self.dropped.contains(&chain.root()));
            group.links.retain(|link| !link.iter().any(|root| self.dropped.contains(root)));
        }
        self.groups.retain(|group| !group.chains.is_empty());
        marks.iter().flatten().any(|&is_marked| is_marked)
    }

    pub fn section(&self) -> Section {
        let mut section = Section::default();
        if !self.swings() {
            if !self.body.is_empty() {
                section.comment(
                    "Colliders that fit the skin. Nothing on this model swings; a <dynamics> that you add gets them with \
                     <use template=\"colliders\" id=\"fitted\"/>.",
                );
                section.open("template", &[("name", "colliders".into())]);
                write::colliders(&mut section, self.survey, &self.body);
                section.close();
            }
            return section;
        }
        section.comment(
            "What swings. Raise `stiffness` or `damping` on a chain or its preset to calm it. A chain has a stiff preset \
             if it would otherwise go into the body. The colliders fit the skin, and leave the chains room at rest.",
        );
        self.groups.iter().for_each(|group| self.write_presets(&mut section, group));
        section.open("stage", &[("name", "outfit".into()), ("lod", "0".into())]);
        self.groups.iter().for_each(|group| self.write_group(&mut section, group));
        section.close();
        section
    }

    fn write_group(&self, section: &mut Section, group: &Group) {
        let survey = self.survey;
        let mut attributes = vec![("id", group.kind.id().to_owned())];
        attributes.extend((group.kind == Kind::Skirt).then(|| ("inertia", "0.7".to_owned())));

        if self.up != Vec3::Y {
            attributes.push(("gravity", (-9.81 * self.up).to_array().map(number).join(" ")));
        }
        // A rest pose that lies is not the pose that the chains were modelled to hang in.
        attributes.extend((self.up.dot(survey.body.up) < 0.7).then(|| ("allow", "chain-rest".to_owned())));
        section.open("dynamics", &attributes);
        let mut chains = group.chains.clone();
        tiny_sort::stable::sort_by_key(&mut chains, |chain| (chain.is_buried, self.level(chain)));
        for alike in chains.chunk_by(|a, b| (a.is_buried, self.level(a)) == (b.is_buried, self.level(b))) {
            let level = self.level(&alike[0]);
            let mut shared = vec![("preset", self.preset(group, level))];
            if alike[0].is_buried {
                shared.push(("collide", "none".to_owned()));
            } else if level > 0 && !matches!(group.kind, Kind::Skirt | Kind::Cape) {
                // An arm that presses it against the body would fling it past its limit. Cloth must yield to the legs.
                shared.push(("priority", "limits".to_owned()));
            }
            write::chains(section, survey, alike, &shared);
        }
        write::links(section, survey, &group.links);
        write::colliders(section, survey, &group.colliders);
        if group.meets_ground {
            section.element("ground", &[]);
        }
        section.close();
    }

    /// What a group's preset changes of the built-in one.
    fn tuning(&self, group: &Group) -> Attributes {
        let mut attributes = Attributes::new();
        attributes.extend((group.radius != group.kind.preset().1).then(|| ("radius", centimetres(group.radius))));
        let is_long = |chain: &Chain| chain.bones(self.survey).len() > MAX_UNLIMITED_BONES;
        if group.kind == Kind::Hair && group.chains.iter().any(is_long) {
            attributes.push(("max-angle", "80deg".to_owned()));
        }
        attributes
    }

    /// How many of [`RESTRAINTS`] a chain has had.
    fn level(&self, chain: &Chain) -> usize {
        if !chain.is_buried {
            return chain.restraint;
        }
        // The turns of its bones add up.
        let lever = chain.reach(self.survey) * 0.5 * (chain.bones(self.survey).len() + 1) as f32;
        let widest = (BURIED_TRAVEL * self.survey.size / lever).to_degrees();
        let too_wide = RESTRAINTS.iter().filter(|(angle, _)| *angle > widest).count();
        chain.restraint.max(too_wide + 1).min(RESTRAINTS.len())
    }

    /// The name of the preset for a group's chains at one level.
    fn preset(&self, group: &Group, level: usize) -> String {
        match level {
            0 if self.tuning(group).is_empty() => group.kind.preset().0.to_owned(),
            0 => group.kind.id().to_owned(),
            _ => format!("{}-stiff{level}", group.kind.id()),
        }
    }

    fn write_presets(&self, section: &mut Section, group: &Group) {
        let tuning = self.tuning(group);
        if !tuning.is_empty() {
            let own = vec![("name", self.preset(group, 0)), ("base", group.kind.preset().0.to_owned())];
            section.element("preset", &[own, tuning].concat());
        }
        for (level, (angle, stiffness)) in (1..).zip(RESTRAINTS) {
            if group.chains.iter().any(|chain| self.level(chain) == level) {
                let names = [("name", self.preset(group, level)), ("base", self.preset(group, 0))];
                let values = [("stiffness", number(stiffness)), ("max-angle", format!("{angle}deg"))];
                section.element("preset", &[names, values].concat());
            }
        }
    }

    pub fn describe(&self, notes: &mut SetupNotes) {
        let names = |roots: &[usize]| listed(&self.survey.names(roots));
        let mut limited = Vec::new();
        for group in &self.groups {
            let roots = group.chains.iter().map(Chain::root).collect_vec();
            let [chains, colliders] = [counted(roots.len(), "chain"), counted(group.colliders.len(), "collider")];
            notes.found.push(format!("{}: {chains} from {}, with {colliders}", group.kind.id(), names(&roots)));
            limited.extend(group.chains.iter().filter(|chain| self.level(chain) > 0).map(Chain::root));
        }
        if self.swings() && self.up != Vec3::Y {
            notes.assumed.push("its up is not +Y, so each `<dynamics>` has a `gravity` towards its feet; remove that if the host stands it up".to_owned());
        }
        if !limited.is_empty() {
            notes.assumed.push(format!("a narrower swing for {}, to stay out of the body", names(&limited)));
        }
        if !self.dropped.is_empty() {
            notes
                .left_out
                .push(format!("physics for {}: even the narrowest swing fails the audit", names(&self.dropped)));
        } else if !self.swings() {
            notes.left_out.push("hair, cloth and tails: the model has no skinned joints for them".to_owned());
            notes.found.extend((!self.body.is_empty()).then(|| {
                format!("{} that fit the skin, for chains that you add", counted(self.body.len(), "collider"))
            }));
        }
    }
}
