// Lists and calls with an official TypeScript client: client.mjs v1|v2 URL
const [generation, url] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  generation === "v2"
    ? await import("@modelcontextprotocol/client")
    : {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      };

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
const headers = { Authorization: `Bearer ${process.env.TOKEN}` };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
console.log("sum", (await client.callTool({ name: "demo__add", arguments: { a: 40, b: 2 } })).content[0].text);
await client.close();
