#include "decode/alpha.hpp"

#include <algorithm>

namespace dlcache {
namespace {

/// Lossy compression moves a flat colour by up to this many levels.
constexpr int kMaxNoise = 8;
/// The least share of the whole range by which a drawing must stand out from its background.
constexpr double kMinContrast = 0.125;

template <typename T>
void composite_into(cv::Mat& out, const cv::Mat& pixels, std::uint32_t behind, std::uint32_t full) {
  const auto colours = static_cast<std::size_t>(out.channels());
  const T* from = pixels.ptr<T>();
  T* to = out.ptr<T>();
  for (std::size_t i = 0, count = out.total(); i < count; ++i, from += colours + 1) {
    const std::uint32_t alpha = from[colours];
    for (std::size_t c = 0; c < colours; ++c) {
      *to++ = static_cast<T>(((from[c] * alpha) + (behind * (full - alpha)) + (full / 2)) / full);
    }
  }
}

Remedy show_on(Background background) {
  return {fmt::format("To draw the images on a {} background", name_of(background)),
          {{"background", std::string(name_of(background))}}};
}

Remedy keep_alpha() {
  return {"To store the alpha channel too", {{"channels", "all"}, {"background", ""}}};
}

bool sets_background(const Remedy& remedy) {
  return remedy == show_on(Background::white) || remedy == show_on(Background::black);
}

}  // namespace

cv::Mat composite(const cv::Mat& pixels, Background background, int full) {
  cv::Mat out(pixels.size(), CV_MAKETYPE(pixels.depth(), pixels.channels() - 1));
  const auto white = static_cast<std::uint32_t>(full);
  const auto blend =
      pixels.depth() == CV_8U ? composite_into<std::uint8_t> : composite_into<std::uint16_t>;
  blend(out, pixels, background == Background::white ? white : 0, white);
  return out;
}

template <typename T>
void DrawingCheck::add_row(const T* row, int width) {
  for (std::size_t c = 0; c < channels_; ++c) {
    int least = least_[c];
    int most = most_[c];
    for (std::size_t i = c; i < channels_ * static_cast<std::size_t>(width); i += channels_) {
      least = std::min<int>(least, row[i]);
      most = std::max<int>(most, row[i]);
    }
    least_[c] = least;
    most_[c] = most;
  }
}

int DrawingCheck::colour_spread() const {
  int spread = 0;
  for (std::size_t c = 0; c + 1 < channels_; ++c) {
    spread = std::max(spread, most_[c] - least_[c]);
  }
  return spread;
}

bool DrawingCheck::add(const cv::Mat& rows) {
  channels_ = static_cast<std::size_t>(rows.channels());
  // A cut-out photo has blank margins, so starting in the middle ends its check at once.
  for (int i = 0; i < rows.rows && colour_spread() <= kMaxNoise; ++i) {
    const int y = (i + (rows.rows / 2)) % rows.rows;
    rows.depth() == CV_8U ? add_row(rows.ptr<std::uint8_t>(y), rows.cols)
                          : add_row(rows.ptr<std::uint16_t>(y), rows.cols);
  }
  return colour_spread() <= kMaxNoise;
}

void DrawingCheck::finish(const PixelOptions& options, int full) const {
  // Noise in the colour counts as content unless the alpha varies far more.
  const int spread = colour_spread();
  if (spread > kMaxNoise || most_[channels_ - 1] - least_[channels_ - 1] <= 16 * spread) {
    return;
  }
  std::vector<double> ink(most_.begin(), most_.begin() + (channels_ == 4 ? 3 : 1));
  if (options.channels == Channels::gray && ink.size() == 3) {
    ink = {(0.299 * ink[0]) + (0.587 * ink[1]) + (0.114 * ink[2])};
  }
  const auto contrast = [&](Background behind) {
    return behind == Background::white ? full - std::ranges::min(ink) : std::ranges::max(ink);
  };
  std::array backgrounds = {Background::black, Background::white};
  std::ranges::stable_sort(backgrounds, {}, contrast);
  if (!options.background) {
    std::vector<Remedy> remedies;
    for (const Background background : backgrounds) {
      if (contrast(background) >= kMinContrast * full) {
        remedies.push_back(show_on(background));
      }
    }
    fail_with(remedies,
              "all of its content is in the alpha channel, so it would be stored as a blank image");
  }
  if (contrast(*options.background) <= kMaxNoise) {
    // The set's other drawings may need the background that they have.
    fail_with({keep_alpha(), show_on(backgrounds[1])},
              "it is a {0} drawing on a transparent background, so it would be blank with "
              "--background {0}",
              name_of(*options.background));
  }
}

bool is_nearly_blank(const cv::Mat& pixels) {
  const double noise = pixels.depth() == CV_16U ? 257 * kMaxNoise : kMaxNoise;
  const cv::Mat blank = cv::repeat(pixels(cv::Rect(0, 0, 1, 1)), 1, pixels.cols);
  for (int y = 0; y < pixels.rows; ++y) {
    if (cv::norm(pixels.row(y), blank, cv::NORM_INF) > noise) {
      return false;
    }
  }
  return true;
}

void BackgroundChoice::add(const std::vector<Remedy>& remedies) {
  if (std::ranges::none_of(remedies, sets_background)) {
    return;
  }
  std::erase_if(common_ ? *common_ : common_.emplace(remedies), [&](const Remedy& remedy) {
    return !sets_background(remedy) || std::ranges::count(remedies, remedy) == 0;
  });
}

std::vector<Remedy> BackgroundChoice::narrow(std::vector<Remedy> remedies) const {
  if (common_) {
    std::erase_if(remedies, sets_background);
    remedies.push_back(common_->empty() ? keep_alpha() : common_->back());
  }
  return remedies;
}

}  // namespace dlcache
