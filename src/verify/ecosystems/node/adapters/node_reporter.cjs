// A reporter for `node --test` that passes each test's result on to Tribunal.
"use strict";

const path = require("node:path");
const { describe, emit } = require("./events.cjs");

/**
 * @param {AsyncIterable<{ type: string, data: any }>} events
 * @returns {AsyncGenerator<string>}
 */
module.exports = async function* report(events) {
  emit("started");
  /**
   * The names of the tests and suites that are open, outermost first.
   * @type {string[]}
   */
  const open = [];
  /** @type {Map<string, string>} */
  const errorOutput = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") {
      open.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:stderr") {
      const file = path.resolve(data.file);
      errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message).slice(-8000));
    } else if (type === "test:pass" || type === "test:fail") {
      const file = path.resolve(data.file ?? data.name);
      const error = data.details?.error;
      const cause = error?.cause ?? error;
      const message = error ? String(cause?.stack ?? cause) : "";
      const name = [...open.slice(0, data.nesting), data.name].join(" > ");
      if (data.nesting === 0 && path.resolve(data.name) === file) {
        // A file is reported as a test of its own when it has none, or fails outside them.
        if (!error) emit("test", { file, name: "", status: "pass" });
        else if (error.failureType !== "subtestsFailed") emit("broken", { file, message: errorOutput.get(file) ?? message });
      } else if (error?.failureType === "subtestsFailed") {
        emit("failing_parent", { file, name });
      } else if (error || data.details?.type !== "suite") {
        const status = data.skip || data.todo ? "skip" : error ? "fail" : "pass";
        emit("test", { file, name, status, message, errors: describe(cause) });
      }
    }
  }
  emit("finished");
  yield "";
};

// With a name that is no path, this file stays out of a project's own coverage.
//# sourceURL=tribunal-node_reporter
