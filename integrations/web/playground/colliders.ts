// Draws a character's capsules and spheres.

import type { Collider } from 'kinerig';
import { CylinderGeometry, Group, Mesh, MeshBasicMaterial, SphereGeometry, Vector3 } from 'three';

const material = new MeshBasicMaterial({
  color: '#5ee0c0',
  wireframe: true,
  transparent: true,
  opacity: 0.3,
  depthTest: false,
});
const ball = new SphereGeometry(1, 12, 8);
const tube = new CylinderGeometry(1, 1, 1, 12, 1, true);
const UP = new Vector3(0, 1, 0);

/** In the character's model space. */
export class ColliderShapes extends Group {
  show(colliders: readonly Collider[]): void {
    const capsules = colliders.filter((collider) => collider.shape === 'capsule');
    while (this.children.length < 3 * capsules.length)
      this.add(...[ball, ball, tube].map((shape) => new Mesh(shape, material)));
    this.children.forEach((child, index) => (child.visible = index < 3 * capsules.length));
    capsules.forEach(({ ends, radii }, index) => {
      const [start, end, middle] = this.children.slice(3 * index);
      start.position.fromArray(ends[0]);
      start.scale.setScalar(radii[0]);
      end.position.fromArray(ends[1]);
      end.scale.setScalar(radii[1]);
      const axis = end.position.clone().sub(start.position);
      const radius = (radii[0] + radii[1]) / 2;
      middle.position.lerpVectors(start.position, end.position, 0.5);
      middle.scale.set(radius, axis.length(), radius);
      middle.quaternion.setFromUnitVectors(UP, axis.normalize());
    });
  }
}
