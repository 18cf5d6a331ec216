// Loads glTF and VRM files into three.js.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

const find = (name) => pathToFileURL(createRequire(import.meta.url).resolve(name));
const loaderUrl = find('three/examples/jsm/loaders/GLTFLoader.js');
export const loader = (name) => import(new URL(`${name}.js`, loaderUrl));
const { GLTFLoader } = await loader('GLTFLoader');
const { MeshoptDecoder } = await import(new URL('../libs/meshopt_decoder.module.js', loaderUrl));
export const THREE = await import(new URL('../../../build/three.module.js', loaderUrl));

const arrayBuffer = (bytes) => new Uint8Array(bytes).buffer;

// Buffers come from the disk and materials are left out, so that nothing needs a browser or is fetched.
function withoutBrowser(file, parser) {
  const loadEmbedded = parser.loadBuffer.bind(parser);
  parser.loadBuffer = async (index) => {
    const { uri } = parser.json.buffers[index];
    if (uri === undefined) return loadEmbedded(index);
    if (uri.startsWith('data:')) return arrayBuffer(Buffer.from(uri.split(',')[1], 'base64'));
    return arrayBuffer(readFileSync(join(dirname(file), decodeURIComponent(uri))));
  };
  parser.loadMaterial = async () => new THREE.MeshBasicMaterial();
  return { name: 'without_browser' };
}

// The loader's result, with the nodes by number and a group that holds them all.
export async function load(file, plugins = []) {
  const reader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).register((parser) => withoutBrowser(file, parser));
  plugins.forEach((Plugin) => reader.register((parser) => new Plugin(parser)));
  const gltf = await reader.parseAsync(arrayBuffer(readFileSync(file)), '');
  const nodes = await gltf.parser.getDependencies('node');
  const world = new THREE.Group();
  nodes.filter((node) => !nodes.includes(node.parent)).forEach((node) => world.add(node));
  return { ...gltf, nodes, world };
}

// A frame is a list of [node, transform], where a transform starts with a translation and a rotation. The number after
// the last node's stands for the whole model.
export async function loadVrm(file) {
  const module = (name) => import(new URL(`lib/${name}.module.js`, find(`@pixiv/${name}/package.json`)));
  const { VRMSpringBoneLoaderPlugin } = await module('three-vrm-springbone');
  const { VRMNodeConstraintLoaderPlugin } = await module('three-vrm-node-constraint');
  const { userData, nodes, world } = await load(file, [VRMSpringBoneLoaderPlugin, VRMNodeConstraintLoaderPlugin]);
  const step = (frame) => {
    for (const [node, transform] of frame) {
      const { position, quaternion } = nodes[node] ?? world;
      position.fromArray(transform, 0);
      quaternion.fromArray(transform, 3);
    }
    userData.vrmNodeConstraintManager?.update();
    userData.vrmSpringBoneManager?.update(1 / 60);
  };
  return { nodes, world, step, springs: userData.vrmSpringBoneManager };
}
