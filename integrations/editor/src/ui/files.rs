//! The menus, and the steps of opening, saving and closing.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use eframe::egui::{Align, Button, Context, Key, Layout, MenuBar, Modifiers, RichText, Ui, ViewportCommand};

use super::dialogs::{Browsed, Browser, ask};
use super::look;
use crate::model::{Command, Desk};

/// What a path is asked for.
#[derive(Clone)]
pub enum Purpose {
    Open,
    /// And then this.
    Save(Option<Leave>),
    SaveRecording,
    Clip,
    Ground,
    Asset(String),
}

/// What would drop unsaved edits.
#[derive(Clone)]
pub enum Leave {
    Close,
    /// A file, or a new rig.
    Open(Option<PathBuf>),
}

enum Step {
    Browse(Purpose),
    Browsing(Purpose, Browser),
    AskToReplace(Purpose, PathBuf),
    Use(Purpose, PathBuf),
    Save(Option<Leave>),
    AskToSave(Leave),
    Leave(Leave),
}

#[derive(Default)]
pub struct Files {
    step: RefCell<Option<Step>>,
    may_close: bool,
    title: String,
}

fn browser(purpose: &Purpose, desk: &Desk) -> Browser {
    let rig = Path::new(&desk.sheet.name);
    let folder = rig.with_file_name("");
    match purpose {
        Purpose::Open => Browser::new("Open", &["xml", "krec", "gltf", "glb", "vrm", "fbx", "bvh"], &folder),
        Purpose::Save(_) => Browser::new("Save", &["xml"], &rig.with_extension("xml")),
        Purpose::SaveRecording => Browser::new("Save", &["krec"], &rig.with_extension("krec")),
        Purpose::Clip => Browser::new("Open", &["gltf", "glb", "vrma", "fbx", "bvh"], &folder),
        Purpose::Ground => Browser::new("Open", &["gltf", "glb", "fbx"], &folder),
        Purpose::Asset(_) => Browser::new("Open", &["json", "gltf", "glb", "vrma", "fbx", "bvh"], &folder),
    }
}

fn status(ui: &mut Ui, desk: &Desk) {
    let (color, text) = match (desk.outline.errors(), desk.theatre.difference()) {
        (1, _) => (look::ERROR, "1 error: the last good rig keeps running".to_owned()),
        (errors @ 2.., _) => (look::ERROR, format!("{errors} errors: the last good rig keeps running")),
        (_, Some(frame)) => (look::ERROR, format!("The replay differs from the recording at frame {frame}")),
        _ if desk.theatre.is_scanning() => (look::FAINT, "Replaying…".to_owned()),
        _ if !desk.theatre.has_live() => (look::GOOD, "Every frame replays to the recorded bits".to_owned()),
        _ if desk.theatre.is_outdated() => (look::WARNING, "This frame was run before the last change".to_owned()),
        _ => {
            let rig = &desk.theatre.rig;
            (look::FAINT, format!("{} operators, {} joints", rig.operators().len(), rig.skeleton().joints().len()))
        }
    };
    ui.colored_label(color, text);
}

impl Files {
    fn go(&self, step: Step) {
        self.step.replace(Some(step));
    }

    pub fn browse(&self, purpose: Purpose) {
        self.go(Step::Browse(purpose));
    }

    pub fn is_asking(&self, desk: &Desk) -> bool {
        self.step.borrow().is_some() || desk.notice.is_some()
    }

    /// Comes before any field is drawn, so that what is being typed counts for saving and closing.
    pub fn show(&self, ui: &mut Ui, desk: &Desk) {
        let was_asking = self.is_asking(desk);
        let entries = || {
            [
                ("New rig", "Ctrl+N", Some((Modifiers::COMMAND, Key::N)), Step::AskToSave(Leave::Open(None))),
                ("Open…", "Ctrl+O", Some((Modifiers::COMMAND, Key::O)), Step::Browse(Purpose::Open)),
                ("Save", "Ctrl+S", Some((Modifiers::COMMAND, Key::S)), Step::Save(None)),
                ("Save as…", "", None, Step::Browse(Purpose::Save(None))),
                ("Save the recording…", "", None, Step::Browse(Purpose::SaveRecording)),
                ("Quit", "Ctrl+Q", Some((Modifiers::COMMAND, Key::Q)), Step::AskToSave(Leave::Close)),
            ]
        };
        for (.., keys, step) in entries() {
            if !was_asking && keys.is_some_and(|(held, key)| ui.input_mut(|input| input.consume_key(held, key))) {
                self.go(step);
            }
        }
        if let Some(file) = ui.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned())) {
            self.go(Step::AskToSave(Leave::Open(Some(file))));
        }
        if ui.input(|input| input.viewport().close_requested()) && !self.may_close {
            ui.ctx().send_viewport_cmd(ViewportCommand::CancelClose);
            self.go(Step::AskToSave(Leave::Close));
        }
        MenuBar::new().ui(ui, |ui| {
            ui.menu_button("File", |ui| {
                let chosen = entries().into_iter().filter(|(name, keys, ..)| {
                    ui.add(Button::new(*name).shortcut_text(*keys)).accessible_name(*name).clicked()
                });
                chosen.for_each(|(.., step)| self.go(step));
            });
            for (name, keys, is_possible, command) in [
                ("Undo", "Ctrl+Z", desk.sheet.can_undo(), Command::Undo),
                ("Redo", "Ctrl+Shift+Z", desk.sheet.can_redo(), Command::Redo),
            ] {
                if ui.add_enabled(is_possible, Button::new(name)).on_hover_text(keys).clicked() {
                    desk.send(command);
                }
            }
            ui.separator();
            ui.label(desk.sheet.file_name()).on_hover_text(&desk.sheet.name);
            if desk.sheet.is_edited() {
                ui.colored_label(look::WARNING, "not saved");
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| status(ui, desk));
        });
        if desk.sheet.conflict.is_some() {
            ui.horizontal(|ui| {
                ui.colored_label(look::WARNING, "The file has changed on disk, and you have unsaved edits.");
                let answers = [("Take the file's text", true), ("Keep my edits", false)];
                answers
                    .into_iter()
                    .filter(|(name, _)| ui.button(*name).clicked())
                    .for_each(|(_, takes)| desk.send(Command::Settle(takes)));
            });
        }
        if !was_asking && self.is_asking(desk) {
            ui.memory_mut(|memory| memory.stop_text_input());
        }
    }

    /// Takes the step that is due. Gives whether the desk is another now.
    pub fn attend(&mut self, ctx: &Context, desk: &mut Desk) -> bool {
        let title = format!("{}{} - Kinerig", desk.sheet.file_name(), if desk.sheet.is_edited() { " *" } else { "" });
        if title != std::mem::replace(&mut self.title, title.clone()) {
            ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
        if let Some(notice) = &desk.notice {
            let is_read = ask(ctx, RichText::new(notice).monospace(), &["OK"]).is_some();
            desk.notice.take_if(|_| is_read);
            return false;
        }
        let Some(step) = self.step.take() else { return false };
        ctx.request_repaint();
        match step {
            Step::Leave(Leave::Close) => {
                self.may_close = true;
                ctx.send_viewport_cmd(ViewportCommand::Close);
            }
            Step::Leave(Leave::Open(path)) => {
                let outcome = desk.open(path.as_deref()).map(|opened| *desk = opened);
                return desk.report(outcome);
            }
            step => drop(self.step.replace(step.next(ctx, desk))),
        }
        false
    }
}

impl Step {
    fn next(self, ctx: &Context, desk: &mut Desk) -> Option<Self> {
        Some(match self {
            Self::Browse(purpose) => Self::Browsing(purpose.clone(), browser(&purpose, desk)),
            Self::Browsing(purpose, mut browser) => match (browser.show(ctx), &purpose) {
                (Browsed::Still, _) => Self::Browsing(purpose, browser),
                (Browsed::Cancelled, _) => return None,
                (Browsed::Chose(path), Purpose::Save(_) | Purpose::SaveRecording) if path.exists() => {
                    Self::AskToReplace(purpose, path)
                }
                (Browsed::Chose(path), _) => Self::Use(purpose, path),
            },
            Self::AskToReplace(purpose, path) => {
                match ask(ctx, format!("{} exists. Replace it?", path.display()).into(), &["Replace", "Cancel"]) {
                    None => Self::AskToReplace(purpose, path),
                    Some(0) => Self::Use(purpose, path),
                    Some(_) => Self::Browse(purpose),
                }
            }
            Self::Save(then) => match desk.sheet.path.clone() {
                Some(path) => Self::Use(Purpose::Save(then), path),
                None => Self::Browse(Purpose::Save(then)),
            },
            Self::AskToSave(leave) if desk.sheet.is_edited() => {
                let question = format!("{} has edits that are not saved.", desk.sheet.file_name());
                match ask(ctx, question.into(), &["Save them", "Discard them", "Cancel"]) {
                    None => Self::AskToSave(leave),
                    Some(0) => Self::Save(Some(leave)),
                    Some(1) => Self::Leave(leave),
                    Some(_) => return None,
                }
            }
            Self::AskToSave(leave) | Self::Leave(leave) => Self::Leave(leave),
            Self::Use(purpose, path) => {
                let text = path.to_string_lossy().into_owned();
                let (outcome, then) = match purpose {
                    Purpose::Open => return Some(Self::AskToSave(Leave::Open(Some(path)))),
                    Purpose::Save(then) => (desk.save_as(&path), then),
                    Purpose::SaveRecording => (desk.save_recording(&path), None),
                    Purpose::Clip => (desk.carry_out(Command::Clip(Some(text))), None),
                    Purpose::Ground => (desk.carry_out(Command::Ground(text)), None),
                    Purpose::Asset(name) => (desk.carry_out(Command::Asset(name, Some(path))), None),
                };
                Self::Leave(desk.report(outcome).then_some(then)??)
            }
        })
    }
}
