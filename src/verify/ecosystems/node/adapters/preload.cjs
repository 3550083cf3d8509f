// Node loads this into every process of a package's test script. It records the files that each process loads, and
// has the first test runner that it meets write a report.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const vm = require("node:vm");
const { isMainThread } = require("node:worker_threads");
const { REPORTS, describe, emit, recordLoaded } = require("./events.cjs");

/** Marks the processes below a runner. A runner that a test starts is part of that test, and must not report. */
const BELOW_RUNNER = "TRIBUNAL_BELOW_RUNNER";
/** A side with no tests is then empty, and not broken. Tribunal never takes an empty run for a pass. */
const NO_TESTS_IS_OK = "--passWithNoTests";

/**
 * The only test files to run. None means all of them.
 * @type {string[]}
 */
const only = JSON.parse(fs.readFileSync(path.join(__dirname, "only.json"), "utf8"));

/** These only read the code, and would refuse it once it has probes. */
const LINTERS = /\/node_modules\/(eslint|xo|standard|semistandard|prettier|tsd|oxlint|jshint|eclint|@biomejs\/biome)\//;

/** @type {{ state: { mochaTest: unknown } } | undefined} */
const probes = fs.existsSync(path.join(__dirname, "probes.cjs")) ? require("./probes.cjs") : undefined;

/** How many failures end a run, with 0 for no limit. */
const bail = probes && fs.existsSync(path.join(__dirname, "../probes/stop-at-first-failure")) ? 1 : 0;

/** jest and vitest load each module through `vm`. Their workers can be killed, so each is recorded at once. */
function recordVmScripts() {
  /** @type {any} */
  const patchable = vm;
  /** @param {any[]} parameters */
  const record = (parameters) => {
    const options = parameters.at(-1);
    if (parameters.length > 1) recordLoaded(options?.filename ?? options?.identifier ?? options);
  };
  for (const name of ["Script", "SourceTextModule", "compileFunction", "runInThisContext", "runInContext"]) {
    if (!patchable[name]) continue;
    patchable[name] = new Proxy(patchable[name], {
      apply: (target, self, parameters) => (record(parameters), Reflect.apply(target, self, parameters)),
      construct: (target, parameters, derived) => (record(parameters), Reflect.construct(target, parameters, derived)),
    });
  }
}

/**
 * It is never closed, because V8 then discards the counts from which c8 and Node work out a project's own coverage.
 * @type {import("node:inspector").Session | undefined}
 */
let session;

/** Asks V8 for every script that it has, and for each later one. This is the one way to see ES modules in Node 18. */
function recordParsedScripts() {
  session = new (require("node:inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => recordLoaded(params.url));
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
}

/** @param {(filename: string, exports: any) => void} onLoaded */
function watchCommonJs(onLoaded) {
  /** @type {any} */
  const prototype = Module.prototype;
  const load = prototype.load;
  /** @param {string} filename */
  prototype.load = function (filename) {
    recordLoaded(filename);
    const result = load.call(this, filename);
    onLoaded(filename, this.exports);
    return result;
  };
}

/** @param {any} Runner mocha's class of that name. */
function reportFromMocha(Runner) {
  const run = Runner.prototype.run;
  /** @param {any} suite */
  const prepare = (suite) => {
    suite.bail(bail > 0);
    if (only.length > 0) suite.tests = suite.tests.filter((/** @type {any} */ test) => only.includes(test.file));
    suite.suites.forEach(prepare);
  };
  const reported = new WeakSet();
  /** @param {string} status */
  const report = (status) => (/** @type {any} */ test, /** @type {any} */ error) => {
    const message = error ? String(error.stack ?? error) : "";
    const name = test.titlePath().join(" > ");
    // mocha can fail a test that it has reported already, as for a leaked global.
    const further = reported.has(test) && error ? { case: " (later failure)", is_further_failure: true } : {};
    reported.add(test);
    emit("test", { file: test.file ?? test.parent?.file ?? "", name, status, message, errors: describe(error), ...further });
  };
  /** @param {any[]} parameters */
  Runner.prototype.run = function (...parameters) {
    if (!process.env[BELOW_RUNNER]) {
      process.env[BELOW_RUNNER] = "1";
      emit("started");
      prepare(this.suite);
      this.on("pass", report("pass")).on("fail", report("fail")).on("pending", report("skip"));
      this.on("end", () => emit("finished"));
      if (probes) {
        this.on("test", (/** @type {unknown} */ test) => (probes.state.mochaTest = test));
        this.on("test end", () => (probes.state.mochaTest = undefined));
      }
    }
    return run.apply(this, parameters);
  };
}

/**
 * Adds to the runner's arguments, in place of any that it has of the options named in `replaced`.
 * @param {string[]} replaced
 * @param {string[]} added
 */
function addArguments(replaced, added) {
  /** @param {string} word */
  const isReplaced = (word) => replaced.includes(word.split("=")[0]);
  const kept = process.argv.filter((word, index, all) => {
    return !isReplaced(word) && !(/^\d+$/.test(word) && isReplaced(all[index - 1] ?? ""));
  });
  process.argv = [...kept, ...added];
  process.env[BELOW_RUNNER] = "1";
}

function reportFromJest() {
  const original = process.argv;
  const files = only.length > 0 ? ["--runTestsByPath", ...only] : [];
  const report = ["--json", `--outputFile=${REPORTS}/results-${process.pid}.json`];
  if (probes) addArguments(["--coverage"], ["--coverage=false"]);
  addArguments(["--bail", "-b", "--watch", "--watchAll", NO_TESTS_IS_OK], ["--bail=0", NO_TESTS_IS_OK, ...report, "--ci", ...files]);
  // jest may run tests in its own process, where those that read the arguments must not find these.
  setImmediate(() => (process.argv = original));
}

function reportFromVitest() {
  const report = ["--reporter=default", "--reporter=json", `--outputFile.json=${REPORTS}/results-${process.pid}.json`];
  const { version } = JSON.parse(fs.readFileSync(path.join(entry, "../package.json"), "utf8"));
  const hasBailAndRetry = !version.startsWith("0.") || parseInt(version.slice(2)) >= 34;
  const options = ["--run", ...(hasBailAndRetry ? [`--bail=${bail}`, "--retry=0"] : []), NO_TESTS_IS_OK];
  if (probes) addArguments(["--coverage", "--coverage.enabled", "--typecheck"], ["--coverage.enabled=false"]);
  addArguments(["--bail", "--retry", "--watch", "--run", NO_TESTS_IS_OK], [...options, ...report, ...only]);
}

/** Node has read its own options already, so it is started again with a reporter added. */
function reportFromNodeTest() {
  /** @param {string} option */
  const countOf = (option) => process.execArgv.filter((word) => word.split("=")[0] === option).length;
  const options = [...process.execArgv];
  if (countOf("--test-reporter") === 0) options.push("--test-reporter=spec");
  if (countOf("--test-reporter-destination") === 0) options.push("--test-reporter-destination=stdout");
  options.push(`--test-reporter=${__dirname}/node_reporter.cjs`, "--test-reporter-destination=stdout");
  const files = only.length > 0 ? only : process.argv.slice(1);
  const env = { ...process.env, [BELOW_RUNNER]: "1" };
  const { status } = require("node:child_process").spawnSync(process.execPath, [...options, ...files], { env, stdio: "inherit" });
  process.exit(status ?? 137);
}

function entryPoint() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

const entry = isMainThread ? entryPoint() : "";
const mayReport = isMainThread && !process.env[BELOW_RUNNER];
// The process that `node --test` starts its files from has no inspector, and aborts when asked for one.
const isTestLauncher = process.execArgv.includes("--test");
const isPackageManager = /\/(npm-cli|npx-cli|pnpm|yarn[\w.-]*)\.[cm]?js$/.test(entry);

if (probes && (LINTERS.test(entry) || (entry.endsWith("/tsc") && process.argv.includes("--noEmit")))) process.exit(0);
if (!isPackageManager) {
  recordVmScripts();
  watchCommonJs((filename, exports) => {
    if (mayReport && /\/mocha\/lib\/runner\.c?js$/.test(filename)) reportFromMocha(exports.Runner ?? exports);
  });
  if (!isMainThread) recordParsedScripts();
  else if (!isTestLauncher) process.on("exit", recordParsedScripts);
}
if (mayReport) {
  if (isTestLauncher) reportFromNodeTest();
  else if (/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(entry)) reportFromJest();
  else if (/\/vitest\/vitest\.mjs$/.test(entry) && !["bench", "list"].includes(process.argv[2])) reportFromVitest();
  else if (probes && entry.endsWith("/tap/bin/run.js")) addArguments([], ["--no-coverage"]);
  else if (probes && entry.endsWith("/tap/dist/esm/run.mjs")) addArguments([], ["--disable-coverage", "--allow-empty-coverage"]);
  else if (/\/ava\/(entrypoints\/)?cli\.m?js$/.test(entry)) addArguments(["--verbose", "--fail-fast"], ["--tap"]);
}

// With a name that is no path, this file stays out of a project's own coverage.
//# sourceURL=tribunal-preload
