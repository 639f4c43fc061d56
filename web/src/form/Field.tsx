import type { ComponentChildren } from "preact";
import { useId, useMemo } from "preact/hooks";
import { t } from "../lib/i18n.ts";
import { asString, type Json, type JsonObject, toDisplayText } from "../lib/json.ts";
import { IconButton } from "../ui/controls.tsx";
import { Icon } from "../ui/Icon.tsx";
import type { Draft, Scope } from "./draft.ts";
import { createEmptyDraft, createVariantDraft, descend, isNullDraft, joinPath, nullDraft, unset } from "./draft.ts";
import type { InputProps } from "./inputs.tsx";
import {
  BooleanInput,
  CheckboxGroup,
  EnumInput,
  isOrderedSubset,
  JsonInput,
  NumberInput,
  StringInput,
} from "./inputs.tsx";
import { getItemSchema, getShape, getTypeName, getVariantName, type Shape } from "./schema.ts";

type ControlProps<Kind = Shape["kind"]> = InputProps & { shape: Shape & { kind: Kind }; scope: Scope };

/** The fields for a root schema. */
export function SchemaForm(props: { schema: JsonObject; draft: Draft; onChange(draft: Draft): void }) {
  const { schema, draft, onChange } = props;
  const shape = useMemo(() => getShape(schema, schema), [schema]);
  const id = useId();
  if (shape.kind === "object" && shape.properties.length === 0 && !(draft.kind === "object" && draft.members.size)) {
    return <p class="muted">{t("The schema defines no arguments.")}</p>;
  }
  const scope = { root: schema, depth: 0 };
  return <Control id={id} name="" shape={shape} draft={draft} required onChange={onChange} scope={scope} />;
}

type FieldProps = Omit<ControlProps, "id" | "shape"> & {
  label: string;
  schema: Json | undefined;
  /** Replaces the button that omits the field. Array items set it. */
  action?: ComponentChildren;
  isUnknown?: boolean;
};

function Field({ label, schema, action, isUnknown, ...props }: FieldProps) {
  const { scope, draft, required, onChange } = props;
  const shape = useMemo(() => getShape(schema, scope.root, scope.depth), [schema, scope.root, scope.depth]);
  const id = useId();
  const title = asString(shape.schema.title);
  const isItem = action !== undefined;
  const isNull = shape.nullable && isNullDraft(draft);
  const nonNullDraft = () => (isItem ? createEmptyDraft(shape, scope) : unset);
  return (
    <div class="field">
      <div class="field-head">
        <label for={id}>
          {label}
          {required && !isItem && <abbr title={t("required")}>*</abbr>}
        </label>
        <span class={isUnknown ? "type danger-text" : "type"}>
          {isUnknown ? t("not in the schema") : [getTypeName(shape, scope.root), ...formatLimits(shape)].join(" · ")}
        </span>
        <span class="muted truncate grow">
          {title.toLowerCase() !== label.toLowerCase().replaceAll("_", " ") && title}
        </span>
        {shape.kind === "string" && draft.kind === "unset" && (
          <button
            type="button"
            class="chip"
            title={t("Send an empty string")}
            onClick={() => onChange(createEmptyDraft(shape, scope))}
          >
            ""
          </button>
        )}
        {shape.nullable && (
          <button
            type="button"
            class="chip"
            aria-pressed={isNull}
            onClick={() => onChange(isNull ? nonNullDraft() : nullDraft)}
          >
            null
          </button>
        )}
        {action}
        {!isItem && draft.kind !== "unset" && (
          <IconButton icon="close" label={t("Omit")} onClick={() => onChange(unset)} />
        )}
      </div>
      <p class="hint">{asString(shape.schema.description)}</p>
      {!isNull && <Control {...props} id={id} shape={shape} />}
    </div>
  );
}

function formatLimits({ schema }: Shape): string[] {
  const operators = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<", pattern: "~" };
  const present = Object.entries(operators).filter(([keyword]) => schema[keyword] !== undefined);
  return present.map(([keyword, operator]) => `${operator} ${toDisplayText(schema[keyword])}`);
}

function Control(props: ControlProps) {
  const { shape, draft } = props;
  if (draft.kind === "json") return <JsonInput {...props} />;
  switch (shape.kind) {
    case "string":
      return <StringInput {...props} />;
    case "number":
    case "integer":
      return <NumberInput {...props} />;
    case "boolean":
      return <BooleanInput {...props} />;
    case "enum":
      return <EnumInput {...props} options={shape.options} />;
    case "union":
      return <UnionControl {...props} shape={shape} />;
    case "object":
      return <ObjectControl {...props} shape={shape} />;
    case "array":
      return <ArrayControl {...props} shape={shape} />;
    case "any":
      return <JsonInput {...props} />;
  }
}

function AddButton({ id, label, onClick }: { id: string; label: string; onClick(): void }) {
  return (
    <button type="button" id={id} class="add" onClick={onClick}>
      <Icon name="plus" />
      {label}
    </button>
  );
}

function ObjectControl({ id, name, shape, draft, onChange, scope }: ControlProps<"object">) {
  if (draft.kind !== "object") {
    return <AddButton id={id} label={t("Fill in")} onClick={() => onChange(createEmptyDraft(shape, scope))} />;
  }
  const { members } = draft;
  const knownNames = new Set(shape.properties.map((property) => property.name));
  const unknownProperties = [...members.keys()]
    .filter((key) => !knownNames.has(key))
    .map((key) => ({ name: key, schema: undefined, required: false }));
  const properties = [...shape.properties, ...unknownProperties];
  // Members are stored in the order of their fields, so that the JSON has that order too.
  const setMember = (key: string, member: Draft) => {
    const entries = properties.map(({ name }) => [name, name === key ? member : (members.get(name) ?? unset)] as const);
    onChange({ kind: "object", members: new Map(entries.filter(([, entry]) => entry.kind !== "unset")) });
  };
  return (
    <div class={scope.depth > 0 ? "fields object nested" : "fields object"}>
      {properties.map((property) => (
        <Field
          key={property.name}
          label={property.name}
          name={joinPath(name, property.name)}
          schema={property.schema}
          required={property.required}
          isUnknown={!knownNames.has(property.name)}
          draft={members.get(property.name) ?? unset}
          onChange={(member) => setMember(property.name, member)}
          scope={descend(scope)}
        />
      ))}
    </div>
  );
}

function ArrayControl(props: ControlProps<"array">) {
  const { id, name, shape, draft, onChange, scope } = props;
  const items = draft.kind === "array" ? draft.items : [];
  const itemScope = descend(scope);
  const nextShape = getShape(getItemSchema(shape, items.length), scope.root, itemScope.depth);
  if (nextShape.kind === "enum" && shape.prefix.length === 0 && isOrderedSubset(items, nextShape.options)) {
    return <CheckboxGroup {...props} options={nextShape.options} />;
  }
  const setItems = (updated: Draft[]) => onChange({ kind: "array", items: updated });
  const addItem = () => {
    if (draft.kind === "unset" && shape.prefix.length > 0 && shape.minItems > 0)
      onChange(createEmptyDraft(shape, scope));
    else setItems([...items, createEmptyDraft(nextShape, itemScope)]);
  };
  // Removing an earlier item of a tuple would move the later items under other schemas.
  const canRemove = (index: number) => index >= shape.prefix.length || index === items.length - 1;
  return (
    <div class={items.length > 0 ? "fields array nested" : "fields array"}>
      {items.map((item, index) => (
        <Field
          key={index}
          label={`[${index}]`}
          name={joinPath(name, index)}
          schema={getItemSchema(shape, index)}
          required
          draft={item}
          onChange={(updated) => setItems(items.with(index, updated))}
          action={
            canRemove(index) && (
              <IconButton icon="close" label={t("Remove")} onClick={() => setItems(items.toSpliced(index, 1))} />
            )
          }
          scope={itemScope}
        />
      ))}
      {draft.kind === "array" && items.length === 0 && <code class="empty-array muted">[]</code>}
      {items.length < shape.maxItems && <AddButton id={id} label={t("Add an item")} onClick={addItem} />}
    </div>
  );
}

function UnionControl(props: ControlProps<"union">) {
  const { id, name, shape, draft, onChange, scope } = props;
  const index = draft.kind === "union" ? draft.index : -1;
  return (
    <div class="fields union compact">
      <select
        id={id}
        name={`${name}:type`}
        class={index < 0 ? "unset" : ""}
        value={String(index)}
        onChange={(event) => {
          const selectedIndex = Number(event.currentTarget.value);
          onChange(selectedIndex < 0 ? unset : createVariantDraft(shape, selectedIndex, scope));
        }}
      >
        <option value={-1}>{t("select a type")}</option>
        {shape.variants.map((variant, variantIndex) => (
          <option key={variantIndex} value={variantIndex}>
            {getVariantName(variant, scope.root)}
          </option>
        ))}
      </select>
      {draft.kind === "union" && (
        <Control
          {...props}
          key={index}
          id={`${id}-variant`}
          shape={getShape(shape.variants[index], scope.root, scope.depth + 1)}
          draft={draft.variant}
          onChange={(variant) => onChange({ kind: "union", index, variant })}
          scope={descend(scope)}
        />
      )}
    </div>
  );
}
