import { RondoError } from "./errors.ts";

// TypeScript's library does not declare it yet.
const { rawJSON } = JSON as JSON & { rawJSON(text: string): unknown };

/**
 * The type that a `Value` has after it has passed through JSON. A `Date` becomes a string. An integer is a `bigint`
 * only if a `number` cannot represent it.
 */
export type Serialized<Value> = unknown extends Value
  ? Value
  : Value extends bigint
    ? number | bigint
    : Value extends { toJSON(): infer Json }
      ? Json
      : Value extends (...parameters: never[]) => unknown
        ? undefined
        : Value extends readonly (infer Element)[]
          ? Element[] extends Value
            ? Serialized<Element>[]
            : { [Index in keyof Value]: Serialized<Value[Index]> }
          : Value extends string | number | boolean
            ? Value
            : Value extends object
              ? { [Key in keyof Value]: Serialized<Value[Key]> }
              : Value;

export const EMPTY_DOCUMENT: Uint8Array = new Uint8Array(0);

// Most texts need no replacer or reviver, which take several times as long. V8 scans for the repeated `\d` in about
// half the time of `\d{16}`.
const SIXTEEN_DIGITS_PATTERN = new RegExp("\\d".repeat(16));
const LARGE_INTEGER_PATTERN = new RegExp(`(?<![\\d".])${SIXTEEN_DIGITS_PATTERN.source}`);

const decoder = new TextDecoder("utf-8", { fatal: true });

/** Encodes `value`, which `kind` names in an error. It rejects the values that `JSON.stringify` would corrupt. */
export function encodeJson(kind: string, value: unknown, maxBytes = Number.POSITIVE_INFINITY): Uint8Array {
  if (value === undefined) return EMPTY_DOCUMENT;
  let document: Uint8Array;
  try {
    document = Buffer.from(tryStringify(value) ?? stringifyExactly(value));
  } catch (cause) {
    throw new RondoError("invalid", `cannot encode the ${kind} as JSON: ${(cause as Error).message}`, { cause });
  }
  if (document.length > maxBytes) {
    throw new RondoError("too_large", `the ${kind} is ${document.length} bytes, over the limit of ${maxBytes}`);
  }
  return document;
}

/** Decodes `document`, which `kind` names in an error. An integer beyond 2^53 becomes a `bigint`. */
export function decodeJson(kind: string, document: Uint8Array): unknown {
  if (document.length === 0) return undefined;
  try {
    const text = decoder.decode(document);
    return LARGE_INTEGER_PATTERN.test(text) ? JSON.parse(text, reviveInteger) : JSON.parse(text);
  } catch (cause) {
    throw new RondoError("invalid", `cannot decode the ${kind} as JSON: ${(cause as Error).message}`, { cause });
  }
}

/** Returns undefined if `value` needs the replacer. */
function tryStringify(value: unknown): string | undefined {
  try {
    const text = JSON.stringify(value);
    const mayBeLossy = text.includes("null") || text.includes("{}") || SIXTEEN_DIGITS_PATTERN.test(text);
    return mayBeLossy ? undefined : text;
  } catch {
    return undefined;
  }
}

function stringifyExactly(value: unknown): string {
  const text: string | undefined = JSON.stringify(value, replaceValue);
  if (text === undefined) throw new TypeError(`it is a ${typeof value}`);
  return text;
}

function replaceValue(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === "bigint") return rawJSON(value.toString());
  const defect = findDefect(value, this[key]);
  if (defect) throw new TypeError(`${key ? `the property "${key}"` : "it"} is ${defect}`);
  // Without an exponent, the number would be decoded as a bigint.
  return typeof value === "number" && Math.abs(value) > 2 ** 64 ? rawJSON(value.toExponential()) : value;
}

/** `value` is `original` after its `toJSON` method. */
function findDefect(value: unknown, original: unknown): string | undefined {
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return String(value);
    const mayBeRounded = Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 64;
    return mayBeRounded ? `${value}, which may have been rounded: use a bigint` : undefined;
  }
  if (value instanceof Map || value instanceof Set || value instanceof Promise) {
    return `a ${value.constructor.name}, which would become {}`;
  }
  return value === null && original instanceof Date ? "an invalid Date" : undefined;
}

function reviveInteger(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return value;
  const source = context?.source ?? "";
  return /^-?\d+$/.test(source) ? BigInt(source) : value;
}
