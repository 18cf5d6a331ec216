//! The files that a file names, found without using it, and hashes that tell when one has changed.

use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use kinerig_anim::CollectVec;
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Document;
use kinerig_formats::{Files, LoadOptions, Model, Table, clip_files, folder_of, obj_files, read_text};

use crate::motion::DATABASE_XML;

/// What a file is used as, which decides what else is read with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum FileUse {
    /// A rig's XML, a file that it names, or a model that embeds a rig.
    Rig,
    /// A model, a folder of clips, or a database's XML.
    Clips,
    /// A mesh, or a folder of OBJ files.
    Meshes,
    /// A table of example poses, whose cells name sculpts.
    Examples,
    /// A file that names no other.
    Plain,
}

/// The files and folders that are read along with `path`, whether or not they exist. A faulty file names none: its
/// reader reports that.
pub fn named_files(path: &Path, usage: FileUse, options: &LoadOptions) -> Vec<(PathBuf, FileUse)> {
    let used_as = |paths: Vec<PathBuf>, usage: FileUse| paths.into_iter().map(|path| (path, usage)).collect_vec();
    let name = path.to_string_lossy();
    let text = || read_text(path, options.encoding.as_deref(), &options.limits).ok();
    match usage {
        FileUse::Plain => Vec::new(),
        _ if path.is_dir() => used_as(folder_members(path, usage), FileUse::Meshes),
        // Reading a pipe would take its content from the job.
        _ if !path.is_file() => Vec::new(),
        _ if Model::has_own_extension(path) => {
            let (files, rig) = Model::references(path, options).unwrap_or_default();
            let rig = rig.filter(|_| usage == FileUse::Rig);
            [used_as(files, FileUse::Plain), rig.map_or(Vec::new(), |rig| rig_files(&name, &rig, options))].concat()
        }
        FileUse::Rig => text().map_or(Vec::new(), |text| rig_files(&name, &text, options)),
        FileUse::Clips => {
            let document =
                text().and_then(|text| Document::parse_rooted("database", &name, &text, &options.limits).ok());
            let mut paths = Vec::new();
            if let Some(mut document) = document {
                document.visit_paths_as(DATABASE_XML, &mut |src| paths.push(src.path().into()));
            }
            used_as(paths, FileUse::Clips)
        }
        FileUse::Examples => used_as(sculpt_files(path, options), FileUse::Meshes),
        FileUse::Meshes => Vec::new(),
    }
}

fn folder_members(folder: &Path, usage: FileUse) -> Vec<PathBuf> {
    if usage == FileUse::Clips { clip_files(folder) } else { obj_files(folder) }.unwrap_or_default()
}

fn rig_files(name: &str, text: &str, options: &LoadOptions) -> Vec<(PathBuf, FileUse)> {
    let Ok(document) = Document::parse_with(name, text, &options.limits) else { return Vec::new() };
    let mut files = Files::default();
    files.limits = options.limits.clone();
    files.encoding = options.encoding.clone();
    let mut binding = BindOptions::default();
    binding.limits = options.limits.clone();
    binding.assets = Some(&files);
    // Expanding fills in the paths that are a template's parameters, and takes the includes away.
    let expanded = document.expanded(&binding).ok();
    let mut paths = Vec::new();
    for mut document in expanded.into_iter().chain([document]) {
        document.visit_paths(&binding.registry, &mut |src| paths.push(src.path()));
    }
    paths.retain(|path| !path.starts_with("kinerig:") && !path.contains('{'));
    let usage = |path: &Path| match path.extension().and_then(|extension| extension.to_str()) {
        _ if Model::has_own_extension(path) => FileUse::Meshes,
        Some("kmdb" | "kmlm" | "json" | "expr") => FileUse::Plain,
        _ => FileUse::Rig,
    };
    paths.into_iter().map(PathBuf::from).map(|path| (path.clone(), usage(&path))).collect_vec()
}

fn sculpt_files(table: &Path, options: &LoadOptions) -> Vec<PathBuf> {
    let column_of = |cells: &[&str]| cells.iter().position(|cell| cell.eq_ignore_ascii_case("sculpt"));
    let score = |cells: &[&str]| usize::from(column_of(cells).is_some());
    let Ok((rows, Some(header))) = Table::load(table, options.encoding.as_deref(), &options.limits, score) else {
        return Vec::new();
    };
    let mut rows = rows.rows().skip(header);
    let column = rows.next().and_then(|row| column_of(&row.cells())).unwrap_or_default();
    let files = rows.filter_map(|row| Some(folder_of(table).join(row.cells().get(column)?.replace('\\', "/"))));
    files.filter(|file| file.extension().is_some()).collect_vec()
}

/// A hash of a file's content, or of the names of the files that a folder stands for. `None` if there is neither.
pub fn digest(path: &Path, usage: FileUse) -> Option<String> {
    let mut hasher = DefaultHasher::new();
    if path.is_dir() {
        for member in folder_members(path, usage) {
            hasher.write(member.strip_prefix(path).ok()?.as_os_str().as_encoded_bytes());
            hasher.write_u8(0);
        }
    } else {
        let mut file = std::fs::File::open(path.is_file().then_some(path)?).ok()?;
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = file.read(&mut buffer).ok()? {
            hasher.write(&buffer[..count]);
        }
    }
    Some(format!("{:016x}", hasher.finish()))
}
