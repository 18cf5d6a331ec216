// Binding a rig to a three.js model.

import type { BindOptions, RigSource } from '../bind.js';
import { errorIn } from '../errors.js';
import { Rig } from '../rig.js';
import { init } from '../runtime.js';
import { clipsOf } from './clips.js';
import { embeddedRig } from './gltf.js';
import { Layout, type Model } from './layout.js';

/** The model's clips are converted only if a bind asks for them, which that of a cooked rig does not. */
function withClips(model: Model, options: BindOptions): BindOptions {
  let { clips } = options;
  return {
    ...options,
    get clips() {
      return (clips ??= clipsOf(model));
    },
  };
}

/** Binds a rig that is in memory to a model, whose clips it may play. `init` must have finished. */
export function bindRig(model: Model, source: RigSource, options: BindOptions = {}): Rig {
  return new Rig(source, Layout.of(model).skeleton, withClips(model, options));
}

/**
 * Fetches a rig and the files that it names, and binds it to a model, whose clips it may play.
 *
 * @param url Of an XML or `.krig` file. By default, the rig that is embedded in the glTF.
 */
export async function loadRig(model: Model, url?: string | URL | null, options: BindOptions = {}): Promise<Rig> {
  const layout = Layout.of(model);
  if (url) return Rig.load(url, layout.skeleton, withClips(model, options));
  const [embedded] = await Promise.all([embeddedRig(layout.gltf), init()]);
  if (!embedded) {
    throw errorIn('', 'the model embeds no rig', "give a rig's URL, or make a rig with `setup` or `importVrm`");
  }
  return bindRig(model, embedded.xml, { ...options, files: { ...embedded.files, ...options.files } });
}
