// What `wasm/runtime` exports. A `bool` comes back as 0 or 1.

/** Of a handle or of floats, in the module's memory. 0 is none. */
type Address = number;
/** A function of the character at an index of a crowd. */
type OfCharacter<Rest extends unknown[], Result> = (crowd: Address, index: number, ...rest: Rest) => Result;

export interface RuntimeExports {
  cooked_open(request: number): void;
  cooked_free: (cooked: Address) => void;
  rig_bind(request: number, cooked: Address): void;
  rig_free: (rig: Address) => void;
  palette_new(request: number, rig: Address): void;
  palette_free: (palette: Address) => void;
  asset_prepare(request: number, rig: Address, input: number, set: Address): void;
  asset_free: (asset: Address) => void;
  saved_state_free: (state: Address) => void;

  listener_new(request: number, sampleRate: number, channels: number): void;
  listener_floats(listener: Address, count: number): Address;
  listener_hear(listener: Address): Address;
  listener_free: (listener: Address) => void;

  crowd_new(rig: Address, count: number): Address;
  crowd_free: (crowd: Address) => void;
  crowd_floats(crowd: Address, count: number): Address;
  crowd_add(crowd: Address): void;
  crowd_remove(crowd: Address, index: number): void;
  crowd_reload(crowd: Address, rig: Address): void;
  crowd_evaluate(crowd: Address, first: number, end: number, pose: number, steps: number, ground: boolean): number;
  crowd_warm_up(crowd: Address, seconds: number, pose: number, ground: boolean): number;
  crowd_matrices(crowd: Address, palette: Address): Address;

  character_set_input: OfCharacter<[input: number, x: number, y: number, z: number, w: number], number>;
  character_input: OfCharacter<[input: number], Address>;
  character_set_asset: OfCharacter<[input: number, asset: Address], number>;
  character_output: OfCharacter<[output: number], Address>;
  character_set_morphs: OfCharacter<[count: number], number>;
  character_set_root: OfCharacter<[teleports: boolean], void>;
  character_root: OfCharacter<[], Address>;
  character_root_motion: OfCharacter<[], Address>;
  character_local_pose: OfCharacter<[], Address>;
  character_morphs: OfCharacter<[], Address>;
  character_matrices: OfCharacter<[palette: Address], Address>;
  character_joint: OfCharacter<[joint: number, inWorld: boolean], Address>;
  character_events: OfCharacter<[], number>;
  character_states: OfCharacter<[], Address>;
  character_colliders: OfCharacter<[], number>;
  character_set_stage_weight: OfCharacter<[stage: number, weight: number], void>;
  character_stage_weight: OfCharacter<[stage: number], number>;
  character_set_lod: OfCharacter<[lod: number], void>;
  character_lod: OfCharacter<[], number>;
  character_set_asleep: OfCharacter<[isAsleep: boolean], void>;
  character_is_asleep: OfCharacter<[], number>;
  character_set_update_interval: OfCharacter<[frames: number, phase: number], void>;
  character_set_seed: OfCharacter<[seed: bigint], void>;
  character_shift_origin: OfCharacter<[x: number, y: number, z: number], void>;
  character_reset: OfCharacter<[], void>;
  character_time: OfCharacter<[], number>;
  character_non_finite_inputs: OfCharacter<[], number>;
  character_save: OfCharacter<[], Address>;
  character_save_into: OfCharacter<[state: Address], number>;
  character_roll_back: OfCharacter<[state: Address], number>;
  character_snapshot(request: number, crowd: Address, index: number): void;
  character_restore(request: number, crowd: Address, index: number): void;
  character_record(request: number, crowd: Address, index: number, bytes: number): void;
  character_recording(request: number, crowd: Address, index: number): void;
}
