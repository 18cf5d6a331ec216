//! Plays a learned model: the projector stands in for the search, the stepper for the next pose, and the decompressor
//! for the poses themselves.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use kinerig_anim::{CollectVec, Diagnostic, MapEach, Transform};
use kinerig_math::Real;
use kinerig_playback::matching::{Learned, MAX_LAYER_WIDTH, Schema};
use kinerig_playback::{Chain, PoseRows, RootMotionDelta, pose};
use kinerig_runtime::pose_tree::{EvalContext, StateHandle};
use kinerig_solve::network::Network;
use kinerig_solve::search::distance;

use super::explain::{Explainer, Record};
use super::library::{Advance, Choice, Library};
use super::query::QueryInput;
use super::skeleton_map::SkeletonMap;
use crate::bind::{PoseNodeContext, TypedElement};
use crate::operators::motion::non_negative;

/// The stepper's errors add up, so after this many seconds playback jumps to a pose from the projector.
const MAX_TIME_WITHOUT_JUMP: f32 = 0.6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Progress {
    /// From the earlier step to the later, within 0…1.
    fraction: f32,
    /// The seconds since the last jump.
    since_jump: f32,
}

pub(super) struct Model {
    schema: Schema,
    skeleton_map: SkeletonMap,
    interval: f32,
    decompressor: Network,
    stepper: Network,
    projector: Network,
    stillest: Vec<f32>,
    /// The pose's constant part, and where each animated float goes in it.
    base: PoseRows,
    places: Vec<(usize, f32)>,
    continuing_bias: f32,
    duration: f32,
    /// The codes of two steps, and what they decompress to.
    codes: [Range<usize>; 2],
    outputs: [Range<usize>; 2],
    /// The last search's query, playing features and projected code.
    searched: [Range<usize>; 3],
    progress: StateHandle<Progress>,
    record: StateHandle<Record>,
}

impl Model {
    pub fn new(cx: &PoseNodeContext<'_>, item: TypedElement<'_>, model: &Learned) -> Result<Self, Diagnostic> {
        if cx.read.word(item, "blend") == "fade"
            || ["tag", "database"].iter().any(|name| item.children(name).next().is_some())
        {
            return Err(Diagnostic::error("a learned model has no clips to fade, no tags and no `<database>`"));
        }
        let body = &model.body;
        let skeleton_map = SkeletonMap::new(cx, item, &model.body, &model.schema)?;
        let rest: Vec<Transform> = body.joints.iter().map(|joint| Transform(joint.2)).collect_vec();
        let floats = |name: &str, count: usize| cx.floats(&format!("{name} {:?}", model.sources), count);
        let features = model.schema.width();
        let code = model.stillest.len();
        let searched = [floats("query", features), floats("playing", features), floats("projected", code)];
        let record = cx.state("record");
        let continuing_bias = cx.read.float(item, "continuing-bias").unwrap_or(0.0);
        cx.probe(Explainer::of_model(item, &record, model.schema.clone(), searched.clone(), continuing_bias));
        Ok(Self {
            schema: model.schema.clone(),
            interval: 1.0 / model.rate,
            decompressor: Network::new(&model.decompressor),
            stepper: Network::new(&model.stepper),
            projector: Network::new(&model.projector),
            stillest: model.stillest.clone(),
            base: PoseRows::new(&skeleton_map.pose(body, &rest), 0),
            places: skeleton_map.places(body),
            duration: non_negative(cx, item, "duration"),
            codes: ["code", "next code"].map_each(|name| floats(name, code)),
            outputs: ["pose", "next pose"].map_each(|name| floats(name, model.outputs())),
            progress: cx.state(&format!("progress {:?}", model.sources)),
            continuing_bias,
            searched,
            record,
            skeleton_map,
        })
    }

    /// Makes the later step the earlier, and works out the one after it.
    fn step(&self, eval: &mut EvalContext<'_>) {
        eval.data.copy_within(self.codes[1].clone(), self.codes[0].start);
        eval.data.copy_within(self.outputs[1].clone(), self.outputs[0].start);
        let change = &mut [0.0; MAX_LAYER_WIDTH][..self.codes[1].len()];
        self.stepper.run(eval.set, &eval.data[self.codes[0].clone()], change);
        eval.data[self.codes[1].clone()]
            .iter_mut()
            .zip(change)
            .for_each(|(code, change)| *code = (*code + *change).clamp(-1e3, 1e3));
        self.decompress(eval);
    }

    fn decompress(&self, eval: &mut EvalContext<'_>) {
        let (codes, outputs) = eval.data.split_at_mut(self.outputs[1].start);
        self.decompressor.run(eval.set, &codes[self.codes[1].clone()], &mut outputs[..self.outputs[1].len()]);
    }

    /// How planted a foot is, part of the way from the earlier pose to the later.
    fn contact(&self, eval: &EvalContext<'_>, foot: usize, fraction: f32) -> f32 {
        let output = self.places.len() + 4 + foot;
        let [from, to] =
            self.outputs.each_ref().map_each(|floats| eval.data[floats.clone()].get(output).copied().unwrap_or(0.0));
        from.mix(to, fraction).clamp(0.0, 1.0)
    }

    /// The root's step from the earlier pose to the later.
    fn root_step(&self, eval: &EvalContext<'_>) -> RootMotionDelta {
        let at = |part: usize| eval.data[self.outputs[0].start + self.places.len() + part];
        RootMotionDelta { x: at(0), y: 0.0, z: at(2), yaw: at(3) }
    }
}

impl Library for Model {
    /// A jump needs no data, since it goes to the last code that the projector gave.
    type Jump = ();
    const DRIFTS: bool = true;

    fn feet(&self) -> &[Chain] {
        &self.skeleton_map.feet
    }

    fn history_duration(&self) -> f32 {
        self.schema.history_seconds()
    }

    fn measures_bones(&self) -> bool {
        false
    }

    fn remaining(&self, _: &mut EvalContext<'_>) -> f64 {
        f64::INFINITY
    }

    fn is_filtered_out(&self, _: &mut EvalContext<'_>) -> bool {
        false
    }

    fn search(&self, eval: &mut EvalContext<'_>, input: &QueryInput<'_>) -> Choice<()> {
        let progress = eval.get(&self.progress);
        let width = self.schema.width();
        let [playing, query, projected] = &mut [[0.0; MAX_LAYER_WIDTH]; 3];
        let playing = &mut playing[..width];
        let query = &mut query[..width];
        let projected = &mut projected[..self.stillest.len()];
        for (column, feature) in playing.iter_mut().enumerate() {
            *feature = eval.data[self.codes[0].start + column]
                .mix(eval.data[self.codes[1].start + column], progress.fraction)
                .clamp(-1e3, 1e3);
        }
        let value = |column: usize| (!input.is_start).then(|| self.schema.denormalize(column, playing[column]));
        input.fill(&self.schema, &self.skeleton_map.bones, &value, &self.stillest, query);
        self.projector.run(eval.set, query, projected);
        let cost = distance(query, &projected[..width]);
        let continuing = distance(query, playing) + self.continuing_bias;
        let jumps = input.is_start || cost < continuing || progress.since_jump > MAX_TIME_WITHOUT_JUMP;
        for (floats, values) in self.searched.iter().zip([query, playing, projected]) {
            eval.data[floats.clone()].copy_from_slice(values);
        }
        let count = Record::next(eval.get(&self.record).count);
        eval.put(&self.record, Record { count, jumps: jumps.into(), has_winner: 1.0, ..Record::zeroed() });
        Choice {
            jump: jumps.then_some(()),
            duration: self.duration,
            inertializes: true,
            cost: if jumps { cost } else { continuing },
        }
    }

    fn jump(&self, eval: &mut EvalContext<'_>, (): (), _: bool) {
        eval.data.copy_within(self.searched[2].clone(), self.codes[1].start);
        self.decompress(eval);
        self.step(eval);
        eval.put(&self.progress, Progress::zeroed());
    }

    fn advance(&self, eval: &mut EvalContext<'_>, dt: f64, rate: f64) -> Advance {
        const MAX_STEPS: usize = 64;
        let mut progress = eval.get(&self.progress);
        let mut left = (dt * rate) as f32 / self.interval;
        let mut own = RootMotionDelta::ZERO;
        for _ in 0..MAX_STEPS {
            let part = left.min(1.0 - progress.fraction);
            own = own.then(self.root_step(eval) * part);
            progress.fraction += part;
            left -= part;
            if progress.fraction < 1.0 - 1e-4 {
                break;
            }
            self.step(eval);
            progress.fraction = 0.0;
        }
        eval.put(&self.progress, Progress { since_jump: progress.since_jump + dt as f32, ..progress });
        let contacts = std::array::from_fn(|foot| self.contact(eval, foot, progress.fraction));
        Advance { own, fading: RootMotionDelta::ZERO, contacts }
    }

    fn sample(&self, eval: &mut EvalContext<'_>, ahead: f32, out: &mut PoseRows) {
        let t = eval.get(&self.progress).fraction + ahead / self.interval;
        let [from, to] = self.outputs.each_ref().map_each(|floats| &eval.data[floats.clone()]);
        out.parts_mut().0.copy_from_slice(self.base.parts().0);
        for (&(place, factor), (from, to)) in self.places.iter().zip(from.iter().zip(to)) {
            out.floats_mut()[place] = from.mix(*to, t) * factor;
        }
        self.skeleton_map.orient(out);
        self.skeleton_map.contacts.write(out, |foot| self.contact(eval, foot, t));
        pose::normalize(eval.set, out);
    }

    fn velocity(&self, eval: &EvalContext<'_>) -> RootMotionDelta {
        self.root_step(eval) * (1.0 / self.interval)
    }
}
