#include "packed_size.hpp"

#include "base/random.hpp"
#include "store/encoded_value.hpp"

namespace dlcache::cli {
namespace {

constexpr int kImagesToPack = 32;
/// Of a larger image, a random part of this size is packed.
constexpr std::int64_t kMaxPackedSide = 512;

double packed_bytes(const StoredValue& image, Field field, Random& random) {
  Box part = whole(image.shape());
  for (const std::size_t axis : {0U, 1U}) {
    const std::int64_t length = std::min(part[axis].size(), kMaxPackedSide);
    const std::int64_t start = random.below(part[axis].size() - length + 1);
    part[axis] = {start, start + length};
  }
  std::vector<std::byte> pixels(byte_size(field.dtype, shape_of(part)));
  image.read(part, pixels.data());
  field.codec = Codec::packed;
  const auto stored =
      static_cast<double>(EncodedValue(field, shape_of(part), pixels).stored_size());
  return stored / static_cast<double>(pixels.size()) *
         static_cast<double>(byte_size(field.dtype, image.shape()));
}

}  // namespace

std::optional<std::uint64_t> estimate_packed_bytes(const DatasetImpl& data) {
  const DatasetImpl& stored = data.stored();
  const std::vector<Field>& fields = stored.fields();
  Random random{0};
  double now = 0;
  double packed = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool changes = fields[i].kind == Kind::image && can_hold(Codec::packed, fields[i]) &&
                         (fields[i].codec == Codec::raw || fields[i].codec == Codec::zstd);
    for (int sample = 0; changes && sample < kImagesToPack; ++sample) {
      const StoredValue image =
          stored.cache->value(stored.find(random.below(stored.rows.size())), i);
      packed += packed_bytes(image, fields[i], random);
      for (const Chunk& chunk : image.chunks()) {
        now += static_cast<double>(chunk.stored_size);
      }
    }
  }
  if (now == 0) {
    return std::nullopt;
  }
  // The few images may be larger than the mean, but they cannot be more than the whole.
  const double share = std::min(now / kImagesToPack / stored.bytes_per_sample(), 1.0);
  return static_cast<std::uint64_t>(static_cast<double>(data.stored_bytes) *
                                    (1 - share + (share * packed / now)));
}

}  // namespace dlcache::cli
