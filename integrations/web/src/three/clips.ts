// three.js's clips, as clips that a rig can play.

import { type AnimationClip, InterpolateDiscrete, type KeyframeTrack, type Object3D, PropertyBinding } from 'three';

import type { Clip, Track } from '../host.js';
import { Layout, type Model } from './layout.js';

const TARGETS = new Map<string, 'translation' | 'rotation' | 'scale'>([
  ['position', 'translation'],
  ['quaternion', 'rotation'],
  ['scale', 'scale'],
]);

/** Clips of a model's own objects, for `Rig.prepareClips`. A repeated name gets `_2`, `_3` and so on. */
export function clipsOf(model: Model, animations?: readonly AnimationClip[]): Clip[] {
  const layout = Layout.of(model);
  const converter = new TrackConverter(layout);
  const taken = new Set<string>();
  return (animations ?? layout.gltf.animations ?? []).map((clip) => {
    let name = clip.name;
    for (let number = 2; taken.has(name); number++) name = `${clip.name}_${number}`;
    taken.add(name);
    return { name, tracks: clip.tracks.flatMap((track) => converter.convert(track)) };
  });
}

function interpolationOf(track: KeyframeTrack): Track['interpolation'] {
  const { createInterpolant } = track as {
    createInterpolant?: { isInterpolantFactoryMethodGLTFCubicSpline?: boolean };
  };
  if (createInterpolant?.isInterpolantFactoryMethodGLTFCubicSpline) return 'cubic';
  return track.getInterpolation() === InterpolateDiscrete ? 'step' : 'linear';
}

class TrackConverter {
  private readonly found = new Map<string, Object3D | undefined>();
  private readonly joints = new Map<Object3D | undefined, number>();

  constructor(private readonly layout: Layout) {
    layout.objects.joints.forEach(({ object, compensator }, index) => {
      this.joints.set(object, index).set(compensator ?? object, index);
    });
  }

  /** None for a track of anything but a joint or a morph. */
  convert(track: KeyframeTrack): Track[] {
    const { nodeName, propertyName, propertyIndex } = PropertyBinding.parseTrackName(track.name);
    const object = this.find(nodeName);
    const keys = { interpolation: interpolationOf(track), times: track.times, values: track.values };
    if (propertyName === 'morphTargetInfluences') return this.morphTracks(object, propertyIndex, keys);
    const target = TARGETS.get(propertyName);
    const index = this.joints.get(object);
    if (!target || index === undefined || propertyIndex) return [];
    const joint = this.layout.objects.joints[index];
    const holder = target === 'translation' ? (joint.compensator ?? joint.object) : joint.object;
    return holder === object ? [{ target, index, ...keys }] : [];
  }

  private find(name: string): Object3D | undefined {
    if (!this.found.has(name)) this.found.set(name, PropertyBinding.findNode(this.layout.gltf.scene, name) as Object3D);
    return this.found.get(name);
  }

  /** A track has all of a mesh's weights, unless it names one. Each primitive of a node has a copy. */
  private morphTracks(object: Object3D | undefined, only: string | undefined, keys: Omit<Track, 'target'>): Track[] {
    const node = this.layout.objects.morphs.find(({ meshes }) => meshes[0] === object);
    if (!node) return [];
    const { first, count, meshes } = node;
    if (only)
      return [{ target: 'morph', index: first + (meshes[0].morphTargetDictionary?.[only] ?? Number(only)), ...keys }];
    return Array.from({ length: count }, (_, morph) => {
      const values = Float32Array.from(
        { length: keys.values.length / count },
        (_, key) => keys.values[key * count + morph],
      );
      return { target: 'morph', index: first + morph, ...keys, values };
    });
  }
}
