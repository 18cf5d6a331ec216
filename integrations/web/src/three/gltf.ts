// What a glTF file says that three.js's objects do not.

import type { AnimationClip, Object3D } from 'three';

import type { FileContent } from '../messages.js';

/** What `GLTFLoader` gives, as far as it is used. */
export interface LoadedGltf {
  scene: Object3D;
  animations?: readonly AnimationClip[];
  parser?: {
    json: unknown;
    associations: { get(object: Object3D): { nodes?: number } | undefined };
    getDependency(type: string, index: number): Promise<unknown>;
  };
}

export interface GltfNode {
  name?: string;
  matrix?: number[];
  translation?: number[];
  rotation?: number[];
  scale?: number[];
  mesh?: number;
}

interface MorphNames {
  extras?: { targetNames?: unknown };
}

export interface GltfJson {
  nodes?: GltfNode[];
  meshes?: (MorphNames & { primitives?: MorphNames[] })[];
  extras?: { kinerig?: { rig?: string; files?: Record<string, number> } };
  extensions?: {
    VRMC_vrm?: { humanoid?: { humanBones?: Record<string, { node?: number } | null> } };
    VRM?: { humanoid?: { humanBones?: { bone?: string; node?: number }[] } };
  };
}

export const jsonOf = (gltf: LoadedGltf): GltfJson => gltf.parser?.json ?? {};

/** The part of the body that a VRM says each node is. */
export function bodyParts({ extensions }: GltfJson): Map<number | undefined, string> {
  const current = Object.entries(extensions?.VRMC_vrm?.humanoid?.humanBones ?? {});
  // Version 1.0 renamed the joints of the thumb.
  const renamed = (name = ''): string =>
    name.replace('ThumbProximal', 'ThumbMetacarpal').replace('ThumbIntermediate', 'ThumbProximal');
  const bones = extensions?.VRMC_vrm
    ? current.map(([name, bone]) => ({ name, node: bone?.node }))
    : (extensions?.VRM?.humanoid?.humanBones ?? []).map(({ bone, node }) => ({ name: renamed(bone), node }));
  const present = bones.filter(({ node }) => node !== undefined && node >= 0);
  const hasUpperChest = present.some(({ name }) => name === 'upperChest');
  const parts = new Map<number | undefined, string>();
  for (const { name, node } of present) {
    const part = name === 'upperChest' ? 'chest' : name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    if (PART.test(part) && !(name === 'chest' && hasUpperChest)) parts.set(node, part);
  }
  return parts;
}

const LIMB = 'eye|shoulder|hand|foot|toes|(upper|lower)-(arm|leg)';
const FINGER = 'thumb-(metacarpal|proximal|distal)|(index|middle|ring|little)-(proximal|intermediate|distal)';
const PART = new RegExp(`^(hips|spine|chest|neck|head|jaw|(left|right)-(${LIMB}|${FINGER}))$`);

/** The names that the file gives the morphs of a node's mesh. */
export function morphNames(json: GltfJson, node: GltfNode | undefined): unknown[] {
  const mesh = json.meshes?.[node?.mesh ?? -1];
  const lists = [mesh, ...(mesh?.primitives ?? [])].map((holder) => holder?.extras?.targetNames);
  return lists.find((names): names is unknown[] => Array.isArray(names)) ?? [];
}

/** The rig that is stored in the file, with the files that it names. */
export async function embeddedRig(
  gltf: LoadedGltf,
): Promise<{ xml: string; files: Record<string, FileContent> } | null> {
  const stored = jsonOf(gltf).extras?.kinerig;
  if (typeof stored?.rig !== 'string') return null;
  const read = async ([path, view]: [string, number]): Promise<[string, ArrayBuffer]> => [
    path,
    (await gltf.parser?.getDependency('bufferView', view)) as ArrayBuffer,
  ];
  return {
    xml: stored.rig,
    files: Object.fromEntries(await Promise.all(Object.entries(stored.files ?? {}).map(read))),
  };
}
