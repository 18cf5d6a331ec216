// The values of inputs and outputs.

import { checkLength, checkNumber } from './errors.js';

/** Three numbers, or an object such as three.js's `Vector3`. */
export type Vector = ArrayLike<number> | { readonly x: number; readonly y: number; readonly z: number };
/** Four numbers `x y z w`, or an object such as three.js's `Quaternion`. */
export type Rotation = ArrayLike<number> | (Exclude<Vector, ArrayLike<number>> & { readonly w: number });
export type ValueType = 'float' | 'bool' | 'vec3' | 'quat';
/** An array is a vector or a quaternion. */
export type Value = number | boolean | number[];

const WIDTHS: Record<ValueType, number> = { float: 1, bool: 1, vec3: 3, quat: 4 };
const COMPONENTS = ['x', 'y', 'z', 'w'];

/** The value whose components start at an index of `floats`. */
export function valueAt(type: ValueType, floats: ArrayLike<number>, start: number): Value {
  if (type === 'float') return floats[start];
  if (type === 'bool') return floats[start] !== 0;
  return Array.from({ length: WIDTHS[type] }, (_, index) => floats[start + index]);
}

/** Checks that a value is of a type, and puts its components at the start of `target`. */
export function unpack(what: string, type: ValueType, value: unknown, target: number[]): number[] {
  if (type === 'float') {
    target[0] = checkNumber(what, value);
  } else if (type === 'bool') {
    if (typeof value !== 'boolean') throw new TypeError(`${what} must be true or false`);
    target[0] = Number(value);
  } else {
    if (typeof value !== 'object' || value === null) throw new TypeError(`${what} must be a ${type}`);
    const components = value as Record<string, unknown>;
    // The `length` of three.js's vectors is a method.
    const isArray = typeof components.length === 'number';
    if (isArray) checkLength(what, WIDTHS[type], Number(components.length));
    for (let index = 0; index < WIDTHS[type]; index++) {
      const component = components[isArray ? index : COMPONENTS[index]];
      if (typeof component !== 'number')
        throw new TypeError(`${what} must be a ${type}, and has no ${COMPONENTS[index]}`);
      target[index] = component;
    }
  }
  return target;
}
