// Chooses the lines that a block's card shows. The rest are counted in gaps, and listed in the panel.

import { plural } from "./dom.js";

const SHORT_BLOCK = 5;
const MOST_KEY_LINES = 16;

/** Rows are lines of `replay`, or {gap, value} for the lines left out. `pinned` items are always shown. */
export function chooseRows(lines, pinned, brief) {
  const shown = new Set(lines.length <= SHORT_BLOCK && !brief ? lines : keyLines(lines, brief));
  lines.forEach((line, place) => {
    if (!pinned.has(line.item)) return;
    shown.add(line);
    if (line.item.isSite && lines[place + 1]) shown.add(lines[place + 1]);
  });
  const rows = [];
  for (const line of lines) {
    if (shown.has(line)) rows.push(line);
    else if (rows.at(-1)?.gap) rows.at(-1).gap.push(line);
    else rows.push({ gap: [line], value: line.value });
  }
  return rows.map((row) => (row.gap?.length === 1 && !brief ? row.gap[0] : row));
}

/** Writes, calls, clobbers, and the first and last of each run of ops that need the same value. */
function keyLines(lines, brief) {
  const needing = lines.filter((line) => line.need || line.item.isSite);
  const runEnds = new Set(
    needing.filter(
      ({ need }, place) => needing[place - 1]?.need !== need || needing[place + 1]?.need !== need,
    ),
  );
  const isKey = (line) =>
    line.item.isSite || line.item.callee || line.item.clobber || (!brief && runEnds.has(line));
  return lines.filter(isKey).slice(0, MOST_KEY_LINES);
}

export function gapText(gap) {
  const writes = gap.filter((line) => line.item.isSite).length;
  const ops = gap.length - writes;
  return ["⋯", ops && plural(ops, "op"), ops && writes && "and", writes && plural(writes, "write")]
    .filter(Boolean)
    .join(" ");
}
