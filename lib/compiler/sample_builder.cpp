#include "compiler/sample_builder.hpp"

#include <algorithm>

#include "compiler/mask_values.hpp"
#include "decode/dense.hpp"
#include "decode/mask.hpp"
#include "decode/target_image.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// This covers a colour-coded mask, its values, and their resized copy.
constexpr std::size_t kBytesPerMaskPixel = 8;
constexpr int kRawSceneTile = 256;

/// `pixels` may be a sample of a scene's rows.
EncodedValue encode_rows(const Field& field, const cv::Mat& pixels, const PreparedImage& prepared) {
  const std::array<std::int64_t, 3> shape = {pixels.rows, prepared.size.width, prepared.channels};
  return {field, Extents(shape),
          std::as_bytes(std::span(pixels.data, pixels.total() * pixels.elemSize()))};
}

std::size_t whole_bytes(const ImageFacts& facts) {
  const PreparedImage& prepared = facts.prepared;
  return byte_size(facts.dtype, std::array<std::int64_t, 3>{
                                    prepared.size.height, prepared.size.width, prepared.channels});
}

}  // namespace

Field paired_field(Field declared, const ImageFacts& facts) {
  declared.dtype = facts.dtype;
  declared.shape[2] = facts.prepared.channels;
  return declared;
}

std::string blame_paired(const Field& field, const std::string& file) {
  return fmt::format("its {} {}: ", field.name, quote(file));
}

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

void SampleBuilder::decode_paired(std::shared_ptr<const ByteReader> file) {
  const std::size_t number = paired_.size();
  file = file ? std::move(file) : image_->item.paired(number).open();
  const auto reserve = [&](std::size_t bytes) {
    image_->decode_seconds += lap();
    reserve_(bytes);
    lap();
  };
  PreparedImage prepared = image_->prepared;
  if (source_fields_->paired[number].kind == Kind::image) {
    prepared = prepare_target(file, image_->prepared, options_->pixels, reserve);
  } else {
    prepared.pixels = open_dense(file, image_->prepared, reserve)(prepared.rows);
    prepared.channels = prepared.pixels.channels();
    prepared.nodata.reset();
  }
  const DType dtype = dtype_of_depth(prepared.pixels.depth());
  paired_.push_back({std::move(prepared.pixels), std::nullopt});
  image_->paired.push_back({{std::move(prepared), dtype}, {}});
}

void SampleBuilder::take_paired(EncodedValue stored, const ImageFacts& facts) {
  paired_.push_back({{}, std::move(stored)});
  image_->paired.push_back({facts, {}});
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

  image.raw_bytes = whole_bytes(facts());
  image.fields = {fields::image("image", dtype_, prepared.channels)};
  for (std::size_t i = 0; i < paired_.size(); ++i) {
    image.fields.push_back(paired_field(source_fields_->paired[i], image.paired[i].facts));
    image.raw_bytes += whole_bytes(image.paired[i].facts);
  }
  for (const LabelValue& value : labels_) {
    image.fields.push_back(value.field);
  }
  for (Field& field : image.fields) {
    field.tile = is_raster(field) ? options_->tile : std::nullopt;
  }
  for (const Codec codec : codecs) {
    const bool suits = std::ranges::all_of(image.fields, [&](const Field& field) {
      return field.kind != Kind::image || serves(codec, field);
    });
    image.encoded.push_back(suits ? encode(codec) : std::vector<EncodedValue>());
    image.encode_seconds.push_back(lap());
  }
  for (std::size_t i = 0; i <= paired_.size(); ++i) {
    if (std::ranges::all_of(image.encoded, [&](const auto& values) {
          return values.empty() || values[i].copies();
        })) {
      (i == 0 ? pixels_ : paired_[i - 1].pixels).release();
    }
  }
}

std::vector<EncodedValue> SampleBuilder::encode(Codec codec) {
  const PreparedImage& prepared = image_->prepared;
  std::vector<Field> fields = stored_fields(image_->fields, codec, options_->quality);
  if (prepared.wants_tiles) {
    fields = with_scene_tiles(std::move(fields));
  }
  std::vector<EncodedValue> values;
  values.push_back(stored_image_ ? std::move(*stored_image_)
                                 : encode_rows(fields[0], pixels_, prepared));
  for (std::size_t i = 0; i < paired_.size(); ++i) {
    auto& [pixels, stored] = paired_[i];
    values.push_back(stored ? std::move(*stored)
                            : encode_rows(fields[i + 1], pixels, image_->paired[i].facts.prepared));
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
  for (const PairedValue& value : paired_) {
    bytes += value.pixels.total() * value.pixels.elemSize();
  }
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
