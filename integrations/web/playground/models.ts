// Models as three.js draws them.

import { LoadingManager, Material, type Mesh, type Object3D, Texture } from 'three';
import { MeshoptDecoder } from 'three/addons/libs/meshopt_decoder.module.js';
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { type GLTF, GLTFLoader, type GLTFLoaderPlugin, type GLTFParser } from 'three/addons/loaders/GLTFLoader.js';

/** An image that fails to decode leaves its material plain. */
const NO_IMAGE = 'data:,';

const draco = new DRACOLoader().setDecoderPath('draco/');

/** A GLB has all its files but those that were missing, and those are not asked of any server. */
export async function parseModel(glb: Uint8Array): Promise<GLTF> {
  const manager = new LoadingManager().setURLModifier((url) => (/^(blob|data):/.test(url) ? url : NO_IMAGE));
  const loader = new GLTFLoader(manager).setDRACOLoader(draco).setMeshoptDecoder(MeshoptDecoder);
  loader.register(withoutKtx2);
  const gltf = await loader.parseAsync(glb.slice().buffer, '');
  gltf.scene.traverse((object) => {
    object.castShadow = object.receiveShadow = true;
    // A skinned mesh's bounds are those of one pose.
    object.frustumCulled = false;
    if ('isLight' in object) object.visible = false;
  });
  return gltf;
}

/** KTX2's decoder needs `eval`, which the page forbids, so such textures are left out and not refused. */
function withoutKtx2(parser: GLTFParser): GLTFLoaderPlugin {
  const json = parser.json as { extensionsRequired?: string[]; textures: { source?: number }[] };
  json.extensionsRequired = json.extensionsRequired?.filter((name) => name !== 'KHR_texture_basisu');
  // The loader takes null for no texture, though its types do not say so.
  const none = Promise.resolve(null as unknown as Texture);
  return { name: 'without_ktx2', loadTexture: (index) => (json.textures[index].source === undefined ? none : null) };
}

/** Frees what an object and those below it hold on the GPU. */
export function disposeOf(top: Object3D): void {
  top.removeFromParent();
  top.traverse((object) => {
    const { geometry, material } = object as Partial<Mesh>;
    geometry?.dispose();
    for (const own of [material].flat()) {
      if (!(own instanceof Material)) continue;
      for (const value of Object.values(own)) if (value instanceof Texture) value.dispose();
      own.dispose();
    }
  });
}
