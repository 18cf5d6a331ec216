// Rigs on three.js's objects.

export { RiggedCharacter, type RigEventMap } from './character.js';
export { clipsOf } from './clips.js';
export { RiggedCrowd } from './crowd.js';
export type { LoadedGltf } from './gltf.js';
export type { SceneGround } from './ground.js';
export type { Model } from './layout.js';
export { bindRig, loadRig } from './load.js';
export { RiggedModel } from './model.js';
