// Reading a URL, in a browser or in Node.

import { errorIn, messageOf } from './errors.js';

interface NodeModules {
  'node:fs/promises': { readFile(url: URL): Promise<Uint8Array<ArrayBuffer>> };
  'node:url': { pathToFileURL(path: string): URL };
}

// Not an import, which bundlers would try to resolve.
const { process } = globalThis as {
  process?: { getBuiltinModule?<Name extends keyof NodeModules>(name: Name): NodeModules[Name] };
};

/** A string is relative to the page. In Node it is a path, unless it has a scheme. */
export function resolveUrl(url: string | URL): URL {
  if (url instanceof URL) return url;
  if (typeof document !== 'undefined') return new URL(url, document.baseURI);
  if (typeof location !== 'undefined') return new URL(url, location.href);
  const hasScheme = /^[a-z][a-z\d+.-]+:/i.test(url);
  return hasScheme || !process?.getBuiltinModule
    ? new URL(url)
    : process.getBuiltinModule('node:url').pathToFileURL(url);
}

/** Throws the bare cause, for the caller to give it a place. */
export async function readUrl(url: URL): Promise<Uint8Array<ArrayBuffer>> {
  if (url.protocol === 'file:' && process?.getBuiltinModule) {
    return process.getBuiltinModule('node:fs/promises').readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status} ${response.statusText}`.trim());
  return new Uint8Array(await response.arrayBuffer());
}

export async function fetchFile(url: URL): Promise<Uint8Array<ArrayBuffer>> {
  try {
    return await readUrl(url);
  } catch (error) {
    throw errorIn(url.href, `cannot read the file: ${messageOf(error)}`);
  }
}

/** The last part of a URL's path. */
export function fileName(url: URL): string {
  const name = url.protocol === 'data:' ? '' : url.pathname.slice(url.pathname.lastIndexOf('/') + 1);
  try {
    return decodeURIComponent(name).replace(/[/\\]/g, '_');
  } catch {
    return name;
  }
}

/** The URL of a path that a file names. It is always on that file's own server. */
export function urlBeside(file: URL, path: string): URL {
  const relative = path
    .split(/[/\\]+/)
    .map(encodeURIComponent)
    .join('/');
  return new URL(relative, file);
}
