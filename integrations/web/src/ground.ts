// The host's ground, which a rig casts rays at.

import { checkNumber } from './errors.js';
import type { Module } from './module.js';
import { unpack, type Vector } from './values.js';

/** A ray that looks for ground, in the host's world. The same object comes again for the next ray. */
export interface GroundRay {
  /** The index in its crowd of the character that asks; 0 for an instance. */
  character: number;
  origin: number[];
  /** The character's down, of unit length. */
  direction: number[];
  length: number;
}

export interface GroundHit {
  /** From the ray's origin to the first ground that it meets. */
  distance: number;
  normal: Vector;
}

/** Answers one ray, in the middle of a frame. */
export type Ground = (ray: GroundRay) => GroundHit | null | undefined;

/** The ground of one frame. What it throws is kept, since an exception would leave the frame half done. */
export class GroundCaster {
  failure: { error: unknown } | undefined;
  private readonly ray: GroundRay = { character: 0, origin: [0, 0, 0], direction: [0, 0, 0], length: 0 };
  private readonly normal = [0, 0, 0];

  constructor(private readonly ground: Ground) {}

  /** Answers the ray at an address, which `wasm/runtime/src/ground.rs` lays out. */
  cast(module: Module<unknown>, address: number): void {
    if (this.failure) return;
    const { ray } = this;
    const start = address >>> 2;
    ray.character = module.floats[start];
    module.read(address + 4, ray.origin);
    module.read(address + 16, ray.direction);
    ray.length = module.floats[start + 7];
    try {
      const hit = this.ground(ray);
      if (!hit) return;
      module.write(address + 36, unpack("the ground's normal", 'vec3', hit.normal, this.normal));
      module.floats[start + 8] = checkNumber("the ground's distance", hit.distance);
    } catch (error) {
      this.failure = { error };
    }
  }
}
