#include "compiler/record_values.hpp"

#include <cmath>

#include "decode/convert.hpp"
#include "decode/dense.hpp"
#include "decode/mask.hpp"
#include "sources/skipping.hpp"

namespace dlcache {
namespace {

using Form = RecordValue::Form;

cv::Size size_of_value(const RecordValue& value) {
  return {static_cast<int>(value.shape[1]), static_cast<int>(value.shape[0])};
}

/// Returns the size of a mask or a dense value, which must be that of its image if there is one.
cv::Size size_beside(const RecordValue& value, const PreparedImage* image) {
  const cv::Size size = size_of_value(value);
  if (image != nullptr && size != image->original_size) {
    fail("it is {}x{}, but its image is {}x{}", size.width, size.height, image->original_size.width,
         image->original_size.height);
  }
  return size;
}

cv::Mat as_matrix(RecordValue& value, std::int64_t channels) {
  return {size_of_value(value), CV_MAKETYPE(depth_of(value.dtype), static_cast<int>(channels)),
          value.bytes.data()};
}

/// A field that was declared takes the place of the options that would choose its form.
PixelOptions options_for(const RecordField& declared, PixelOptions options) {
  const Field& field = declared.field;
  if (!declared.is_open && !options.channels && options.bands.empty()) {
    const Channels other = field.shape[2] == 1 ? Channels::gray : Channels::all;
    options.channels = field.shape[2] == 3 ? Channels::rgb : other;
  }
  return options;
}

std::span<float> floats_in(RecordValue& value) {
  return {reinterpret_cast<float*>(value.bytes.data()), value.bytes.size() / sizeof(float)};
}

/// Makes corners in pixels of a box in `format`, and returns whether it had to clip them.
bool convert_box(std::span<float> box, BoxFormat format, cv::Size2f image) {
  const auto refuse = [format, given = fmt::format("({}, {}, {}, {})", box[0], box[1], box[2],
                                                   box[3])](std::string_view problem) {
    fail("the box {} {}. Check that its format is really {}", given, problem, name_of(format));
  };
  const bool is_relative = format >= BoxFormat::relative_xyxy;
  const auto form = static_cast<BoxFormat>(static_cast<int>(format) % 3);
  if (!is_relative && std::ranges::all_of(box, [](float x) { return x >= 0 && x <= 1; }) &&
      std::ranges::any_of(box, [](float x) { return x != std::floor(x); })) {
    refuse("seems to be in fractions of the image, not in pixels");
  }
  bool is_clipped = false;
  for (const std::size_t axis : {0U, 1U}) {
    const float side = axis == 0 ? image.width : image.height;
    const float unit = is_relative ? side : 1;
    const float low = unit * (box[axis] - (form == BoxFormat::cxcywh ? box[axis + 2] / 2 : 0));
    const float high = (unit * box[axis + 2]) + (form == BoxFormat::xyxy ? 0 : low);
    if (!(low <= high)) {
      refuse("has a negative size or a NaN");
    }
    const float slack = std::max(side / 100, 1.0F);
    if (high < -slack || low > side + slack || low < -side || high > 2 * side) {
      refuse(fmt::format("lies outside the {}x{} image", image.width, image.height));
    }
    constexpr float kRounded = 0.05F;
    is_clipped |= low < -kRounded || high > side + kRounded;
    box[axis] = std::clamp(low, 0.0F, side);
    box[axis + 2] = std::clamp(high, 0.0F, side);
  }
  return is_clipped;
}

}  // namespace

ImageFacts prepare_record_image(const RecordField& declared, RecordValue& value,
                                const PixelOptions& options,
                                const SampleBuilder::Reserve& reserve) {
  PreparedImage image;
  if (value.form == Form::file) {
    image = prepare_image(value.file, options_for(declared, options), reserve);
    if (image.is_scene()) {
      fail(
          "the image is too large to load whole. Compile it from its folder instead, or pass it as "
          "a RowSource");
    }
    return {image, dtype_of_depth(image.pixels.depth())};
  }
  const std::int64_t channels = value.shape[2];
  const cv::Size size = size_of_value(value);
  if (value.form == Form::picture) {
    image = prepare_picture(as_matrix(value, channels), options_for(declared, options), reserve);
  } else if (!changes_bands(options)) {
    image = {{}, size, static_cast<int>(channels), {0, size.height}, size, 1, std::nullopt};
    return {image, value.dtype};
  } else if (value.form == Form::rows || channels > CV_CN_MAX) {
    fail(
        "an image that is a RowSource, or that has more than {} bands, cannot be resized or "
        "converted",
        CV_CN_MAX);
  } else {
    image = prepare_bands(as_matrix(value, channels), options, reserve);
  }
  return {image, dtype_of_depth(image.pixels.depth())};
}

cv::Mat prepare_record_mask(const Field& field, RecordValue& value, const PreparedImage* image,
                            const SourceFields& source_fields) {
  if (value.form == Form::file) {
    if (image == nullptr) {
      fail("a mask that is passed as a file needs an image in the same sample");
    }
    MaskCoding coding = source_fields.mask_coding();
    coding.dtype = field.dtype;
    return open_mask(value.file, *image, coding)(image->rows);
  }
  const cv::Size size = size_beside(value, image);
  if (value.form == Form::rows) {
    return {};
  }
  cv::Mat values = as_matrix(value, 1);
  if (source_fields.mask_threshold > 0) {
    cv::Mat((values >= source_fields.mask_threshold) / UINT8_MAX).convertTo(values, values.type());
  }
  return image != nullptr && size != image->size ? resize_nearest(values, image->size) : values;
}

cv::Mat prepare_record_dense(const Field& field, RecordValue& value, const PreparedImage* image,
                             const SampleBuilder::Reserve& reserve) {
  if (value.form == Form::file) {
    if (image == nullptr) {
      fail("a dense value that is passed as a file needs an image in the same sample");
    }
    return cast_exactly(open_dense(value.file, *image, reserve)(image->rows), field.dtype);
  }
  const cv::Size size = size_beside(value, image);
  if (image == nullptr || size == image->size) {
    return {};
  }
  if (value.form == Form::rows || field.shape[2] > CV_CN_MAX) {
    fail("a dense value that is a RowSource, or that has more than {} channels, cannot be resized",
         CV_CN_MAX);
  }
  return resize_nearest(as_matrix(value, field.shape[2]), image->size);
}

void fit_record_coordinates(const RecordField& declared, RecordValue& value,
                            const PreparedImage* image, std::map<Change, std::int64_t>& changes) {
  const Kind kind = declared.field.kind;
  if (image == nullptr) {
    if (declared.box_format) {
      fail("boxes need an image in the same sample");
    }
    return;
  }
  if (declared.may_be_coordinates && image->size != image->original_size) {
    throw SourceFailure(
        fmt::format("the field {} seems to contain coordinates, which would be wrong after the "
                    "images are resized. Build without a size option, or pass a `schema` to "
                    "dlcache.build that declares the field's type",
                    quote(declared.field.name)));
  }
  if (kind != Kind::boxes && kind != Kind::keypoints && kind != Kind::polygons) {
    return;
  }
  const std::size_t step = kind == Kind::keypoints ? 3 : 4;
  const std::span<float> numbers = floats_in(value);
  for (std::size_t at = 0; at < numbers.size(); at += step) {
    const std::span<float> row = numbers.subspan(at, step);
    if (declared.box_format && convert_box(row, *declared.box_format, image->original_size)) {
      ++changes[Change::boxes_clipped];
    }
    for (std::size_t i = 0; i < (kind == Kind::boxes ? 4U : 2U); i += 2) {
      row[i] = static_cast<float>(double{row[i]} * image->size.width / image->original_size.width);
      row[i + 1] =
          static_cast<float>(double{row[i + 1]} * image->size.height / image->original_size.height);
    }
  }
}

}  // namespace dlcache
