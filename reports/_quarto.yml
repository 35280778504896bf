# `quarto render` builds report.html, report.pdf and report.docx from report.qmd.
#   figures/   each figure as SVG, with its data and its Vega-Lite description
#   web/       what only the HTML has
#   theme/     the layout
project:
  render: [report.qmd]
from: markdown-smart-autolink_bare_uris
lang: en
shift-heading-level-by: 0
syntax-highlighting: none
crossref:
  title-delim: "."
filters:
  - at: post-render
    path: theme/layout.lua
format:
  html:
    minimal: true
    embed-resources: true
    template: theme/page.html
    css: theme/page.css
    html-math-method: plain
    section-divs: false
  typst:
    template-partials: [theme/typst-template.typ, theme/typst-show.typ, theme/page.typ]
  docx:
    reference-doc: theme/reference.docx
