// A switch for each of a rig's stages, and a control for each input that the page does not set itself.

import type { Character, Input } from 'kinerig';

import { byId, element } from './dom.js';

/** What the stages of the hero and of setup do, by the last part of their names. */
const STAGES = new Map([
  ['motion', 'Matches clips to where you steer'],
  ['lean', 'Leans into turns and keeps its balance'],
  ['feet', 'Plants the feet on the ground'],
  ['look', 'Turns the head to the camera'],
  ['hands', 'Reaches out, as far as the input “reach” says'],
  ['helpers', 'Twist and volume joints keep the skin in shape'],
  ['skin', 'Twist and volume joints keep the skin in shape'],
  ['constraints', 'The node constraints of the VRM'],
  ['outfit', 'Hair and cloth swing and collide'],
  ['face', 'Eyes, blinks and lips'],
]);

function field(name: string, hint: string, control: HTMLElement): HTMLElement {
  return element('label', 'field', element('span', '', name, element('small', '', hint)), control);
}

function toggle(isOn: boolean, change: (isOn: boolean) => void): HTMLInputElement {
  const input = Object.assign(element('input'), { type: 'checkbox', role: 'switch', checked: isOn });
  input.onchange = () => {
    change(input.checked);
  };
  return input;
}

function inputControl(character: Character, { name, kind, options, default: initial }: Input): HTMLElement | null {
  const value = character.input(name);
  if (kind === 'bool')
    return toggle(value === true, (isOn) => {
      character.setInput(name, isOn);
    });
  if (kind === 'choice') {
    const select = element('select', '', ...options.map((option) => new Option(option)));
    select.selectedIndex = Number(value);
    select.onchange = () => {
      character.setInput(name, select.selectedIndex);
    };
    return select;
  }
  if (kind !== 'float') return null;
  const range = {
    type: 'range',
    min: Math.min(0, 2 * Number(initial)),
    max: Math.max(1, 2 * Number(initial)),
    step: 'any',
  };
  const slider = Object.assign(element('input'), range, { value });
  slider.oninput = () => {
    character.setInput(name, slider.valueAsNumber);
  };
  return slider;
}

export function showControls(character: Character): void {
  const { stages, inputs } = character.rig;
  const switches = stages.map((stage, index) => {
    const control = toggle(character.stageWeight(index) > 0, (isOn) => {
      character.setStageWeight(index, Number(isOn));
    });
    control.name = stage;
    return field(stage || '(outside any stage)', STAGES.get(stage.slice(stage.lastIndexOf('.') + 1)) ?? '', control);
  });
  byId('stages').replaceChildren(...switches);

  const fields = inputs.flatMap((input) => {
    // The page's ground does not move.
    const control = input.kind === 'curve' || input.name === 'ground_turn' ? null : inputControl(character, input);
    return control ? field(input.name, '', control) : [];
  });
  byId('inputs').replaceChildren(...fields);
  byId('inputs-group').hidden = fields.length === 0;

  const buttons = inputs
    .filter(({ kind }) => kind === 'trigger')
    .map(({ name }) => {
      const button = element('button', '', name);
      button.onclick = () => {
        character.setInput(name, true);
      };
      return button;
    });
  byId('triggers').replaceChildren(...buttons);
}
