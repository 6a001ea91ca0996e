// Run by ../cli/debugging.rs, which sets QVM to the binary, and SAMPLES and HILL to sample modules.

const assert = require('node:assert/strict');
const { spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { DebugClient } = require('@vscode/debugadapter-testsupport');

const samples = fs.realpathSync(process.env.SAMPLES);
const folder = path.join(samples, 'laps');
const game = path.join(folder, 'laps.qvm');
const source = path.join(folder, 'laps.c');
const thread = { threadId: 1 };

/** The line of laps.c that ends with this mark. */
function marked(mark) {
  const lines = fs.readFileSync(source, 'utf8').split('\n');
  return { path: source, line: 1 + lines.findIndex((line) => line.endsWith(`/* ${mark} */`)) };
}

/** Gives `body` a client of `qvm debug WORDS`, which must then exit cleanly when it disconnects. */
async function debug(words, body) {
  const adapter = spawn(process.env.QVM, ['debug', ...words], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exit = once(adapter, 'exit');
  const client = new DebugClient('', '', 'qvm');
  client.defaultTimeout = 120_000;
  client.connect(adapter.stdout, adapter.stdin);
  client.printed = '';
  client.on('output', (event) => (client.printed += event.body.output));
  try {
    await body(client);
    await client.disconnectRequest();
    assert.deepEqual(await exit, [0, null]);
  } finally {
    adapter.kill('SIGKILL');
  }
}

async function go(client, request, reason, place) {
  await Promise.all([client.assertStoppedLocation(reason, place), client.send(request, thread)]);
}

async function launchUntil(client, launch, reason, place) {
  const stopped = client.assertStoppedLocation(reason, place);
  await Promise.all([client.configurationSequence(), client.launch(launch), stopped]);
}

/** Continues to the end, and gives the command's exit status. */
async function finish(client) {
  const events = ['exited', 'terminated'].map((name) => client.waitForEvent(name));
  const [exited] = await Promise.all([...events, client.continueRequest(thread)]);
  return exited.body.exitCode;
}

async function evaluate(client, expression) {
  return (await client.evaluateRequest({ expression })).body.result;
}

test('a run', () =>
  debug([], async (client) => {
    await client.hitBreakpoint({ program: game, sources: [folder] }, marked('call'));
    await go(client, 'stepIn', 'step', marked('multiply'));
    const { stackFrames } = (await client.stackTraceRequest(thread)).body;
    assert.deepEqual(stackFrames.map((frame) => frame.name), ['scaled', 'init', 'vmMain']);
    const { scopes } = (await client.scopesRequest({ frameId: stackFrames[0].id })).body;
    const { variables } = (await client.variablesRequest(scopes[0])).body;
    assert.deepEqual(variables.map((variable) => variable.value), ['21', '2']);
    await go(client, 'stepOut', 'step', marked('call'));
    await go(client, 'next', 'step', marked('memcpy'));
    assert.equal(await finish(client), 0);
    assert.equal(client.printed, 'laps');
  }));

test('a finding of the sanitizer', () =>
  debug(['run', 'errors.qvm', '--sanitize', '--', '9'], async (client) => {
    const launch = { cwd: path.join(samples, 'errors'), sources: ['.'] };
    await launchUntil(client, launch, 'exception', { path: /helpers\.c$/ });
    assert.equal((await client.exceptionInfoRequest(thread)).body.exceptionId, 'global-overrun');
    assert.equal(await finish(client), 1);
    assert.match(client.printed, /error: sanitizer: global-overrun/);
  }));

test('a match', () =>
  debug(['play', game, '--players', '1', '--sources', folder], async (client) => {
    await client.hitBreakpoint({}, marked('mistake'));
    assert.equal(await evaluate(client, 'frames'), '40');
    await client.setBreakpointsRequest({ source: { path: source }, breakpoints: [] });
    await go(client, 'continue', 'exception', marked('divide'));
    assert.equal((await client.exceptionInfoRequest(thread)).body.description, 'division by zero');
    assert.equal(await finish(client), 1);
    assert.match(client.printed, /^laps.*Player0.*error: division by zero/s);
  }));

test('a scenario', () =>
  debug([], async (client) => {
    const cwd = fs.realpathSync(process.env.HILL);
    const clearing = { path: path.join(cwd, 'hill.c'), line: 99 };
    await client.hitBreakpoint({ program: 'rounds.scenario', sources: ['.'], cwd }, clearing);
    assert.equal(await evaluate(client, 'pointsToWin'), '3');
    await client.setBreakpointsRequest({ source: clearing, breakpoints: [] });
    const { dataId } = (await client.dataBreakpointInfoRequest({ name: 'pointsToWin' })).body;
    await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
    await go(client, 'continue', 'data breakpoint', { path: clearing.path });
    assert.match(client.printed, /pointsToWin is changed from 3 to 0 by .*hill\.c:99/);
    assert.equal(await finish(client), 1);
    assert.match(client.printed, /FAIL {2}rounds\.scenario:12/);
  }));

test('a recording, from its fault back to the cause', async () => {
  const recording = path.resolve('crash.rec');
  assert.equal(spawnSync(process.env.QVM, ['play', game, '--record', recording]).status, 1);
  await debug([], async (client) => {
    await launchUntil(client, { program: recording, sources: [folder] }, 'exception', marked('divide'));
    await go(client, 'stepBack', 'step', marked('divide'));
    await go(client, 'stepBack', 'step', marked('last'));
    assert.equal(await evaluate(client, 'race+32'), '0');
    const { dataId } = (await client.dataBreakpointInfoRequest({ name: 'race+32' })).body;
    await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
    await go(client, 'reverseContinue', 'data breakpoint', marked('mistake'));
    assert.equal(await evaluate(client, 'arg0'), '8');
    assert.equal(await evaluate(client, 'race+32'), '2');
  });
});

test('a disconnect from an endless loop', () =>
  debug(['run', game, '--', '101'], async (client) => {
    await launchUntil(client, { sources: [folder], stopOnEntry: true }, 'entry', marked('entry'));
    await client.continueRequest(thread);
    await go(client, 'pause', 'pause', { path: source });
    await client.continueRequest(thread);
  }));
