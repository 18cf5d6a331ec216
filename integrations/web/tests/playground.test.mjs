// The playground, in Chromium. With `KINERIG_SCREENSHOTS` set to a folder, it leaves pictures there.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { Instance, Rig, init } from 'kinerig';
import { unzipSync } from 'three/addons/libs/fflate.module.js';

import { serve } from '../scripts/server.mjs';
import { launch } from './browser.mjs';
import { inData, inRepository, lacksData } from './support.mjs';

/** @typedef {import('playwright-core').Page} Page */

const DESKTOP = { viewport: { width: 1280, height: 720 } };
const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };
const MODEL = 'gltf/mesh2motion/human-male.glb';
const CLIPS = ['A1_Stand', 'B1_StandToWalk', 'B3_Walk', 'B9_WalkToTurnLeft90', 'B15_WalkTurnAround'];

const { server, url } = await serve(inRepository('integrations/web/site'), 0);
const browser = await launch();
after(() => browser.close().finally(() => server.close()));

/**
 * Opens the page, and at the test's end checks that it threw nothing and asked only for its own files.
 *
 * @param {import('node:test').TestContext} context
 * @param {import('playwright-core').BrowserContextOptions} device
 */
async function open(context, device) {
  const page = await browser.newPage(device);
  page.setDefaultTimeout(300_000);
  /** @type {string[]} */
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.context().on('request', (request) => {
    const isOwn =
      request.method() === 'GET' &&
      request
        .url()
        .replace(/^blob:/, '')
        .startsWith(url);
    if (!isOwn) faults.push(`${request.method()} ${request.url()}`);
  });
  page.on('dialog', (dialog) => dialog.accept());
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  // Drawing in software is slow, so the page gets its frames from `play`.
  await page.addInitScript(`let waiting = [];
    let time = 0;
    window.requestAnimationFrame = (callback) => waiting.push(callback);
    window.nextFrame = (step) => { time += step; waiting.splice(0).forEach((callback) => callback(time)); };`);
  await page.goto(url);
  await page.waitForSelector('#loading', { state: 'hidden' });
  return page;
}

/**
 * Runs the page for some seconds, and gives how far the character went in them.
 *
 * @type {(page: Page, seconds: number) => Promise<number>}
 */
const play = (page, seconds) =>
  page.evaluate(`{
    const { position } = playground.actor.rigged.object;
    const start = position.clone();
    for (let frame = 0; frame < ${seconds * 4}; frame++) nextFrame(250);
    position.distanceTo(start);
  }`);

/** @type {(page: Page, name: string) => Promise<unknown>} */
async function photograph(page, name) {
  const folder = process.env.KINERIG_SCREENSHOTS;
  return folder && page.screenshot({ path: join(folder, `${name}.png`) });
}

/** Drops files on the page, and waits until it has done with them. @type {(page: Page, files: Record<string, Uint8Array>) => Promise<void>} */
async function drop(page, files) {
  const encoded = Object.entries(files).map(([name, bytes]) => [name, Buffer.from(bytes).toString('base64')]);
  await page.evaluate((list) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of list)
      dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  }, encoded);
}

/** @param {Page} page */
const idle = (page) => page.waitForSelector('#progress', { state: 'hidden' });

/** @type {(page: Page, button: string) => Promise<Buffer>} */
async function download(page, button) {
  const [saved] = await Promise.all([page.waitForEvent('download'), page.click(button)]);
  return readFileSync(await saved.path());
}

test('keys steer the hero, a stage can be switched off, and the XML is edited with errors in place', async (context) => {
  const page = await open(context, DESKTOP);
  assert.ok((await play(page, 0.5)) < 0.05);
  await photograph(page, 'desktop');
  await page.keyboard.down('KeyD');
  assert.ok((await play(page, 2)) > 1);
  await page.click('#tab-controls');
  await page.uncheck('#stages input[name=motion]');
  assert.ok((await play(page, 0.25)) < 0.05);
  await page.check('#stages input[name=motion]');
  await page.keyboard.up('KeyD');

  await page.click('#tab-rig');
  await page.locator('.cm-line', { hasText: 'name="wave" type' }).click();
  await page.keyboard.press('End');
  await page.keyboard.insertText('<input name="cheer" type="trigger"/><source-rotate id="nod" joint="haed"/>');
  await page.waitForSelector('#status.failed');
  assert.match(await page.innerText('#problems'), /hero\.xml:8.*haed.*has head/s);
  assert.match(await page.innerText('.cm-lintRange-error'), /^haed$/);
  await play(page, 0.25);
  await photograph(page, 'desktop-error');
  for (let key = 0; key < 'aed"/>'.length; key++) await page.keyboard.press('Backspace');
  await page.keyboard.type('ead"/>');
  await page.waitForSelector('#triggers >> text=cheer');
  assert.equal(await page.locator('.cm-lintRange-error').count(), 0);

  await page.click('#tab-download');
  await init();
  assert.ok(new Instance(new Rig(await download(page, '#save-cooked'))).rig.hasInput('cheer'));
});

test('on a phone the stick steers, and a bad file gets a message in which its name is only text', async (context) => {
  const page = await open(context, PHONE);
  const cut = readFileSync(inRepository('assets/character.glb')).subarray(0, 5000);
  const name = '<b id="injected">me.glb';
  for (const [files, message] of /** @type {const} */ ([
    [{ 'notes.txt': Buffer.from('hello') }, /notes\.txt.*no model format/s],
    [{ 'empty.gltf': Buffer.from('{"asset":{"version":"2.0"},"nodes":[{}]}') }, /has no skin/],
    [{ [name]: cut }, /<b id="injected">me\.glb/],
  ])) {
    await drop(page, files);
    await idle(page);
    assert.match(await page.innerText('#message'), message);
  }
  assert.equal(await page.locator('#injected').count(), 0);
  await page.click('#dismiss');

  const pad = await page.locator('#stick').boundingBox();
  assert.ok(pad);
  const touchPoints = [{ x: pad.x + 0.8 * pad.width, y: pad.y + 0.5 * pad.height }];
  const session = await page.context().newCDPSession(page);
  await session.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints });
  assert.ok((await play(page, 2)) > 1);
  await photograph(page, 'phone');
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), PHONE.viewport.width);
});

test('a dropped model is set up, walks with dropped clips, and is downloaded', { skip: lacksData }, async (context) => {
  const page = await open(context, PHONE);
  await drop(page, { 'me.glb': readFileSync(inData(MODEL)) });
  await page.waitForSelector('#progress-title >> text=Setting up me.glb');
  await idle(page);
  assert.equal(await page.innerText('#name'), 'me.glb');
  assert.match(await page.innerText('#notes'), /humanoid/i);
  assert.ok(await page.isVisible('#offer'));

  await page.setViewportSize(DESKTOP.viewport);
  await page.setInputFiles(
    '#clip-files',
    CLIPS.map((clip) => inData(`locomotion/accad-male1/Male1_${clip}.bvh`)),
  );
  await page.waitForSelector('#offer', { state: 'hidden' });
  await page.keyboard.down('ArrowDown');
  assert.ok((await play(page, 3)) > 1.5);
  await photograph(page, 'desktop-own-model');

  await page.click('#tab-download');
  const files = unzipSync(await download(page, '#save-zip'));
  assert.deepEqual(Object.keys(files).sort(), ['model.glb', 'moves.kmdb', 'report.html', 'rig.xml']);
  assert.match(new TextDecoder().decode(files['rig.xml']), /<motion-matching/);
});
