// A character's root, as the place of an object in the world.

import { Matrix4, type Object3D, Quaternion, Vector3 } from 'three';

import type { Character } from '../character.js';
import type { Ground } from '../ground.js';
import { TRANSFORM } from '../host.js';

const position = new Vector3();
const quaternion = new Quaternion();
const scale = new Vector3();
const up = new Vector3();
const matrix = new Matrix4();
const toParent = new Matrix4();
const transform = new Float32Array(TRANSFORM);

export class RootLink {
  /** Whether the next frame is to take the object's place as a jump. */
  hasJumped = true;
  /** The last frame's root motion. */
  readonly step = { position: new Vector3(), quaternion: new Quaternion() };
  /** The object's world matrix when it last agreed with the root, or null if it has not since. */
  private agreed: Matrix4 | null = null;

  constructor(
    private readonly object: Object3D,
    private readonly character: Character,
  ) {}

  /** Moves the object along its up on to the ground, if that is within half the body's height above or below it. */
  keepOn(ground: Ground): void {
    const { object, character } = this;
    object.updateWorldMatrix(true, false);
    object.matrixWorld.decompose(position, quaternion, scale);
    const reach = 0.5 * character.rig.body.height * Math.abs(scale.y);
    up.set(0, 1, 0).applyQuaternion(quaternion);
    const origin = position.addScaledVector(up, reach).toArray();
    const hit = ground({ character: character.index, origin, direction: up.negate().toArray(), length: 2 * reach });
    if (!hit || !(hit.distance >= 0 && hit.distance <= 2 * reach) || Math.abs(hit.distance - reach) < 1e-6 * reach)
      return;
    object.position.fromArray(origin).addScaledVector(up, hit.distance);
    object.parent?.worldToLocal(object.position);
  }

  /** Tells the character where the host has put the object. */
  read(): void {
    const { object } = this;
    object.updateWorldMatrix(true, false);
    if (!this.hasJumped && this.agreed?.equals(object.matrixWorld)) return;
    object.matrixWorld.decompose(position, quaternion, scale);
    position.toArray(transform, 0);
    quaternion.toArray(transform, 3);
    scale.toArray(transform, 7);
    if (this.hasJumped) this.character.teleport(transform);
    else this.character.setRoot(transform);
    this.hasJumped = false;
    (this.agreed ??= new Matrix4()).copy(object.matrixWorld);
  }

  /** Takes a frame's root motion, and if `moves` moves the object by it. */
  write(moves: boolean): void {
    const { object, character, step } = this;
    character.rootMotion(transform);
    step.position.fromArray(transform, 0);
    step.quaternion.fromArray(transform, 3);
    if (transform.every((float, index) => index >= 6 || float === 0)) return;
    if (!moves) {
      this.agreed = null;
      return;
    }
    character.root(transform);
    matrix.compose(position.fromArray(transform, 0), quaternion.fromArray(transform, 3), scale.fromArray(transform, 7));
    if (object.parent) matrix.premultiply(toParent.copy(object.parent.matrixWorld).invert());
    // The object keeps its own scale, whose signs a decomposition would lose.
    object.position.setFromMatrixPosition(matrix);
    matrix.scale(scale.set(1, 1, 1).divide(object.scale));
    object.quaternion.setFromRotationMatrix(matrix).normalize();
    object.updateMatrix();
    object.updateWorldMatrix(false, false);
    this.agreed?.copy(object.matrixWorld);
  }
}
