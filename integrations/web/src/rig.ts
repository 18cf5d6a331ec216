// A bound rig, and what is prepared for one.

import { bind, type BindOptions, BoundRig, fetchAndBind, type RigSource } from './bind.js';
import { Cooked } from './cooked.js';
import type { Body, Input, Output } from './description.js';
import { checkCount, checkLength, type Diagnostic, unknownName } from './errors.js';
import { type Clip, type FullSkeleton, type Skeleton, writeClips } from './host.js';
import { Request } from './messages.js';
import { addressOf, Handle, runtime } from './runtime.js';

/** Clips or a take, made ready for one `asset` input of one rig. */
export class Asset extends Handle {}

/** Which skinning matrices to take from a pose. */
export class Palette extends Handle {
  /** @internal */
  constructor(
    address: number,
    /** How many matrices. */
    readonly length: number,
  ) {
    super(address, runtime().exports.palette_free);
  }
}

/** A rig compiled for one skeleton. It never changes, so any number of characters can share it. */
export class Rig extends Handle {
  /** The host's joints in the host's order, then those that the rig adds. Poses come out in this order. */
  readonly skeleton: FullSkeleton;
  /** How many joints the host's own skeleton has, and so how many transforms go in for each character. */
  readonly hostJoints: number;
  /** The joints that it declares or drives, in ascending order. */
  readonly helpers: readonly number[];
  /** Whether it plays poses of its own, which may move any joint. */
  readonly playsPoses: boolean;
  readonly inputs: readonly Input[];
  readonly outputs: readonly Output[];
  readonly events: readonly string[];
  /** The states and actions that can be active. */
  readonly states: readonly string[];
  /** In the order in which they run. Operators outside any form a last one named "". */
  readonly stages: readonly string[];
  readonly body: Body;
  /** What binding found suspect. */
  readonly warnings: readonly Diagnostic[];
  /** @internal */
  readonly characterBytes: number;
  /** @internal */
  readonly names: Record<'joints' | 'outputs', readonly string[]>;
  readonly #inputs = new Map<string, number>();
  readonly #curves = new Map<string, number>();

  /**
   * Checks a rig against a skeleton, whose joints it finds by name, and compiles it.
   *
   * @param skeleton For a cooked rig, `null` stands for the one that it was cooked for.
   * @throws KinerigError with every problem that was found.
   */
  constructor(source: RigSource, skeleton?: Skeleton | null, options?: BindOptions);
  /** @internal */
  constructor(bound: BoundRig);
  constructor(source: RigSource | BoundRig, skeleton: Skeleton | null = null, options: BindOptions = {}) {
    const { address, description } = source instanceof BoundRig ? source : bind(source, skeleton, options);
    super(address, runtime().exports.rig_free);
    this.skeleton = description.skeleton;
    this.hostJoints = description.hostJoints;
    this.helpers = description.helpers;
    this.playsPoses = description.playsPoses;
    this.inputs = description.inputs;
    this.outputs = description.outputs;
    this.events = description.events;
    this.states = description.states;
    this.stages = description.stages;
    this.body = description.body;
    this.warnings = description.warnings;
    this.characterBytes = description.characterBytes;
    this.names = {
      joints: this.skeleton.joints.map((joint) => joint.name),
      outputs: this.outputs.map((output) => output.name),
    };
    this.inputs.forEach(({ name, kind }, index) => (kind === 'curve' ? this.#curves : this.#inputs).set(name, index));
  }

  /** Fetches an XML or `.krig` file and the files that it names, and binds it. In Node, a string is a path. */
  static async load(url: string | URL, skeleton: Skeleton | null = null, options: BindOptions = {}): Promise<Rig> {
    return new Rig(await fetchAndBind(url, skeleton, options));
  }

  hasInput(name: string): boolean {
    return this.#inputs.has(name);
  }

  /** @internal */
  inputIndex(name: string, kind: 'input' | 'curve' = 'input'): number {
    const indices = kind === 'curve' ? this.#curves : this.#inputs;
    const index = indices.get(name);
    if (index === undefined) throw unknownName([...indices.keys()], kind, name);
    return index;
  }

  /**
   * The palette of a skin.
   *
   * @param joints The index of each bone's joint.
   * @param inverseBind A 4×4 matrix for each bone, by columns.
   */
  skinningPalette(joints: ArrayLike<number>, inverseBind: ArrayLike<number>): Palette {
    checkLength('the inverse bind matrices', 16 * joints.length, inverseBind.length);
    const last = this.skeleton.joints.length - 1;
    const indices = Uint32Array.from(joints, (joint) => checkCount("a bone's joint", joint, last));
    const module = runtime();
    const reply = module.serve(new Request().bytes(indices).floats(inverseBind), (length) => {
      module.exports.palette_new(length, this.address);
    });
    return new Palette(reply.number(), joints.length);
  }

  /** Compresses clips of the host's skeleton for an `asset` input. This is slow. */
  prepareClips(input: string, clips: readonly Clip[]): Asset {
    const request = new Request().flag(false);
    writeClips(request, clips);
    return this.#prepare(input, request, 0);
  }

  /** Readies a cooked set of clips for an `asset` input. This is quick. */
  prepareCooked(input: string, set: Cooked): Asset {
    return this.#prepare(input, new Request(), addressOf('a Cooked', set, Cooked));
  }

  /** Readies the JSON of a take for an `asset` input that a `<lip-sync>` reads. `name` is for messages. */
  prepareTake(input: string, json: string, name = 'take.json'): Asset {
    return this.#prepare(input, new Request().flag(true).text(name).text(json), 0);
  }

  #prepare(input: string, request: Request, set: number): Asset {
    const module = runtime();
    const reply = module.serve(request, (length) => {
      module.exports.asset_prepare(length, this.address, this.inputIndex(input), set);
    });
    return new Asset(reply.number(), module.exports.asset_free);
  }
}
