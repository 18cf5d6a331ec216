// Endless low hills, with a level place in the middle.

import type { GroundHit, GroundRay } from 'kinerig';
import { Color, Mesh, MeshStandardMaterial, PlaneGeometry, Vector2, Vector3 } from 'three';

/** In metres, for a character of a human's size. */
const WIDTH = 64;
const CELLS = 160;
/** The mesh follows the character in steps of whole cells, so that its surface never changes. */
const STEP = (WIDTH / CELLS) * 10;

export class Terrain {
  /** The middle of the pool of light, in its own metres. */
  private readonly spot = new Vector2();
  readonly mesh = new Mesh(
    new PlaneGeometry(WIDTH, WIDTH, CELLS, CELLS).rotateX(-Math.PI / 2),
    gridMaterial(this.spot),
  );
  /** The world's units in one of its metres. */
  private size = 1;
  private amplitude = 1;
  private centre = [NaN, NaN];
  private readonly normal = new Vector3();

  constructor() {
    this.mesh.receiveShadow = true;
    this.mesh.frustumCulled = false;
  }

  reshape(size: number, hasHills: boolean): void {
    this.size = size;
    this.amplitude = Number(hasHills);
    this.centre = [NaN, NaN];
    this.mesh.scale.setScalar(size);
  }

  /** The ground's height at a place of the world. */
  heightAt(x: number, z: number): number {
    return this.size * this.height(x / this.size, z / this.size);
  }

  private height(x: number, z: number): number {
    const away = Math.min(Math.max((Math.hypot(x, z) - 1.5) / 5, 0), 1);
    const hills = 0.55 * Math.sin(0.36 * x + 0.9) * Math.cos(0.31 * z - 0.4) + 0.14 * Math.sin(0.75 * z + 0.55 * x);
    return this.amplitude * away * away * (3 - 2 * away) * hills;
  }

  private normalAt(x: number, z: number): Vector3 {
    const step = 0.05;
    const alongX = this.height(x - step, z) - this.height(x + step, z);
    const alongZ = this.height(x, z - step) - this.height(x, z + step);
    return this.normal.set(alongX, 2 * step, alongZ).normalize();
  }

  /** Characters here stay upright, so their rays go straight down. */
  readonly cast = ({ origin: [x, y, z], length }: GroundRay): GroundHit | null => {
    const distance = y - this.heightAt(x, z);
    return distance >= 0 && distance <= length
      ? { distance, normal: this.normalAt(x / this.size, z / this.size) }
      : null;
  };

  /** Keeps the mesh around a point of the world. */
  follow(point: Vector3): void {
    this.spot.set(point.x, point.z).divideScalar(this.size);
    const centre = [point.x, point.z].map((along) => Math.round(along / this.size / STEP) * STEP);
    if (centre[0] === this.centre[0] && centre[1] === this.centre[1]) return;
    this.centre = centre;
    this.mesh.position.set(centre[0] * this.size, 0, centre[1] * this.size);
    const { position, normal, uv } = this.mesh.geometry.attributes;
    for (let vertex = 0; vertex < position.count; vertex++) {
      const x = centre[0] + position.getX(vertex);
      const z = centre[1] + position.getZ(vertex);
      const up = this.normalAt(x, z);
      position.setY(vertex, this.height(x, z));
      normal.setXYZ(vertex, up.x, up.y, up.z);
      uv.setXY(vertex, x, z);
    }
    position.needsUpdate = normal.needsUpdate = uv.needsUpdate = true;
  }
}

/** Draws a line at each metre of `uv`, against which a sliding foot would show, and lightens the ground round `spot`. */
function gridMaterial(spot: Vector2): MeshStandardMaterial {
  const material = new MeshStandardMaterial({ color: new Color('#434a66'), roughness: 0.95 });
  material.defines = { ...material.defines, USE_UV: '' };
  material.onBeforeCompile = (shader) => {
    shader.uniforms.spot = { value: spot };
    shader.fragmentShader = `uniform vec2 spot;\n${shader.fragmentShader}`.replace(
      '#include <color_fragment>',
      `vec2 pixel = fwidth(vUv);
      vec2 toLine = abs(fract(vUv - 0.5) - 0.5) / pixel;
      float line = (1.0 - min(min(toLine.x, toLine.y) * 0.8, 1.0)) * (1.0 - smoothstep(0.02, 0.25, max(pixel.x, pixel.y)));
      float pool = exp(-0.22 * dot(vUv - spot, vUv - spot));
      diffuseColor.rgb *= (1.0 + 0.7 * line) * (0.75 + pool * vec3(1.9, 1.6, 1.25));`,
    );
  };
  return material;
}
