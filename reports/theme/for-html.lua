-- The HTML: a list of contents, and beside each exhibit what web/ holds for it.

local function read(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local content = file:read("a")
  file:close()
  return content
end

local stamp = read(".shakedown.json")
local checksums = stamp and pandoc.json.decode(stamp, false).files or {}

local function is_edited(path)
  local content = checksums[path] and read(path)
  if not content then return false end
  content = content:gsub("^\u{FEFF}", ""):gsub("\r\n", "\n"):gsub("\n+$", "")
  return pandoc.utils.sha1(content) ~= checksums[path]
end

local function web_part(label)
  local content = label:match("^[%w-]+$") and read("web/" .. label .. ".html")
  return content and pandoc.RawBlock("html", content)
end

-- A live chart would cover the picture that its authors drew or chose.
local function is_redrawn(div)
  local ours, found = "figures/" .. div.identifier .. ".svg", false
  div:walk({ Image = function(image) found = found or image.src ~= ours or is_edited(ours) end })
  return found
end

-- Shakedown fills this with the data and raw logs, in its own copy of the page.
local function evidence(label)
  return pandoc.RawBlock("html", '<div data-evidence="' .. label .. '"></div>')
end

local function numbered(number, title)
  return number and { pandoc.Span(number, { class = "number" }), pandoc.Space() } .. title or title
end

local function contents(headings)
  return pandoc.BulletList(headings:map(function(heading)
    local title = { pandoc.Span(heading.number or "", { class = "number" }), pandoc.Span(heading.title) }
    return pandoc.Plain(pandoc.Link(title, "#" .. heading.id, "", { class = "level" .. heading.level }))
  end))
end

local function document(doc, headings)
  local has_charts = false
  local function Div(div)
    local label = div.identifier
    if div.classes:includes("contents") then
      div.content = { pandoc.RawBlock("html", "<h1>Contents</h1>"), contents(headings) }
      return div
    elseif div.classes:includes("html-only") then
      div.content = { web_part(label), evidence(label) }
      div.classes:insert("exhibit")
      return div
    elseif label == "scorecard" or label:match("^fig%-[%w-]+$") or label:match("^tbl%-[%w-]+$") then
      local part = not is_redrawn(div) and web_part(label) or nil
      div.content:extend({ part })
      has_charts = has_charts or (part ~= nil and label:match("^fig") ~= nil)
      div.content:insert(evidence(label))
      div.classes:insert("exhibit")
      return div
    end
  end
  doc.blocks = doc.blocks:walk({ Div = Div })
  doc.blocks:insert(evidence("logs"))
  doc.meta.live = has_charts
  doc.meta.outline = pandoc.Blocks(contents(headings))
  return doc
end

return {
  status = function(status, words) return pandoc.Span(words, { class = "status " .. status }) end,
  heading = function(header, number)
    header.content = numbered(number, header.content)
    return header
  end,
  table = function(tbl)
    for _, column in ipairs(tbl.colspecs) do column[2] = nil end -- the browser sizes them
    return tbl
  end,
  document = document,
}
