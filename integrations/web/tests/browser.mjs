// Chromium, for the tests that need a browser.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

import { chromium } from 'playwright-core';

/** Starts the program that `CHROMIUM` names, or else the one on the PATH. */
export function launch() {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, 'install Chromium, or set CHROMIUM');
  return chromium.launch({ executablePath, args: ['--enable-unsafe-swiftshader', '--disable-quic'] });
}
