#include "sources/layouts/yolo/yolo_rows.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "sources/skipping.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// How far a fraction may lie outside 0 to 1.
constexpr double kSlack = 0.01;
constexpr std::size_t kBoxColumns = 5;
constexpr std::size_t kPointColumns = 3;
constexpr std::string_view kSpaces = " \t;";
constexpr std::string_view kSpacesAndCommas = " \t;,";

/// A comma that is not among `separators` is a decimal mark. Returns the first word that is no
/// number, if there is one.
std::string_view parse_row(std::string_view line, std::string_view separators,
                           std::vector<double>& numbers) {
  numbers.clear();
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find_first_of(separators));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    if (const auto number = to_number(word, ',')) {
      numbers.push_back(*number);
    } else if (!word.empty()) {
      return word;
    }
  }
  return {};
}

std::vector<double> numbers_of(std::string_view line, std::string_view separators) {
  std::vector<double> numbers;
  if (const std::string_view word = parse_row(line, separators, numbers); !word.empty()) {
    fail("{} is not a number", excerpt(word));
  }
  return numbers;
}

bool is_whole(double value) { return value == std::floor(value); }

/// Whether the line is numbers, of which the first can be a class.
bool parse_any_row(std::string_view line, std::vector<double>& row) {
  return (parse_row(line, kSpaces, row).empty() ||
          parse_row(line, kSpacesAndCommas, row).empty()) &&
         !row.empty() && is_whole(row[0]) && row[0] >= 0 && row[0] < kMaxYoloClasses;
}

bool is_fraction(double value) { return value >= -kSlack && value <= 1 + kSlack; }

double fraction(double value) {
  if (!is_fraction(value)) {
    fail(
        "{} is not between 0 and 1. YOLO coordinates must be fractions of the image size, not "
        "pixels",
        value);
  }
  return value;
}

/// As in Ultralytics, vertices may pass the edge while their extent's centre and size are
/// fractions.
void check_vertices(std::span<const double> values) {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    double low = values[axis];
    double high = low;
    for (std::size_t i = axis; i < values.size(); i += 2) {
      low = std::min(low, values[i]);
      high = std::max(high, values[i]);
    }
    if (!is_fraction((low + high) / 2) || !is_fraction(high - low)) {
      fraction(high);
      fraction(low);
    }
  }
}

/// Five numbers are a box unless, as two points, they are all but the same one.
bool is_short_polygon(std::span<const double> row) {
  constexpr double kNear = 0.02;
  return row.size() == kPointColumns ||
         (row.size() == kBoxColumns && std::abs(row[1] - row[3]) < kNear &&
          std::abs(row[2] - row[4]) < kNear);
}

bool is_in_pixels(std::span<const double> row) {
  return row.size() == kBoxColumns && std::ranges::max(row.subspan(1)) > 2;
}

bool has_visibilities(std::span<const double> row) {
  bool all = (row.size() - kBoxColumns) % 3 == 0;
  for (std::size_t i = kBoxColumns + 2; all && i < row.size(); i += 3) {
    all = row[i] == 0 || row[i] == 1 || row[i] == 2;
  }
  return all;
}

/// A polygon's second vertex would be as near to its first as the others are.
bool has_points_in_box(std::span<const double> row) {
  const auto is_in_box = [&](std::size_t i) {
    return std::abs(row[i] - row[1]) <= (row[3] / 2) + kSlack &&
           std::abs(row[i + 1] - row[2]) <= (row[4] / 2) + kSlack;
  };
  bool all = row.size() % 2 == 1 && !is_in_box(3);
  for (std::size_t i = kBoxColumns; all && i < row.size(); i += 2) {
    all = is_in_box(i) || (row[i] <= 0 && row[i + 1] <= 0);
  }
  return all;
}

class RowReader {
 public:
  RowReader(const YoloRules& rules, FrameSize size) : rules_(rules), size_(size) {}

  [[nodiscard]] Instance read(std::string_view line) const {
    if (line.find(',') == std::string_view::npos) {
      return instance_of(numbers_of(line, kSpaces));
    }
    std::vector<Instance> readings;
    std::array<std::string, 2> problems;
    for (std::size_t i = 0; i < problems.size(); ++i) {
      try {
        readings.push_back(instance_of(numbers_of(line, i == 0 ? kSpaces : kSpacesAndCommas)));
      } catch (const Error& error) {
        problems.at(i) = error.what();
      }
    }
    if (readings.empty()) {
      fail(
          "the row is invalid however its commas are read. As decimal marks: {}. As separators: {}",
          problems[0], problems[1]);
    }
    if (readings.size() == 2 && readings[0].box.empty() == readings[1].box.empty()) {
      fail(
          "the commas could be decimal marks or separators. Use decimal points, and separate the "
          "numbers with spaces");
    }
    return std::move(readings[readings[0].box.empty() ? readings.size() - 1 : 0]);
  }

 private:
  [[nodiscard]] Position pixel(double x, double y) const {
    return {static_cast<float>(x * size_.width), static_cast<float>(y * size_.height)};
  }

  void check_count(std::size_t count) const {
    const std::size_t pose = kBoxColumns + (rules_.keypoints * rules_.keypoint_size);
    if (rules_.keypoints > 0 && count != pose) {
      fail("the row has {}, but `kpt_shape` requires {}", counted(count, "number"), pose);
    }
    if (rules_.keypoints == 0 && (count < kBoxColumns || count % 2 == 0)) {
      fail("the row has {}. A box needs 5, and a polygon needs a class followed by x y pairs{}",
           counted(count, "number"),
           count > kBoxColumns + 1 ? ". For keypoints, add `kpt_shape` to the dataset's YAML file"
                                   : "");
    }
  }

  [[nodiscard]] SourceKeypoint keypoint_of(std::span<const double> values) const {
    const double present = values[0] < 0 || values[1] < 0 ? 0 : 1;
    const double visibility = values.size() == 3 ? values[2] : present;
    if (visibility < 0 || visibility > 2) {
      fail("a keypoint's visibility is {}, but it must be 0, 1 or 2", visibility);
    }
    return visibility == 0 ? SourceKeypoint()
                           : SourceKeypoint{pixel(fraction(values[0]), fraction(values[1])),
                                            static_cast<float>(visibility)};
  }

  [[nodiscard]] Instance instance_of(std::span<const double> row) const {
    check_count(row.size());
    Instance instance;
    instance.category = static_cast<std::int64_t>(row[0]);
    if (static_cast<double>(instance.category) != row[0] || instance.category < 0 ||
        instance.category >= rules_.classes) {
      fail("the class is {}, but it must be a whole number from 0 to {}", row[0],
           rules_.classes - 1);
    }
    if (rules_.keypoints == 0 && row.size() > kBoxColumns) {
      check_vertices(row.subspan(1));
      Ring& ring = instance.rings.emplace_back();
      for (std::size_t i = 1; i < row.size(); i += 2) {
        ring.push_back(pixel(row[i], row[i + 1]));
      }
      instance.box = extent_of(instance);
      return instance;
    }
    for (const double value : row.subspan(1, 4)) {
      // Ultralytics lets a box with keypoints be larger than the image.
      if (rules_.keypoints == 0 || value < 0 || value > 2) {
        fraction(value);
      }
    }
    if (row[3] < 0 || row[4] < 0) {
      fail("the box has a negative width or height");
    }
    instance.box = {pixel(row[1] - (row[3] / 2), row[2] - (row[4] / 2)),
                    pixel(row[1] + (row[3] / 2), row[2] + (row[4] / 2))};
    for (std::size_t i = kBoxColumns; i < row.size(); i += rules_.keypoint_size) {
      instance.keypoints.push_back(keypoint_of(row.subspan(i, rules_.keypoint_size)));
    }
    return instance;
  }

  YoloRules rules_;
  FrameSize size_;
};

}  // namespace

Annotations read_yolo_rows(const Path& file, const YoloRules& rules, FrameSize size) {
  Annotations labels;
  labels.place = quote(file.native()) + ", line";
  labels.range_checked = true;
  auto& instances = labels.instances;
  const auto before = [&](std::size_t first, std::size_t second) {
    const Instance& a = instances[first];
    const Instance& b = instances[second];
    return std::tie(a.category, a.box, a.keypoints, a.rings) <
           std::tie(b.category, b.box, b.keypoints, b.rings);
  };
  std::set<std::size_t, decltype(before)> seen(before);
  const RowReader reader(rules, size);
  const std::string content = read_text(file, kMaxLabelFileBytes);
  std::size_t rows = 0;
  for_each_line(content, [&](std::string_view /*text*/, std::int64_t line) {
    if (++rows > kMaxInstances) {
      fail_at(file, line, fmt::format("an image can have at most {} instances", kMaxInstances));
    }
  });
  std::vector<double> row;
  for_each_line(content, [&](std::string_view text, std::int64_t line) {
    if (rules.short_polygons && parse_any_row(text, row) && is_short_polygon(row) &&
        std::ranges::all_of(std::span(row).subspan(1), is_fraction)) {
      ++labels.changes[Change::short_polygons_left_out];
      return;
    }
    try {
      instances.push_back(reader.read(text));
    } catch (const Error& error) {
      fail_at(file, line, error.what());
    }
    instances.back().origin = std::to_string(line);
    if (!seen.insert(instances.size() - 1).second) {
      instances.pop_back();
      ++labels.changes[Change::repeated_rows_left_out];
    }
  });
  return labels;
}

TextKind kind_of_text(const Path& file) {
  constexpr std::size_t kStartBytes = 4096;
  std::string text = read_start(file, kStartBytes);
  if (text.size() > kStartBytes / 2) {  // The last number may be cut short.
    text.resize(std::min(text.find_last_of(" \t\r\n"), text.size()));
  }
  int lines = 0;
  int rows = 0;
  int in_pixels = 0;
  std::vector<double> row;
  for_each_line(text, [&](std::string_view line, std::int64_t /*number*/) {
    ++lines;
    if (parse_any_row(line, row) && row.size() >= kBoxColumns) {
      in_pixels += is_in_pixels(row) ? 1 : 0;
      // Vertices may pass the edge, and a keypoint has -1 or a visibility of up to 2.
      const auto is_small = [](double value) { return value >= -1 && value <= 2; };
      const auto values = std::span(row).subspan(1);
      rows +=
          std::ranges::all_of(values, is_small) && !std::ranges::all_of(values, is_whole) ? 1 : 0;
    }
  });
  if (lines == 0) {
    return TextKind::empty;
  }
  if (2 * rows >= lines) {
    return TextKind::yolo;
  }
  return in_pixels == lines ? TextKind::pixels : TextKind::other;
}

void RowCounts::add(const Path& file) {
  std::string text;
  try {
    text = read_text(file, kMaxLabelFileBytes);
  } catch (const Error& error) {
    check_storage(error);
  }
  std::vector<double> row;
  std::size_t lines = 0;
  for_each_line(text, [&](std::string_view line, std::int64_t /*number*/) {
    if (++lines > kMaxInstances || !parse_any_row(line, row)) {
      return;
    }
    highest_class = std::max(highest_class, static_cast<std::int64_t>(row[0]));
    columns = rows++ == 0 || columns == row.size() ? row.size() : 0;
    if (row.size() == kBoxColumns + 1 || is_in_pixels(row)) {
      example = foreign_rows++ == 0 ? file : example;
    }
    single_points += row.size() == kPointColumns ? 1 : 0;
    if (row.size() > kBoxColumns + 1) {
      ++long_rows;
      like_triples += has_visibilities(row) ? 1 : 0;
      like_pairs += has_points_in_box(row) ? 1 : 0;
    }
  });
}

}  // namespace dlcache
