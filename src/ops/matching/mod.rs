//! Motion matching. [`node`] steers and blends; a [`Library`] holds the motion, as databases or as a learned model.

mod course;
mod databases;
mod descriptor;
mod explain;
mod fit;
mod learned;
mod node;
mod query;
mod search;

use std::sync::Arc;

pub use explain::{Candidate, Explanation};

use super::motion::amount;
use crate::anim::matching::{Database, Learned, MOST_FEET, Stored};
use crate::anim::playback::{Chain, PoseRows, Twist};
use crate::graph::PoseBuiltin;
use crate::graph::bind::{Grower, Item};
use crate::graph::tree::{Child, Play};
use crate::math::WideRow;
use query::Ask;

pub(super) const MOTION_MATCHING: PoseBuiltin = (&descriptor::MOTION_MATCHING, motion_matching);

/// What a library did in a slice of time.
#[derive(Default)]
struct Stride {
    /// The playing clip's own root motion, and what clips that are fading out add to it.
    own: Twist,
    fading: Twist,
    /// How planted each foot is, within 0…1.
    contacts: [f32; MOST_FEET],
}

/// How a library came to choose a pose.
struct Choice<J> {
    /// `None` to play on.
    jump: Option<J>,
    /// How long the jump takes to blend, and whether what shows now must be inertialized.
    duration: f32,
    inertializes: bool,
    cost: f32,
}

trait Library: Send + Sync + 'static {
    type Jump;

    fn feet(&self) -> &[Chain];
    /// How many seconds of the past its queries look at.
    fn memory(&self) -> f32;
    /// Whether a query may need bones measured on the character, whatever the operator's `query` says.
    fn measures_bones(&self) -> bool;
    /// The seconds that it can play on at rate 1.
    fn remaining(&self, play: &mut Play<'_>) -> f64;
    /// Whether the playing pose is no longer allowed.
    fn is_refused(&self, play: &mut Play<'_>) -> bool;
    fn search(&self, play: &mut Play<'_>, ask: &Ask<'_>) -> Choice<Self::Jump>;
    /// With `is_cut`, nothing fades out.
    fn jump(&self, play: &mut Play<'_>, jump: Self::Jump, is_cut: bool);
    fn advance(&self, play: &mut Play<'_>, dt: f64, rate: f64) -> Stride;
    /// The playing pose alone, `ahead` seconds of its own time on, and its root's velocity at rate 1.
    fn sample(&self, play: &mut Play<'_>, ahead: f32, out: &mut PoseRows);
    fn velocity(&self, play: &Play<'_>) -> Twist;

    fn is_fading(&self, _play: &Play<'_>) -> bool {
        false
    }

    /// Like [`Library::sample`], with what is fading out. `ahead` is in real seconds.
    fn sample_faded(&self, play: &mut Play<'_>, ahead: f32, rate: f32, _profile: &[WideRow], out: &mut PoseRows) {
        self.sample(play, ahead * rate, out);
    }

    /// Shows what is playing, and gives its time.
    fn show(&self, _play: &mut Play<'_>) -> f32 {
        0.0
    }
}

fn motion_matching(grow: &Grower<'_>, item: Item<'_>) -> Child {
    let own = item.has("database").then_some((item, "database"));
    let named: Vec<_> = own.into_iter().chain(item.children("database").map(|child| (child, "src"))).collect();
    if !(1..=databases::MOST_DATABASES).contains(&named.len()) {
        grow.read.report(item.element.error("`<motion-matching>` needs a `database`, and takes up to 16"));
    }
    let files: Vec<Option<Vec<u8>>> = named.iter().map(|&(item, attribute)| grow.file(item, attribute)).collect();
    let refuse = |(item, attribute): (Item<'_>, &str), error: crate::Diagnostic| {
        let file = item.element.attribute(attribute).unwrap_or_default();
        grow.read.report(crate::Diagnostic {
            help: error.help,
            ..item.error_at(attribute, format!("cannot use `{file}`: {}", error.message))
        });
    };
    if let [Some(bytes)] = files.as_slice()
        && Learned::is_one(bytes)
    {
        let model = Learned::decode(bytes).and_then(|model| learned::Model::new(grow, item, &model));
        return match model.map_err(|error| refuse(named[0], error)) {
            Ok(model) => Arc::new(node::Matcher::new(grow, item, model)),
            Err(()) => grow.pose(item, ""),
        };
    }
    let decode = |(bytes, &place): (&Option<Vec<u8>>, &(Item<'_>, &str))| {
        let decoded = match bytes.as_ref()? {
            bytes if Learned::is_one(bytes) => Err(crate::Diagnostic::error("a learned model is searched alone")),
            bytes => Database::decode(bytes)
                .and_then(|database| Ok((fit::Fit::new(grow, place.0, &database.body, &database.schema)?, database))),
        };
        decoded.map_err(|error| refuse(place, error)).ok()
    };
    let decoded: Vec<_> = files.iter().zip(&named).map(decode).collect();
    // Without a model, or with a faulty file, the attributes are still read and checked.
    let library = databases::Databases::new(grow, item, &named, decoded);
    let (is_whole, matcher) = (library.is_whole, node::Matcher::new(grow, item, library));
    if is_whole { Arc::new(matcher) } else { grow.pose(item, "") }
}
