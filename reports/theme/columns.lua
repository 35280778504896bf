-- The widths of a table's columns on paper, shared out as a browser would. Typst and Word alone
-- let long words run into the next column.

local ROOM = 487 -- points: the width of the text
local SIZES = { 8.8, 8, 7.3, 6.6, 5.8 } -- of the type, in points
local LONGEST_WORD, PIECE = 22, 8 -- characters; a longer one may be broken, to so many ems
local PADDING = 1 -- em

-- An estimate for Arial, in ems.
local function ems(text)
  local _, narrow = text:gsub("[ .,:;'()/ijlftrI-]", "")
  local _, wide = text:gsub("[A-HK-Zmw%%]", "")
  local _, ideographs = text:gsub("[\227-\237]", "")
  return 0.57 * (utf8.len(text) or #text) - 0.26 * narrow + 0.22 * wide + 0.45 * ideographs
end

local function sum(numbers)
  local total = 0
  for _, number in ipairs(numbers) do total = total + number end
  return total
end

-- For each column, the widths below which it overflows, its body wraps, and its header wraps.
local function needs(tbl)
  local least, most, all = {}, {}, {}
  for column = 1, #tbl.colspecs do least[column], most[column], all[column] = 0, 0, 0 end
  local function take(rows, is_header)
    for _, row in ipairs(rows) do
      for column, cell in ipairs(row.cells) do
        local text = pandoc.utils.stringify(cell.contents)
        local mark = 0
        cell.contents:walk({ Span = function() mark = 2.8 end }) -- of a status
        local weight = is_header and 1.1 or 1
        local whole, word = weight * ems(text) + mark, 0
        for each in text:gmatch("%S+") do
          word = math.max(word, pandoc.text.len(each) > LONGEST_WORD and PIECE or weight * ems(each) + mark)
        end
        if whole < 8 and not is_header then word = whole end -- a number keeps its unit
        if is_header then word = math.max(word, math.min(0.65 * whole, 5)) end -- two lines, not three
        least[column] = math.max(least[column], word + PADDING)
        most[column] = math.max(most[column], is_header and least[column] or whole + PADDING)
        all[column] = math.max(all[column], whole + PADDING)
      end
    end
  end
  take(tbl.head.rows, true)
  for _, body in ipairs(tbl.bodies) do take(body.body, false) end
  return least, most, all
end

-- Sets the widths. Returns the size of type that they are for, and whether any cell wraps.
return function(tbl)
  local least, most, all = needs(tbl)
  local two_lines, size = 0, nil
  for column, width in ipairs(least) do
    two_lines = two_lines + math.max(width, math.min(0.6 * most[column], 14))
  end
  -- Each size, but the last, is used if the table is no wider than this.
  for position, width in ipairs({ sum(most), two_lines, sum(least), sum(least), 0 }) do
    size = size or (width * SIZES[position] <= ROOM and SIZES[position] or nil)
  end
  local room = ROOM / size
  local widths, wanted = least, most
  if sum(most) <= room then widths, wanted = most, all end
  local wraps = sum(most) > room
  for _ = 1, 4 do
    -- A square root, so that one long text does not make all the short ones wrap.
    local wishes = {}
    for column, width in ipairs(widths) do wishes[column] = math.sqrt(math.max(wanted[column] - width, 0)) end
    local share = math.max(room - sum(widths), 0) / math.max(sum(wishes), 0.01)
    for column, width in ipairs(widths) do
      widths[column] = math.min(width + share * wishes[column], wanted[column])
    end
  end
  for column, spec in ipairs(tbl.colspecs) do spec[2] = widths[column] / sum(widths) end
  return size, wraps
end
