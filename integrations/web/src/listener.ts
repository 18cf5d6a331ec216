// A voice that is heard live.

import { checkCount } from './errors.js';
import { Request } from './messages.js';
import { Handle, runtime } from './runtime.js';

/** What a listener hears. Each lies within 0…1. */
export type Voice = Record<'loudness' | 'joy' | 'anger' | 'sorrow' | 'calm' | 'excitement', number>;

/** Hears a voice as it plays, and tells its loudness and emotion. */
export class Listener extends Handle {
  constructor(sampleRate: number, channels = 1) {
    const module = runtime();
    const reply = module.serve(new Request(), (length) => {
      module.exports.listener_new(
        length,
        checkCount('the sample rate', sampleRate),
        checkCount('the channels', channels),
      );
    });
    super(reply.number(), module.exports.listener_free);
  }

  /** Takes interleaved samples within −1…1, and tells what it has heard so far. */
  hear(samples: ArrayLike<number>): Voice {
    const module = runtime();
    module.write(module.exports.listener_floats(this.address, samples.length), samples);
    const heard = module.read(module.exports.listener_hear(this.address), new Array<number>(6));
    const [loudness, joy, anger, sorrow, calm, excitement] = heard;
    return { loudness, joy, anger, sorrow, calm, excitement };
  }
}
