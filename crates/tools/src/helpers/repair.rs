//! Mends what the audit finds in a fit, at the least cost to the usual poses.
//!
//! A deformer bulges where a joint turns far, and helpers that cancel in the examples stop doing so. Helpers then follow
//! that joint less far. A helper may also have taken over a whole blend, so that the skin there stretches only while
//! the rig runs. Such vertices are drawn back towards their own weights, as are those that break in usual poses.
//! A root's helper has no weights or bounds to give up, so it moves less far in every pose.

use glam::Vec3;
use kinerig_anim::{BodyKind, Result};
use kinerig_compiler::BindOptions;
use kinerig_host::Rig;

use super::bounds::InputBounds;
use super::fit::{Fit, Restraint};
use super::rig::Written;
use super::sources::Source;
use super::welded_mesh::WeldedMesh;
use crate::audit::audit;
use crate::audit::options::AuditOptions;
use crate::audit::report::{Finding, FindingKind};

const MAX_ROUNDS: usize = 30;
/// The share of the mesh's radius over which a restraint fades out.
const FADE: f32 = 0.005;
/// A restraint grows by only this share of a step while narrower bounds may yet do.
const SLOW_STEP: f32 = 0.2;
/// The share of its way that a root's helper gives up in a round.
const STRENGTH_STEP: f32 = 0.125;

/// Writes a fit, with bounds for each source and a strength for each root's helper.
type Write<'a> = dyn Fn(&Fit<'_>, &[InputBounds], &[f32]) -> Result<Written> + 'a;

pub(super) struct Repair<'a> {
    pub mesh: &'a WeldedMesh<'a>,
    pub sources: &'a [Source],
    /// The names of the helpers for weights on a root.
    pub root_names: &'a [String],
    /// The welded vertices in the rest pose.
    pub points: &'a [Vec3],
    pub write: &'a Write<'a>,
    pub bind: &'a BindOptions<'a>,
}

impl Repair<'_> {
    /// Writes the fit once it passes the audit, or nothing is left to try. Gives the findings that remain too.
    pub fn run(&self, fit: &mut Fit<'_>, mut bounds: Vec<InputBounds>) -> Result<(Written, Vec<Finding>)> {
        let mut bind = self.bind.clone();
        bind.inspectable = true;
        let mut options = AuditOptions::default();
        options.playback.seconds = Some(0.0);
        let mut restraints = vec![Restraint::default(); self.points.len()];
        let mut strengths = vec![1.0; self.root_names.len()];
        let mut round = 0;
        loop {
            let written = (self.write)(fit, &bounds, &strengths)?;
            let rig = Rig::bind(&written.document, &written.model.skeleton, &bind)?;
            let report = audit(&rig, &written.document, &bind, &written.model, &[], &options)?;
            round += 1;

            // A human's joints do go as far as they are swept, so there the weights are tried first.
            let waits =
                self.mesh.rig.body().kind == BodyKind::Humanoid && report.broken_skin.iter().any(|own| own.is_torn);
            let before = bounds.clone();
            let mut is_stuck = false;
            for finding in report.findings.iter().filter(|own| !(waits && own.kind == FindingKind::SkinSpike)) {
                is_stuck |= !self.narrow(fit, &written.names, finding, &before, &mut bounds);
            }

            let mut is_weaker = false;
            for (name, strength) in self.root_names.iter().zip(&mut strengths) {
                if *strength > 0.0 && report.findings.iter().any(|finding| finding.blames(name)) {
                    *strength = (*strength - STRENGTH_STEP).max(0.0);
                    is_weaker = true;
                }
            }

            let mut torn = vec![0.0; self.points.len()];
            let mut others = torn.clone();
            for broken in &report.broken_skin {
                let nearness = if broken.is_torn { &mut torn } else { &mut others };
                broken.mark_near(self.points, FADE * self.mesh.sphere.radius, nearness);
            }
            let is_on_helper =
                (0..torn.len()).any(|vertex| torn[vertex] + others[vertex] > 0.0 && fit.has_helper(vertex));
            if round == MAX_ROUNDS || (!is_on_helper && bounds == before && !is_weaker) {
                return Ok((written, report.findings));
            }
            // Steps grow, so that stubborn skin soon has its own weights again.
            let step = 1.0 + 0.15 * round as f32;
            for (vertex, restraint) in restraints.iter_mut().enumerate() {
                restraint.undriven += step * torn[vertex];
                restraint.driven += step * others[vertex] * if is_stuck { 1.0 } else { SLOW_STEP };
            }
            fit.restrain(&restraints);
        }
    }

    /// Keeps the helpers that a finding blames from following its pose so far. Returns whether it could.
    fn narrow(
        &self,
        fit: &Fit<'_>,
        names: &[String],
        finding: &Finding,
        before: &[InputBounds],
        bounds: &mut [InputBounds],
    ) -> bool {
        // Weights do not mend an RBF.
        let keeps_usual = [FindingKind::SkinSpike, FindingKind::SkinCollapse].contains(&finding.kind);
        let mut is_narrower = false;
        for (helper, name) in fit.helpers.iter().zip(names) {
            let Some(driver) = helper.driver.as_ref().filter(|_| finding.blames(name)) else { continue };
            for &source in &driver.sources {
                let rotation = self.sources[source].read(self.mesh.skeleton(), &finding.pose);
                // Bones that are several joints apart can be anywhere at a large angle, so their helper rests there.
                let fades = self.sources[source].base.is_some();
                let mut narrow = |source: usize, rotation: Vec3| {
                    let is_sooner = fades && bounds[source].fade_sooner(&before[source]);
                    bounds[source].exclude(&before[source], rotation, keeps_usual) || is_sooner
                };
                is_narrower |= narrow(source, rotation);
                if let Some((symmetry, twin)) = fit.symmetry.and_then(|own| Some((own, own.twin(source)?))) {
                    narrow(twin, symmetry.rotation(source, rotation));
                }
            }
        }
        is_narrower
    }
}
