import type { Node } from 'libpg-query';

type Kind = Node extends infer Each ? (Each extends unknown ? keyof Each : never) : never;
type Body<K extends Kind> = Extract<Node, Record<K, unknown>>[K];

/** The node's fields, if it is of that kind. */
export function as<K extends Kind>(kind: K, node: Node | undefined): Body<K> | undefined {
  return (node as Partial<Record<K, Body<K>>> | undefined)?.[kind];
}

/** Every node of a kind in a parse tree, at any depth. */
export function findAll<K extends Kind>(kind: K, tree: unknown): Body<K>[] {
  const found: Body<K>[] = [];
  for (const pending = [tree]; pending.length > 0;) {
    const next = pending.pop();
    if (typeof next !== 'object' || next === null) continue;
    const body = as(kind, next as Node);
    if (body) found.push(body);
    for (const child of Object.values(next).reverse()) pending.push(child);
  }
  return found;
}

/** The parts of a dotted name. */
export function namesOf(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => as('String', node)?.sval ?? '');
}
