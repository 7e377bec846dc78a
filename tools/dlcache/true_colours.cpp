#include "true_colours.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dlcache::cli {
namespace {

struct Levels {
  float black = 0;
  float white = 1;
};

/// Deep images seldom fill their type's range, and a few hot pixels must not darken the rest.
Levels stretch(const cv::Mat_<float>& values, bool may_be_unit) {
  std::vector<float> finite;
  std::ranges::copy_if(std::span(values[0], values.total()), std::back_inserter(finite),
                       [](float value) { return std::isfinite(value); });
  if (finite.empty()) {
    return {};
  }
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(finite, finite.begin() + static_cast<std::ptrdiff_t>(rank));
    return finite[rank];
  };
  const std::size_t last = finite.size() - 1;
  const Levels usual = {ranked(last / 100), ranked(last - (last / 100))};
  const Levels all = {ranked(0), ranked(last)};
  const Levels levels = usual.black < usual.white ? usual : all;
  if (may_be_unit && levels.black > -0.1F && levels.white < 1.1F) {
    return {};
  }
  return levels.black < levels.white ? levels : Levels{0, std::max(2 * levels.white, 1.0F)};
}

}  // namespace

TrueColours::TrueColours(std::vector<Transform>& transforms) {
  std::vector<Transform> undoing;
  follow(transforms, undoing);
  transforms.insert(transforms.end(), undoing.rbegin(), undoing.rend());
  transforms.emplace_back(transforms::ToDtype{});
}

void TrueColours::follow(std::vector<Transform>& transforms, std::vector<Transform>& undoing) {
  // The other containers cannot hold any of these.
  for (Transform& step : transforms) {
    if (auto* group = std::get_if<transforms::Compose>(&step)) {
      follow(group->transforms, undoing);
    } else if (auto* views = std::get_if<transforms::MultiView>(&step)) {
      const std::optional<bool> before = scaled_;
      for (Transform& view : views->transforms) {
        std::vector<Transform> steps = {view};
        std::vector<Transform> own;
        follow(steps, own);
        views_scaled_.push_back(std::exchange(scaled_, before));
        steps.insert(steps.end(), own.rbegin(), own.rend());
        view = transforms::Compose{steps};
      }
    } else if (auto* format = std::get_if<transforms::ConvertBoundingBoxFormat>(&step)) {
      *format = {};
    } else if (auto* cast = std::get_if<transforms::ToDtype>(&step)) {
      cast->mask_dtype.reset();
      if (!scaled_ && cast->dtype != DType::uint8) {
        scaled_ = cast->scale;
      }
    } else if (const auto* normalize = std::get_if<transforms::Normalize>(&step)) {
      transforms::Normalize add{normalize->mean, {1}};
      transforms::Normalize multiply{{0}, normalize->std};
      std::ranges::transform(add.mean, add.mean.begin(), std::negate());
      std::ranges::transform(multiply.std, multiply.std.begin(), [](double s) { return 1 / s; });
      undoing.insert(undoing.end(), {add, multiply});
    }
  }
}

cv::Mat TrueColours::show(const Array& image, DType stored, std::size_t view) const {
  const auto own = view < views_scaled_.size() ? views_scaled_[view] : std::nullopt;
  const bool scaled = own.value_or(scaled_.value_or(false));
  const auto channels = static_cast<std::size_t>(image.shape[1]);
  const std::span values = image.values<float>();
  cv::Mat_<cv::Vec3f> colours(static_cast<int>(image.shape[2]), static_cast<int>(image.shape[3]));
  for (std::size_t at = 0; cv::Vec3f& colour : colours) {
    colour = channels < 3 ? cv::Vec3f::all(values[at]) : cv::Vec3f(&values[at]);
    at += channels;
  }
  cv::Mat_<float> flat = colours.reshape(1);
  const Levels levels = stored == DType::uint8 ? Levels{0, scaled ? 1.0F : 255.0F}
                                               : stretch(flat, stored == DType::float32);
  for (float& value : flat) {
    value = std::isnan(value) ? levels.black : std::clamp(value, levels.black, levels.white);
  }
  const double gain = 255 / (static_cast<double>(levels.white) - levels.black);
  cv::Mat shown;
  colours.convertTo(shown, CV_8U, gain, -gain * levels.black);
  return shown;
}

}  // namespace dlcache::cli
