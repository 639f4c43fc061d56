import { useErrorBoundary } from "preact/hooks";
import { access } from "../lib/api.ts";
import { formatCount, getErrorMessage } from "../lib/format.ts";
import { language, type MessageKey, t } from "../lib/i18n.ts";
import { supportsRawJson } from "../lib/json.ts";
import { createPreference, theme } from "../lib/preferences.ts";
import { online, timeline } from "../state/live.ts";
import { pendingInputs } from "../state/operation.ts";
import { getLastLink, route, type ViewName, viewNames } from "../state/route.ts";
import { about } from "../state/servers.ts";
import { Button, EmptyState, IconButton } from "../ui/controls.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Chat } from "./chat/Chat.tsx";
import { Prompts } from "./Prompts.tsx";
import { Resources } from "./Resources.tsx";
import { Servers } from "./Servers.tsx";
import { SignIn } from "./SignIn.tsx";
import { Timeline } from "./Timeline.tsx";
import { Tools } from "./Tools.tsx";

const views = {
  servers: Servers,
  tools: Tools,
  resources: Resources,
  prompts: Prompts,
  chat: Chat,
  timeline: Timeline,
};
const titles: Record<ViewName, MessageKey> = {
  servers: "Servers",
  tools: "Tools",
  resources: "Resources",
  prompts: "Prompts",
  chat: "Chat",
  timeline: "Timeline",
};

const dock = createPreference<"open" | "closed">("dock", innerHeight < 700 || innerWidth < 640 ? "closed" : "open");

export const getAvailableViews = (): ViewName[] => viewNames.filter((name) => name !== "chat" || about.value?.chat);

export function toggleDock(): void {
  dock.value = dock.value === "open" ? "closed" : "open";
}

export function App() {
  const { view } = route.value;
  const isGranted = access.value === "granted" && supportsRawJson;
  const pendingElsewhere = pendingInputs.value.find(({ href }) => href !== location.hash);
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" />
          Patchbay
        </span>
        <nav>
          {isGranted &&
            getAvailableViews().map((name, index) => (
              <a
                key={name}
                id={`tab-${name}`}
                href={name === view ? location.hash : getLastLink(name)}
                aria-current={name === view && "page"}
                title={`${t(titles[name])} (${index + 1})`}
              >
                <Icon name={name} />
                <span>{t(titles[name])}</span>
              </a>
            ))}
        </nav>
        <div class="row end">
          <button
            type="button"
            id="language"
            class="icon-button"
            onClick={() => (language.value = language.value === "zh" ? "en" : "zh")}
          >
            {language.value === "zh" ? "English" : "中文"}
          </button>
          <IconButton
            icon={theme.value === "dark" ? "sun" : "moon"}
            label={theme.value === "dark" ? t("Light theme") : t("Dark theme")}
            onClick={() => (theme.value = theme.value === "dark" ? "light" : "dark")}
          />
        </div>
      </header>
      {pendingElsewhere && (
        <a class="banner warn" href={pendingElsewhere.href}>
          {t("A question is waiting")}
        </a>
      )}
      {!online.value && access.value !== "denied" && (
        <p class="banner danger" role="alert">
          {t("Disconnected")} · {t("Patchbay is not reachable. Check that it is still running.")}
        </p>
      )}
      <main>
        {!supportsRawJson && (
          <EmptyState icon="alert" title={t("This browser would round large numbers. Please update it.")} />
        )}
        {supportsRawJson && access.value === "denied" && <SignIn />}
        {isGranted && <View key={view} name={getAvailableViews().includes(view) ? view : "servers"} />}
      </main>
      {isGranted && view !== "timeline" && <Dock />}
    </>
  );
}

/** An error boundary, so that unexpected server data cannot break the whole page. */
function View({ name }: { name: ViewName }) {
  const [error, reset] = useErrorBoundary();
  const CurrentView = views[name];
  if (!error) return <CurrentView />;
  return (
    <EmptyState icon="alert" title={t("This could not be shown")}>
      <p>{getErrorMessage(error)}</p>
      <Button
        onClick={() => {
          location.hash = `#/${name}`;
          setTimeout(reset);
        }}
      >
        {t("Close")}
      </Button>
    </EmptyState>
  );
}

function resizeDock(event: PointerEvent): void {
  const handle = event.currentTarget as HTMLElement;
  if (event.type === "pointerdown") handle.setPointerCapture(event.pointerId);
  if (handle.hasPointerCapture(event.pointerId))
    handle.parentElement?.style.setProperty("--height", `${innerHeight - event.clientY}px`);
}

function Dock() {
  const open = dock.value === "open";
  const toggle = (
    <button type="button" class="dock-title" aria-expanded={open} title={`${t("Timeline")} (T)`} onClick={toggleDock}>
      <Icon name={open ? "down" : "up"} />
      {t("Timeline")}
      {!open && <span class="muted">{formatCount(timeline.value.entries.size)}</span>}
    </button>
  );
  if (!open) return <section class="dock toolbar">{toggle}</section>;
  return (
    <section class="dock open">
      <div class="handle" onPointerDown={resizeDock} onPointerMove={resizeDock} />
      <Timeline toolbarPrefix={toggle} />
    </section>
  );
}
