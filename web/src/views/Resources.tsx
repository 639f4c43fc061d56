import { signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { send } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { asObject, asString } from "../lib/json.ts";
import { memoizeByKey } from "../lib/memoize.ts";
import { expandTemplate, listVariables } from "../lib/template.ts";
import { Tree } from "../result/Tree.tsx";
import { getOperation } from "../state/operation.ts";
import { findServer } from "../state/servers.ts";
import { Badge, Button, Disclosure, ErrorMessage, Form } from "../ui/controls.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { ArgumentFields, type Values } from "./ArgumentFields.tsx";
import { Catalog, type CatalogItem, Heading } from "./Catalog.tsx";
import { OperationView } from "./OperationView.tsx";

const getValues = memoizeByKey(() => signal<Values>({}));

export function Resources() {
  return (
    <Catalog
      view="resources"
      lists={["templates", "resources"]}
      labels={{ search: t("Search resources"), empty: t("No resources"), select: t("Select a resource to read it") }}
      createUnlisted={(server, uri) => ({ server, key: uri, name: uri, description: "", definition: { uri } })}
      renderDetail={(item) => <Resource item={item} />}
    />
  );
}

function Resource({ item }: { item: CatalogItem }) {
  const { server, key, definition } = item;
  const isTemplate = definition.uri === undefined;
  const values = getValues(server, key);
  const uri = isTemplate ? expandTemplate(key, values.value) : key;
  const operation = getOperation("resource", server, key);
  const readResource = () => operation.start("read", { server, uri });

  const serverInfo = findServer(server);
  const updateCount = serverInfo?.subscriptions?.[uri];
  const [errorMessage, setErrorMessage] = useState("");
  const toggleSubscription = () =>
    send("subscribe", { server, uri, on: updateCount === undefined }).then(
      () => setErrorMessage(""),
      (error) => setErrorMessage(getErrorMessage(error)),
    );
  // An update that arrives during a read causes another read when that one ends.
  const isRunning = operation.running.value;
  const readUpdateCount = useRef(0);
  useEffect(() => {
    if (isRunning || readUpdateCount.current === (updateCount ?? 0)) return;
    readUpdateCount.current = updateCount ?? 0;
    if (updateCount) readResource();
  }, [updateCount, isRunning]);

  return (
    <div class="page">
      <Heading item={item}>
        {isTemplate && <Badge variant="accent">{t("template")}</Badge>}
        {asString(definition.mimeType) && <Badge>{asString(definition.mimeType)}</Badge>}
      </Heading>
      <Markdown text={asString(definition.description)} />
      <Form class="card" onSubmit={readResource}>
        <ArgumentFields
          server={server}
          reference={{ type: "ref/resource", uri: key }}
          fields={isTemplate ? listVariables(key).map((name) => ({ name })) : []}
          values={values.value}
          onChange={(updated) => (values.value = updated)}
        />
        <footer>
          <Button id="run" primary icon="play" busy={operation.running.value}>
            {t("Read")}
          </Button>
          {asObject(serverInfo?.capabilities?.resources).subscribe === true && (
            <Button id="subscribe" icon="bell" onClick={toggleSubscription}>
              {updateCount === undefined ? t("Subscribe") : t("Unsubscribe")}
            </Button>
          )}
          {updateCount !== undefined && <Badge variant="success">{t("updates: {0}", updateCount)}</Badge>}
          <code class="truncate grow">{uri}</code>
        </footer>
      </Form>
      <ErrorMessage>{errorMessage}</ErrorMessage>
      <OperationView server={server} operation={operation} />
      <Disclosure summary={t("Definition")}>
        <Tree value={definition} />
      </Disclosure>
    </div>
  );
}
