#include "sources/layouts/tables/table_roles.hpp"

#include <algorithm>

#include "sources/folder_names.hpp"
#include "sources/layouts/tables/table_advice.hpp"
#include "sources/layouts/tables/table_cells.hpp"
#include "sources/layouts/tables/table_columns.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

using Columns = std::vector<std::size_t>;

class RoleChooser {
 public:
  RoleChooser(Sheet& sheet, const ImageFolders& folders, bool in_class_folders,
              const SourceOptions& options)
      : sheet_(&sheet),
        folders_(&folders),
        in_class_folders_(in_class_folders),
        options_(&options) {}

  Roles choose(std::optional<std::size_t> split) {
    const Regions regions = find_regions(*sheet_, folders_->classes());
    roles_.regions = regions.kind;
    Columns rest;
    for (std::size_t i = 0; i < sheet_->columns.size(); ++i) {
      if (i != split && !counts_rows(*sheet_, column(i)) &&
          (!column(i).is_empty() || !column(i).heading.empty())) {
        rest.push_back(i);
      }
    }
    if (options_->label_type == LabelType::none) {
      roles_.labels = {};
    } else if (options_->label_column) {
      roles_.labels = named_columns(*options_->label_column, regions);
    } else if (regions.classes && !(regions.by_headings && in_class_folders_)) {
      keep_only_classes(*regions.classes);
      roles_.labels = {*regions.classes};
      roles_.drops_boxes = true;
      std::erase_if(rest, [&](std::size_t i) { return regions.columns.contains(i); });
    } else if (!regions.kind.empty()) {
      refuse_for(regions, rest);
    } else {
      roles_.labels = find_labels(rest);
    }
    const std::set<std::size_t> labels(roles_.labels.begin(), roles_.labels.end());
    roles_.fields =
        where(rest, [&](std::size_t i) { return !labels.contains(i) && !column(i).is_empty(); });
    for (const std::size_t i : roles_.fields) {
      if (column(i).heading.empty() && holds_captions(column(i))) {
        sheet_->columns[i].heading = "caption";
      }
    }
    return roles_;
  }

 private:
  [[nodiscard]] const SheetColumn& column(std::size_t index) const {
    return sheet_->columns[index];
  }

  static Columns where(const Columns& columns, const std::function<bool(std::size_t)>& test) {
    Columns found;
    std::ranges::copy_if(columns, std::back_inserter(found), test);
    return found;
  }

  [[nodiscard]] Columns named_columns(const std::string& option, const Regions& regions) const {
    Columns named;
    if (const auto whole = sheet_->try_find(option)) {
      named.push_back(*whole);
    } else {
      for (const std::string_view name : labels_in(option, ",")) {
        named.push_back(sheet_->find(name, "--label-column"));
      }
    }
    if (named.empty()) {
      reject("--label-column must name at least one column");
    }
    if (named.size() == 1 && regions.columns.contains(named[0]) && !options_->label_type &&
        !options_->label_separator && !holds_numbers(column(named[0]))) {
      refuse_regions(*sheet_, regions.kind, {});
    }
    return named;
  }

  void keep_only_classes(std::size_t index) {
    SheetColumn classes;
    classes.heading = column(index).heading;
    classes.number = column(index).number;
    for (std::size_t row = 0; row < column(index).size(); ++row) {
      const std::string_view name = class_of_boxes(column(index)[row]);
      if (!folders_->classes().contains(composed(name)) &&
          name.find(' ') != std::string_view::npos) {
        sheet_->complain(row, "the row has boxes of more than one class");
      } else {
        classes.set(row, name);
      }
    }
    sheet_->columns[index] = std::move(classes);
  }

  /// Those with the best heading, if any has a label's.
  [[nodiscard]] Columns best_headed(const Columns& columns) const {
    int best = 1;
    for (const std::size_t i : columns) {
      best = std::max(best, label_heading_rank(column(i).heading));
    }
    return where(columns,
                 [&](std::size_t i) { return label_heading_rank(column(i).heading) == best; });
  }

  /// Whether the test table has the other columns and lacks this one.
  [[nodiscard]] Columns withheld_from_test(const Columns& columns) const {
    const auto test = std::ranges::find(sheet_->tables, "test", &SheetTable::split);
    if (test == sheet_->tables.end() || test->places.empty()) {
      return columns;
    }
    const Columns withheld =
        where(columns, [&](std::size_t i) { return !test->places.contains(i); });
    // A split of one-hot columns may lack a class.
    const auto is_flag = [&](std::size_t i) { return holds_flags(column(i)); };
    return withheld.empty() || std::ranges::all_of(columns, is_flag) ? columns : withheld;
  }

  /// Whether the column's values are the class folders' names, or go with them one to one.
  [[nodiscard]] bool follows_folders(std::size_t index) const {
    const auto is_class = [&](auto cell) { return folders_->classes().contains(composed(cell)); };
    if (std::ranges::all_of(column(index).sample(), is_class) && !holds_numbers(column(index))) {
      return true;
    }
    std::map<std::string_view, std::string_view> values;
    std::map<std::string_view, std::string_view> folders;
    for (std::size_t row = 0; row < sheet_->size(); ++row) {
      const std::string_view end = tail_of(sheet_->paths[row], 2);
      const std::string_view folder = end.substr(0, end.find('/'));
      const std::string_view cell = column(index)[row];
      if (!is_class(folder) || values.try_emplace(folder, cell).first->second != cell ||
          folders.try_emplace(cell, folder).first->second != folder) {
        return false;
      }
    }
    return values.size() > 1 && sheet_->size() > values.size();
  }

  /// Whether the column only lists the classes that the flags give.
  [[nodiscard]] bool restates(std::size_t index, const Columns& flags) const {
    std::set<std::string_view> names;
    for (const std::size_t flag : flags) {
      names.insert(column(flag).heading);
    }
    return std::ranges::all_of(column(index).sample(), [&](std::string_view cell) {
      return std::ranges::any_of(std::array{"|", ",", ";", " "}, [&](const char* separator) {
        return std::ranges::all_of(labels_in(cell, separator),
                                   [&](auto name) { return names.contains(name); });
      });
    });
  }

  [[nodiscard]] bool all_hold(const Columns& columns, bool (*test)(const SheetColumn&)) const {
    return std::ranges::all_of(columns, [&](std::size_t i) { return test(column(i)); });
  }

  /// Of a column of names and one that numbers those names, such as "breed" and "breed_id", only
  /// the names are kept.
  [[nodiscard]] Columns without_numbering(const Columns& columns) const {
    const Columns names = where(columns, [&](std::size_t i) { return !holds_numbers(column(i)); });
    if (columns.size() != 2 || names.size() != 1) {
      return columns;
    }
    const SheetColumn& numbers = column(columns[columns[0] == names[0] ? 1 : 0]);
    const bool is_code = label_heading_rank(numbers.heading) > 0 || is_record(numbers);
    return is_code && go_together(numbers, column(names[0])) ? names : columns;
  }

  /// Whether they are flags, with exactly one set in each row that has them.
  [[nodiscard]] bool are_one_hot(const Columns& columns) const {
    if (columns.empty() || !all_hold(columns, holds_flags)) {
      return false;
    }
    for (std::size_t row = 0; row < sheet_->size(); ++row) {
      const auto is_set = [&](std::size_t i) { return to_flag(column(i)[row]).value_or(false); };
      if (!column(columns[0])[row].empty() && std::ranges::count_if(columns, is_set) != 1) {
        return false;
      }
    }
    return true;
  }

  Columns find_labels(const Columns& rest) {
    const Columns filled = where(rest, [&](std::size_t i) { return !column(i).is_empty(); });
    Columns headed = without_numbering(best_headed(rest));
    const bool weakly_headed =
        !headed.empty() && label_heading_rank(column(headed[0]).heading) == 1;
    // "target" and "first class" may be among the headings of one-hot columns.
    const bool among_classes = weakly_headed ? filled.size() > 1 && all_hold(filled, holds_flags)
                                             : filled.size() > 3 && are_one_hot(filled);
    if (headed.empty() || among_classes) {
      return find_unheaded_labels(filled);
    }
    // Three columns of flags may be one-hot by chance.
    if (filled.size() == 3 && are_one_hot(filled)) {
      refuse_to_choose(filled);
    }
    if (headed.size() > 1 && !(weakly_headed && all_hold(headed, holds_fractions))) {
      refuse_to_choose(headed);
    }
    if (heading(column(headed[0]).heading) == "label" && holds_captions(column(headed[0]))) {
      check_not_an_id(headed[0]);
    }
    return headed;
  }

  Columns find_unheaded_labels(const Columns& filled) {
    const Columns captions =
        where(filled, [&](std::size_t i) { return holds_captions(column(i)); });
    Columns left = withheld_from_test(where(filled, [&](std::size_t i) {
      return !std::ranges::binary_search(captions, i) && !holds_references(*sheet_, column(i));
    }));
    Columns flags = where(left, [&](std::size_t i) { return holds_flags(column(i)); });
    // "fold" may hold only 0 and 1, and "date" may be one of several fruits.
    if (!are_one_hot(flags)) {
      std::erase_if(flags, [&](std::size_t i) { return is_bookkeeping(column(i)); });
    }
    if (flags.size() < 2 && !folders_->classes().empty()) {
      if (Columns found = where(left, [&](std::size_t i) { return follows_folders(i); });
          found.size() == 1) {
        return found;
      }
    }
    roles_.by_elimination = true;
    const auto adds_nothing = [&](std::size_t i) {
      return std::ranges::binary_search(flags, i) || is_record(column(i)) || restates(i, flags);
    };
    if (flags.size() > 1 && std::ranges::all_of(left, adds_nothing)) {
      return flags;
    }
    left = without_numbering(without_records(left, !captions.empty()));
    const bool real = options_->label_type == LabelType::real;
    if (left.size() > 1 && !all_hold(left, real ? holds_numbers : holds_fractions)) {
      refuse_to_choose(left);
    }
    if (left.size() == 1) {
      check_not_an_id(left[0]);
    }
    return left;
  }

  /// Leaves out the columns that only keep track of the images.
  [[nodiscard]] Columns without_records(const Columns& columns, bool has_captions) const {
    if (has_captions) {
      return where(columns, [&](std::size_t i) { return !is_record(column(i)); });
    }
    const bool only_test = std::ranges::count(sheet_->tables, "test", &SheetTable::split) ==
                           std::ssize(sheet_->tables);
    const bool has_classes = in_class_folders_ || (only_test && !folders_->classes().empty());
    if (!has_classes && columns.size() == 1) {
      return columns;
    }
    // The folders may only spread the files, with "landmark_id" as the label.
    const auto is_code = [&](std::size_t i) { return is_among(words_of(column(i).heading), "id"); };
    const bool folders_suffice = has_classes && all_hold(columns, is_record);
    return where(columns, [&](std::size_t i) {
      return !is_bookkeeping(column(i)) &&
             (!folders_suffice || (is_code(i) && !folders_->has_named_classes()));
    });
  }

  void check_not_an_id(std::size_t index) const {
    if (options_->label_type || options_->label_separator || holds_fractions(column(index)) ||
        !never_repeats(column(index))) {
      return;
    }
    std::vector<Remedy> remedies = {{"If they really are classes", {{"label_type", "class"}}},
                                    without_labels()};
    if (holds_numbers(column(index))) {
      remedies.push_back({"If they are regression targets", {{"label_type", "real"}}});
    }
    fail_with(
        with_folders(std::move(remedies)),
        "in the column {} of {}, no two rows have the same value, so it does not look like classes",
        excerpt(column(index).name()), sheet_->names());
  }

  [[nodiscard]] std::vector<Remedy> with_folders(std::vector<Remedy> remedies) const {
    if (in_class_folders_) {
      const bool likelier = roles_.by_elimination && folders_->has_named_classes();
      remedies.insert(likelier ? remedies.end() : remedies.begin(), folders_->without_tables());
    }
    return remedies;
  }

  [[noreturn]] void refuse_to_choose(const Columns& columns) const {
    std::vector<std::string> names;
    for (const std::size_t i : columns) {
      names.push_back(column(i).name());
    }
    fail_with(with_folders(label_choices(*sheet_, columns, *options_)),
              "in {}, any of the columns {} could be the label", sheet_->names(), quote_all(names));
  }

  /// With one row for each image, the table may give classes as well, and numbers without headings
  /// may be other values.
  [[noreturn]] void refuse_for(const Regions& regions, const Columns& rest) const {
    std::vector<Remedy> remedies;
    const Columns own(regions.columns.begin(), regions.columns.end());
    const Columns others = where(rest, [&](std::size_t i) { return !regions.columns.contains(i); });
    if (const Columns headed = best_headed(others);
        !headed.empty() && repeated_rows(*sheet_).empty()) {
      remedies = label_choices(*sheet_, headed, *options_);
      std::erase(remedies, without_labels());
      for (Remedy& remedy : remedies) {
        remedy.purpose += ", and it describes the whole image";
      }
    }
    if (!column(0).has_header && repeated_rows(*sheet_).empty() && all_hold(own, holds_numbers)) {
      remedies = label_choices(*sheet_, own, *options_);
      std::erase(remedies, without_labels());
      for (Remedy& remedy : remedies) {
        remedy.purpose = "If the numbers are not boxes, and" + remedy.purpose.substr(2);
      }
    }
    refuse_regions(*sheet_, regions.kind, remedies);
  }

  Sheet* sheet_;
  const ImageFolders* folders_;
  bool in_class_folders_;
  const SourceOptions* options_;
  Roles roles_;
};

}  // namespace

Roles choose_roles(Sheet& sheet, std::optional<std::size_t> split, const ImageFolders& folders,
                   bool in_class_folders, const SourceOptions& options) {
  return RoleChooser(sheet, folders, in_class_folders, options).choose(split);
}

}  // namespace dlcache
