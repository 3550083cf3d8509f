const globals = { process: "readonly", __dirname: "readonly", Buffer: "readonly", setImmediate: "readonly" };
module.exports = [require("@eslint/js").configs.recommended, { languageOptions: { globals } }];
