// The one instance of the runtime's module, and handles of what lives in it.

import type { RuntimeExports } from './exports.js';
import type { GroundCaster } from './ground.js';
import { compile, Module, type ModuleSource } from './module.js';

const module = new Module<RuntimeExports>();
let loading: Promise<void> | undefined;
let isLoaded = false;

/** The ground of each frame that is running. A ground's callback may run another crowd. */
export const casters: GroundCaster[] = [];

/**
 * Loads the runtime, once. The `load` functions call it; the constructors need it to have finished.
 *
 * @param source By default, `runtime.wasm` beside this file.
 */
export function init(source?: ModuleSource): Promise<void> {
  loading ??= load(source ?? new URL('./runtime.wasm', import.meta.url)).catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

async function load(source: ModuleSource): Promise<void> {
  await module.instantiate(await compile(source), {
    cast_ray: (address: number) => casters.at(-1)?.cast(module, address),
  });
  isLoaded = true;
}

export function runtime(): Module<RuntimeExports> {
  if (!isLoaded) throw new Error('Kinerig is not loaded yet: `await init()` first');
  return module;
}

const abandoned = new FinalizationRegistry<() => void>((free) => {
  free();
});

/** Something in the module's memory. It is freed by `dispose`, or else some time after its last use. */
export abstract class Handle {
  #address: number;
  readonly #free: () => void;

  /** @internal */
  constructor(address: number, free: (address: number) => void) {
    this.#address = address;
    this.#free = free.bind(null, address);
    abandoned.register(this, this.#free, this);
  }

  /** @internal */
  get address(): number {
    if (this.#address === 0) throw new TypeError('the object has been disposed of');
    return this.#address;
  }

  /** Frees it now. Whatever was made from it keeps what it needs. */
  dispose(): void {
    if (this.#address === 0) return;
    this.#address = 0;
    abandoned.unregister(this);
    this.#free();
  }
}

/** The address of a handle that a caller gave, since another kind would corrupt the module's memory. */
export function addressOf(what: string, value: unknown, kind: abstract new (...rest: never[]) => Handle): number {
  if (value instanceof kind) return value.address;
  throw new TypeError(`${what} is expected here`);
}
