// Errors and warnings that name their place and cause.

/** One problem, with its place and likely fix. */
export interface Diagnostic {
  severity: 'error' | 'warning';
  /** The cause. */
  message: string;
  /** Empty if it has no place. */
  file: string;
  /** Counted from 1; 0 when it concerns the whole file. */
  line: number;
  /** Counted from 1, in Unicode characters; 0 when it concerns the whole file. */
  column: number;
  notes: string[];
  /** The likely fix, or empty. */
  help: string;
  /** All of it, as the command prints it. */
  text: string;
}

/** A file or a snapshot that cannot be used. A wrong argument is a `TypeError` or a `RangeError` instead. */
export class KinerigError extends Error {
  override readonly name = 'KinerigError';

  /** @param diagnostics Every problem that was found: at least one error, and any warnings beside it. */
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map((diagnostic) => diagnostic.text).join('\n\n'));
  }
}

export function errorIn(file: string, message: string, help = ''): KinerigError {
  const text = [`error: ${message}`, file && `--> ${file}`, help && `= help: ${help}`].filter(Boolean).join('\n');
  return new KinerigError([{ severity: 'error', message, file, line: 0, column: 0, notes: [], help, text }]);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function checkLength(what: string, expected: number, found: number): void {
  if (found !== expected) throw new RangeError(`${what} must have ${expected} numbers, not ${found}`);
}

/** Checks a number that a module takes as 32 bits. */
export function checkCount(what: string, value: number, most = 0xffffffff): number {
  if (Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new RangeError(`${what} must be a whole number from 0 to ${most}, not ${value}`);
}

export function checkNumber(what: string, value: unknown): number {
  if (typeof value === 'number') return value;
  throw new TypeError(`${what} must be a number, not ${value === null ? 'null' : typeof value}`);
}

/** The index of something that is given by its name or its index. */
export function indexIn(names: readonly string[], kind: string, key: string | number): number {
  const index = typeof key === 'string' ? names.indexOf(key) : key;
  if (Number.isInteger(index) && index >= 0 && index < names.length) return index;
  throw unknownName(names, kind, key);
}

export function unknownName(names: readonly string[], kind: string, key: string | number): RangeError {
  const known = names.length > 0 && names.length <= 24 ? `; it has \`${names.join('`, `')}\`` : '';
  return new RangeError(`the rig has no ${kind} \`${key}\`${known}`);
}
