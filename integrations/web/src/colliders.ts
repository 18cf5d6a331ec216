// Colliders, for a host to draw or to mirror in its own physics.

/** One collider in model space. A capsule is the hull of two balls, which for a sphere are the same. */
export type Collider =
  | { shape: 'capsule'; ends: [number[], number[]]; radii: [number, number] }
  | { shape: 'plane'; point: number[]; normal: number[] }
  | { shape: 'box'; centre: number[]; halfAxes: [number[], number[], number[]] };

/** A shape's number and four vectors. */
const WIDTH = 13;

export function readColliders(floats: readonly number[]): Collider[] {
  const colliders: Collider[] = [];
  for (let start = 0; start < floats.length; start += WIDTH) {
    const [a, b, c, d] = [1, 4, 7, 10].map((offset) => floats.slice(start + offset, start + offset + 3));
    const shape = floats[start];
    if (shape === 0) colliders.push({ shape: 'capsule', ends: [a, b], radii: [c[0], c[1]] });
    if (shape === 1) colliders.push({ shape: 'plane', point: a, normal: b });
    if (shape === 2) colliders.push({ shape: 'box', centre: a, halfAxes: [b, c, d] });
  }
  return colliders;
}
