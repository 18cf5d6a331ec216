//! The menus, and the steps of opening, saving and closing.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use eframe::egui::{Align, Button, Context, Key, Layout, MenuBar, Modifiers, RichText, Ui, ViewportCommand};

use super::dialogs::{BrowseResult, FileBrowser, ask};
use super::style;
use crate::model::{Command, EditorState};

/// What a path is asked for.
#[derive(Clone)]
pub enum PathPurpose {
    Open,
    /// Saves the rig, and then performs the action, if any.
    Save(Option<DiscardAction>),
    SaveRecording,
    Clip,
    Ground,
    Asset(String),
}

/// An action that would discard unsaved edits.
#[derive(Clone)]
pub enum DiscardAction {
    Close,
    /// A file, or a new rig.
    Open(Option<PathBuf>),
}

enum Step {
    Browse(PathPurpose),
    Browsing(PathPurpose, FileBrowser),
    AskToReplace(PathPurpose, PathBuf),
    Use(PathPurpose, PathBuf),
    Save(Option<DiscardAction>),
    AskToSave(DiscardAction),
    Discard(DiscardAction),
}

#[derive(Default)]
pub struct FileMenu {
    step: RefCell<Option<Step>>,
    may_close: bool,
    title: String,
}

fn browser(purpose: &PathPurpose, state: &EditorState) -> FileBrowser {
    let rig = Path::new(&state.text_document.name);
    let folder = rig.with_file_name("");
    match purpose {
        PathPurpose::Open => FileBrowser::new("Open", &["xml", "krec", "gltf", "glb", "vrm", "fbx", "bvh"], &folder),
        PathPurpose::Save(_) => FileBrowser::new("Save", &["xml"], &rig.with_extension("xml")),
        PathPurpose::SaveRecording => FileBrowser::new("Save", &["krec"], &rig.with_extension("krec")),
        PathPurpose::Clip => FileBrowser::new("Open", &["gltf", "glb", "vrma", "fbx", "bvh"], &folder),
        PathPurpose::Ground => FileBrowser::new("Open", &["gltf", "glb", "fbx"], &folder),
        PathPurpose::Asset(_) => FileBrowser::new("Open", &["json", "gltf", "glb", "vrma", "fbx", "bvh"], &folder),
    }
}

fn status(ui: &mut Ui, state: &EditorState) {
    let (color, text) = match (state.graph.error_count(), state.playback.first_mismatch()) {
        (1, _) => (style::ERROR, "1 error: the last good rig keeps running".to_owned()),
        (errors @ 2.., _) => (style::ERROR, format!("{errors} errors: the last good rig keeps running")),
        (_, Some(frame)) => (style::ERROR, format!("The replay differs from the recording at frame {frame}")),
        _ if state.playback.is_scanning() => (style::FAINT, "Replaying…".to_owned()),
        _ if !state.playback.has_live() => (style::GOOD, "Every frame replays to the recorded bits".to_owned()),
        _ if state.playback.is_outdated() => (style::WARNING, "This frame was run before the last change".to_owned()),
        _ => {
            let rig = &state.playback.rig;
            (style::FAINT, format!("{} operators, {} joints", rig.operators().len(), rig.skeleton().joints().len()))
        }
    };
    ui.colored_label(color, text);
}

impl FileMenu {
    fn set_step(&self, step: Step) {
        self.step.replace(Some(step));
    }

    pub fn browse(&self, purpose: PathPurpose) {
        self.set_step(Step::Browse(purpose));
    }

    pub fn has_dialog(&self, state: &EditorState) -> bool {
        self.step.borrow().is_some() || state.notice.is_some()
    }

    /// Call this before any field is drawn, so that uncommitted text is included in saving and closing.
    pub fn show(&self, ui: &mut Ui, state: &EditorState) {
        let had_dialog = self.has_dialog(state);
        let entries = || {
            [
                ("New rig", "Ctrl+N", Some((Modifiers::COMMAND, Key::N)), Step::AskToSave(DiscardAction::Open(None))),
                ("Open…", "Ctrl+O", Some((Modifiers::COMMAND, Key::O)), Step::Browse(PathPurpose::Open)),
                ("Save", "Ctrl+S", Some((Modifiers::COMMAND, Key::S)), Step::Save(None)),
                ("Save as…", "", None, Step::Browse(PathPurpose::Save(None))),
                ("Save the recording…", "", None, Step::Browse(PathPurpose::SaveRecording)),
                ("Quit", "Ctrl+Q", Some((Modifiers::COMMAND, Key::Q)), Step::AskToSave(DiscardAction::Close)),
            ]
        };
        for (.., keys, step) in entries() {
            if !had_dialog
                && keys.is_some_and(|(modifiers, key)| ui.input_mut(|input| input.consume_key(modifiers, key)))
            {
                self.set_step(step);
            }
        }
        if let Some(file) = ui.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned())) {
            self.set_step(Step::AskToSave(DiscardAction::Open(Some(file))));
        }
        if ui.input(|input| input.viewport().close_requested()) && !self.may_close {
            ui.ctx().send_viewport_cmd(ViewportCommand::CancelClose);
            self.set_step(Step::AskToSave(DiscardAction::Close));
        }
        MenuBar::new().ui(ui, |ui| {
            ui.menu_button("File", |ui| {
                let chosen = entries().into_iter().filter(|(name, keys, ..)| {
                    ui.add(Button::new(*name).shortcut_text(*keys)).accessible_name(*name).clicked()
                });
                chosen.for_each(|(.., step)| self.set_step(step));
            });
            for (name, keys, is_possible, command) in [
                ("Undo", "Ctrl+Z", state.text_document.can_undo(), Command::Undo),
                ("Redo", "Ctrl+Shift+Z", state.text_document.can_redo(), Command::Redo),
            ] {
                if ui.add_enabled(is_possible, Button::new(name)).on_hover_text(keys).clicked() {
                    state.send(command);
                }
            }
            ui.separator();
            ui.label(state.text_document.file_name()).on_hover_text(&state.text_document.name);
            if state.text_document.is_edited() {
                ui.colored_label(style::WARNING, "not saved");
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| status(ui, state));
        });
        if state.text_document.conflict.is_some() {
            ui.horizontal(|ui| {
                ui.colored_label(style::WARNING, "The file has changed on disk, and you have unsaved edits.");
                let answers = [("Take the file's text", true), ("Keep my edits", false)];
                answers
                    .into_iter()
                    .filter(|(name, _)| ui.button(*name).clicked())
                    .for_each(|(_, takes)| state.send(Command::ResolveConflict(takes)));
            });
        }
        if !had_dialog && self.has_dialog(state) {
            ui.memory_mut(|memory| memory.stop_text_input());
        }
    }

    /// Advances the current dialog or file operation. Returns whether `state` was replaced.
    pub fn update(&mut self, ctx: &Context, state: &mut EditorState) -> bool {
        let title = format!(
            "{}{} - Kinerig",
            state.text_document.file_name(),
            if state.text_document.is_edited() { " *" } else { "" }
        );
        if title != std::mem::replace(&mut self.title, title.clone()) {
            ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
        if let Some(notice) = &state.notice {
            let is_read = ask(ctx, RichText::new(notice).monospace(), &["OK"]).is_some();
            state.notice.take_if(|_| is_read);
            return false;
        }
        let Some(step) = self.step.take() else { return false };
        ctx.request_repaint();
        match step {
            Step::Discard(DiscardAction::Close) => {
                self.may_close = true;
                ctx.send_viewport_cmd(ViewportCommand::Close);
            }
            Step::Discard(DiscardAction::Open(path)) => {
                let outcome = state.open(path.as_deref()).map(|opened| *state = opened);
                return state.report(outcome);
            }
            step => drop(self.step.replace(step.next(ctx, state))),
        }
        false
    }
}

impl Step {
    fn next(self, ctx: &Context, state: &mut EditorState) -> Option<Self> {
        Some(match self {
            Self::Browse(purpose) => Self::Browsing(purpose.clone(), browser(&purpose, state)),
            Self::Browsing(purpose, mut browser) => match (browser.show(ctx), &purpose) {
                (BrowseResult::Pending, _) => Self::Browsing(purpose, browser),
                (BrowseResult::Cancelled, _) => return None,
                (BrowseResult::Chosen(path), PathPurpose::Save(_) | PathPurpose::SaveRecording) if path.exists() => {
                    Self::AskToReplace(purpose, path)
                }
                (BrowseResult::Chosen(path), _) => Self::Use(purpose, path),
            },
            Self::AskToReplace(purpose, path) => {
                match ask(ctx, format!("{} exists. Replace it?", path.display()).into(), &["Replace", "Cancel"]) {
                    None => Self::AskToReplace(purpose, path),
                    Some(0) => Self::Use(purpose, path),
                    Some(_) => Self::Browse(purpose),
                }
            }
            Self::Save(then) => match state.text_document.path.clone() {
                Some(path) => Self::Use(PathPurpose::Save(then), path),
                None => Self::Browse(PathPurpose::Save(then)),
            },
            Self::AskToSave(action) if state.text_document.is_edited() => {
                let question = format!("{} has edits that are not saved.", state.text_document.file_name());
                match ask(ctx, question.into(), &["Save them", "Discard them", "Cancel"]) {
                    None => Self::AskToSave(action),
                    Some(0) => Self::Save(Some(action)),
                    Some(1) => Self::Discard(action),
                    Some(_) => return None,
                }
            }
            Self::AskToSave(action) | Self::Discard(action) => Self::Discard(action),
            Self::Use(purpose, path) => {
                let text = path.to_string_lossy().into_owned();
                let (outcome, then) = match purpose {
                    PathPurpose::Open => return Some(Self::AskToSave(DiscardAction::Open(Some(path)))),
                    PathPurpose::Save(then) => (state.save_as(&path), then),
                    PathPurpose::SaveRecording => (state.save_recording(&path), None),
                    PathPurpose::Clip => (state.execute(Command::Clip(Some(text))), None),
                    PathPurpose::Ground => (state.execute(Command::Ground(text)), None),
                    PathPurpose::Asset(name) => (state.execute(Command::Asset(name, Some(path))), None),
                };
                Self::Discard(state.report(outcome).then_some(then)??)
            }
        })
    }
}
