//! The editor's state, and the commands that change it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use kinerig::glam::{Quat, Vec3};
use kinerig::io::{Terrain, portable_path, write_whole};
use kinerig::{Diagnostic, Document, Limits, Reading, Recording, Result, Rig, Transform, UsageError, Value};

use super::edit::Edit;
use super::graph::{Address, Node, RigGraph};
use super::history::Probe;
use super::host::{Host, first_posed_stage};
use super::playback::Playback;
use super::resources::{Resources, load_options};
use super::text_document::TextDocument;

#[derive(Clone, Default, PartialEq)]
pub enum Selection {
    #[default]
    Nothing,
    /// A node, by its handle.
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
    /// Resolves a conflict with the file on disk: `true` takes the file's text, `false` keeps the edits.
    ResolveConflict(bool),
    Select(Selection),
    /// Selects a node and scrolls the graph to it.
    Reveal(usize),
    RevealStage(String),
    Plot(Probe),
    Play(bool),
    Speed(f32),
    Seek(usize),
    /// Steps by this many frames. Past the last recorded frame, it runs a new one.
    Step(isize),
    Restart,
    Input(String, Value),
    Asset(String, Option<PathBuf>),
    Lod(u32),
    StageWeight(usize, f32),
    /// Moves and turns the root, in the host's conventions.
    MoveRoot(Vec3, Quat),
    RotateJoint(String, Quat),
    ClearRotations,
    /// Plays one of the model's clips, or a clip file.
    Clip(Option<String>),
    Ground(String),
}

pub struct EditorState {
    pub resources: Resources,
    pub text_document: TextDocument,
    pub graph: RigGraph,
    pub playback: Playback,
    pub host: Host,
    pub selection: Selection,
    /// Incremented whenever the graph is rebuilt.
    pub revision: u64,
    /// Incremented whenever the graph panel should scroll to the selection.
    pub reveal_count: u64,
    pub is_playing: bool,
    pub speed: f32,
    /// The time reached in playing recorded frames, which may lie between two frames.
    playhead: f64,
    /// Whether the live character has been changed since its last frame.
    is_stale: bool,
    /// An error message, kept until the user dismisses it.
    pub notice: Option<String>,
    commands: RefCell<Vec<Command>>,
}

/// Builds the graph with its problems, and the rig if there is no error.
fn build(resources: &Resources, text_document: &TextDocument) -> (RigGraph, Option<Rig>) {
    let document = text_document.document();
    let options = resources.options();
    let rig = document.clone().and_then(|document| Rig::bind(&document, resources.skeleton(), &options));
    let mut graph = document.map(|document| RigGraph::new(document, &options)).unwrap_or_default();
    graph.attach_problems(rig.as_ref().map_or_else(|error| error.diagnostics(), Rig::warnings), text_document.text());
    (graph, rig.ok())
}

fn to_error(misuse: UsageError) -> kinerig::Error {
    Diagnostic::error(misuse.to_string()).into()
}

impl EditorState {
    fn from_parts(resources: Resources, text_document: TextDocument, graph: RigGraph, playback: Playback) -> Self {
        let (host, selection, notice, commands) = Default::default();
        let revision = 0;
        let reveal_count = 0;
        let playhead = 0.0;
        let is_stale = false;
        let speed = 1.0;
        let is_playing = playback.is_live();
        Self {
            resources,
            text_document,
            graph,
            playback,
            host,
            selection,
            revision,
            reveal_count,
            is_playing,
            speed,
            playhead,
            is_stale,
            notice,
            commands,
        }
    }

    /// Until a faulty rig is fixed, the character runs with an empty one.
    pub fn new(resources: Resources, text_document: TextDocument, memory: usize) -> Result<Self> {
        let (graph, rig) = build(&resources, &text_document);
        let playback = match rig {
            Some(rig) => Playback::new(&rig, graph.keys(), memory)?,
            None => {
                let empty = Document::parse("", "<rig version=\"2\"/>")?;
                Playback::new(&Rig::bind(&empty, resources.skeleton(), &resources.options())?, HashMap::new(), memory)?
            }
        };
        let mut state = Self::from_parts(resources, text_document, graph, playback);
        state.host.clip = state.resources.options().clips.first().filter(|_| state.first_posed_stage() == 0).cloned();
        state.step(0.0).map(|()| state)
    }

    pub fn replaying(resources: Resources, recording: &Recording, memory: usize) -> Result<Self> {
        let document = recording.document(&Limits::default())?;
        let rig = Rig::bind(&document, resources.skeleton(), &resources.options())?;
        let mut graph = RigGraph::new(document.clone(), &resources.options());
        let text_document = TextDocument::unsaved(&graph.file, &document.to_string());
        graph.attach_problems(rig.warnings(), text_document.text());
        let playback = Playback::replaying(&rig, graph.keys(), recording, memory)?;
        Ok(Self::from_parts(resources, text_document, graph, playback))
    }

    pub fn first_posed_stage(&self) -> usize {
        first_posed_stage(self.playback.shown_character().rig())
    }

    pub fn selected_node(&self) -> Option<usize> {
        if let Selection::Node(handle) = &self.selection { self.graph.find(handle) } else { None }
    }

    /// A node's values in the shown frame.
    pub fn readings(&self, node: &Node) -> impl Iterator<Item = Reading<'_>> {
        let operator = self.playback.operator(&node.key).filter(|_| node.stage.is_some());
        operator.into_iter().flat_map(|operator| self.playback.shown_character().readings(operator))
    }

    /// The seconds that a node took.
    pub fn cost(&self, node: &Node) -> f32 {
        let operator = self.playback.operator(&node.key).filter(|_| node.stage.is_some());
        operator.and_then(|operator| self.playback.costs.get(operator).copied()).unwrap_or(0.0)
    }

    pub fn send(&self, command: Command) {
        self.commands.borrow_mut().push(command);
    }

    /// Queues a command ahead of those already sent.
    pub fn send_first(&self, command: Command) {
        self.commands.borrow_mut().insert(0, command);
    }

    /// Shows the error, if any, to the user. Returns whether `outcome` is `Ok`.
    pub fn report(&mut self, outcome: Result<()>) -> bool {
        outcome.map_err(|error| self.notice = Some(error.to_string())).is_ok()
    }

    /// Executes the queued commands and advances by `dt` seconds. Returns whether the UI should repaint.
    pub fn update(&mut self, dt: f32) -> bool {
        let commands = self.commands.take();
        let has_work = !commands.is_empty();
        let mut edited = self.revision;
        for command in commands {
            // Addresses refer to the graph that was drawn. Every edit but setting an attribute invalidates them.
            let keeps_addresses = matches!(command, Command::Edit(Edit::Set(..)) | Command::Drag(Edit::Set(..)));
            if edited == self.revision || !matches!(command, Command::Edit(_) | Command::Drag(_)) {
                let outcome = self.execute(command);
                self.report(outcome);
            }
            edited = if keeps_addresses { self.revision } else { edited };
        }
        let outcome = self.advance(dt * self.speed).and_then(|()| self.playback.scan());
        self.is_playing &= self.report(outcome);
        has_work || self.is_playing || self.playback.is_scanning()
    }

    fn advance(&mut self, dt: f32) -> Result<()> {
        match (self.is_playing, self.playback.is_live()) {
            (true, true) => self.step(dt),
            (false, true) if self.is_stale => self.step(0.0),
            (true, false) => {
                self.playhead += f64::from(dt);
                let from = self.playback.position();
                let last = self.playback.frames() - 1;
                let due = self
                    .playback
                    .summaries()
                    .skip(from + 1)
                    .take_while(|summary| summary.time <= self.playhead)
                    .count();
                self.is_playing = from + due < last || self.playback.has_live();
                if due > 0 { self.playback.seek(from + due) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    /// Call this before changing the character. If a past frame is shown, the host resumes from that frame.
    fn prepare_to_modify(&mut self) {
        if !self.playback.is_live() {
            self.host.clip_time = self.playback.summary(self.playback.position()).clip_time;
            if !self.playback.has_live() {
                let shown = self.playback.shown_character();
                let pose = shown.pose_before(0).unwrap_or_else(|| shown.local_pose().to_vec());
                self.host.base_pose = Some(pose[..shown.rig().host_joints()].to_vec());
            }
        }
        self.is_stale = true;
    }

    fn step(&mut self, dt: f32) -> Result<()> {
        self.prepare_to_modify();
        self.host.step(self.playback.live_character()?, &self.resources, dt).map_err(to_error)?;
        self.playback.record_frame(self.host.clip_time);
        self.is_stale = false;
        Ok(())
    }

    /// Binds the text again. If it has errors, the last good rig keeps running.
    fn rebuild(&mut self, select: Option<Address>) -> Result<()> {
        let (graph, rig) = build(&self.resources, &self.text_document);
        self.graph = graph;
        self.revision += 1;
        if let Some(address) = select {
            let stage = self.graph.source_element(&address).filter(|element| element.name() == "stage");
            let stage = stage.and_then(|stage| stage.attribute("name")).map(|name| Selection::Stage(name.into()));
            let node = self.graph.nodes.iter().find(|node| node.address.as_ref() == Some(&address));
            self.selection = stage.or(node.map(|node| Selection::Node(node.handle.clone()))).unwrap_or_default();
            self.reveal_count += 1;
        }
        let Some(rig) = rig else { return Ok(()) };
        self.prepare_to_modify();
        self.playback.reload(&rig, self.graph.keys())?;
        let live = self.playback.live_character()?;
        self.host.assets.retain(|name, path| Host::set_asset_file(live, &self.resources, name, Some(path)).is_ok());
        self.step(0.0)
    }

    fn rebuild_if(&mut self, has_changed: bool) -> Result<()> {
        if has_changed { self.rebuild(None) } else { Ok(()) }
    }

    fn edit(&mut self, edit: Edit, is_drag: bool) -> Result<()> {
        let selected = self.selected_node().and_then(|node| self.graph.nodes[node].address.as_ref());
        if matches!(&edit, Edit::Delete(deleted) if selected == Some(deleted)) {
            self.selection = Selection::Nothing;
        }
        let Some((document, select)) = edit.apply(&self.graph, self.resources.skeleton()) else { return Ok(()) };
        if self.text_document.change(document.to_string(), is_drag) { self.rebuild(select) } else { Ok(()) }
    }

    fn seek(&mut self, position: usize) -> Result<()> {
        // Run a frame first, so that pending changes are recorded at the end of the timeline.
        if self.is_stale && self.playback.is_live() {
            self.step(0.0)?;
        }
        self.is_playing = false;
        self.playhead = self.playback.summary(position).time;
        self.playback.seek(position)
    }

    pub fn execute(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Edit(edit) => return self.edit(edit, false),
            Command::Drag(edit) => return self.edit(edit, true),
            Command::SetText(_) | Command::Undo | Command::Redo | Command::ResolveConflict(_) => {
                let has_changed = match command {
                    Command::SetText(text) => self.text_document.change(text, false),
                    Command::ResolveConflict(takes_disk_text) => self.text_document.resolve_conflict(takes_disk_text),
                    Command::Undo => self.text_document.undo(),
                    _ => self.text_document.redo(),
                };
                return self.rebuild_if(has_changed);
            }
            Command::Select(selection) => self.selection = selection,
            Command::Reveal(node) => {
                self.selection =
                    self.graph.nodes.get(node).map(|node| Selection::Node(node.handle.clone())).unwrap_or_default();
                self.reveal_count += 1;
            }
            Command::RevealStage(name) => {
                (self.selection, self.reveal_count) = (Selection::Stage(name), self.reveal_count + 1)
            }
            Command::Plot(probe) => return self.playback.toggle_plot(probe),
            Command::Play(plays) => {
                if plays && !self.playback.has_live() && self.playback.position() + 1 == self.playback.frames() {
                    self.seek(0)?;
                }
                self.is_playing = plays;
                self.playhead = self.playback.shown_character().time();
            }
            Command::Speed(speed) => self.speed = speed,
            Command::Seek(position) => return self.seek(position),
            Command::Step(1..) if self.playback.is_live() => {
                self.is_playing = false;
                return self.step(1.0 / 60.0);
            }
            Command::Step(frames) => return self.seek(self.playback.position().saturating_add_signed(frames)),
            Command::Restart => {
                self.host.clip_time = 0.0;
                self.host.assets.clear();
                return self.playback.restart().and_then(|()| self.step(0.0));
            }
            command => return self.execute_host_command(command),
        }
        Ok(())
    }

    /// The commands that change what the host does.
    fn execute_host_command(&mut self, command: Command) -> Result<()> {
        self.prepare_to_modify();
        let live = self.playback.live_character()?;
        match command {
            Command::Input(name, value) => {
                let input = live.rig().input(&name).or(live.rig().curve(&name));
                input.map_or(Ok(()), |input| live.set_input(input, value)).map_err(to_error)?;
            }
            Command::Asset(name, path) => {
                Host::set_asset_file(live, &self.resources, &name, path.as_deref())?;
                self.host.assets.remove(&name);
                self.host.assets.extend(path.map(|path| (name, path)));
            }
            Command::Lod(lod) => {
                live.set_lod(lod);
                // A stage fades only as time passes, but not at all after a teleport.
                if !self.is_playing {
                    let root = live.root();
                    live.teleport(root);
                }
            }
            Command::StageWeight(stage, weight) => live.set_stage_weight(stage, weight).map_err(to_error)?,
            Command::MoveRoot(offset, turn) => {
                let root = live.root();
                live.set_root(Transform::new(
                    root.translation() + offset,
                    (turn * root.rotation()).normalize(),
                    root.scale(),
                ));
            }
            Command::RotateJoint(joint, turn) => drop(self.host.rotation_offsets.insert(joint, turn)),
            Command::ClearRotations => self.host.rotation_offsets.clear(),
            Command::Clip(None) => (self.host.clip, self.host.base_pose) = (None, None),
            Command::Clip(Some(name)) => {
                let own = self.resources.options().clips.iter().find(|clip| clip.name == name).cloned();
                let clip = match own {
                    None if Path::new(&name).is_file() => {
                        self.resources.clips_from(Path::new(&name))?.into_iter().next()
                    }
                    None => {
                        Some(self.resources.model.clip(&name)?.clone()).filter(|_| self.resources.recording.is_none())
                    }
                    own => own,
                };
                let clip =
                    clip.ok_or_else(|| Diagnostic::error(format!("`{name}` gives no clip for this skeleton")))?;
                self.host.clip = Some(clip);
                self.host.clip_time = 0.0;
            }
            Command::Ground(text) => {
                let terrain = (!text.is_empty()).then(|| Terrain::load(&text, &load_options())).transpose()?;
                let root = live.root();
                let up = self.resources.to_world.inverse().transform_vector3(Vec3::Y).normalize();
                live.teleport(root.with_translation(root.translation().reject_from(up)));
                self.host.ground = terrain.map(|terrain| (text, terrain));
            }
            _ => {}
        }
        Ok(())
    }

    /// Reloads whatever has changed on disk.
    pub fn poll(&mut self) -> Result<()> {
        let has_new_model = self.resources.has_model_changed();
        if has_new_model {
            self.resources = self.resources.reloaded()?;
            let name = self.host.clip.take().map(|clip| clip.name);
            self.host.clip = self.resources.model.clips.iter().find(|clip| Some(&clip.name) == name.as_ref()).cloned();
        }
        let has_changed = self.text_document.poll() | self.resources.have_files_changed() | has_new_model;
        self.rebuild_if(has_changed)
    }

    pub fn save_as(&mut self, path: &Path) -> Result<()> {
        let name = self.text_document.name.clone();
        let text = self.text_document.text().to_owned();
        let saved = self.text_document.save_as(path);
        let companions = if saved.is_ok() && name != self.text_document.name {
            self.resources.write_embedded_files(path, &text)
        } else {
            Ok(())
        };
        self.rebuild_if(name != self.text_document.name || text != self.text_document.text())?;
        saved.and(companions)
    }

    pub fn save_recording(&mut self, path: &Path) -> Result<()> {
        let mut recording = self.playback.recording().ok_or(Diagnostic::error("no frame has been recorded"))?;
        let model = self.resources.path.clone().unwrap_or_else(|| path.with_file_name("character.glb"));
        recording.model = Some(portable_path(path, &model));
        write_whole(path, |out| out.write_all(&recording.to_bytes()))?;
        self.resources.write_embedded_files(path, "")
    }
}
