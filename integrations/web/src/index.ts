// Kinerig's runtime, for any renderer.

export type { BindOptions, RigSource } from './bind.js';
export { Character, type InputValue, type RigEvent, type SavedState } from './character.js';
export type { Collider } from './colliders.js';
export { Cooked } from './cooked.js';
export { Crowd } from './crowd.js';
export type { Body, Input, InputKind, Output } from './description.js';
export { type Diagnostic, KinerigError } from './errors.js';
export type { FrameOptions } from './frames.js';
export type { Ground, GroundHit, GroundRay } from './ground.js';
export type { Axis, Clip, Conventions, FullSkeleton, Joint, Morph, Skeleton, Track } from './host.js';
export { Instance } from './instance.js';
export { Listener, type Voice } from './listener.js';
export type { FileContent } from './messages.js';
export type { ModuleSource } from './module.js';
export { type Asset, type Palette, Rig } from './rig.js';
export { init } from './runtime.js';
export type { Rotation, Value, ValueType, Vector } from './values.js';
