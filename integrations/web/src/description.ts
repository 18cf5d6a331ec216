// What a host can ask about a rig, in the order in which `wasm/runtime/src/description.rs` writes it.

import type { Diagnostic } from './errors.js';
import { type FullSkeleton, readSkeleton } from './host.js';
import type { Reply } from './messages.js';
import { type Value, valueAt, type ValueType } from './values.js';

export type InputKind = ValueType | 'position' | 'direction' | 'rotation' | 'trigger' | 'choice' | 'curve' | 'asset';

/** An input, or a clip curve that the rig reads. */
export interface Input {
  name: string;
  kind: InputKind;
  type: ValueType;
  default: Value;
  /** Those of a choice. */
  options: readonly string[];
}

export interface Output {
  name: string;
  type: ValueType;
}

/** The skeleton's body, in the host's axes and unit. */
export interface Body {
  up: number[];
  /** The way that it faces at rest. */
  forward: number[];
  /** From its feet up to its head joint. Without those, the longest side of the box round it. */
  height: number;
  /** The index of the joint that carries it. */
  hips: number;
  /** The index of its head, or −1. */
  head: number;
}

export interface RigDescription {
  skeleton: FullSkeleton;
  hostJoints: number;
  helpers: number[];
  playsPoses: boolean;
  inputs: Input[];
  outputs: Output[];
  events: string[];
  states: string[];
  stages: string[];
  body: Body;
  warnings: Diagnostic[];
  characterBytes: number;
}

function readInput(reply: Reply): Input {
  const name = reply.text();
  const kind = reply.text() as InputKind;
  const type = reply.text() as ValueType;
  return { name, kind, type, default: valueAt(type, reply.floats(), 0), options: reply.texts() };
}

export function readDescription(reply: Reply): RigDescription {
  return {
    skeleton: readSkeleton(reply),
    hostJoints: reply.number(),
    helpers: reply.list(() => reply.number()),
    playsPoses: reply.flag(),
    inputs: reply.list(() => readInput(reply)),
    outputs: reply.list(() => ({ name: reply.text(), type: reply.text() as ValueType })),
    events: reply.texts(),
    states: reply.texts(),
    stages: reply.texts(),
    body: {
      up: reply.floats(),
      forward: reply.floats(),
      height: reply.floats()[0],
      hips: reply.index(),
      head: reply.index(),
    },
    warnings: reply.diagnostics(),
    characterBytes: reply.number(),
  };
}
