// Keys and a touch stick, as a wanted velocity.

import { type Camera, Vector2, Vector3 } from 'three';

import { byId } from './dom.js';

export interface Speeds {
  walk: number;
  run: number;
}

const KEYS = new Map([
  ['KeyW', [0, 1]],
  ['ArrowUp', [0, 1]],
  ['KeyS', [0, -1]],
  ['ArrowDown', [0, -1]],
  ['KeyA', [-1, 0]],
  ['ArrowLeft', [-1, 0]],
  ['KeyD', [1, 0]],
  ['ArrowRight', [1, 0]],
]);
/** The shares of the stick's travel at which the character walks and runs. */
const WALKS_FROM = 0.15;
const RUNS_FROM = 0.92;

export class Steering {
  private readonly held = new Set<string>();
  private isShifted = false;
  /** Right and forward, within the unit circle. */
  private readonly stick = new Vector2();

  constructor() {
    addEventListener('keydown', (event) => {
      this.isShifted = event.shiftKey;
      const isTyping = event.target instanceof Element && event.target.closest('.cm-editor, select, input[type=range]');
      if (!KEYS.has(event.code) || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      this.held.add(event.code);
      event.preventDefault();
    });
    addEventListener('keyup', (event) => {
      this.isShifted = event.shiftKey;
      this.held.delete(event.code);
    });
    addEventListener('blur', () => {
      this.held.clear();
    });
    this.connectStick(byId('stick'), byId('knob'));
  }

  private connectStick(pad: HTMLElement, knob: HTMLElement): void {
    const show = (): void => {
      knob.style.translate = `${0.36 * pad.clientWidth * this.stick.x}px ${-0.36 * pad.clientWidth * this.stick.y}px`;
    };
    const move = (event: PointerEvent): void => {
      if (!pad.hasPointerCapture(event.pointerId)) return;
      const { left, top, width, height } = pad.getBoundingClientRect();
      this.stick
        .set((2 * (event.clientX - left)) / width - 1, 1 - (2 * (event.clientY - top)) / height)
        .clampLength(0, 1);
      show();
    };
    pad.onpointerdown = (event) => {
      pad.setPointerCapture(event.pointerId);
      move(event);
    };
    pad.onpointermove = move;
    pad.onlostpointercapture = () => {
      this.stick.set(0, 0);
      show();
    };
  }

  /** In the world, where forward is away from the camera. */
  velocity(camera: Camera, { walk, run }: Speeds): Vector3 {
    const wanted = new Vector2();
    for (const code of this.held) wanted.add(new Vector2().fromArray(KEYS.get(code) ?? []));
    const tilt = this.stick.length();
    if (tilt > WALKS_FROM) wanted.copy(this.stick);
    wanted.setLength(this.isShifted || tilt > RUNS_FROM ? run : walk);
    const right = new Vector3(1, 0, 0).applyQuaternion(camera.quaternion).setY(0).normalize();
    return new Vector3(right.z, 0, -right.x).multiplyScalar(wanted.y).addScaledVector(right, wanted.x);
  }
}
