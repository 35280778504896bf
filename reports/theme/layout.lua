-- Runs after Quarto has expanded shortcodes, so text is safe to move into metadata and code here.

local front = { author = pandoc.List() }

local function Div(div)
  local part = (div.classes[1] or ""):match("^front%-(.*)")
  if part then
    local inlines = pandoc.utils.blocks_to_inlines(div.content)
    if part == "author" then front.author:insert(inlines) else front[part] = inlines end
    return {}
  elseif div.classes:includes("command") then
    local lines = pandoc.List()
    div:walk({ Span = function(span) lines:insert(pandoc.utils.stringify(span)) end })
    return pandoc.CodeBlock(table.concat(lines, "\n"))
  elseif div.classes:includes("lead-in") then
    if FORMAT == "typst" then
      div.content:insert(1, pandoc.RawBlock("typst", "#block(sticky: true)["))
      div.content:insert(pandoc.RawBlock("typst", "]"))
    end
    return div.content
  elseif div.classes:includes("abstract") then
    if FORMAT == "typst" then
      div.content:insert(1, pandoc.RawBlock("typst", "#abstract["))
      div.content:insert(pandoc.RawBlock("typst", "]"))
      return div.content
    end
    local style = { class = "abstract-title", ["custom-style"] = "Abstract Title" }
    div.content:insert(1, pandoc.Div(pandoc.Para("Abstract"), style))
    div.attributes["custom-style"] = "Abstract"
    return div
  end
end

local function Span(span)
  if span.classes:includes("literal") then return pandoc.Code(pandoc.utils.stringify(span)) end
end

-- Each format sizes the columns by their content.
local function Table(tbl)
  for _, column in ipairs(tbl.colspecs) do column[2] = nil end
  return tbl
end

local function Pandoc(doc)
  for name, value in pairs(front) do doc.meta[name] = value end
  doc.meta.heading = pandoc.utils.stringify(front.title)
  if FORMAT == "docx" then
    if front.logo then doc.blocks:insert(1, pandoc.Para(front.logo)) end
    doc.meta.notice, doc.meta.logo, doc.meta.heading = nil, nil, nil
  end
  return doc
end

-- Pandoc lets some Typst markup through: "= x" in a cell, "--", "1." at the start of a line.
local function Str(str)
  if FORMAT == "typst" and (str.text:find("^[=+/%-]") or str.text:find("%-[%-?]")
      or str.text:find("^%d+%.$") or str.text:find("...", 1, true) or str.text:find("://", 1, true)
      or str.text:find("^[(.;]")) then
    return pandoc.RawInline("typst", '#"' .. str.text:gsub('[\\"]', "\\%0") .. '";')
  end
end

return { { Span = Span, Div = Div, Table = Table, Pandoc = Pandoc }, { Str = Str } }
