// One model with a rig on it.

import type { BindOptions } from '../bind.js';
import { Instance } from '../instance.js';
import type { Rig } from '../rig.js';
import { checkFits, RiggedCharacter } from './character.js';
import { groundOf, type SceneGround } from './ground.js';
import { Layout, type Model } from './layout.js';
import { loadRig } from './load.js';

/** Runs a rig on a loaded model. */
export class RiggedModel extends RiggedCharacter<Instance> {
  /** What its feet stand on. By default, the plane y = 0. */
  ground: SceneGround | null = null;
  readonly #layout: Layout;

  /** @param rig From `loadRig` or `bindRig`, for the same model. */
  constructor(model: Model, rig: Rig) {
    const layout = Layout.of(model);
    super(layout.gltf.scene, layout.objects, new Instance(checkFits(rig, layout)));
    this.#layout = layout;
  }

  /** @param url Of an XML or `.krig` file. By default, the rig that is embedded in the glTF. */
  static async load(model: Model, url?: string | URL | null, options?: BindOptions): Promise<RiggedModel> {
    return new RiggedModel(model, await loadRig(model, url, options));
  }

  /** Runs one frame of `dt` seconds. Call it after any mixer's `update`, and before rendering. */
  update(dt: number): void {
    const ground = groundOf(this.ground);
    this.beforeFrame(ground);
    this.character.evaluate(dt, this.pose.hostPose, { ground });
    this.afterFrame();
    for (const { name, time } of this.character.events()) this.dispatchEvent({ type: name, time });
  }

  /** Holds the pose for some seconds, so that hair and cloth have settled before it is first seen. */
  warmUp(seconds: number): void {
    const ground = groundOf(this.ground);
    this.beforeFrame(ground);
    this.character.warmUp(seconds, this.pose.hostPose, ground);
    this.afterFrame();
  }

  /** Changes to an edited rig, keeping the inputs and the state that the two have in common. */
  reload(rig: Rig): void {
    this.character.reload(checkFits(rig, this.#layout));
    this.pose.setRig(rig);
  }

  /** Takes the rig off, and leaves the model in the host's pose. */
  dispose(): void {
    this.character.dispose();
    this.pose.release();
  }
}
