#include "decode/tiff_image.hpp"

#include <numeric>

#include "decode/alpha.hpp"
#include "decode/convert.hpp"
#include "decode/nodata.hpp"

namespace dlcache {
namespace {

using Planes = std::vector<cv::Mat>;

void look_up(Planes& planes, const std::vector<cv::Vec3b>& palette) {
  cv::Mat indices;
  planes[0].convertTo(indices, CV_16U);
  cv::Mat colours(indices.size(), CV_8UC3);
  // The holes of a sparse file may have a nodata value that its bits cannot.
  std::ranges::transform(
      std::span(indices.ptr<std::uint16_t>(), indices.total()), colours.ptr<cv::Vec3b>(),
      [&](std::size_t index) { return palette[std::min(index, palette.size() - 1)]; });
  Planes rgb;
  cv::split(colours, rgb);
  planes.erase(planes.begin());
  planes.insert(planes.begin(), rgb.begin(), rgb.end());
}

/// The rounding is Pillow's.
void mix_inks(Planes& planes, double full) {
  const cv::Mat white = full - planes[3];
  planes.erase(planes.begin() + 3);
  for (cv::Mat& plane : std::span(planes).first(3)) {
    cv::multiply(plane, white, plane, 1 / full);
    plane = white - plane;
  }
}

/// Rounds down, as Pillow does.
template <typename T>
void divide_by_alpha(Planes& planes) {
  constexpr std::uint32_t kFull = std::numeric_limits<T>::max();
  const T* alpha = planes.back().ptr<T>();
  for (cv::Mat& plane : std::span(planes).first(planes.size() - 1)) {
    T* values = plane.ptr<T>();
    for (std::size_t i = 0, count = plane.total(); i < count; ++i) {
      values[i] = static_cast<T>(alpha[i] == 0 ? 0 : std::min(values[i] * kFull / alpha[i], kFull));
    }
  }
}

/// Whether its last band is its only alpha, and can be blended with the others.
bool ends_in_alpha(const TiffHeader& file) {
  return file.depth <= CV_16U && std::ssize(file.data_bands) == file.bands - 1 &&
         file.data_bands.back() != file.bands - 1 &&
         (file.photometric != Photometric::palette || file.bits == 8);
}

}  // namespace

TiffImage::TiffImage(std::shared_ptr<const ByteReader> file, const PixelOptions& options)
    : samples_(std::move(file)) {
  const std::vector<int> bands = choose_bands(options);
  bands_ = static_cast<int>(bands.size());
  samples_.select(bands);
  choose_depth(options);
}

std::vector<int> TiffImage::choose_bands(const PixelOptions& options) {
  const TiffHeader& file = header();
  if (!options.bands.empty()) {
    channels_ = static_cast<int>(options.bands.size());
    return band_indices(options.bands, file.bands);
  }
  std::vector<int> bands = file.data_bands;
  if (options.channels == Channels::all) {
    bands.resize(static_cast<std::size_t>(file.bands));
    std::iota(bands.begin(), bands.end(), 0);
  } else if (options.channels && file.photometric == Photometric::rgb) {
    bands.resize(3);
  }
  const bool expands =
      file.photometric == Photometric::palette || file.photometric == Photometric::inks;
  const int change = file.photometric == Photometric::palette ? 2 : -1;
  const int more = expands ? change : 0;
  const int colours = static_cast<int>(file.data_bands.size()) + more;
  channels_ = static_cast<int>(bands.size()) + more;
  // Anything else is a raster, whose numbers are measurements and stay as they are.
  const bool is_photo = !file.georeferenced && !file.nodata && file.depth <= CV_16U &&
                        (colours == 1 || colours == 3) && file.bands <= 5;
  photometric_ = expands || (is_photo && file.photometric == Photometric::inverted)
                     ? file.photometric
                     : Photometric::plain;
  stretches_ = is_photo && file.bits < 8 && !expands;
  const bool drops_alpha =
      options.channels != Channels::all && (colours == 1 || colours == 3) && ends_in_alpha(file);
  loses_alpha_ = is_photo && drops_alpha;
  background_ = drops_alpha ? options.background : std::nullopt;
  divides_ =
      (is_photo || background_) && file.premultiplied && file.photometric != Photometric::palette;
  if (background_ || (divides_ && options.channels != Channels::all)) {
    bands.push_back(file.bands - 1);
  }
  if (photometric_ == Photometric::palette && bands.size() > (file.bits == 8 ? 2U : 1U)) {
    fail(
        "it has other bands in addition to its palette indices. Select the bands to keep with "
        "--bands");
  }
  choose_channels(options.channels, is_photo);
  return bands;
}

void TiffImage::choose_channels(std::optional<Channels> wanted, bool is_photo) {
  to_gray_ = wanted == Channels::gray && channels_ > 1;
  to_rgb_ = channels_ == 1 && (wanted ? wanted == Channels::rgb : is_photo);
  if ((to_gray_ && (channels_ != 3 || header().depth > CV_16U)) ||
      (wanted == Channels::rgb && channels_ != 1 && channels_ != 3)) {
    fail("its {} cannot be converted to a {} image. Select the bands to keep with --bands",
         counted(header().bands, "band"), to_gray_ ? "greyscale" : "colour");
  }
  if (to_gray_ || to_rgb_) {
    channels_ = to_gray_ ? 1 : 3;
  }
}

void TiffImage::choose_depth(const PixelOptions& options) {
  const int own = photometric_ == Photometric::palette ? CV_8U : header().depth;
  dtype_ = options.dtype;
  const Remedy as_floats = {"To store every image as float32", {{"dtype", "float32"}}};
  if (dtype_ != DType::float32 && (own == CV_32S || own == CV_64F)) {
    fail_with({as_floats},
              "it has {}-bit values, which an image field cannot store. Convert them with --dtype "
              "float32",
              header().bits);
  }
  if (dtype_ && dtype_ != DType::float32 && own > CV_16U) {
    fail_with({as_floats},
              "it is {}, which has no fixed range to scale to --dtype {}. Omit --dtype, or pass "
              "--dtype float32",
              name_of(dtype_of_depth(own)), name_of(*dtype_));
  }
  const cv::Mat converted = to_depth({1, 1, own, cv::Scalar(header().nodata.value_or(0))}, dtype_);
  depth_ = converted.depth();
  if (options.nodata) {
    nodata_ = checked_nodata(*options.nodata, depth_);
  } else if (header().nodata && photometric_ == Photometric::plain) {
    nodata_ = cv::Mat_<double>(converted)(0);
  }
}

int TiffImage::full_level() const {
  const bool scaled = stretches_ || photometric_ == Photometric::palette;
  return scaled ? 255 : (1 << header().bits) - 1;
}

cv::Mat TiffImage::to_colours(const cv::Mat& samples) const {
  const bool deep = samples.depth() == CV_16U;
  const double full = deep ? (1 << header().bits) - 1 : 255;
  Planes planes;
  cv::split(samples, planes);
  if (stretches_) {
    for (cv::Mat& plane : planes) {
      plane *= full / ((1 << header().bits) - 1);
    }
  }
  if (divides_) {
    (deep ? divide_by_alpha<std::uint16_t> : divide_by_alpha<std::uint8_t>)(planes);
  }
  if (photometric_ == Photometric::palette) {
    look_up(planes, header().palette);
  } else if (photometric_ == Photometric::inks) {
    mix_inks(planes, full);
  } else if (photometric_ == Photometric::inverted) {
    for (cv::Mat& plane : std::span(planes).first(header().data_bands.size())) {
      plane = full - plane;
    }
  }
  if (!background_) {
    // An alpha that was read only to divide by goes now.
    const int kept = to_rgb_ ? 1 : channels_;
    planes.resize(static_cast<std::size_t>(to_gray_ ? 3 : kept));
  }
  cv::Mat colours;
  cv::merge(planes, colours);
  return background_ ? composite(colours, *background_, full_level()) : colours;
}

cv::Mat TiffImage::read(Slice rows) {
  cv::Mat pixels = samples_.read(rows);
  const std::optional<double> own = header().nodata;
  cv::Mat missing;
  if (own && nodata_ &&
      (nodata_to_json(own) != nodata_to_json(nodata_) || to_gray_ ||
       photometric_ != Photometric::plain)) {
    missing = find_nodata(pixels, *own);
  }
  if (stretches_ || divides_ || background_ || photometric_ != Photometric::plain) {
    pixels = to_colours(pixels.reshape(bands_)).reshape(1);
  }
  if (to_gray_) {
    pixels = drop_channels(pixels.reshape(3), Channels::gray);
  }
  pixels = to_depth(pixels, dtype_);
  if (to_rgb_) {
    cv::merge(Planes(3, pixels), pixels);
    pixels = pixels.reshape(1);
  }
  if (nodata_ && !missing.empty()) {
    if (bands_ != channels_) {
      // A pixel that is made from a missing sample is missing.
      cv::reduce(missing.reshape(1, pixels.rows * header().size.width), missing, 1, cv::REDUCE_MAX);
      missing = cv::repeat(missing, 1, channels_).reshape(1, pixels.rows);
    }
    pixels.setTo(*nodata_, missing);
  }
  return pixels;
}

}  // namespace dlcache
