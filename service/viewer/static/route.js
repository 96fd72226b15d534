// The address is the whole state, so that a copied link and the Back button restore it.
//
//   fn         the function on screen; without it, the overview
//   field      the field that colours the blocks
//   view       "before" the plan; after it otherwise
//   unfold     "all" shows every block
//   write      the selected write or prologue, by its number in the function
//   block, op  the selected block, and an op in it
//   in         the function that holds the selection, when a path has been followed out of it
//   at         a block to show, without selecting it
//   q          the overview's search
//   example    the built-in example, on the service's own page

export const NO_SELECTION = { write: null, block: null, op: null, in: null, at: null };
export const OVERVIEW = { ...NO_SELECTION, fn: null, field: null, unfold: null };

export function currentRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The current address with some keys changed. Null removes a key. */
export function addressOf(changes) {
  const entries = Object.entries({ ...currentRoute(), ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value !== null && value !== undefined))}`;
}

export function go(changes) {
  const address = addressOf(changes);
  // Going where we already are still brings the selection back into view.
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

export function toFunction(fn) {
  return { ...NO_SELECTION, fn: fn.name, unfold: null };
}

export function toSite(site) {
  return { ...NO_SELECTION, fn: site.block.fn.name, write: site.number, field: site.cause?.field };
}

export function toBlock(block) {
  return { ...NO_SELECTION, fn: block.fn.name, block: block.id };
}

export function toOp(op) {
  return { ...toBlock(op.block), op: op.index };
}

/** Shows a block, in any function, and keeps the selection. */
export function toPlace(block) {
  const route = currentRoute();
  const holder = route.in ?? route.fn;
  return { fn: block.fn.name, at: block.id, in: holder === block.fn.name ? null : holder };
}
