// What the probes and mutants in a changed file call. It notes which test reaches each of them.
"use strict";

const { appendFileSync, readFileSync } = require("node:fs");
const path = require("node:path");
const recorder = require("./record.cjs");
const replayer = require("./replay.cjs");

const FOLDER = path.join(__dirname, "../probes");
const mutants = new Set(readFileSync(`${FOLDER}/mutants`, "utf8").split(" ").filter(Boolean).map(Number));

const state = {
  /** The test that mocha is running. @type {any} */
  mochaTest: undefined,
  /** The probes that the running test has reached, in order. @type {Set<number>} */
  reached: new Set(),
  writesHits: mutants.size === 0,
};
/** @type {unknown} */
let lastTest;

/**
 * Something that stays the same for as long as one test runs.
 * @param {any} scope The global object of the code that asks.
 */
function runningTest(scope) {
  return scope.__vitest_worker__?.current ?? state.mochaTest ?? scope.expect?.getState?.().currentTestName;
}

/**
 * The file and the name of the running test, as far as its runner tells.
 * @param {any} scope
 * @returns {[string, string]}
 */
function nameOfTest(scope) {
  const vitest = scope.__vitest_worker__;
  if (vitest) {
    const names = [];
    for (let task = vitest.current; task && task !== task.file && !task.filepath; task = task.suite) names.unshift(task.name);
    return [vitest.filepath ?? "", names.filter(Boolean).join(" > ")];
  }
  if (state.mochaTest) return [state.mochaTest.file ?? "", state.mochaTest.titlePath().join(" > ")];
  const jest = scope.expect?.getState?.();
  if (jest?.testPath) return [jest.testPath, jest.currentTestName ?? ""];
  // Other runners are known only by the file of tests that is on the stack, or that the process started with.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = Infinity;
  const files = new Error().stack?.match(/\/[^/][^\s():]*(?=:\d+:\d+)/g) ?? [];
  Error.stackTraceLimit = stackTraceLimit;
  const tests = [...files.reverse(), process.argv[1]].filter((file) => testFiles().has(file));
  return [tests[0] ?? "", ""];
}

/** @type {Set<string> | undefined} */
let knownTestFiles;
function testFiles() {
  knownTestFiles ??= new Set(JSON.parse(readFileSync(`${FOLDER}/test-files.json`, "utf8")));
  return knownTestFiles;
}

/** @param {any} scope */
function probesFor(scope) {
  const probes = {
    scope,
    note: recorder.note,
    /**
     * Returns whether the mutant of that number is switched on.
     * @param {number} number
     */
    hit(number) {
      if (state.writesHits && runningTest(scope) !== lastTest) {
        lastTest = runningTest(scope);
        state.reached.clear();
      }
      if (!state.reached.has(number)) {
        state.reached.add(number);
        if (state.writesHits) writeHit(number, scope);
      }
      return mutants.has(number);
    },
    /** @type {(value: any, name?: string, source?: object) => any} */
    track: (value, name, source) => recorder.track(value, nameOfFile, name, source),
    /** @param {Record<string, unknown>} modules */
    replay: (modules) => replayer.replay(modules, scope, state, FOLDER),
  };
  let file = "";
  const nameOfFile = () => (file = nameOfTest(scope)[0] || file);
  Object.defineProperty(scope, "__tribunalProbes", { value: probes, configurable: true, writable: true });
  return probes;
}

/**
 * @param {number} number
 * @param {any} scope
 */
function writeHit(number, scope) {
  const [file, name] = nameOfTest(scope);
  // Where one process runs all files and names no test, only the first file to reach a probe is seen.
  const others = runningTest(scope) === undefined && file !== process.argv[1] ? `${number}\t\t\n` : "";
  appendFileSync(`${FOLDER}/hits-${process.pid}`, `${number}\t${file}\t${name.replaceAll("\n", " ")}\n${others}`);
}

/** @type {any} */ (process).tribunalProbes = probesFor;
probesFor(globalThis);

module.exports = { state };
