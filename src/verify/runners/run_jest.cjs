// Jest may run tests in its own process, where those that read `process.argv` must not find Tribunal's options.
/** @type {string[]} */
const [entry, ...options] = process.argv.splice(2);
process.argv[1] = entry;
process.env.NODE_ENV ??= "test";
/** @type {{ run(options: string[]): Promise<void> }} */
const jest = require(require("node:path").join(entry, "../.."));
jest.run(options);
