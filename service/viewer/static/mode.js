// The MODE fields, and the sets of values that flow.py packs into seven bits a field.

export const FIELDS = ["denormal_f32", "denormal_f16f64", "rounding_f32", "rounding_f16f64"];

export const UNKNOWN = 16;
/** A kernel's start value, which the planner may still choose. */
export const FREE = 32;
/** In an effect: the value that was there before can survive. */
export const INCOMING = 64;
/** A conflict that only the solver sees: a callee ended some lanes, and the rest go on in its mode. */
export const MIXED = 128;
const CONCRETE = 15;

/** The cue that stands beside each colour. */
export const GLYPHS = {
  preserve: "ε",
  flush: "0",
  nearest: "≈",
  up: "↑",
  down: "↓",
  zero: "→",
  conflict: "≠",
  unknown: "?",
  free: "*",
  unreached: "–",
};

export function valuesOf(field) {
  return field.startsWith("denormal") ? ["flush", "preserve"] : ["nearest", "up", "down", "zero"];
}

export function bitOf(field, value) {
  return 1 << valuesOf(field).indexOf(value);
}

export function bitsOf(state, field) {
  return (state >> (7 * FIELDS.indexOf(field))) & 127;
}

export function applyEffect(bits, effect) {
  return bits && (effect & ~INCOMING) | (effect & INCOMING ? bits : 0);
}

/** The value that an effect sets or an op needs, if any. */
export function valueSet(effect, field) {
  const bits = bitsOf(effect, field);
  return bits & INCOMING ? null : nameOf(bits, field);
}

/** One word for a set of values: a key of GLYPHS. */
export function nameOf(bits, field) {
  const concrete = bits & CONCRETE;
  if (bits & MIXED || concrete & (concrete - 1) || (concrete && bits & UNKNOWN)) return "conflict";
  if (concrete) return valuesOf(field)[Math.log2(concrete)];
  if (bits & UNKNOWN) return "unknown";
  return bits ? "free" : "unreached";
}
