// Runs three-vrm's springs on the file that is its argument.
// The first line that it reads has the frames. For each further line it plays them all, and answers with a line.
import { createInterface } from 'node:readline';

import { loadVrm } from '../../tests/oracles/loading.mjs';

const { step, springs } = await loadVrm(process.argv[2]);
let frames;
for await (const line of createInterface({ input: process.stdin })) {
  frames ??= JSON.parse(line);
  frames.forEach(step);
  console.log(springs.joints.size);
}
