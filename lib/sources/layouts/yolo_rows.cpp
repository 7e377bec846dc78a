#include "sources/layouts/yolo_rows.hpp"

#include <algorithm>
#include <set>

#include "sources/text.hpp"

namespace dlcache {
namespace {

/// How far a fraction may lie outside 0 to 1.
constexpr double kSlack = 0.01;
constexpr std::size_t kBoxColumns = 5;

/// A comma that is not among `separators` is a decimal mark.
std::vector<double> numbers_of(std::string_view line, std::string_view separators) {
  std::vector<double> numbers;
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find_first_of(separators));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    if (const auto number = to_number(word, ',')) {
      numbers.push_back(*number);
    } else if (!word.empty()) {
      fail("{} is not a number", excerpt(word));
    }
  }
  return numbers;
}

double fraction(double value) {
  if (value < -kSlack || value > 1 + kSlack) {
    fail("{} is not between 0 and 1. YOLO's coordinates are fractions of the image, not pixels",
         value);
  }
  return value;
}

class RowReader {
 public:
  RowReader(const YoloRules& rules, FrameSize size) : rules_(rules), size_(size) {}

  [[nodiscard]] Instance read(std::string_view line) const {
    constexpr std::string_view kSpaces = " \t;";
    if (line.find(',') == std::string_view::npos) {
      return instance_of(numbers_of(line, kSpaces));
    }
    std::vector<Instance> readings;
    std::array<std::string, 2> problems;
    for (std::size_t i = 0; i < problems.size(); ++i) {
      try {
        readings.push_back(instance_of(numbers_of(line, i == 0 ? kSpaces : " \t;,")));
      } catch (const Error& error) {
        problems.at(i) = error.what();
      }
    }
    if (readings.empty()) {
      fail("with the commas as decimal marks, {}; with them between the numbers, {}", problems[0],
           problems[1]);
    }
    if (readings.size() == 2 && readings[0].box.empty() == readings[1].box.empty()) {
      fail(
          "the commas could be decimal marks, or stand between the numbers. Write points and "
          "spaces");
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
      fail("the row has {} numbers, but `kpt_shape` calls for {}", count, pose);
    }
    if (rules_.keypoints == 0 && (count < kBoxColumns || count % 2 == 0)) {
      fail("the row has {} numbers, but a box has 5, and a polygon a class and pairs of x and y{}",
           count, count > kBoxColumns + 1 ? ". Keypoints need `kpt_shape` in the YAML file" : "");
    }
  }

  [[nodiscard]] Landmark keypoint_of(std::span<const double> values) const {
    const double present = values[0] < 0 || values[1] < 0 ? 0 : 1;
    const double visibility = values.size() == 3 ? values[2] : present;
    if (visibility < 0 || visibility > 2) {
      fail("a keypoint's visibility is {}, not 0, 1 or 2", visibility);
    }
    return visibility == 0 ? Landmark()
                           : Landmark{pixel(fraction(values[0]), fraction(values[1])),
                                      static_cast<float>(visibility)};
  }

  [[nodiscard]] Instance instance_of(std::span<const double> row) const {
    check_count(row.size());
    Instance instance;
    instance.category = static_cast<std::int64_t>(row[0]);
    if (static_cast<double>(instance.category) != row[0] || instance.category < 0 ||
        instance.category >= rules_.classes) {
      fail("the class is {}, but the YAML file has the classes 0 to {}", row[0],
           rules_.classes - 1);
    }
    if (rules_.keypoints == 0 && row.size() > kBoxColumns) {
      Ring& ring = instance.rings.emplace_back();
      for (std::size_t i = 1; i < row.size(); i += 2) {
        ring.push_back(pixel(fraction(row[i]), fraction(row[i + 1])));
      }
      instance.box = extent_of(instance);
      return instance;
    }
    std::ranges::for_each(row.subspan(1, 4), fraction);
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
  const std::string content = read_text(file, kLargestLabelFile);
  std::size_t rows = 0;
  for_each_line(content, [&](std::string_view /*text*/, std::int64_t line) {
    if (++rows > kMostInstances) {
      fail_at(file, line, fmt::format("an image may have at most {} instances", kMostInstances));
    }
  });
  for_each_line(content, [&](std::string_view text, std::int64_t line) {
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

}  // namespace dlcache
