import { useState } from "preact/hooks";
import { request } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { navigate, route } from "../state/route.ts";
import { about, servers } from "../state/servers.ts";
import { Badge, Button, EmptyState, ErrorMessage, Form } from "../ui/controls.tsx";
import { VirtualList } from "../ui/VirtualList.tsx";
import { describeState, ServerDetail } from "./ServerDetail.tsx";

export function Servers() {
  const list = servers.value;
  const { owner, item } = route.value;
  const isAdding = item === "add" || list.length === 0;
  const selectedItem = isAdding ? undefined : (list.find((server) => server.name === owner) ?? list[0]);
  return (
    <div class="split">
      <aside>
        <div class="aside-head row">
          <h2 class="grow">{t("Servers")}</h2>
          {about.value?.manage && (
            <Button id="add-server" icon="plus" onClick={() => navigate("servers", "", "add")}>
              {t("Add")}
            </Button>
          )}
        </div>
        <VirtualList
          items={list}
          height={54}
          label={t("Servers")}
          selected={selectedItem ? list.indexOf(selectedItem) : -1}
          onSelect={(server) => navigate("servers", server.name)}
          createRenderer={() => (server) => (
            <div class="item" data-item={server.name}>
              <div class="row">
                <span class={`dot ${describeState(server).variant}`} title={describeState(server).label} />
                <strong class="truncate grow">{server.name}</strong>
                {server.unreviewedCount > 0 && <Badge variant="warn">{t("changed")}</Badge>}
                <span class="owner">{server.transport}</span>
              </div>
              <div class="muted truncate">{server.target}</div>
            </div>
          )}
        />
        {about.value?.warnings?.map((warning) => (
          <div key={warning} class="sidebar-error">
            <ErrorMessage>{warning}</ErrorMessage>
          </div>
        ))}
        <footer>Patchbay {about.value?.version}</footer>
      </aside>
      <div class="pane" key={selectedItem?.name}>
        {selectedItem ? (
          <ServerDetail server={selectedItem} />
        ) : about.value?.manage ? (
          <AddServer />
        ) : (
          <EmptyState icon="servers" title={t("No servers")} />
        )}
      </div>
    </div>
  );
}

const examples = ["demo", "files .", "logs ./logs", "node server.mjs", "https://example.com/mcp"];

function AddServer() {
  const [form, setForm] = useState({ spec: "", name: "", settings: "", save: about.value?.saves ?? false });
  const [errorMessage, setErrorMessage] = useState("");
  const isRemote = /^\s*https?:/.test(form.spec);
  const bindField = (name: "spec" | "name" | "settings") => ({
    name,
    value: form[name],
    spellcheck: false,
    autocomplete: "off",
    onInput: (event: { currentTarget: { value: string } }) => setForm({ ...form, [name]: event.currentTarget.value }),
  });
  const addServer = () =>
    request<{ name: string }>("servers/add", form).then(
      ({ name }) => navigate("servers", name),
      (error) => setErrorMessage(getErrorMessage(error)),
    );
  return (
    <div class="page narrow">
      <h1>{t("Add a server")}</h1>
      <Form class="card" onSubmit={addServer}>
        <div class="fields card-body">
          <label class="field">
            <strong>{t("Command, URL or built-in")}</strong>
            <input
              {...bindField("spec")}
              class="mono"
              required
              placeholder="npx -y @modelcontextprotocol/server-memory"
            />
          </label>
          <div class="row wrap">
            {examples.map((spec) => (
              <button type="button" key={spec} class="chip" onClick={() => setForm({ ...form, spec })}>
                {spec}
              </button>
            ))}
          </div>
          <label class="field">
            <strong>{t("Name")}</strong>
            <input {...bindField("name")} placeholder={t("derived from the command if empty")} />
          </label>
          <label class="field">
            <strong>{isRemote ? t("Headers, one per line") : t("Environment variables, one per line")}</strong>
            <textarea
              {...bindField("settings")}
              class="mono"
              placeholder={isRemote ? `Authorization: Bearer \${TOKEN}` : "NAME=value"}
            />
          </label>
          <label class="check">
            <input
              type="checkbox"
              name="save"
              checked={form.save}
              onChange={(e) => setForm({ ...form, save: e.currentTarget.checked })}
            />
            {t("Save it in my patchbay.json")}
          </label>
          {form.save && !about.value?.saves && (
            <p id="save-warning" class="hint">
              {t("With --with or --config, patchbay.json is not loaded. Start without them to use a saved server.")}
            </p>
          )}
        </div>
        <footer>
          <Button id="run" primary icon="plus">
            {t("Add and start")}
          </Button>
        </footer>
      </Form>
      <ErrorMessage>{errorMessage}</ErrorMessage>
    </div>
  );
}
