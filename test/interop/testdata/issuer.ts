// An OpenID Connect issuer that signs in the user named by login_hint, without a form: issuer.ts PORT
import { generateKeyPairSync } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const groupsByUser: Record<string, string[]> = { ann: ["support"], bob: ["sales"] };
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [key] },
  cookies: { keys: ["made-up-cookie-key"] },
  scopes: ["openid", "offline_access", "mcp"],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: (_: unknown, audience: string) => ({ scope: "mcp", audience, accessTokenFormat: "jwt" }),
    },
  },
  findAccount: (_: unknown, accountId: string) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: (_: unknown, token: { accountId: string }) => ({
    groups: groupsByUser[token.accountId] ?? [],
    crm_key: `made-up-key-of-${token.accountId}`,
  }),
});

async function finishInteraction(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: params.login_hint, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, "mcp");
  const result = { login: { accountId: params.login_hint }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const handleProtocol = provider.callback();
createServer((request, response) =>
  request.url?.startsWith("/interaction/") ? finishInteraction(request, response) : handleProtocol(request, response),
).listen(port, "127.0.0.1");
