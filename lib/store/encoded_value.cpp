#include "store/encoded_value.hpp"

#include "codec/codec.hpp"

namespace dlcache {

EncodedValue::EncodedValue(const Field& field, const Extents& shape, Bytes values)
    : grid_{shape, {}}, borrowed_(values) {
  if (!is_large(field, values.size())) {
    return;
  }
  grid_ = choose_grid(field, shape);
  const Codec codec = field.codec.value_or(Codec::raw);
  // Raw chunks that are cut along the first axis alone already lie in order.
  const bool in_order =
      codec == Codec::raw && std::equal(shape.begin() + 1, shape.end(), grid_.chunk.begin() + 1);
  const Box all = whole(shape);
  std::vector<std::byte> tile;
  std::size_t offset = 0;
  if (!in_order) {
    owned_.reserve(values.size());  // Pages that compression saves are never touched.
  }
  grid_.for_each(all, [&](std::int64_t /*number*/, const Box& box) {
    const Extents lengths = shape_of(box);
    const std::size_t size = byte_size(field.dtype, lengths);
    if (!in_order) {
      tile.resize(size);
      copy_overlap(values.data(), all, tile.data(), box, size_of(field.dtype));
      encode_chunk(codec,
                   {field.kind, field.dtype, lengths, field.quality.value_or(kDefaultQuality)},
                   tile, owned_);
    }
    const Bytes stored = in_order ? values.subspan(offset, size) : Bytes(owned_).subspan(offset);
    chunks_.push_back({offset, stored.size(), size, checksum64(stored)});
    offset += stored.size();
  });
}

}  // namespace dlcache
