//! Pictures, read back and compared with what geometry says they must show.

use std::f32::consts::{PI, TAU};
use std::fs::File;
use std::io::BufReader;

use kinerig::anim::{Bake, BakedFrame, Mesh};
use kinerig::glam::{Vec2, Vec3};
use kinerig::io::{Model, Panel, PictureOptions, View, write_gif, write_png};
use kinerig::{Joint, Skeleton, Transform};

const SIDE: usize = 96;

#[derive(Clone, PartialEq)]
struct Image {
    width: usize,
    pixels: Vec<[u8; 3]>,
}

impl Image {
    fn size(&self) -> (usize, usize) {
        (self.width, self.pixels.len() / self.width)
    }

    /// The number of pixels that pass `test`, and their middle.
    fn area_and_centre(&self, test: impl Fn([i32; 3]) -> bool) -> (f32, Vec2) {
        let found = (0..self.pixels.len()).filter(|&at| test(self.pixels[at].map(i32::from)));
        let positions: Vec<Vec2> =
            found.map(|at| Vec2::new((at % self.width) as f32, (at / self.width) as f32)).collect();
        (positions.len() as f32, positions.iter().sum::<Vec2>() / positions.len() as f32 + 0.5)
    }

    fn ball(&self) -> (f32, Vec2) {
        self.area_and_centre(|[r, g, b]| 2 * g > r + b + 100)
    }
}

/// A green ball around its only joint.
fn ball(radius: f32) -> Model {
    let mut mesh = Mesh::default();
    for (ring, side) in (0..=24).flat_map(|ring| (0..48).map(move |side| (ring, side))) {
        let polar = Vec2::from_angle(ring as f32 * PI / 24.0);
        let around = Vec2::from_angle(side as f32 * TAU / 48.0);
        mesh.positions.push(Vec3::new(around.x * polar.y, polar.x, around.y * polar.y) * radius);
        mesh.colors.push(Vec3::Y);
        let a = ring * 48 + side;
        let b = ring * 48 + (side + 1) % 48;
        if ring < 24 {
            mesh.triangles.extend([[a, b, b + 48], [a, b + 48, a + 48]]);
        }
    }
    let skeleton = Skeleton::new(vec![Joint::new("ball", None, Transform::IDENTITY)], Vec::new()).unwrap();
    Model::new(skeleton, vec![mesh], Vec::new())
}

/// Moves the first joint along `path`, a function of seconds.
fn bake(model: &Model, fps: f64, frames: usize, path: impl Fn(f32) -> Vec3) -> Bake {
    let mut bake = Bake::default();
    bake.fps = fps;
    bake.skeleton = model.skeleton.clone();
    for k in 0..frames {
        let mut frame = BakedFrame::default();
        frame.local_pose = model.skeleton.rest_pose();
        frame.local_pose[0] = Transform::IDENTITY.with_translation(path((k as f64 / fps) as f32));
        bake.frames.push(frame);
    }
    bake
}

fn small() -> PictureOptions {
    let mut options = PictureOptions::default();
    options.width = SIDE as u32;
    options.height = SIDE as u32;
    options
}

fn png(panels: &[Panel], options: &PictureOptions) -> Image {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.png");
    write_png(&path, panels, options).unwrap();
    let mut reader = png::Decoder::new(BufReader::new(File::open(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    Image { width, pixels: bytes.as_chunks().0.to_vec() }
}

/// Each picture as a viewer shows it, with its delay in hundredths of a second.
fn gif(panels: &[Panel], options: &PictureOptions) -> Vec<(Image, u32)> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.gif");
    write_gif(&path, panels, options).unwrap();
    let mut decoder = gif::DecodeOptions::new().read_info(File::open(path).unwrap()).unwrap();
    let palette = decoder.global_palette().unwrap().to_vec();
    let width = usize::from(decoder.width());
    let mut screen = Image { width, pixels: vec![[0; 3]; width * usize::from(decoder.height())] };
    let mut pictures = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        assert!(frame.palette.is_none());
        let [left, top, across] = [frame.left, frame.top, frame.width].map(usize::from);
        for (at, &index) in frame.buffer.iter().enumerate().filter(|(_, index)| Some(**index) != frame.transparent) {
            screen.pixels[(top + at / across) * width + left + at % across] = palette.as_chunks().0[usize::from(index)];
        }
        pictures.push((screen.clone(), u32::from(frame.delay)));
    }
    pictures
}

#[test]
fn the_camera_faces_the_front_of_the_body() {
    let hero = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/character.glb"), &Default::default()).unwrap();
    let root = hero.skeleton.find("root").unwrap();
    let hand = hero.skeleton.find("hand.L").unwrap();
    let ball_in_left_hand = |yaw: f32| {
        let mut joints = hero.skeleton.joints().to_vec();
        joints[root].rest = Transform::IDENTITY.with_rotation(kinerig::glam::Quat::from_rotation_y(yaw));
        let mut meshes = [hero.meshes.clone(), ball(0.15).meshes].concat();
        meshes.last_mut().unwrap().joint = hand;
        let model = Model::new(Skeleton::new(joints, Vec::new()).unwrap(), meshes, Vec::new());
        let mut still = bake(&model, 30.0, 1, |_| Vec3::ZERO);
        still.frames[0].local_pose = model.skeleton.rest_pose();
        png(&[Panel::new(&model, &still, "")], &small()).ball().1
    };
    let wanted = ball_in_left_hand(0.0);
    assert!(wanted.x > 0.6 * SIDE as f32, "{wanted}");
    for yaw in [PI, PI / 2.0] {
        assert!(ball_in_left_hand(yaw).distance(wanted) < 1.0, "{yaw}");
    }
}

#[test]
fn a_model_of_any_size_fills_the_middle() {
    for radius in [0.001, 1.0, 5000.0] {
        let model = ball(radius);
        let still = bake(&model, 30.0, 5, |_| Vec3::new(20.0, 1.0, -7.0) * radius);
        let image = png(&[Panel::new(&model, &still, "")], &small());
        let (area, middle) = image.ball();
        assert_eq!(image.size(), (SIDE, SIDE), "nothing moves, so there is one picture");
        let diameter = 2.0 * (area / PI).sqrt() / SIDE as f32;
        assert!((0.85..0.95).contains(&diameter), "{radius}: {diameter}");
        assert!(middle.distance(Vec2::splat(48.0)) < 1.0, "{radius}: {middle}");
    }
}

#[test]
fn a_close_up_shows_its_margin_in_metres() {
    let mut model = ball(10.0);
    model.unit = 0.01;
    let mut options = small();
    options.view.joints = vec!["ball".into()];
    options.view.margin = Some(0.2);
    let (area, _) = png(&[Panel::new(&model, &bake(&model, 30.0, 1, |_| Vec3::ZERO), "")], &options).ball();
    assert!(((area / PI).sqrt() - 24.0).abs() < 0.6, "{area}");
}

#[test]
fn the_camera_follows_travel() {
    let model = ball(0.5);
    let run = bake(&model, 30.0, 61, |time| Vec3::new(9.0 * time, 0.5, -4.0 * time));
    for (picture, _) in gif(&[Panel::new(&model, &run, "")], &small()) {
        let (area, middle) = picture.ball();
        assert!(area > 5000.0 && middle.distance(Vec2::splat(48.0)) < 1.0, "{area} at {middle}");
    }
}

#[test]
fn a_gif_lasts_as_long_as_its_bake_and_shows_each_moment() {
    let model = ball(0.5);
    for (fps, frames) in [(60.0, 121), (24.0, 49), (3.0, 7)] {
        let hop = bake(&model, fps, frames, |time| Vec3::new(0.4 * time.min(1.0), 0.5, 0.0));
        let panels = [Panel::new(&model, &hop, "Hop")];
        let pictures = gif(&panels, &small());
        assert_eq!(pictures.iter().map(|(_, delay)| delay).sum::<u32>(), 200);
        assert!(pictures.last().unwrap().1 >= 95, "the second of rest is one frame");
        let mut options = small();
        let mut time = 0.0;
        for (picture, delay) in pictures {
            options.time = Some(time);
            let still = png(&panels, &options);
            assert!(picture.ball().1.distance(still.ball().1) < 0.5, "at {time} s");
            let errors = picture.pixels.as_flattened().iter().zip(still.pixels.as_flattened());
            assert!(errors.map(|(a, b)| usize::from(a.abs_diff(*b))).sum::<usize>() < 3 * 3 * SIDE * SIDE);
            time += f64::from(delay) / 100.0;
        }
    }
}

#[test]
fn what_stands_still_in_a_gif_does_not_flicker() {
    let model = ball(0.5);
    let moving = bake(&model, 30.0, 16, |time| Vec3::new(0.6 * time, 0.5, 0.0));
    let still = bake(&model, 30.0, 1, |_| Vec3::Y * 0.5);
    let panels = [&moving, &still, &moving].map(|bake| Panel::new(&model, bake, ""));
    let pictures = gif(&panels, &small());
    let middle = |image: &Image| image.pixels.chunks(image.width).map(|row| row[SIDE + 3..][..SIDE].to_vec()).collect();
    let middles: Vec<Vec<_>> = pictures.iter().map(|(picture, _)| middle(picture)).collect();
    assert_eq!(middles.len(), 10);
    assert!(middles.iter().all(|middle| *middle == middles[0]));
}

#[test]
fn a_gif_has_the_same_pictures_every_time() {
    let model = ball(0.5);
    let moving = bake(&model, 20.0, 3, |time| Vec3::new(time, 0.5, 0.0));
    let panels = [Panel::new(&model, &moving, "Hop")];
    assert!(gif(&panels, &small()) == gif(&panels, &small()));
}

#[test]
fn sheets_panels_and_close_ups_have_their_places() {
    let model = ball(0.5);
    let moving = bake(&model, 30.0, 31, |time| Vec3::X * time);
    let panel = Panel::new(&model, &moving, "");
    assert_eq!(png(&[panel], &small()).size(), (3 * SIDE + 6, 2 * SIDE + 3));
    let mut options = small();
    options.time = Some(0.5);
    options.close_ups = vec![View::default(); 2];
    assert_eq!(png(&[panel; 2], &options).size(), (2 * (SIDE + 1 + SIDE / 2) + 3, SIDE));
}

#[test]
fn a_helper_shows_through_the_skin() {
    let model = ball(0.5);
    let mut still = bake(&model, 30.0, 1, |_| Vec3::ZERO);
    let marks = |bake: &Bake| png(&[Panel::new(&model, bake, "")], &small()).area_and_centre(|[r, g, _]| r > g + 100);
    assert_eq!(marks(&still).0, 0.0);
    still.helpers = vec![0];
    let (area, middle) = marks(&still);
    assert!((6.0..30.0).contains(&area) && middle.distance(Vec2::splat(48.0)) < 1.0, "{area} at {middle}");
}

#[test]
fn a_model_without_a_mesh_shows_its_bones() {
    let tip = Joint::new("arm.L", Some(0), Transform::IDENTITY.with_translation(Vec3::Y));
    let skeleton = Skeleton::new(vec![Joint::new("top", None, Transform::IDENTITY), tip], Vec::new()).unwrap();
    let model = Model::new(skeleton, Vec::new(), Vec::new());
    let image = png(&[Panel::new(&model, &bake(&model, 30.0, 1, |_| Vec3::ZERO), "")], &small());
    let (area, middle) = image.area_and_centre(|[r, _, b]| b > r + 60);
    assert!(area > 80.0 && (middle.x - 48.0).abs() < 1.0, "{area} at {middle}");
}

#[test]
fn broken_geometry_is_left_out() {
    for bad in [f32::NAN, f32::INFINITY, f32::MAX, -1e30, 1e-40] {
        let mut model = ball(0.5);
        let lost = bake(&model, 25.0, 3, |time| Vec3::splat(if time > 0.0 { bad } else { 0.0 }));
        assert!(!gif(&[Panel::new(&model, &lost, "左腕\n")], &small()).is_empty());
        model.meshes[0].positions[600] = Vec3::splat(bad);
        model.meshes[0].triangles.push([5, 5, 5]);
        let image = png(&[Panel::new(&model, &bake(&model, 25.0, 1, |_| Vec3::ZERO), "")], &small());
        assert!(bad.is_finite() || image.ball().0 > 5000.0);
    }
    let empty = Model::new(Skeleton::default(), Vec::new(), Vec::new());
    let mut nothing = Bake::default();
    nothing.fps = 30.0;
    nothing.frames = vec![BakedFrame::default()];
    assert_eq!(gif(&[Panel::new(&empty, &nothing, "")], &small()).len(), 1);
}

#[test]
fn a_refusal_names_its_cause_and_writes_nothing() {
    type Corrupt = fn(&mut Model, &mut Bake, &mut PictureOptions);
    let cases: [(Corrupt, &str); 8] = [
        (|_, _, options| options.width = 0, "each side must be from 16 to 4096"),
        (|_, _, options| options.close_ups = vec![View::default(); 50], "50 close-ups do not fit"),
        (|_, _, options| options.view.joints = vec!["bal".into()], "the skeleton has `ball`"),
        (|_, _, options| options.view.yaw = f32::NAN, "finite angles"),
        (|_, _, options| options.time = Some(-1.0), "not negative"),
        (|_, bake, _| bake.frames.clear(), "at least one frame"),
        (|_, bake, _| bake.frames[1].local_pose.clear(), "frame 1 does not hold"),
        (|model, _, _| model.meshes[0].triangles.push([0, 1, 9999]), "missing vertex"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (corrupt, cause) in cases {
        let mut model = ball(1.0);
        let mut options = small();
        let mut still = bake(&model, 30.0, 2, |_| Vec3::ZERO);
        corrupt(&mut model, &mut still, &mut options);
        let error = write_gif(&folder.path().join("x.gif"), &[Panel::new(&model, &still, "")], &options).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
