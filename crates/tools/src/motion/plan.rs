//! What a database is to be built of, as its XML says or by default.

use std::path::PathBuf;

use kinerig_anim::{CollectVec, Diagnostic, Limits, MapEach, Result, Span};
use kinerig_compiler::bind::{Reader, TypedElement};
use kinerig_compiler::document::{Document, Element, Sides, Text};
use kinerig_math::V3;
use kinerig_playback::matching::{Channel, MAX_COLUMNS, MAX_FEET, MAX_TAGS, Quantity};

use super::descriptor::{DATABASE, QUANTITIES};

/// A file or a folder, and what is taken from it.
#[derive(Clone)]
pub(super) struct ClipSource {
    pub path: PathBuf,
    pub clip: Option<String>,
    pub unit: Option<f32>,
    pub from: f32,
    pub to: Option<f32>,
    pub velocity: Option<V3<f32>>,
    /// `None` if it comes from the command line.
    pub span: Option<Span>,
}

impl ClipSource {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        match &self.span {
            Some(span) => Diagnostic::error(message).at(span),
            None => Diagnostic::error(message).in_file(self.path.display()),
        }
    }
}

#[derive(Clone)]
pub(super) struct AnnotatedRange {
    pub times: std::ops::RangeInclusive<f32>,
    pub is_excluded: bool,
    pub is_blocked: bool,
    pub tags: u32,
    pub base_bias: Option<f32>,
    pub continuing_bias: Option<f32>,
    pub span: Span,
}

/// What is done with a clip once it is sampled.
#[derive(Clone, Default)]
pub(super) struct ClipOptions {
    pub name: Option<String>,
    pub is_loop: Option<bool>,
    pub mirror: Option<bool>,
    pub tags: u32,
    pub lead_in: Option<Text>,
    pub follow_up: Option<Text>,
    /// The least speed and turn rate that are extrapolated.
    pub thresholds: [f32; 2],
    pub annotated_ranges: Vec<AnnotatedRange>,
}

pub(super) struct Grid {
    pub size: [usize; 2],
    pub samples: Vec<(ClipSource, [f32; 2])>,
    pub options: ClipOptions,
}

/// A channel whose joint is yet to be found.
pub(super) struct UnresolvedChannel {
    pub channel: Channel,
    pub joint: Option<Text>,
    pub weight: f32,
    pub sample_weights: Vec<f32>,
    pub is_normalized: bool,
}

pub(super) struct Plan {
    pub model: Option<PathBuf>,
    pub unit: Option<f32>,
    pub rate: f32,
    pub hips: Option<Text>,
    pub forward: Option<(V3<f32>, Span)>,
    pub feet: Vec<Text>,
    pub sides: Sides,
    pub derives_root: Option<bool>,
    pub smoothing: f32,
    pub levels: bool,
    pub mirror: Option<bool>,
    pub contact_speed: Option<f32>,
    pub glitch: Option<f32>,
    pub trim: [f32; 2],
    pub error: f32,
    pub prunes: bool,
    pub clips: Vec<(ClipSource, ClipOptions)>,
    pub grids: Vec<Grid>,
    /// Empty for the default ones.
    pub channels: Vec<UnresolvedChannel>,
    pub tags: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

impl Plan {
    /// All of these files and folders, with every default.
    pub fn of_paths(paths: &[PathBuf], limits: &Limits) -> Result<Self> {
        let mut plan = Self::read("", r#"<database version="1"><clip src="."/></database>"#, limits)?;
        let (source, options) = plan.clips.remove(0);
        let entry = |path: &PathBuf| (ClipSource { path: path.clone(), span: None, ..source.clone() }, options.clone());
        plan.clips = paths.iter().map(entry).collect_vec();
        Ok(plan)
    }

    pub fn read(file: &str, text: &str, limits: &Limits) -> Result<Self> {
        let document = Document::parse_rooted("database", file, text, limits)?;
        let root = TypedElement { element: document.root(), descriptor: &DATABASE };
        if root.element.attribute("version").and_then(|version| version.trim().parse().ok()) > Some(1u64) {
            let error = root.error_at("version", "this release reads database XML up to version 1");
            return Err(error.with_help("the file is newer: update Kinerig").into());
        }
        let mut plan_reader = PlanReader { reader: Reader::for_other_xml(root, limits), tags: Vec::new() };
        let plan = plan_reader.plan(root);
        Ok(Self { warnings: plan_reader.reader.finish(root.element)?, tags: plan_reader.tags, ..plan })
    }
}

struct PlanReader<'a> {
    reader: Reader<'a>,
    tags: Vec<String>,
}

impl PlanReader<'_> {
    fn require(&self, holds: bool, element: &Element, otherwise: &str) {
        if !holds {
            self.reader.report(element.error(otherwise));
        }
    }

    fn float_within(&self, item: TypedElement<'_>, name: &str, least: f32, most: f32) -> Option<f32> {
        let value = self.reader.float(item, name)?;
        if !(least..=most).contains(&value) {
            self.reader.report(item.error_at(name, format!("`{name}` must lie within {least}…{most}")));
        }
        Some(value.clamp(least, most))
    }

    fn flag(&self, item: TypedElement<'_>, name: &str) -> Option<bool> {
        item.has(name).then(|| self.reader.flag(item, name))
    }

    fn text(&self, item: TypedElement<'_>, name: &str) -> Option<Text> {
        self.reader.name(item, name).and(item.element.value(name)).cloned()
    }

    fn path(&self, item: TypedElement<'_>, name: &str) -> Option<PathBuf> {
        self.text(item, name).map(|text| text.path().into())
    }

    fn times(&self, item: TypedElement<'_>) -> (f32, Option<f32>) {
        let [from, to] = ["from", "to"].map_each(|name| self.float_within(item, name, 0.0, 1e6));
        self.require(to.is_none() || to >= from, item.element, "`to` lies before `from`");
        (from.unwrap_or(0.0), to)
    }

    fn tags(&mut self, item: TypedElement<'_>) -> u32 {
        let mut bits = 0;
        for tag in self.reader.name(item, "tags").unwrap_or_default().split_whitespace() {
            match self.tags.iter().position(|known| known == tag).unwrap_or(self.tags.len()) {
                MAX_TAGS => self.reader.report(item.error_at("tags", format!("a database has up to {MAX_TAGS} tags"))),
                bit => {
                    self.tags.extend((bit == self.tags.len()).then(|| tag.to_owned()));
                    bits |= 1 << bit;
                }
            }
        }
        bits
    }

    fn plan(&mut self, root: TypedElement<'_>) -> Plan {
        self.require(
            self.reader.integer(root, "version").is_none_or(|version| version == 1),
            root.element,
            "`version` is 1",
        );
        let clips = root.children("clip").map(|clip| (self.clip_source(clip), self.clip_options(clip))).collect_vec();
        let grids = root.children("blend-space").map(|space| self.grid(space)).collect_vec();
        self.require(
            clips.len() + grids.len() > 0,
            root.element,
            "the database has no clips: add a `<clip src=\"…\"/>`",
        );
        let feet: Vec<Text> = root.children("foot").filter_map(|foot| self.text(foot, "joint")).collect_vec();
        self.require(feet.len() <= MAX_FEET, root.element, "a database has up to 4 feet");
        root.children("sides").for_each(|sides| _ = ["left", "right"].map_each(|side| self.reader.name(sides, side)));
        Plan {
            model: self.path(root, "model"),
            unit: self.float_within(root, "unit", 1e-6, 1e3),
            rate: self.float_within(root, "rate", 1.0, 240.0).unwrap_or(1.0),
            hips: self.text(root, "hips"),
            forward: self.reader.axis(root, "forward").zip(root.element.value("forward").map(|text| text.span.clone())),
            sides: Sides::of(root.element),
            derives_root: self.flag(root, "derive-root"),
            smoothing: self.float_within(root, "smoothing", 0.0, 2.0).unwrap_or(0.0),
            levels: self.reader.flag(root, "level"),
            mirror: self.flag(root, "mirror"),
            contact_speed: self.float_within(root, "contact-speed", 0.0, 100.0),
            glitch: self.float_within(root, "glitch", 0.0, 1e6),
            trim: ["trim-start", "trim-end"].map_each(|name| self.float_within(root, name, 0.0, 1e3).unwrap_or(0.0)),
            // A tenth of a per cent is allowed for the rounding of `0.01mm`.
            error: self.float_within(root, "error", 0.999e-5, 0.1).unwrap_or(1e-4),
            prunes: self.reader.flag(root, "prune"),
            channels: self.channels(root),
            tags: Vec::new(),
            warnings: Vec::new(),
            feet,
            clips,
            grids,
        }
    }

    fn clip_source(&self, item: TypedElement<'_>) -> ClipSource {
        let (from, to) = self.times(item);
        let velocity = self.reader.vector(item, "velocity");
        self.require(
            velocity.is_none_or(|v| v.y == 0.0 && v.length() < 1e3),
            item.element,
            "`velocity` must be level, and under 1 km/s",
        );
        ClipSource {
            path: self.path(item, "src").unwrap_or_default(),
            clip: self.reader.name(item, "clip").map(str::to_owned),
            unit: self.float_within(item, "unit", 1e-6, 1e3),
            span: Some(item.element.span.clone()),
            velocity,
            from,
            to,
        }
    }

    fn clip_options(&mut self, item: TypedElement<'_>) -> ClipOptions {
        let options = ClipOptions {
            name: self.reader.name(item, "name").map(str::to_owned),
            is_loop: self.flag(item, "loop"),
            mirror: self.flag(item, "mirror"),
            tags: self.tags(item),
            lead_in: self.text(item, "lead-in"),
            follow_up: self.text(item, "follow-up"),
            thresholds: ["min-speed", "min-turn"]
                .map_each(|name| self.float_within(item, name, 0.0, 1e6).unwrap_or(0.0)),
            annotated_ranges: item.children("span").map(|span| self.range(span)).collect_vec(),
        };
        let is_linked = options.lead_in.is_some() || options.follow_up.is_some();
        self.require(
            !is_linked || options.is_loop != Some(true),
            item.element,
            "a loop has no lead-in and no follow-up",
        );
        ClipOptions { is_loop: if is_linked { Some(false) } else { options.is_loop }, ..options }
    }

    fn range(&mut self, item: TypedElement<'_>) -> AnnotatedRange {
        let (from, to) = self.times(item);
        AnnotatedRange {
            times: from - 1e-4..=to.unwrap_or(f32::MAX) + 1e-4,
            is_excluded: self.reader.flag(item, "exclude"),
            is_blocked: self.reader.flag(item, "block"),
            tags: self.tags(item),
            base_bias: self.float_within(item, "base-bias", -1e9, 1e9),
            continuing_bias: self.float_within(item, "continuing-bias", -1e9, 1e9),
            span: item.element.span.clone(),
        }
    }

    fn grid(&mut self, item: TypedElement<'_>) -> Grid {
        let size = ["columns", "rows"].map_each(|name| self.reader.integer(item, name).unwrap_or(1));
        self.require(
            size.iter().all(|count| (1..=32).contains(count)),
            item.element,
            "a grid has 1 to 32 columns and rows",
        );
        let mut samples = Vec::<(ClipSource, [f32; 2])>::new();
        for sample in item.children("sample") {
            let place = ["x", "y"].map_each(|name| self.float_within(sample, name, -1e9, 1e9).unwrap_or(0.0));
            self.require(
                samples.iter().all(|other| other.1 != place),
                sample.element,
                "an earlier sample is at the same place",
            );
            samples.push((self.clip_source(sample), place));
        }
        self.require(samples.len() >= 2, item.element, "a blend space needs two samples");
        let options = ClipOptions { is_loop: Some(true), ..self.clip_options(item) };
        Grid { size: size.map_each(|count| count.clamp(1, 32) as usize), samples, options }
    }

    fn channels(&self, root: TypedElement<'_>) -> Vec<UnresolvedChannel> {
        let mut all = Vec::<UnresolvedChannel>::new();
        for features in root.children("features") {
            for item in features.children("channel") {
                let unresolved = self.channel(item);
                let is_new = all.iter().all(|other| other.channel.name != unresolved.channel.name);
                self.require(is_new, item.element, "an earlier channel has the same name: give this one a `name`");
                all.push(unresolved);
            }
            let width: usize = all.iter().map(|unresolved| unresolved.channel.width()).sum();
            self.require(
                width > 0,
                features.element,
                "the schema is empty: add a `<channel>`, or leave `<features>` out",
            );
            self.require(
                width <= MAX_COLUMNS,
                features.element,
                &format!("a pose has up to {MAX_COLUMNS} features, not {width}"),
            );
            self.require(
                width == 0 || all.iter().any(|unresolved| unresolved.weight > 0.0),
                features.element,
                "no channel has any weight",
            );
        }
        all
    }

    fn channel(&self, item: TypedElement<'_>) -> UnresolvedChannel {
        let word = self.reader.word(item, "quantity");
        let quantity = Quantity::ALL[QUANTITIES.iter().position(|known| *known == word).unwrap_or(0)];
        let joint = (!quantity.is_trajectory()).then(|| self.text(item, "joint")).flatten();
        self.require(
            quantity.is_trajectory() || item.has("joint"),
            item.element,
            &format!("a channel of `{word}` needs a `joint`"),
        );
        let sample = |sample| {
            (
                self.float_within(sample, "offset", -10.0, 10.0).unwrap_or(0.0),
                self.float_within(sample, "weight", 0.0, 1e6).unwrap_or(0.0),
            )
        };
        let mut samples: Vec<(f32, f32)> = item.children("sample").map(sample).collect_vec();
        samples.extend(samples.is_empty().then_some((0.0, 1.0)));
        self.require(samples.iter().any(|sample| sample.1 > 0.0), item.element, "no sample has any weight");
        let (offsets, sample_weights) = samples.into_iter().unzip();
        let plain = joint.as_ref().map_or(word.to_owned(), |joint| format!("{} {word}", joint.value));
        let channel = Channel {
            name: self.reader.name(item, "name").map_or(plain, str::to_owned),
            joint: 0,
            axis: (quantity == Quantity::Heading)
                .then(|| self.reader.axis(item, "axis"))
                .flatten()
                .unwrap_or(V3::ZERO)
                .to_array(),
            by_distance: quantity.is_trajectory() && self.reader.word(item, "by") == "distance",
            quantity,
            offsets,
        };
        let weight = self.float_within(item, "weight", 0.0, 1e6).unwrap_or(0.0);
        UnresolvedChannel { channel, joint, weight, sample_weights, is_normalized: self.reader.flag(item, "normalize") }
    }
}
