// Compiling a rig for a skeleton.

import { Cooked, isCooked } from './cooked.js';
import { readDescription, type RigDescription } from './description.js';
import { checkCount, type Diagnostic, KinerigError, messageOf } from './errors.js';
import { fetchFile, fileName, readUrl, resolveUrl, urlBeside } from './fetch.js';
import { type Clip, type Conventions, type Skeleton, writeClips, writeConventions, writeSkeleton } from './host.js';
import { type FileContent, Request } from './messages.js';
import { init, runtime } from './runtime.js';

/** A rig's XML, the bytes of an XML or `.krig` file, or a cooked file that is open. */
export type RigSource = FileContent | Cooked;

export interface BindOptions {
  /** The rig's path, for messages and for the paths that it names. Default `rig.xml`. */
  name?: string;
  /** The includes, takes and motion databases that the rig names, by their paths from where `name` starts. */
  files?: Readonly<Record<string, FileContent>>;
  /** The model's own clips, which a `<clip>` finds by name. A cooked rig has its own. */
  clips?: readonly Clip[];
  conventions?: Conventions;
  /** Expressions, such as `wrist.roll`, that become further outputs named by their own text. */
  watch?: readonly string[];
  /** Keeps the rig's sources, which `Character.record` needs. */
  recordable?: boolean;
  /** Changes limits on what the rig may ask for, such as `{ operators: 500000 }`. */
  limits?: Readonly<Record<string, number>>;
}

/** A rig in the module, which no handle owns yet. */
export class BoundRig {
  constructor(
    readonly description: RigDescription,
    readonly address: number,
  ) {}
}

interface Failure {
  problems: Diagnostic[];
  /** The paths of the files that it asked for in vain. */
  missing: string[];
}

/** Each file's content, or the reason why it could not be had. */
type Files = Map<string, FileContent | Error>;

interface NamedSource {
  source: RigSource;
  name: string | undefined;
}

function attempt(
  { source, name }: NamedSource,
  skeleton: Skeleton | null,
  options: BindOptions,
  files: Files,
): BoundRig | Failure {
  if (!(source instanceof Cooked) && isCooked(source, name ?? '')) {
    const opened = new Cooked(source, name);
    try {
      return attempt({ source: opened, name }, skeleton, options, files);
    } finally {
      opened.dispose();
    }
  }
  const cooked = source instanceof Cooked ? source : undefined;
  const host = skeleton ?? cooked?.skeleton;
  if (!host) throw new TypeError('a rig that is not cooked needs a skeleton');

  const request = new Request();
  request.list([...files], ([path, content]) => {
    request.text(path).flag(!(content instanceof Error));
    request.bytes(content instanceof Error ? content.message : content);
  });
  request.list(Object.entries(options.limits ?? {}), ([limit, value]) =>
    request.text(limit).number(checkCount(limit, value)),
  );
  if (!(source instanceof Cooked)) request.text(name ?? 'rig.xml').bytes(source);
  writeSkeleton(request, host);
  writeConventions(request, options.conventions ?? (skeleton ? undefined : cooked?.conventions) ?? {});
  writeClips(request, cooked ? [] : (options.clips ?? []));
  request.texts(options.watch ?? []).flag(options.recordable);

  const module = runtime();
  const [problems, reply] = module.attempt(request, (length) => {
    module.exports.rig_bind(length, cooked?.address ?? 0);
  });
  const missing = reply.texts();
  return problems.length > 0 ? { problems, missing } : new BoundRig(readDescription(reply), reply.number());
}

export function bind(source: RigSource, skeleton: Skeleton | null, options: BindOptions): BoundRig {
  const outcome = attempt(
    { source, name: options.name },
    skeleton,
    options,
    new Map(Object.entries(options.files ?? {})),
  );
  if (outcome instanceof BoundRig) return outcome;
  throw new KinerigError(outcome.problems);
}

/** Binding cannot wait for the network, so this fetches the files that an attempt finds missing, and tries again. */
export async function fetchAndBind(
  url: string | URL,
  skeleton: Skeleton | null,
  options: BindOptions,
): Promise<BoundRig> {
  const resolved = resolveUrl(url);
  const [source] = await Promise.all([fetchFile(resolved), init()]);
  const name = fileName(resolved) || undefined;
  const files: Files = new Map(Object.entries(options.files ?? {}));
  const fetchInto = async (path: string): Promise<void> => {
    try {
      files.set(path, await readUrl(urlBeside(resolved, path)));
    } catch (error) {
      files.set(path, new Error(messageOf(error)));
    }
  };
  for (;;) {
    const outcome = attempt({ source, name }, skeleton, options, files);
    if (outcome instanceof BoundRig) return outcome;
    const wanted = new Set(outcome.missing.filter((path) => !files.has(path)));
    if (wanted.size === 0) throw new KinerigError(outcome.problems);
    await Promise.all([...wanted].map(fetchInto));
  }
}
