// The tools, in Node. The playground's tests run them in a worker.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { KinerigError } from 'kinerig';
import { inspect, setup } from 'kinerig/tools';

import { filesOf, inData, lacksData } from './support.mjs';

test('a file that cannot be read has an error that names it, and the others are still read', async () => {
  const glb = filesOf('assets/character.glb')['assets/character.glb'];
  const files = {
    'cut.glb': glb.subarray(0, 5000),
    'empty.fbx': '',
    'bad.fbx': 'Kaydara FBX Binary  \0',
    'good.glb': glb,
  };
  const outcomes = await inspect([...Object.keys(files), 'absent.bvh'], files);
  const places = outcomes.map((outcome) =>
    outcome instanceof KinerigError ? outcome.diagnostics[0].file : outcome.clips.length,
  );
  assert.deepEqual(places, ['cut.glb', 'empty.fbx', 'bad.fbx', 21, 'absent.bvh']);
  await assert.rejects(setup('cut.glb', files), KinerigError);
  await assert.rejects(setup('good.glb', files, { signal: AbortSignal.abort() }), { name: 'AbortError' });
});

test("an FBX is read, and a glTF's buffers are found among the files", { skip: lacksData }, async () => {
  const files = {
    'bones.fbx': readFileSync(inData('mesh-sequences/dem-bones/Bone_All.fbx')),
    'a/ball.gltf': readFileSync(inData('vrm/three-vrm/sphere-collider.gltf')),
    'cube_mesh.bin': readFileSync(inData('vrm/three-vrm/cube_mesh.bin')),
    'a/sphere_mesh.bin': readFileSync(inData('vrm/three-vrm/sphere_mesh.bin')),
  };
  const [fbx, gltf] = await inspect(['bones.fbx', 'a/ball.gltf'], files);
  assert.ok(!(fbx instanceof KinerigError) && fbx.skinnedVertices > 0 && fbx.clips.length === 1, String(fbx));
  assert.ok(!(gltf instanceof KinerigError), String(gltf));
  await assert.rejects(setup('a/ball.gltf', files), /has no skin/);
});
