// One character's inputs, state and results.

import { type Collider, readColliders } from './colliders.js';
import { checkCount, checkLength, checkNumber, indexIn } from './errors.js';
import type { RuntimeExports } from './exports.js';
import { type Frames, sized } from './frames.js';
import { TRANSFORM } from './host.js';
import { Request } from './messages.js';
import { Asset, type Palette, type Rig } from './rig.js';
import { addressOf, Handle, runtime } from './runtime.js';
import { type Rotation, unpack, type Value, valueAt, type Vector } from './values.js';

/** `true` fires a trigger, a choice takes its option's name or number, and `null` clears an asset. */
export type InputValue = number | boolean | string | Vector | Rotation | Asset | null;

/** One firing of an event. */
export interface RigEvent {
  name: string;
  /** The seconds from the start of the frame. */
  time: number;
}

/** All that a character held at one moment. It fits any character of the same `Rig`. */
export class SavedState extends Handle {}

const NO_EVENTS: readonly RigEvent[] = Object.freeze([]);
const components = [0, 0, 0, 0];
const wasm = (): RuntimeExports => runtime().exports;

/**
 * A character in a `Crowd`, or an `Instance`.
 *
 * A transform is ten floats, `tx ty tz qx qy qz qw sx sy sz`, and a matrix is 4×4 by columns. A method that gives
 * floats fills its `target`, or else a new array.
 */
export class Character {
  /** @internal Its place in `frames`, or −1 once it has left. */
  place: number;
  /** @internal */
  readonly frames: Frames;

  /** @internal */
  constructor(frames: Frames, place: number) {
    this.frames = frames;
    this.place = place;
  }

  get rig(): Rig {
    return this.frames.rig;
  }

  /** Its place in its crowd. */
  get index(): number {
    if (this.place < 0) throw new TypeError('the character has been removed from its crowd');
    return this.place;
  }

  get #crowd(): number {
    return this.frames.address;
  }

  /** Sets an input until it is set again. A number that is not finite is counted, and the last finite one stays. */
  setInput(name: string, value: InputValue): void {
    const index = this.rig.inputIndex(name);
    const { kind, type, options } = this.rig.inputs[index];
    if (kind === 'asset') {
      const asset = value === null ? 0 : addressOf('an Asset or null', value, Asset);
      if (wasm().character_set_asset(this.#crowd, this.index, index, asset)) return;
      throw new RangeError(`the asset was not prepared for the input \`${name}\` of this rig`);
    }
    const isOption = kind === 'choice' && (typeof value === 'string' || Number.isFinite(value));
    const plain = isOption ? indexIn(options, `option of \`${name}\` called`, value as string | number) : value;
    const [x, y, z, w] = unpack(`the input \`${name}\``, type, plain, components);
    wasm().character_set_input(this.#crowd, this.index, index, x, y, z, w);
  }

  /** What an input is set to. An asset input reads as whether it has an asset. */
  input(name: string): Value {
    const index = this.rig.inputIndex(name);
    const address = wasm().character_input(this.#crowd, this.index, index);
    return valueAt(this.rig.inputs[index].type, runtime().floats, address >>> 2);
  }

  /** Sets a curve of the host's clip that the rig reads. */
  setCurve(name: string, value: number): void {
    const index = this.rig.inputIndex(name, 'curve');
    wasm().character_set_input(this.#crowd, this.index, index, checkNumber('a curve', value), 0, 0, 0);
  }

  /** Sets the morph weights that each frame starts from. */
  setMorphs(weights: ArrayLike<number>): void {
    checkLength('the morph weights', this.rig.skeleton.morphs.length, weights.length);
    this.frames.send(weights);
    wasm().character_set_morphs(this.#crowd, this.index, weights.length);
  }

  /** Places model space in the world. After root motion, this is how a host says where the character really went. */
  setRoot(root: ArrayLike<number>): void {
    this.#place(root, false);
  }

  /** Sets the root after a jump. Filters and simulations start afresh, so the jump gives them no velocity. */
  teleport(root: ArrayLike<number>): void {
    this.#place(root, true);
  }

  #place(root: ArrayLike<number>, teleports: boolean): void {
    checkLength('the root', TRANSFORM, root.length);
    this.frames.send(root);
    wasm().character_set_root(this.#crowd, this.index, teleports);
  }

  /** Where model space is in the world, after any root motion. */
  root(target?: Float32Array): Float32Array {
    return runtime().read(wasm().character_root(this.#crowd, this.index), sized('the root', TRANSFORM, target));
  }

  /** How the last frame moved the root, in the space that the root had before. */
  rootMotion(target?: Float32Array): Float32Array {
    return runtime().read(wasm().character_root_motion(this.#crowd, this.index), sized('the root', TRANSFORM, target));
  }

  /** A transform for each joint of `Rig.skeleton`. */
  localPose(target?: Float32Array): Float32Array {
    const pose = sized('the pose', TRANSFORM * this.rig.skeleton.joints.length, target);
    return runtime().read(wasm().character_local_pose(this.#crowd, this.index), pose);
  }

  morphs(target?: Float32Array): Float32Array {
    const weights = sized('the morph weights', this.rig.skeleton.morphs.length, target);
    return runtime().read(wasm().character_morphs(this.#crowd, this.index), weights);
  }

  /** A skin's matrices, or with no palette each joint's in model space. */
  matrices(palette?: Palette | null, target?: Float32Array): Float32Array {
    return this.frames.matrices(this.index, palette, target);
  }

  jointInModel(joint: string | number, target?: Float32Array): Float32Array {
    return this.#joint(joint, false, target);
  }

  jointInWorld(joint: string | number, target?: Float32Array): Float32Array {
    return this.#joint(joint, true, target);
  }

  #joint(joint: string | number, inWorld: boolean, target?: Float32Array): Float32Array {
    const index = indexIn(this.rig.names.joints, 'joint', joint);
    return runtime().read(
      wasm().character_joint(this.#crowd, this.index, index, inWorld),
      sized('a matrix', 16, target),
    );
  }

  /** The last frame's value of an output, in metres, radians and seconds. */
  output(name: string): Value {
    const index = indexIn(this.rig.names.outputs, 'output', name);
    const address = wasm().character_output(this.#crowd, this.index, index);
    return valueAt(this.rig.outputs[index].type, runtime().floats, address >>> 2);
  }

  /** Each firing of an event in the last frame, in the order of their times. */
  events(): readonly RigEvent[] {
    const count = wasm().character_events(this.#crowd, this.index);
    if (count === 0) return NO_EVENTS;
    const floats = this.#left(count);
    return Array.from({ length: count / 2 }, (_, at) => ({
      name: this.rig.events[floats[2 * at]],
      time: floats[2 * at + 1],
    }));
  }

  /** The states and actions that were active at the end of the last frame. */
  states(): string[] {
    const { states } = this.rig;
    const flags = runtime().read(wasm().character_states(this.#crowd, this.index), new Float32Array(states.length));
    return states.filter((_, index) => flags[index] !== 0);
  }

  /** The colliders that were on in the last frame. */
  colliders(): Collider[] {
    return readColliders(this.#left(wasm().character_colliders(this.#crowd, this.index)));
  }

  /** The floats that the last call has left. */
  #left(count: number): number[] {
    return runtime().read(wasm().crowd_floats(this.#crowd, count), new Array<number>(count));
  }

  /** Sets a factor, within 0…1, on the weight of a stage. */
  setStageWeight(stage: string | number, weight: number): void {
    const index = indexIn(this.rig.stages, 'stage', stage);
    wasm().character_set_stage_weight(this.#crowd, this.index, index, checkNumber('a weight', weight));
  }

  stageWeight(stage: string | number): number {
    return wasm().character_stage_weight(this.#crowd, this.index, indexIn(this.rig.stages, 'stage', stage));
  }

  /** The level of detail. Stages whose `lod` is lower fade out and stop. Default 0, the most detailed. */
  get lod(): number {
    return wasm().character_lod(this.#crowd, this.index) >>> 0;
  }

  set lod(lod: number) {
    wasm().character_set_lod(this.#crowd, this.index, checkCount('the level of detail', lod));
  }

  /** Whether it is left out of every frame. */
  get asleep(): boolean {
    return wasm().character_is_asleep(this.#crowd, this.index) !== 0;
  }

  set asleep(isAsleep: boolean) {
    wasm().character_set_asleep(this.#crowd, this.index, isAsleep);
  }

  /** Runs the rig once in so many frames, and interpolates between. Characters with different phases take turns. */
  setUpdateInterval(frames: number, phase = this.index): void {
    const interval = checkCount('the interval', frames, 255);
    wasm().character_set_update_interval(this.#crowd, this.index, interval, checkCount('the phase', phase));
  }

  /** Sets the seed of its randomness, such as when it blinks. Default 0. */
  setSeed(seed: number | bigint): void {
    wasm().character_set_seed(this.#crowd, this.index, BigInt(seed));
  }

  /** Makes a point of the world its new origin. Call it between frames, as the host subtracts the point from all else. */
  shiftOrigin(origin: Vector): void {
    const [x, y, z] = unpack('the origin', 'vec3', origin, components);
    wasm().character_shift_origin(this.#crowd, this.index, x, y, z);
  }

  /** Puts back everything but the seed, inputs included. */
  reset(): void {
    wasm().character_reset(this.#crowd, this.index);
  }

  /** The sum of its time steps, in seconds. */
  get time(): number {
    return wasm().character_time(this.#crowd, this.index);
  }

  /** How many inputs, pose channels and time steps were not finite. */
  get nonFiniteInputs(): number {
    return wasm().character_non_finite_inputs(this.#crowd, this.index);
  }

  /** Copies its state for `rollBack`, over `target` if there is one. */
  save(target?: SavedState): SavedState {
    if (!target) return new SavedState(wasm().character_save(this.#crowd, this.index), wasm().saved_state_free);
    checkSameRig(wasm().character_save_into(this.#crowd, this.index, addressOf('a SavedState', target, SavedState)));
    return target;
  }

  rollBack(state: SavedState): void {
    checkSameRig(wasm().character_roll_back(this.#crowd, this.index, addressOf('a SavedState', state, SavedState)));
  }

  /** Its state as bytes, which any host of the same rig can restore. */
  snapshot(): Uint8Array<ArrayBuffer> {
    const reply = runtime().serve(new Request(), (length) => {
      wasm().character_snapshot(length, this.#crowd, this.index);
    });
    return reply.bytes();
  }

  /** @throws KinerigError, and changes nothing, if the snapshot is damaged or of another rig. */
  restore(snapshot: ArrayBuffer | ArrayBufferView): void {
    runtime().serve(new Request().bytes(snapshot), (length) => {
      wasm().character_restore(length, this.#crowd, this.index);
    });
  }

  /** Starts to record its last frames in so many bytes, or with 0 stops. The rig must be `recordable`. */
  record(bytes: number): void {
    runtime().serve(new Request(), (length) => {
      wasm().character_record(length, this.#crowd, this.index, checkCount('the size', bytes, 2 ** 30));
    });
  }

  /** The content of a `.krec` file, if it has recorded a frame or more. */
  recording(): Uint8Array<ArrayBuffer> | null {
    const reply = runtime().serve(new Request(), (length) => {
      wasm().character_recording(length, this.#crowd, this.index);
    });
    const bytes = reply.bytes();
    return bytes.length > 0 ? bytes : null;
  }
}

function checkSameRig(isSame: number): void {
  if (!isSame) throw new RangeError('the saved state is of another rig');
}
