#include "sources/layouts/tables/table_dialect.hpp"

#include <map>

#include "base/json.hpp"
#include "sources/label_limits.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

constexpr std::string_view kGaps = " \t";

std::size_t end_of_path(std::string_view line, bool last_gap) {
  std::size_t start = 0;
  for (const std::string_view word : tokens_of(line)) {
    start = line.find(word, start) + word.size();
    if (without_image_extension(word) != word) {
      return start;
    }
  }
  return std::min(last_gap ? line.find_last_of(kGaps) : line.find_first_of(kGaps), line.size());
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() > 1 && text.starts_with('"') && text.find('"', 1) == text.size() - 1;
  return quoted ? text.substr(1, text.size() - 2) : text;
}

/// Python writes NaN for an absent number, which JSON calls null.
std::string with_nulls(std::string_view line) {
  std::string text;
  bool quoted = false;
  while (!line.empty()) {
    const bool is_nan = !quoted && line.starts_with("NaN");
    const std::size_t letters = line[0] == '\\' ? 2 : 1;
    const std::string_view part = line.substr(0, is_nan ? 3 : letters);
    quoted = quoted != (part == "\"");
    text += is_nan ? "null" : part;
    line.remove_prefix(part.size());
  }
  return text;
}

/// Reads the dialects that have one row on each line.
class LineParser {
 public:
  LineParser(Dialect dialect, std::vector<std::string>& keys) : dialect_(dialect), keys_(&keys) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      positions_.emplace(keys[i], i);
    }
  }

  /// Null for a blank line or a comment.
  const Row* parse(std::string_view line, std::int64_t number) {
    row_.line = number;
    row_.delimiter = dialect_.delimiter;
    row_.cells.clear();
    if (!line.empty()) {
      dialect_.delimiter == Dialect::kList ? parse_words(line) : parse_object(line);
    }
    if (row_.cells.size() > kMaxColumns) {
      fail("the row has more than {} cells", kMaxColumns);
    }
    return row_.width() > 0 ? &row_ : nullptr;
  }

 private:
  void parse_words(std::string_view line) {
    const std::size_t quoted = line.starts_with('"') ? line.find('"', 1) : std::string_view::npos;
    const bool is_quoted = quoted != std::string_view::npos;
    const std::size_t end = is_quoted ? quoted + 1 : end_of_path(line, dialect_.last_gap);
    const std::string_view path = is_quoted ? line.substr(1, end - 2) : line.substr(0, end);
    if (line.starts_with("# ") ||
        (line.starts_with('#') && without_image_extension(path) == path)) {
      return;
    }
    row_.cells.emplace_back(trimmed(path));
    std::ranges::move(list_cells(line.substr(end), dialect_.spread),
                      std::back_inserter(row_.cells));
  }

  void parse_object(std::string_view line) {
    Json object;
    try {
      const bool has_nan = line.find("NaN") != std::string_view::npos;
      object = parse_json(has_nan ? with_nulls(line) : std::string(line), "the line");
    } catch (const std::invalid_argument& error) {
      throw Error(error.what());
    }
    if (!object.is_object()) {
      fail("the line is not a JSON object");
    }
    for (const auto& member : object.items()) {
      const auto [position, is_new] = positions_.try_emplace(member.key(), keys_->size());
      if (is_new) {
        keys_->push_back(member.key());
      }
      row_.cells.resize(keys_->size());
      const Json& value = member.value();
      if (value.is_string()) {
        row_.cells[position->second] = trimmed(value.get_ref<const std::string&>());
      } else if (!value.is_null()) {
        row_.cells[position->second] = dump_json(value);
      }
    }
  }

  Dialect dialect_;
  std::vector<std::string>* keys_;
  std::map<std::string, std::size_t> positions_;
  Row row_;
};

bool is_csv(Dialect dialect) {
  return dialect.delimiter != Dialect::kList && dialect.delimiter != Dialect::kJsonLines;
}

/// Whether it is a single value or a list of them.
bool is_flat(const Json& value) {
  return value.is_primitive() ||
         (value.is_array() && std::ranges::all_of(value, &Json::is_primitive));
}

}  // namespace

void read_dialect(const Path& file, std::string_view text, Dialect dialect, std::int64_t first_line,
                  std::vector<std::string>& keys, const std::function<void(const Row&)>& visit) {
  std::int64_t line = 1;
  for (; line < first_line; ++line) {
    take_line(text);
  }
  if (is_csv(dialect)) {
    read_rows(file, text, dialect.delimiter, line, visit);
    return;
  }
  LineParser parser(dialect, keys);
  try {
    for (; !text.empty(); ++line) {
      if (const Row* row = parser.parse(trimmed(take_line(text)), line)) {
        visit(*row);
      }
    }
  } catch (const Error& error) {
    fail_at(file, line, error.what());
  }
}

std::vector<Row> sample_dialect(std::string_view text, Dialect dialect, std::size_t count) {
  if (is_csv(dialect)) {
    return first_rows(text, dialect.delimiter, count);
  }
  std::vector<std::string> keys;
  LineParser parser(dialect, keys);
  std::vector<Row> rows;
  for (std::int64_t line = 1; !text.empty() && rows.size() < count; ++line) {
    try {
      if (const Row* row = parser.parse(trimmed(take_line(text)), line)) {
        rows.push_back(*row);
      }
    } catch (const Error&) {
      --count;
    }
  }
  if (!keys.empty()) {
    rows.insert(rows.begin(), Row{0, dialect.delimiter, keys});
  }
  return rows;
}

std::optional<std::string> as_json_lines(const Path& file) {
  if (extension_of(file) != ".json") {
    return std::nullopt;
  }
  Json whole;
  try {
    whole = parse_json(read_text(file, kMaxLabelFileBytes), "the file");
  } catch (const std::invalid_argument&) {
    return std::nullopt;  // JSON Lines may have this extension too.
  }
  std::string lines;
  for (const auto& entry : whole.items()) {
    const Json row =
        whole.is_object() ? Json{{"path", entry.key()}, {"label", entry.value()}} : entry.value();
    if (!row.is_object() || !std::ranges::all_of(row, is_flat)) {
      fail("{} is neither a list of flat objects nor a map from paths to labels",
           quote(file.native()));
    }
    lines += dump_json(row) + "\n";
  }
  return lines;
}

std::vector<std::string> list_cells(std::string_view text, std::size_t spread) {
  std::vector<std::string> cells;
  for (std::size_t start = text.find_first_not_of(Dialect::kWordGaps);
       cells.size() < spread && start != std::string_view::npos;
       start = text.find_first_not_of(Dialect::kWordGaps)) {
    const std::size_t end = std::min(text.find_first_of(Dialect::kWordGaps, start), text.size());
    cells.emplace_back(text.substr(start, end - start));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  if (!trimmed(text).empty()) {
    cells.emplace_back(unquoted(trimmed(text)));
  }
  return cells;
}

std::vector<std::string_view> tokens_of(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> tokens;
  for (std::size_t start = text.find_first_not_of(marks); start != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(marks, start), text.size());
    tokens.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(marks, end);
  }
  return tokens;
}

}  // namespace dlcache
