import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { createMatcher } from "../../lib/format.ts";
import { language, t } from "../../lib/i18n.ts";
import { type Conversation, conversationList, getConversation, refreshConversationList } from "../../state/chat.ts";
import { navigate, route } from "../../state/route.ts";
import { canRetry } from "../../state/transcript.ts";
import { Button, EmptyState, ErrorMessage, SearchInput } from "../../ui/controls.tsx";
import { VirtualList } from "../../ui/VirtualList.tsx";
import { InputRequestCard } from "../InputRequest.tsx";
import { Composer, ConversationActions, modelName } from "./Composer.tsx";
import { Transcript } from "./Transcript.tsx";

export function Chat() {
  const conversation = getConversation(route.value.owner);
  useEffect(() => {
    // Another process may have continued a conversation while this window was in the background.
    const refresh = () => {
      if (document.hidden) return;
      refreshConversationList();
      conversation.load();
    };
    const stopOnEscape = (event: KeyboardEvent) => {
      // In any other field, Escape only leaves the field.
      const isInField = (event.target as Element).matches(":is(input, textarea, select):not(#message)");
      const isHandled =
        isInField || event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]");
      if (event.key === "Escape" && !isHandled) conversation.turn.cancel();
    };
    const listeners = new AbortController();
    addEventListener("focus", refresh, listeners);
    document.addEventListener("visibilitychange", refresh, listeners);
    addEventListener("keydown", stopOnEscape, listeners);
    refreshConversationList();
    conversation.load();
    return () => listeners.abort();
  }, [conversation]);
  return (
    <div class="split">
      <ConversationList selectedId={route.value.owner} />
      <Thread conversation={conversation} />
    </div>
  );
}

function ConversationList({ selectedId }: { selectedId: string }) {
  const [query, setQuery] = useState("");
  const matches = createMatcher(query);
  const visibleItems = conversationList.value.filter(({ id, title }) => matches(`${id} ${title}`));
  const formatDate = (time: string) =>
    new Date(time).toLocaleString(language.value, { dateStyle: "medium", timeStyle: "short" });
  const focusComposer = () => document.getElementById("message")?.focus();
  const startNew = () => {
    getConversation("").error.value = "";
    navigate("chat");
    focusComposer();
  };
  return (
    <aside>
      <div class="aside-head row">
        <SearchInput value={query} label={t("Search conversations")} onChange={setQuery} />
        <Button id="new-chat" icon="plus" onClick={startNew}>
          {t("New")}
        </Button>
      </div>
      <VirtualList
        items={visibleItems}
        height={54}
        label={t("Conversations")}
        selected={visibleItems.findIndex(({ id }) => id === selectedId)}
        onSelect={({ id }) => {
          if (id === selectedId) getConversation(id).load();
          navigate("chat", id);
        }}
        keyHandlers={{ Enter: focusComposer }}
        createRenderer={() => (info) => (
          <div class="item">
            <strong class="truncate">{info.title || info.id}</strong>
            <div class="muted truncate">{formatDate(info.updated)}</div>
          </div>
        )}
      />
    </aside>
  );
}

function Thread({ conversation }: { conversation: Conversation }) {
  const { turn } = conversation;
  const items = conversation.items.value;
  const error = conversation.error.value;
  const running = turn.running.value;
  const inputRequests = turn.inputRequests.value;
  const paneRef = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    isAtEnd.current = true;
  }, [conversation]);
  useLayoutEffect(() => {
    if (isAtEnd.current) paneRef.current?.scrollTo(0, paneRef.current.scrollHeight);
  });
  return (
    <div class="thread">
      <div
        class="pane"
        ref={paneRef}
        onScroll={({ currentTarget: pane }) => {
          isAtEnd.current = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
        }}
      >
        {items.length === 0 && !running && !error ? (
          <EmptyState icon="chat" title={t("Describe a task for your servers")}>
            <p>{t("Every model request, approval and call appears on the timeline.")}</p>
          </EmptyState>
        ) : (
          <div class="page narrow transcript" role="log">
            <Transcript key={conversation.id} items={items} running={running} />
            {inputRequests.map((inputRequest) => (
              <InputRequestCard key={inputRequest.id} inputRequest={inputRequest} />
            ))}
            <ErrorMessage>{error}</ErrorMessage>
            {running && inputRequests.length === 0 && <span class="spinner" />}
            {!running && items.length > 0 && (
              <div class="row wrap">
                {canRetry(items) && (
                  <Button id="retry" primary icon="restart" onClick={() => conversation.retry(modelName.value.trim())}>
                    {t("Retry")}
                  </Button>
                )}
                <ConversationActions conversation={conversation} />
              </div>
            )}
          </div>
        )}
      </div>
      <Composer conversation={conversation} onSend={() => (isAtEnd.current = true)} />
    </div>
  );
}
