import type { Node } from 'libpg-query';

type Kind = Node extends infer Each ? (Each extends unknown ? keyof Each : never) : never;
type Body<K extends Kind> = Extract<Node, Record<K, unknown>>[K];

/** Returns the node's fields if the node is of the given kind. */
export function asNode<K extends Kind>(kind: K, node: Node | undefined): Body<K> | undefined {
  return (node as Partial<Record<K, Body<K>>> | undefined)?.[kind];
}

/** Every node of a kind in a parse tree, at any depth. */
export function findAll<K extends Kind>(kind: K, tree: unknown): Body<K>[] {
  const found: Body<K>[] = [];
  for (const pending = [tree]; pending.length > 0;) {
    const next = pending.pop();
    if (typeof next !== 'object' || next === null) continue;
    const body = asNode(kind, next as Node);
    if (body) found.push(body);
    for (const child of Object.values(next).reverse()) pending.push(child);
  }
  return found;
}

/** The parts of a dotted name. */
export function getNameParts(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => asNode('String', node)?.sval ?? '');
}
