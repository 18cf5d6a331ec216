// A model's objects as a skeleton.

import { Matrix4, type Mesh, type Object3D, Quaternion, Vector3 } from 'three';

import type { Joint, Morph, Skeleton } from '../host.js';
import { bodyParts, type GltfJson, type GltfNode, jsonOf, type LoadedGltf, morphNames } from './gltf.js';

/** What `GLTFLoader` gives, or any object with joints below it, as `FBXLoader` gives. */
export type Model = LoadedGltf | Object3D;

export type MorphMesh = Mesh & { morphTargetInfluences: number[] };

/** The objects that stand for a joint. */
export interface JointObjects {
  object: Object3D;
  /** The node above it that holds its translation and undoes its parent's scale, if the file has one. */
  compensator?: Object3D;
}

/** The objects of a model or of a clone, in the skeleton's order. */
export interface ModelObjects {
  joints: JointObjects[];
  /** For each node with morphs, the meshes of its primitives. */
  morphs: { meshes: MorphMesh[]; first: number; count: number }[];
}

interface UserData {
  /** The name in the file, as `GLTFLoader` keeps it. */
  name?: unknown;
  /** The same from `FBXLoader`. */
  originalName?: unknown;
  kinerig?: { compensator?: boolean; added?: boolean };
}

export const userDataOf = (object: Object3D): UserData => object.userData;

const hasMorphs = (object: Object3D): object is MorphMesh => !!(object as Partial<Mesh>).morphTargetInfluences?.length;

function nameInFile(object: Object3D): string | undefined {
  const { name, originalName } = userDataOf(object);
  return [name, originalName].find((text) => typeof text === 'string');
}

/** `FBXLoader` gives a joint a further bone below it for each further skin. */
const isSkinCopy = (object: Object3D): boolean =>
  'isBone' in object && 'originalName' in object.userData && nameInFile(object) === nameInFile(object.parent ?? object);

const layouts = new WeakMap<Object3D, Layout>();

/** A model's skeleton, and where its joints and morphs are. It is found once for each model. */
export class Layout {
  readonly skeleton: Skeleton;
  readonly objects: ModelObjects = { joints: [], morphs: [] };
  private readonly joints: Joint[] = [];
  private readonly morphs: Morph[] = [];
  private readonly json: GltfJson;
  private readonly parts: Map<number | undefined, string>;

  static of(model: Model): Layout {
    const gltf: LoadedGltf = 'isObject3D' in model ? { scene: model, animations: model.animations } : model;
    if (!(gltf.scene as Object3D | undefined)) throw new TypeError('a loaded glTF or an Object3D is expected here');
    const known = layouts.get(gltf.scene);
    if (known && known.gltf.parser === gltf.parser) return known;
    const layout = new Layout(gltf);
    layouts.set(gltf.scene, layout);
    return layout;
  }

  private constructor(readonly gltf: LoadedGltf) {
    this.json = jsonOf(gltf);
    this.parts = bodyParts(this.json);
    const members = this.findMembers();
    this.addMorphs([gltf.scene].filter(hasMorphs), gltf.scene.name);
    const childrenOf = (object: Object3D, parent: number): [Object3D, number][] =>
      object.children
        .filter((child) => members.has(child))
        .map((child): [Object3D, number] => [child, parent])
        .reverse();
    const pending = childrenOf(gltf.scene, -1);
    for (let next = pending.pop(); next; next = pending.pop()) {
      const [top, parent] = next;
      const isCompensator = userDataOf(top).kinerig?.compensator && top.children.length === 1 && parent >= 0;
      const objects = isCompensator ? { object: top.children[0], compensator: top } : { object: top };
      const name = this.addJoint(objects, parent);
      const primitives = objects.object.children.filter((child) => !members.has(child));
      this.addMorphs([objects.object, ...primitives].filter(hasMorphs), name, this.nodeOf(objects.object));
      pending.push(...childrenOf(objects.object, this.joints.length - 1));
    }
    this.skeleton = { joints: this.joints, morphs: this.morphs };
  }

  private indexOf(object: Object3D): number | undefined {
    return this.gltf.parser?.associations.get(object)?.nodes;
  }

  private nodeOf(object: Object3D): GltfNode | undefined {
    return this.json.nodes?.[this.indexOf(object) ?? -1];
  }

  /** The objects that are joints: a glTF's nodes, and not the primitives, props and helpers among them. */
  private findMembers(): Set<Object3D> {
    const { scene, parser } = this.gltf;
    const isJoint = (object: Object3D): boolean => {
      if (parser) return this.indexOf(object) !== undefined;
      const isPrimitive = 'isMesh' in object && object.parent !== scene && nameInFile(object) === undefined;
      return !isPrimitive && !isSkinCopy(object) && !userDataOf(object).kinerig?.added;
    };
    const members = new Set<Object3D>();
    scene.traverse((object) => {
      if (!isJoint(object)) return;
      for (let above: Object3D | null = object; above && above !== scene && !members.has(above); above = above.parent) {
        members.add(above);
      }
    });
    return members;
  }

  /** Gives its name, which is the file's own: three.js takes the dots and spaces out of `name`. */
  private addJoint(objects: JointObjects, parent: number): string {
    const { object, compensator } = objects;
    const index = this.indexOf(object);
    const name = nameInFile(object) ?? (index === undefined ? object.name : `node_${index}`);
    const rest = this.restOf(object);
    if (compensator) rest.splice(0, 3, ...this.restOf(compensator).slice(0, 3));
    this.joints.push({ name, parent, rest, compensated: !!compensator, part: this.parts.get(index) });
    this.objects.joints.push(objects);
    return name;
  }

  /** The file's transform, since a clip may have moved the object already. */
  private restOf(object: Object3D): number[] {
    const node = this.nodeOf(object);
    if (!node) return [...object.position, ...object.quaternion, ...object.scale];
    const position = new Vector3().fromArray(node.translation ?? [0, 0, 0]);
    const quaternion = new Quaternion().fromArray(node.rotation ?? [0, 0, 0, 1]);
    const scale = new Vector3().fromArray(node.scale ?? [1, 1, 1]);
    if (node.matrix) new Matrix4().fromArray(node.matrix).decompose(position, quaternion, scale);
    if (Math.abs(quaternion.lengthSq() - 1) > 1e-6) quaternion.normalize();
    return [...position, ...quaternion, ...scale];
  }

  private addMorphs(meshes: MorphMesh[], owner: string, node?: GltfNode): void {
    if (meshes.length === 0) return;
    const fullest = meshes.reduce((a, b) => (b.morphTargetInfluences.length > a.morphTargetInfluences.length ? b : a));
    const known = new Map(Object.entries(fullest.morphTargetDictionary ?? {}).map(([name, index]) => [index, name]));
    const inFile = morphNames(this.json, node);
    const count = fullest.morphTargetInfluences.length;
    this.objects.morphs.push({
      meshes: [fullest, ...meshes.filter((mesh) => mesh !== fullest)],
      first: this.morphs.length,
      count,
    });
    fullest.morphTargetInfluences.forEach((rest, index) => {
      // Where three.js finds no name, it gives the number.
      const name = known.get(index) === String(index) ? inFile[index] : (known.get(index) ?? inFile[index]);
      this.morphs.push({ name: typeof name === 'string' && name ? name : `${owner}_${index}`, rest });
    });
  }

  /** The same objects in `root`, which is the model's scene or a clone of it. */
  objectsIn(root: Object3D): ModelObjects {
    if (root === this.gltf.scene) return this.objects;
    const twins = new Map<Object3D, Object3D>([[this.gltf.scene, root]]);
    // A map's iteration reaches what is added to it meanwhile.
    for (const [original, twin] of twins) {
      original.children.forEach((child, index) => {
        const other = twin.children.at(index);
        if (other?.name === child.name) twins.set(child, other);
      });
    }
    const twinOf = <Kind extends Object3D>(object: Kind): Kind => {
      const twin = twins.get(object);
      if (twin) return twin as Kind;
      throw new TypeError(`the object is no clone of the model: it lacks \`${object.name}\``);
    };
    return {
      joints: this.objects.joints.map(({ object, compensator }) => ({
        object: twinOf(object),
        compensator: compensator && twinOf(compensator),
      })),
      morphs: this.objects.morphs.map((node) => ({ ...node, meshes: node.meshes.map(twinOf) })),
    };
  }
}
