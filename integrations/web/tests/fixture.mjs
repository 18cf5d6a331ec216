// Replays the shared fixture. It imports nothing, so that it runs on any copy of the package, and in a browser.

/**
 * @param {typeof import('kinerig')} kinerig
 * @param {{ rig: string, skeleton: string, history: string }} files
 * @param {number} [count] The size of a crowd, whose last character is hashed. By default it is an instance.
 */
export function replayFixture({ Crowd, Instance, Rig }, files, count) {
  /** @param {string} text */
  const rows = (text) =>
    text
      .trim()
      .split('\n')
      .map((line) => line.trim().split(' '));
  const lines = rows(files.skeleton);
  const joints = lines.filter(([kind]) => kind === 'joint');
  const morphs = lines.filter(([kind]) => kind === 'morph');
  const rig = new Rig(files.rig, {
    joints: joints.map(([, name, parent, ...rest]) => ({ name, parent: Number(parent), rest: rest.map(Number) })),
    morphs: morphs.map(([, name, rest]) => ({ name, rest: Number(rest) })),
  });
  const runner = count ? new Crowd(rig, count) : new Instance(rig);
  const characters = runner instanceof Crowd ? runner.characters : [runner];
  const last = characters[characters.length - 1];

  let hash = 0xcbf29ce484222325n;
  /** @param {Uint8Array} bytes */
  const add = (bytes) => bytes.forEach((byte) => (hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n)));
  for (const row of rows(files.history)) {
    const [dt, effort, jump, x, y, z, ...pose] = row.map(Number);
    for (const character of characters) {
      character.setInput('effort', effort);
      character.setInput('jump', jump === 1);
      character.setInput('goal', { x, y, z });
    }
    runner.evaluate(
      dt,
      characters.flatMap(() => pose),
    );
    const outputs = Float32Array.from([last.output('wrinkle'), last.output('swing')].flat(), Number);
    for (const floats of [last.localPose(), last.morphs(), outputs, last.root(), last.rootMotion()]) {
      add(new Uint8Array(floats.buffer));
    }
    const fired = last.events().map(({ name }) => name);
    rig.events.filter((name) => fired.includes(name)).forEach((name) => add(new TextEncoder().encode(name)));
  }
  return hash.toString(16).padStart(16, '0');
}
