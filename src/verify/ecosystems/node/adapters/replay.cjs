// Makes the calls in `batch.json`, and reports each one's result on a line of `results.jsonl`.
"use strict";

const { openSync, readFileSync, writeSync } = require("node:fs");
const { performance } = require("node:perf_hooks");
const { inspect, types } = require("node:util");
const vm = require("node:vm");

// Bound now, since a test's set-up can fake the clock.
const { clearTimeout, setTimeout } = globalThis;
const now = performance.now.bind(performance);

const MOST_ITEMS = 50;
const LONGEST_TEXT = 20000;
const INSPECT_OPTIONS = { depth: 4, breakLength: Infinity, compact: true, maxArrayLength: MOST_ITEMS };
const HANGS = { ending: "hangs", type: "hang", text: "does not return" };
const UNUSABLE = { ending: "unusable", type: "", text: "" };

/**
 * @param {any} value
 * @returns {boolean}
 */
function isData(value, depth = 0) {
  if (typeof value !== "object" || value === null) return typeof value !== "function" && typeof value !== "symbol";
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || (prototype !== null && Object.getPrototypeOf(prototype) === null);
  const holdsData = isPlain && depth <= INSPECT_OPTIONS.depth && Object.values(value).every((item) => isData(item, depth + 1));
  return holdsData && Object.keys(value).length <= MOST_ITEMS;
}

/**
 * What a caller can see of a value. A function's name and an object's private fields may change with no one the wiser.
 * @param {any} value
 * @returns {string}
 */
function show(value, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "[Function]";
  const isBuiltIn = types.isDate(value) || types.isRegExp(value) || types.isMap(value) || types.isSet(value) || ArrayBuffer.isView(value);
  if (typeof value !== "object" || value === null || isBuiltIn) return inspect(value, INSPECT_OPTIONS);
  if (types.isNativeError(value)) return `[${value.name}: ${value.message}]`;
  if (depth > INSPECT_OPTIONS.depth) return "...";
  if (Array.isArray(value)) {
    const items = [];
    for (const item of value) {
      if (items.push(items.length < MOST_ITEMS ? show(item, depth + 1) : "...") > MOST_ITEMS) break;
    }
    return `[${items.join(", ")}]`;
  }
  const prototype = Object.getPrototypeOf(value);
  const className = prototype && Object.getPrototypeOf(prototype) ? `${value.constructor?.name} ` : "";
  if (className && !String(value).startsWith("[object ")) return `${className}${JSON.stringify(String(value))}`;
  const entries = Object.entries(value).filter(([key]) => !className || !/^[_$]/.test(key));
  entries.sort(([one], [other]) => (one < other ? -1 : 1));
  const fields = entries.map(([key, item]) => `${/^[A-Za-z]\w*$/.test(key) ? key : JSON.stringify(key)}: ${show(item, depth + 1)}`);
  return `${className}{${fields.join(", ")}}`;
}

/**
 * @param {Iterable<unknown>} generator
 * @returns {any}
 */
function iterated(generator) {
  const items = [];
  try {
    for (const item of generator) if (items.push(item) > MOST_ITEMS) break;
  } catch (error) {
    return raised(error, "[...{}]");
  }
  const view = isData(items) ? { of_call: "[...{}]", equals: show(items) } : null;
  return { ending: "returns", type: "Generator", text: show(items), view };
}

/**
 * @param {any} value
 * @returns {any}
 */
function returned(value, isAwaited = false) {
  if (types.isGeneratorObject(value) && Symbol.iterator in value) return iterated(value);
  const text = show(value).slice(0, LONGEST_TEXT);
  const type = value === null ? "null" : typeof value === "object" ? (value.constructor?.name ?? "Object") : typeof value;
  const call = isAwaited ? "await {}" : "{}";
  let view = null;
  if (isData(value)) view = { of_call: call, equals: text };
  else if (text.endsWith('"') || types.isRegExp(value)) view = { of_call: `String(${call})`, equals: JSON.stringify(String(value)) };
  else if (type !== "function") view = { of_call: `JSON.stringify(${call})`, equals: jsonLiteral(value) };
  return { ending: "returns", type, text, view: view?.equals ? view : null };
}

/** @param {unknown} value */
function jsonLiteral(value) {
  try {
    return JSON.stringify(JSON.stringify(value));
  } catch {
    return undefined;
  }
}

/**
 * @param {any} error
 * @param {string} ofCall How a test gets as far as the error.
 */
function raised(error, ofCall = "{}") {
  const type = String(error?.name ?? typeof error);
  const firstFrame = /\n\s+at .*/.exec(String(error?.stack))?.[0] ?? "";
  // These errors, from the call's own code, mean that this side lacks a name.
  const isFromTheCall = firstFrame.includes("eval at") || firstFrame.includes("new Function");
  if (isFromTheCall && ["TypeError", "ReferenceError", "SyntaxError"].includes(type)) return UNUSABLE;
  const isOutOfStack = type === "RangeError" && String(error.message).includes("call stack");
  const text = `${type}: ${error?.message ?? error}`.slice(0, LONGEST_TEXT);
  const view = { of_call: ofCall, equals: JSON.stringify(isData(error) && typeof error === "object" ? "[object Object]" : String(error)) };
  return { ending: "raises", type: isOutOfStack ? "RecursionError" : type, text, view };
}

/**
 * @param {any} call
 * @param {Record<string, any>} modules
 * @param {any} scope The global object that the project's code runs with.
 */
function perform(call, modules, scope) {
  /** @type {{ module: string, member: string | null, local: string }[]} */
  const imports = call.imports;
  const body = [...call.statements, `return (${call.expression});`].join(";\n");
  const values = imports.map(({ module, member }) => (member === null ? modules[module] : modules[module]?.[member]));
  return new scope.Function(...imports.map(({ local }) => local), body)(...values);
}

/**
 * @param {Promise<unknown>} promise
 * @param {number} limit
 */
async function settled(promise, limit) {
  /** @type {any} */
  let timer;
  const timeUp = new Promise((resolve) => (timer = setTimeout(resolve, limit, HANGS)));
  const result = await Promise.race([promise.then((value) => returned(value, true)).catch((error) => raised(error, "await {}")), timeUp]);
  clearTimeout(timer);
  return result;
}

/**
 * @param {Record<string, unknown>} modules
 * @param {any} scope
 * @param {{ reached: Set<number>, writesHits: boolean }} probes
 * @param {string} folder
 */
async function replay(modules, scope, probes, folder) {
  const batch = JSON.parse(readFileSync(`${folder}/batch.json`, "utf8"));
  const output = openSync(`${folder}/results.jsonl`, "a");
  const deadline = now() + batch.batch_limit_ms;
  probes.writesHits = false;
  // Only a script's time limit can stop a loop that never ends.
  const context = vm.createContext({});
  const script = new vm.Script("work()");
  for (const [index, call] of batch.calls.entries()) {
    if (now() > deadline) break;
    probes.reached.clear();
    context.work = () => {
      try {
        const value = perform(call, modules, scope);
        return types.isPromise(value) ? settled(value, batch.call_limit_ms) : returned(value);
      } catch (error) {
        return raised(error);
      }
    };
    let result;
    try {
      result = await script.runInContext(context, { timeout: batch.call_limit_ms });
    } catch {
      result = HANGS;
    }
    const line = JSON.stringify({ index, probes: [...probes.reached], ...result }, (_, value) =>
      typeof value === "string" ? Buffer.from(value).toString() : value,
    );
    writeSync(output, `${line}\n`);
  }
}

module.exports = { replay };
