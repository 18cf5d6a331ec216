// The three.js adapter. Where it can be, three.js's own arithmetic is the reference.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { init, Instance, Rig } from 'kinerig';
import { bindRig, clipsOf, loadRig, RiggedCrowd, RiggedModel } from 'kinerig/three';
import { importVrm } from 'kinerig/tools';
import { AnimationMixer, Group, Mesh, Object3D, PlaneGeometry, Vector3 } from 'three';
import { clone } from 'three/addons/utils/SkeletonUtils.js';

import { assertClose, cookHero, DT, heroModel, inData, inRepository, lacksData, parseGltf } from './support.mjs';

await init();
const hero = await cookHero();

/** @param {Object3D} object */
const placeOf = (object) => object.getWorldPosition(new Vector3());
/** @param {string} body */
const xml = (body) => `<rig version="2">${body}</rig>`;

/** @param {object} [more] Further members of the glTF. */
function armModel(more) {
  const nodes = [
    { name: 'upper arm.L', children: [1] },
    { translation: [0, 1, 0], children: [2] },
    { name: 'hand', translation: [0, 1, 0] },
  ];
  return parseGltf({ asset: { version: '2.0' }, scenes: [{ nodes: [0] }], nodes, ...more });
}

/** @param {import('kinerig/three').RiggedCharacter} rigged */
function assertShowsPose(rigged) {
  rigged.object.updateWorldMatrix(true, true);
  for (const joint of rigged.rig.skeleton.joints.keys()) {
    assertClose(rigged.joint(joint).matrixWorld.elements, rigged.character.jointInWorld(joint), 2e-4);
  }
}

test('the cooked hero on its glTF has the pose of the bare runtime, under any parent', async () => {
  const gltf = await heroModel();
  const parent = new Group().add(gltf.scene);
  const rigged = new RiggedModel(gltf, bindRig(gltf, hero));
  const bare = new Instance(new Rig(hero));
  for (const character of [rigged, bare]) character.setInput('velocity', new Vector3(1, 0, 0.8));
  for (let frame = 0; frame < 90; frame++) {
    rigged.update(DT);
    bare.evaluate(DT);
  }
  assert.deepEqual(rigged.rig.warnings, []);
  assert.ok(gltf.scene.position.length() > 0.8);
  for (const { name } of bare.rig.skeleton.joints) {
    assertClose(placeOf(rigged.joint(name)).toArray(), bare.jointInWorld(name).subarray(12, 15), 1e-4);
  }
  parent.position.set(3, 0, -2);
  parent.rotation.y = 1;
  parent.scale.setScalar(2);
  gltf.scene.scale.setScalar(0.75);
  rigged.teleport();
  for (let frame = 0; frame < 30; frame++) rigged.update(DT);
  assertShowsPose(rigged);
});

test("the hero's feet stay on a sloping mesh, and its morphs reach the meshes", async () => {
  const gltf = await heroModel();
  const rigged = await RiggedModel.load(gltf, inRepository('graphs/hero.xml'));
  const slope = Math.tan(0.2);
  rigged.ground = new Group().add(new Mesh(new PlaneGeometry(30, 30)).rotateX(-Math.PI / 2 - 0.2), gltf.scene);
  const toes = ['toe.L', 'toe.R'].map((name) => rigged.joint(name));
  const resting = placeOf(toes[0]).y;
  rigged.setInput('velocity', [0, 0, 1.3]);
  rigged.setInput('speak', true);
  const face = /** @type {Mesh[]} */ (gltf.scene.getObjectsByProperty('isMesh', true)).find(
    (mesh) => mesh.morphTargetDictionary,
  );
  let widest = 0;
  for (let frame = 0; frame < 240; frame++) {
    rigged.update(DT);
    widest = Math.max(widest, face?.morphTargetInfluences?.[face.morphTargetDictionary?.viseme_oh ?? -1] ?? 0);
    const lowest = Math.min(...toes.map(placeOf).map(({ y, z }) => y - slope * z));
    if (frame > 20) assertClose([lowest], [resting], 0.04);
  }
  assert.ok(gltf.scene.position.y > 0.8 && widest > 0.3);
});

test("a rig plays the model's clips as three.js's mixer does", async () => {
  const [gltf, reference] = [await heroModel(), await heroModel()];
  const rigged = new RiggedModel(gltf, bindRig(gltf, xml('<clip id="own" clip="wave"/><set-pose pose="own"/>')));
  const mixer = new AnimationMixer(reference.scene);
  mixer.clipAction(reference.animations.filter(({ name }) => name === 'wave')[0]).play();
  for (let frame = 0; frame < 40; frame++) {
    rigged.update(DT);
    mixer.update(DT);
  }
  const hand = placeOf(rigged.joint('hand.R'));
  assert.ok(hand.y > 1.3);
  assertClose(hand.toArray(), placeOf(reference.scene.getObjectByName('handR') ?? new Object3D()).toArray(), 1e-3);
  assert.equal(clipsOf(gltf, [gltf.animations[1], gltf.animations[1]])[1].name, 'idle_2');
});

test("a rig's result is never its next input, and taking it off leaves the host's pose", async () => {
  const gltf = await armModel();
  const rigged = new RiggedModel(
    gltf,
    bindRig(gltf, xml('<target-translate joint="node_1" offset="1 0 0" mode="add"/>')),
  );
  const elbow = rigged.joint('node_1');
  for (let frame = 0; frame < 3; frame++) rigged.update(DT);
  assert.deepEqual(elbow.position.toArray(), [1, 1, 0]);
  elbow.position.set(0, 2, 0);
  for (let frame = 0; frame < 3; frame++) rigged.update(DT);
  assert.deepEqual(elbow.position.toArray(), [1, 2, 0]);
  rigged.dispose();
  assert.deepEqual(elbow.position.toArray(), [0, 2, 0]);
});

test('added joints are objects that outlast a reload, and scale is compensated', async () => {
  const gltf = await armModel();
  /** @param {string} more */
  const rig = (more) => bindRig(gltf, xml(`<joint name="grip" parent="hand" translate="0 0 1"/>${more}`));
  const rigged = new RiggedModel(gltf, rig('<joint name="spare" parent="hand"/>'));
  const [prop, spare] = [new Object3D(), rigged.joint('spare')];
  rigged.joint('grip').add(prop);
  rigged.reload(rig('<target-scale joint="upper arm.L" scale="1 3 1" compensate="true"/>'));
  rigged.joint('node_1').rotation.z = -Math.PI / 2;
  rigged.update(DT);
  assertClose(placeOf(prop).toArray(), [1, 3, 1]);
  assert.equal(spare.parent, null);
  assertShowsPose(rigged);
  const other = new Rig(xml(''), { joints: [] });
  assert.throws(() => rigged.reload(other), /not bound to this model/);
});

test('the node that stands for scale compensation in a written GLB is part of its joint', async () => {
  const nodes = [
    { name: 'arm', children: [2] },
    { name: 'hand', rotation: [0, 0, Math.SQRT1_2, Math.SQRT1_2] },
    { name: 'hand_compensator', translation: [0, 1, 0], children: [1], extras: { kinerig: { compensator: true } } },
  ];
  const gltf = await armModel({ nodes });
  const rigged = new RiggedModel(
    gltf,
    bindRig(gltf, xml('<target-scale joint="arm" scale="1 3 1" compensate="true"/>')),
  );
  rigged.update(DT);
  assert.deepEqual(
    rigged.rig.skeleton.joints.map(({ name }) => name),
    ['arm', 'hand'],
  );
  assertClose(
    rigged
      .joint('hand')
      .localToWorld(new Vector3(1, 0, 0))
      .toArray(),
    [0, 4, 0],
  );
  rigged.dispose();
  assertClose(placeOf(gltf.scene.getObjectByName('hand') ?? gltf.scene).toArray(), [0, 1, 0]);
});

test('a set of clips is swapped in through an asset input', async () => {
  const gltf = await heroModel();
  const text = xml('<input name="style" type="asset"/><clip id="own" clip="idle" set="style"/><set-pose pose="own"/>');
  const rigged = new RiggedModel(gltf, bindRig(gltf, text));
  const waves = clipsOf(gltf).flatMap((clip) => (clip.name === 'wave' ? { ...clip, name: 'idle' } : []));
  rigged.update(DT);
  assert.ok(placeOf(rigged.joint('hand.R')).y < 1);
  rigged.setInput('style', rigged.rig.prepareClips('style', waves));
  for (let frame = 0; frame < 45; frame++) rigged.update(DT);
  assert.ok(placeOf(rigged.joint('hand.R')).y > 1.3);
});

test('an embedded rig runs, fires events, and can leave root motion to the host', async () => {
  const rig = xml('<input name="hit" type="trigger"/><event name="ouch" when="hit"/><move-root velocity="0 0 2"/>');
  const rigged = await RiggedModel.load(await armModel({ extras: { kinerig: { rig } } }));
  /** @type {number[]} */
  const times = [];
  rigged.addEventListener('ouch', ({ time }) => times.push(time));
  rigged.appliesRootMotion = false;
  rigged.setInput('hit', true);
  rigged.update(0.25);
  rigged.update(0.25);
  assert.deepEqual([times, rigged.rootMotion.position.z, rigged.object.position.z], [[0.25], 0.5, 0]);
  await assert.rejects(loadRig(await armModel()), /embeds no rig/);
});

test('each clone in a crowd goes its own way', async () => {
  const gltf = await heroModel();
  const crowd = new RiggedCrowd(gltf, bindRig(gltf, hero));
  const members = Array.from({ length: 10 }, (_, index) => crowd.add(clone(gltf.scene).translateX(index)));
  members.forEach((member, index) => member.setInput('velocity', [0, 0, index % 2 ? 1.3 : 0]));
  crowd.remove(members.splice(0, 2)[0]);
  members[3].character.setUpdateInterval(3);
  for (let frame = 0; frame < 120; frame++) crowd.update(DT);
  members.forEach((member, index) => {
    assertClose([member.object.position.x, member.object.position.z], [index + 2, index % 2 ? 2 : 0], 0.6);
    assertShowsPose(member);
  });
  assert.throws(() => crowd.add(new Group()), /no clone/);
});

test("a VRM's table names its parts, and its own springs swing", { skip: lacksData }, async () => {
  const bytes = readFileSync(inData('vrm/godette/Godette_vrm_v4.vrm'));
  const gltf = await parseGltf(bytes);
  const rigged = new RiggedModel(gltf, bindRig(gltf, (await importVrm('a.vrm', { 'a.vrm': bytes })).xml));
  assert.ok(rigged.rig.skeleton.joints.some(({ part }) => part === 'left-thumb-metacarpal'));
  rigged.warmUp(1);
  const before = rigged.rig.helpers.map((joint) => rigged.joint(joint).quaternion.clone());
  for (let frame = 0; frame < 10; frame++) {
    gltf.scene.position.x += 0.05;
    rigged.update(DT);
  }
  assert.ok(rigged.rig.helpers.some((joint, index) => rigged.joint(joint).quaternion.angleTo(before[index]) > 0.05));
  assertShowsPose(rigged);
});
