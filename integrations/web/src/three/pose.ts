// Poses and morph weights, from a model's objects and back to them.

import { Bone, Matrix4, type Object3D, type Quaternion, type Vector3 } from 'three';

import { TRANSFORM } from '../host.js';
import type { Rig } from '../rig.js';
import { type JointObjects, type ModelObjects, userDataOf } from './layout.js';

const matrix = new Matrix4();

/** An axis that is scaled to nothing cannot be undone, and stays collapsed. */
const inverse = (scale: number): number => (Math.abs(scale) > 1e-12 ? 1 / scale : 1);

/**
 * Keeps the host's pose apart from the rig's, though both are in the same objects.
 *
 * A mixer writes only what its clips change, so a channel that still has what the rig wrote keeps the host's last
 * value. The rig's result is thus never its next input.
 */
export class PoseLink {
  readonly hostPose: Float32Array;
  readonly hostMorphs: Float32Array;
  /** The host's joints, then those that the rig adds. */
  private joints: JointObjects[];
  private driven: number[] = [];
  /** What the rig has last written to the host's objects. NaN equals nothing. */
  private readonly writtenPose: Float32Array;
  private readonly writtenMorphs: Float32Array;

  constructor(
    private readonly root: Object3D,
    private readonly model: ModelObjects,
    private rig: Rig,
  ) {
    this.joints = model.joints;
    this.hostPose = new Float32Array(TRANSFORM * model.joints.length);
    this.hostMorphs = new Float32Array(rig.skeleton.morphs.length);
    this.writtenPose = new Float32Array(this.hostPose.length).fill(NaN);
    this.writtenMorphs = new Float32Array(this.hostMorphs.length).fill(NaN);
    this.setRig(rig);
  }

  joint(index: number): Object3D {
    return this.joints[index].object;
  }

  /** Added joints that the last rig had too keep their objects, and whatever hangs from them. */
  setRig(rig: Rig): void {
    this.restore();
    const old = this.joints.slice(this.model.joints.length).map(({ object }) => object);
    this.joints = [...this.model.joints];
    for (const { name, parent, rest } of rig.skeleton.joints.slice(rig.hostJoints)) {
      const above = parent < 0 ? this.root : this.joint(parent);
      // A clone of a rigged model has them already.
      const isIt = (object: Object3D): boolean => object.name === name && !!userDataOf(object).kinerig?.added;
      const object = old.find(isIt) ?? above.children.find(isIt) ?? new Bone();
      object.name = name;
      userDataOf(object).kinerig = { added: true };
      if (object.parent !== above) above.add(object);
      this.joints.push({ object });
      place({ object }, Float32Array.from(rest), 0);
    }
    old.filter((object) => !this.joints.some((joint) => joint.object === object)).forEach(removeKeepingChildren);
    this.rig = rig;
    const helpers = new Set(rig.helpers);
    const isDriven = (index: number): boolean =>
      rig.playsPoses || helpers.has(index) || rig.skeleton.joints[index].compensated;
    this.driven = [...this.joints.keys()].filter(isDriven);
  }

  /** Brings `hostPose` and `hostMorphs` up to date. */
  read(): void {
    const { hostPose, writtenPose } = this;
    let start = 0;
    for (const { object, compensator } of this.model.joints) {
      takeVector((compensator ?? object).position, writtenPose, hostPose, start);
      takeRotation(object.quaternion, writtenPose, hostPose, start + 3);
      takeVector(object.scale, writtenPose, hostPose, start + 7);
      start += TRANSFORM;
    }
    for (const { meshes, first, count } of this.model.morphs) {
      const weights = meshes[0].morphTargetInfluences;
      for (let morph = 0; morph < count; morph++) {
        if (weights[morph] !== this.writtenMorphs[first + morph]) this.hostMorphs[first + morph] = weights[morph];
      }
    }
  }

  /** Shows a frame's results. */
  write(pose: Float32Array, morphs: Float32Array): void {
    const { writtenPose } = this;
    for (const index of this.driven) {
      const start = TRANSFORM * index;
      place(this.joints[index], pose, start);
      const end = Math.min(start + TRANSFORM, writtenPose.length);
      for (let at = start; at < end; at++) writtenPose[at] = pose[at];
      const { compensated, parent } = this.rig.skeleton.joints[index];
      if (compensated && parent >= 0) compensate(this.joints[index], pose, TRANSFORM * parent);
    }
    this.writeMorphs(morphs);
    this.writtenMorphs.set(morphs);
  }

  private writeMorphs(morphs: Float32Array): void {
    for (const { meshes, first } of this.model.morphs) {
      for (const { morphTargetInfluences: weights } of meshes) {
        for (let morph = 0; morph < weights.length; morph++) weights[morph] = morphs[first + morph];
      }
    }
  }

  /** Puts the host's own pose back. */
  restore(): void {
    this.read();
    for (const index of this.driven) {
      const { compensated, parent } = this.rig.skeleton.joints[index];
      const joint = this.joints[index];
      if (compensated) joint.object.matrixAutoUpdate = true;
      if (index >= this.rig.hostJoints) continue;
      place(joint, this.hostPose, TRANSFORM * index);
      if (joint.compensator) compensate(joint, this.hostPose, TRANSFORM * parent);
    }
    this.writeMorphs(this.hostMorphs);
    this.writtenPose.fill(NaN);
    this.writtenMorphs.fill(NaN);
  }

  /** Leaves the model as it would be without a rig. */
  release(): void {
    this.restore();
    for (const { object } of this.joints.slice(this.model.joints.length)) removeKeepingChildren(object);
    this.joints = this.model.joints;
    this.driven = [];
  }
}

/** Copies a vector to `host`, unless it is what the rig wrote. */
function takeVector({ x, y, z }: Vector3, written: Float32Array, host: Float32Array, at: number): void {
  if (x === written[at] && y === written[at + 1] && z === written[at + 2]) return;
  host[at] = x;
  host[at + 1] = y;
  host[at + 2] = z;
}

function isRotationAt({ x, y, z, w }: Quaternion, floats: Float32Array, at: number): boolean {
  return x === floats[at] && y === floats[at + 1] && z === floats[at + 2] && w === floats[at + 3];
}

function takeRotation(rotation: Quaternion, written: Float32Array, host: Float32Array, at: number): void {
  if (!isRotationAt(rotation, written, at)) rotation.toArray(host, at);
}

function place({ object, compensator }: JointObjects, pose: Float32Array, start: number): void {
  const { quaternion } = object;
  (compensator ?? object).position.set(pose[start], pose[start + 1], pose[start + 2]);
  // Setting it makes three.js work out Euler angles, which takes longer than the rig's own work on a joint.
  if (!isRotationAt(quaternion, pose, start + 3))
    quaternion.set(pose[start + 3], pose[start + 4], pose[start + 5], pose[start + 6]);
  object.scale.set(pose[start + 7], pose[start + 8], pose[start + 9]);
  // A host that has turned this off updates the matrices of only those objects that it moves.
  if (!object.matrixAutoUpdate) object.updateMatrix();
}

/** Makes a joint's matrix `T · S_parent⁻¹ · R · S`, which one position, quaternion and scale cannot hold. */
function compensate({ object, compensator }: JointObjects, pose: Float32Array, parent: number): void {
  const x = inverse(pose[parent + 7]);
  const y = inverse(pose[parent + 8]);
  const z = inverse(pose[parent + 9]);
  if (compensator) {
    compensator.scale.set(x, y, z);
    return;
  }
  object.matrixAutoUpdate = false;
  object.updateMatrix();
  object.matrix.premultiply(matrix.makeScale(x, y, z)).setPosition(object.position);
}

function removeKeepingChildren(object: Object3D): void {
  for (const child of [...object.children]) object.parent?.attach(child);
  object.removeFromParent();
}
