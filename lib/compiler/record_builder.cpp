#include "compiler/record_builder.hpp"

#include <cstring>

#include "base/byte_views.hpp"
#include "compiler/record_pairs.hpp"
#include "compiler/record_values.hpp"
#include "decode/nodata.hpp"
#include "sources/skipping.hpp"
#include "store/sample_check.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

bool is_in_rows(const RecordValue& value) { return value.form == RecordValue::Form::rows; }

bool suits_codec(const Field& field, Codec codec) {
  return field.kind != Kind::image || field.codec || serves(codec, field);
}

/// Checks what can be checked before a picture is decoded or a coordinate is converted.
void check_record_value(const RecordField& declared, const RecordValue& value) {
  if (value.form == RecordValue::Form::file) {
    return;
  }
  Field wanted = declared.field;
  if (wanted.kind == Kind::image &&
      (declared.is_open || value.form == RecordValue::Form::picture)) {
    wanted.dtype = value.dtype;
    wanted.shape[2] = kRagged;
    check_field(fields::image(wanted.name, value.dtype));
  }
  check_layout(wanted, {value.dtype, value.shape, {}});
}

}  // namespace

RecordBuilder::RecordBuilder(CompiledImage& image, const BuildOptions& options,
                             const SourceFields& source_fields, SampleBuilder::Reserve reserve)
    : image_(&image),
      options_(&options),
      source_fields_(&source_fields),
      reserve_(std::move(reserve)),
      stop_point_([this] { reserve_(0); }),
      slots_(source_fields.records.size()) {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Field& field = slots_[i].field = source_fields.records[i].field;
    field.tile = is_raster(field) && options.tile ? options.tile : field.tile;
  }
}

void RecordBuilder::compile(const Reuse* reuse, std::span<const Codec> codecs,
                            const Heartbeat& while_streaming) try {
  CompiledImage& image = *image_;
  const RecordReader& reader = *image.item.records;
  const std::int64_t index = image.item.record;
  const Clock::time_point start = Clock::now();
  bool is_derived = false;
  bool is_whole = false;
  if (reuse != nullptr) {
    recipe_ = reuse->record_recipe();
    image.origin.stamp = reader.stamp(index);
    identify(reuse->content_of(image.origin.stamp));
    is_whole = take_stored(*reuse, true);
    if (!is_whole) {
      identify(reader.hash_inputs(index, stop_point_));
      is_derived = image.origin.content != Fingerprint();
      image.is_derived = is_derived;
      is_whole = take_stored(*reuse, true);
    }
  }
  if (!read(is_whole)) {
    image.is_past_end = true;
    return;
  }
  if (is_derived && reader.stamp(index).value != image.origin.stamp.value) {
    fail("the file changed while it was being compiled");
  }
  if (reuse != nullptr && !is_whole && !is_derived) {
    identify(hash_pictures());
    take_stored(*reuse, false);
  }
  for (const bool images : {true, false}) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (!slots_[i].is_done && images == (slots_[i].field.kind == Kind::image)) {
        prepare(i);
      }
    }
  }
  finish();
  image.decode_seconds = seconds(Clock::now() - start);
  for (const Codec codec : codecs) {
    const Clock::time_point before = Clock::now();
    image.encoded.push_back(encode(codec, while_streaming));
    image.encode_seconds.push_back(seconds(Clock::now() - before));
  }
} catch (const std::invalid_argument& error) {
  throw Error(error.what());  // The values are the source's, so this is no wrong usage.
}

void RecordBuilder::identify(Fingerprint content) {
  const auto product = [&](int file) {
    return content == Fingerprint() ? content : fingerprint(recipe_, content, file);
  };
  image_->origin.content = content;
  image_->origin.product = product(0);
  image_->mask_origin = image_->origin;
  image_->mask_origin.product = product(1);
}

/// Takes the images and masks, and if `whole` all other values that are not light, or else nothing.
bool RecordBuilder::take_stored(const Reuse& reuse, bool whole) {
  if (image_->origin.content == Fingerprint()) {
    return false;
  }
  std::vector<Slot> taken(slots_.size());
  for (const bool pixels : {true, false}) {
    const bool is_needed = std::ranges::any_of(slots_, [&](const Slot& slot) {
      return pixels == (slot.field.kind == Kind::image) && (whole || is_raster(slot.field));
    });
    const auto works = [&](const KnownValue& known) {
      // Records with the same pictures may differ in their other values.
      return (pixels || !whole || known.has_same_stamp || image_->is_derived) &&
             take_from(reuse, known, pixels, whole, taken);
    };
    if (is_needed &&
        std::ranges::none_of(reuse.find(pixels ? image_->origin : image_->mask_origin), works)) {
      return false;
    }
  }
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (taken[i].is_done) {
      slots_[i] = std::move(taken[i]);
    }
  }
  return image_->origin.reused = image_->mask_origin.reused = true;
}

/// The facts have a byte for each field, which says whether it was streamed, and then each image's.
bool RecordBuilder::take_from(const Reuse& reuse, const KnownValue& known, bool pixels, bool whole,
                              std::vector<Slot>& slots) const {
  Bytes facts = known.facts.subspan(slots.size());
  std::vector<Field> fields;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Field& field = slots[i].field = slots_[i].field;
    if (field.kind == Kind::image) {
      const ImageFacts& own = slots[i].facts.emplace(unpack_facts(facts));
      facts = facts.subspan(pack_facts(own).size());
      field.dtype = own.dtype;
      field.shape[2] = own.prepared.channels;
    }
    fields.push_back(field);
  }
  fields = stored_fields(std::move(fields), options_->codec, options_->quality);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Field& field = fields[i];
    if (pixels != (field.kind == Kind::image) || source_fields_->records[i].is_light ||
        !(whole || is_raster(field))) {
      continue;
    }
    const bool was_streamed = known.facts[i] != std::byte{0};
    auto value = reuse.fetch_field(known, fields, i, was_streamed);
    if (!value) {
      return false;
    }
    slots[i].value = {was_streamed ? RecordValue::Form::rows : RecordValue::Form::array,
                      field.dtype, value->shape, std::move(value->elements), nullptr};
    slots[i].stored = std::move(value->chunks);
    slots[i].is_done = true;
  }
  return true;
}

/// Returns false past the end of the source.
bool RecordBuilder::read(bool only_light) {
  if (only_light && std::ranges::all_of(slots_, &Slot::is_done)) {
    return true;
  }
  std::optional<RecordValues> record =
      image_->item.records->read(image_->item.record, only_light, stop_point_);
  if (!record) {
    return false;
  }
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (!slots_[i].is_done) {
      RecordValue& value = slots_[i].value = std::move(record->at(i));
      check_record_value(source_fields_->records[i], value);
      // Encoding may copy them.
      bytes += 2 * value.bytes.size();
      // The record's stamp says nothing of a file that it only names.
      if (value.file && value.file->as_file() != nullptr && !image_->is_derived) {
        image_->origin.stamp = {};
        value.file = in_memory_if_small(value.file);
      }
    }
  }
  reserve_(bytes);
  return true;
}

Fingerprint RecordBuilder::hash_pictures() const {
  Fingerprinter all;
  for (const Slot& slot : slots_) {
    const RecordValue& value = slot.value;
    if (is_in_rows(value)) {
      return {};
    }
    if (is_raster(slot.field)) {
      all.add(value.form, value.dtype, value.shape,
              value.file ? fingerprint_file(*value.file, stop_point_)
                         : fingerprint_bytes(bytes_of(value.bytes)));
    }
  }
  return all.value();
}

const PreparedImage* RecordBuilder::first_image() const {
  for (const Slot& slot : slots_) {
    if (slot.facts) {
      return &slot.facts->prepared;
    }
  }
  return nullptr;
}

void RecordBuilder::prepare(std::size_t number) try {
  const RecordField& declared = source_fields_->records[number];
  Slot& slot = slots_[number];
  RecordValue& value = slot.value;
  if (slot.field.kind == Kind::image) {
    ImageFacts& facts =
        slot.facts.emplace(prepare_record_image(declared, value, options_->pixels, reserve_));
    slot.pixels = std::move(facts.prepared.pixels);
    const cv::Size size = facts.prepared.size;
    value.dtype = facts.dtype;
    value.shape = Extents(Shape{size.height, size.width, facts.prepared.channels});
    if (declared.is_open) {
      slot.field.dtype = facts.dtype;
      slot.field.shape[2] = facts.prepared.channels;
    }
  } else if (slot.field.kind == Kind::mask) {
    slot.pixels = prepare_record_mask(slot.field, value, first_image(), *source_fields_);
    if (!is_in_rows(value)) {
      value.dtype = slot.field.dtype;
      value.shape = Extents(Shape{slot.pixels.rows, slot.pixels.cols});
    }
  } else if (slot.field.kind == Kind::dense) {
    slot.pixels = prepare_record_dense(slot.field, value, first_image(), reserve_);
    if (!slot.pixels.empty()) {
      value.dtype = slot.field.dtype;
      value.shape = Extents(Shape{slot.pixels.rows, slot.pixels.cols, slot.pixels.channels()});
    }
  } else {
    fit_record_coordinates(declared, value, first_image(), image_->changes);
  }
  value.file.reset();
  if (!slot.pixels.empty() && static_cast<void*>(slot.pixels.data) != value.bytes.data()) {
    value.bytes = std::string();
    value.bytes.shrink_to_fit();
  }
} catch (const Error& error) {
  check_skippable(error);
  const Field& field = slots_[number].field;
  std::vector<Remedy> remedies = remedies_of(error);
  std::erase_if(remedies,
                [](const Remedy& remedy) { return remedy.options.contains("mask_colors"); });
  fail_with(remedies, "{}{}", field.name == "image" ? "" : "in " + quote(field.name) + ", ",
            error.what());
}

Bytes RecordBuilder::bytes_in(const Slot& slot) {
  const cv::Mat& pixels = slot.pixels;
  return pixels.empty() ? bytes_of(slot.value.bytes)
                        : std::as_bytes(std::span(pixels.data, pixels.total() * pixels.elemSize()));
}

/// Checks the values together, and fills in what the assembler needs to know of them.
void RecordBuilder::finish() {
  CompiledImage& image = *image_;
  std::string image_facts;
  std::size_t all_bytes = 0;
  std::vector<PreparedImage> images;
  for (const Slot& slot : slots_) {
    image.record_facts += is_in_rows(slot.value) ? '\1' : '\0';
    if (slot.facts) {
      image_facts += pack_facts(*slot.facts);
      images.push_back(slot.facts->prepared);
    }
    const std::size_t bytes = byte_size(slot.value.dtype, slot.value.shape);
    all_bytes += bytes;
    image.raw_bytes += slot.facts ? bytes : 0;
  }
  image.record_facts += image_facts;
  image.lost_scale = scale_lost_by_resizing(images);
  image.raw_bytes = image.raw_bytes > 0 ? image.raw_bytes : all_bytes;
  if (const PreparedImage* first = first_image()) {
    image.prepared = *first;
  }
  if (source_fields_->has_original_size) {
    const cv::Size size = image.prepared.original_size;
    const std::array<std::int64_t, 2> sides = {size.height, size.width};
    Slot& slot = slots_.emplace_back();
    slot.field = fields::array("original_size", DType::int64, {2});
    slot.value = {RecordValue::Form::array, DType::int64, Extents(Shape{2}),
                  std::string(text_of(std::as_bytes(std::span(sides)))), nullptr};
  }
  std::vector<Value> values;
  for (const Slot& slot : slots_) {
    image.fields.push_back(slot.field);
    values.push_back({slot.value.dtype, slot.value.shape, bytes_in(slot)});
  }
  check_sample(image.fields, source_fields_->record_classes, values);
  for (std::size_t i = 0; i < values.size() && source_fields_->record_classes > 0; ++i) {
    if (image.fields[i].kind == Kind::label) {
      image.categories.resize(values[i].bytes.size() / sizeof(std::int64_t));
      std::ranges::copy(values[i].bytes, reinterpret_cast<std::byte*>(image.categories.data()));
      std::erase(image.categories, -1);
      break;
    }
  }
}

std::vector<EncodedValue> RecordBuilder::encode(Codec codec, const Heartbeat& while_streaming) {
  std::vector<EncodedValue> values;
  if (!std::ranges::all_of(image_->fields,
                           [&](const Field& field) { return suits_codec(field, codec); })) {
    return values;
  }
  std::vector<Field>& fields =
      stored_fields_.emplace_back(stored_fields(image_->fields, codec, options_->quality));
  if (image_->prepared.wants_tiles || std::ranges::any_of(slots_, is_in_rows, &Slot::value)) {
    fields = with_scene_tiles(std::move(fields));
  }
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (slot.stored) {
      values.push_back(std::move(*slot.stored));
    } else if (is_in_rows(slot.value)) {
      slot.read_rows = [&item = image_->item, i, &while_streaming](Slice rows,
                                                                   std::span<std::byte> out) {
        item.records->read_rows(item.record, i, rows, out, while_streaming);
      };
      values.emplace_back(fields[i], slot.value.shape, slot.read_rows);
    } else {
      values.emplace_back(fields[i], slot.value.shape, bytes_in(slot));
    }
  }
  return values;
}

std::size_t RecordBuilder::held_bytes() const {
  std::size_t bytes = 0;
  for (const Slot& slot : slots_) {
    bytes += bytes_in(slot).size();
  }
  for (const std::vector<EncodedValue>& values : image_->encoded) {
    for (const EncodedValue& value : values) {
      bytes += value.copies() ? value.bytes().size() : 0;
    }
  }
  return bytes;
}

void check_like_first_record(const CompiledImage& record, const CompiledImage& first, Codec codec) {
  for (std::size_t i = 0; i < first.fields.size(); ++i) {
    const Field& one = first.fields[i];
    const Field& other = record.fields[i];
    if (!suits_codec(one, codec)) {
      fail_with({{"To use lossless compression", {{"codec", "packed"}, {"quality", ""}}}},
                "{} is {} {}, but --codec {} supports only {}", quote(one.name), name_of(one.dtype),
                describe_shape(one.shape), name_of(codec), type_of(codec).holds_only);
    }
    if (one != other) {
      Remedy remedy{"To convert the images", {}};
      if (one.shape != other.shape) {
        remedy.options["channels"] = "rgb";
      }
      if (one.dtype != other.dtype) {
        const bool are_levels = size_of(one.dtype) + size_of(other.dtype) == 3;
        remedy.options["dtype"] = are_levels ? "uint16" : "float32";
      }
      fail_with({remedy},
                "{} is {} {} in sample {}, but {} {} in sample {}. A field must have the same "
                "dtype and number of channels in every sample",
                quote(one.name), name_of(one.dtype), describe_shape(one.shape),
                quote(first.item.key), name_of(other.dtype), describe_shape(other.shape),
                quote(record.item.key));
    }
  }
  if (nodata_to_json(first.prepared.nodata) != nodata_to_json(record.prepared.nodata)) {
    fail_with({{"To make 0 the nodata value of every file", {{"nodata", "0"}}}},
              "the samples {} and {} have different nodata values. A cache can have only one "
              "nodata value",
              quote(first.item.key), quote(record.item.key));
  }
}

}  // namespace dlcache
