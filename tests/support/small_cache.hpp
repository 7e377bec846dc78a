// A cache of a few kB with each kind of file, field and chunk.
#pragma once

#include "codec/codec.hpp"
#include "dlcache/writer.hpp"
#include "support/every_kind.hpp"
#include "support/sealing.hpp"
#include "support/textures.hpp"

namespace dlcache::test {

inline constexpr std::int64_t kSmallCacheSamples = 3;

/// The last sample's pictures have two tiles. All have one size, and the labels lie within it.
inline Sample small_cache_sample(std::int64_t number) {
  Random random{static_cast<std::uint64_t>(number), 1};
  const std::int64_t height = 3 + number;
  const std::int64_t width = number == 2 ? 17 : 4;
  Sample sample = sample_of_every_kind(number);
  sample["image"] = noise(DType::uint8, {height, width, 3}, random);
  sample["depth"] = noise(DType::uint16, {height, width, 1}, random);
  if (number == 2) {  // Noise would not be packed.
    sample["image"] = texture(DType::uint8, {height, width, 3}, random);
    sample["depth"] = texture(DType::uint16, {height, width, 1}, random);
  }
  sample["mask"] = noise(DType::int32, {height, width}, random);
  sample["ragged"] = noise(DType::complex128, {number, 2, 1}, random);
  for (const char* name : {"boxes", "keypoints", "polygons"}) {
    for (std::size_t i = 0; float& value : sample[name].values<float>()) {
      const bool owner = name == std::string_view("polygons") && i % 4 >= 2;
      value = owner ? 0 : static_cast<float>(random.uniform(0, 1) + static_cast<double>(i % 4));
      ++i;
    }
  }
  return sample;
}

/// One shard, in which every field takes `codec`, or else zstd. Each key is the sample's number.
/// The split "train" is a range, and "listed" is a list of the same samples.
inline void write_small_cache(const Path& path, Codec codec) {
  std::vector<Field> fields = every_kind();
  for (Field& field : fields) {
    field.codec = can_hold(codec, field) ? codec : Codec::zstd;
    if (field.kind == Kind::image || field.kind == Kind::mask) {
      field.tile = 16;
    }
  }
  Writer writer(path, fields,
                {.classes = {"a", "b", "c"}, .metadata = R"({"flip_index": [1, 0]})"});
  for (std::int64_t i = 0; i < kSmallCacheSamples; ++i) {
    writer.add(view_of(small_cache_sample(i)), std::to_string(i));
  }
  writer.close();
  Manifest manifest = manifest_of(path);
  manifest.splits["listed"] = {
      kSmallCacheSamples, {}, write_sealed(path, FileRef::kSplit, split_file({0, 1, 2}))};
  write_file(path / kManifestName, write_manifest(manifest));
}

}  // namespace dlcache::test
