//! Maps a database's joints to those of the host's skeleton.

use kinerig_anim::{CollectVec, Diagnostic, Transform};
use kinerig_math::V3;
use kinerig_playback::matching::{Body, Database, Host, Poses, Schema};
use kinerig_playback::{Chain, ContactMap, PoseRows, Sampler};

use super::orientation::Orientation;
use crate::bind::{PoseNodeContext, Space, TypedElement};

const REBUILD: &str = "build the database for this model, with `kinerig motion build --model FILE`";

/// The mapping from a database's skeleton to the host's.
pub struct SkeletonMap {
    /// For each of the database's joints, the host's.
    joints: Vec<Option<usize>>,
    to_host: Space,
    rest: Vec<Transform>,
    orientation: Option<Orientation>,
    pub feet: Vec<Chain>,
    pub contacts: ContactMap,
    /// For each channel, its joint; none for a trajectory.
    pub bones: Vec<Option<Chain>>,
}

impl SkeletonMap {
    pub fn new(
        cx: &PoseNodeContext<'_>,
        item: TypedElement<'_>,
        body: &Body,
        schema: &Schema,
    ) -> Result<Self, Diagnostic> {
        let host = &cx.skeleton_info().skeleton;
        let to_host = cx.to_host();
        let by_name: std::collections::HashMap<&str, usize> =
            host.joints().iter().enumerate().map(|(i, j)| (j.name.as_str(), i)).rev().collect();
        let joints: Vec<Option<usize>> =
            body.joints.iter().map(|(name, ..)| by_name.get(name.as_str()).copied()).collect_vec();
        let measured =
            schema.channels.iter().filter(|channel| !channel.quantity.is_trajectory()).map(|channel| channel.joint);
        let needed = body
            .moving
            .iter()
            .map(|float| float / 10)
            .chain(measured)
            .chain(body.feet.iter().copied())
            .collect_sorted_set();
        let missing: Vec<&str> = needed
            .iter()
            .filter(|&&joint| joints[joint].is_none())
            .map(|&joint| body.joints[joint].0.as_str())
            .collect_vec();
        if !missing.is_empty() {
            let more = if missing.len() > 4 { format!(" and {} more", missing.len() - 4) } else { String::new() };
            let error =
                Diagnostic::error(format!("the model lacks `{}`{more}", missing[..missing.len().min(4)].join("`, `")));
            return Err(error.with_help(REBUILD));
        }
        let mut total_difference = 0.0;
        let mut total_length = 0.0;
        for (&joint, own) in needed
            .iter()
            .filter(|&&joint| joint != body.hips)
            .filter_map(|joint| Some((joint, &host.joints()[joints[*joint]?])))
        {
            let (name, parent, rest) = &body.joints[joint];
            if parent.is_some_and(|parent| needed.contains(&parent) && joints[parent] != own.parent) {
                return Err(
                    Diagnostic::error(format!("the model has `{name}` under another parent")).with_help(REBUILD)
                );
            }
            let offset = V3::from(to_host.transform(&Transform(*rest)).translation());
            total_difference += (offset - own.rest.translation().into()).length();
            total_length += offset.length();
        }
        if total_difference > 0.05 * total_length {
            let warning = Diagnostic::warning(format!(
                "the model's bones differ from the database's by {:.0}%",
                100.0 * total_difference / total_length
            ));
            cx.read.report(warning.at(&item.element.span).with_help(REBUILD));
        }
        let chain = |joint: usize| Some(Chain::new(host, joints[joint]?));
        let bones = schema
            .channels
            .iter()
            .map(|channel| chain(channel.joint).filter(|_| !channel.quantity.is_trajectory()))
            .collect_vec();
        let feet = body.feet.iter().filter_map(|&foot| chain(foot)).collect_vec();
        let orientation = joints[body.hips].and_then(|hips| Orientation::new(cx.skeleton_info(), hips, body, to_host));
        let contacts = cx.contact_map(&body.feet.iter().filter_map(|&foot| joints[foot]).collect_vec());
        Ok(Self { feet, contacts, bones, orientation, joints, to_host, rest: cx.skeleton_info().rest_pose() })
    }

    /// The host's pose for one of the database's. Bones that the database never stretches keep the host's length.
    pub fn pose(&self, body: &Body, pose: &[Transform]) -> Vec<Transform> {
        let convert = &|local: &Transform| self.to_host.transform(local);
        let mut fitted = Host { joints: &self.joints, convert, rest: &self.rest }.pose(body, pose);
        if let Some(orientation) = &self.orientation {
            orientation.apply(fitted[orientation.hips()]).for_each(|(joint, local)| fitted[joint] = local);
        }
        fitted
    }

    /// Finishes a pose whose floats were written to their [`SkeletonMap::places`].
    pub fn orient(&self, pose: &mut PoseRows) {
        if let Some(orientation) = &self.orientation {
            orientation.apply_to_rows(pose);
        }
    }

    /// A database's poses on the host. `standing` is the pose of a further clip, unless it is empty.
    pub fn poses(&self, database: &Database, standing: &[Transform]) -> HostPoses {
        let convert = &|local: &Transform| self.to_host.transform(local);
        let standing = if standing.is_empty() { Vec::new() } else { self.pose(&database.body, standing) };
        HostPoses {
            poses: Poses::new(database, Host { joints: &self.joints, convert, rest: &self.rest }),
            orientation: self.orientation.clone(),
            stored_clips: database.clips.len(),
            standing: PoseRows::new(&standing, 0),
        }
    }

    /// For each animated float of the database, its index in the host's pose rows and the factor that converts it.
    pub fn places(&self, body: &Body) -> Vec<(usize, f32)> {
        let place = |&float: &usize| {
            let image = self.to_host.transform(&Transform(std::array::from_fn(|i| f32::from(i == float % 10)))).0;
            let component = (0..10).find(|&i| image[i] != 0.0).unwrap_or(float % 10);
            (PoseRows::index(self.joints[float / 10].unwrap_or_default(), component), image[component])
        };
        body.moving.iter().map(place).collect_vec()
    }
}

/// A database's poses, as they play on the host's skeleton.
pub struct HostPoses {
    poses: Poses,
    orientation: Option<Orientation>,
    stored_clips: usize,
    /// The pose of the clip after those, which was added for lack of an idle.
    standing: PoseRows,
}

impl HostPoses {
    /// Overwrites the joints of `out` with a clip's pose at a `position`, which counts poses from its first.
    pub fn sample(&self, sampler: &mut Sampler, clip: usize, position: f32, out: &mut PoseRows) {
        if clip >= self.stored_clips {
            return out.parts_mut().0.copy_from_slice(self.standing.parts().0);
        }
        self.poses.sample(sampler, clip, position, out);
        if let Some(orientation) = &self.orientation {
            orientation.apply_to_rows(out);
        }
    }
}
