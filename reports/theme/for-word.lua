-- Word: each part takes a style of reference.docx.

local fit_columns = require("columns")

local function xml(code) return pandoc.RawInline("openxml", code) end
local function styled(style, blocks) return pandoc.Div(blocks, { ["custom-style"] = style }) end
local page_break = pandoc.Para(xml('<w:r><w:br w:type="page"/></w:r>'))
local styles = { question = "Question", answer = "Answer", label = "Label", caveat = "Caveat" }
local marks = { good = "✓", weak = "▼", fault = "✕", unknown = "–" }

local function numbered(number, title)
  return number and { pandoc.Str(number .. ".\u{2002}") } .. title or title
end

-- A field that already lists the headings. Word adds the page numbers when it updates the field.
local function contents(headings)
  local blocks = pandoc.Blocks({ page_break, styled("TOC Heading", pandoc.Para("Contents")) })
  for position, heading in ipairs(headings) do
    local line = pandoc.Inlines(pandoc.Link(numbered(heading.number, heading.title), "#" .. heading.id))
    if position == 1 then
      line:insert(1, xml('<w:r><w:fldChar w:fldCharType="begin" w:dirty="true"/></w:r>'
        .. '<w:r><w:instrText>TOC \\o "1-2" \\h</w:instrText></w:r>'
        .. '<w:r><w:fldChar w:fldCharType="separate"/></w:r>'))
    end
    if position == #headings then line:insert(xml('<w:r><w:fldChar w:fldCharType="end"/></w:r>')) end
    blocks:insert(styled("toc " .. heading.level, pandoc.Para(line)))
  end
  return blocks
end

-- Older versions of Word show no SVG, so the Typst that comes with Quarto makes PNGs of them all.
local function with_bitmaps(doc)
  local pages, source = {}, pandoc.List({ "#set page(width: auto, height: auto, margin: 0pt)" })
  doc:walk({ Image = function(image)
    if image.src:match('^[^"\\:]+%.svg$') and not pages[image.src] then
      pages[image.src] = #source
      source:insert('#page(image("' .. image.src .. '"))')
    end
  end })
  if #source == 1 then return doc end
  return pandoc.system.with_temporary_directory("figures", function(folder)
    local arguments = { "compile", "--root", ".", "--ppi", "200", "-", folder .. "/{p}.png" }
    pandoc.pipe(quarto.paths.typst(), arguments, table.concat(source, "\n"))
    return doc:walk({ Image = function(image)
      if not pages[image.src] then return nil end
      local png = pandoc.system.read_file(folder .. "/" .. pages[image.src] .. ".png")
      if not (image.attributes.width or image.attributes.height) then
        image.attributes.width = math.min(pandoc.image.size(png).width / 200, 6.6) .. "in"
      end
      image.src = image.src:gsub("svg$", "png")
      pandoc.mediabag.insert(image.src, "image/png", png)
      return image
    end })
  end)
end

-- An exhibit in styles that keep it on one page with its caption, in place of Quarto's own format.
local function unframed(blocks)
  local caption = "Table Caption"
  local function Para(para)
    if para.content:find_if(function(part) return part.t == "Image" end) then
      caption = "Image Caption"
      return styled("Figure", pandoc.Para(para.content))
    elseif para.content[1] and para.content[1].t == "RawInline" then
      para.content:remove(1)
      return styled(caption, pandoc.Para(para.content))
    end
  end
  return blocks:walk({ Para = Para, Plain = Para })
end

local function Table(tbl)
  -- Quarto frames each exhibit in a table of one cell, in which a header does not repeat.
  local rows = tbl.bodies[1] and tbl.bodies[1].body or {}
  if #tbl.head.rows == 0 and #tbl.colspecs == 1 and #rows == 1 then
    return pandoc.Div(unframed(rows[1].cells[1].contents), tbl.attr)
  end
  local style = fit_columns(tbl) < 8 and "Small Cell" or "Cell"
  local function Plain(plain) return styled(style, pandoc.Para(plain.content)) end
  return tbl:walk({ Plain = Plain })
end

local function document(doc, headings)
  local function Div(div)
    local kind = div.classes[1]
    if kind == "first-page" then return div.content .. { page_break } end
    if kind == "contents" then return contents(headings) end
    if styles[kind] then return styled(styles[kind], div.content) end
  end
  doc.blocks = doc.blocks:walk({ Div = Div })
  if doc.meta.logo then doc.blocks:insert(1, pandoc.Para(doc.meta.logo)) end
  doc.meta.notice, doc.meta.logo, doc.meta.heading = nil, nil, nil
  return with_bitmaps(doc)
end

return {
  status = function(status, words)
    local style = "Status " .. status:gsub("^.", string.upper)
    return pandoc.Span({ pandoc.Str(marks[status] .. "\u{a0}") } .. words, { ["custom-style"] = style })
  end,
  heading = function(header, number)
    header.content = numbered(number, header.content)
    return header
  end,
  table = Table,
  document = document,
}
