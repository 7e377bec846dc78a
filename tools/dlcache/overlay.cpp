#include "overlay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "decode/prepare.hpp"
#include "lettering.hpp"

namespace dlcache::cli {
namespace {

constexpr double kOpacity = 0.4;
/// OpenCV's drawing takes coordinates with this many bits of fraction.
constexpr int kShift = 4;
constexpr int kPixel = 1 << kShift;
/// Masks usually mark void pixels and padding with this value, which must not look like a class.
constexpr int kIgnoreIndex = 255;

cv::Scalar stripe_at(int x, int y) { return cv::Scalar::all((x + y) / 4 % 2 == 0 ? 255 : 0); }

cv::Scalar colour_of(std::int64_t number) {
  static constexpr std::array<std::array<double, 3>, 11> kPalette = {{
      {255, 60, 60},
      {40, 220, 80},
      {60, 130, 255},
      {255, 220, 0},
      {255, 70, 230},
      {0, 230, 230},
      {255, 140, 0},
      {160, 90, 255},
      {180, 255, 60},
      {255, 170, 190},
      {0, 150, 130},
  }};
  if (number < 0) {
    return cv::Scalar::all(255);
  }
  const auto [red, green, blue] = kPalette.at(static_cast<std::size_t>(number) % kPalette.size());
  return {red, green, blue};
}

std::string class_name(const Dataset& dataset, std::int64_t label) {
  if (label < 0) {
    return {};
  }
  return std::cmp_less(label, dataset.classes().size())
             ? dataset.classes()[static_cast<std::size_t>(label)]
             : std::to_string(label);
}

/// The loaded fields of a kind.
std::vector<Array> arrays_of(const Batch& sample, const Dataset& dataset, Kind kind,
                             std::optional<bool> per_instance = {}) {
  std::vector<Array> arrays;
  for (const Field& field : dataset.fields()) {
    if (field.kind == kind && sample.contains(field.name) &&
        per_instance.value_or(field.per_instance) == field.per_instance) {
      arrays.push_back(sample.at(field.name));
    }
  }
  return arrays;
}

class Painter {
 public:
  Painter(cv::Mat tile, cv::Size frame, const std::vector<Array>& categories)
      : tile_(std::move(tile)),
        zoom_(static_cast<double>(tile_.cols) / frame.width,
              static_cast<double>(tile_.rows) / frame.height),
        categories_(categories.empty() ? std::span<std::int64_t>()
                                       : categories[0].values<std::int64_t>()) {}

  void mask(const Array& mask) {
    if (mask.size() == 0) {
      return;
    }
    cv::Mat numbers(static_cast<int>(mask.shape[1]), static_cast<int>(mask.shape[2]),
                    depth_of(mask.dtype), mask.data.get());
    cv::resize(numbers, numbers, tile_.size(), 0, 0, cv::INTER_NEAREST_EXACT);
    numbers.convertTo(numbers, CV_32S);
    cv::Mat painted = tile_.clone();
    for (int y = 0; y < tile_.rows; ++y) {
      for (int x = 0; x < tile_.cols; ++x) {
        if (const int number = numbers.at<int>(y, x); number > 0) {
          const cv::Scalar colour = number == kIgnoreIndex ? stripe_at(x, y) : colour_of(number);
          painted.at<cv::Vec3b>(y, x) = cv::Vec3d(colour[0], colour[1], colour[2]);
        }
      }
    }
    blend(painted);
  }

  /// Colours the first channel from blue at its least to red at its most. Holes stay uncoloured.
  void dense(const Array& dense) {
    if (dense.size() == 0) {
      return;
    }
    const auto height = static_cast<int>(dense.shape[2]);
    const auto width = static_cast<int>(dense.shape[3]);
    // Whether the channels come first or last, each pixel starts with the first of them.
    const cv::Mat pixels(height * width, 1, depth_of(dense.dtype), dense.data.get(),
                         static_cast<std::size_t>(dense.strides[3]) * size_of(dense.dtype));
    cv::Mat_<float> values;
    pixels.convertTo(values, CV_32F);
    cv::resize(values.reshape(1, height), values, tile_.size(), 0, 0, cv::INTER_NEAREST_EXACT);
    cv::Mat_<std::uint8_t> known(values.size());
    for (auto out = known.begin(); const float value : values) {
      const bool is_known = std::isfinite(value) && (value != 0 || dense.dtype == DType::float32);
      *out++ = is_known ? UINT8_MAX : 0;
    }
    cv::Mat levels(values.size(), CV_8U, cv::Scalar(0));
    cv::normalize(values, levels, 0, UINT8_MAX, cv::NORM_MINMAX, CV_8U, known);
    cv::Mat colours;
    cv::applyColorMap(levels, colours, cv::COLORMAP_JET);
    cv::cvtColor(colours, colours, cv::COLOR_BGR2RGB);
    cv::Mat painted = tile_.clone();
    colours.copyTo(painted, known);
    blend(painted);
  }

  void polygons(const Array& polygons) {
    const std::span values = polygons.values<float>();
    std::vector<std::pair<cv::Scalar, std::vector<cv::Point>>> rings;
    for (std::size_t at = 0; at < values.size(); at += 4) {
      if (at == 0 || values[at + 2] != values[at - 2] || values[at + 3] != values[at - 1]) {
        const auto owner = static_cast<std::size_t>(cv::saturate_cast<int>(values[at + 2]));
        rings.emplace_back(instance_colour(owner), std::vector<cv::Point>());
      }
      rings.back().second.push_back(place(values[at], values[at + 1]));
    }
    cv::Mat painted = tile_.clone();
    for (const auto& [colour, ring] : rings) {
      cv::fillPoly(painted, std::vector<std::vector<cv::Point>>{ring}, colour, cv::LINE_8, kShift);
    }
    blend(painted);
    for (const auto& [colour, ring] : rings) {
      cv::polylines(tile_, ring, true, colour, 1, cv::LINE_AA, kShift);
    }
  }

  void boxes(const Array& boxes, std::size_t most, const Dataset& dataset) {
    const std::span values = boxes.values<float>();
    for (std::size_t i = 0; i < std::min(values.size() / 4, most); ++i) {
      const std::span box = values.subspan(4 * i, 4);
      const cv::Point half(kPixel / 2, kPixel / 2);
      const cv::Point low = (place(box[0], box[1]) + half) / double{kPixel};
      const cv::Point high = (place(box[2], box[3]) + half) / double{kPixel};
      const cv::Rect inside(low.x, low.y, std::max(high.x - low.x, 1), std::max(high.y - low.y, 1));
      cv::rectangle(tile_, inside, instance_colour(i));
      if (i < categories_.size() && !(inside & cv::Rect({}, tile_.size())).empty()) {
        // At the top edge, the name would hide a small box.
        const bool below = low.y < kLineHeight && inside.height < 3 * kLineHeight;
        render_text(tile_, class_name(dataset, categories_[i]),
                    {low.x, below ? high.y : low.y - kLineHeight}, instance_colour(i));
      }
    }
  }

  /// The same point of every instance has the same colour.
  void keypoints(const Array& keypoints) {
    const std::span values = keypoints.values<float>();
    const std::int64_t points = keypoints.shape[keypoints.shape.size() - 2];
    for (std::size_t i = 0; i < values.size() / 3; ++i) {
      if (const std::span point = values.subspan(3 * i, 3); point[2] > 0) {
        const cv::Point centre = place(point[0], point[1]);
        cv::circle(tile_, centre, 3 * kPixel, cv::Scalar::all(0), cv::FILLED, cv::LINE_AA, kShift);
        cv::circle(tile_, centre, 2 * kPixel, colour_of(static_cast<std::int64_t>(i) % points),
                   cv::FILLED, cv::LINE_AA, kShift);
      }
    }
  }

 private:
  /// OpenCV has a pixel's centre at a whole number, and overflows far outside the image.
  [[nodiscard]] cv::Point place(float x, float y) const {
    const auto fixed = [](double at) {
      constexpr double kFar = 30'000;
      return cvRound((std::isnan(at) ? -kFar : std::clamp(at - 0.5, -kFar, kFar)) * kPixel);
    };
    return {fixed(x * zoom_.x), fixed(y * zoom_.y)};
  }

  /// That of its class, if there are classes.
  [[nodiscard]] cv::Scalar instance_colour(std::size_t instance) const {
    return colour_of(instance < categories_.size() ? categories_[instance]
                                                   : static_cast<std::int64_t>(instance));
  }

  void blend(const cv::Mat& painted) {
    cv::addWeighted(tile_, 1 - kOpacity, painted, kOpacity, 0, tile_);
  }

  cv::Mat tile_;
  cv::Point2d zoom_;
  std::span<const std::int64_t> categories_;
};

/// Values that the classes name are shown by name, without the zeros: "rust + scab 0.25".
std::string describe_target(std::span<const float> values, const Dataset& dataset) {
  const bool named = values.size() == dataset.classes().size();
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string number = std::isnan(values[i]) ? "?" : fmt::format("{:.4g}", values[i]);
    if (!named) {
      text += (text.empty() ? "" : ", ") + number;
    } else if (values[i] != 0) {
      text +=
          (text.empty() ? "" : " + ") + dataset.classes()[i] + (values[i] == 1 ? "" : " " + number);
    }
  }
  return std::ranges::all_of(values, [](float value) { return std::isnan(value); }) ? "" : text;
}

}  // namespace

void render_labels(cv::Mat& tile, cv::Size frame, const Batch& sample, const Dataset& dataset) {
  Painter painter(tile, frame, arrays_of(sample, dataset, Kind::label, true));
  for (const Array& dense : arrays_of(sample, dataset, Kind::dense)) {
    painter.dense(dense);
  }
  for (const Array& mask : arrays_of(sample, dataset, Kind::mask)) {
    painter.mask(mask);
  }
  for (const Array& polygons : arrays_of(sample, dataset, Kind::polygons)) {
    painter.polygons(polygons);
  }
  // Only PadInstances adds this, and leaves boxes that are not real.
  const auto counts = sample.find("instance_counts");
  const bool padded = counts != sample.end() && !sample.contains("instance_offsets");
  for (const Array& boxes : arrays_of(sample, dataset, Kind::boxes)) {
    painter.boxes(
        boxes,
        padded ? static_cast<std::size_t>(counts->second.values<std::int64_t>()[0]) : boxes.size(),
        dataset);
  }
  for (const Array& keypoints : arrays_of(sample, dataset, Kind::keypoints)) {
    painter.keypoints(keypoints);
  }
}

std::string describe_class(const Batch& sample, const Dataset& dataset) {
  const std::vector<Array> labels = arrays_of(sample, dataset, Kind::label, false);
  if (labels.empty()) {
    const std::vector<Array> targets = arrays_of(sample, dataset, Kind::target);
    return targets.empty() ? std::string() : describe_target(targets[0].values<float>(), dataset);
  }
  if (labels[0].dtype == DType::int64) {
    return class_name(dataset, labels[0].values<std::int64_t>()[0]);
  }
  std::string text;
  for (std::int64_t label = 0; const float share : labels[0].values<float>()) {
    if (share > 0) {
      text +=
          fmt::format("{}{} {:.2f}", text.empty() ? "" : " + ", class_name(dataset, label), share);
    }
    ++label;
  }
  return text;
}

}  // namespace dlcache::cli
