// The cards over the stage: the progress of a job, and why one failed.

import { KinerigError } from 'kinerig';

import { byId, describe, element, prose } from './dom.js';

/** How much of a whole setup is usually done when each phase starts. */
const PHASES = new Map([
  ['reading the model', 0.08],
  ['building the motion database', 0.15],
  ['fitting what swings', 0.4],
  ['auditing', 0.55],
  ['drawing', 0.85],
]);

export interface Task {
  signal: AbortSignal;
  onProgress: (phase: string) => void;
  setTitle: (title: string) => void;
}

export function showError(title: string, error: unknown): void {
  const problems =
    error instanceof KinerigError
      ? error.diagnostics.filter(({ severity }) => severity === 'error').map(describe)
      : [prose(error instanceof Error ? error.message : String(error))];
  byId('message-title').textContent = title;
  byId('message-body').replaceChildren(...problems.map((parts) => element('p', '', ...parts)));
  byId('message').hidden = false;
}

let running: AbortController | undefined;

/** Shows the progress of some work, and any error. Work that is still running is cancelled. */
export async function runTask(title: string, failure: string, work: (task: Task) => Promise<void>): Promise<void> {
  running?.abort();
  const controller = (running = new AbortController());
  const bar = byId('progress-bar', HTMLProgressElement);
  const start = performance.now();
  const tick = (): void => {
    byId('progress-time').textContent = `${Math.floor((performance.now() - start) / 1000)} s`;
  };
  const task: Task = {
    signal: controller.signal,
    onProgress(phase) {
      bar.value = PHASES.get(phase) ?? bar.value;
      byId('progress-phase').replaceChildren(...prose(`${phase}…`));
    },
    setTitle(text) {
      byId('progress-title').textContent = text;
    },
  };
  bar.value = 0.03;
  task.setTitle(title);
  task.onProgress('loading the tools');
  tick();
  const timer = setInterval(tick, 250);
  byId('message').hidden = true;
  byId('progress').hidden = false;
  try {
    await work(task);
  } catch (error) {
    if (!controller.signal.aborted) showError(failure, error);
  } finally {
    clearInterval(timer);
    if (running === controller) byId('progress').hidden = true;
  }
}

export function connectNotices(): void {
  byId('cancel').onclick = () => running?.abort();
  byId('dismiss').onclick = () => (byId('message').hidden = true);
}
