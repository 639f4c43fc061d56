import { signal } from "@preact/signals";
import { t } from "../lib/i18n.ts";
import { asArray, asObject, asString } from "../lib/json.ts";
import { memoizeByKey } from "../lib/memoize.ts";
import { Tree } from "../result/Tree.tsx";
import { getOperation } from "../state/operation.ts";
import { Button, Disclosure, Form } from "../ui/controls.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { ArgumentFields, selectValues, type Values } from "./ArgumentFields.tsx";
import { Catalog, type CatalogItem, Heading } from "./Catalog.tsx";
import { OperationView } from "./OperationView.tsx";

const getValues = memoizeByKey(() => signal<Values>({}));

export function Prompts() {
  const labels = { search: t("Search prompts"), empty: t("No prompts"), select: t("Select a prompt to fill it in") };
  return <Catalog view="prompts" lists={["prompts"]} labels={labels} renderDetail={(item) => <Prompt item={item} />} />;
}

function Prompt({ item }: { item: CatalogItem }) {
  const { server, name, definition } = item;
  const values = getValues(server, name);
  const operation = getOperation("prompt", server, name);
  const fields = asArray(definition.arguments)
    .map(asObject)
    .map((field) => ({
      name: asString(field.name),
      description: asString(field.description),
      required: !!field.required,
    }));
  return (
    <div class="page">
      <Heading item={item} />
      <Markdown text={asString(definition.description)} />
      <Form
        class="card"
        onSubmit={() => operation.start("prompt", { server, name, arguments: selectValues(values.value, fields) })}
      >
        <ArgumentFields
          server={server}
          reference={{ type: "ref/prompt", name }}
          fields={fields}
          values={values.value}
          onChange={(updated) => (values.value = updated)}
        />
        <footer>
          <Button id="run" primary icon="play" busy={operation.running.value}>
            {t("Get the prompt")}
          </Button>
        </footer>
      </Form>
      <OperationView server={server} operation={operation} />
      <Disclosure summary={t("Definition")}>
        <Tree value={definition} />
      </Disclosure>
    </div>
  );
}
