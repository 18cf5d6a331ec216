//! All that is open, and the commands that change it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use kinerig::glam::{Quat, Vec3};
use kinerig::io::{LoadOptions, Terrain, folder_of, relative, write_whole};
use kinerig::{Diagnostic, Document, Limits, Misuse, Reading, Recording, Result, Rig, Transform, Value};

use super::edit::Edit;
use super::host::{Host, first_posed_stage};
use super::outline::{Address, Node, Outline};
use super::reel::Probe;
use super::sheet::Sheet;
use super::subject::Subject;
use super::theatre::Theatre;

#[derive(Clone, Default, PartialEq)]
pub enum Selection {
    #[default]
    Nothing,
    /// By its handle.
    Node(String),
    Stage(String),
    Joint(String),
}

pub enum Command {
    Edit(Edit),
    /// One step of a drag.
    Drag(Edit),
    SetText(String),
    Undo,
    Redo,
    /// Ends a conflict with the file on disk, by taking that or not.
    Settle(bool),
    Select(Selection),
    /// Selects a node, and has the graph show it.
    Reveal(usize),
    RevealStage(String),
    Plot(Probe),
    Play(bool),
    Speed(f32),
    Seek(usize),
    /// By so many frames. Past the last, it runs a new one.
    Step(isize),
    Restart,
    Input(String, Value),
    Asset(String, Option<PathBuf>),
    Lod(u32),
    StageWeight(usize, f32),
    /// Moves and turns the root, in the host's conventions.
    Carry(Vec3, Quat),
    Turn(String, Quat),
    ClearTurns,
    /// One of the model's clips, or a file.
    Clip(Option<String>),
    Ground(String),
}

pub struct Desk {
    pub subject: Subject,
    pub sheet: Sheet,
    pub outline: Outline,
    pub theatre: Theatre,
    pub host: Host,
    pub selection: Selection,
    /// Changes whenever the outline does.
    pub revision: u64,
    /// Changes whenever the graph should move to the selection.
    pub reveals: u64,
    pub is_playing: bool,
    pub speed: f32,
    /// The time that playing the past has reached, which may lie between frames.
    playhead: f64,
    /// Whether the live character has been changed since its last frame.
    is_stale: bool,
    /// What went wrong, until the user has seen it.
    pub notice: Option<String>,
    commands: RefCell<Vec<Command>>,
}

/// The outline with its problems, and the rig if there is no error.
fn build(subject: &Subject, sheet: &Sheet) -> (Outline, Option<Rig>) {
    let (document, options) = (sheet.document(), subject.options());
    let rig = document.clone().and_then(|document| Rig::bind(&document, subject.skeleton(), &options));
    let mut outline = document.map(|document| Outline::new(document, &options)).unwrap_or_default();
    outline.attach(rig.as_ref().map_or_else(|error| error.diagnostics(), Rig::warnings), sheet.text());
    (outline, rig.ok())
}

fn misused(misuse: Misuse) -> kinerig::Error {
    Diagnostic::error(misuse.to_string()).into()
}

impl Desk {
    fn of(subject: Subject, sheet: Sheet, outline: Outline, theatre: Theatre) -> Self {
        let (host, selection, notice, commands) = Default::default();
        let (revision, reveals, playhead, is_stale, speed) = (0, 0, 0.0, false, 1.0);
        let is_playing = theatre.is_live();
        Self {
            subject,
            sheet,
            outline,
            theatre,
            host,
            selection,
            revision,
            reveals,
            is_playing,
            speed,
            playhead,
            is_stale,
            notice,
            commands,
        }
    }

    /// Until a faulty rig is mended, the character runs without one.
    pub fn new(subject: Subject, sheet: Sheet, memory: usize) -> Result<Self> {
        let (outline, rig) = build(&subject, &sheet);
        let theatre = match rig {
            Some(rig) => Theatre::new(&rig, outline.keys(), memory)?,
            None => {
                let empty = Document::parse("", "<rig version=\"1\"/>")?;
                Theatre::new(&Rig::bind(&empty, subject.skeleton(), &subject.options())?, HashMap::new(), memory)?
            }
        };
        let mut desk = Self::of(subject, sheet, outline, theatre);
        desk.host.clip = desk.subject.options().clips.first().filter(|_| desk.first_posed_stage() == 0).cloned();
        desk.step(0.0).map(|()| desk)
    }

    pub fn replaying(subject: Subject, recording: &Recording, memory: usize) -> Result<Self> {
        let document = recording.document(&Limits::default())?;
        let rig = Rig::bind(&document, subject.skeleton(), &subject.options())?;
        let mut outline = Outline::new(document.clone(), &subject.options());
        let sheet = Sheet::unsaved(&outline.file, &document.to_string());
        outline.attach(rig.warnings(), sheet.text());
        let theatre = Theatre::replaying(&rig, outline.keys(), recording, memory)?;
        Ok(Self::of(subject, sheet, outline, theatre))
    }

    pub fn first_posed_stage(&self) -> usize {
        first_posed_stage(self.theatre.shown().rig())
    }

    pub fn selected_node(&self) -> Option<usize> {
        if let Selection::Node(handle) = &self.selection { self.outline.find(handle) } else { None }
    }

    /// A node's values in the shown frame.
    pub fn readings(&self, node: &Node) -> impl Iterator<Item = Reading<'_>> {
        let operator = self.theatre.operator(&node.key).filter(|_| node.stage.is_some());
        operator.into_iter().flat_map(|operator| self.theatre.shown().readings(operator))
    }

    /// The seconds that a node took.
    pub fn cost(&self, node: &Node) -> f32 {
        let operator = self.theatre.operator(&node.key).filter(|_| node.stage.is_some());
        operator.and_then(|operator| self.theatre.costs.get(operator).copied()).unwrap_or(0.0)
    }

    pub fn send(&self, command: Command) {
        self.commands.borrow_mut().push(command);
    }

    /// For what the user did before all that has been sent.
    pub fn send_first(&self, command: Command) {
        self.commands.borrow_mut().insert(0, command);
    }

    /// Shows an error to the user.
    pub fn report(&mut self, outcome: Result<()>) -> bool {
        outcome.map_err(|error| self.notice = Some(error.to_string())).is_ok()
    }

    /// Carries out what has been sent, and lets `dt` seconds pass. Gives whether there will be more to show.
    pub fn update(&mut self, dt: f32) -> bool {
        let commands = self.commands.take();
        let (has_work, mut edited) = (!commands.is_empty(), self.revision);
        for command in commands {
            // Addresses are of the outline that was drawn, and only setting an attribute leaves them as they are.
            let keeps_addresses = matches!(command, Command::Edit(Edit::Set(..)) | Command::Drag(Edit::Set(..)));
            if edited == self.revision || !matches!(command, Command::Edit(_) | Command::Drag(_)) {
                let outcome = self.carry_out(command);
                self.report(outcome);
            }
            edited = if keeps_addresses { self.revision } else { edited };
        }
        let outcome = self.advance(dt * self.speed).and_then(|()| self.theatre.scan());
        self.is_playing &= self.report(outcome);
        has_work || self.is_playing || self.theatre.is_scanning()
    }

    fn advance(&mut self, dt: f32) -> Result<()> {
        match (self.is_playing, self.theatre.is_live()) {
            (true, true) => self.step(dt),
            (false, true) if self.is_stale => self.step(0.0),
            (true, false) => {
                self.playhead += f64::from(dt);
                let (from, last) = (self.theatre.position(), self.theatre.frames() - 1);
                let due = self.theatre.marks().skip(from + 1).take_while(|mark| mark.time <= self.playhead).count();
                self.is_playing = from + due < last || self.theatre.has_live();
                if due > 0 { self.theatre.seek(from + due) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    /// Comes before any change to the character. From a past frame, the host goes on as it was there.
    fn take_over(&mut self) {
        if !self.theatre.is_live() {
            self.host.clip_time = self.theatre.mark(self.theatre.position()).clip_time;
            if !self.theatre.has_live() {
                let shown = self.theatre.shown();
                let pose = shown.pose_before(0).unwrap_or_else(|| shown.local_pose().to_vec());
                self.host.held = Some(pose[..shown.rig().host_joints()].to_vec());
            }
        }
        self.is_stale = true;
    }

    fn step(&mut self, dt: f32) -> Result<()> {
        self.take_over();
        self.host.step(self.theatre.live()?, &self.subject, dt).map_err(misused)?;
        self.theatre.ran(self.host.clip_time);
        self.is_stale = false;
        Ok(())
    }

    /// Binds the text again. If it is faulty, the last good rig runs on.
    fn rebuild(&mut self, select: Option<Address>) -> Result<()> {
        let (outline, rig) = build(&self.subject, &self.sheet);
        (self.outline, self.revision) = (outline, self.revision + 1);
        if let Some(address) = select {
            let stage = self.outline.written(&address).filter(|element| element.name() == "stage");
            let stage = stage.and_then(|stage| stage.attribute("name")).map(|name| Selection::Stage(name.into()));
            let node = self.outline.nodes.iter().find(|node| node.address.as_ref() == Some(&address));
            self.selection = stage.or(node.map(|node| Selection::Node(node.handle.clone()))).unwrap_or_default();
            self.reveals += 1;
        }
        let Some(rig) = rig else { return Ok(()) };
        self.take_over();
        self.theatre.reload(&rig, self.outline.keys())?;
        let live = self.theatre.live()?;
        self.host.assets.retain(|name, path| Host::supply(live, &self.subject, name, Some(path)).is_ok());
        self.step(0.0)
    }

    fn rebuild_if(&mut self, has_changed: bool) -> Result<()> {
        if has_changed { self.rebuild(None) } else { Ok(()) }
    }

    fn edit(&mut self, edit: Edit, is_drag: bool) -> Result<()> {
        if matches!(&edit, Edit::Delete(gone) if self.selected_node().is_some_and(|n| self.outline.nodes[n].address.as_ref() == Some(gone)))
        {
            self.selection = Selection::Nothing;
        }
        let Some((document, select)) = edit.apply(&self.outline, self.subject.skeleton()) else { return Ok(()) };
        if self.sheet.change(document.to_string(), is_drag) { self.rebuild(select) } else { Ok(()) }
    }

    fn seek(&mut self, position: usize) -> Result<()> {
        // A change that no frame has shown yet belongs to the present.
        if self.is_stale && self.theatre.is_live() {
            self.step(0.0)?;
        }
        (self.is_playing, self.playhead) = (false, self.theatre.mark(position).time);
        self.theatre.seek(position)
    }

    pub fn carry_out(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Edit(edit) => return self.edit(edit, false),
            Command::Drag(edit) => return self.edit(edit, true),
            Command::SetText(_) | Command::Undo | Command::Redo | Command::Settle(_) => {
                let has_changed = match command {
                    Command::SetText(text) => self.sheet.change(text, false),
                    Command::Settle(takes_theirs) => self.sheet.settle(takes_theirs),
                    Command::Undo => self.sheet.undo(),
                    _ => self.sheet.redo(),
                };
                return self.rebuild_if(has_changed);
            }
            Command::Select(selection) => self.selection = selection,
            Command::Reveal(node) => {
                self.selection =
                    self.outline.nodes.get(node).map(|node| Selection::Node(node.handle.clone())).unwrap_or_default();
                self.reveals += 1;
            }
            Command::RevealStage(name) => (self.selection, self.reveals) = (Selection::Stage(name), self.reveals + 1),
            Command::Plot(probe) => return self.theatre.toggle_plot(probe),
            Command::Play(plays) => {
                if plays && !self.theatre.has_live() && self.theatre.position() + 1 == self.theatre.frames() {
                    self.seek(0)?;
                }
                (self.is_playing, self.playhead) = (plays, self.theatre.shown().time());
            }
            Command::Speed(speed) => self.speed = speed,
            Command::Seek(position) => return self.seek(position),
            Command::Step(1..) if self.theatre.is_live() => {
                self.is_playing = false;
                return self.step(1.0 / 60.0);
            }
            Command::Step(frames) => return self.seek(self.theatre.position().saturating_add_signed(frames)),
            Command::Restart => {
                self.host.clip_time = 0.0;
                self.host.assets.clear();
                return self.theatre.restart().and_then(|()| self.step(0.0));
            }
            command => return self.direct(command),
        }
        Ok(())
    }

    /// The commands that change what the host does.
    fn direct(&mut self, command: Command) -> Result<()> {
        self.take_over();
        let live = self.theatre.live()?;
        match command {
            Command::Input(name, value) => {
                let input = live.rig().input(&name).or(live.rig().curve(&name));
                input.map_or(Ok(()), |input| live.set_input(input, value)).map_err(misused)?;
            }
            Command::Asset(name, path) => {
                Host::supply(live, &self.subject, &name, path.as_deref())?;
                self.host.assets.remove(&name);
                self.host.assets.extend(path.map(|path| (name, path)));
            }
            Command::Lod(lod) => live.set_lod(lod),
            Command::StageWeight(stage, weight) => live.set_stage_weight(stage, weight).map_err(misused)?,
            Command::Carry(way, turn) => {
                let root = live.root();
                live.set_root(Transform::new(
                    root.translation() + way,
                    (turn * root.rotation()).normalize(),
                    root.scale(),
                ));
            }
            Command::Turn(joint, turn) => drop(self.host.turns.insert(joint, turn)),
            Command::ClearTurns => self.host.turns.clear(),
            Command::Clip(None) => (self.host.clip, self.host.held) = (None, None),
            Command::Clip(Some(name)) => {
                let own = self.subject.options().clips.iter().find(|clip| clip.name == name).cloned();
                let clip = match own {
                    None if Path::new(&name).is_file() => self.subject.clips_from(Path::new(&name))?.into_iter().next(),
                    None => Some(self.subject.model.clip(&name)?.clone()).filter(|_| self.subject.recording.is_none()),
                    own => own,
                };
                let clip =
                    clip.ok_or_else(|| Diagnostic::error(format!("`{name}` gives no clip for this skeleton")))?;
                (self.host.clip, self.host.clip_time) = (Some(clip), 0.0);
            }
            Command::Ground(text) => {
                let terrain = (!text.is_empty()).then(|| Terrain::load(&text, &LoadOptions::default())).transpose()?;
                let (root, up) = (live.root(), self.subject.to_world.inverse().transform_vector3(Vec3::Y).normalize());
                live.teleport(root.with_translation(root.translation().reject_from(up)));
                self.host.ground = terrain.map(|terrain| (text, terrain));
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes in whatever has changed on disk.
    pub fn poll(&mut self) -> Result<()> {
        let is_remade = self.subject.has_model_changed();
        if is_remade {
            self.subject = self.subject.reloaded()?;
            let name = self.host.clip.take().map(|clip| clip.name);
            self.host.clip = self.subject.model.clips.iter().find(|clip| Some(&clip.name) == name.as_ref()).cloned();
        }
        let has_changed = self.sheet.poll() | self.subject.have_files_changed() | is_remade;
        self.rebuild_if(has_changed)
    }

    pub fn save_as(&mut self, path: &Path) -> Result<()> {
        let (name, text) = (self.sheet.name.clone(), self.sheet.text().to_owned());
        let saved = self.sheet.save_as(path);
        let companions =
            if saved.is_ok() && name != self.sheet.name { self.subject.write_companions(path, &text) } else { Ok(()) };
        self.rebuild_if(name != self.sheet.name || text != self.sheet.text())?;
        saved.and(companions)
    }

    pub fn save_recording(&mut self, path: &Path) -> Result<()> {
        let mut recording = self.theatre.recording().ok_or(Diagnostic::error("no frame has been recorded"))?;
        let model = self.subject.path.clone().unwrap_or_else(|| path.with_file_name("character.glb"));
        recording.model = Some(relative(folder_of(path), &model).to_string_lossy().into_owned());
        write_whole(path, |out| out.write_all(&recording.to_bytes()))?;
        self.subject.write_companions(path, "")
    }
}
