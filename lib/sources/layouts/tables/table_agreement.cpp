#include "sources/layouts/tables/table_agreement.hpp"

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_advice.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_choice.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// The values from `first_joined` on belong to one image each.
void join_classes(TableLabels& labels, std::size_t into, std::size_t from,
                  std::int64_t first_joined) {
  if (labels.rows[into] == TableLabels::kNone || labels.rows[from] == TableLabels::kNone) {
    labels.rows[into] = std::max(labels.rows[into], labels.rows[from]);
    return;
  }
  // A value is copied once, since other rows may share it.
  if (labels.rows[into] < first_joined) {
    TableLabels::Value copy = labels.values[static_cast<std::size_t>(labels.rows[into])];
    labels.values.push_back(std::move(copy));
    labels.rows[into] = std::ssize(labels.values) - 1;
  }
  std::ranges::copy(labels.values[static_cast<std::size_t>(labels.rows[from])],
                    std::back_inserter(labels.values[static_cast<std::size_t>(labels.rows[into])]));
}

[[noreturn]] void refuse_repeat(const TableReading& reading, std::size_t first, std::size_t row) {
  const Sheet& sheet = reading.sheet;
  std::vector<Remedy> remedies;
  if (reading.labels.type != LabelType::real) {
    remedies.push_back(
        {"If an image can have several classes, one in each row", {{"label_type", "multi"}}});
    // With a separator that they lack, names such as "traffic light" stay whole.
    const auto has_gap = [](const std::string& name) {
      return name.find_first_of(" ,") != std::string::npos;
    };
    if (reading.labels.type == LabelType::single &&
        std::ranges::any_of(reading.labels.names, has_gap)) {
      remedies[0].options["label_separator"] = "|";
    }
  }
  fail_with(remedies, "{}",
            sheet.at_row(row, fmt::format("the table has several rows for {}, and the label in "
                                          "this row differs from the one on line {}",
                                          excerpt(sheet.paths[row]), sheet.lines[first])));
}

class FolderJoiner {
 public:
  explicit FolderJoiner(TableReading& reading)
      : reading_(&reading),
        options_(&reading.request->options),
        labels_(&reading.labels),
        listing_(reading.listing) {}

  void run() {
    const bool wants_labels = options_->label_type != LabelType::none;
    from_folders_ =
        wants_labels && labels_->type == LabelType::none && !folders().classes().empty();
    if (from_folders_) {
      labels_->type = LabelType::single;
    }
    for (std::size_t row = 0; row < reading_->places.size(); ++row) {
      add_row(row);
    }
    if (wants_labels && !from_folders_ && !options_->label_column) {
      check_agreement();
    }
    std::vector<const LabelledFolder*> others;
    std::int64_t in_classes = 0;
    for (const LabelledFolder& one : folders().all()) {
      // Another table may have the labels of a split that --labels does not cover.
      const bool wanted = one.label || one.split == "test" || !options_->labels;
      if (covered_.contains(one.split)) {
        in_classes += one.label ? one.folder->total_images : 0;
      } else if (wanted && (one.label || !holds_masks(*one.folder))) {
        others.push_back(&one);
      }
    }
    if (!options_->format && rows_in_classes_ > 0 && 10 * rows_in_classes_ < 9 * in_classes) {
      fail_with({{"To read only the images in the table", {{"format", "csv"}}},
                 folders().without_tables()},
                "{} lists only {} of the {} images in the class folders", reading_->sheet.names(),
                rows_in_classes_, in_classes);
    }
    if (wants_labels) {
      check_vocabulary(others);
    }
    for (const LabelledFolder* one : others) {
      add_folder(*one, wants_labels && one->label ? label_of(*one->label) : TableLabels::kNone);
    }
  }

 private:
  [[nodiscard]] const ImageFolders& folders() const { return reading_->folders; }

  /// "test_masks" and "seg_test" both mention labels, so the pixels decide.
  static bool holds_masks(const Folder& folder) {
    return mentions_labels(folder.name) && !folder.images.empty() &&
           appearance_of(folder.path / folder.images[0]) == Appearance::mask;
  }

  void add_row(std::size_t row) {
    const SourceItem& item = listing_->items[row];
    const LabelledFolder* place = reading_->places[row];
    if (!item.problem.empty()) {
      return;
    }
    covered_.insert(item.splits[0]);
    if (place == nullptr) {
      return;
    }
    covered_.insert(place->split);
    if (!place->label) {
      return;
    }
    ++rows_in_classes_;
    std::int64_t& label = labels_->rows[row];
    if (from_folders_) {
      label = labels_->only(*place->label);
    } else if (label != TableLabels::kNone) {
      const std::size_t first = first_rows_.try_emplace(*place->label, row).first->second;
      if (!mixed_ && !labels_->are_equal(labels_->rows[first], label)) {
        mixed_ = row;
      }
      const std::string_view name = labels_->class_of(row);
      if (!crossed_ && name != *place->label && folders().classes().contains(std::string(name))) {
        crossed_ = row;
      }
      used_.insert(label);
    }
  }

  void check_agreement() const {
    const bool one_to_one = !mixed_ && used_.size() == first_rows_.size();
    const Sheet& sheet = reading_->sheet;
    const Roles& roles = reading_->roles;
    const bool unheaded = !roles.labels.empty() && !sheet.columns[roles.labels[0]].has_header;
    const bool real = labels_->type == LabelType::real;
    std::optional<std::size_t> row;
    // Folders that count from 1 may have labels that count from 0.
    if (crossed_ && !(one_to_one && to_integer(labels_->class_of(*crossed_)))) {
      row = crossed_;
    } else if (mixed_ && first_rows_.size() > 1 &&
               (roles.by_elimination || used_.size() == first_rows_.size())) {
      row = mixed_;
    } else if ((!one_to_one || (real && !used_.empty())) && !mixed_ && roles.by_elimination &&
               !unheaded) {
      row = first_rows_.begin()->second;
    }
    if (row) {
      const std::string option = option_for(sheet, roles.labels);
      std::vector<Remedy> remedies = {
          folders().without_tables(),
          {"To take the labels from the table", {{"label_column", option}}}};
      // A column such as "prediction" or "quality" is less likely to be meant than the folders.
      if (!unheaded && (roles.labels.size() == 1 || real) && label_heading_rank(option) == 0 &&
          folders().has_named_classes()) {
        std::ranges::reverse(remedies);
      }
      fail_with(remedies, "{}",
                sheet.at_row(*row, fmt::format("the labels in the column {} disagree with the "
                                               "class folders. For example, {} is in the folder {}",
                                               excerpt(option), excerpt(sheet.paths[*row]),
                                               quote(reading_->places[*row]->label.value_or("")))));
    }
  }

  /// Whether the rows show which label each class folder stands for.
  [[nodiscard]] bool translates(const std::string& name) const {
    return !mixed_ && first_rows_.contains(name);
  }

  /// The folders' classes must be the table's, by their names or by the table's own rows.
  void check_vocabulary(std::span<const LabelledFolder* const> others) const {
    const auto untranslated = std::ranges::find_if(
        others, [&](const LabelledFolder* one) { return one->label && !translates(*one->label); });
    if (from_folders_ || untranslated == others.end()) {
      return;
    }
    const std::vector<std::string>& names = labels_->names;
    const auto known = std::ranges::count_if(
        names, [&](auto& name) { return folders().classes().contains(name); });
    if (labels_->type != LabelType::real && !crossed_ && 2 * known >= std::ssize(names)) {
      return;
    }
    const Sheet& sheet = reading_->sheet;
    std::vector<Remedy> remedies = {folders().without_tables()};
    if (sheet.tables.size() == 1) {
      remedies.insert(remedies.begin(), {"To read only the images in the table",
                                         {{"source", sheet.tables[0].file}, {"labels", ""}}});
    }
    fail_with(remedies,
              "the labels in {} ({}) differ from the names of the class folders, such as {}, and "
              "dlcache cannot tell which label belongs to which folder. Use the folder names as "
              "the labels in the table",
              sheet.names(), quote_all(names, 3), quote((*untranslated)->folder->path.native()));
  }

  std::int64_t label_of(const std::string& name) {
    return translates(name) ? labels_->rows[first_rows_.at(name)] : labels_->only(name);
  }

  void add_folder(const LabelledFolder& top, std::int64_t label) {
    top.folder->for_each([&](const Folder& folder) {
      if (!folder.problem.empty()) {
        listing_->add_problem(folder.path, folder.problem);
        labels_->rows.push_back(TableLabels::kNone);
      }
      for (const std::string& name : folder.images) {
        reading_->request->heartbeat();
        listing_->add(folder.path / name, top.split);
        labels_->rows.push_back(label);
      }
    });
  }

  TableReading* reading_;
  const SourceOptions* options_;
  TableLabels* labels_;
  Listing* listing_;
  bool from_folders_ = false;
  /// The splits of the rows, and those of their images' folders.
  std::set<std::string> covered_;
  std::int64_t rows_in_classes_ = 0;
  /// For each class folder, its first labelled row; and the labels of all rows in class folders.
  std::map<std::string, std::size_t> first_rows_;
  std::set<std::int64_t> used_;
  /// A row whose label differs from its folder's first, and one whose label is another folder's
  /// name.
  std::optional<std::size_t> mixed_;
  std::optional<std::size_t> crossed_;
};

}  // namespace

std::vector<bool> check_repeats(TableReading& reading) {
  const Sheet& sheet = reading.sheet;
  TableLabels& labels = reading.labels;
  const std::vector<SourceItem>& items = reading.listing->items;
  const bool joins = reading.request->options.label_type == LabelType::multi;
  const std::int64_t first_joined = std::ssize(labels.values);
  std::vector<bool> redundant(sheet.size());
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  std::vector<Path> repeated;
  std::map<std::string, int> tables_of_split;
  for (const SheetTable& table : sheet.tables) {
    ++tables_of_split[table.split];
  }
  std::unordered_map<std::string_view, std::size_t> first_rows(sheet.size());
  for (std::size_t row = 0; row < sheet.size(); ++row) {
    const std::size_t first = items[row].problem.empty()
                                  ? first_rows.try_emplace(items[row].file, row).first->second
                                  : row;
    if (first == row) {
      continue;
    }
    const SheetTable& one = sheet.table_of(first);
    const SheetTable& other = sheet.table_of(row);
    const bool same_split = items[first].splits == items[row].splits;
    // Splits may share an image, unless they have several tables, as for the folds of a dataset.
    const auto may_share = [&](const SheetTable& table) {
      return !same_split && !table.split.empty() && tables_of_split[table.split] == 1;
    };
    if (&one != &other && !(may_share(one) && may_share(other) &&
                            labels.are_equal(labels.rows[first], labels.rows[row]))) {
      refuse_rival_tables(*reading.request, one.file, other.file);
    }
    if (!reading.roles.regions.empty() && labels.type != LabelType::none && same_split) {
      refuse_regions(sheet, reading.roles.regions, {});
    }
    if (joins) {
      join_classes(labels, first, row, first_joined);
      pairs.emplace_back(first, row);
      redundant[row] = same_split && std::ranges::all_of(reading.roles.fields, [&](std::size_t i) {
                         return sheet.columns[i][first] == sheet.columns[i][row];
                       });
    } else if (!labels.are_equal(labels.rows[first], labels.rows[row])) {
      refuse_repeat(reading, first, row);
    }
    if (same_split && !redundant[row]) {
      repeated.emplace_back(items[row].file);
    }
  }
  for (TableLabels::Value& joined :
       std::span(labels.values).subspan(static_cast<std::size_t>(first_joined))) {
    std::ranges::sort(joined, {}, &TargetEntry::index);
    const auto repeats = std::ranges::unique(joined, {}, &TargetEntry::index);
    joined.erase(repeats.begin(), repeats.end());
  }
  for (const auto& [first, row] : pairs) {
    labels.rows[row] = labels.rows[first];
  }
  reading.listing->notice_paths("kept", repeated, "extra sample",
                                "for images that have several rows");
  return redundant;
}

void join_folders(TableReading& reading) { FolderJoiner(reading).run(); }

}  // namespace dlcache
