#include "compiler/pixel_remedies.hpp"

#include <algorithm>
#include <cmath>

#include "base/arrays.hpp"
#include "decode/nodata.hpp"

namespace dlcache {
namespace {

/// A remedy that is put together from parts, each with a phrase that "To" can start.
struct Steps {
  Remedy remedy;

  void add(std::string_view phrase, const std::map<std::string, std::string>& options) {
    remedy.purpose += fmt::format("{} {}", remedy.purpose.empty() ? "To" : " and", phrase);
    remedy.options.insert(options.begin(), options.end());
  }

  void store_as(DType dtype) {
    add(dtype == DType::uint8 ? "keep only the high 8 bits"
                              : fmt::format("store every image as {}", name_of(dtype)),
        {{"dtype", std::string(name_of(dtype))}});
  }

  void compress_losslessly() {
    add("use lossless compression", {{"codec", "packed"}, {"quality", ""}});
  }

  /// Makes pictures RGB. If a file is a raster that makes none, it keeps the first `bands` instead.
  /// Returns the count of channels.
  int choose_channels(const std::vector<SourceFile>& files, PixelOptions options, int bands) {
    std::map<std::string, std::string> rgb = {{"channels", "rgb"}, {"bands", ""}};
    const bool picked = !options.bands.empty();
    const std::vector<int> numbers = std::exchange(options.bands, {});
    options.channels = Channels::rgb;
    bool pictures = !picked;
    for (const SourceFile& file : files) {
      try {
        prepare_image(file.open(), options, [](std::size_t /*bytes*/) {});
      } catch (const Refusal& drawing) {
        rgb.insert(drawing.remedies().back().options.begin(),
                   drawing.remedies().back().options.end());
      } catch (const Error&) {
        pictures = false;
      }
    }
    if (pictures) {
      add("store every image as RGB", rgb);
      return 3;
    }
    std::string list;
    for (std::size_t i = 0; std::cmp_less(i, bands); ++i) {
      list += (i > 0 ? "," : "") + (picked ? std::to_string(numbers[i]) : std::to_string(i + 1));
    }
    add(fmt::format("keep only the first {}", bands == 1 ? "band" : counted(bands, "band")),
        {{"bands", list}, {"channels", ""}, {"background", ""}});
    return bands;
  }
};

/// The depths that both can be converted to, with the likelier last.
std::vector<DType> common_depths(DType first, DType other, bool jpeg) {
  if (first == other) {
    return {first};
  }
  if (std::max(depth_of(first), depth_of(other)) == CV_16U) {
    return jpeg ? std::vector{DType::uint16, DType::uint8}
                : std::vector{DType::uint8, DType::uint16};
  }
  return {DType::float32};
}

/// A value that valid pixels are unlikely to have: NaN, or else the files' furthest from zero.
double common_nodata(const PixelFormat& first, const PixelFormat& other, DType dtype) {
  if (dtype == DType::float32) {
    return NAN;
  }
  const auto converted = [&](const PixelFormat& image) {
    const double value = image.nodata.value_or(0);
    if (image.dtype == dtype) {
      return value;
    }
    return dtype == DType::uint8 ? std::floor(value / 256) : value * 257;
  };
  return std::ranges::max({converted(first), converted(other)}, {},
                          [](double value) { return std::abs(value); });
}

}  // namespace

std::vector<Remedy> remedies_for_mix(const PixelFormat& first, const PixelFormat& other,
                                     const PixelOptions& options, bool jpeg) {
  Steps shared;
  int channels = first.channels;
  if (first.channels != other.channels) {
    channels = shared.choose_channels({first.file, other.file}, options,
                                      std::min(first.channels, other.channels));
  }
  std::vector<Remedy> remedies;
  for (const DType dtype : common_depths(first.dtype, other.dtype, jpeg)) {
    Steps steps = shared;
    if (first.dtype != other.dtype) {
      steps.store_as(dtype);
    }
    // Scaling between depths moves a value that the two files share.
    if (nodata_to_json(first.nodata) != nodata_to_json(other.nodata) ||
        (!options.nodata && first.nodata.value_or(0) != 0 && first.dtype != other.dtype)) {
      const std::string value = fmt::format("{}", common_nodata(first, other, dtype));
      steps.add(fmt::format("make {} the nodata value of every file", value), {{"nodata", value}});
    }
    if (jpeg && (dtype != DType::uint8 || (channels != 1 && channels != 3))) {
      steps.compress_losslessly();
    }
    remedies.push_back(steps.remedy);
  }
  return remedies;
}

std::vector<Remedy> remedies_for_jpeg(const PixelFormat& image, const PixelOptions& options) {
  std::vector<Remedy> remedies;
  if (depth_of(image.dtype) <= CV_16U) {
    Steps convert;
    if (image.channels != 1 && image.channels != 3) {
      convert.choose_channels({image.file}, options, image.channels > 3 ? 3 : 1);
    }
    if (image.dtype == DType::uint16) {
      convert.store_as(DType::uint8);
    }
    remedies.push_back(convert.remedy);
  }
  Steps keep;
  keep.compress_losslessly();
  remedies.push_back(keep.remedy);
  return remedies;
}

}  // namespace dlcache
