// Computes, allocates and waits, for ever.
const cell = new Int32Array(new SharedArrayBuffer(4));
let kept = [];

function compute(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += Math.sqrt(i + sum);
  return sum;
}

function allocate(count) {
  kept = [];
  for (let i = 0; i < count; i++) kept.push({ i, text: [i] });
}

function pause(milliseconds) {
  Atomics.wait(cell, 0, 0, milliseconds);
}

function serve(scale) {
  compute(1000000 * scale);
  allocate(100000 * scale);
  pause(10 * scale);
}

// Until V8 compiles a function, its frames are the interpreter's.
for (let i = 0; i < 2000; i++) pause(0);
serve(1);
require("fs").writeSync(1, "ready\n");
for (;;) serve(1);
