// Drives `nur acp` with the protocol's own SDK, which checks every message against its schema.
import * as acp from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";

const { agent, client } = acp.methods;
const cwd: string = process.cwd();

/** Starts nur, hands the connection to `work`, and returns every update that it sent. */
async function connect(work: (nur: acp.ClientContext) => Promise<void>): Promise<acp.SessionUpdate[]> {
  const child = spawn(process.argv[2], ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>);
  const updates: acp.SessionUpdate[] = [];
  let connection: acp.ClientContext | undefined;
  await acp
    .client({ name: "interop" })
    .onNotification(client.session.update, async ({ params }): Promise<void> => {
      updates.push(params.update);
      if (params.update.sessionUpdate === "tool_call_update" && JSON.stringify(params.update).includes("sleeping")) {
        await connection?.notify(agent.session.cancel, { sessionId: params.sessionId });
      }
    })
    .onRequest(client.session.requestPermission, ({ params }): acp.RequestPermissionResponse => {
      const allow = params.options.find((option) => option.kind === "allow_once");
      assert(allow);
      assert.equal(params.toolCall.status, "pending");
      console.log(`approved ${params.toolCall.toolCallId}`);
      return { outcome: { outcome: "selected", optionId: allow.optionId } };
    })
    .connectWith(stream, async (nur): Promise<void> => {
      connection = nur;
      await nur.request(agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
      await work(nur);
    });
  child.stdin.end();
  assert.deepEqual(await once(child, "exit"), [0, null]);
  return updates;
}

async function prompt(nur: acp.ClientContext, sessionId: string, text: string): Promise<acp.StopReason> {
  return (await nur.request(agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;
}

let sessionId = "";
const first = await connect(async (nur): Promise<void> => {
  const opened = await nur.request(agent.session.new, { cwd, mcpServers: [] });
  sessionId = opened.sessionId;
  assert.deepEqual(opened.configOptions?.map((option) => option.category), ["mode", "model", "thought_level"]);
  const set = await nur.request(agent.session.setConfigOption, { sessionId, configId: "mode", value: "manual" });
  assert.equal(set.configOptions[0].currentValue, "manual");
  assert.equal(await prompt(nur, sessionId, "fix the greeting"), "end_turn");
  assert.equal(readFileSync("greeting.txt", "utf8"), "hello\n");
  await nur.request(agent.session.setMode, { sessionId, modeId: "auto" });
  assert.equal(await prompt(nur, sessionId, "now wait"), "cancelled");
});
const kinds = new Set<string>(first.map((update) => update.sessionUpdate));
for (const kind of ["agent_message_chunk", "tool_call", "tool_call_update", "plan", "available_commands_update", "current_mode_update", "config_option_update"]) {
  assert(kinds.has(kind), `no ${kind}`);
}

const second = await connect(async (nur): Promise<void> => {
  await nur.request(agent.session.load, { sessionId, cwd, mcpServers: [] });
  assert.equal(await prompt(nur, sessionId, "what did you do?"), "end_turn");
});
assert.equal(second.filter((update) => update.sessionUpdate === "user_message_chunk").length, 2);
console.log(`${first.length} updates, then ${second.length} after a reload`);
