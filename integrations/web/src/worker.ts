// The worker that runs one job of the tools.

import { errorIn, KinerigError, messageOf } from './errors.js';
import { type Job, type JobMessage, runJob } from './job.js';

function send(message: JobMessage, transfer: Transferable[] = []): void {
  postMessage(message, { transfer });
}

async function answer(job: Job): Promise<void> {
  try {
    const reply = await runJob(job, (phase) => {
      send({ phase });
    });
    send({ reply }, [reply]);
  } catch (error) {
    send({ problems: (error instanceof KinerigError ? error : errorIn('', messageOf(error))).diagnostics });
  }
}

addEventListener('message', (event: MessageEvent<Job>) => void answer(event.data));
