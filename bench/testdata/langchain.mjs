// Loads the MCP servers in a config and streams one model reply, using LangChain's standard API.
import { readFileSync } from "node:fs";
import { MultiServerMCPClient } from "@langchain/mcp-adapters";
import { ChatOpenAI } from "@langchain/openai";

const [config, baseURL] = process.argv.slice(2);
const client = new MultiServerMCPClient({ mcpServers: JSON.parse(readFileSync(config, "utf8")).mcpServers });
const model = new ChatOpenAI({ model: "test", apiKey: "made-up", configuration: { baseURL } });
// This uses stream(), because invoke() with streaming enabled tries to download a tokenizer.
for await (const chunk of await model.bindTools(await client.getTools()).stream("Hello")) console.log(chunk.content);
await client.close();
