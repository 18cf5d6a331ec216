// Long hair on a running body: the scene of the native springs benchmark, with 100 joints and 8 colliders.
import { Quaternion, Vector3 } from 'three';

const CHAINS = 20;
const LINKS = 5;
const BODY = [
  { name: 'hips', translation: [0, 1, 0], children: [1] },
  { name: 'chest', translation: [0, 0.3, 0], children: [2, 3, 4] },
  { name: 'head', translation: [0, 0.25, 0] },
  { name: 'arm.L', translation: [0.18, 0.12, 0] },
  { name: 'arm.R', translation: [-0.18, 0.12, 0] },
];
const COLLIDERS = [
  { node: 2, offset: [0, 0.1, 0], radius: 0.09 },
  { node: 3, offset: [0, 0, 0], radius: 0.06 },
  { node: 4, offset: [0, 0, 0], radius: 0.06 },
  { node: 0, offset: [0, 0, 0], radius: 0.14 },
  { node: 1, offset: [0, 0.15, 0], radius: 0.05, tail: [0, 0.27, 0] },
  { node: 1, offset: [0, -0.1, 0], radius: 0.12, tail: [0, 0.05, 0] },
  { node: 3, offset: [0, 0, 0], radius: 0.045, tail: [0.06, -0.28, 0] },
  { node: 4, offset: [0, 0, 0], radius: 0.045, tail: [-0.06, -0.28, 0] },
];

/** A glTF with VRM springs, and a rig for it with default values. */
export function hairScene() {
  const nodes = BODY.map((node) => ({ children: /** @type {number[]} */ ([]), ...structuredClone(node) }));
  const springs = [];
  const elements = [];
  for (let chain = 0; chain < CHAINS; chain++) {
    const angle = (chain / (CHAINS - 1) - 0.5) * 3.6;
    const [x, z] = [-Math.sin(angle), -Math.cos(angle)];
    const joints = [];
    for (let link = 0; link <= LINKS; link++) {
      nodes[link === 0 ? 2 : nodes.length - 1].children.push(nodes.length);
      joints.push({ node: nodes.length, hitRadius: 0.01, stiffness: 0.5, gravityPower: 0.2, dragForce: 0.4 });
      const translation = link === 0 ? [0.105 * x, 0.13, 0.105 * z] : [0.01 * x, -0.07, 0.01 * z];
      nodes.push({ name: `hair${chain}.${link}`, translation, children: [] });
    }
    springs.push({ joints, colliderGroups: [0] });
    elements.push(`<chain root="hair${chain}.0"/>`);
  }
  const colliders = COLLIDERS.map(({ node, ...shape }) => {
    const kind = shape.tail ? 'capsule' : 'sphere';
    const end = shape.tail ? `to-offset="${shape.tail.join(' ')}"` : '';
    elements.push(
      `<${kind} joint="${BODY[node].name}" offset="${shape.offset.join(' ')}" radius="${shape.radius}" ${end}/>`,
    );
    return { node, shape: { [kind]: shape } };
  });
  const gltf = {
    asset: { version: '2.0' },
    scenes: [{ nodes: [0] }],
    nodes,
    extensionsUsed: ['VRMC_springBone'],
    extensions: {
      VRMC_springBone: {
        specVersion: '1.0',
        colliders,
        colliderGroups: [{ colliders: [...colliders.keys()] }],
        springs,
      },
    },
  };
  return { gltf, xml: `<rig version="2"><dynamics>${elements.join('')}</dynamics></rig>` };
}

/**
 * The translations and rotations of the body's joints, which are the first nodes, as it bobs, sways and looks about.
 *
 * @param {number} phase From 0 to 1, in a loop.
 */
export function bodyPose(phase) {
  /** @param {number} cycles */
  const wave = (cycles) => Math.sin(2 * Math.PI * phase * cycles);
  const turns = [
    [0, 0.4 * wave(1), 0],
    [0.1 * wave(3), 0.2 * wave(5), 0],
    [0.2 * wave(2), 0.5 * wave(3), 0],
    [0.7 * wave(5), 0, 0],
    [-0.7 * wave(5), 0, 0],
  ];
  return turns.map((turn, joint) => {
    const axis = new Vector3().fromArray(turn);
    const rotation = new Quaternion().setFromAxisAngle(axis.clone().normalize(), axis.length());
    return [
      ...(joint === 0 ? [0.3 * wave(1), 1 + 0.03 * wave(10), 0.5 * wave(2)] : BODY[joint].translation),
      ...rotation,
    ];
  });
}
