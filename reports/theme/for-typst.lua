-- The PDF: each part becomes a call of a function in typst-template.typ.

local fit_columns = require("columns")

local function inline(code) return pandoc.RawInline("typst", code) end

local function quoted(text) return '"' .. text:gsub('[\\"]', "\\%0") .. '"' end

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

-- "What to do" never stands alone at the top of a page.
local function Blocks(blocks)
  local function is_labelled(block)
    return block and block.t == "Para" and block.content[1] and block.content[1].t == "Strong"
  end
  local kept = pandoc.Blocks({})
  for position, block in ipairs(blocks) do
    local sticks = is_labelled(block) and is_labelled(blocks[position + 1])
    kept:extend(sticks and call("block(sticky: true)", pandoc.Blocks(block)) or { block })
  end
  return kept
end

-- A long word in pieces, between which a line may break.
local function breakable(str)
  if (utf8.len(str.text) or 0) <= 22 then return nil end
  local pieces = pandoc.Inlines({})
  for start = 1, utf8.len(str.text), 6 do
    local piece = pandoc.text.sub(str.text, start, start + 5)
    pieces:insert(inline("#box(" .. quoted(piece) .. ");"))
  end
  return pieces
end

local function Table(tbl)
  local size, wraps = fit_columns(tbl)
  local is_long = tbl.bodies[1] and #tbl.bodies[1].body > (wraps and 4 or 10)
  local how = ("sized(%gpt, is-long: %s)"):format(size, is_long and "true" or "false")
  return call(how, pandoc.Blocks(wraps and tbl:walk({ Str = breakable }) or tbl))
end

-- Pandoc lets some Typst markup through: "= x" in a cell, "--", "1." at the start of a line.
local function Str(str)
  if str.text:find("^[=+/%-]") or str.text:find("%-[%-?]")
      or str.text:find("^%d+%.$") or str.text:find("...", 1, true) or str.text:find("://", 1, true)
      or str.text:find("^[(.;]") then
    return inline("#" .. quoted(str.text) .. ";")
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
  table = Table,
  document = function(doc) return doc:walk({ Div = Div, Str = Str, Blocks = Blocks }) end,
}
