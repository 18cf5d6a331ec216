// Poses glTF files with three.js.
// In: a JSON array of {file, samples: [[clip, time], …], surfaces}. A clip is an index, negative from the end, or null
// for the rest pose. Out: for each file, {names, poses}, where a pose has each node's world position and, if
// `surfaces` is set, the centre of each deformed triangle of each node.
import { readFileSync } from 'node:fs';

import { THREE, load } from './loading.mjs';

function triangleCentres(mesh) {
  const { index, attributes } = mesh.geometry;
  const centres = [];
  for (let first = 0; first + 2 < (index ?? attributes.position).count; first += 3) {
    const sum = new THREE.Vector3();
    for (let corner = first; corner < first + 3; corner++) {
      sum.add(mesh.getVertexPosition(index ? index.getX(corner) : corner, new THREE.Vector3()));
    }
    centres.push(sum.divideScalar(3).applyMatrix4(mesh.matrixWorld).toArray());
  }
  return centres;
}

// A node's primitives: itself, or those of its descendants that are not nodes.
function primitives(object, nodes) {
  const parts = object.children.filter((child) => !nodes.has(child)).flatMap((child) => primitives(child, nodes));
  return object.isMesh ? [object, ...parts] : parts;
}

// Rotation keys stored as bytes are up to 1% off unit length, which three.js would turn into scale.
function normalizeByteKeys({ animations = [], accessors }, clips) {
  const BYTE = 5120;
  animations.forEach(({ samplers }, clip) => {
    if (!samplers.some(({ output }) => accessors[output].componentType === BYTE)) return;
    for (const { values } of clips[clip].tracks.filter((track) => track.ValueTypeName === 'quaternion')) {
      for (let at = 0; at < values.length; at += 4) {
        new THREE.Quaternion().fromArray(values, at).normalize().toArray(values, at);
      }
    }
  });
}

async function pose({ file, samples, surfaces }) {
  const { parser, animations, nodes, world } = await load(file);
  normalizeByteKeys(parser.json, animations);
  const isNode = new Set(nodes);
  const mixer = new THREE.AnimationMixer(world);

  const poses = samples.map(([clip, time]) => {
    mixer.stopAllAction();
    if (clip !== null) {
      const action = mixer.clipAction(animations.at(clip)).setLoop(THREE.LoopOnce).play();
      action.time = time;
      mixer.update(0);
    }
    world.updateMatrixWorld(true);
    return {
      positions: nodes.map((node) => node.matrixWorld.elements.slice(12, 15)),
      surfaces: surfaces ? nodes.map((node) => primitives(node, isNode).flatMap(triangleCentres)) : [],
    };
  });
  return { names: (parser.json.nodes ?? []).map(({ name }, index) => name || `node_${index}`), poses };
}

const results = [];
for (const request of JSON.parse(readFileSync(0, 'utf8'))) results.push(await pose(request));
process.stdout.write(JSON.stringify(results));
