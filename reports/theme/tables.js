// Sorting and filtering. Without scripts the tables are all there, as written.

const PREFIXES = {
  n: 1e-9,
  u: 1e-6,
  µ: 1e-6,
  μ: 1e-6,
  m: 1e-3,
  k: 1e3,
  K: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
};
const MULTIPLES = { thousand: 1e3, million: 1e6, billion: 1e9 };
const SECONDS = { min: 60, h: 3600, day: 86400, days: 86400 };
const STATUSES = ["fault", "weak", "unknown", "good"];
const FIRST_ROWS = 100;
const alphabet = new Intl.Collator("en", { numeric: true });

/** A cell such as "1.2 TB/s" as [1.2e12, "B/s"], or null if it does not begin with a number. */
function quantity(text) {
  const found = text.match(
    /^[~≈<>≤≥± ]*([-−+]?[$€£]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)(?![\w-])\s*(?:± ?[\d.,]+%? ?)?([^\s,;(]*)\s*(\w*)/,
  );
  if (!found) return null;
  const [, digits, word, next] = found;
  const value = Number(digits.replace("−", "-").replace(/[,$€£]/g, ""));
  if (word === "×") return [next === "slower" ? 1 / value : value, ""];
  if (word === "%") return [next === "slower" ? -value : value, ""];
  if (Object.hasOwn(MULTIPLES, word)) return [value * MULTIPLES[word], ""];
  if (Object.hasOwn(SECONDS, word)) return [value * SECONDS[word], "s"];
  const [, prefix, binary, unit] =
    word.match(/^([nuµμmkKMGTPE]?)(i?)((?:B|b|bit|FLOP|OP|T|Hz|Wh|W|J|s)(?:\/.*)?)$/) ?? [];
  if (!unit) return [value, ""];
  const factor = PREFIXES[prefix] ?? 1;
  return [value * (binary ? 1024 ** Math.round(Math.log10(factor) / 3) : factor), unit];
}

function sortKey(cell) {
  const text = cell.textContent.replace(/\s+/g, " ").trim();
  const status = STATUSES.findIndex((name) => cell.querySelector(`.status.${name}`));
  const [value, unit] = status < 0 ? (quantity(text) ?? []) : [status, ""];
  // Whichever way a column is sorted, its numbers come first and its empty cells last.
  const rank = value !== undefined ? 0 : /[\p{L}\d]/u.test(text) ? 1 : 2;
  return { rank, unit: unit ?? "", value: value ?? 0, text };
}

function sortBy(table, header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const lines = [...table.tBodies[0].rows].map((row) => ({
    row,
    ...sortKey(row.cells[header.cellIndex]),
  }));
  lines.sort(
    (a, b) =>
      a.rank - b.rank ||
      alphabet.compare(a.unit, b.unit) ||
      sign * (a.value - b.value || alphabet.compare(a.text, b.text)),
  );
  table.tBodies[0].replaceChildren(); // moving thousands of rows one by one is slow
  table.tBodies[0].append(...lines.map((line) => line.row));
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// biome-ignore lint/correctness/noUnusedVariables: page.js uses it
class LiveTable {
  constructor(table) {
    this.frame = element("div", { className: "frame" });
    this.search = element("input", {
      type: "search",
      placeholder: "Filter rows",
      ariaLabel: "Filter rows",
    });
    this.count = element("span", { role: "status" });
    this.more = element("button", { textContent: "Show all" });
    const tools = element("div", { className: "tools filter" }, this.search, this.count, this.more);
    tools.hidden = table.tBodies[0].rows.length <= 8 && !table.querySelector("[data-anchor]");
    this.search.oninput = () => this.filter(null);
    this.more.onclick = () => {
      this.search.value = "";
      this.isWhole = true;
      this.filter(null);
    };
    table.replaceWith(tools, this.frame);
    this.show(table);
  }

  show(table) {
    this.table = table;
    this.frame.replaceChildren(table);
    const headers = [...table.tHead.rows[0].cells];
    const isWordy = [...table.querySelectorAll("td")].some((cell) => cell.textContent.length > 30);
    const hasStatus = table.closest("#scorecard") || table.querySelector(".status");
    table.classList.toggle("verdicts", Boolean(hasStatus));
    table.classList.toggle("cards", Boolean(hasStatus) || (isWordy && headers.length > 2));
    for (const row of table.tBodies[0].rows) {
      // For the layout on a phone, where a line's cells stand under one another.
      for (const cell of row.cells)
        cell.dataset.column = headers[cell.cellIndex]?.textContent ?? "";
    }
    for (const header of headers.filter((one) => one.textContent)) {
      const button = element("button", { title: "Sort" }, ...header.childNodes);
      button.onclick = () => {
        sortBy(table, header);
        this.filter(this.anchor);
      };
      header.append(button);
    }
    this.filter(null);
  }

  /** Show the lines that have this anchor, or else all the words that were typed. */
  filter(anchor) {
    this.anchor = anchor;
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const rows = [...this.table.tBodies[0].rows];
    const matching = rows.filter((row) => {
      if (anchor) return row.dataset.anchor === anchor;
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      return words.every((word) => text.includes(word));
    });
    const shown = new Set(this.isWhole || words.length ? matching : matching.slice(0, FIRST_ROWS));
    for (const row of rows) row.hidden = !shown.has(row);
    this.more.hidden = shown.size === rows.length;
    this.count.textContent = this.more.hidden ? "" : `${shown.size} of ${rows.length} rows`;
  }

  /** Go to the lines that have this anchor, and say whether there are any. */
  reveal(anchor) {
    if (![...this.table.tBodies[0].rows].some((row) => row.dataset.anchor === anchor)) return false;
    this.search.value = "";
    this.filter(anchor);
    this.frame.closest(".exhibit").scrollIntoView();
    return true;
  }
}
