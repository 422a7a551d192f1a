const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  {
    // The modules of release 0.1, which came before eslint.
    ignores: [
      "apps/pages/{dom,format,main,run_bar,server}.js",
      "apps/pages/pitch/{field,figures,ground,heat,match,page,playback,scoreboard,tables}.js",
      "apps/pages/topology/{arrange,detail,edges,graph,page,tap,tap_frames}.js",
    ],
  },
  js.configs.recommended,
  { files: ["apps/pages/**/*.js"], languageOptions: { globals: globals.browser } },
];
