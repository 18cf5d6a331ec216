//! `kinerig decompose`.

use std::path::PathBuf;

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::{Sequence, SequenceOptions, write_model};
use kinerig_tools::{DecomposeOptions, decompose};
use serde_json::json;

use crate::flags;
use crate::flags::{Compute, LengthUnit, extension};
use crate::session::{Report, Session, counted};

/// Turn a mesh sequence into a skinned animation
///
/// The result has one key for each frame, and the rest mesh's vertices in their order and coordinates.
#[derive(clap::Args)]
pub struct Args {
    /// The rest mesh: OBJ, glTF, FBX, Alembic, .npy or .npz
    #[arg(long, value_name = "MESH")]
    rest: PathBuf,
    /// OBJ files or a folder of them; an animated glTF or FBX; an Alembic, PC2 or MDD cache; .npy or .npz [default: MESH]
    frames: Vec<PathBuf>,
    /// The most bones
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    bones: u16,
    /// The unit of the lengths in the mesh and its frames [default: what a glTF or FBX among them says, else m]
    #[arg(long, value_name = "UNIT")]
    model_unit: Option<LengthUnit>,
    /// The file to write: .glb or .fbx
    #[arg(short, long, value_name = "OUT", value_parser = flags::path_ending(&["glb", "fbx"]))]
    output: PathBuf,
    /// The most bones on one vertex
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=8))]
    influences: u8,
    /// How much smooth weights count against error, from 0 to 10
    #[arg(long, default_value_t = DecomposeOptions::default().smoothing)]
    smoothing: f32,
    /// Rounds on the whole mesh
    #[arg(long, value_name = "N", default_value_t = DecomposeOptions::default().rounds)]
    rounds: usize,
    /// Frames a second, of the result and of sampling a model's clip [default: an Alembic cache's own, else 30]
    #[arg(long, value_parser = flags::positive)]
    fps: Option<f64>,
    /// The clip of a model that has several
    #[arg(long, value_name = "NAME")]
    clip: Option<String>,
    /// Fail if fewer bones were needed
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut reading = SequenceOptions::default();
        reading.load = session.load_options();
        reading.clip = self.clip;
        reading.load.unit = self.model_unit.map(LengthUnit::metres);
        reading.fps = self.fps.unwrap_or(reading.fps);
        let sequence = Sequence::load(&self.rest, &self.frames, &reading)?;
        sequence
            .files()
            .iter()
            .chain(self.frames.iter().filter(|path| path.is_dir()))
            .for_each(|file| _ = session.input(file));
        let path = session.output(&self.output)?;

        let mut options = DecomposeOptions::default();
        let progress = |share| session.progress(share);
        options.bones = self.bones.into();
        options.influences = self.influences.into();
        options.smoothing = self.smoothing;
        options.rounds = self.rounds;
        options.fps = self.fps.or(sequence.fps()).unwrap_or(reading.fps);
        options.threads = self.compute.threads.into();
        options.progress = &progress;
        let result = decompose(&sequence, &options)?;
        if result.bones < options.bones {
            let cause = format!("{} of {} bones leave no residual to explain", result.bones, self.bones);
            if self.strict {
                return Err(Diagnostic::error(cause).into());
            }
            session.warn(&[Diagnostic::warning(cause)]);
        }
        session.warn(&write_model(&path, &result.model, &[], extension(&self.output) == "fbx")?);
        session.say(format_args!("wrote {}", self.output.display()));
        let vertices = sequence.rest().len();
        let frames = sequence.frames().len();
        let error = result.error;
        let text = format!(
            "{}, {vertices} vertices, {}: E_RMS {:.3}; in the mesh's unit, RMS {:.3e}, worst {:.3e}\n",
            counted(result.bones, "bone"),
            counted(frames, "frame"),
            result.e_rms,
            error.rms,
            error.worst,
        );
        let json = json!({
            "output": self.output.to_string_lossy(), "bones": result.bones, "vertices": vertices, "frames": frames,
            "e_rms": result.e_rms, "error": error,
        });
        Ok(Report { text, json })
    }
}
