// Runs beside dagre, off the page's thread. The rows are given; dagre orders each row and finds every x.

/* global dagre */

onmessage = ({ data: bands }) => postMessage(bands.map(layOutBand));

/** Returns each node's centre, and for each edge its x in every row that it passes. */
function layOutBand({ nodes, edges }) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 30, edgesep: 18, ranker: (ranked) => useRows(ranked, nodes) });
  nodes.forEach(({ width }, number) => graph.setNode(`${number}`, { width, height: 1 }));
  for (const [from, to] of edges) graph.setEdge(`${from}`, `${to}`, {});
  dagre.layout(graph);
  return {
    centres: nodes.map((_, number) => graph.node(`${number}`).x),
    lanes: edges.map(([from, to]) =>
      graph
        .edge(`${from}`, `${to}`)
        .points.slice(1, -1)
        .map(({ x }) => x),
    ),
  };
}

function useRows(graph, nodes) {
  // The one node that is not ours is the root that dagre adds while it ranks.
  for (const name of graph.nodes()) graph.node(name).rank = nodes[name]?.row ?? 0;
}
