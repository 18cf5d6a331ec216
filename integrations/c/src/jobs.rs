//! A crowd's frame on the host's own scheduler.

use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use kinerig::{Crowd, Job};

use crate::frames::transforms;
use crate::ground::{Ground, checked};
use crate::matrices::{Layout, Palette, as_matrices, layout_of};
use crate::pointers::{array, invalid, non_null, out_array, write_out};
use crate::status::{Failure, Outcome, Status, free, guard};
use crate::types::Transform;

/// The parts of a crowd's frame, which the host runs on its own threads.
// The jobs borrow from the host, for as long as `kinerig_jobs_prepare` says. Dropping one reads nothing.
pub struct Jobs(Vec<Mutex<Option<Job<'static>>>>);

/// Makes room for `count` jobs, from 1 to 1,024, and gives the crowd working memory for each.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_jobs_new(
    crowd: Option<&mut Crowd>,
    count: usize,
    out: Option<&mut MaybeUninit<Box<Jobs>>>,
) -> Status {
    let make = || {
        if !(1..=1024).contains(&count) {
            return Err(invalid(format!("a frame has from 1 to 1024 jobs, not {count}")));
        }
        non_null(crowd, "crowd")?.set_job_count(count);
        Ok(Box::new(Jobs((0..count).map(|_| Mutex::new(None)).collect())))
    };
    guard(|| write_out(out, make))
}

/// Frees jobs. None may be running.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_jobs_free(jobs: Option<Box<Jobs>>) {
    free(jobs);
}

impl Jobs {
    fn fill(&mut self, jobs: &mut dyn Iterator<Item = Job<'static>>) -> Outcome {
        self.0.iter_mut().for_each(|slot| *slot = Mutex::new(jobs.next()));
        Ok(())
    }
}

/// Cuts the frame of `kinerig_crowd_evaluate_into` into jobs, or with a null `palette` that of
/// `kinerig_crowd_evaluate_on`. The crowd must be the one that the jobs were made for, or have as many.
///
/// Until every job has run, the crowd may not be used, and all that the other pointers lead to must stay as it is. A
/// single time step is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kinerig_jobs_prepare(
    jobs: Option<&mut Jobs>,
    crowd: Option<&'static mut Crowd>,
    ground: Option<&'static Ground>,
    first: usize,
    end: usize,
    dt: *const f32,
    dt_count: usize,
    pose: *const Transform,
    pose_count: usize,
    palette: Option<&'static Palette>,
    layout: u32,
    out: *mut f32,
    count: usize,
) -> Status {
    guard(move || {
        let jobs = non_null(jobs, "jobs")?;
        let crowd = non_null(crowd, "crowd")?;
        if crowd.job_count() != jobs.0.len() {
            return Err(invalid(format!("the crowd has memory for {} jobs, not {}", crowd.job_count(), jobs.0.len())));
        }
        let ground = checked(ground)?;
        let characters = crowd.len();
        // SAFETY: the header's contract, and the one above.
        let (dt, pose, out) =
            unsafe { (array(dt, dt_count, "dt")?, transforms(pose, pose_count)?, out_array(out, count)?) };
        if palette.is_none() && out.is_empty() {
            return jobs.fill(&mut crowd.jobs(ground, first..end, dt, pose)?);
        }
        let palette = non_null(palette, "palette")?;
        match layout_of(layout)? {
            Layout::Columns => {
                let matrices = as_matrices::<[f32; 16]>(out, palette, characters)?;
                jobs.fill(&mut crowd.jobs_into(ground, first..end, dt, pose, &palette.0, matrices)?)
            }
            Layout::Rows => {
                let matrices = as_matrices::<[f32; 12]>(out, palette, characters)?;
                jobs.fill(&mut crowd.jobs_into(ground, first..end, dt, pose, &palette.0, matrices)?)
            }
        }
    })
}

/// Runs one prepared job on the caller's thread. Each must be run once, in any order and on any threads. It gives the
/// bits that the crowd alone would, and neither allocates nor waits.
#[unsafe(no_mangle)]
pub extern "C" fn kinerig_jobs_run(jobs: Option<&Jobs>, index: usize) -> Status {
    guard(|| {
        let Jobs(jobs) = non_null(jobs, "jobs")?;
        let missing = || Failure::new(Status::NotFound, format!("no job {index} among {}", jobs.len()));
        let job = jobs.get(index).ok_or_else(missing)?.lock().unwrap_or_else(PoisonError::into_inner).take();
        job.ok_or_else(|| invalid(format!("job {index} has run already, or was not prepared")))?.run();
        Ok(())
    })
}
