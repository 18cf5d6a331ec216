// A character's files: the hero's, or those that setup makes of a user's.

import type { CharacterSetup } from 'kinerig/tools';

import type { Speeds } from './steering.js';

/** By their paths. */
export type Bytes = Record<string, Uint8Array<ArrayBuffer>>;

/** What a character was made from. */
export interface Source {
  /** With the buffers and images that came with it. */
  files: Bytes;
  model: string;
}

export interface Project {
  title: string;
  /** What its downloads are called. */
  stem: string;
  /** As they were made. */
  files: Bytes;
  /** The paths of the GLB and of the rig. */
  model: string;
  rig: string;
  /** The text of each XML file, as it has been edited. */
  texts: Map<string, string>;
  speeds: Speeds | null;
  source: Source;
  setup: CharacterSetup | null;
}

export const HERO_MODEL = 'assets/character.glb';
const HERO_RIG = 'graphs/hero.xml';
const HERO_FILES = [HERO_RIG, 'graphs/demo.xml', HERO_MODEL, 'assets/moves.kmdb'];

export function originalTexts(files: Bytes): Map<string, string> {
  const texts = Object.entries(files).filter(([path]) => path.endsWith('.xml'));
  return new Map(texts.map(([path, bytes]) => [path, new TextDecoder().decode(bytes)]));
}

/** Its files with the edits. */
export function editedFiles({ files, texts }: Project): Bytes {
  return { ...files, ...Object.fromEntries([...texts].map(([path, text]) => [path, new TextEncoder().encode(text)])) };
}

export function hasEdits({ files, texts }: Project): boolean {
  return [...originalTexts(files)].some(([path, text]) => texts.get(path) !== text);
}

export async function fetchHero(): Promise<Project> {
  const read = async (path: string): Promise<[string, Uint8Array<ArrayBuffer>]> => {
    const response = await fetch(`hero/${path}`);
    if (!response.ok) throw new Error(`the server answered ${response.status} for \`${path}\``);
    return [path, new Uint8Array(await response.arrayBuffer())];
  };
  const files = Object.fromEntries(await Promise.all(HERO_FILES.map(read)));
  return {
    title: 'The hero',
    stem: 'hero',
    files,
    model: HERO_MODEL,
    rig: HERO_RIG,
    texts: originalTexts(files),
    speeds: { walk: 1.3, run: 3.7 },
    source: { files: { 'hero.glb': files[HERO_MODEL] }, model: 'hero.glb' },
    setup: null,
  };
}

export function projectOf(source: Source, setup: CharacterSetup): Project {
  const title = source.model.slice(source.model.lastIndexOf('/') + 1);
  const stem = title.replace(/\.[^.]*$/, '').replace(/[^\p{L}\p{N}_-]+/gu, '_') || 'character';
  const { files, speeds } = setup;
  return { title, stem, files, model: 'model.glb', rig: 'rig.xml', texts: originalTexts(files), speeds, source, setup };
}
