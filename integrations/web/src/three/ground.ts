// Meshes as a rig's ground.

import { type Intersection, Matrix3, Matrix4, type InstancedMesh, type Object3D, Raycaster, Vector3 } from 'three';

import type { Ground } from '../ground.js';

/** Objects, whose meshes are found with a `Raycaster`, or a function that answers each ray. */
export type SceneGround = Object3D | Object3D[] | Ground;

const raycaster = new Raycaster();
const world = new Matrix4();
const normalMatrix = new Matrix3();
const normal = new Vector3();

/** A ground that leaves out sprites, lines and skinned meshes, so that a whole scene can be given. */
export function groundOf(source: SceneGround | null): Ground | null {
  if (!source || typeof source === 'function') return source;
  const meshes: Object3D[] = [];
  for (const top of Array.isArray(source) ? source : [source]) {
    top.updateWorldMatrix(true, false);
    collectMeshes(top, meshes);
  }
  const hits: Intersection[] = [];
  return ({ origin, direction, length }) => {
    raycaster.ray.origin.fromArray(origin);
    raycaster.ray.direction.fromArray(direction);
    raycaster.far = length;
    hits.length = 0;
    const hit = raycaster.intersectObjects(meshes, false, hits).at(0);
    if (!hit?.face) return null;
    if (hit.instanceId === undefined) world.identity();
    else (hit.object as InstancedMesh).getMatrixAt(hit.instanceId, world);
    normal
      .copy(hit.face.normal)
      .applyNormalMatrix(normalMatrix.getNormalMatrix(world.premultiply(hit.object.matrixWorld)));
    if (normal.dot(raycaster.ray.direction) > 0) normal.negate();
    return { distance: hit.distance, normal };
  };
}

/** What hangs from a bone is carried, and is no ground. */
function collectMeshes(object: Object3D, meshes: Object3D[]): void {
  if ('isBone' in object) return;
  if ('isMesh' in object && !('isSkinnedMesh' in object)) meshes.push(object);
  for (const child of object.children) {
    child.updateWorldMatrix(false, false);
    collectMeshes(child, meshes);
  }
}
