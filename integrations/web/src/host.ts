// What a host says of itself: its skeleton, conventions and clips.

import { checkCount, checkLength } from './errors.js';
import type { Reply, Request } from './messages.js';

/** The floats of a transform: `tx ty tz qx qy qz qw sx sy sz`. */
export const TRANSFORM = 10;
const IDENTITY = [0, 0, 0, 0, 0, 0, 1, 1, 1, 1];

export interface Joint {
  name: string;
  /** The index of its parent, or −1. */
  parent: number;
  /** Its rest transform, relative to its parent. Default the identity. */
  rest?: ArrayLike<number>;
  /** Whether its parent's scale moves it without stretching it. */
  compensated?: boolean;
  /** The part of the body that it is, such as `left-upper-arm`, if the host knows. */
  part?: string;
}

export interface Morph {
  name: string;
  /** Its weight at rest. Default 0. */
  rest?: number;
}

/** The host's joints and morphs, in its own order. */
export interface Skeleton {
  joints: readonly Joint[];
  morphs?: readonly Morph[];
}

/** A skeleton with nothing left out. */
export interface FullSkeleton {
  joints: readonly Required<Joint>[];
  morphs: readonly Required<Morph>[];
}

const AXES = ['+x', '+y', '+z', '-x', '-y', '-z'] as const;
export type Axis = (typeof AXES)[number];

/** The unit and axes of the host's skeleton, poses, root and world-space inputs. The defaults are glTF's. */
export interface Conventions {
  /** Metres in one unit of length. */
  unit?: number;
  up?: Axis;
  /** The way that characters face. */
  forward?: Axis;
  leftHanded?: boolean;
}

const TARGETS = ['translation', 'rotation', 'scale', 'morph', 'curve'] as const;
const INTERPOLATIONS = ['step', 'linear', 'cubic'] as const;

/** The keys of one channel, laid out as in glTF. */
export type Track = {
  /** Default `linear`. */
  interpolation?: (typeof INTERPOLATIONS)[number];
  times: ArrayLike<number>;
  values: ArrayLike<number>;
} & ({ target: 'translation' | 'rotation' | 'scale' | 'morph'; index: number } | { target: 'curve'; name: string });

export interface Clip {
  name: string;
  tracks: readonly Track[];
}

function numberOf(what: string, choices: readonly string[], choice: string): number {
  if (choices.includes(choice)) return choices.indexOf(choice);
  throw new RangeError(`${what} must be one of ${choices.join(', ')}, not ${choice}`);
}

export function writeSkeleton(request: Request, { joints, morphs = [] }: Skeleton): void {
  request.list(joints, ({ name, parent, rest = IDENTITY, compensated, part = '' }) => {
    checkLength(`the rest of joint \`${name}\``, TRANSFORM, rest.length);
    if (parent !== -1) checkCount(`the parent of joint \`${name}\`, unless it is -1,`, parent, joints.length - 1);
    request
      .text(name)
      .number(parent + 1)
      .floats(rest)
      .flag(compensated)
      .text(part);
  });
  request.list(morphs, ({ name, rest = 0 }) => request.text(name).float(rest));
}

export function readSkeleton(reply: Reply): FullSkeleton {
  const joints = reply.list(() => ({
    name: reply.text(),
    parent: reply.index(),
    rest: reply.floats(),
    compensated: reply.flag(),
    part: reply.text(),
  }));
  return { joints, morphs: reply.list(() => ({ name: reply.text(), rest: reply.floats()[0] })) };
}

export function writeConventions(request: Request, conventions: Conventions): void {
  const { unit = 1, up = '+y', forward = '+z', leftHanded } = conventions;
  request
    .float(unit)
    .number(numberOf('`up`', AXES, up))
    .number(numberOf('`forward`', AXES, forward))
    .flag(leftHanded);
}

export function readConventions(reply: Reply): Required<Conventions> {
  return { unit: reply.floats()[0], up: AXES[reply.number()], forward: AXES[reply.number()], leftHanded: reply.flag() };
}

export function writeClips(request: Request, clips: readonly Clip[]): void {
  const writeTrack = (track: Track): void => {
    request.number(numberOf("a track's target", TARGETS, track.target));
    if (track.target === 'curve') request.text(track.name);
    else request.number(checkCount("a track's index", track.index));
    request.number(numberOf("a track's interpolation", INTERPOLATIONS, track.interpolation ?? 'linear'));
    request.floats(track.times).floats(track.values);
  };
  request.list(clips, ({ name, tracks }) => request.text(name).list(tracks, writeTrack));
}
