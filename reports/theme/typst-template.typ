#let accent = rgb("#0b4f7c")
#let faint = rgb("#5f6670")
#let rule = rgb("#d5d9de")
// The charts' fonts, of like widths. Shakedown brings Ubuntu, and Typst the last.
#let sans = ("Liberation Sans", "Arial", "Helvetica", "Ubuntu", "Libertinus Serif")
#let base-size = 9.8pt
#let (text-width, text-height) = (172mm, 259mm)

#let small-heading(body) = block(
  above: 1.5em, below: 0.7em, sticky: true, text(size: 1.05em, weight: "bold", fill: accent, body),
)
#let question(body) = block(above: 1.3em, below: 0.8em, sticky: true, text(size: 1.35em, weight: "bold", body))
#let answer(body) = block(
  width: 100%, inset: (x: 1.1em, y: 1em), fill: rgb("#eef4f9"), stroke: (left: 2.5pt + accent),
  breakable: false, sticky: true, text(size: 1.17em, body),
)
#let caveat(body) = block(
  width: 100%, above: 1.3em, inset: (top: 0.7em), stroke: (top: 0.4pt + rule),
  text(size: 0.85em, fill: faint, body),
)

// Each status has the charts' shape as well as a colour, for print in grey.
#let status(kind, body) = {
  let (ink, paper) = (
    good: ("#17663a", "#e1f2e7"), weak: ("#7a4b00", "#fdf0cf"),
    fault: ("#a31d1d", "#fbe2e0"), unknown: ("#4a5059", "#e9ebee"),
  ).at(kind).map(rgb)
  let shape = (
    good: ((0, 4), (1, 3), (2.4, 4.4), (6, 0.4), (7, 1.4), (2.4, 6.6)),
    weak: ((0, 0.4), (7, 0.4), (3.5, 6.6)),
    fault: ((0, 1.2), (1.2, 0), (3.3, 2.1), (5.4, 0), (6.6, 1.2), (4.5, 3.3), (6.6, 5.4), (5.4, 6.6), (3.3, 4.5), (1.2, 6.6), (0, 5.4), (2.1, 3.3)),
    unknown: ((0, 2.6), (7, 2.6), (7, 4.2), (0, 4.2)),
  ).at(kind)
  let shape = polygon(fill: ink, ..shape.map(((x, y)) => (x * 0.1em, y * 0.1em)))
  box(
    fill: paper, radius: 2pt, inset: (x: 0.45em), outset: (y: 0.26em),
    text(fill: ink, weight: "bold")[#box(width: 1.1em, height: 0.68em, align(left + top, shape))#body],
  )
}

// A short table stays on one page; a long one runs on, under a repeated header.
#let sized(size, is-long: false, body) = block(
  width: 100%, breakable: is-long, text(size: size / base-size * 1em, number-width: "tabular", body),
)

#let scorecard(body) = block(above: 1.5em, below: 1.3em, {
  set table(inset: (x: 0.45em, y: 0.6em))
  body
})

#let title-block = state("title-block")

// The figures shrink, and then the type, until the page holds everything.
#let first-page(body) = {
  let whole(size, shrink) = {
    set text(size: size)
    context title-block.get()
    show image: it => scale(shrink * 100%, reflow: true, it)
    body
  }
  context {
    let room = text-height - 2mm
    let height(..how) = measure(whole(..how), width: text-width).height
    let steps = ((10.5pt, 1), (10pt, 0.95), (9.5pt, 0.85), (9pt, 0.7), (8.5pt, 0.55), (8pt, 0.4), (7pt, 0.2))
    let chosen = whole(9.5pt, 1) // for an abstract of the authors' that no page would hold
    for (size, least) in steps {
      let (full, small) = (height(size, 1), height(size, least))
      if small <= room {
        let shrink = if full <= room { 1 } else { least + (1 - least) * ((room - small) / (full - small)) }
        chosen = whole(size, shrink)
        break
      }
    }
    chosen
  }
  pagebreak(weak: true)
}

// In other type than the heading, which may itself begin with a number.
#let numbered(number) = box(
  width: if number.len() > 2 { 2.4em } else { 1.7em }, text(fill: faint, weight: "regular", number),
)

#let contents(_) = {
  pagebreak(weak: true)
  heading(outlined: false)[Contents]
  show outline.entry: it => block(above: if it.level == 1 { 1.2em } else { 0.62em }, link(
    it.element.location(),
    text(fill: black, weight: if it.level == 1 { "bold" } else { "regular" }, it.inner()),
  ))
  set outline.entry(fill: text(fill: rule, repeat(gap: 0.2em)[.]))
  outline(title: none, depth: 2, indent: 0pt)
}

#let report(title: none, authors: (), subtitle: none, notice: none, logo: none, doc) = {
  set document(title: title)
  set text(font: sans, size: base-size, fill: rgb("#1d2126"), lang: "en", hyphenate: false)
  set par(leading: 0.62em, spacing: 1.05em)
  set smartquote(enabled: false)
  set page(
    paper: "a4",
    margin: (x: (210mm - text-width) / 2, y: (297mm - text-height) / 2),
    header: if notice != none { align(right, text(size: 8pt, fill: rgb("#b04300"), weight: "bold", notice)) },
    footer: context {
      set text(size: 7.5pt, fill: faint)
      grid(columns: (1fr, auto), gutter: 2em, if here().page() > 1 { title }, counter(page).display())
    },
  )
  show heading: set text(fill: accent)
  show heading: set block(above: 1.6em, below: 0.8em)
  show heading.where(level: 1): it => block(
    width: 100%, above: 1.7em, inset: (bottom: 0.45em), stroke: (bottom: 0.8pt + accent), sticky: true,
    text(size: 15pt, it.body),
  )
  show heading.where(level: 2): set text(size: 12pt)
  show heading.where(level: 2): it => block(sticky: true, par(hanging-indent: 1.7em, leading: 0.5em, it.body))
  show heading.where(level: 3): set text(size: 10pt)
  show regex("[0-9][0-9.,]* ([A-Za-z]+/s|[kµMGKi]*[BJWs])\\b"): box // a number keeps its unit
  show regex("[A-Za-z-]+/s\\b"): box // and a narrow cell breaks before the unit, not within it
  show link: set text(fill: accent)
  show ref: set text(fill: accent)
  set list(indent: 0.4em, spacing: 0.75em)
  set enum(spacing: 0.8em, numbering: number => text(weight: "bold", fill: accent)[#number.])

  set table(
    inset: (x: 0.45em, y: 0.42em),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + accent } else { 0.3pt + rule }),
  )
  set table.hline(stroke: 0.7pt + accent)
  show table: set par(leading: 0.45em)
  show table.cell.where(y: 0): set text(weight: "bold", fill: accent)

  show figure: set block(above: 1.1em, below: 1.2em)
  show figure.caption: it => block(sticky: it.position == top, above: 0.6em, below: 0.6em, width: 100%, {
    set text(size: 0.9em)
    set align(left)
    [#text(fill: accent)[*#it.supplement #context it.counter.display(it.numbering).*] #it.body]
  })
  show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)

  title-block.update(block(width: 100%, inset: (bottom: 1em), stroke: (bottom: 0.8pt + accent), grid(
    columns: (1fr, auto), column-gutter: if logo == none { 0pt } else { 2em },
    {
      set par(leading: 0.55em)
      show regex("\\w+(-\\w+)+"): box // a name is not broken at its hyphen
      block(below: 1em, text(size: 1.9em, weight: "bold", fill: accent, title))
      if authors.len() > 0 { block(below: 0.7em, authors.join(", ")) }
      if subtitle != none { block(text(size: 0.9em, fill: faint, subtitle)) }
    },
    logo,
  )))
  doc
}
