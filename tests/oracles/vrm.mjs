// Runs the constraints and springs of a VRM with three-vrm, at 60 Hz.
// In: {file, frames}, as `loadVrm` takes them. Out: for each frame, each node's local rotation.
import { readFileSync } from 'node:fs';

import { loadVrm } from './loading.mjs';

const { file, frames } = JSON.parse(readFileSync(0, 'utf8'));
const { nodes, world, step } = await loadVrm(file);
const rotations = frames.map((frame) => {
  step(frame);
  world.updateMatrixWorld(true);
  return nodes.map((node) => node.quaternion.toArray());
});
process.stdout.write(JSON.stringify(rotations));
