#include "sources/appearance.hpp"

#include <algorithm>
#include <map>
#include <opencv2/imgproc.hpp>

#include "decode/image_size.hpp"
#include "decode/prepare.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kMaxExaminedPixels = std::int64_t{1} << 25U;
constexpr std::uint64_t kMaxExaminedBytes = 32'000'000;
constexpr std::size_t kMaxLooks = 12;
constexpr int kDecisiveLead = 2;
constexpr int kMaxRows = 256;
/// The share of pixels that must have one of the commonest values. The rest may be soft edges.
constexpr double kCommonShare = 0.93;
constexpr std::size_t kCommonValues = 64;
/// The share of pixels that must equal their left neighbour.
constexpr double kFlatShare = 0.85;
/// How far JPEG's ringing takes a pixel from black or white, except at an edge.
constexpr int kRinging = 16;

/// Ends the decoding of a file that is too large for a compressed mask.
struct TooDetailed : std::exception {};

/// JPEG keeps no value exact, so only a mask of black and white can be told.
Appearance judge_jpeg(const cv::Mat& pixels) {
  const cv::Mat values = pixels.reshape(1);
  const auto all = static_cast<double>(values.total());
  const int dark = cv::countNonZero(values <= kRinging);
  const int light = cv::countNonZero(values >= 255 - kRinging);
  if (dark == all || light == all) {
    return Appearance::unknown;
  }
  // A dark photograph has many more pixels in between than white ones.
  const double between = all - dark - light;
  return between <= (1 - kCommonShare) * all && between <= 2.0 * std::min(dark, light)
             ? Appearance::mask
             : Appearance::photo;
}

Appearance judge_exact(const cv::Mat& pixels) {
  const std::size_t size = pixels.elemSize();
  std::map<std::string_view, double> counts;
  double all = 0;
  double runs = 0;
  for (int y = 0; y < pixels.rows; y += (pixels.rows / kMaxRows) + 1) {
    const std::string_view row(pixels.ptr<char>(y), size * static_cast<std::size_t>(pixels.cols));
    double* count = nullptr;
    for (std::size_t at = 0; at < row.size(); at += size) {
      if (count == nullptr || row.substr(at, size) != row.substr(at - size, size)) {
        runs += count == nullptr ? 0 : 1;
        count = &counts[row.substr(at, size)];
      }
      ++*count;
      ++all;
    }
  }
  if (counts.size() == 1) {
    return Appearance::unknown;
  }
  std::vector<double> shares;
  shares.reserve(counts.size());
  for (const auto& [value, count] : counts) {
    shares.push_back(count / all);
  }
  std::ranges::sort(shares, std::greater());
  double common = 0;
  for (std::size_t i = 0; i < std::min(shares.size(), kCommonValues); ++i) {
    common += shares[i];
  }
  // What is not the background must be flat too, unlike an object on a plain ground.
  const bool flat = runs <= (1 - kFlatShare) * all;
  const bool few = static_cast<double>(counts.size()) <= std::clamp(all / 256, 4.0, 64.0) ||
                   (common >= kCommonShare && runs <= 0.5 * (1 - shares[0]) * all);
  return flat && few ? Appearance::mask : Appearance::photo;
}

struct Thumbnail {
  cv::Size size;
  int type = 0;
  /// Grey, with a mean of 0 and a length of 1, or all zero.
  cv::Mat values;
};

Thumbnail thumbnail_of(const Path& file) {
  constexpr int kSide = 16;
  const auto opened = open_source_file(file);
  if (opened->size() > kMaxExaminedBytes) {
    fail("it is too large to examine");
  }
  PixelOptions options;
  options.size = {kSide, kSide};
  options.channels = Channels::all;
  options.max_pixels = kMaxExaminedPixels;
  const PreparedImage image = prepare_image(opened, options, [](std::size_t /*bytes*/) {});
  Thumbnail small{image.original_size, image.pixels.type(), {}};
  image.pixels.reshape(1, kSide * kSide).convertTo(small.values, CV_32F);
  cv::reduce(small.values, small.values, 1, cv::REDUCE_AVG);
  small.values -= cv::mean(small.values);
  cv::normalize(small.values, small.values);
  return small;
}

/// The shorter side and the longer one.
std::pair<int, int> sides_of(const Path& path) {
  const cv::Size size = read_image_size(*open_source_file(path));
  return std::minmax(size.width, size.height);
}

}  // namespace

bool have_one_size(const Path& one, const Path& other) try {
  return sides_of(one) == sides_of(other);
} catch (const Error& error) {
  check_storage(error);
  return true;
}

bool is_enlarged(const Path& small, const Path& large) try {
  const auto [side, other_side] = sides_of(small);
  const auto sides = sides_of(large);
  const std::int64_t scale = sides.first / std::max(side, 1);
  return scale > 1 && sides.first == scale * side && sides.second == scale * other_side;
} catch (const Error& error) {
  check_storage(error);
  return false;
}

bool belong_together(std::span<const std::array<Path, 2>> pairs) try {
  constexpr double kAlike = 0.6;
  constexpr double kLead = 0.3;
  std::vector<std::array<Thumbnail, 2>> small;
  for (const auto& [one, other] : pairs) {
    small.push_back({thumbnail_of(one), thumbnail_of(other)});
  }
  bool same_sizes = true;
  bool sizes_vary = false;
  bool other_types = true;
  double paired = 0;
  double unpaired = 0;
  for (std::size_t i = 0; i < small.size(); ++i) {
    const auto& [one, other] = small[i];
    if (one.type == other.type && one.size == other.size &&
        cv::norm(one.values, other.values) == 0) {
      return false;  // Copies of one picture are no pair of an input and its target.
    }
    same_sizes = same_sizes && one.size == other.size;
    sizes_vary = sizes_vary || one.size.area() != small[0][0].size.area();
    other_types = other_types && one.type != other.type;
    paired += one.values.dot(other.values);
    unpaired += one.values.dot(small[(i + 1) % small.size()][1].values);
  }
  const auto count = static_cast<double>(small.size());
  return small.size() > 1 && ((same_sizes && (sizes_vary || other_types)) ||
                              (paired > kAlike * count && paired - unpaired > kLead * count));
} catch (const Error& error) {
  check_storage(error);
  return false;
}

Appearance appearance_of(const Path& file) try {
  const auto shared = open_source_file(file);
  const ByteReader& opened = *shared;
  if (opened.size() > kMaxExaminedBytes) {
    return Appearance::unknown;
  }
  const std::string signature = read_signature(opened);
  if (looks_like_tiff(bytes_of(signature))) {
    PixelOptions options;
    options.max_pixels = kMaxExaminedPixels;
    const PreparedImage image = prepare_image(shared, options, [](std::size_t /*bytes*/) {});
    return image.is_scene() ? Appearance::unknown : judge_exact(image.pixels);
  }
  const bool jpeg = signature.starts_with("\xFF\xD8");
  const bool compressed = jpeg || signature.starts_with("\x89PNG");
  const auto check = [&](const ImageHeader& header) {
    const std::int64_t pixels = std::int64_t{header.size.width} * header.size.height;
    if (pixels > kMaxExaminedPixels) {
      fail("it is too large to examine");
    }
    // Metadata, such as a colour profile, can outweigh a small mask.
    constexpr std::int64_t kMetadataBytes = 32768;
    if (compressed && std::cmp_greater(opened.size(), kMetadataBytes + (pixels / (jpeg ? 8 : 4)))) {
      throw TooDetailed();
    }
    return 1;
  };
  const cv::Mat pixels = decode_image(bytes_of(read_image_file(opened)), check).pixels;
  return jpeg ? judge_jpeg(pixels) : judge_exact(pixels);
} catch (const TooDetailed&) {
  return Appearance::photo;
} catch (const Error& error) {
  check_storage(error);
  return Appearance::unknown;  // The build reports the file if it comes to read it.
}

Appearance appearance_of(std::span<const Path> files) {
  int masks = 0;
  int photos = 0;
  const std::size_t looks = std::min(files.size(), kMaxLooks);
  for (std::size_t look = 0; look < looks && std::abs(masks - photos) < kDecisiveLead; ++look) {
    const Appearance appearance = appearance_of(files[look * files.size() / looks]);
    masks += appearance == Appearance::mask ? 1 : 0;
    photos += appearance == Appearance::photo ? 1 : 0;
  }
  if (masks + photos == 0) {
    return Appearance::unknown;
  }
  return masks > photos ? Appearance::mask : Appearance::photo;
}

}  // namespace dlcache
