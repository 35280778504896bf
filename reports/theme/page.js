// Live charts, the baseline picker and links from a grid. Text is only ever set as text.

const WIDE = 620; // pixels: in less, the wide layout's labels would be too small

function save(name, address) {
  element("a", { download: name, href: address }).click();
}

/** Charts are laid out for Arial's widths. This spacing brings a wider fallback font to them. */
function letterSpacing(font) {
  const [letters, emsInArial] = ["abcdefghijklmnopqrstuvwxyz", 12.73];
  const pen = element("canvas").getContext("2d");
  pen.font = `100px ${font}`;
  return Math.min(0, emsInArial - pen.measureText(letters).width / 100) / letters.length;
}

class LiveChart {
  constructor(exhibit, source) {
    this.source = source;
    this.picture = exhibit.querySelector("img");
    this.place = element("div", { className: "live" });
    this.picture.alt ||= exhibit.querySelector("figcaption")?.textContent.trim() ?? "";
    this.picture.after(this.place);
    this.position = 0;
    const buttons = ["svg", "png"].map((kind) => {
      const onclick = async () =>
        save(`${exhibit.id}.${kind}`, await this.view.toImageURL(kind, kind === "png" ? 3 : 1));
      return element("button", {
        textContent: kind.toUpperCase(),
        title: "Download this chart",
        onclick,
      });
    });
    this.downloads = element(
      "span",
      { className: "downloads", hidden: true },
      "Download ",
      ...buttons,
    );
    this.drawing = Promise.resolve();
    const watcher = new IntersectionObserver(
      (entries) => {
        if (!entries.some((entry) => entry.isIntersecting)) return;
        watcher.disconnect();
        new ResizeObserver(() => this.draw()).observe(exhibit);
      },
      { rootMargin: "400px" },
    );
    watcher.observe(exhibit);
  }

  get views() {
    this.parsed ??= JSON.parse(this.source.textContent);
    return this.parsed;
  }

  draw() {
    this.drawing = this.drawing.then(async () => {
      const layout = this.place.closest(".exhibit").clientWidth < WIDE ? "narrow" : "wide";
      const description = this.views[this.position][layout];
      if (description === this.drawn) return;
      this.drawn = description;
      this.view?.finalize();
      const options = { actions: false, renderer: "svg", defaultStyle: false };
      this.view = (await vegaEmbed(this.place, structuredClone(description), options)).view;
      this.view.addEventListener(
        "click",
        (_, item) => item?.datum?.anchor && follow(item.datum.anchor),
      );
      this.place.style.setProperty("--spacing", `${letterSpacing(description.config.font)}em`);
      this.place.dataset.layout = layout;
      Object.assign(this.place, { role: "img", ariaLabel: this.picture.alt });
      this.picture.classList.add("replaced");
      this.downloads.hidden = false;
    });
  }
}

const tables = new Map(
  [...document.querySelectorAll(".exhibit figure table, #scorecard > table")]
    .filter((table) => table.tHead && table.tBodies.length)
    .map((table) => [table.closest(".exhibit"), new LiveTable(table)]),
);
const pickers = [];

function chooseBaseline(name) {
  for (const { menu, note, change } of pickers) {
    const position =
      name === null ? 0 : [...menu.options].findIndex((option) => option.value === name);
    if (position < 0) continue;
    menu.selectedIndex = position;
    note.hidden = position === 0;
    change(position);
  }
}

function addPicker(exhibit, tools, views, show) {
  const caption = exhibit.querySelector("figcaption");
  const number = caption?.textContent.match(/^\s*(Figure|Table)\s\d+\.\s/)?.[0] ?? "";
  const written = [...(caption?.childNodes ?? [])]; // the authors may have edited it
  const menu = element(
    "select",
    {},
    ...views.map((view) => new Option(view.baseline, view.baseline)),
  );
  menu.onchange = () => chooseBaseline(menu.value);
  const note = element("span", { hidden: true }, `The text compares with ${views[0].baseline}.`);
  const change = (position) => {
    caption?.replaceChildren(...(position ? [number + views[position].caption] : written));
    show(position);
  };
  pickers.push({ menu, note, change });
  tools.prepend(element("label", {}, "Baseline ", menu), note);
}

for (const exhibit of document.querySelectorAll(".exhibit")) {
  const tools = element("div", { className: "tools" });
  const source = exhibit.querySelector("script.views");
  const others = [...exhibit.querySelectorAll("template[data-baseline]")];
  if (source && exhibit.querySelector("img")) {
    const chart = new LiveChart(exhibit, source);
    tools.append(chart.downloads);
    if ("baselines" in source.dataset) {
      addPicker(exhibit, tools, chart.views, (position) => {
        chart.position = position;
        chart.draw();
      });
    }
  } else if (others.length && tables.has(exhibit)) {
    addPicker(
      exhibit,
      tools,
      others.map((other) => other.dataset),
      (position) => {
        tables.get(exhibit).show(others[position].content.querySelector("table").cloneNode(true));
      },
    );
  }
  if (tools.children.length) exhibit.insertBefore(tools, exhibit.querySelector("details.data"));
}

/** From a grid's cell to the lines of a table that have its anchor, or else to that section. */
function follow(anchor) {
  if (![...tables.values()].some((table) => table.reveal(anchor)))
    location.hash = `section-${anchor}`;
}

// Paper shows the figures as they were written.
addEventListener("beforeprint", () => chooseBaseline(null));
