//! The HIERARCHY section.

use glam::Vec3;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Joint, Limits, Transform};

use super::tokenizer::Tokenizer;
use crate::text::shortened;

/// Follows a joint's name to name its End Site.
pub(super) const END_SUFFIX: &str = "_end";

/// Follows a joint's name to name the fixed joint that holds its offset, in a file that we wrote.
pub(super) const OFFSET_SUFFIX: &str = "_rest_offset";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Position,
    Rotation,
    Scale,
}

/// One column of the MOTION section. A joint's channels are consecutive.
#[derive(Clone, Copy)]
pub(super) struct Channel {
    pub joint: usize,
    pub kind: Kind,
    pub axis: usize,
}

/// A block whose closing brace is still to come.
struct Block {
    joint: usize,
    is_end_site: bool,
    has_offset: bool,
    has_channels: bool,
}

/// Reads up to and including the word `MOTION`. End Sites become leaf joints.
pub(super) fn read(tokenizer: &mut Tokenizer, limits: &Limits) -> Result<(Vec<Joint>, Vec<Channel>), Diagnostic> {
    tokenizer.expect_header()?;
    let mut joints = Vec::<Joint>::new();
    let mut channels = Vec::<Channel>::new();
    let mut open = Vec::<Block>::new();
    loop {
        let word = tokenizer.next();
        match (word.to_ascii_uppercase().as_str(), open.last_mut()) {
            ("MOTION", None) if !joints.is_empty() => return Ok((joints, channels)),
            ("HIERARCHY", None) => {}
            ("ROOT", None) | ("JOINT", Some(Block { is_end_site: false, .. })) => {
                let name = tokenizer.name();
                let name = if name.is_empty() { format!("node_{}", joints.len()) } else { name };
                open_block(tokenizer, name, false, &mut joints, &mut open, limits)?;
            }
            ("END" | "ENDSITE", Some(Block { is_end_site: false, joint, .. })) => {
                tokenizer.name();
                let name = format!("{}{END_SUFFIX}", joints[*joint].name);
                open_block(tokenizer, name, true, &mut joints, &mut open, limits)?;
            }
            ("OFFSET", Some(block @ Block { has_offset: false, .. })) => {
                let mut component = || tokenizer.number("a number of the OFFSET").map(|number| number as f32);
                let offset = Vec3::new(component()?, component()?, component()?);
                joints[block.joint].rest = Transform::IDENTITY.with_translation(offset);
                block.has_offset = true;
            }
            ("CHANNELS", Some(block @ Block { has_channels: false, .. })) => {
                read_channels(tokenizer, block.joint, &mut channels)?;
                block.has_channels = true;
            }
            ("}", Some(Block { has_offset: true, .. })) => drop(open.pop()),
            (_, block) => return Err(tokenizer.unexpected(word, &expected(block.as_deref(), &joints))),
        }
    }
}

fn expected(block: Option<&Block>, joints: &[Joint]) -> String {
    let Some(block) = block else {
        return if joints.is_empty() { "`ROOT`" } else { "`ROOT` or `MOTION`" }.to_owned();
    };
    let name = shortened(&joints[block.joint].name);
    match block {
        Block { has_offset: false, .. } => format!("the `OFFSET` of `{name}`"),
        Block { is_end_site: true, .. } => "the `}` of the End Site".to_owned(),
        _ => format!("`JOINT`, `End Site` or the `}}` of `{name}`"),
    }
}

fn open_block(
    tokenizer: &mut Tokenizer,
    name: String,
    is_end_site: bool,
    joints: &mut Vec<Joint>,
    open: &mut Vec<Block>,
    limits: &Limits,
) -> Result<(), Diagnostic> {
    /// Bytes. End Sites repeat their parent's name, so a longer one could fill memory.
    const LONGEST_NAME: usize = 4096;
    if name.len() > LONGEST_NAME {
        return Err(tokenizer.locate(Diagnostic::error(format!("a joint's name is longer than {LONGEST_NAME} bytes"))));
    }
    tokenizer.expect("{")?;
    if open.len() >= limits.nesting {
        return Err(tokenizer.locate(exceeded("the nesting of braces", "nesting", limits.nesting)));
    }
    if joints.len() >= limits.joints {
        return Err(tokenizer.locate(exceeded("the number of joints", "joints", limits.joints)));
    }
    joints.push(Joint::new(name, open.last().map(|parent| parent.joint), Transform::IDENTITY));
    open.push(Block { joint: joints.len() - 1, is_end_site, has_offset: false, has_channels: false });
    Ok(())
}

fn read_channels(tokenizer: &mut Tokenizer, joint: usize, channels: &mut Vec<Channel>) -> Result<(), Diagnostic> {
    let word = tokenizer.next();
    let count = word.parse::<usize>().ok().filter(|&count| count <= 9);
    let count = count.ok_or_else(|| tokenizer.unexpected(word, "a number of channels from 0 to 9"))?;
    let first = channels.len();
    for _ in 0..count {
        let word = tokenizer.next();
        let (kind, axis) = parse_channel(word)
            .ok_or_else(|| tokenizer.unexpected(word, &format!("{count} channels like `Xposition` or `Zrotation`")))?;
        // Rotations may return to an axis, as in Z X Z.
        if kind != Kind::Rotation && channels[first..].iter().any(|other| (other.kind, other.axis) == (kind, axis)) {
            return Err(tokenizer.locate(Diagnostic::error(format!("the joint has two `{word}` channels"))));
        }
        channels.push(Channel { joint, kind, axis });
    }
    Ok(())
}

fn parse_channel(word: &str) -> Option<(Kind, usize)> {
    let word = word.to_ascii_lowercase();
    let (axis, kind) = word.split_at_checked(1)?;
    let kind = match kind {
        "position" => Kind::Position,
        "rotation" => Kind::Rotation,
        "scale" => Kind::Scale,
        _ => return None,
    };
    Some((kind, "xyz".find(axis)?))
}
