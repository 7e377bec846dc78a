#include "sources/layouts/masks/mask_tables.hpp"

#include <set>

#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxOpened = 64;
/// In a folder with more text files than this, only those with a telling name are opened.
constexpr std::size_t kMaxTextsInFolder = 8;

/// labelme's and fastai's lists, in which a line's number is the value.
constexpr std::array kNameLists = {"class_names.txt", "label_names.txt", "codes.txt"};
constexpr std::array kFirstNames = {"background", "ignore", "unlabeled", "unlabelled", "void"};
constexpr std::array kValueHeadings = {"pixelvalue", "pixel", "maskvalue", "graylevel"};
constexpr std::array kNameHeadings = {"class", "name", "classname", "label"};

bool is_value_header(const Row& row) {
  return row.columns(kValueHeadings).size() == 1 && row.columns(kNameHeadings).size() == 1;
}

bool mentions_classes(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.find("class") != std::string::npos || lower.find("label") != std::string::npos ||
         lower.find("colo") != std::string::npos || is_among(kNameLists, lower);
}

/// Any other list may be a detector's, which has no line for the background.
bool is_name_list(const Path& file) {
  constexpr std::size_t kStartBytes = 256;
  const std::string name = lower_case(file.filename());
  if (is_among(kNameLists, name) || !name.ends_with(".txt") || !mentions_classes(name)) {
    return is_among(kNameLists, name);
  }
  std::vector<std::string> lines;
  for_each_line(read_start(file, kStartBytes),
                [&](std::string_view line, std::int64_t) { lines.push_back(heading(line)); });
  return !lines.empty() && is_among(kFirstNames, lines[0]);
}

void add_texts(const Folder& folder, const std::set<std::string_view>& used,
               std::vector<Path>& texts) {
  std::vector<const std::string*> own;
  for (const std::string& name : folder.others) {
    if (name.ends_with(".txt") || name.ends_with(".csv") || name.ends_with(".tsv")) {
      own.push_back(&name);
    }
  }
  for (const std::string* name : own) {
    if (texts.size() < kMaxOpened && (own.size() <= kMaxTextsInFolder || mentions_classes(*name))) {
      texts.push_back(folder.path / *name);
    }
  }
  for (const Folder& inner : folder.folders) {
    if (inner.total_images == 0 || used.contains(inner.path.native())) {
      add_texts(inner, used, texts);
    }
  }
}

}  // namespace

OwnTables find_own_tables(const Request& request, Listing& listing) {
  std::set<std::string_view> used;
  for (const SourceItem& item : listing.items) {
    std::string_view path = item.mask_file;
    while (!path.empty() && used.insert(path = path.substr(0, path.rfind('/'))).second) {
    }
  }
  std::vector<Path> texts;
  add_texts(request.contents(), used, texts);
  OwnTables tables;
  for (const Path& file : texts) {
    if (is_color_table(file)) {
      listing.explain(tables.colors.emplace_back(file));
    } else if (is_name_list(file) || has_table(file, is_value_header)) {
      listing.explain(tables.names.emplace_back(file));
    }
  }
  return tables;
}

ClassTable read_own_colors(std::span<const Path> files) {
  ClassTable table = read_color_table(files[0]);
  for (const Path& file : files.subspan(1)) {
    if (read_color_table(file) != table) {
      std::vector<Remedy> remedies;
      for (const Path& one : {file, files[0]}) {
        remedies.push_back({"To use " + quote(one.native()), {{"mask_colors", one}}});
      }
      fail_with(remedies, "the colour tables {} and {} differ", quote(files[0].native()),
                quote(file.native()));
    }
  }
  return table;
}

std::vector<std::string> read_own_names(std::span<const Path> files) {
  std::map<std::int64_t, std::pair<std::string, const Path*>> names;
  for (const Path& file : files) {
    const auto add = [&](std::optional<std::int64_t> value, std::string_view text) {
      if (!value || *value < 0 || *value > UINT16_MAX) {
        fail("the value of {} is not a whole number from 0 to {}", excerpt(text), UINT16_MAX);
      }
      const std::string name = checked_name(text);
      const auto& [known, where] = names.try_emplace(*value, name, &file).first->second;
      if (known != name) {
        fail("the value {} is named {} here, but {} in {}", *value, excerpt(name), excerpt(known),
             quote(where->native()));
      }
    };
    std::vector<std::size_t> columns;
    const bool is_table = read_table(file, is_value_header, [&](const Row& row) {
      if (columns.empty()) {
        columns = {row.columns(kValueHeadings)[0], row.columns(kNameHeadings)[0]};
      } else {
        add(to_integer(row.cell(columns[0]), ','), row.cell(columns[1]));
      }
    });
    std::int64_t next = 0;
    for_each_line(is_table ? "" : read_text(file, kMaxLabelFileBytes),
                  [&](std::string_view line, std::int64_t number) {
                    try {
                      // labelme gives this name the value -1.
                      if (next > 0 || line != "__ignore__") {
                        add(next++, line);
                      }
                    } catch (const Error& error) {
                      fail_at(file, number, error.what());
                    }
                  });
  }
  std::vector<std::string> classes;
  for (const auto& [value, name] : names) {
    while (std::ssize(classes) < value) {
      classes.push_back(std::to_string(classes.size()));
    }
    classes.push_back(name.first);
  }
  return classes;
}

}  // namespace dlcache
