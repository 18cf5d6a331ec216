// One request to the tools' module, on the calling thread.

import type { Diagnostic } from './errors.js';
import { Request } from './messages.js';
import { compile, Module } from './module.js';

export type Tool = 'inspect' | 'setup' | 'cook' | 'import_vrm';

/** Plain data, which can be sent to a worker. */
export interface Job {
  tool: Tool;
  request: ArrayBuffer;
  /** The URL of the module. */
  module: string;
}

/** What a worker sends back: any number of phases, and then one of the others. */
export type JobMessage = { phase: string } | { reply: ArrayBuffer } | { problems: readonly Diagnostic[] };

/** Each job has an instance of its own, since a module never gives memory back. Gives the reply's fields. */
export async function runJob(job: Job, onPhase: (phase: string) => void): Promise<ArrayBuffer> {
  const module = new Module<Record<Tool, (request: number) => void>>();
  await module.instantiate(await compile(job.module), {
    start_phase: (address: number, length: number) => {
      onPhase(module.text(address, length));
    },
  });
  return module.serve(new Request().append(job.request), module.exports[job.tool]).rest();
}
