// A character that poses a three.js object.

import { EventDispatcher, type Object3D, type Quaternion, type Vector3 } from 'three';

import type { Character, InputValue } from '../character.js';
import { indexIn } from '../errors.js';
import type { Ground } from '../ground.js';
import { TRANSFORM } from '../host.js';
import type { Rig } from '../rig.js';
import type { Value } from '../values.js';
import type { Layout, ModelObjects } from './layout.js';
import { PoseLink } from './pose.js';
import { RootLink } from './root.js';

/** The type of an event is its name in the rig. `time` is the seconds from the start of the frame. */
export type RigEventMap = Record<string, { time: number }>;

/** Refuses a rig whose joints are not the model's. */
export function checkFits(rig: Rig, { skeleton }: Layout): Rig {
  const { joints, morphs } = rig.skeleton;
  const fits =
    rig.hostJoints === skeleton.joints.length &&
    morphs.length === skeleton.morphs?.length &&
    skeleton.joints.every(({ parent }, index) => joints[index].parent === parent);
  if (!fits) throw new TypeError('the rig is not bound to this model: use `loadRig` or `bindRig`');
  return rig;
}

/** An object with a rig on it: a `RiggedModel`, or a member of a `RiggedCrowd`. It dispatches the rig's events. */
export class RiggedCharacter<Own extends Character = Character> extends EventDispatcher<RigEventMap> {
  /** Whether root motion moves the object. Turn it off for a character controller, which takes `rootMotion`. */
  appliesRootMotion = true;
  /** Whether the object is put on the ground before each frame. By default, it is if the rig's own poses move it. */
  keepsOnGround: boolean | undefined;
  /** @internal */
  readonly pose: PoseLink;
  readonly #root: RootLink;
  #localPose = new Float32Array(0);
  readonly #morphs: Float32Array;

  /** @internal */
  constructor(
    /** The model's scene, or a clone of it. Its place in the world is the character's root. */
    readonly object: Object3D,
    objects: ModelObjects,
    /** For all else that a character can do. */
    readonly character: Own,
  ) {
    super();
    this.pose = new PoseLink(object, objects, character.rig);
    this.#root = new RootLink(object, character);
    this.#morphs = new Float32Array(character.rig.skeleton.morphs.length);
  }

  get rig(): Rig {
    return this.character.rig;
  }

  /** How the last frame moved the character, in the space that the object had before. */
  get rootMotion(): { readonly position: Vector3; readonly quaternion: Quaternion } {
    return this.#root.step;
  }

  setInput(name: string, value: InputValue): void {
    this.character.setInput(name, value);
  }

  output(name: string): Value {
    return this.character.output(name);
  }

  /** The object of a joint, by its name in the file or in the rig. A prop that is added to it follows it. */
  joint(name: string | number): Object3D {
    return this.pose.joint(indexIn(this.rig.names.joints, 'joint', name));
  }

  /** Call it when the object has been put elsewhere, so that the jump gives hair and cloth no velocity. */
  teleport(): void {
    this.#root.hasJumped = true;
  }

  /** Puts back the pose that the rig was given, for code that changes bones from where they are. */
  restorePose(): void {
    this.pose.restore();
  }

  /** @internal Takes the host's pose, morphs and root. */
  beforeFrame(ground: Ground | null): void {
    if (ground && (this.keepsOnGround ?? (this.appliesRootMotion && this.rig.playsPoses))) this.#root.keepOn(ground);
    this.#root.read();
    this.pose.read();
    this.character.setMorphs(this.pose.hostMorphs);
  }

  /** @internal Shows the results. */
  afterFrame(): void {
    const length = TRANSFORM * this.rig.skeleton.joints.length;
    if (this.#localPose.length !== length) this.#localPose = new Float32Array(length);
    this.pose.write(this.character.localPose(this.#localPose), this.character.morphs(this.#morphs));
    this.#root.write(this.appliesRootMotion);
  }
}
