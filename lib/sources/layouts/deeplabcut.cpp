// A DeepLabCut project: config.yaml, and a table of points for each video in labeled-data.
#include <cmath>
#include <set>
#include <utility>

#include "sources/layouts/layout.hpp"
#include "sources/paths.hpp"
#include "sources/settings.hpp"
#include "sources/spelling.hpp"
#include "sources/table.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr const char* kFrames = "labeled-data";
constexpr std::string_view kTablePrefix = "collecteddata_";
/// The individual that holds the unique bodyparts.
constexpr std::string_view kSingle = "single";
constexpr std::int64_t kUnique = -1;
constexpr float kBoxMargin = 20;

/// Names in the order of their numbers.
class NameList {
 public:
  /// A closed list takes no further names.
  void fill(const std::vector<std::string>& given, bool close) {
    for (const std::string& name : given) {
      if (!is_among(names, name)) {
        append(name);
      }
    }
    closed_ = close;
  }

  /// A name in another letter case counts, unless the list has both.
  std::optional<std::size_t> number(std::string_view written) {
    const std::string name = checked_name(written);
    auto found = std::ranges::find(names, name);
    if (found == names.end() && closed_) {
      found = std::ranges::find(names, lower_case(name), lower_case);
      if (found == names.end()) {
        return std::nullopt;
      }
    }
    const auto index = static_cast<std::size_t>(found - names.begin());
    if (found == names.end()) {
      append(name);
    }
    return index;
  }

  std::vector<std::string> names;

 private:
  void append(const std::string& name) {
    if (names.size() == kMaxKeypoints) {
      fail("there are more than {} bodyparts or individuals", kMaxKeypoints);
    }
    names.push_back(name);
  }

  bool closed_ = false;
};

struct Project {
  NameList individuals;
  NameList bodyparts;
  NameList unique;
  /// Bodyparts that tables have and the configuration lacks.
  std::set<std::string> dropped;
};

/// An individual, or kUnique, and a bodypart.
using Slot = std::pair<std::int64_t, std::size_t>;
using Marks = std::vector<std::pair<Slot, Position>>;

Annotations annotate(const Marks& marks, FrameSize size) {
  const auto width = static_cast<float>(size.width);
  const auto height = static_cast<float>(size.height);
  Annotations labels;
  labels.range_checked = true;
  for (const auto& [slot, at] : marks) {
    if (at.x <= 0 || at.y <= 0 || at.x >= width || at.y >= height) {
      ++labels.changes[Change::outside_keypoints_left_out];
      continue;
    }
    const auto [individual, part] = slot;
    if (individual != kUnique &&
        (labels.instances.empty() || labels.instances.back().tag != individual)) {
      labels.instances.emplace_back().tag = individual;
    }
    auto& points =
        individual == kUnique ? labels.unique_keypoints : labels.instances.back().keypoints;
    points.resize(part + 1);
    // DeepLabCut's labelling tools put a pixel's centre at a whole number.
    points[part] = {{std::min(at.x + 0.5F, width), std::min(at.y + 0.5F, height)}, 2};
  }
  for (Instance& instance : labels.instances) {
    const auto [low, high] = extent_of(instance);
    instance.box = {{std::max(low.x - kBoxMargin, 0.0F), std::max(low.y - kBoxMargin, 0.0F)},
                    {std::min(high.x + kBoxMargin, width), std::min(high.y + kBoxMargin, height)}};
  }
  return labels;
}

bool is_scorer_row(const Row& row) { return row.width() > 1 && heading(row.cells[0]) == "scorer"; }

class TableReader {
 public:
  TableReader(Path table, Project& project, Listing& listing)
      : table_(std::move(table)), project_(&project), listing_(&listing) {}

  void read(const Heartbeat& heartbeat) {
    read_table(table_, is_scorer_row, [&](const Row& row) {
      heartbeat();
      columns_.empty() ? add_header(row) : add_frame(row);
    });
    if (columns_.empty()) {
      fail("{} does not have DeepLabCut's header rows: scorer, bodyparts and coords",
           quote(table_.native()));
    }
  }

 private:
  void add_header(const Row& row) {
    const std::string name = heading(row.cells[0]);
    if (name == "individuals") {
      individuals_ = row;
    } else if (name == "bodyparts") {
      bodyparts_ = row;
    } else if (name == "coords") {
      add_columns(row);
    } else if (name != "scorer") {
      fail(
          "a header row starts with {}, but it must start with scorer, individuals, bodyparts or "
          "coords",
          excerpt(row.cells[0]));
    }
  }

  /// Nothing for a bodypart that the project does not use.
  std::optional<Slot> slot_of(std::size_t column) {
    const std::string_view part = bodyparts_.cell(column);
    const std::string_view owner =
        individuals_.cells.empty() ? "animal" : individuals_.cell(column);
    if (part.empty() || owner.empty()) {
      fail("the header rows do not name a bodypart and an individual for column {}", column + 1);
    }
    const bool unique = heading(owner) == kSingle;
    const auto number = (unique ? project_->unique : project_->bodyparts).number(part);
    if (!number) {
      project_->dropped.emplace(part);
      return std::nullopt;
    }
    return Slot(unique ? kUnique
                       : static_cast<std::int64_t>(project_->individuals.number(owner).value_or(0)),
                *number);
  }

  void add_columns(const Row& coords) {
    width_ = coords.width();
    while (index_width_ < width_ && coords.cells[index_width_].empty()) {
      ++index_width_;
    }
    for (std::size_t column = index_width_; column < width_; ++column) {
      const std::string axis = heading(coords.cells[column]);
      if (axis != "x" && axis != "y" && axis != "likelihood") {
        fail("column {} is {}, but it must be x, y or likelihood", column + 1,
             excerpt(coords.cells[column]));
      }
      const auto slot = axis == "likelihood" ? std::nullopt : slot_of(column);
      if (slot && std::exchange(columns_[*slot].at(axis == "x" ? 0 : 1), column) != 0) {
        fail("column {} repeats the {} coordinate of {}", column + 1, axis,
             excerpt(bodyparts_.cell(column)));
      }
    }
    for (const auto& [slot, pair] : columns_) {
      if (pair[0] == 0 || pair[1] == 0) {
        fail("the x or y column of {} is missing", excerpt(bodyparts_.cell(pair[0] + pair[1])));
      }
    }
    if (columns_.empty()) {
      fail("the table has none of the project's bodyparts");
    }
  }

  std::optional<float> coordinate(const Row& row, std::size_t column) {
    const std::string cell(row.cell(column));
    if (is_among(std::array{"", "nan", "na", "n/a", "#n/a", "null"}, lower_case(cell))) {
      return std::nullopt;
    }
    const auto value = to_number(cell, ',');
    if (!value) {
      fail("{} in column {} is not a number", excerpt(cell), column + 1);
    }
    if (const std::size_t at = cell.find_first_of(".,"); at != std::string::npos) {
      // Either mark may group thousands, if the table's decimal mark is the other one.
      const bool grouped = cell[at] == row.delimiter && cell.size() - at == 4 && mark_ != ',';
      if (grouped || (mark_ != 0 && mark_ != cell[at])) {
        fail(
            "the {} in {} could be a decimal mark or a thousands separator. Save the numbers with "
            "decimal points and without thousands separators",
            cell[at] == ',' ? "comma" : "point", excerpt(cell));
      }
      mark_ = cell[at];
    }
    return static_cast<float>(*value);
  }

  Marks marks_of(const Row& row) {
    // A short row may be cut off or shifted, unless it has no points.
    if ((row.cells.size() < width_ && row.width() > index_width_) || row.width() > width_) {
      fail("the row has {}, but the header has {}", counted(row.cells.size(), "cell"), width_);
    }
    Marks marks;
    if (row.width() <= index_width_) {
      return marks;
    }
    for (const auto& [slot, pair] : columns_) {
      const auto x = coordinate(row, pair[0]);
      const auto y = coordinate(row, pair[1]);
      if (x && y) {
        marks.emplace_back(slot, Position{*x, *y});
      }
    }
    return marks;
  }

  /// Only the video's folder and the file's name count, since the rest may be another machine's.
  [[nodiscard]] Path frame_of(const Row& row) const {
    Path written;
    for (std::size_t column = 0; column < std::min(index_width_, row.cells.size()); ++column) {
      written /= written_path(row.cell(column));
    }
    const Path named = file_in(listing_->root / kFrames, written.parent_path().filename());
    return file_in(!is_folder(named) || !written.has_parent_path() ? folder_of(table_) : named,
                   written.filename());
  }

  void add_frame(const Row& row) {
    SourceItem& item = listing_->add(frame_of(row), "train");
    if (!may_exist(item.file)) {
      item.problem = fmt::format("the file {} does not exist", quote(item.file));
    }
    try {
      item.annotations = [marks = marks_of(row)](FrameSize size) { return annotate(marks, size); };
    } catch (const Error& error) {
      item.problem = at_line(table_, row.line, error.what());
    }
  }

  Path table_;
  Project* project_;
  Listing* listing_;
  Row individuals_;
  Row bodyparts_;
  std::size_t index_width_ = 1;
  std::size_t width_ = 0;
  /// The columns of x and y.
  std::map<Slot, std::array<std::size_t, 2>> columns_;
  /// The decimal mark, once one has been seen.
  char mark_ = 0;
};

void read_names(const Settings& settings, Project& project) {
  const bool several =
      is_among(std::array{"true", "yes", "on"}, lower_case(settings.text("multianimalproject")));
  const char* key = several ? "multianimalbodyparts" : "bodyparts";
  if (!settings.has(key)) {
    settings.refuse(key, "is missing");
  }
  project.bodyparts.fill(settings.names(key), true);
  project.unique.fill(several ? settings.names("uniquebodyparts") : std::vector<std::string>(),
                      true);
  if (several) {
    project.individuals.fill(settings.names("individuals"), false);
  }
}

/// The scorer's table in each folder.
std::vector<Path> find_tables(const Settings& settings, Listing& listing) {
  const std::string wanted =
      std::string(kTablePrefix) + lower_case(composed(settings.text("scorer")));
  std::set<Path> videos;
  for (const std::string& video : settings.keys("video_sets")) {
    videos.insert(written_path(composed(video)).stem());
  }
  std::vector<Path> tables;
  std::vector<Path> others;
  std::vector<Path> unlisted;
  for (const Path& folder : folders_in(listing.root / kFrames)) {
    for (const Path& file : files_in(folder, {".csv", ".h5"})) {
      const std::string stem = lower_case(composed(file.stem().native()));
      const bool csv = extension_of(file) == ".csv";
      if (stem == wanted && csv) {
        tables.push_back(file);
      } else if (stem == wanted && (tables.empty() || folder_of(tables.back()) != folder)) {
        listing.add_problem(file,
                            "dlcache cannot read HDF5 labels, and there is no CSV file of the same "
                            "name. Export the labels as CSV");
      } else if (stem != wanted && stem.starts_with(kTablePrefix)) {
        others.push_back(file);
      }
    }
    if (!tables.empty() && folder_of(tables.back()) == folder &&
        !videos.contains(composed(folder.filename().native()))) {
      unlisted.push_back(folder);
    }
  }
  if (tables.empty() && listing.items.empty()) {
    fail("found no labels at {}{}",
         quote((listing.root / kFrames / "*" / "CollectedData_").native() +
               settings.text("scorer") + ".csv"),
         encoding_hint(settings.text("scorer")));
  }
  listing.notice_paths("ignored", others, "table", "from other scorers");
  listing.notice_paths("read", unlisted, "folder",
                       "that DeepLabCut would skip (not in `video_sets`)");
  return tables;
}

/// The nearest folder above a table that has the frames' folder, or else the table's own.
Path project_of(const Path& table) {
  Path folder = folder_of(table);
  for (int level = 0; level < 4; ++level, folder = folder_of(folder)) {
    if (is_folder(folder / kFrames)) {
      return folder;
    }
  }
  return folder_of(table);
}

/// The only file, or the config.yaml among the files of one project.
Path choose_file(const Request& request) {
  const std::vector<Path>& files = request.found;
  if (files.size() == 1) {
    return files[0];
  }
  const auto is_usual = [](const Path& file) { return file.filename() == "config.yaml"; };
  if (std::ranges::count_if(files, is_usual) == 1) {
    return *std::ranges::find_if(files, is_usual);
  }
  std::vector<std::string> names;
  std::vector<Remedy> remedies;
  for (const Path& file : files) {
    names.push_back(file.lexically_relative(request.path));
    remedies.push_back({"To read " + quote(names.back()), {{"source", file}}});
  }
  fail_with(remedies, "several files contain DeepLabCut labels: {}", quote_all(names));
}

void describe(const Project& project, SourceSummary& summary) {
  summary.classes = {"animal"};
  summary.fields.add_instances();
  summary.fields.add_keypoints(std::ssize(project.bodyparts.names));
  summary.fields.add_unique_keypoints(std::ssize(project.unique.names));
  summary.fields.add_tag("individuals", DType::int64);
  summary.name_lists["individuals"] = project.individuals.names;
  summary.name_lists["keypoint_names"] = project.bodyparts.names;
  summary.name_lists["unique_keypoint_names"] = project.unique.names;
  summary.number_lists["flip_index"] = mirror_twins(project.bodyparts.names);
  summary.number_lists["unique_flip_index"] = mirror_twins(project.unique.names);
  if (!project.dropped.empty()) {
    summary.notices.push_back(
        "skipped " + counted(project.dropped.size(), "bodypart") +
        " that the configuration does not list: " + quote_all(project.dropped));
  }
}

std::vector<Path> find_deeplabcut(const Request& request) {
  const Path& path = request.path;
  const auto is_foreign = [](const Path& file) {
    if (!is_yaml(file)) {
      return !has_table(file, is_scorer_row);
    }
    return read_start(file).find("bodyparts:") == std::string::npos &&
           !(file.stem() == "config" && is_folder(folder_of(file) / kFrames));
  };
  std::vector<Path> files = {path};
  if (is_folder(path)) {
    files = files_in(path, {".yaml", ".yml"});
    std::erase_if(files, is_foreign);
    files = files.empty() ? files_in(path, {".csv"}) : files;
    std::erase_if(files, is_foreign);
    // The project may lie in a wrapper folder, or beside others.
    request.contents().for_each([&, wrapped = files.empty()](const Folder& folder) {
      if (wrapped && std::ranges::binary_search(folder.others, "config.yaml") &&
          folder.find(folder.path / kFrames) != nullptr) {
        files.push_back(folder.path / "config.yaml");
      }
    });
  }
  std::erase_if(files, is_foreign);
  return files;
}

void read_deeplabcut(const Request& request, Listing& listing) {
  const Path file = choose_file(request);
  listing.summary().description = "DeepLabCut labels, from " + quote(file.filename().native());
  Project project;
  std::vector<Path> tables = {file};
  if (is_yaml(file)) {
    // DeepLabCut itself fills the project's folder with videos, models and plots.
    listing.explain(listing.root = folder_of(file));
    const Settings settings(file);
    read_names(settings, project);
    tables = find_tables(settings, listing);
  } else {
    listing.root = project_of(file);
    listing.explain(file);
  }
  for (const Path& table : tables) {
    TableReader(table, project, listing).read(request.heartbeat);
  }
  describe(project, listing.summary());
}

}  // namespace

Layout deeplabcut_layout() {
  return {.find = find_deeplabcut,
          .read = read_deeplabcut,
          .sign = "a config.yaml next to a labeled-data folder",
          .options = {"--splits"}};
}

}  // namespace dlcache
