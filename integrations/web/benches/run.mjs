// Measures the built package: its size, its time against native code, and its springs against three-vrm's.
// `KINERIG_NATIVE` names a build of `native/`, which is otherwise made now.
import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { brotliCompressSync, gzipSync } from 'node:zlib';

import { VRMSpringBoneLoaderPlugin } from '@pixiv/three-vrm-springbone';
import { Crowd, init, Rig } from 'kinerig';
import { bindRig, RiggedModel } from 'kinerig/three';
import { cook, importVrm } from 'kinerig/tools';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';

import { cookHero, DT, inRepository, parseGltf } from '../tests/support.mjs';
import { bodyPose, hairScene } from './hair.mjs';

const FRAMES = 240;
const ROUNDS = 15;
const CROWD = 32;

/** Plays all frames, and gives the microseconds for one character's frame. @typedef {() => number | Promise<number>} Player */

/** @type {(count: number, frame: (index: number) => void) => Player} */
const timed = (count, frame) => () => {
  const start = performance.now();
  for (let index = 0; index < FRAMES; index++) frame(index);
  return (1e3 * (performance.now() - start)) / (FRAMES * count);
};

/** Times the two in turn, so that a noisy machine slows both alike. @type {(name: string, ours: Player, theirs: Player) => Promise<void>} */
async function compare(name, ours, theirs) {
  /** @type {number[][]} */
  const samples = [];
  for (let round = 0; round < ROUNDS; round++) samples.push([await ours(), await theirs()]);
  // The first rounds are the warm-up, in which the engine optimises.
  const kept = samples.slice(4).map(([a, b]) => [a, b, a / b]);
  const [a, b, ratio] = [0, 1, 2].map(
    (column) => kept.map((row) => row[column]).sort((x, y) => x - y)[kept.length >> 1],
  );
  console.log(
    `${name}: ${a.toFixed(1)} µs against ${b.toFixed(1)} µs, ${ratio.toFixed(2)}× the time, ${(1 / ratio).toFixed(1)}× the speed`,
  );
}

/** Each frame's poses, in which no two characters are at the same phase. @type {(rig: Rig, count: number) => Float32Array[]} */
function posesOf(rig, count) {
  const rest = rig.skeleton.joints.slice(0, rig.hostJoints).flatMap((joint) => Array.from(joint.rest));
  return Array.from({ length: FRAMES }, (_, frame) => {
    const poses = new Float32Array(rig.playsPoses ? 0 : count * rest.length);
    for (let start = 0, index = 0; start < poses.length; start += rest.length, index++) {
      poses.set(rest, start);
      bodyPose((frame + 13 * index) / FRAMES).forEach((local, joint) => poses.set(local, start + 10 * joint));
    }
    return poses;
  });
}

/** Copies the poses in and out too, as a host must. @type {(cooked: Uint8Array, count: number) => Player} */
function inWasm(cooked, count) {
  const crowd = new Crowd(new Rig(cooked), count);
  const poses = posesOf(crowd.rig, count);
  const result = crowd.characters[0].localPose();
  if (crowd.rig.hasInput('velocity'))
    crowd.characters.forEach((own, index) => own.setInput('velocity', [0.125 * (index % 8), 0, 1.25]));
  return timed(count, (frame) => {
    crowd.evaluate(DT, poses[frame].length > 0 ? poses[frame] : null);
    for (const character of crowd.characters) character.localPose(result);
  });
}

function buildNative() {
  const host = execFileSync('rustc', ['--print', 'host-tuple'], { encoding: 'utf8' }).trim();
  execFileSync('cargo', ['build', '--locked', '--profile=native', '--package=kinerig-web-native', `--target=${host}`], {
    stdio: 'inherit',
  });
  return join(process.env.CARGO_TARGET_DIR ?? 'target', host, 'native/kinerig-web-native');
}

/** @type {(name: string, cooked: Uint8Array, count: number) => Promise<void>} */
async function againstNative(name, cooked, count) {
  const folder = mkdtempSync(join(tmpdir(), 'kinerig-'));
  const [rig, poses] = [join(folder, 'rig.krig'), join(folder, 'poses')];
  writeFileSync(rig, cooked);
  writeFileSync(poses, Buffer.concat(posesOf(new Rig(cooked), count).map((frame) => new Uint8Array(frame.buffer))));
  const child = spawn(native, [rig, String(count), String(FRAMES), poses], { stdio: ['pipe', 'pipe', 'inherit'] });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  await compare(`${name}, ${count} against native`, inWasm(cooked, count), async () => {
    child.stdin.write('\n');
    return (1e3 * Number((await answers.next()).value)) / (FRAMES * count);
  });
  child.stdin.end();
  rmSync(folder, { recursive: true });
}

/** Poses the body of the hair's model, and updates it. @type {(scene: import('three').Object3D, update: () => void) => Player} */
function onObjects(scene, update) {
  const body = ['hips', 'chest', 'head', 'armL', 'armR'].map((name) => scene.getObjectByName(name) ?? scene);
  const frames = Array.from({ length: FRAMES }, (_, frame) => bodyPose(frame / FRAMES));
  return timed(1, (frame) => {
    frames[frame].forEach((local, joint) => {
      body[joint].position.fromArray(local);
      body[joint].quaternion.fromArray(local, 3);
    });
    update();
  });
}

process.chdir(inRepository('integrations/web'));
const native = process.env.KINERIG_NATIVE ?? buildNative();
await init();

const bytes = readFileSync('dist/runtime.wasm');
const [whole, gzip, brotli] = [bytes, gzipSync(bytes, { level: 9 }), brotliCompressSync(bytes)].map(({ length }) =>
  Math.round(length / 1e3),
);
console.log(`runtime.wasm: ${whole} KB, ${gzip} KB with gzip, ${brotli} KB with Brotli`);

const { gltf, xml } = hairScene();
const model = { 'hair.gltf': JSON.stringify(gltf) };
const rigs = { default: xml, imported: (await importVrm('hair.gltf', model)).xml };
const vrm = await parseGltf(
  gltf,
  new GLTFLoader().register((parser) => new VRMSpringBoneLoaderPlugin(parser)),
);
const threeVrm = onObjects(vrm.scene, () => vrm.userData.vrmSpringBoneManager.update(DT));
for (const [kind, text] of Object.entries(rigs)) {
  const { bytes: cooked } = await cook('rig.xml', 'hair.gltf', { ...model, 'rig.xml': text });
  for (const count of [1, CROWD]) {
    await compare(`${kind} springs, ${count} against three-vrm`, inWasm(cooked, count), threeVrm);
    await againstNative(`${kind} springs`, cooked, count);
  }
  const loaded = await parseGltf(gltf);
  const rigged = new RiggedModel(loaded, bindRig(loaded, text));
  await compare(
    `${kind} springs on three.js's objects against three-vrm`,
    onObjects(loaded.scene, () => rigged.update(DT)),
    threeVrm,
  );
}
const hero = await cookHero();
for (const count of [1, CROWD]) await againstNative('the hero', hero, count);
