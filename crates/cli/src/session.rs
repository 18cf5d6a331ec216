//! What every subcommand shares: reading files, remembering which were read, writing results, and reporting.

use std::cell::{Cell, Ref, RefCell};
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use kinerig_anim::{Diagnostic, Limits, Result};
pub use kinerig_authoring::counted;
use kinerig_compiler::document::Document;
use kinerig_compiler::{Assets, BindOptions, ClipFile};
use kinerig_formats::{Files, LoadOptions, Model, read_bytes, read_text, resolved, write_whole};
use serde_json::json;

use crate::flags::{LengthUnit, Limit};
use crate::paths::is_same_file;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Settings {
    /// Report as one JSON object on standard output, diagnostics included
    #[arg(long, global = true)]
    json: bool,
    /// Change a limit on what files may ask for, such as `operators=500000`
    #[arg(long, global = true, value_name = "NAME=N", value_parser = Limit::parse)]
    limit: Vec<Limit>,
    /// The encoding of text files that declare none, such as `shift_jis` [default: utf-8]
    #[arg(long, global = true, value_name = "NAME")]
    encoding: Option<String>,
    /// Let models take buffers and images from this folder too; may be repeated
    #[arg(long, global = true, value_name = "DIR")]
    allow_folder: Vec<PathBuf>,
}

/// A subcommand's result, as text and as JSON.
pub struct Report {
    /// Goes to standard output.
    pub text: String,
    /// An object, which takes the place of the text under `--json`.
    pub json: serde_json::Value,
}

pub struct Session {
    pub limits: Limits,
    pub encoding: Option<String>,
    /// Whether it runs a job of a batch, whose result is kept until its inputs change.
    pub is_job: bool,
    allowed_folders: Vec<PathBuf>,
    /// Holds the rig files of the models that have been read.
    embedded: RefCell<Files>,
    as_json: bool,
    is_silent: bool,
    /// The progress bar, which is drawn only on a terminal.
    bar: ProgressBar,
    has_failed: Cell<bool>,
    inputs: RefCell<Vec<PathBuf>>,
    outputs: RefCell<Vec<PathBuf>>,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl Session {
    pub fn new(settings: Settings, is_silent: bool) -> Self {
        let mut limits = Limits::default();
        settings.limit.iter().for_each(|limit| limit.apply(&mut limits));
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%").expect("the template is sound");
        let bar = if is_silent { ProgressBar::hidden() } else { ProgressBar::no_length().with_style(style) };
        let Settings { json: as_json, encoding, allow_folder: allowed_folders, .. } = settings;
        Self {
            limits,
            encoding,
            is_job: false,
            allowed_folders,
            embedded: RefCell::default(),
            as_json,
            is_silent,
            bar,
            has_failed: Cell::new(false),
            inputs: RefCell::default(),
            outputs: RefCell::default(),
            diagnostics: RefCell::default(),
        }
    }

    /// A silent session for one job of a batch, which shares this one's settings and progress bar.
    pub fn for_job(&self, settings: Settings) -> Self {
        let mut limits = self.limits.clone();
        let encoding = settings.encoding.clone().or(self.encoding.clone());
        settings.limit.iter().for_each(|limit| limit.apply(&mut limits));
        let allowed_folders = [&self.allowed_folders[..], &settings.allow_folder].concat();
        Self { limits, encoding, is_job: true, allowed_folders, bar: self.bar.clone(), ..Self::new(settings, true) }
    }

    /// Prints a status line to standard error. A failure to write is ignored.
    pub fn say(&self, message: impl std::fmt::Display) {
        if !self.is_silent {
            let _ = self.bar.suspend(|| writeln!(io::stderr(), "{message}"));
        }
    }

    /// Resets the progress bar and sets its label.
    pub fn start_progress(&self, label: &str) {
        self.bar.set_message(label.to_owned());
        self.progress(0.0);
    }

    pub fn progress(&self, share: f32) {
        self.bar.update(|state| {
            state.set_len(1000);
            state.set_pos((share * 1000.0) as u64);
        });
    }

    /// The paths registered as inputs, and those registered as outputs.
    pub fn files(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        (self.inputs.borrow().clone(), self.outputs.borrow().clone())
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.borrow().clone()
    }

    /// Records and prints each diagnostic that has not been reported yet.
    pub fn warn(&self, diagnostics: &[Diagnostic]) {
        let mut shown = self.diagnostics.borrow_mut();
        for diagnostic in diagnostics {
            if !shown.contains(diagnostic) {
                self.say(format_args!("{diagnostic}\n"));
                shown.push(diagnostic.clone());
            }
        }
    }

    /// Marks a file as an input, which no output may replace.
    pub fn input<'a>(&self, path: &'a Path) -> &'a Path {
        self.inputs.borrow_mut().push(path.to_owned());
        path
    }

    /// The text of a file, or of an embedded `kinerig:` path.
    pub fn read_text(&self, path: &Path) -> Result<String> {
        if let Some(name) = path.to_str().filter(|name| name.starts_with("kinerig:")) {
            let files = kinerig_compiler::embedded_files().iter();
            let missing = Diagnostic::error(format!("no file `{name}` is embedded"));
            let missing = missing.suggesting(name, "the library", files.clone().map(|(name, _)| *name));
            return Ok(files.clone().find(|(known, _)| *known == name).ok_or(missing)?.1.to_owned());
        }
        read_text(self.input(path), self.encoding.as_deref(), &self.limits)
    }

    /// The bytes of a motion database or a learned model, with a warning if it is stale.
    pub fn read_motion_file(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = read_bytes(self.input(path), &self.limits)?;
        // A damaged file is reported by the code that decodes it for use.
        if let Ok(json) = kinerig_tools::describe_motion(path, &bytes, &self.limits) {
            self.warn_if_stale(path, &json);
        }
        Ok(bytes)
    }

    /// Warns if the sources of a motion database or a learned model have changed since it was made. `description` is
    /// from [`kinerig_tools::describe_motion`].
    pub fn warn_if_stale(&self, path: &Path, description: &serde_json::Value) {
        let changed = description["changed"].as_array().map_or(&[][..], Vec::as_slice);
        let Some(first) = changed.first().and_then(serde_json::Value::as_str) else { return };
        let others = if changed.len() > 1 {
            format!(" and {}", counted(changed.len() - 1, "other source"))
        } else {
            String::new()
        };
        let warning = Diagnostic::warning(format!("the file is stale: `{first}`{others} changed after it was made"));
        self.warn(&[warning.in_file(path.display()).with_help("make it again with `kinerig motion`")]);
    }

    pub fn load_options(&self) -> LoadOptions {
        let mut options = LoadOptions::default();
        options.limits = self.limits.clone();
        options.encoding = self.encoding.clone();
        options.allowed_folders = self.allowed_folders.clone();
        options
    }

    pub fn model(&self, path: &Path, unit: Option<LengthUnit>, colors: bool) -> Result<Model> {
        let mut options = self.load_options();
        options.unit = unit.map(LengthUnit::metres);
        options.colors = colors;
        let model = self.load(path, &options)?;
        self.embedded.borrow_mut().rig_files.extend(model.rig_files.clone());
        Ok(model)
    }

    /// The file system and the embedded files, under this session's settings.
    pub fn rig_files(&self) -> Ref<'_, Files> {
        let mut files = self.embedded.borrow_mut();
        files.limits = self.limits.clone();
        files.encoding = self.encoding.clone();
        files.allowed_folders = self.allowed_folders.clone();
        drop(files);
        self.embedded.borrow()
    }

    fn is_embedded(&self, path: &str) -> bool {
        self.embedded.borrow().embedded(path).is_some()
    }

    fn load(&self, path: &Path, options: &LoadOptions) -> Result<Model> {
        let is_new = !self.inputs.borrow().iter().any(|input| is_same_file(input, path));
        let model = Model::load(self.input(path), options)?;
        self.inputs.borrow_mut().extend_from_slice(&model.other_files);
        self.warn(if is_new { &model.warnings } else { &[] });
        Ok(model)
    }

    pub fn document(&self, path: &Path) -> Result<Document> {
        if path.to_str().is_some_and(|name| name.starts_with("kinerig:")) {
            return Document::parse_with(&path.to_string_lossy(), &self.read_text(path)?, &self.limits);
        }
        self.rig_files().document(self.input(path))
    }

    pub fn bind_options<'a>(&'a self, model: Option<&'a Model>) -> BindOptions<'a> {
        let mut options = BindOptions::default();
        options.assets = Some(self);
        options.limits = self.limits.clone();
        options.clips = model.map_or(&[], |model| &model.clips);
        options.conventions.unit = model.map_or(1.0, |model| model.unit);
        options
    }

    /// The file to write for the output `path`, unless that would destroy something. Call it after all reading.
    pub fn output(&self, path: &Path) -> Result<PathBuf> {
        let refuse = |cause: String| Diagnostic::error(cause).in_file(path.display()).with_help("choose another `-o`");
        if let Some(input) = self.inputs.borrow().iter().find(|input| is_same_file(input, path)) {
            return Err(refuse(format!("the output would replace the input `{}`", input.display())).into());
        }
        let real = resolved(path);
        if real.exists() && !real.is_file() {
            let kind = if real.is_dir() { "a folder" } else { "a device or a pipe" };
            return Err(refuse(format!("the output must be a file, and this is {kind}")).into());
        }
        if real.metadata().is_ok_and(|file| file.permissions().readonly()) {
            return Err(refuse("the output is read-only".to_owned()).into());
        }
        self.outputs.borrow_mut().push(path.to_owned());
        // Renaming a temporary file into place would replace a link instead of its target.
        Ok(if path.is_symlink() { real } else { path.to_owned() })
    }

    /// Writes `text` to the output, or without one makes it the report.
    pub fn write_or_print(&self, text: String, output: Option<&Path>) -> Result<Report> {
        let Some(path) = output.filter(|path| *path != Path::new("-")) else {
            return Ok(Report { json: json!({ "text": text }), text });
        };
        write_whole(&self.output(path)?, |out| out.write_all(text.as_bytes()))?;
        self.say(format_args!("wrote {}", path.display()));
        Ok(Report { text: String::new(), json: json!({ "output": path.to_string_lossy() }) })
    }

    /// Sets the exit status to 1, for a subcommand that still returns its report.
    pub fn fail(&self) {
        self.has_failed.set(true);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    /// Adds the keys `ok` and `diagnostics` to a report's JSON.
    pub fn finish_json(&self, mut json: serde_json::Value, is_ok: bool) -> serde_json::Value {
        json["ok"] = (is_ok && !self.has_failed()).into();
        json["diagnostics"] = json!(self.diagnostics());
        json
    }

    /// Prints the outcome, and gives the exit status.
    pub fn finish(&self, outcome: Result<Report>) -> u8 {
        self.bar.finish_and_clear();
        let is_ok = outcome.is_ok() && !self.has_failed.get();
        let Report { mut text, json } = outcome.unwrap_or_else(|error| {
            self.warn(error.diagnostics());
            Report { text: String::new(), json: json!({}) }
        });
        if self.as_json {
            text = format!("{:#}\n", self.finish_json(json, is_ok));
        }
        match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
            // A reader such as `head` leaves once it has enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.say(Diagnostic::error(format!("cannot write to standard output: {error}")));
                1
            }
            _ => u8::from(!is_ok),
        }
    }
}

impl Assets for Session {
    fn text(&self, path: &str) -> Result<String> {
        if self.is_embedded(path) { self.embedded.borrow().text(path) } else { self.read_text(Path::new(path)) }
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        if self.is_embedded(path) { self.embedded.borrow().bytes(path) } else { self.read_motion_file(Path::new(path)) }
    }

    fn clips(&self, path: &str, unit: Option<f32>) -> Result<ClipFile> {
        if self.is_embedded(path) {
            return self.rig_files().clips(path, unit);
        }
        let mut options = self.load_options();
        options.unit = unit;
        self.load(Path::new(path), &options).map(|model| ClipFile::new(model.skeleton, model.unit, model.clips))
    }
}

/// A heading and its indented lines, or nothing if there are none.
pub fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("  {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("\n{title}:\n{lines}") }
}
