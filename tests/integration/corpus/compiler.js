// compiler.js FILE: TypeScript's checker at work, under V8's profiler. See workload.h for the
// protocol.
const fs = require("fs");
const inspector = require("inspector");
const ts = require("/usr/share/nodejs/typescript");

function sayAndWait(word) {
  fs.writeSync(1, word + "\n");
  fs.readSync(0, Buffer.alloc(1));
}

function compile(rounds) {
  while (rounds--) ts.getPreEmitDiagnostics(ts.createProgram([process.argv[2]], { allowJs: true }));
}

const own = new inspector.Session();
compile(1);
own.connect();
own.post("Profiler.enable");
own.post("Profiler.start");
sayAndWait("ready");
compile(8);
sayAndWait("done");
own.post("Profiler.stop", (_, { profile }) => fs.writeFileSync("own.json", JSON.stringify(profile)));
