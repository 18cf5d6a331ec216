// Offline work on models, with a larger module that is loaded when it is first needed. In a browser each call runs in
// a worker of its own, and in Node on the calling thread.

import { type Diagnostic, errorIn, KinerigError } from './errors.js';
import { type Job, type JobMessage, runJob, type Tool } from './job.js';
import { type FileContent, Reply, Request } from './messages.js';

/** The files that a tool may read, by their paths: models, clips, rigs, and the buffers and images that they name. */
export type Files = Readonly<Record<string, FileContent>>;

export interface ToolOptions {
  /** Stops the work. The call then throws the signal's reason. */
  signal?: AbortSignal;
  /** Gets the name of each phase as it starts. */
  onProgress?: (phase: string) => void;
}

export interface SetupOptions extends ToolOptions {
  /** The paths of files in which someone stands, walks, runs and turns. Without any, the rig takes the host's pose. */
  clips?: readonly string[];
  /** Metres in one unit of the model's lengths. By default, what its file says. */
  modelUnit?: number;
  /** The same for the clips. */
  clipUnit?: number;
}

export interface CharacterSetup {
  /** `model.glb`, `rig.xml` and the files that it names, and `report.html`. */
  files: Record<string, Uint8Array<ArrayBuffer>>;
  /** What the rig does. */
  found: string[];
  /** What was guessed, and may be wrong. */
  assumed: string[];
  /** What the rig lacks, and why. */
  leftOut: string[];
  audit: { summary: string; findings: string[] };
  /** With clips, the lengths of the input `velocity` at which it was tried. */
  speeds: { walk: number; run: number } | null;
  warnings: Diagnostic[];
}

/** What a model or clip file holds. */
export interface ModelSummary {
  joints: number;
  skinnedVertices: number;
  clips: string[];
}

/** Makes a whole character of a skinned glTF, VRM or FBX, as `kinerig setup` does. */
export async function setup(model: string, files: Files, options: SetupOptions = {}): Promise<CharacterSetup> {
  const request = withFiles(files)
    .text(model)
    .texts(options.clips ?? []);
  const reply = await run('setup', request.float(options.modelUnit ?? 0).float(options.clipUnit ?? 0), options);
  const written = Object.fromEntries(reply.list(() => [reply.text(), reply.bytes()] as const));
  const notes = { found: reply.texts(), assumed: reply.texts(), leftOut: reply.texts() };
  const audit = { summary: reply.text(), findings: reply.texts() };
  const speeds = reply.floats();
  return {
    files: written,
    ...notes,
    audit,
    speeds: speeds.length > 0 ? { walk: speeds[0], run: speeds[1] } : null,
    warnings: reply.diagnostics(),
  };
}

/** The content of a `.krig` file, as `kinerig cook` makes it. */
export async function cook(
  rig: string,
  model: string,
  files: Files,
  options: ToolOptions & Pick<SetupOptions, 'modelUnit'> = {},
): Promise<{ bytes: Uint8Array<ArrayBuffer>; warnings: Diagnostic[] }> {
  const reply = await run(
    'cook',
    withFiles(files)
      .text(rig)
      .text(model)
      .float(options.modelUnit ?? 0),
    options,
  );
  return { bytes: reply.bytes(), warnings: reply.diagnostics() };
}

/** The rig that does what a VRM's spring bones and node constraints do. */
export async function importVrm(
  model: string,
  files: Files,
  options: ToolOptions = {},
): Promise<{ xml: string; warnings: Diagnostic[] }> {
  const reply = await run('import_vrm', withFiles(files).text(model), options);
  return { xml: reply.text(), warnings: reply.diagnostics() };
}

/** For each of some model or clip files, what it holds or why it cannot be read. */
export async function inspect(
  paths: readonly string[],
  files: Files,
  options: ToolOptions = {},
): Promise<(ModelSummary | KinerigError)[]> {
  const reply = await run('inspect', withFiles(files).texts(paths), options);
  return paths.map(() => {
    const problems = reply.diagnostics();
    if (problems.length > 0) return new KinerigError(problems);
    return { joints: reply.number(), skinnedVertices: reply.number(), clips: reply.texts() };
  });
}

function withFiles(files: Files): Request {
  const request = new Request();
  return request.list(Object.entries(files), ([path, content]) => request.text(path).bytes(content));
}

async function run(tool: Tool, request: Request, { signal, onProgress }: ToolOptions): Promise<Reply> {
  signal?.throwIfAborted();
  const job = { tool, request: request.toBuffer(), module: new URL('./tools.wasm', import.meta.url).href };
  const onPhase = (phase: string): void => onProgress?.(phase);
  return new Reply(await (typeof Worker === 'undefined' ? runJob(job, onPhase) : runInWorker(job, onPhase, signal)));
}

function runInWorker(job: Job, onPhase: (phase: string) => void, signal?: AbortSignal): Promise<ArrayBuffer> {
  const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
  const done = new AbortController();
  const outcome = new Promise<ArrayBuffer>((resolve, reject) => {
    const abort = (): void => {
      reject(signal?.reason as Error);
    };
    signal?.addEventListener('abort', abort, { signal: done.signal });
    worker.onerror = () => {
      reject(errorIn('', "the tools' worker could not be loaded, or has stopped"));
    };
    worker.onmessage = ({ data }: MessageEvent<JobMessage>) => {
      if ('phase' in data) onPhase(data.phase);
      else if ('reply' in data) resolve(data.reply);
      else reject(new KinerigError(data.problems));
    };
    worker.postMessage(job, [job.request]);
  });
  return outcome.finally(() => {
    done.abort();
    worker.terminate();
  });
}
