// Files and models for the tests and the benchmarks.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { cook } from 'kinerig/tools';
import { MeshBasicMaterial } from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

export const DT = 1 / 60;

/** @param {string} path From the top of the repository. */
export const inRepository = (path) => join(import.meta.dirname, '../../..', path);

/** Why a test of real files is skipped, if it is. */
export const lacksData = !process.env.KINERIG_TEST_DATA && 'KINERIG_TEST_DATA is not set';

/** @param {string} path */
export const inData = (path) => join(process.env.KINERIG_TEST_DATA ?? '', path);

/** @param {string[]} paths From the top of the repository. */
export const filesOf = (...paths) => Object.fromEntries(paths.map((path) => [path, readFileSync(inRepository(path))]));

export async function cookHero() {
  const files = filesOf('graphs/hero.xml', 'graphs/demo.xml', 'assets/character.glb', 'assets/moves.kmdb');
  return (await cook('graphs/hero.xml', 'assets/character.glb', files)).bytes;
}

/**
 * Materials are left out, since their images need a browser.
 *
 * @param {Uint8Array | object} content A file, or a glTF's JSON.
 */
export function parseGltf(content, loader = new GLTFLoader()) {
  loader.register(() => ({ name: 'plain', loadMaterial: async () => new MeshBasicMaterial() }));
  return loader.parseAsync(
    content instanceof Uint8Array ? new Uint8Array(content).buffer : JSON.stringify(content),
    '',
  );
}

export const heroModel = () => parseGltf(readFileSync(inRepository('assets/character.glb')));

/** @type {(found: ArrayLike<number>, expected: ArrayLike<number>, tolerance?: number) => void} */
export function assertClose(found, expected, tolerance = 1e-5) {
  assert.equal(found.length, expected.length);
  for (let index = 0; index < found.length; index++) {
    assert.ok(
      Math.abs(found[index] - expected[index]) <= tolerance,
      `at ${index}: ${found[index]} for ${expected[index]}`,
    );
  }
}
