-- Lays out report.qmd for each format. It runs after Quarto has expanded shortcodes, so text is
-- safe to move into metadata and code here.

local writer = require(({ typst = "for-typst", docx = "for-word" })[FORMAT] or "for-html")
local front = { author = pandoc.List() }
local headings = pandoc.List()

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
  elseif div.classes:includes("authors") then
    return div.content
  end
end

local function Span(span)
  if span.classes:includes("literal") then return pandoc.Code(pandoc.utils.stringify(span)) end
  local status = span.classes[1]
  if status == "good" or status == "weak" or status == "fault" or status == "unknown" then
    return writer.status(status, span.content)
  end
end

local function letters(count)
  local last = string.char(string.byte("A") + (count - 1) % 26)
  return count > 26 and letters((count - 1) // 26) .. last or last
end

-- Chapters and sections are numbered, and the appendix's sections lettered.
local chapter, section, in_appendix, has_chapters = 0, 0, false, false
local function note_chapter(header)
  has_chapters = has_chapters or (header.level == 1 and header.identifier ~= "appendix")
end

local function Header(header)
  if header.level > 2 then return nil end
  local number
  local is_preface = has_chapters and chapter == 0 and header.level == 2
  if is_preface or header.classes:includes("unnumbered") then
    number = nil
  elseif header.identifier == "appendix" then
    section, in_appendix = 0, true
  elseif header.level == 1 then
    chapter, section = chapter + 1, 0
    number = tostring(chapter)
  else
    section = section + 1
    number = in_appendix and letters(section) or (chapter > 0 and chapter .. "." or "") .. section
  end
  header.classes = {}
  headings:insert({ level = header.level, id = header.identifier, number = number, title = header.content })
  return writer.heading(header, number)
end

local function Pandoc(doc)
  for name, value in pairs(front) do doc.meta[name] = value end
  doc.meta.heading = pandoc.utils.stringify(front.title or doc.meta.title or "")
  return writer.document(doc, headings)
end

return {
  { Table = writer.table, Header = note_chapter },
  { Span = Span, Div = Div, Header = Header },
  { Pandoc = Pandoc },
}
