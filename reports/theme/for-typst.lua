-- The PDF: each part becomes a call of a function in typst-template.typ.

local function inline(code) return pandoc.RawInline("typst", code) end

local function call(name, blocks)
  local opening, closing = pandoc.RawBlock("typst", "#" .. name .. "["), pandoc.RawBlock("typst", "]")
  return pandoc.Blocks(opening) .. blocks .. { closing }
end

local functions = {
  ["first-page"] = "first-page", question = "question", answer = "answer", label = "small-heading",
  caveat = "caveat", contents = "contents", ["lead-in"] = "block(sticky: true)",
}

local function Div(div)
  if div.identifier == "scorecard" then
    return call("scorecard", div.content) .. { pandoc.RawBlock("typst", "<scorecard>") }
  end
  local name = functions[div.classes[1]]
  if name then return call(name, div.content) end
end

-- Pandoc lets some Typst markup through: "= x" in a cell, "--", "1." at the start of a line.
local function Str(str)
  if str.text:find("^[=+/%-]") or str.text:find("%-[%-?]")
      or str.text:find("^%d+%.$") or str.text:find("...", 1, true) or str.text:find("://", 1, true)
      or str.text:find("^[(.;]") then
    return inline('#"' .. str.text:gsub('[\\"]', "\\%0") .. '";')
  end
end

return {
  status = function(status, words)
    return pandoc.Inlines(inline('#status("' .. status .. '")[')) .. words .. { inline("];") }
  end,
  heading = function(header, number)
    if number then header.content:insert(1, inline('#numbered("' .. number .. '");')) end
    return header
  end,
  document = function(doc) return doc:walk({ Div = Div, Str = Str }) end,
}
