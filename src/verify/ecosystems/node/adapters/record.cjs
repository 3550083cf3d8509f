// Records each call that goes from a test into the project, one JSON object on each line.
//
// Tribunal rewrites a test's `f(x)` as `track(f)(x)`, and its `o.m(x)` as `track(o).m(x)`.
"use strict";

const { appendFileSync } = require("node:fs");
const path = require("node:path");
const { types } = require("node:util");

const OUTPUT = path.join(__dirname, `../probes/calls-${process.pid}-${require("node:worker_threads").threadId}.jsonl`);
const MOST_CALLS = 6000;
const MOST_ITEMS = 60;
const LONGEST_TEXT = 4000;
const DEEPEST = 8;

/**
 * How to write each object that a test imported from the project, or that a recorded call gave.
 * @type {WeakMap<object, any>}
 */
const known = new WeakMap();
let steps = 0;

/** @param {any[]} parts */
const join = (...parts) => ({ join: parts.map((part) => (typeof part === "string" ? { code: part } : part)) });
/** @type {(callee: any, values: any[]) => any} */
const callOf = (callee, values) => join(callee, "(", { arguments: values }, ")");
/** @type {(value: unknown) => boolean} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/** @param {any} value */
function isPlainData(value) {
  if (typeof value === "function") return false;
  const prototype = Object.getPrototypeOf(value);
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  return Array.isArray(value) || (isPlain && Object.values(value).every((item) => typeof item !== "function"));
}

/**
 * A value as the source code that would make it. It throws if none is known.
 * @param {any} value
 * @returns {any}
 */
function write(value, depth = 0) {
  if (value === null) return { null: null };
  if (typeof value === "boolean") return { bool: value };
  if (typeof value === "string" && value.length <= LONGEST_TEXT && Buffer.from(value).toString() === value) return { text: value };
  if (typeof value === "number" && Number.isFinite(value)) return Number.isSafeInteger(value) ? { int: value } : { float: value };
  if (typeof value === "number" || value === undefined) return join(String(value));
  if (typeof value === "bigint") return join(`${value}n`);
  if (!isObject(value) || depth > DEEPEST) throw new TypeError("not writable");
  if (known.has(value)) return known.get(value);
  if (types.isRegExp(value)) return join(String(value));
  if (types.isDate(value)) return callOf("new Date", [write(value.getTime())]);
  if (types.isMap(value) || types.isSet(value)) return callOf(types.isMap(value) ? "new Map" : "new Set", [write([...value], depth + 1)]);
  if (Buffer.isBuffer(value)) return callOf("Buffer.from", [write([...value], depth + 1)]);
  // A function that calls anything has been rewritten, and may use its test's variables.
  if (typeof value === "function" && !/__tribunal|__vi|\[native code\]|\bcov_/.test(String(value))) return join(`(${value})`);
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
  if (!isPlain || typeof value === "function" || Object.keys(value).length > MOST_ITEMS) throw new TypeError("not writable");
  if (Array.isArray(value)) return { list: { open: "[", items: Array.from(value, (item) => write(item, depth + 1)), close: "]" } };
  const items = Object.entries(value).map(([key, item]) => ({ entry: [{ text: key }, write(item, depth + 1)] }));
  return { list: { open: "{", items, close: "}" } };
}

/**
 * Makes a call, and records it if its arguments can be written.
 * @param {{ callee: any, label: string, target?: number, testFile: () => string }} call
 * @param {any[]} values
 * @param {() => any} perform
 */
function record({ callee, label, target, testFile }, values, perform) {
  let value;
  try {
    value = callOf(callee, values.map((item) => write(item)));
  } catch {
    return perform();
  }
  const id = ++steps;
  let raised = true;
  try {
    const result = perform();
    raised = false;
    const isOwnObject = isObject(result) && !isPlainData(result) && !types.isPromise(result) && !types.isRegExp(result);
    if (isOwnObject && !known.has(result)) known.set(result, { result: id });
    return result;
  } finally {
    appendFileSync(OUTPUT, `${JSON.stringify({ id, label, value, target, raised, test_file: testFile() })}\n`);
  }
}

/**
 * Remembers how a test names something that it imports from the project.
 * @param {any} value
 * @param {string} text
 * @param {object} source
 */
function note(value, text, source) {
  if (isObject(value) && !isPlainData(value)) known.set(value, { name: { text, import: source } });
  return value;
}

/**
 * A stand-in for `value` that records the one call that is about to be made through it.
 * @param {any} value
 * @param {() => string} testFile
 * @param {string} [text] How the test names `value`, if that starts with an import from the project.
 * @param {object} [source] That import.
 */
function track(value, testFile, text, source) {
  if (!isObject(value) || steps >= MOST_CALLS) return value;
  const written = source ? { name: { text, import: source } } : known.get(value);
  if (!written) return value;
  if (!isPlainData(value)) known.set(value, written);
  const label = written.name?.text ?? value.constructor?.name ?? "";
  return new Proxy(function () {}, {
    apply: (_, self, values) => record({ callee: written, label, testFile }, values, () => Reflect.apply(value, self, values)),
    construct: (_, values) => record({ callee: join("new ", written), label, testFile }, values, () => Reflect.construct(value, values)),
    get: (_, name) => {
      const method = value[name];
      if (typeof method !== "function") return method;
      const call = { callee: join(written, `.${String(name)}`), label: `${label}.${String(name)}`, target: written.result, testFile };
      return (/** @type {any[]} */ ...values) => record(call, values, () => Reflect.apply(method, value, values));
    },
  });
}

module.exports = { note, track };
