// The packed archive, installed outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { serve } from '../scripts/server.mjs';
import { launch } from './browser.mjs';
import { cookHero, inRepository } from './support.mjs';

const source = inRepository('integrations/web');
const folder = mkdtempSync(join(tmpdir(), 'kinerig-'));
after(() => rmSync(folder, { recursive: true }));

/** @type {(command: string, ...args: string[]) => string} */
const run = (command, ...args) =>
  execFileSync(command, args, { cwd: folder, encoding: 'utf8', env: { ...process.env, NODE_PATH: '' } });
/** @type {(name: string, content: string | Uint8Array) => void} */
const write = (name, content) => writeFileSync(join(folder, name), content);

write('package.json', '{ "type": "module" }');
run('npm', 'pack', '--silent', '--ignore-scripts', source);
run(
  'npm',
  'install',
  '--silent',
  '--offline',
  '--no-audit',
  ...readdirSync(folder).filter((name) => name.endsWith('.tgz')),
);
cpSync(inRepository('integrations/fixture'), folder, { recursive: true });
cpSync(join(source, 'tests/fixture.mjs'), join(folder, 'fixture.js'));
cpSync(inRepository('assets/character.glb'), join(folder, 'hero.glb'));
write('hero.krig', await cookHero());
const hash = readFileSync(join(folder, 'hash.txt'), 'utf8').trim();

/** @param {string[]} paths */
function addDependencies(...paths) {
  for (const path of paths)
    cpSync(join(source, 'node_modules', path), join(folder, 'node_modules', path), { recursive: true });
}

test("in Node, without three.js, it gives the fixture's hash", () => {
  write(
    'main.js',
    `import { readFileSync } from 'node:fs';
    import * as kinerig from 'kinerig';
    import { replayFixture } from './fixture.js';
    await kinerig.init();
    const [rig, skeleton, history] = ['rig.xml', 'skeleton.txt', 'history.txt'].map((name) => readFileSync(name, 'utf8'));
    console.log(replayFixture(kinerig, { rig, skeleton, history }));`,
  );
  assert.equal(run(process.execPath, 'main.js').trim(), hash);
});

test('its declarations pass a strict check, and refuse a wrong call', () => {
  write(
    'types.ts',
    `import { Instance, Rig } from 'kinerig';
    import { setup } from 'kinerig/tools';
    const character = new Instance(await Rig.load('hero.krig'));
    export const pose: Float32Array = character.localPose();
    export const found: string[] = (await setup('a.glb', {})).found;
    // @ts-expect-error
    character.evaluate('soon');`,
  );
  const compiler = join(source, 'node_modules/typescript/bin/tsc');
  assert.equal(
    run(
      process.execPath,
      compiler,
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      '--skipDefaultLibCheck',
      'types.ts',
    ),
    '',
  );
});

test("in a browser with no bundler, the manual's page walks the hero, and the fixture and the tools work", async (context) => {
  addDependencies('three/build', 'three/examples/jsm/loaders', 'three/examples/jsm/utils');
  const [, example] = /```html\n(.*?)```/s.exec(readFileSync(inRepository('docs/web.md'), 'utf8')) ?? [];
  write('index.html', example.replace(/<\/script>\s*$/, 'window.hero = hero;</script>'));
  const { server, url } = await serve(folder, 0);
  const browser = await launch();
  context.after(() => browser.close().finally(() => server.close()));
  const page = await browser.newPage({ viewport: { width: 200, height: 150 } });
  await page.goto(url);
  await page.waitForFunction('window.hero?.object.position.z > 0.5');
  const found = await page.evaluate(`(async () => {
    hero.update = () => {};
    const read = async (name) => (await fetch(name)).text();
    const files = { rig: await read('rig.xml'), skeleton: await read('skeleton.txt'), history: await read('history.txt') };
    const { inspect } = await import('./node_modules/kinerig/dist/tools.js');
    const [model] = await inspect(['hero.glb'], { 'hero.glb': await (await fetch('hero.glb')).arrayBuffer() });
    return [(await import('./fixture.js')).replayFixture(await import('kinerig'), files), model.clips[1]];
  })()`);
  assert.deepEqual(found, [hash, 'idle']);
});
