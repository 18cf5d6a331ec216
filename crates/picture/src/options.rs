//! What a picture shows, and from where.

use kinerig_anim::Bake;

use kinerig_formats::{Model, Terrain};

/// One character in a picture. Panels stand side by side and share their cameras.
#[derive(Clone, Copy, Debug)]
pub struct Panel<'a> {
    pub(crate) model: &'a Model,
    pub(crate) bake: &'a Bake,
    pub(crate) label: &'a str,
}

impl<'a> Panel<'a> {
    /// Shows `model` moved by `bake`, under `label`, which may be empty. Characters outside ASCII are drawn as �.
    pub fn new(model: &'a Model, bake: &'a Bake, label: &'a str) -> Self {
        Self { model, bake, label }
    }
}

/// Where a camera looks, and from which side.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// Written in its lower corner. Default empty.
    pub caption: String,
    /// Radians about +Y. At 0 the camera faces the front of the first panel's body at rest, and at π/2 its left. On a
    /// slope or stairs those are +Z and +X. Default 30°.
    pub yaw: f32,
    /// Radians above the horizon. Default 12°.
    pub pitch: f32,
    /// The joints of the first panel to keep in the middle. Default none, which frames everything.
    pub joints: Vec<String>,
    /// Metres shown around [`View::joints`]. Default a tenth of the model's size.
    pub margin: Option<f32>,
    /// Whether to frame the first panel's head instead. Default false.
    pub head: bool,
}

impl Default for View {
    fn default() -> Self {
        let yaw = 30f32.to_radians();
        let pitch = 12f32.to_radians();
        Self { caption: String::new(), yaw, pitch, joints: Vec::new(), margin: None, head: false }
    }
}

/// How [`write_gif`](crate::write_gif) and [`write_png`](crate::write_png) draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PictureOptions {
    /// Width of a panel's main view in pixels, from 16 to 4,096. Default 480.
    pub width: u32,
    /// Height of a panel in pixels, from 16 to 4,096. Default 480.
    pub height: u32,
    /// The main view.
    pub view: View,
    /// Further square views, stacked beside each panel's main view. Default none.
    pub close_ups: Vec<View>,
    /// The one moment to show, in seconds; past the end the last frame holds. Default none, which shows the whole bake.
    pub time: Option<f64>,
    /// The ground to draw. Default none, which draws a level one in the main view.
    pub ground: Option<Terrain>,
    /// Whether to outline the colliders, and the bones between helper joints. Default false.
    pub colliders: bool,
}

impl Default for PictureOptions {
    fn default() -> Self {
        Self {
            width: 480,
            height: 480,
            view: View::default(),
            close_ups: Vec::new(),
            time: None,
            ground: None,
            colliders: false,
        }
    }
}

impl PictureOptions {
    /// The defaults with this ground, and with a view from the side if that is a slope or stairs.
    pub fn on(ground: Option<Terrain>) -> Self {
        let mut options = Self::default();
        let heading = ground.as_ref().and_then(Terrain::heading);
        options.view.yaw =
            heading.map_or(options.view.yaw, |heading| heading + 105f32.to_radians().copysign(0.1 - heading));
        Self { ground, ..options }
    }
}
