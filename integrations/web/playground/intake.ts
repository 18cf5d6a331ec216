// Takes files that are dropped or picked, and tells models from clips.

import { KinerigError } from 'kinerig';
import { inspect } from 'kinerig/tools';

import { byId } from './dom.js';
import type { Task } from './notices.js';
import type { Bytes } from './project.js';

/** What the user has said the files are, if anything. */
export type Role = 'model' | 'clips' | null;

/** Reads the files. It is a function so that a failure to read shows as that of the task. */
export type Delivery = () => Promise<Bytes>;

const MAX_BYTES = 512 * 2 ** 20;
const MAX_FILES = 5000;
const MODEL = /\.(glb|gltf|vrm|vrma|fbx|bvh)$/i;

async function read(files: [string, File][]): Promise<Bytes> {
  const size = files.reduce((sum, [, file]) => sum + file.size, 0);
  if (size > MAX_BYTES)
    throw new Error('the files have over 512 MB, which is too much for a browser: use `kinerig setup`');
  const contents = files.map(async ([path, file]) => [path, new Uint8Array(await file.arrayBuffer())] as const);
  return Object.fromEntries(await Promise.all(contents));
}

/** Adds the file, or those in the folder, but no hidden ones. */
async function walk(entry: FileSystemEntry, files: [string, File][]): Promise<void> {
  if (entry.name.startsWith('.')) return;
  if (files.length >= MAX_FILES) throw new Error(`there are over ${MAX_FILES} files: drop only the character's`);
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => {
      (entry as FileSystemFileEntry).file(resolve, reject);
    });
    files.push([entry.fullPath.slice(1), file]);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => {
      reader.readEntries(resolve, reject);
    });
    if (batch.length === 0) return;
    for (const child of batch) await walk(child, files);
  }
}

const named = (files: Iterable<File>): [string, File][] => Array.from(files, (file) => [file.name, file]);

/** A drop's items can be had only during its event. */
function deliveryOf(transfer: DataTransfer): Delivery {
  const plain = named(transfer.files);
  const entries = Array.from(transfer.items, (item) => item.webkitGetAsEntry()).filter((entry) => entry !== null);
  return async () => {
    if (!entries.some((entry) => entry.isDirectory)) return read(plain);
    const files: [string, File][] = [];
    for (const entry of entries) await walk(entry, files);
    return read(files);
  };
}

export function connectIntake(take: (delivery: Delivery, role: Role) => void): void {
  const pickers = [
    ['pick-model', 'model-files', 'model'],
    ['pick-clips', 'clip-files', 'clips'],
  ] as const;
  for (const [button, id, role] of pickers) {
    const input = byId(id, HTMLInputElement);
    byId(button).onclick = () => {
      input.click();
    };
    input.onchange = () => {
      const files = named(input.files ?? []);
      input.value = '';
      if (files.length > 0) take(() => read(files), role);
    };
  }
  const overlay = byId('drop');
  const hasFiles = (event: DragEvent): boolean => !!event.dataTransfer?.types.includes('Files');
  addEventListener('dragover', (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    overlay.hidden = false;
  });
  addEventListener('dragleave', (event) => {
    if (!event.relatedTarget) overlay.hidden = true;
  });
  const drop = (event: DragEvent): void => {
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    overlay.hidden = true;
    const isOnClips = event.target instanceof Element && event.target.closest('#pick-clips');
    take(deliveryOf(event.dataTransfer), isOnClips ? 'clips' : null);
  };
  // Before the editor, which would paste the files.
  addEventListener('drop', drop, { capture: true });
}

export interface Sorted {
  model: string | null;
  clips: string[];
}

/** The model is the file with the most skin, and the others that have motion are clips. */
export async function sortFiles(files: Bytes, role: Role, task: Task): Promise<Sorted> {
  const all = Object.keys(files).sort();
  if (all.length === 0) throw new Error('there are no files in that folder');
  const known = all.filter((path) => MODEL.test(path));
  // With no telling name, the reader goes by the content, and says why that is no model.
  const paths = known.length > 0 ? known : all.slice(0, 5);
  task.onProgress('reading the files');
  const outcomes = await inspect(paths, files, task);
  const problems = outcomes.filter((outcome) => outcome instanceof KinerigError).flatMap((error) => error.diagnostics);
  if (problems.length > 0) throw new KinerigError(problems);
  const found = outcomes.flatMap((outcome, index) =>
    outcome instanceof KinerigError ? [] : { path: paths[index], ...outcome },
  );

  // Of equals, a character has fewer clips than an animation that was exported with its skin.
  const [fullest] = [...found].sort((a, b) => b.skinnedVertices - a.skinnedVertices || a.clips.length - b.clips.length);
  const hasMotion = found.some(({ clips }) => clips.length > 0);
  const isModel = role !== 'clips' && (fullest.skinnedVertices > 0 || !hasMotion);
  if (!isModel && !hasMotion) throw new Error(`there is no animation in \`${paths.join('`, `')}\``);
  const model = isModel ? fullest.path : null;
  return {
    model,
    clips: found.filter(({ path, clips }) => path !== model && clips.length > 0).map(({ path }) => path),
  };
}
