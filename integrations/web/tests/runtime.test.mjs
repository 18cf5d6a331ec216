// The runtime, with no renderer.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';

import * as kinerig from 'kinerig';

import { serve } from '../scripts/server.mjs';
import { replayFixture } from './fixture.mjs';
import { assertClose, cookHero, DT, inRepository } from './support.mjs';

const { Cooked, Crowd, Instance, KinerigError, Listener, Rig } = kinerig;
assert.throws(() => new Rig('<rig/>', { joints: [] }), /await init/);
await kinerig.init();

const ARM = {
  joints: [
    { name: 'forearm', parent: -1 },
    { name: 'hand', parent: 0, rest: [0, 0.25, 0, 0, 0, 0, 1, 1, 1, 1] },
  ],
};
/** @type {(body: string, options?: kinerig.BindOptions) => kinerig.Rig} */
const armRig = (body, options) => new Rig(`<rig version="2">${body}</rig>`, ARM, options);
const hero = new Cooked(await cookHero());

const fixture = inRepository('integrations/fixture');
for (const name of ['', 'decay']) {
  test(`the fixture ${name || 'itself'} gives its hash, alone and in a crowd`, () => {
    const read = (/** @type {string[]} */ ...path) => readFileSync(join(fixture, ...path), 'utf8');
    const files = { rig: read(name, 'rig.xml'), skeleton: read('skeleton.txt'), history: read('history.txt') };
    for (const count of [undefined, 8, 11])
      assert.equal(replayFixture(kinerig, files, count), read(name, 'hash.txt').trim());
  });
}

test('the cooked hero walks at the speed that it is asked for, and a crowd has its bits', () => {
  const rig = new Rig(hero);
  const alone = new Instance(rig);
  const crowd = new Crowd(rig, 9);
  for (const character of [alone, ...crowd.characters]) {
    character.setInput('velocity', [0, 0, 1.3]);
    character.setInput('wave', true);
  }
  const places = [];
  const states = new Set();
  for (let frame = 0; frame <= 300; frame++) {
    alone.evaluate(DT);
    crowd.evaluate(DT);
    places.push(alone.root()[2]);
    alone.states().forEach((state) => states.add(state));
  }
  assertClose([(places[300] - places[120]) / 3], [1.3], 0.1);
  assert.ok(states.has('wave') && states.has('walk'));
  assert.deepEqual(crowd.characters[5].localPose(), alone.localPose());
  assert.deepEqual(crowd.matrices().slice(-alone.matrices().length), alone.matrices());
  assert.ok(alone.colliders().some(({ shape }) => shape === 'capsule'));
});

test('snapshots and saved states give the same frames again', () => {
  const rig = new Rig(hero, null, { recordable: true });
  const [first, second] = [new Instance(rig), new Instance(rig)];
  /** @param {kinerig.Instance} character */
  const play = (character) => {
    for (let frame = 0; frame < 20; frame++) character.evaluate(DT);
    return character.localPose();
  };
  first.setInput('velocity', [1, 0, 0]);
  assert.equal(first.recording(), null);
  first.record(1 << 20);
  play(first);
  assert.equal(new TextDecoder().decode(first.recording()?.subarray(0, 8)), 'KINERECD');
  const [snapshot, saved] = [first.snapshot(), first.save()];
  const expected = play(first);
  second.restore(snapshot);
  assert.deepEqual(play(second), expected);
  second.rollBack(saved);
  assert.deepEqual(play(second), expected);
  assert.throws(() => second.restore(snapshot.subarray(0, 100)), KinerigError);
  assert.throws(() => new Instance(armRig('')).rollBack(saved), /another rig/);
});

test('a host works on the pose between stages, in its own conventions', () => {
  const rig = new Rig(
    `<rig version="2"><joint name="twist" parent="forearm" translate="0 12cm 0"/>
      <stage name="motion"><move-root velocity="0 0 1.5"/></stage>
      <stage name="helpers"><source-rotate id="wrist" joint="hand" aim="+y"/>
        <target-bend-roll joint="twist" aim="+y" roll="wrist.roll / 4"/></stage></rig>`,
    { joints: [ARM.joints[0], { name: 'hand', parent: 0, rest: [0, 0, 25, 0, 0, 0, 1, 1, 1, 1] }] },
    { conventions: { unit: 0.01, up: '+z', forward: '+x', leftHanded: true } },
  );
  const character = new Instance(rig);
  character.evaluate(DT, null, { until: 'helpers' });
  const pose = character.localPose().slice(0, 20);
  pose.set([0, 0, Math.sin(0.5), Math.cos(0.5)], 13);
  character.evaluate(DT, pose, { from: 'helpers' });
  assertClose(character.localPose().subarray(20, 27), [0, 0, 12, 0, 0, Math.sin(0.125), Math.cos(0.125)]);
  assertClose(character.rootMotion().subarray(0, 3), [2.5, 0, 0]);
  assertClose(character.jointInWorld('twist').subarray(12, 15), [2.5, 0, 12]);
  const palette = rig.skinningPalette([2], [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, -2, 1]);
  assertClose(character.matrices(palette).subarray(12, 15), [0, 0, 10]);
});

test('a bad rig reports every problem with its place', () => {
  const bind = () => armRig('\n<source-rotate joint="hnad"/>\n<nonsense/>', { name: 'arm.xml' });
  assert.throws(bind, (error) => {
    assert.ok(error instanceof KinerigError);
    assert.deepEqual(
      error.diagnostics.map(({ file, line }) => `${file}:${line}`),
      ['arm.xml:2', 'arm.xml:3'],
    );
    assert.match(error.diagnostics[0].help, /hand/);
    assert.match(error.message, /arm\.xml:2/);
    return true;
  });
  assert.throws(() => new Rig(Uint8Array.of(0xff, 0xfe, 0), ARM), /UTF-8/);
  assert.throws(() => new Cooked(new TextEncoder().encode('KINECOOK'), 'cut.krig'), /cut\.krig/);
  assert.throws(() => armRig('<smooth x="1"/><smooth x="2"/>', { limits: { operators: 1 } }), /operators/);
  assert.throws(() => armRig(`<output name="x" value="${'('.repeat(100_000)}"/>`), KinerigError);
  assert.throws(() => armRig('<clip id="a" src="walk.bvh"/><set-pose pose="a"/>'), /cook the rig/);
});

test('a wrong call throws, and changes nothing', () => {
  const rig = armRig(`<input name="goal" type="position" default="1 2 3"/>
    <input name="gait" type="choice"><option name="walk"/><option name="run"/></input><output name="runs" value="gait.run"/>`);
  const character = new Instance(rig);
  assert.throws(() => character.setInput('gaol', [0, 0, 0]), /no input `gaol`; it has `goal`/);
  assert.throws(() => character.setInput('goal', 1), TypeError);
  assert.throws(() => character.setInput('goal', [1, 2]), RangeError);
  assert.throws(() => character.setInput('gait', 'fly'), /`walk`, `run`/);
  assert.throws(() => character.evaluate(DT, [1, 2, 3]), /20 numbers, not 3/);
  assert.throws(() => character.localPose(new Float32Array(3)), RangeError);
  assert.throws(() => character.jointInModel(2), RangeError);
  assert.throws(() => character.reload(/** @type {any} */ (hero)), TypeError);
  assert.throws(() => new Crowd(rig, 1e9), RangeError);
  character.setInput('goal', [NaN, 0, 0]);
  character.setInput('gait', 'run');
  character.evaluate(DT);
  assert.deepEqual(
    [character.input('goal'), character.output('runs'), character.nonFiniteInputs],
    [[1, 2, 3], true, 1],
  );
  rig.dispose();
  character.evaluate(DT);
  assert.throws(() => new Instance(rig), /disposed/);
  character.dispose();
  assert.throws(() => character.evaluate(DT), /disposed/);
});

test("a crowd's characters keep their state when others leave, and when the rig is edited", () => {
  /** @param {number} gain */
  const walking = (gain) => armRig(`<input name="speed"/><move-root velocity="vec3(0, 0, ${gain} * speed)"/>`);
  const crowd = new Crowd(walking(1), 2);
  const [a, b, c] = [...crowd.characters, crowd.add()];
  [a, b, c].forEach((character, index) => character.setInput('speed', index + 1));
  crowd.evaluate([0.1, 0.1, 0.2]);
  crowd.remove(a);
  crowd.reload(walking(2));
  b.asleep = true;
  crowd.evaluate(0.1);
  assertClose([b.root()[2], c.root()[2], c.index], [0.2, 1.2, 0]);
  assert.throws(() => a.root(), /removed/);
});

test("what a ground's callback throws comes out of the frame, and the next frame works", () => {
  const character = new Instance(new Rig(hero));
  assert.throws(() => character.evaluate(DT, null, { ground: () => assert.fail('no ground') }), /no ground/);
  assert.throws(() => character.evaluate(DT, null, { ground: () => void character.dispose() }), /frame is running/);
  const level = character.jointInWorld('foot.L')[13];
  character.warmUp(1, null, ({ origin }) => ({ distance: origin[1] - 0.1, normal: [0, 1, 0] }));
  assertClose([character.jointInWorld('foot.L')[13] - level], [0.1], 0.01);
});

test('a take moves the lips, and a listener hears a tone', () => {
  const rig = new Rig(hero);
  const character = new Instance(rig);
  const take = { fps: 1, loudness: [1, 1, 1], visemes: { oh: [1, 1, 1] } };
  character.setInput('voice', rig.prepareTake('voice', JSON.stringify(take)));
  for (let frame = 0; frame < 30; frame++) character.evaluate(DT);
  assert.ok(character.morphs()[rig.skeleton.morphs.findIndex(({ name }) => name === 'viseme_oh')] > 0.5);

  const listener = new Listener(16_000);
  assert.equal(listener.hear(new Float32Array(8000)).loudness, 0);
  assert.ok(listener.hear(Float32Array.from({ length: 8000 }, (_, at) => 0.3 * Math.sin(at / 10))).loudness > 0.3);
});

test('a rig from a URL fetches the files that it names, and says which is missing', async (context) => {
  const folder = mkdtempSync(join(tmpdir(), 'kinerig-'));
  const { server, url } = await serve(folder, 0);
  context.after(() => server.close(() => rmSync(folder, { recursive: true })));
  writeFileSync(join(folder, 'rig.xml'), '<rig version="2"><include src="a #1.xml"/></rig>');
  writeFileSync(join(folder, 'a #1.xml'), '<rig version="2"><include src="./b.xml"/></rig>');
  await assert.rejects(Rig.load(`${url}rig.xml?v=2`, ARM), /b\.xml.*404/);
  writeFileSync(join(folder, 'b.xml'), '<rig version="2"><input name="found"/></rig>');
  for (const place of [`${url}rig.xml`, join(folder, 'rig.xml')])
    assert.ok((await Rig.load(place, ARM)).hasInput('found'));
});
