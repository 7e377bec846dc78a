// Every way of reading a cache that may be wrong under sound checksums.
#pragma once

#include "dataset/dataset_impl.hpp"
#include "dlcache/loader.hpp"
#include "fuzz/fuzzer.hpp"

namespace dlcache::fuzz {

/// A larger value is passed over, since it would only be slow.
inline constexpr std::size_t kMaxBytes = 1 << 16;

/// Reads the value whole from the mapping, and a region of it from a copy, whose ends ASan knows.
/// False if it is too large.
inline bool read_value(const ShardFile& file, const Column& column, const Field& field,
                       std::int64_t row) {
  const StoredValue value = column.value(row);
  const std::size_t bytes = byte_size(field.dtype, value.shape());
  expect(bytes >> 16U <= file.bytes().size(), "a value is in proportion to its file");
  if (bytes > kMaxBytes) {
    return false;
  }
  std::vector<std::byte> all(bytes);
  value.read(whole(value.shape()), all.data());
  value.check();
  if (bytes == 0) {
    return true;
  }

  Box region = whole(value.shape());
  for (std::size_t axis = 0; axis < region.size(); ++axis) {
    region[axis].start = region[axis].stop / 3;
  }
  std::vector<std::byte> part(byte_size(field.dtype, shape_of(region)));
  std::vector<std::byte> expected(part.size());
  Reads reads;
  const StoredValue streamed = column.value(row, &reads);
  streamed.read_ahead(region);
  reads.run_all(allocate);
  streamed.read(region, part.data());
  copy_overlap(all.data(), whole(value.shape()), expected.data(), region, size_of(field.dtype));
  // What libjpeg makes of a stream that is not its own depends on where it starts.
  expect(part == expected || field.codec == Codec::jpeg, "a region is a part of the whole");

  if (const std::byte* plain = column.plain_row(row, bytes, nullptr)) {
    expect(std::ranges::equal(std::span(plain, bytes), all), "a plain row is the value");
  }
  return true;
}

/// What reading a file came to.
struct Outcome {
  bool sound = true;
  bool small = true;
};

inline Outcome read_rows(const ShardFile& file, std::span<const Field> fields, std::int64_t rows) {
  Outcome outcome;
  for (std::size_t number = 0; number <= fields.size(); ++number) {
    const Column* column = file.column(number);
    const Field& field = number < fields.size() ? fields[number] : key_field();
    for (std::int64_t row = 0; column != nullptr && row < rows; ++row) {
      outcome.sound &=
          passes<Error>([&] { outcome.small &= read_value(file, *column, field, row); });
    }
  }
  return outcome;
}

/// One batch as it is stored, and one with its pixels and labels moved. False if any is refused.
inline bool load(const Dataset& dataset) {
  namespace T = transforms;
  const std::vector<Transform> moved = {T::Mosaic{{8}},
                                        T::RandomAffine{.degrees = {30}, .size = {8}},
                                        T::RandomHorizontalFlip{},
                                        T::CutMix{},
                                        T::SanitizeBoundingBoxes{},
                                        T::RenderPolygons{}};
  // Mixing refuses other fields, and the label of an unlabelled sample.
  std::vector<std::string> mixable;
  for (const Field& field : dataset.fields()) {
    if (field.per_instance || field.kind == Kind::image || field.kind == Kind::mask ||
        field.kind == Kind::polygons) {
      mixable.push_back(field.name);
    }
  }
  bool sound = true;
  for (const bool plain : {true, false}) {
    sound &= passes<Error, std::invalid_argument>([&] {
      Loader(dataset, {.batch_size = plain ? 1 : 3,
                       .seed = 0,
                       .transforms = plain ? std::vector<Transform>() : moved,
                       .fields = plain ? std::nullopt : std::optional(mixable),
                       .num_workers = 0})
          .peek();
    });
  }
  return sound;
}

}  // namespace dlcache::fuzz
