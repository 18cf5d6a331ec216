// Many characters that share a rig.

import { Character } from './character.js';
import { type FrameOptions, Frames } from './frames.js';
import type { Ground } from './ground.js';
import type { Palette, Rig } from './rig.js';

/** Characters that are evaluated together with SIMD. Each gets the bits that an `Instance` would. */
export class Crowd {
  readonly #frames: Frames;
  readonly #characters: Character[];

  constructor(rig: Rig, count = 0) {
    this.#frames = new Frames(rig, count);
    this.#characters = Array.from({ length: count }, (_, index) => new Character(this.#frames, index));
  }

  get rig(): Rig {
    return this.#frames.rig;
  }

  /** In the order that poses and matrices have. */
  get characters(): readonly Character[] {
    return this.#characters;
  }

  /** Adds a new character at the end. */
  add(): Character {
    this.#frames.add();
    const character = new Character(this.#frames, this.#characters.length);
    this.#characters.push(character);
    return character;
  }

  /** Removes a character. The last one takes its place. */
  remove(character: Character): void {
    const { index } = character;
    if (this.#characters[index] !== character) throw new RangeError('the character is of another crowd');
    this.#frames.remove(index);
    const last = this.#characters[this.#characters.length - 1];
    this.#characters[index] = last;
    this.#characters.pop();
    last.place = index;
    character.place = -1;
  }

  /**
   * Runs one frame.
   *
   * @param dt The seconds for all characters, or for each.
   * @param poses Each character's local pose in turn. By default, the rest pose.
   */
  evaluate(dt: number | ArrayLike<number>, poses?: ArrayLike<number> | null, options?: FrameOptions): void {
    this.#frames.evaluate(dt, poses, options);
  }

  /** Like `Character.matrices`, for each character in turn. */
  matrices(palette?: Palette | null, target?: Float32Array): Float32Array {
    return this.#frames.matrices(null, palette, target);
  }

  /** Like `Instance.warmUp`, for every character. */
  warmUp(seconds: number, poses?: ArrayLike<number> | null, ground?: Ground | null): void {
    this.#frames.warmUp(seconds, poses, ground);
  }

  /** Like `Instance.reload`, for every character. */
  reload(rig: Rig): void {
    this.#frames.reload(rig);
  }

  /** Frees it and its characters now, and not when the garbage collector finds them. */
  dispose(): void {
    this.#frames.dispose();
  }
}
