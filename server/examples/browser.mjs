// node browser.mjs browser.wasm qagame.qvm PLAYERS SECONDS
// Only reading the two files needs Node. A page would fetch them.

import { readFile } from 'node:fs/promises';

const [wasmPath, gamePath, players, seconds] = process.argv.slice(2);
const game = await readFile(gamePath);
const { instance } = await WebAssembly.instantiate(await readFile(wasmPath));
const { memory, buffer, play } = instance.exports;

function bytes(length) {
  // This may grow the memory, so it comes first.
  const address = buffer(length) >>> 0;
  return new Uint8Array(memory.buffer, address, length);
}

bytes(game.length).set(game);
const seed = 1n;
const answer = new TextDecoder().decode(bytes(play(Number(players), Number(seconds), seed)));
console.log(answer);
process.exitCode = answer.startsWith('error: ') ? 1 : 0;
