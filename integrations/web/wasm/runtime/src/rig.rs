//! Cooked files, binding and palettes.

use kinerig::{BindOptions, Cooked, Diagnostic, Document, Limits, Palette, Result, Rig};
use kinerig_web_messages::{Request, serve, utf8};

use crate::description::{write_conventions, write_rig, write_skeleton};
use crate::host::{HostFiles, read_clips, read_conventions, read_skeleton};

#[unsafe(no_mangle)]
extern "C" fn cooked_open(request: usize) {
    serve(request, &mut |request, reply| {
        let name = request.text();
        let cooked = Cooked::parse(name, request.bytes().to_vec())?;
        write_skeleton(cooked.skeleton(), reply);
        write_conventions(cooked.conventions(), reply);
        reply.handle(cooked);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn cooked_free(_: Box<Cooked>) {}

/// The reply starts with the files that were missing, also after an error.
#[unsafe(no_mangle)]
extern "C" fn rig_bind(request: usize, cooked: Option<&Cooked>) {
    serve(request, &mut |request, reply| {
        let files = HostFiles::read(request);
        let bound = bind(request, cooked, &files);
        reply.strings(&files.missing.borrow());
        let rig = bound?;
        write_rig(&rig, reply);
        reply.handle(rig);
        Ok(())
    });
}

fn bind(request: &mut Request<'_>, cooked: Option<&Cooked>, files: &HostFiles<'_>) -> Result<Rig> {
    let mut options = BindOptions::default();
    options.assets = Some(files);
    options.limits = read_limits(request)?;
    let document = match cooked {
        Some(cooked) => Document::from_cooked(cooked, &options.limits)?,
        None => {
            let name = request.text();
            Document::parse_with(name, utf8(name, request.bytes())?, &options.limits)?
        }
    };
    let skeleton = read_skeleton(request)?;
    options.conventions = read_conventions(request);
    let clips = read_clips(request)?;
    options.clips = &clips;
    for _ in 0..request.number() {
        options.watch.push(request.text().to_owned());
    }
    options.recordable = request.flag();
    Rig::bind(&document, &skeleton, &options)
}

fn read_limits(request: &mut Request<'_>) -> Result<Limits> {
    let mut limits = Limits::default();
    for _ in 0..request.number() {
        let limit = limits.by_name(request.text()).map_err(Diagnostic::error)?;
        *limit = request.number();
    }
    Ok(limits)
}

#[unsafe(no_mangle)]
extern "C" fn rig_free(_: Box<Rig>) {}

#[unsafe(no_mangle)]
extern "C" fn palette_new(request: usize, rig: &Rig) {
    serve(request, &mut |request, reply| {
        let joints = bytemuck::cast_slice(request.bytes());
        let palette = rig.skinning_palette(joints, bytemuck::cast_slice(request.floats()));
        reply.handle(palette.map_err(|error| Diagnostic::error(error.to_string()))?);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn palette_free(_: Box<Palette>) {}
