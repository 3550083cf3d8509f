// Writes a test runner's events, and the files that a process loads, for Tribunal to read.
"use strict";

// Bound now, since tests can replace the functions of `fs`.
const { appendFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const REPORTS = path.join(__dirname, "../reports");
const TREE = path.join(__dirname, "../../tree/");
const CAUSE_LIMIT = 8;

/** @type {Set<string>} */
const recorded = new Set();

/**
 * @param {string} event
 * @param {object} [fields]
 */
function emit(event, fields = {}) {
  // A lone surrogate is not valid in the JSON that Tribunal reads.
  const line = JSON.stringify({ event, ...fields }, (_, value) =>
    typeof value === "string" ? Buffer.from(value).toString() : value,
  );
  appendFileSync(`${REPORTS}/events-${process.pid}.jsonl`, `${line}\n`);
}

/** @param {unknown} location A path or a file URL. */
function recordLoaded(location) {
  if (typeof location !== "string" || recorded.has(location)) return;
  recorded.add(location);
  try {
    const file = location.startsWith("file://") ? fileURLToPath(location) : location.split("?")[0];
    if (file.startsWith(TREE) && !file.includes("/node_modules/")) {
      appendFileSync(`${REPORTS}/loaded-${process.pid}.txt`, `${file}\n`);
    }
  } catch {
    // The file then counts as not loaded.
  }
}

/**
 * An error, and then its causes.
 * @param {any} error
 * @returns {object[]}
 */
function describe(error) {
  const chain = [];
  /** @param {unknown} value */
  const text = (value) => (typeof value === "string" ? value : null);
  for (let next = error; next && chain.length < CAUSE_LIMIT; next = next.cause) {
    chain.push({ types: [String(next.name)], code: text(next.code), path: text(next.path) });
  }
  return chain;
}

module.exports = { REPORTS, describe, emit, recordLoaded };

// With a name that is no path, this file stays out of a project's own coverage.
//# sourceURL=tribunal-events
