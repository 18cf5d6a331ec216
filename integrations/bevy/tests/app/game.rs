//! An app with files in memory, a watcher for them, a fixed time step and a small arm.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bevy::asset::io::memory::{Dir, MemoryAssetReader};
use bevy::asset::io::{AssetSourceBuilder, AssetSourceEvent, AssetSourceId, AssetWatcher};
use bevy::ecs::component::Mutable;
use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_kinerig::{Crowds, KinerigPlugin, RigAsset, RigOutputs, RigStatus, Rigged};

/// Exact in binary and in nanoseconds.
pub const DT: f32 = 1.0 / 64.0;

/// Adds `twist`, which takes half of the hand's roll.
pub const TWIST: &str = r#"
    <joint name="twist" parent="forearm" translate="0 12cm 0"/>
    <source-rotate id="wrist" joint="hand" aim="+y"/>
    <target-bend-roll joint="twist" aim="+y" roll="wrist.roll * 0.5"/>"#;

/// Gives the joint this `Transform` in every `Update`, as a game's own code would.
#[derive(Component)]
pub struct Posed(pub Transform);

struct Watcher;

impl AssetWatcher for Watcher {}

type Notify = Box<dyn Fn(AssetSourceEvent) + Send + Sync>;

#[derive(Deref, DerefMut)]
pub struct Game {
    #[deref]
    app: App,
    files: Dir,
    notify: Arc<OnceLock<Notify>>,
}

pub fn rig(body: &str) -> String {
    format!(r#"<rig version="2">{body}</rig>"#)
}

impl Game {
    pub fn new() -> Self {
        let mut app = App::new();
        let files = Dir::default();
        let notify = Arc::new(OnceLock::<Notify>::new());
        let root = files.clone();
        let slot = notify.clone();
        let source = AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() }));
        let source = source.with_watcher(move |sender| {
            slot.get_or_init(|| Box::new(move |event| sender.try_send(event).unwrap()));
            Some(Box::new(Watcher))
        });
        let assets = AssetPlugin { watch_for_changes_override: Some(true), ..default() };
        let mut kinerig = KinerigPlugin::default();
        kinerig.recordable = true;
        app.register_asset_source(AssetSourceId::Default, source)
            .add_plugins((MinimalPlugins, assets, kinerig, TransformPlugin, AnimationPlugin))
            .init_asset::<Mesh>()
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(DT)))
            .add_systems(Update, |mut joints: Query<(&mut Transform, &Posed)>| {
                joints.iter_mut().for_each(|(mut transform, posed)| *transform = posed.0);
            });
        app.finish();
        // The first frame has no time step.
        app.update();
        Self { app, files, notify }
    }

    /// Saves a file and tells the asset server, as a file watcher does.
    pub fn save(&mut self, path: &str, contents: impl Into<Vec<u8>>) {
        let is_new = self.files.get_asset(Path::new(path)).is_none();
        self.files.insert_asset(Path::new(path), contents.into());
        let event = if is_new { AssetSourceEvent::AddedAsset } else { AssetSourceEvent::ModifiedAsset };
        self.notify.get().unwrap()(event(path.into()));
    }

    pub fn delete(&mut self, path: &str) {
        self.files.remove_asset(Path::new(path)).unwrap();
    }

    pub fn server(&self) -> &AssetServer {
        self.world().resource()
    }

    /// Runs frames until the asset server's tasks have made `is_done` true.
    #[track_caller]
    pub fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        for _ in 0..5000 {
            self.update();
            if is_done(self) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let errors = self.app.world().try_query::<&RigStatus>().map(|mut statuses| {
            statuses.iter(self.app.world()).map(|status| status.error().cloned()).collect::<Vec<_>>()
        });
        panic!("it never happened; the errors are {errors:?}");
    }

    pub fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.update());
    }

    /// Returns once the file has loaded, so that a character with it runs in its first frame.
    pub fn load(&mut self, path: &str, text: &str) -> Handle<RigAsset> {
        self.files.insert_asset_text(Path::new(path), text);
        let handle = self.server().load(path.to_owned());
        self.until(|game| game.server().is_loaded(&handle));
        handle
    }

    /// A character with an arm and a rig of this `body`, in `rig.xml`, that has run one frame.
    pub fn running(body: &str) -> (Self, Entity) {
        let mut game = Self::new();
        let handle = game.load("rig.xml", &rig(body));
        let character = game.character(&handle);
        game.update();
        assert_eq!(game.error(character), None);
        assert!(game.get::<RigStatus>(character).rig().is_some());
        (game, character)
    }

    pub fn character(&mut self, rig: &Handle<RigAsset>) -> Entity {
        let character = self.world_mut().spawn(Rigged(rig.clone())).id();
        self.arm(character);
        character
    }

    /// Spawns `arm`, `forearm` and `hand` along +y, and returns the first.
    pub fn arm(&mut self, parent: Entity) -> Entity {
        let arm = self.node("arm", parent, Transform::from_xyz(0.0, 1.0, 0.0));
        let forearm = self.node("forearm", arm, Transform::from_xyz(0.0, 0.3, 0.0));
        self.node("hand", forearm, Transform::from_xyz(0.0, 0.25, 0.0));
        arm
    }

    pub fn node(&mut self, name: &str, parent: Entity, local: Transform) -> Entity {
        self.world_mut().spawn((Name::new(name.to_owned()), local, ChildOf(parent))).id()
    }

    /// Every entity of this name below `root`.
    pub fn all_named(&self, root: Entity, name: &str) -> Vec<Entity> {
        let children = self.world().get::<Children>(root).into_iter().flatten();
        let own = self.world().get::<Name>(root).filter(|own| own.as_str() == name).map(|_| root);
        own.into_iter().chain(children.flat_map(|&child| self.all_named(child, name))).collect()
    }

    #[track_caller]
    pub fn named(&self, root: Entity, name: &str) -> Entity {
        let found = self.all_named(root, name);
        assert_eq!(found.len(), 1, "entities named {name}");
        found[0]
    }

    #[track_caller]
    pub fn get<C: Component>(&self, entity: Entity) -> &C {
        self.world().get(entity).unwrap()
    }

    #[track_caller]
    pub fn edit<C: Component<Mutability = Mutable>>(&mut self, entity: Entity) -> Mut<'_, C> {
        self.world_mut().get_mut(entity).unwrap()
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.world_mut().entity_mut(entity).insert(bundle);
    }

    /// Holds a joint at this angle about +y.
    pub fn roll(&mut self, character: Entity, name: &str, angle: f32) {
        let joint = self.named(character, name);
        let posed = Posed(self.get::<Transform>(joint).with_rotation(Quat::from_rotation_y(angle)));
        self.insert(joint, posed);
    }

    /// Checks the rotation that transform propagation has given a joint.
    #[track_caller]
    pub fn assert_roll(&self, character: Entity, name: &str, angle: f32) {
        let found = self.get::<GlobalTransform>(self.named(character, name)).rotation();
        assert!(found.abs_diff_eq(Quat::from_rotation_y(angle), 1e-5), "{name} is at {found}, not {angle} about y");
    }

    /// Morph weights whose mesh has these target names.
    pub fn morphs(&mut self, names: &[&str], weights: &[f32]) -> MorphWeights {
        let handle = self.world_mut().resource_mut::<Assets<Mesh>>().add(mesh(names));
        MorphWeights::new(weights.to_vec(), Some(handle)).unwrap()
    }

    pub fn output(&self, character: Entity, name: &str) -> Option<f32> {
        self.get::<RigOutputs>(character).float(name)
    }

    pub fn error(&self, character: Entity) -> Option<String> {
        self.get::<RigStatus>(character).error().map(ToString::to_string)
    }

    pub fn crowd_sizes(&self) -> Vec<usize> {
        let mut sizes: Vec<_> = self.world().resource::<Crowds>().iter().map(|crowd| crowd.len()).collect();
        sizes.sort_unstable();
        sizes
    }
}

pub fn mesh(morphs: &[&str]) -> Mesh {
    Mesh::new(default(), default()).with_morph_target_names(morphs.iter().map(ToString::to_string).collect())
}

pub fn to_rig(local: &Transform) -> kinerig::Transform {
    let floats = [&local.translation.to_array()[..], &local.rotation.to_array(), &local.scale.to_array()].concat();
    kinerig::Transform(floats.try_into().unwrap())
}

pub fn bits(local: &kinerig::Transform) -> [u32; 10] {
    local.0.map(f32::to_bits)
}
