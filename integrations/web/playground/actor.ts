// The character on the stage.

import type { FileContent, Rig } from 'kinerig';
import { bindRig, RiggedModel } from 'kinerig/three';
import { AnimationMixer, Box3, SkeletonHelper, Vector3 } from 'three';
import type { GLTF } from 'three/addons/loaders/GLTFLoader.js';

import { ColliderShapes } from './colliders.js';
import { disposeOf, parseModel } from './models.js';
import type { Project } from './project.js';
import type { Steering } from './steering.js';
import type { View } from './view.js';

function bind(gltf: GLTF, { files, texts, rig }: Project): Rig {
  const databases = Object.entries(files).filter(([path]) => path.endsWith('.kmdb'));
  return bindRig(gltf, texts.get(rig) ?? '', {
    name: rig,
    files: Object.fromEntries<FileContent>([...databases, ...texts]),
  });
}

export class Actor {
  readonly rigged: RiggedModel;
  readonly skeleton: SkeletonHelper;
  readonly colliders = new ColliderShapes();
  private readonly mixer: AnimationMixer;
  /** The joint that a clip carries about, where it is at rest. */
  private readonly restingHips = new Vector3();
  /** The point of model space's floor that is under the middle of the model at rest. */
  private readonly middle = new Vector3();

  private constructor(
    readonly project: Project,
    readonly gltf: GLTF,
  ) {
    this.rigged = new RiggedModel(gltf, bind(gltf, project));
    this.rigged.keepsOnGround = true;
    this.mixer = new AnimationMixer(gltf.scene);
    this.skeleton = new SkeletonHelper(gltf.scene);
    this.skeleton.frustumCulled = false;
  }

  static async load(project: Project): Promise<Actor> {
    return new Actor(project, await parseModel(project.files[project.model]));
  }

  get isSteered(): boolean {
    return this.hasInput('velocity', 'direction');
  }

  private hasInput(name: string, kind: string): boolean {
    return this.rigged.rig.inputs.some((input) => input.name === name && input.kind === kind);
  }

  enter(view: View): void {
    const { object, rig } = this.rigged;
    object.updateMatrixWorld(true);
    const bounds = new Box3().setFromObject(object, true);
    bounds.getCenter(this.middle).setY(0);
    view.frame(bounds, new Vector3().fromArray(rig.body.forward));
    this.rigged.joint(rig.body.hips).getWorldPosition(this.restingHips);
    this.rigged.ground = view.terrain.cast;
    view.scene.add(object, this.skeleton, this.colliders);
    this.rigged.warmUp(0.5);
  }

  leave(): void {
    this.rigged.dispose();
    this.rigged.rig.dispose();
    this.colliders.removeFromParent();
    disposeOf(this.skeleton);
    disposeOf(this.gltf.scene);
  }

  /** Changes to the project's edited rig. If that does not bind, it throws and the old one runs on. */
  reload(): void {
    const old = this.rigged.rig;
    this.rigged.reload(bind(this.gltf, this.project));
    old.dispose();
  }

  /** Plays the model's clip of this index under the rig, or none for −1. */
  play(index: number): void {
    this.rigged.restorePose();
    this.mixer.stopAllAction();
    if (index >= 0) this.mixer.clipAction(this.gltf.animations[index]).play();
    this.rigged.teleport();
  }

  /** Runs a frame, and gives the milliseconds that the rig took. */
  update(dt: number, view: View, steering: Steering): number {
    const { rigged, colliders } = this;
    const speeds = this.project.speeds ?? { walk: 1.3, run: 3.6 };
    if (this.isSteered) rigged.setInput('velocity', steering.velocity(view.camera, speeds));
    if (this.hasInput('look', 'position')) rigged.setInput('look', this.gazeTarget(view.camera.position));
    if (this.hasInput('grip', 'position')) rigged.setInput('grip', this.gripTarget());
    this.mixer.update(dt);
    const start = performance.now();
    rigged.update(dt);
    const time = performance.now() - start;
    if (colliders.visible) {
      colliders.position.copy(rigged.object.position);
      colliders.quaternion.copy(rigged.object.quaternion);
      colliders.show(rigged.character.colliders());
    }
    return time;
  }

  /** The rig's own default, carried along with the character. */
  private gripTarget(): Vector3 {
    const { object, rig } = this.rigged;
    const place = rig.inputs.find(({ name }) => name === 'grip')?.default;
    return object.localToWorld(new Vector3().fromArray(Array.isArray(place) ? place : [0, 0, 0]));
  }

  /** The camera while that is in front, and else the way ahead. */
  private gazeTarget(camera: Vector3): Vector3 {
    const { object, rig } = this.rigged;
    const ahead = new Vector3().fromArray(rig.body.forward).applyQuaternion(object.quaternion);
    const toCamera = camera.clone().sub(object.position).setY(0).normalize();
    const head = object.position.clone().setY(object.position.y + rig.body.height);
    const straightOn = head.addScaledVector(ahead, head.distanceTo(camera));
    return straightOn.lerp(camera, Math.min(Math.max(2.5 * ahead.dot(toCamera), 0), 1));
  }

  /** Where it stands. The model's own clip may walk away from the root. */
  feet(): Vector3 {
    const { object, rig } = this.rigged;
    if (rig.playsPoses) return object.localToWorld(this.middle.clone());
    const travel = this.rigged.joint(rig.body.hips).getWorldPosition(new Vector3()).sub(this.restingHips);
    return travel.add(this.middle).setY(object.position.y);
  }
}
