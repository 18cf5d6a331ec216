//! Modal dialogs: questions and a file browser.

use std::path::{Path, PathBuf};

use eframe::egui::{Context, Id, Key, Modal, RichText, ScrollArea, TextEdit, Ui};

use super::style;

/// The index of the answer, once there is one. Escape gives the last.
pub fn ask(ctx: &Context, question: RichText, answers: &[&str]) -> Option<usize> {
    let modal = Modal::new(Id::unique("question")).show(ctx, |ui| {
        ui.set_width(520.0);
        ScrollArea::vertical().max_height(360.0).show(ui, |ui| ui.label(question));
        ui.add_space(8.0);
        ui.horizontal(|ui| (0..answers.len()).filter(|&index| ui.button(answers[index]).clicked()).min()).inner
    });
    modal.inner.or(ctx.input(|input| input.key_pressed(Key::Escape)).then(|| answers.len() - 1))
}

/// Asks for a file's path.
pub struct FileBrowser {
    verb: &'static str,
    extensions: &'static [&'static str],
    path: String,
    /// The folder that was last read, and its folders and files.
    listing: (PathBuf, Vec<(bool, String)>),
    is_new: bool,
}

pub enum BrowseResult {
    Pending,
    Cancelled,
    Chosen(PathBuf),
}

impl FileBrowser {
    pub fn new(verb: &'static str, extensions: &'static [&'static str], start: &Path) -> Self {
        let path = std::env::current_dir().unwrap_or_default().join(start).to_string_lossy().into_owned();
        Self { verb, extensions, path, listing: Default::default(), is_new: true }
    }

    fn entries(&self, folder: &Path) -> Vec<(bool, String)> {
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let fits = |path: &Path| {
            path.extension().is_some_and(|own| self.extensions.iter().any(|e| own.eq_ignore_ascii_case(e)))
        };
        let named = |path: PathBuf| Some((!path.is_dir(), path.file_name()?.to_str()?.to_owned()));
        let mut entries = Vec::from_iter(paths.filter(|path| path.is_dir() || fits(path)).filter_map(named));
        entries.retain(|(_, name)| !name.starts_with('.'));
        entries.sort_by_key(|(is_file, name)| (*is_file, name.to_lowercase()));
        folder.parent().map(|_| (false, "..".to_owned())).into_iter().chain(entries).collect()
    }

    /// Returns whether a file was double-clicked.
    fn list(&mut self, ui: &mut Ui) -> bool {
        let path = PathBuf::from(&self.path);
        let (folder, name) = match path.is_dir() {
            true => (path.clone(), Default::default()),
            false => (path.with_file_name(""), path.file_name().unwrap_or_default()),
        };
        if folder != self.listing.0 {
            self.listing = (folder.clone(), self.entries(&folder));
        }
        let entries = &self.listing.1;
        let height = ui.spacing().interact_size.y;
        let mut is_chosen = false;
        let area = ScrollArea::vertical().max_height(300.0).min_scrolled_height(300.0).auto_shrink(false);
        area.show_rows(ui, height, entries.len(), |ui, rows| {
            for (is_file, entry) in &entries[rows] {
                let text =
                    if *is_file { RichText::new(entry) } else { RichText::new(format!("{entry}/")).color(style::BLUE) };
                let row = ui.selectable_label(name == entry.as_str(), text);
                if row.clicked() {
                    let next =
                        if entry == ".." { folder.parent().unwrap_or(&folder).to_owned() } else { folder.join(entry) };
                    self.path = if *is_file { next } else { next.join(name) }.to_string_lossy().into_owned();
                }
                is_chosen |= *is_file && row.double_clicked();
            }
        });
        is_chosen
    }

    pub fn show(&mut self, ctx: &Context) -> BrowseResult {
        let modal = Modal::new(Id::unique("browser")).show(ctx, |ui| {
            ui.set_width(560.0);
            let field =
                ui.add(TextEdit::singleline(&mut self.path).desired_width(f32::INFINITY)).accessible_name("Path");
            if !ui.is_sizing_pass() && std::mem::take(&mut self.is_new) {
                field.request_focus();
            }
            let is_chosen = self.list(ui) | (field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)));
            let names_file = !self.path.is_empty() && !Path::new(&self.path).is_dir();
            ui.horizontal(|ui| match (ui.button(self.verb).clicked() || is_chosen, ui.button("Cancel").clicked()) {
                (true, _) if names_file => BrowseResult::Chosen(self.path.clone().into()),
                (_, true) => BrowseResult::Cancelled,
                _ => BrowseResult::Pending,
            })
            .inner
        });
        if ctx.input(|input| input.key_pressed(Key::Escape)) { BrowseResult::Cancelled } else { modal.inner }
    }
}
