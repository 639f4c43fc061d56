// Uses the gateway's array output, task-only tool and app with an official client: FILE v1|legacy|auto URL
const [mode, url = ""] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  mode === "v1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));
const { tools } = await client.listTools();
console.log(tools.map((tool: { name: string }) => tool.name).join(" "));
console.log("numbers", JSON.stringify((await client.callTool({ name: "b__numbers" })).structuredContent));
console.log((await client.callTool({ name: "b__report" })).content[0].text);
const uri = tools.find((tool: { name: string }) => tool.name === "b__show")._meta.ui.resourceUri;
console.log((await client.readResource({ uri })).contents[0].text);
await client.close();
