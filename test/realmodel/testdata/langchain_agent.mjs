// LangChain's standard agent on MCP servers: langchain_agent.mjs SERVERS_FILE BASE_URL PROMPT.
import { readFileSync } from "node:fs";
import { MultiServerMCPClient } from "@langchain/mcp-adapters";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent } from "langchain";

const [serversFile, baseURL, prompt] = process.argv.slice(2);
const client = new MultiServerMCPClient({ mcpServers: JSON.parse(readFileSync(serversFile, "utf8")) });
try {
  const tools = await client.getTools();
  console.error(`${tools.length} tools loaded`);
  // Without maxTokens a small model's reply may never end.
  const model = new ChatOpenAI({
    model: "local",
    apiKey: "made-up",
    temperature: 0,
    maxTokens: 400,
    maxRetries: 0,
    configuration: { baseURL },
  });
  const agent = createAgent({ model, tools });
  const { messages } = await agent.invoke({ messages: [{ role: "user", content: prompt }] }, { recursionLimit: 16 });
  for (const message of messages) for (const call of message.tool_calls ?? []) console.error(JSON.stringify(call));
  console.log(messages.at(-1).text);
} finally {
  await client.close();
}
