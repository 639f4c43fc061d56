// Signs in with the official TypeScript client, and calls the first tool: sign_in.ts URL
// It prints the login URL, and reads the redirect URL from stdin.
import { once } from "node:events";
import {
  Client,
  type OAuthClientProvider,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

const url = new URL(process.argv[2] ?? "");
const redirectUrl = "http://127.0.0.1:1/callback";
const stored = new Map();
const authProvider: OAuthClientProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none", application_type: "native" },
  clientInformation: () => stored.get("client"),
  saveClientInformation: (client) => void stored.set("client", client),
  tokens: () => stored.get("tokens"),
  saveTokens: (tokens) => void stored.set("tokens", tokens),
  codeVerifier: () => stored.get("verifier"),
  saveCodeVerifier: (verifier) => void stored.set("verifier", verifier),
  discoveryState: () => stored.get("discovery"),
  saveDiscoveryState: (state) => void stored.set("discovery", state),
  redirectToAuthorization: (loginUrl) => console.log(`  ${loginUrl}`),
};

const client = new Client({ name: "test", version: "1" });
const transport = new StreamableHTTPClientTransport(url, { authProvider });
try {
  await client.connect(transport);
} catch (error) {
  if (!(error instanceof UnauthorizedError)) throw error;
}
const [redirect] = await once(process.stdin, "data");
process.stdin.destroy();
await transport.finishAuth(new URL(String(redirect)).searchParams);

await client.connect(new StreamableHTTPClientTransport(url, { authProvider }));
const names = (await client.listTools()).tools.map((tool) => tool.name);
console.log("tools:", names.join(" "));
console.log(JSON.stringify(await client.callTool({ name: names[0] ?? "", arguments: {} })));
await client.close();
