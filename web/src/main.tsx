import { render } from "preact";
import { signIn } from "./lib/api.ts";
import { connect } from "./state/live.ts";
import { getLastLink, navigate, route } from "./state/route.ts";
import { suppressRepeatedActivation } from "./ui/keyboard.ts";
import { App, getAvailableViews, toggleDock } from "./views/App.tsx";

function handleShortcut(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.closest("dialog")) return;
  if (target.matches("input, textarea, select")) {
    if (event.key === "Escape") target.blur();
    if (target.matches("[type=search]") && (event.key === "ArrowDown" || event.key === "Enter")) {
      event.preventDefault();
      const list = target.closest("aside, .timeline")?.querySelector<HTMLElement>(".rows");
      list?.focus();
      list?.dispatchEvent(new KeyboardEvent("keydown", { key: "Home" }));
    }
    return;
  }
  const view = getAvailableViews()[Number(event.key) - 1];
  if (view) location.hash = getLastLink(view);
  else if (event.key === "t") toggleDock();
  else if (event.key === "/")
    (document.getElementById("message") ?? document.querySelector<HTMLElement>("[type=search]"))?.focus();
  else return;
  event.preventDefault();
}

/** Exchanges the sign-in code in the URL, if any. A rejected code is ignored: the browser may have a session. */
async function redeemCode(): Promise<void> {
  const code = location.hash.match(/^#code=(\w+)/)?.[1];
  if (!code) return;
  navigate(route.value.view);
  await signIn({ code }).catch(() => {});
}

suppressRepeatedActivation();
addEventListener("keydown", handleShortcut);
// Opening a new sign-in link in this tab changes only the fragment, which does not reload the page.
addEventListener("hashchange", async () => {
  if (!location.hash.startsWith("#code=")) return;
  await redeemCode();
  location.reload();
});
await redeemCode();
connect();
render(<App />, document.body);
