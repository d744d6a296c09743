// inside.js MODE: JavaScript whose stacks and times are known. See workload.h for the protocol.
const fs = require("fs");
const http = require("http");

function sayAndWait(word) {
  fs.writeSync(1, word + "\n");
  fs.readSync(0, Buffer.alloc(1));
}

function cpuMs() {
  const used = process.cpuUsage();
  return (used.user + used.system) / 1000;
}

// Each closure is new, and so has moved or died by the time that procstat reads the sample.
function spin(ms) {
  for (const end = cpuMs() + ms; cpuMs() < end;) {
    const step = function young(n) { return JSON.stringify({ n, text: "x".repeat(n % 9) }).length; };
    Array.from({ length: 2000 }, (_, i) => i).map(step);
  }
}

class Cart {
  heavy() { spin(70); }
}
const light = () => spin(30);

// The collector's helpers park the thread many times meanwhile.
function rebuildTable() {
  const table = [];
  for (let i = 0, end = Date.now() + 400; Date.now() < end; i++) table[i % 100000] = { i };
}

// V8 inlines the first three into the last.
function brief(x) { for (let i = 0; i < 100; i++) x = (x * 31 + i) % 1000003; return x; }
function lengthy(x) { for (let i = 0; i < 300; i++) x = (x * 31 + i) % 1000003; return x; }
function both(x) { return lengthy(brief(x)); }
function repeat(count) {
  let x = 1;
  for (let i = 0; i < count; i++) x = both(x);
  return x;
}

const modes = {
  inlined() {
    for (let i = 0; i < 100; i++) repeat(1000);
    sayAndWait("ready");
    for (const end = cpuMs() + 1500; cpuMs() < end;) repeat(1000);
    sayAndWait("done");
  },
  running() {
    sayAndWait("ready");
    for (let i = 0; i < 20; i++) {
      new Cart().heavy();
      light();
    }
    sayAndWait("done");
  },
  gc() {
    const live = Array.from({ length: 1e6 }, (_, i) => ({ i }));
    sayAndWait("ready");
    for (let i = 0; i < 40; i++) gc();
    sayAndWait(live.length && "done");
  },
  serving() {
    const server = http.createServer((request, response) => {
      if (request.url === "/later") setTimeout(rebuildTable, 20);
      response.end();
    });
    server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}\nready`));
  },
};
modes[process.argv[2]]();
