// One character on its own.

import { Character } from './character.js';
import { type FrameOptions, Frames } from './frames.js';
import type { Ground } from './ground.js';
import type { Rig } from './rig.js';

/** One character, with the working memory to evaluate it. */
export class Instance extends Character {
  constructor(rig: Rig) {
    super(new Frames(rig, 1), 0);
  }

  /**
   * Runs one frame of `dt` seconds. A `dt` that is negative or not finite acts as 0.
   *
   * @param pose A local transform for each of the host's joints. By default, the rest pose.
   */
  evaluate(dt: number, pose?: ArrayLike<number> | null, options?: FrameOptions): void {
    this.frames.evaluate(dt, pose, options);
  }

  /** Holds a pose for up to 60 seconds, so that hair and cloth have settled. The clock and the root stay. */
  warmUp(seconds: number, pose?: ArrayLike<number> | null, ground?: Ground | null): void {
    this.frames.warmUp(seconds, pose, ground);
  }

  /** Changes to an edited rig, keeping the inputs, clock, root and state that the two have in common. */
  reload(rig: Rig): void {
    this.frames.reload(rig);
  }

  /** Frees it now, and not when the garbage collector finds it. */
  dispose(): void {
    this.frames.dispose();
  }
}
