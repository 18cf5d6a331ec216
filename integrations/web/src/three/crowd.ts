// Clones of one model with the same rig.

import type { Object3D } from 'three';

import type { BindOptions } from '../bind.js';
import { Crowd } from '../crowd.js';
import type { Ground } from '../ground.js';
import { TRANSFORM } from '../host.js';
import type { Rig } from '../rig.js';
import { checkFits, RiggedCharacter } from './character.js';
import { groundOf, type SceneGround } from './ground.js';
import { Layout, type Model } from './layout.js';
import { loadRig } from './load.js';

/** Runs a rig on many clones of a model, together. */
export class RiggedCrowd {
  /** What their feet stand on. By default, the plane y = 0. */
  ground: SceneGround | null = null;
  readonly #layout: Layout;
  readonly #crowd: Crowd;
  readonly #members: RiggedCharacter[] = [];
  #poses = new Float32Array(0);
  #seed = 0;

  /** @param rig From `loadRig` or `bindRig`, for the same model. */
  constructor(model: Model, rig: Rig) {
    this.#layout = Layout.of(model);
    this.#crowd = new Crowd(checkFits(rig, this.#layout));
  }

  /** @param url Of an XML or `.krig` file. By default, the rig that is embedded in the glTF. */
  static async load(model: Model, url?: string | URL | null, options?: BindOptions): Promise<RiggedCrowd> {
    return new RiggedCrowd(model, await loadRig(model, url, options));
  }

  get rig(): Rig {
    return this.#crowd.rig;
  }

  get members(): readonly RiggedCharacter[] {
    return this.#members;
  }

  /**
   * Adds a member, with a seed of its own so that they do not blink together.
   *
   * @param object The model's scene, or a copy of it from `SkeletonUtils.clone`.
   */
  add(object: Object3D): RiggedCharacter {
    if (this.#members.some((member) => member.object === object))
      throw new TypeError('the object is in the crowd already');
    const objects = this.#layout.objectsIn(object);
    const member = new RiggedCharacter(object, objects, this.#crowd.add());
    member.character.setSeed(this.#seed++);
    this.#members.push(member);
    return member;
  }

  /** Takes the rig off a member. The last one takes its place in `members`. */
  remove(member: RiggedCharacter): void {
    const { index } = member.character;
    this.#crowd.remove(member.character);
    this.#members[index] = this.#members[this.#members.length - 1];
    this.#members.pop();
    member.pose.release();
  }

  /** Runs one frame of `dt` seconds. Call it after any mixer's `update`, and before rendering. */
  update(dt: number): void {
    const ground = this.#gather();
    this.#crowd.evaluate(dt, this.#poses, { ground });
    for (const member of this.#members) member.afterFrame();
    // A listener may remove members.
    const fired = this.#members.flatMap((member) => member.character.events().map((event) => ({ member, ...event })));
    for (const { member, name, time } of fired) member.dispatchEvent({ type: name, time });
  }

  /** Like `RiggedModel.warmUp`, for every member. */
  warmUp(seconds: number): void {
    const ground = this.#gather();
    this.#crowd.warmUp(seconds, this.#poses, ground);
    for (const member of this.#members) member.afterFrame();
  }

  /** Takes each member's pose, and gives this frame's ground. */
  #gather(): Ground | null {
    const ground = groundOf(this.ground);
    const width = TRANSFORM * this.rig.hostJoints;
    if (this.#poses.length !== width * this.#members.length)
      this.#poses = new Float32Array(width * this.#members.length);
    this.#members.forEach((member, index) => {
      member.beforeFrame(member.character.asleep ? null : ground);
      this.#poses.set(member.pose.hostPose, width * index);
    });
    return ground;
  }

  /** Like `RiggedModel.reload`, for every member. */
  reload(rig: Rig): void {
    this.#crowd.reload(checkFits(rig, this.#layout));
    for (const member of this.#members) member.pose.setRig(rig);
  }

  /** Takes the rig off every member. */
  dispose(): void {
    this.#crowd.dispose();
    for (const member of this.#members.splice(0)) member.pose.release();
  }
}
