// Builds the package into dist/, and the playground into site/.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { build } from 'esbuild';

process.chdir(join(import.meta.dirname, '..'));

const MODULES = ['runtime', 'tools'];
const HERO = ['graphs/hero.xml', 'graphs/demo.xml', 'assets/character.glb', 'assets/moves.kmdb'];

/** @type {(command: string, ...args: string[]) => void} */
function run(command, ...args) {
  const { error, status } = spawnSync(command, args, { stdio: 'inherit' });
  if (error) console.error(`cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(1);
}

function buildModules() {
  run('cargo', 'build', '--release', '--locked');
  const folder = join(process.env.CARGO_TARGET_DIR ?? 'target', 'wasm32-unknown-unknown/release');
  for (const name of MODULES) cpSync(join(folder, `kinerig_web_${name}.wasm`), `dist/${name}.wasm`);
}

function buildPackage() {
  run(process.execPath, 'node_modules/typescript/bin/tsc');
  for (const name of ['LICENSE-APACHE', 'LICENSE-MIT']) cpSync(`../../${name}`, `dist/${name}`);
}

async function buildPlayground() {
  rmSync('site', { recursive: true, force: true });
  await build({
    entryPoints: { main: 'playground/main.ts', worker: 'dist/worker.js' },
    outdir: 'site',
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
  });
  for (const name of ['index.html', 'style.css', 'icon.svg']) cpSync(`playground/${name}`, `site/${name}`);
  for (const name of MODULES) cpSync(`dist/${name}.wasm`, `site/${name}.wasm`);
  for (const path of HERO) cpSync(`../../${path}`, `site/hero/${path}`);
  for (const name of ['draco_decoder.wasm', 'draco_wasm_wrapper.js']) {
    cpSync(`node_modules/three/examples/jsm/libs/draco/gltf/${name}`, `site/draco/${name}`);
  }
  cpSync('node_modules/@fontsource-variable/inter/files/inter-latin-wght-normal.woff2', 'site/inter.woff2');
  cpSync('node_modules/@fontsource-variable/inter/LICENSE', 'site/inter-license.txt');
}

// `--scripts-only` keeps the modules of the last build.
if (!process.argv.includes('--scripts-only') || !existsSync('dist/tools.wasm')) {
  rmSync('dist', { recursive: true, force: true });
  buildModules();
}
buildPackage();
await buildPlayground();
