// Poses FBX and BVH files with three.js.
// In: a JSON array of {file, take, times}. Out: for each file, {poses}, where a pose has `joints`: each node's world
// position by its name as three.js spells it, in metres for FBX and in the file's unit for BVH.
import { readFileSync } from 'node:fs';

import { THREE, loader } from './loading.mjs';

const { FBXLoader } = await loader('FBXLoader');
const { BVHLoader } = await loader('BVHLoader');

// Images need a browser, and do not move joints.
THREE.TextureLoader.prototype.load = () => new THREE.Texture();
globalThis.window = { URL: { createObjectURL: () => '' } };

function load(file, take) {
  const bytes = readFileSync(file);
  if (file.endsWith('.bvh')) {
    const { skeleton, clip } = new BVHLoader().parse(bytes.toString());
    // Tracks find their bones by name, in which a dot would be a separator.
    for (const track of clip.tracks) track.name = track.name.replace(/\.(?=.*\.)/g, '');
    for (const bone of skeleton.bones) bone.name = bone.name.replaceAll('.', '');
    return { root: new THREE.Group().add(skeleton.bones[0]), clip, unit: 1 };
  }
  const root = new FBXLoader().parse(new Uint8Array(bytes).buffer, '');
  return { root, clip: root.animations.find(({ name }) => name === take), unit: root.userData.unitScaleFactor / 100 };
}

function pose({ file, take, times }) {
  const { root, clip, unit } = load(file, take);
  const mixer = new THREE.AnimationMixer(root);
  const action = mixer.clipAction(clip).setLoop(THREE.LoopOnce).play();
  const poses = times.map((time) => {
    action.time = time;
    mixer.update(0);
    root.updateMatrixWorld(true);
    const joints = {};
    root.traverse((node) => (joints[node.name] ??= node.matrixWorld.elements.slice(12, 15).map((x) => x * unit)));
    return { joints };
  });
  return { poses };
}

process.stdout.write(JSON.stringify(JSON.parse(readFileSync(0, 'utf8')).map(pose)));
