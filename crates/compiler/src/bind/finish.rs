//! Turns what binding has gathered into a program.

use std::collections::BTreeSet;

use kinerig_anim::{CollectVec, Diagnostic, Result};
use kinerig_runtime::event_list::EventList;
use kinerig_runtime::executor::AddedJoints;
use kinerig_runtime::schedule::ScheduleOffsets;
use kinerig_runtime::{InputKind, OperatorInfo, Palette, Program};

use super::anatomy::in_host_axes;
use super::binder::{Binder, Tables};
use super::pose_graph::CompiledPoseGraph;
use super::schedule::{Plan, Quantity, last_writers};
use crate::link::link;

fn in_file_order<T>(mut values: Vec<(usize, T)>) -> Vec<T> {
    tiny_sort::stable::sort_by_key(&mut values, |(operator, _)| *operator);
    values.into_iter().map(|(_, value)| value).collect_vec()
}

impl Binder<'_> {
    fn describe(&self, plans: &[Plan], order: &[usize]) -> Vec<OperatorInfo> {
        let names = |quantities: &mut dyn Iterator<Item = Quantity>| {
            let names = quantities.map(|quantity| quantity.describe(&self.bound_skeleton).0).collect_sorted_set();
            names.into_iter().map(str::to_owned).collect_vec()
        };
        let follows = last_writers(&self.outline.operators, plans, order, &self.bound_skeleton);
        let all = self.outline.operators.iter().zip(plans).zip(self.connections.take()).zip(follows);
        all.map(|(((operator, plan), connections), follows)| {
            let mut info = OperatorInfo::default();
            info.follows = follows;
            info.kind = operator.item.descriptor.name;
            info.id = operator.item.element.attribute("id").map(str::to_owned);
            info.label = operator.item.label();
            info.place = operator.item.element.span.to_string();
            info.stage = operator.stage;
            info.connections = connections;
            info.reads = names(&mut plan.reads.iter().chain(&plan.early_reads).copied());
            info.writes = names(&mut plan.writes.iter().map(|&channel| Quantity::Local(channel)));
            info
        })
        .collect_vec()
    }

    pub fn finish(
        self,
        plans: &[Plan],
        order: &[usize],
        compiled_graph: CompiledPoseGraph,
        fingerprint: u64,
        warnings: Vec<Diagnostic>,
    ) -> Result<Program> {
        self.save_entry_poses();
        let skeleton = self.bound_skeleton.skeleton(self.bound_skeleton.bones.len())?;
        let operators = self.describe(plans, order);
        let Tables {
            mut layout,
            offsets,
            world,
            inputs,
            outputs,
            events,
            mut stages,
            seeded,
            played_curves,
            states,
            probes,
            debug_taps,
            rays,
            ..
        } = self.tables.into_inner();
        let bones = &self.bound_skeleton.bones;
        let host_joints = self.bound_skeleton.host.joints().len();

        let driven = || self.driven.keys().filter_map(|channel| channel.place());
        let declared = (0..bones.len()).filter(|&joint| bones[joint].is_declared);
        let helpers = driven().map(|(joint, _)| joint).chain(declared).collect_sorted_set();
        let mut channels_to_reset = Vec::new();
        let mut saved_host_joints = BTreeSet::new();
        for ((joint, floats), &[first, last]) in self.driven.iter().filter_map(|(c, by)| Some((c.place()?, by))) {
            if joint < host_joints && bones[joint].is_declared {
                let trees = stages[..=first].iter_mut().filter_map(|stage| stage.tree.as_mut());
                trees.for_each(|tree| tree.channels_to_reset.push(floats.clone()));
            }
            if joint >= host_joints && first == last {
                stages[first].owned_channels.push(floats);
            } else if joint >= host_joints || bones[joint].is_declared {
                channels_to_reset.push(floats);
            } else {
                saved_host_joints.insert(joint);
            }
        }
        tiny_sort::stable::sort_by_key(&mut channels_to_reset, |floats| floats.start);
        saved_host_joints.extend((0..host_joints).filter(|_| compiled_graph.reads_input));
        // A widened store also rewrites a float of the rest pose, and no store writes −0, so remove −0 from the rest
        // pose.
        layout.initial[10 * host_joints..10 * bones.len()].iter_mut().for_each(|x| *x += 0.0);
        let added =
            AddedJoints { offset: 10 * host_joints, rest: layout.initial[10 * host_joints..10 * bones.len()].into() };
        let allocate_copy = |joint: usize| {
            (joint, layout.add(&format!("held {}", bones[joint].joint.name), &bones[joint].joint.rest.0))
        };
        let saved_host_joints = saved_host_joints.into_iter().map(allocate_copy).collect_vec();
        let had_host_pose = layout.add("was posed", &[0.0]);
        let has_clip_events = stages.iter().flat_map(|stage| &stage.tree).any(|tree| !tree.events.is_empty());
        let event_list = EventList::new(events.len(), has_clip_events, &mut layout);
        let schedule = ScheduleOffsets::new(offsets.host_morphs as usize, &mut layout);
        self.origin_trace.borrow().finish(&mut stages);
        let sees_pose =
            compiled_graph.reads_input || operators.iter().any(|own| own.stage == 0 && !own.reads.is_empty());
        let sets_pose =
            stages.first().is_some_and(|first| first.tree.is_some() && first.saved_joints.is_empty() && !sees_pose);
        let mut saved_joints_lod = if self.settings.inspectable { u32::MAX } else { 0 };
        for stage in stages.iter_mut().rev() {
            saved_joints_lod = saved_joints_lod.max(stage.lod);
            stage.saved_joints_lod = saved_joints_lod;
        }
        Ok(Program {
            fingerprint,
            database_fingerprint: self.database_fingerprint.get(),
            code: link(
                self.passes.into_iter().map(|pass| pass.code).collect_vec(),
                added,
                compiled_graph.loaded.into_iter().collect(),
                self.settings.inspectable,
            ),
            scratch: compiled_graph.scratch,
            clip_library: compiled_graph.clip_library,
            probes,
            debug_taps,
            rays,
            states: in_file_order(states),
            triggers: inputs
                .iter()
                .filter(|input| input.kind == InputKind::Trigger)
                .map(|input| input.offset)
                .collect_vec(),
            asset_inputs: inputs.iter().filter_map(|input| input.asset).collect_vec(),
            played_curves,
            layout: layout.padded(),
            outputs: in_file_order(outputs),
            events: in_file_order(events),
            helpers: helpers.into_iter().collect_vec(),
            driven: order
                .iter()
                .flat_map(|&index| plans[index].writes.iter().map(move |c| c.driven_by(index)))
                .collect_vec(),
            model_palette: Palette::new(&skeleton, &Vec::from_iter(0..bones.len() as u32), &[]),
            skeleton,
            host_joints,
            body: in_host_axes(&self.bound_skeleton.body, self.bound_skeleton.from_host),
            offsets,
            world,
            schedule,
            event_list,
            inputs,
            stages,
            seeded,
            channels_to_reset,
            saved_host_joints,
            had_host_pose,
            sets_pose,
            operators,
            warnings,
        })
    }
}
