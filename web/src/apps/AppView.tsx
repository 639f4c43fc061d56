import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { request } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { language, t } from "../lib/i18n.ts";
import { asObject, type Json, type JsonObject } from "../lib/json.ts";
import { theme } from "../lib/preferences.ts";
import { LongText } from "../result/LongText.tsx";
import { Tree } from "../result/Tree.tsx";
import { getConversation } from "../state/chat.ts";
import type { ToolCall } from "../state/operation.ts";
import { buildLink, route } from "../state/route.ts";
import { about } from "../state/servers.ts";
import { Button, Card, Disclosure, ErrorMessage, ExternalLink } from "../ui/controls.tsx";
import { InputRequestCard } from "../views/InputRequest.tsx";
import { AppBridge, getAppUri, maxHeight } from "./bridge.ts";

type Props = { call: ToolCall; definition: JsonObject; result: Json };

/** A view's HTML, the URL of its sandbox proxy, and the external origins that its CSP allows. */
type AppResource = { html: string; url: string; domains: string[] | null };

const proxyTimeoutMs = 10_000;

/** Renders the MCP App of a completed call, or nothing if the tool has none. */
export function AppView(props: Props) {
  const uri = getAppUri(props.definition);
  const [resource, setResource] = useState<AppResource>();
  const [errorMessage, setErrorMessage] = useState("");
  useEffect(() => {
    if (!uri) return;
    const body = { server: props.call.server, uri, origin: location.origin };
    request<AppResource>("apps/open", body).then(setResource, (error) => setErrorMessage(getErrorMessage(error)));
  }, [uri]);
  if (!uri) return null;
  return (
    <Card title={t("App")} actions={<code class="muted truncate">{uri}</code>}>
      <ErrorMessage>{errorMessage}</ErrorMessage>
      {resource && <AppFrame {...props} resource={resource} />}
    </Card>
  );
}

function AppFrame({ resource, ...props }: Props & { resource: AppResource }) {
  const frameRef = useRef<HTMLIFrameElement>(null);
  const [hasTimedOut, setHasTimedOut] = useState(false);
  const { origin } = new URL(resource.url);
  const bridge = useMemo(() => {
    const post = (message: unknown) => frameRef.current?.contentWindow?.postMessage(message, origin);
    const getHostContext = () => ({
      theme: theme.value,
      locale: language.value === "zh" ? "zh-CN" : "en",
      timeZone: new Intl.DateTimeFormat().resolvedOptions().timeZone,
      platform: "web",
      displayMode: "inline",
      availableDisplayModes: ["inline"],
      containerDimensions: { maxHeight },
    });
    return new AppBridge({ ...props, html: resource.html, post, getHostContext });
  }, [resource]);

  useLayoutEffect(() => {
    const onMessage = (event: MessageEvent) => {
      if (event.source === frameRef.current?.contentWindow && event.origin === origin) {
        bridge.receive(asObject(event.data));
      }
    };
    const timer = setTimeout(() => setHasTimedOut(true), proxyTimeoutMs);
    addEventListener("message", onMessage);
    return () => {
      clearTimeout(timer);
      removeEventListener("message", onMessage);
      bridge.close();
    };
  }, [bridge]);
  useEffect(() => bridge.notifyContextChanged(), [theme.value, language.value]);

  const inputRequests = bridge.operations.value.flatMap((operation) => operation.inputRequests.value);
  return (
    <div class="stack">
      {hasTimedOut && !bridge.isProxyReady.value && (
        <ErrorMessage>{t("The app did not load. The browser must be able to reach {0}.", origin)}</ErrorMessage>
      )}
      {/* Requests are above the frame, so that the view cannot move their buttons by resizing itself. */}
      {inputRequests.map((inputRequest) => (
        <InputRequestCard key={inputRequest.id} inputRequest={inputRequest} />
      ))}
      <AppRequests bridge={bridge} />
      <iframe
        ref={frameRef}
        class="app"
        title={t("App")}
        sandbox="allow-scripts allow-same-origin allow-forms"
        src={resource.url}
        style={{ height: `${bridge.height.value}px` }}
      />
      {resource.domains && <p class="muted small prose">{t("Network access: {0}", resource.domains.join(", "))}</p>}
      {bridge.modelContext.value !== undefined && (
        <Disclosure summary={t("Model context from the app (not sent)")}>
          <Tree value={bridge.modelContext.value} />
        </Disclosure>
      )}
      {bridge.logLines.value.length > 0 && (
        <Disclosure summary={t("Log messages")}>
          <LongText text={bridge.logLines.value.join("\n")} />
        </Disclosure>
      )}
    </div>
  );
}

/** The link and the chat message that the view has requested, which the user can accept or dismiss. */
function AppRequests({ bridge: { requestedUrl, requestedMessage } }: { bridge: AppBridge }) {
  const copyToComposer = () => {
    const conversation = getConversation(route.value.view === "chat" ? route.value.owner : "");
    conversation.setDraft([conversation.draft, requestedMessage.value].filter(Boolean).join("\n"));
    requestedMessage.value = "";
    location.hash = buildLink("chat", conversation.id);
  };
  return (
    <>
      {requestedUrl.value && (
        <section class="question stack">
          <h3>{t("The app requests to open a link")}</h3>
          <ExternalLink url={requestedUrl.value} onOpen={() => setTimeout(() => (requestedUrl.value = ""))} />
          <div class="row">
            <Button onClick={() => (requestedUrl.value = "")}>{t("Dismiss")}</Button>
          </div>
        </section>
      )}
      {requestedMessage.value && (
        <section class="question stack">
          <h3>{t("The app suggests a chat message")}</h3>
          <LongText text={requestedMessage.value} />
          <div class="row">
            {about.value?.chat && (
              <Button id="use-message" primary onClick={copyToComposer}>
                {t("Edit in chat")}
              </Button>
            )}
            <Button onClick={() => (requestedMessage.value = "")}>{t("Dismiss")}</Button>
          </div>
        </section>
      )}
    </>
  );
}
