// Cooked files.

import { fetchFile, fileName, resolveUrl } from './fetch.js';
import { type Conventions, type FullSkeleton, readConventions, readSkeleton } from './host.js';
import { bytesOf, type FileContent, Request } from './messages.js';
import { Handle, init, runtime } from './runtime.js';

/** The content of a `.krig` file: a rig, or a set of clips. All rigs that are bound from it share its clips. */
export class Cooked extends Handle {
  /** The skeleton that it was cooked for. */
  readonly skeleton: FullSkeleton;
  /** Those of that skeleton. */
  readonly conventions: Required<Conventions>;

  /** @param name The file's name, for messages. */
  constructor(bytes: ArrayBuffer | ArrayBufferView, name = 'rig.krig') {
    const module = runtime();
    const reply = module.serve(new Request().text(name).bytes(bytes), (length) => {
      module.exports.cooked_open(length);
    });
    const skeleton = readSkeleton(reply);
    const conventions = readConventions(reply);
    super(reply.number(), module.exports.cooked_free);
    this.skeleton = skeleton;
    this.conventions = conventions;
  }

  static async load(url: string | URL): Promise<Cooked> {
    const resolved = resolveUrl(url);
    const [bytes] = await Promise.all([fetchFile(resolved), init()]);
    return new Cooked(bytes, fileName(resolved));
  }
}

/** Whether a file is meant as a cooked one, by its start or its name. */
export function isCooked(content: FileContent, name: string): content is ArrayBuffer | ArrayBufferView {
  if (typeof content === 'string') return false;
  return /\.krig$/i.test(name) || String.fromCharCode(...bytesOf(content).subarray(0, 8)) === 'KINECOOK';
}
