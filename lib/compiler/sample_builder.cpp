#include "compiler/sample_builder.hpp"

#include <algorithm>

#include "compiler/mask_values.hpp"
#include "decode/mask.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// This covers a colour-coded mask, its values, and their resized copy.
constexpr std::size_t kBytesPerMaskPixel = 8;
constexpr int kRawSceneTile = 256;

}  // namespace

std::vector<Field> stored_fields(std::vector<Field> fields, Codec codec, int quality) {
  const bool has_image = std::ranges::count(fields, Kind::image, &Field::kind) > 0;
  for (Field& field : fields) {
    const bool is_bulky = field.kind == Kind::array && field.shape.size() > (has_image ? 2 : 0);
    if (!is_raster(field) && !is_bulky && !field.codec) {
      field.codec = Codec::raw;
    }
  }
  return with_codecs(std::move(fields), codec,
                     is_lossy(codec) ? std::optional(quality) : std::nullopt);
}

std::vector<Field> with_scene_tiles(std::vector<Field> fields) {
  for (Field& field : fields) {
    if (is_raster(field) && !field.tile && field.codec == Codec::raw) {
      field.tile = kRawSceneTile;
    }
  }
  return fields;
}

double SampleBuilder::lap() {
  const Clock::time_point now = Clock::now();
  return seconds(now - std::exchange(lap_start_, now));
}

void SampleBuilder::decode_image(std::shared_ptr<const ByteReader> file) {
  file = file ? std::move(file) : image_->item.image().open();
  image_->prepared = prepare_image(file, options_->pixels, [&](std::size_t bytes) {
    image_->decode_seconds += lap();
    reserve_(bytes * (source_fields_->has_mask() ? 2U : 1U));
    lap();  // Waiting for memory is not decoding.
  });
  pixels_ = std::move(image_->prepared.pixels);
  dtype_ = dtype_of_depth(pixels_.depth());
}

void SampleBuilder::take_image(EncodedValue stored, const ImageFacts& facts) {
  stored_image_ = std::move(stored);
  image_->prepared = facts.prepared;
  dtype_ = facts.dtype;
}

void SampleBuilder::decode_mask(std::shared_ptr<const ByteReader> file) {
  file = file ? std::move(file) : image_->item.mask().open();
  const PreparedImage& prepared = image_->prepared;
  if (stored_image_) {
    const cv::Size size = prepared.original_size;
    const std::int64_t rows = prepared.is_scene() ? prepared.rows.size() : size.height;
    reserve_(static_cast<std::size_t>(rows * size.width) * kBytesPerMaskPixel);
  }
  mask_ = open_mask(file, prepared, source_fields_->mask_coding())(prepared.rows);
  MaskValues seen;
  seen.add(mask_);
  image_->mask_values = seen.list();
}

void SampleBuilder::finish(const Annotations& labels, std::span<const Codec> codecs) {
  CompiledImage& image = *image_;
  const PreparedImage& prepared = image.prepared;
  labels_ = label_values(*source_fields_, image.item, labels, mask_, prepared.original_size);
  mask_.release();
  for (const Instance& instance : labels.instances) {
    image.categories.push_back(instance.category);
  }
  image.changes = labels.changes;
  image.decode_seconds += lap();

  const std::array<std::int64_t, 3> whole = {prepared.size.height, prepared.size.width,
                                             prepared.channels};
  image.raw_bytes = byte_size(dtype_, whole);
  image.fields = {fields::image("image", dtype_, prepared.channels)};
  for (const LabelValue& value : labels_) {
    image.fields.push_back(value.field);
  }
  for (Field& field : image.fields) {
    field.tile = is_raster(field) ? options_->tile : std::nullopt;
  }
  for (const Codec codec : codecs) {
    image.encoded.push_back(serves(codec, image.fields[0]) ? encode(codec)
                                                           : std::vector<EncodedValue>());
    image.encode_seconds.push_back(lap());
  }
  if (std::ranges::all_of(
          image.encoded, [](const auto& values) { return values.empty() || values[0].copies(); })) {
    pixels_.release();
  }
}

std::vector<EncodedValue> SampleBuilder::encode(Codec codec) {
  const PreparedImage& prepared = image_->prepared;
  std::vector<Field> fields = stored_fields(image_->fields, codec, options_->quality);
  if (prepared.wants_tiles) {
    fields = with_scene_tiles(std::move(fields));
  }
  std::vector<EncodedValue> values;
  if (stored_image_) {
    values.push_back(std::move(*stored_image_));
  } else {
    const std::array<std::int64_t, 3> shape = {pixels_.rows, prepared.size.width,
                                               prepared.channels};
    values.emplace_back(
        fields[0], Extents(shape),
        std::as_bytes(std::span(pixels_.data, pixels_.total() * pixels_.elemSize())));
  }
  for (const LabelValue& value : labels_) {
    if (stored_mask_ && value.field.kind == Kind::mask) {
      values.push_back(std::move(*stored_mask_));
    } else {
      values.emplace_back(fields[values.size()], value.shape, value.bytes);
    }
  }
  return values;
}

std::size_t SampleBuilder::held_bytes() const {
  std::size_t bytes = pixels_.total() * pixels_.elemSize();
  for (const LabelValue& value : labels_) {
    bytes += value.bytes.size();
  }
  for (const std::vector<EncodedValue>& values : image_->encoded) {
    for (const EncodedValue& value : values) {
      bytes += value.copies() ? value.bytes().size() : 0;
    }
  }
  return bytes;
}

}  // namespace dlcache
