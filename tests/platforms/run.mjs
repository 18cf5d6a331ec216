// Cargo's runner for tests that are built for wasm32-unknown-unknown. A panic traps, and so fails the run.
import { readFileSync } from "node:fs";
import { join } from "node:path";

const memory = (start, length) => new Uint8Array(instance.exports.memory.buffer, start, length);
const text = (start, length) => new TextDecoder().decode(memory(start, length));
const system = {
  read_file(name, length, start, room) {
    const bytes = readFileSync(join(process.env.KINERIG_PLATFORM_FILES, text(name, length)));
    if (bytes.length <= room) memory(start, room).set(bytes);
    return bytes.length;
  },
  print_line: (start, length) => console.log(text(start, length)),
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { system });
process.exitCode = instance.exports.main(0, 0);
