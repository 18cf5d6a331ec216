// Requests to a module, and its replies. `wasm/messages` has the format.

import type { Diagnostic } from './errors.js';

/** The content of a file. A string stands for its UTF-8. */
export type FileContent = string | ArrayBuffer | ArrayBufferView;

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function bytesOf(content: FileContent): Uint8Array {
  if (typeof content === 'string') return encoder.encode(content);
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  if (Object.prototype.toString.call(content) === '[object ArrayBuffer]') return new Uint8Array(content);
  throw new TypeError("a file's content must be a string, an ArrayBuffer or a view of one");
}

const padded = (length: number): number => Math.ceil(length / 4) * 4;

export class Request {
  /** In bytes. */
  length = 0;
  private readonly fields: (number | Uint8Array)[] = [];

  number(value: number): this {
    this.fields.push(value);
    this.length += 4;
    return this;
  }

  flag(value: boolean | undefined): this {
    return this.number(value ? 1 : 0);
  }

  float(value: number): this {
    return this.number(new Uint32Array(Float32Array.of(value).buffer)[0]);
  }

  bytes(content: FileContent): this {
    const bytes = bytesOf(content);
    this.number(bytes.length).fields.push(bytes);
    this.length += padded(bytes.length);
    return this;
  }

  floats(values: ArrayLike<number>): this {
    return this.bytes(values instanceof Float32Array ? values : Float32Array.from(values));
  }

  text(value: string): this {
    if (typeof value !== 'string') throw new TypeError(`a name must be a string, not ${typeof value}`);
    return this.bytes(value);
  }

  list<T>(items: readonly T[], write: (item: T) => unknown): this {
    this.number(items.length);
    for (const item of items) write(item);
    return this;
  }

  texts(items: readonly string[]): this {
    return this.list(items, (item) => this.text(item));
  }

  /** Adds the fields that `toBuffer` gave. */
  append(fields: ArrayBuffer): this {
    this.fields.push(new Uint8Array(fields));
    this.length += fields.byteLength;
    return this;
  }

  toBuffer(): ArrayBuffer {
    const buffer = new ArrayBuffer(this.length);
    this.copyTo(buffer, 0);
    return buffer;
  }

  copyTo(buffer: ArrayBuffer, address: number): void {
    const view = new DataView(buffer);
    const bytes = new Uint8Array(buffer);
    for (const field of this.fields) {
      if (typeof field === 'number') view.setUint32(address, field, true);
      else bytes.set(field, address);
      address += typeof field === 'number' ? 4 : padded(field.length);
    }
  }
}

export class Reply {
  private readonly view: DataView;
  private offset = 0;

  constructor(private readonly buffer: ArrayBuffer) {
    this.view = new DataView(buffer);
  }

  number(): number {
    this.offset += 4;
    return this.view.getUint32(this.offset - 4, true);
  }

  /** −1 for none. */
  index(): number {
    return this.number() - 1;
  }

  flag(): boolean {
    return this.number() !== 0;
  }

  bytes(): Uint8Array<ArrayBuffer> {
    const length = this.number();
    const start = this.offset;
    this.offset += padded(length);
    return new Uint8Array(this.buffer.slice(start, start + length));
  }

  floats(): number[] {
    return Array.from(new Float32Array(this.bytes().buffer));
  }

  text(): string {
    return decoder.decode(this.bytes());
  }

  list<T>(read: () => T): T[] {
    return Array.from({ length: this.number() }, read);
  }

  texts(): string[] {
    return this.list(() => this.text());
  }

  /** The fields that have not been read. */
  rest(): ArrayBuffer {
    return this.buffer.slice(this.offset);
  }

  diagnostics(): Diagnostic[] {
    return this.list(() => ({
      severity: this.flag() ? 'error' : 'warning',
      message: this.text(),
      file: this.text(),
      line: this.number(),
      column: this.number(),
      notes: this.texts(),
      help: this.text(),
      text: this.text(),
    }));
  }
}
