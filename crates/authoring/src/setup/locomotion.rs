//! The motion database, of those clips that are ordinary locomotion.

use std::path::PathBuf;

use kinerig_anim::{CollectVec, Result};
use kinerig_formats::{LoadOptions, Model, clip_files};
use kinerig_tools::{BuiltMotion, build_motion, build_motion_of, describe_motion};
use serde_json::Value;

use super::notes::SetupNotes;
use super::options::SetupOptions;
use super::pose::DATABASE_FILE;
use super::survey::Survey;
use super::text::{counted, listed, words};

/// Words in a clip's name. Each may have one of [`ENDINGS`].
const GAITS: &str = "walk run jog sprint trot canter gallop locomotion";
const OTHER_LOCOMOTION: &str = "idle stand turn start stop strafe step pivot acceleration accelerate";
const ACTIONS: &str = "crawl crouch sneak lie lying lay sit kneel sleep swim fly climb jump hop leap skip fall roll dodge \
                       slide vault death die dying dead hit attack punch kick block melee ranged shoot aim reload throw \
                       spell sword pistol rifle torch box pick push pull carry drive driving dance dancing talk eat drink \
                       cheer wave interact fix pose tpose";
const ENDINGS: [&str; 7] = ["", "s", "ing", "ning", "ping", "ting", "ming"];
/// Where this share of the clips are actions, they are a library, and one whose name says nothing is an action too.
const LIBRARY_SHARE: f32 = 0.25;

pub(super) struct Database {
    pub built: BuiltMotion,
    /// What the clips cover, as `kinerig inspect --json` gives it.
    pub coverage: Value,
}

fn has_word(name: &str, list: &str) -> bool {
    let is_known = |word: &str| {
        list.split_whitespace().any(|own| word.strip_prefix(own).is_some_and(|end| ENDINGS.contains(&end)))
    };
    words(name).iter().any(|word| is_known(word))
}

/// Whether each clip is to be in the database, by its name.
fn choose(names: &[&str]) -> Vec<bool> {
    let is_action = |name: &str| has_word(name, ACTIONS);
    // If every gait is of one special kind, as when all carry a rifle, that kind is what is wanted.
    if !names.iter().any(|name| has_word(name, GAITS) && !is_action(name)) {
        return vec![true; names.len()];
    }
    let actions = names.iter().filter(|name| is_action(name)).count();
    let is_library = actions as f32 >= LIBRARY_SHARE * names.len() as f32;
    let is_locomotion = |name: &str| has_word(name, GAITS) || has_word(name, OTHER_LOCOMOTION);
    names.iter().map(|name| !is_action(name) && (!is_library || is_locomotion(name))).collect_vec()
}

/// A clip of a file, with the name that a database gives it.
struct Listed {
    file: PathBuf,
    /// Its name in the file, if that has several.
    clip: Option<String>,
    name: String,
}

/// The clips of files and folders. `None` if they are a database XML, or if one cannot be read, which a build reports.
fn list_clips(paths: &[PathBuf], options: &LoadOptions) -> Option<Vec<Listed>> {
    let mut all = Vec::new();
    for path in paths {
        for file in if path.is_dir() { clip_files(path).ok()? } else { vec![path.clone()] } {
            let clips = Model::load(&file, options).ok()?.clips;
            if clips.len() == 1 {
                all.push(Listed { name: file.file_stem()?.to_string_lossy().into_owned(), file, clip: None });
                continue;
            }
            for clip in clips.iter().filter(|clip| clip.tracks.iter().any(|track| track.times().len() > 1)) {
                all.push(Listed { file: file.clone(), clip: Some(clip.name.clone()), name: clip.name.clone() });
            }
        }
    }
    Some(all)
}

/// `None` for a rig that is to take the host's pose. `unit` is that of the model in its own file.
pub(super) fn database(
    survey: &Survey<'_>,
    unit: f32,
    options: &SetupOptions<'_>,
    notes: &mut SetupNotes,
) -> Result<Option<Database>> {
    if options.clips.is_empty() || survey.body.legs.is_empty() {
        let cause = match (survey.body.legs.len(), survey.model.clips.len()) {
            (0, _) => "the body has no legs",
            (_, 0) => "`--clips` gives it clips to walk with",
            _ => "`--clips` gives it clips to walk with, and may name the model itself",
        };
        notes.assumed.push("the host poses it, and the rig works on that pose".to_owned());
        notes.left_out.push(format!("motion matching, foot IK and the input `velocity`: {cause}"));
        return Ok(None);
    }
    (options.progress)("building the motion database");
    let mut motion = options.motion.clone();
    motion.model = Some(options.path.to_owned());
    if survey.scale != 1.0 {
        motion.model_unit = Some(unit / survey.scale);
    }
    let path = options.folder.join(DATABASE_FILE);
    let clips = list_clips(options.clips, &motion.load).unwrap_or_default();
    let is_chosen = choose(&clips.iter().map(|clip| clip.name.as_str()).collect_vec());
    let those = |chosen: bool| clips.iter().zip(&is_chosen).filter(move |own| *own.1 == chosen).map(|own| own.0);
    let others = those(false).map(|clip| clip.name.as_str()).collect_vec();
    let built = if others.is_empty() {
        build_motion(options.clips, &path, &motion)?
    } else {
        let cause = "by their names they are no ordinary locomotion; a database XML as `--clips` can have any";
        notes.left_out.push(format!("the clips {}: {cause}", listed(&others)));
        build_motion_of(&those(true).map(|own| (own.file.clone(), own.clip.clone())).collect_vec(), &path, &motion)?
    };

    let mut json = describe_motion(&path, &built.bytes, &motion.load.limits)?;
    let count = json["clips"].as_array().map_or(0, Vec::len);
    notes.found.push(format!("a motion database of {}, mirrored ones included", counted(count, "clip")));
    for note in json["assumed"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        notes.assumed.push(format!("in the database, {note}"));
    }
    for missing in json["coverage"]["missing"].as_array().into_iter().flatten() {
        notes.left_out.extend(missing["message"].as_str().map(|what| format!("the clips lack {what}")));
    }
    Ok(Some(Database { built, coverage: json["coverage"].take() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &str) -> String {
        let names = names.split(' ').collect_vec();
        names.iter().zip(choose(&names)).filter(|own| own.1).map(|own| *own.0).collect_vec().join(" ")
    }

    #[test]
    fn actions_are_left_out_unless_they_are_all_that_there_is() {
        assert_eq!(chosen("Survey Walk Running_A Jumps1 Turn90"), "Survey Walk Running_A Turn90");
        assert_eq!(chosen("Idle Use_Item Walk_Loop Crouch_Walk Sitting_Idle Death"), "Idle Walk_Loop");
        for all in ["rifle_idle rifle_walk", "02_01 02_03"] {
            assert_eq!(chosen(all), all);
        }
    }
}
