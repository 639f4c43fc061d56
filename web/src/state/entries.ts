export type Entry = {
  id: number;
  parent?: number;
  kind: "task" | "model" | "approval" | "call" | "request" | "notification";
  /** The other endpoint: a server, a model, or a gateway client. */
  peer: string;
  name: string;
  subject?: string;
  /** Whether the peer sent the request. */
  inbound?: boolean;
  client?: boolean;
  status: "running" | "ok" | "error" | "skipped";
  /** More specific than `status`: a call's outcome, or the answer to an approval. */
  outcome?: string;
  start: number;
  ms: number;
  sent: number;
  received: number;
  tokens?: { input: number; cached: number; output: number };
};

export type Node = { entry: Entry; children: Node[]; parent?: Node; depth: number; root: Node };

/** The timeline's entries as a forest, in order of arrival. */
export class Entries {
  #nodes = new Map<number, Node>();
  #roots = new Set<Node>();

  get size(): number {
    return this.#nodes.size;
  }

  get(id: number): Node | undefined {
    return this.#nodes.get(id);
  }

  /** Adds or updates `entries`, and removes those with an ID below `firstId`. */
  apply(entries: Entry[], firstId: number): void {
    for (const entry of entries) {
      const existing = this.#nodes.get(entry.id);
      if (existing) existing.entry = entry;
      else this.#add(entry);
    }
    for (const [id, node] of this.#nodes) {
      if (id >= firstId) break;
      this.#nodes.delete(id);
      this.#roots.delete(node);
      for (const child of node.children) this.#promote(child);
    }
  }

  #add(entry: Entry): void {
    const parent = this.#nodes.get(entry.parent ?? 0);
    const node = { entry, children: [], parent, depth: parent ? parent.depth + 1 : 0 } as unknown as Node;
    node.root = parent?.root ?? node;
    this.#nodes.set(entry.id, node);
    if (parent) parent.children.push(node);
    else this.#roots.add(node);
  }

  #promote(node: Node): void {
    const updateSubtree = (descendant: Node, depth: number) => {
      Object.assign(descendant, { depth, root: node });
      for (const child of descendant.children) updateSubtree(child, depth + 1);
    };
    node.parent = undefined;
    updateSubtree(node, 0);
    this.#roots.add(node);
  }

  /** Returns the entries that satisfy `predicate`, with their ancestors, in display order. */
  listRows(predicate: (entry: Entry) => boolean, collapsedIds: ReadonlySet<number>): Node[] {
    const rows: Node[] = [];
    const visit = (node: Node) => {
      const rowCount = rows.push(node);
      node.children.forEach(visit);
      if (rows.length === rowCount && !predicate(node.entry)) rows.pop();
      else if (collapsedIds.has(node.entry.id)) rows.length = rowCount;
    };
    // A task is sorted by its latest child, so that an active task stays at the end of the list.
    const getSortKey = ({ entry, children }: Node) => ((entry.kind === "task" && children.at(-1)?.entry) || entry).id;
    [...this.#roots].sort((a, b) => getSortKey(a) - getSortKey(b)).forEach(visit);
    return rows;
  }
}
