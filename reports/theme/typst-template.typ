#let accent = rgb("#0b4f7c")
#let faint = luma(110)

#let abstract(body) = block(
  width: 100%, inset: (x: 12pt, y: 11pt), fill: rgb("#f2f6f9"), below: 1.4em,
  [#block(below: 0.8em, text(weight: "bold", fill: accent)[Abstract]) #body],
)

#let report(title: none, authors: (), subtitle: none, notice: none, logo: none, doc) = {
  set document(title: title)
  // Typst carries these fonts itself, so the PDF looks the same everywhere.
  set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", hyphenate: false)
  set par(justify: true, leading: 0.6em, spacing: 0.95em)
  set smartquote(enabled: false)
  set page(
    paper: "a4",
    margin: (x: 21mm, top: 24mm, bottom: 22mm),
    header: context {
      set text(size: 8.5pt, fill: faint)
      set par(justify: false)
      grid(
        columns: (1fr, auto), gutter: 1em,
        if here().page() > 1 { title },
        if notice != none { text(fill: rgb("#b04300"), weight: "bold", notice) },
      )
    },
    footer: context align(center, text(size: 8.5pt, fill: faint, counter(page).display("1 / 1", both: true))),
  )
  set heading(numbering: "1.1")
  show heading: set text(fill: accent)
  show heading: set block(above: 1.5em, below: 0.8em)
  show heading.where(level: 1): set text(size: 13pt)
  show regex("[0-9][0-9.,]* ([A-Za-z]+/s|[kµMGKi]*[BJWs])\\b"): box  // a number keeps its unit
  show link: set text(fill: accent)
  show ref: set text(fill: accent)
  set list(indent: 0.4em, spacing: 0.75em)
  show raw.where(block: true): set par(justify: false)

  set table(
    inset: (x: 4.5pt, y: 3.4pt),
    stroke: (_, y) => (top: if y == 0 { 0.7pt } else { 0.3pt + luma(215) }),
  )
  set table.hline(stroke: 0.5pt)
  show table: set text(size: 9pt, number-width: "tabular")
  show table: set par(justify: false, leading: 0.45em)
  show table: it => block(stroke: (bottom: 0.7pt), it)
  show table.cell.where(y: 0): set text(weight: "bold")

  show figure: set block(above: 1.3em, below: 1.4em)
  show figure.caption: it => block(sticky: it.position == top, above: 0.6em, below: 0.6em, width: 94%, {
    set text(size: 9.2pt)
    set par(justify: false)
    [*#it.supplement #context it.counter.display(it.numbering).* #it.body]
  })
  // A short table stays on one page; a long one runs on, under a repeated header.
  show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
  show figure.where(kind: "quarto-float-tbl"): it => context {
    // Smaller type saves a wide table from wrapping in every row.
    let wide = measure(it.body).width > 168mm
    show table: set text(size: 8pt) if wide
    set table(inset: (x: 3pt, y: 3.2pt)) if wide
    block(breakable: measure(it.body, width: 168mm).height > 90mm, width: 100%, it)
  }

  block(below: 1.3em, {
    set par(justify: false)
    if logo != none { block(below: 1.2em, logo) }
    block(below: 0.9em, text(size: 21pt, weight: "bold", fill: accent, title))
    if authors.len() > 0 { block(below: 0.7em, text(size: 11.5pt, authors.join(", "))) }
    if subtitle != none { block(text(fill: faint, subtitle)) }
  })
  doc
}
