// One instance of either WebAssembly module.

import { type Diagnostic, errorIn, KinerigError, messageOf } from './errors.js';
import { fetchFile, resolveUrl } from './fetch.js';
import { Reply, Request } from './messages.js';

/** A module's URL, its bytes, or the compiled module. */
export type ModuleSource = string | URL | BufferSource | WebAssembly.Module;

interface CommonExports {
  memory: WebAssembly.Memory;
  start(): void;
}

export async function compile(source: ModuleSource): Promise<WebAssembly.Module> {
  const isUrl = typeof source === 'string' || source instanceof URL;
  if (!isUrl && source instanceof WebAssembly.Module) return source;
  const bytes = isUrl ? await fetchFile(resolveUrl(source)) : source;
  try {
    return await WebAssembly.compile(bytes);
  } catch (error) {
    const help = "check that the server has Kinerig's .wasm files, and that the browser has WebAssembly SIMD";
    throw errorIn(isUrl ? source.toString() : '', `cannot compile the module: ${messageOf(error)}`, help);
  }
}

export class Module<Exports> {
  exports!: Exports & CommonExports;
  private view = new Float32Array(0);
  private request = new Request();
  private reply = new ArrayBuffer(0);
  private panic = '';

  /** `imports` are the functions that this module needs beside the common ones. */
  async instantiate(compiled: WebAssembly.Module, imports: WebAssembly.ModuleImports): Promise<void> {
    const common = {
      read_request: (address: number) => {
        this.request.copyTo(this.exports.memory.buffer, address >>> 0);
      },
      take_reply: (address: number, length: number) => {
        this.reply = this.copy(address, length);
      },
      note_panic: (address: number, length: number) => {
        this.panic = this.text(address, length);
      },
    };
    const instance = await WebAssembly.instantiate(compiled, { kinerig: { ...common, ...imports } });
    this.exports = instance.exports as unknown as Exports & CommonExports;
    this.exports.start();
  }

  /** All of its memory. Any call into the module can replace this. */
  get floats(): Float32Array {
    if (this.view.length === 0) this.view = new Float32Array(this.exports.memory.buffer);
    return this.view;
  }

  /** Fills `target` with the floats at an address. */
  read<Target extends Float32Array | number[]>(address: number, target: Target): Target {
    const { floats } = this;
    const start = address >>> 2;
    if (target.length > 32 && target instanceof Float32Array) target.set(floats.subarray(start, start + target.length));
    else for (let index = 0; index < target.length; index++) target[index] = floats[start + index];
    return target;
  }

  write(address: number, values: ArrayLike<number>): void {
    this.floats.set(values, address >>> 2);
  }

  text(address: number, length: number): string {
    return new TextDecoder().decode(this.copy(address, length));
  }

  private copy(address: number, length: number): ArrayBuffer {
    return this.exports.memory.buffer.slice(address >>> 0, (address >>> 0) + (length >>> 0));
  }

  /** Has `call` serve a request, whose length it gets. Gives the diagnostics of a failure, and the reply's fields. */
  attempt(request: Request, call: (length: number) => void): [Diagnostic[], Reply] {
    if (request.length >= 2 ** 31) throw errorIn('', "the files do not fit in WebAssembly's memory");
    this.request = request;
    this.panic = '';
    try {
      call(request.length);
      const reply = new Reply(this.reply);
      return [reply.diagnostics(), reply];
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) throw error;
      // A failed allocation traps without a panic.
      const cause = this.panic || `it has probably run out of memory (${error.message})`;
      throw errorIn('', `Kinerig stopped: ${cause}`, 'the `kinerig` command can use more memory than a browser');
    } finally {
      this.request = new Request();
      this.reply = new ArrayBuffer(0);
    }
  }

  /** Like `attempt`, but a failure throws. */
  serve(request: Request, call: (length: number) => void): Reply {
    const [problems, reply] = this.attempt(request, call);
    if (problems.length > 0) throw new KinerigError(problems);
    return reply;
  }
}
