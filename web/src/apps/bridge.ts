// The host side of the MCP Apps protocol (modelcontextprotocol/ext-apps, specification 2026-01-26).
import { signal } from "@preact/signals";
import { createId } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { asArray, asObject, asString, type Json, type JsonObject, toDisplayText, toPlainJson } from "../lib/json.ts";
import { Operation, type ToolCall } from "../state/operation.ts";
import { about } from "../state/servers.ts";

export const maxHeight = 800;
const maxConcurrentRequests = 16;
const maxLogLines = 100;
const methodNotFound = -32601;
const requestFailed = -32000;

export type AppContext = {
  call: ToolCall;
  definition: JsonObject;
  result: Json;
  html: string;
  /** Sends `message` to the sandbox proxy. */
  post(message: unknown): void;
  getHostContext(): JsonObject;
};

export function getAppUri(definition: JsonObject): string {
  const meta = asObject(definition._meta);
  const uri = asString(asObject(meta.ui).resourceUri ?? meta["ui/resourceUri"]);
  return uri.startsWith("ui://") ? uri : "";
}

/** Handles the messages of one view. Whatever leaves the page or reaches the model requires a user action. */
export class AppBridge {
  isProxyReady = signal(false);
  height = signal(240);
  operations = signal<Operation[]>([]);
  /** The URL that the view asked to open. */
  requestedUrl = signal("");
  /** The text that the view asked to send to the model. */
  requestedMessage = signal("");
  modelContext = signal<Json | undefined>(undefined);
  logLines = signal<string[]>([]);

  #context: AppContext;
  #id = createId();
  #isInitialized = false;

  constructor(context: AppContext) {
    this.#context = context;
  }

  async receive(message: JsonObject): Promise<void> {
    const { id, method } = message;
    const params = asObject(message.params);
    if (typeof method !== "string") return;
    if (id === undefined) return this.#handleNotification(method, params);
    try {
      const result = await this.#handleRequest(method, params);
      this.#post(
        result === undefined ? { id, error: { code: methodNotFound, message: "Method not found" } } : { id, result },
      );
    } catch (error) {
      this.#post({ id, error: { code: requestFailed, message: getErrorMessage(error) } });
    }
  }

  notifyContextChanged(): void {
    if (this.#isInitialized) this.#notify("host-context-changed", this.#context.getHostContext());
  }

  close(): void {
    if (this.#isInitialized) this.#post({ id: "teardown", method: "ui/resource-teardown", params: {} });
    for (const operation of this.operations.value) operation.cancel();
  }

  #post(message: JsonObject): void {
    this.#context.post(toPlainJson({ jsonrpc: "2.0", ...message }));
  }

  #notify(name: string, params: Json): void {
    this.#post({ method: `ui/notifications/${name}`, params });
  }

  #handleNotification(method: string, params: JsonObject): void {
    const { html, call, result } = this.#context;
    switch (method) {
      case "ui/notifications/sandbox-proxy-ready":
        this.isProxyReady.value = true;
        this.#notify("sandbox-resource-ready", { html });
        break;
      case "ui/notifications/initialized":
        this.#isInitialized = true;
        this.#notify("tool-input", { arguments: call.arguments ?? {} });
        this.#notify("tool-result", result);
        break;
      case "ui/notifications/size-changed":
        if (typeof params.height === "number") this.height.value = Math.min(Math.ceil(params.height), maxHeight);
        break;
      case "notifications/message": {
        const line = `${asString(params.level)}: ${toDisplayText(params.data)}`;
        this.logLines.value = [...this.logLines.value, line].slice(-maxLogLines);
      }
    }
  }

  /** Returns the result of a request, or undefined if `method` is not supported. */
  async #handleRequest(method: string, params: JsonObject): Promise<Json | undefined> {
    const { server } = this.#context.call;
    switch (method) {
      case "ui/initialize":
        return {
          protocolVersion: "2026-01-26",
          hostInfo: { name: "patchbay", version: about.value?.version ?? "" },
          hostCapabilities: { openLinks: {}, serverTools: {}, serverResources: {}, logging: {}, message: { text: {} } },
          hostContext: { ...this.#context.getHostContext(), toolInfo: { tool: this.#context.definition } },
        };
      case "tools/call":
        return this.#forward("apps/call", { app: this.#id, server, tool: params.name, arguments: params.arguments });
      case "resources/read":
        return this.#forward("read", { server, uri: params.uri });
      case "ui/open-link":
        this.requestedUrl.value = asString(params.url);
        return {};
      case "ui/message": {
        const blocks = Array.isArray(params.content) ? asArray(params.content) : [params.content];
        this.requestedMessage.value = blocks.map((block) => asString(asObject(block).text)).join("\n");
        return {};
      }
      case "ui/update-model-context":
        this.modelContext.value = params;
        return {};
      case "ui/request-display-mode":
        return { mode: "inline" };
      case "ping":
        return {};
      default:
        return undefined;
    }
  }

  async #forward(path: string, body: JsonObject): Promise<Json> {
    if (this.operations.value.length >= maxConcurrentRequests) {
      throw new Error(`an app can have at most ${maxConcurrentRequests} requests in flight`);
    }
    const operation = new Operation();
    this.operations.value = [...this.operations.value, operation];
    const outcome = await operation.start(path, body);
    this.operations.value = this.operations.value.filter((other) => other !== operation);
    if (!outcome || "error" in outcome) throw new Error(outcome?.error);
    return outcome.result;
  }
}
