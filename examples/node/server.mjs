// An MCP server on the official SDK. From the repository's root:
//
//   npm install --prefix examples/node
//   patchbay call --with "node examples/node/server.mjs" query_user user_id=001
//
// Standard output carries the protocol, so log with console.error.

import { McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

/** @typedef {{ user_id: string, name: string, email: string, city: string, age: number }} User */

/** @type {readonly User[]} */
const users = [
  { user_id: "001", name: "Alice Sample", email: "alice@example.com", city: "London", age: 28 },
  { user_id: "002", name: "Bob Sample", email: "bob@example.com", city: "Toronto", age: 35 },
  { user_id: "003", name: "张三", email: "zhangsan@example.com", city: "北京", age: 42 },
];

// With both hints, a host may run the tool without approval.
const annotations = { readOnlyHint: true, openWorldHint: false };

/**
 * @param {string} text
 * @returns {import("@modelcontextprotocol/server").CallToolResult}
 */
function createTextResult(text) {
  return { content: [{ type: "text", text }] };
}

/** @returns {McpServer} */
function createServer() {
  const server = new McpServer({ name: "example-node", version: "1.0.0" });

  server.registerTool(
    "add",
    {
      description: "Add two numbers, in floating point.",
      inputSchema: z.object({ a: z.number(), b: z.number() }),
      annotations,
    },
    ({ a, b }) => createTextResult(String(a + b)),
  );

  server.registerTool(
    "query_user",
    {
      description: "Look up a sample user by id. Returns the name, email, city and age.",
      inputSchema: z.object({ user_id: z.string().describe("the user's three-digit id, such as 001") }),
      annotations,
    },
    ({ user_id }) => {
      const user = users.find((user) => user.user_id === user_id);
      if (!user) {
        // The model receives this error, so it lists the valid values.
        const known = users.map((user) => user.user_id).join(", ");
        throw new Error(`no user has the id "${user_id}"; the known ids are ${known}`);
      }
      return createTextResult(JSON.stringify(user));
    },
  );

  server.registerResource(
    "greeting",
    new ResourceTemplate("greeting://{name}", { list: undefined }),
    { description: "A greeting for a name.", mimeType: "text/plain" },
    (uri, { name }) => ({
      contents: [{ uri: uri.href, text: `Hello, ${decodeURIComponent(String(name))}!` }],
    }),
  );

  return server;
}

serveStdio(createServer);
