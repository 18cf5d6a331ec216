// What the page says of the character that is on the stage.

import type { Actor } from './actor.js';
import { byId, counted, element, prose } from './dom.js';

function group(title: string, lines: readonly string[], isOpen = false): HTMLElement[] {
  if (lines.length === 0) return [];
  const summary = element('summary', '', title, element('span', '', String(lines.length)));
  const list = element('ul', '', ...lines.map((line) => element('li', '', ...prose(line))));
  return [Object.assign(element('details', '', summary, list), { open: isOpen })];
}

/** The parts that an edit of the rig can change. */
export function showFacts({ rigged: { rig }, isSteered }: Actor): void {
  const { joints, morphs } = rig.skeleton;
  const facts = [counted(joints.length, 'joint'), counted(morphs.length, 'morph'), counted(rig.stages.length, 'stage')];
  byId('facts').textContent = facts.join(' · ');
  byId('stick').hidden = byId('steer-keys').hidden = !isSteered;
  byId('keys').hidden = false;
}

export function showSummary(actor: Actor): void {
  const { title, stem, setup, model } = actor.project;
  const { animations } = actor.gltf;
  byId('name').textContent = title;
  byId('about').hidden = !!setup;
  byId('back').hidden = byId('report-row').hidden = !setup;
  const lacksLegs = setup?.leftOut.some((line) => line.endsWith('the body has no legs')) ?? false;
  byId('offer').hidden = actor.isSteered || lacksLegs;
  const isHumanoid = setup?.found.some((line) => line.startsWith('a humanoid')) ?? true;
  byId('borrow').hidden = !isHumanoid;
  byId('own').hidden = animations.length === 0;
  const notes = setup && [
    group('Found', setup.found, true),
    group('Assumed', setup.assumed),
    group('Left out', setup.leftOut),
    group('Findings of the audit', setup.audit.findings),
    group(
      'Warnings',
      setup.warnings.map(({ message }) => message),
    ),
  ];
  byId('notes').replaceChildren(...(notes?.flat() ?? []));

  const clips = byId('clip', HTMLSelectElement);
  clips.replaceChildren(new Option('The rest pose'), ...animations.map(({ name }) => new Option(name)));
  byId('clip-row').hidden = actor.isSteered || animations.length === 0;
  clips.onchange = () => {
    actor.play(clips.selectedIndex - 1);
  };
  if (!actor.isSteered && animations.length > 0) {
    const preferred = [/^idle/i, /idle|stand/i, /walk/i, /^/].map((word) =>
      animations.findIndex(({ name }) => word.test(name)),
    );
    clips.selectedIndex = 1 + (preferred.find((index) => index >= 0) ?? 0);
    actor.play(clips.selectedIndex - 1);
  }

  byId('snippet').textContent = [
    "import { RiggedModel } from 'kinerig/three';",
    '',
    'const gltf = await loader.loadAsync(',
    `  '${model}');`,
    'const character = await RiggedModel.load(',
    `  gltf, '${stem}.krig');`,
    '',
    '// In each frame:',
    actor.isSteered ? "character.setInput('velocity', velocity);" : 'mixer.update(dt);',
    'character.update(dt);',
  ].join('\n');
}
