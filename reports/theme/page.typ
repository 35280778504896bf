// The page is set in typst-template.typ.
