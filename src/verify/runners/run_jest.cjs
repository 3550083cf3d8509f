// Jest may run tests in its own process, where those that read `process.argv` must not find Tribunal's options.
const [entry, ...options] = process.argv.splice(2);
process.argv[1] = entry;
process.env.NODE_ENV ??= "test";
require(require("node:path").join(entry, "../..")).run(options);
