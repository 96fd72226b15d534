// Orders a graph's nodes so that only a loop's back edges point up, and each loop's nodes stand together.
// Loops are found as in Havlak, "Nesting of reducible and irreducible loops" (1997).

/**
 * `successors` lists node numbers, and node 0 reaches them all. Returns the `order`, each node's `place` in
 * it, the `header` of the next loop around it (or -1), and for each header the `last` place of its loop.
 */
export function loopOrder(successors) {
  const search = depthFirst(successors);
  const { header, isHeader } = nestLoops(successors, search);
  const members = Map.groupBy(search.postorder, (node) => header[node]);
  const order = [];
  const place = [];
  const last = new Map();
  const stack = members.get(-1).map((node) => ({ node }));
  while (stack.length) {
    const { node, closing } = stack.pop();
    if (closing) {
      last.set(node, order.length - 1);
      continue;
    }
    place[node] = order.push(node) - 1;
    if (isHeader[node]) stack.push({ node, closing: true });
    for (const member of members.get(node) ?? []) stack.push({ node: member });
  }
  return { order, place, header, last };
}

function depthFirst(successors) {
  const entered = [0];
  const left = [];
  const preorder = [0];
  const postorder = [];
  // Visiting the last successor first puts the first one first in reverse postorder.
  const stack = [{ node: 0, rest: [...successors[0]] }];
  while (stack.length) {
    const { node, rest } = stack.at(-1);
    const next = rest.pop();
    if (next === undefined) {
      left[node] = preorder.length;
      postorder.push(stack.pop().node);
    } else if (entered[next] === undefined) {
      entered[next] = preorder.push(next) - 1;
      stack.push({ node: next, rest: [...successors[next]] });
    }
  }
  const isWithin = (node, root) => entered[root] <= entered[node] && entered[node] < left[root];
  return { preorder, postorder, isWithin };
}

function nestLoops(successors, { preorder, isWithin }) {
  const predecessors = successors.map(() => []);
  successors.forEach((targets, node) => targets.forEach((target) => predecessors[target].push(node)));
  const header = successors.map(() => -1);
  const isHeader = [];
  const merged = successors.map((_, node) => node);
  const outermost = (node) => {
    while (merged[node] !== node) node = merged[node] = merged[merged[node]];
    return node;
  };
  for (const head of preorder.toReversed()) {
    const pending = predecessors[head].filter((node) => isWithin(node, head));
    isHeader[head] = pending.length > 0;
    while (pending.length) {
      const node = outermost(pending.pop());
      if (node === head) continue;
      header[node] = merged[node] = head;
      for (const source of predecessors[node]) {
        // A side entry into an irreducible loop counts, for the loops around it, as an edge to its header.
        (isWithin(source, head) ? pending : predecessors[head]).push(source);
      }
    }
  }
  return { header, isHeader };
}
