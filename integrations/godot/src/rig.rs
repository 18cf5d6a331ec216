//! A rig file as a resource.

use std::time::{Duration, Instant};

use godot::prelude::*;
use kinerig::{BindOptions, Cooked, Diagnostic, Document, Element, Error, Limits, Registry, Rig};

use crate::binding::KinerigBinding;
use crate::clips::read_clips;
use crate::convert::{messages, strings};
use crate::files::{Files, decode};
use crate::model::Model;
use crate::names::{follow_cooked, follow_text};

/// How often a rig's files are checked for changes.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// Rig XML with the files that it names, or a cooked rig or set of clips. One with mistakes still loads, and is
/// watched.
#[derive(GodotClass)]
#[class(tool, init, base = Resource)]
pub struct KinerigRig {
    base: Base<Resource>,
    /// The file that it is read from.
    #[export(file = "*.xml,*.krig")]
    #[var(set = set_file)]
    file: GString,
    /// What the modifiers have bound it to, so that those on equal models share one binding. A reload empties it.
    #[var(usage_flags = [NONE])]
    crowds: VarDictionary,
    files: Files,
    cooked: Option<Cooked>,
    #[init(val = Err(Diagnostic::error("the rig has no file").into()))]
    documents: Result<Documents, Error>,
    #[init(val = Instant::now())]
    checked: Instant,
}

struct Documents {
    source: Document,
    /// With includes and templates written out. A cooked rig needs none.
    expanded: Option<Document>,
}

#[godot_api]
impl KinerigRig {
    #[func]
    pub fn set_file(&mut self, file: GString) {
        self.file = file;
        self.cooked = None;
        self.crowds = VarDictionary::new();
        self.documents = self.read();
        self.base_mut().emit_changed();
    }

    /// Reads the rig again if any of its files has changed, and then emits `changed`.
    #[func]
    fn reload_if_changed(&mut self) {
        self.checked = Instant::now();
        let path = self.base().get_path();
        let has_moved = path != self.file && ["xml", "krig"].contains(&path.get_extension().to_string().as_str());
        if has_moved {
            self.set_file(path);
        } else if self.files.have_changed() {
            self.set_file(self.file.clone());
        }
    }

    /// Like `reload_if_changed`, but cheap enough for each character to call in each frame.
    #[func]
    fn watch(&mut self) {
        if self.checked.elapsed() >= WATCH_INTERVAL {
            self.reload_if_changed();
        }
    }

    /// The names of the model's clips that it plays.
    #[func]
    fn get_clip_names(&self) -> PackedStringArray {
        let expanded = self.documents.iter().filter_map(|documents| documents.expanded.as_ref());
        strings(expanded.flat_map(|document| clip_names(document.root())))
    }

    /// Compiles it for a model, as `model.gd` and `clips.gd` describe one. It gives a binding, or the errors' texts.
    #[func]
    fn bind(&self, model: VarDictionary, clips: VarDictionary) -> Variant {
        match self.compile(&model, &clips) {
            Ok(binding) => Gd::from_object(binding).to_variant(),
            Err(error) => messages(error.diagnostics()).to_variant(),
        }
    }
}

impl KinerigRig {
    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn cooked(&self) -> Result<&Cooked, Error> {
        let not_cooked = || Diagnostic::error("it is not a cooked set of clips").in_file(&self.file).into();
        self.cooked.as_ref().ok_or_else(|| self.documents.as_ref().err().map_or_else(not_cooked, Error::clone))
    }

    fn read(&mut self) -> Result<Documents, Error> {
        let file = self.file.to_string();
        // The inspector gives a file by its UID.
        let mut uids = godot::classes::Engine::singleton().get_singleton("ResourceUID");
        let file = match uids.as_mut().filter(|_| file.starts_with("uid://")) {
            Some(uids) => uids.call("ensure_path", &[file.to_variant()]).to_string(),
            None => file,
        };
        let (files, name) = Files::for_rig(&file);
        self.files = files;
        let bytes = self.files.content(name)?;
        if Cooked::is_one(&bytes) || name.ends_with(".krig") {
            let cooked = self.cooked.insert(Cooked::parse(name, bytes)?);
            return Ok(Documents { source: Document::from_cooked(cooked, &Limits::default())?, expanded: None });
        }
        let source = Document::parse(name, decode(&bytes, name)?)?;
        let expanded = source.expanded(&self.options())?;
        // Binding would read the databases and takes too, but an export binds nothing.
        let mut without_clips = expanded.clone();
        without_clips.root_mut().walk_mut(&mut |element| element.retain(|child| child.name() != "clip"));
        without_clips.visit_paths(&Registry::default(), &mut |path| {
            if !path.value.trim().starts_with("kinerig:") {
                _ = self.files.content(&path.path());
            }
        });
        Ok(Documents { source, expanded: Some(expanded) })
    }

    fn options(&self) -> BindOptions<'_> {
        let mut options = BindOptions::default();
        options.assets = Some(&self.files);
        options
    }

    fn compile(&self, description: &VarDictionary, clips: &VarDictionary) -> Result<KinerigBinding, Error> {
        let documents = self.documents.as_ref().map_err(Error::clone)?;
        let mut model = Model::new(description);
        if let Some(cooked) = &self.cooked {
            follow_cooked(&mut model, cooked);
        }
        if let Some(expanded) = &documents.expanded {
            follow_text(&mut model, expanded.root(), &self.files);
        }
        let clips = read_clips(clips, &model)?;
        let mut options = self.options();
        options.clips = &clips;
        options.recordable = description.at("recordable").booleanize();
        let rig = Rig::bind(&documents.source, &model.skeleton()?, &options)?;
        Ok(KinerigBinding::new(rig, model))
    }
}

fn clip_names(element: &Element) -> Vec<&str> {
    let is_of_model = element.name() == "clip" && element.attribute("src").is_none();
    let own = element.attribute("clip").filter(|_| is_of_model).map(str::trim);
    own.into_iter().chain(element.children().flat_map(clip_names)).collect()
}
