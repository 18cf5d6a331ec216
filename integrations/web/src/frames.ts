// The module's side of a crowd or an instance, which runs their frames.

import { checkCount, checkLength, checkNumber, indexIn } from './errors.js';
import { type Ground, GroundCaster } from './ground.js';
import { TRANSFORM } from './host.js';
import { Palette, Rig } from './rig.js';
import { addressOf, casters, Handle, runtime } from './runtime.js';

/** Of the module's four gigabytes, the most that one crowd may take. */
const MAX_CROWD_BYTES = 2 ** 30;

export interface FrameOptions {
  /** By default the ground is level at height 0. */
  ground?: Ground | null;
  /** The first stage to run. A frame that starts at a later stage than the first goes on from the working pose. */
  from?: string | number;
  /** The stage before which to stop, so that the host can work on the pose. */
  until?: string | number;
}

export class Frames extends Handle {
  #isRunning = false;

  constructor(
    public rig: Rig,
    public count: number,
  ) {
    const { exports } = runtime();
    const address = addressOf('a Rig', rig, Rig);
    super(exports.crowd_new(address, checkSize(rig, count)), exports.crowd_free);
  }

  override get address(): number {
    this.#checkIdle();
    return super.address;
  }

  override dispose(): void {
    this.#checkIdle();
    super.dispose();
  }

  #checkIdle(): void {
    if (this.#isRunning) throw new TypeError("a ground's callback cannot use the characters whose frame is running");
  }

  /** Gives floats to the next call. */
  send(values: ArrayLike<number>): void {
    const module = runtime();
    module.write(module.exports.crowd_floats(this.address, values.length), values);
  }

  add(): void {
    checkSize(this.rig, this.count + 1);
    runtime().exports.crowd_add(this.address);
    this.count++;
  }

  remove(index: number): void {
    runtime().exports.crowd_remove(this.address, index);
    this.count--;
  }

  reload(rig: Rig): void {
    const address = addressOf('a Rig', rig, Rig);
    checkSize(rig, this.count);
    runtime().exports.crowd_reload(this.address, address);
    this.rig = rig;
  }

  evaluate(dt: number | ArrayLike<number>, poses?: ArrayLike<number> | null, options?: FrameOptions): void {
    const module = runtime();
    const { address, rig } = this;
    const first = options?.from === undefined ? 0 : indexIn(rig.stages, 'stage', options.from);
    const end = options?.until === undefined ? rig.stages.length : indexIn(rig.stages, 'stage', options.until);
    const poseFloats = this.#poseFloats(poses);
    const isEach = typeof dt === 'object';
    if (isEach) checkLength('the time steps', this.count, dt.length);
    const steps = isEach ? dt.length : 1;
    const floats = module.exports.crowd_floats(address, poseFloats + steps);
    if (poses) module.write(floats, poses);
    if (isEach) module.write(floats + 4 * poseFloats, dt);
    else module.floats[(floats >>> 2) + poseFloats] = checkNumber('the time step', dt);
    const ground = options?.ground;
    const hasRun = this.#on(ground, () =>
      module.exports.crowd_evaluate(address, first, end, poseFloats, steps, !!ground),
    );
    if (!hasRun) throw new RangeError('the stage `from` must not come after `until`');
  }

  warmUp(seconds: number, poses?: ArrayLike<number> | null, ground?: Ground | null): void {
    const { address } = this;
    const poseFloats = this.#poseFloats(poses);
    checkNumber('the time', seconds);
    if (poses) this.send(poses);
    this.#on(ground, () => runtime().exports.crowd_warm_up(address, seconds, poseFloats, !!ground));
  }

  #poseFloats(poses?: ArrayLike<number> | null): number {
    if (poses) checkLength('the pose', TRANSFORM * this.rig.hostJoints * this.count, poses.length);
    return poses?.length ?? 0;
  }

  #on(ground: Ground | null | undefined, run: () => number): number {
    if (!ground) return run();
    const caster = new GroundCaster(ground);
    casters.push(caster);
    this.#isRunning = true;
    try {
      const result = run();
      if (caster.failure) throw caster.failure.error;
      return result;
    } finally {
      this.#isRunning = false;
      casters.pop();
    }
  }

  /** The matrices of the character at an index, or of all. */
  matrices(index: number | null, palette: Palette | null | undefined, target?: Float32Array): Float32Array {
    const module = runtime();
    const { exports } = module;
    const wanted = palette ? addressOf('a Palette', palette, Palette) : 0;
    const length = 16 * (palette?.length ?? this.rig.skeleton.joints.length) * (index === null ? this.count : 1);
    target = sized('the matrices', length, target);
    const floats =
      index === null
        ? exports.crowd_matrices(this.address, wanted)
        : exports.character_matrices(this.address, index, wanted);
    if (floats === 0) throw new RangeError('the palette is of another rig');
    return module.read(floats, target);
  }
}

function checkSize(rig: Rig, count: number): number {
  return checkCount("a crowd's size", count, Math.floor(MAX_CROWD_BYTES / rig.characterBytes));
}

/** The caller's array for a result, or a new one. */
export function sized(what: string, length: number, target?: Float32Array): Float32Array {
  if (target) checkLength(what, length, target.length);
  return target ?? new Float32Array(length);
}
