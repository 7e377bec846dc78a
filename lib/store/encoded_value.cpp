#include "store/encoded_value.hpp"

#include "codec/codec.hpp"

namespace dlcache {
namespace {

/// Enough rows that a slow source's cost for each call does not count.
constexpr std::int64_t kMinBandBytes = std::int64_t{8} << 20U;

/// Appends the stored form of the chunk `box` to `out`. `values` holds `held`.
void encode_box(const Field& field, const Box& box, Bytes values, const Box& held,
                std::vector<std::byte>& tile, std::vector<std::byte>& out) {
  const Extents lengths = shape_of(box);
  tile.resize(byte_size(field.dtype, lengths));
  copy_overlap(values.data(), held, tile.data(), box, size_of(field.dtype));
  type_of(field.codec.value_or(Codec::raw))
      .encode({field.kind, field.dtype, lengths, field.quality.value_or(kDefaultQuality)}, tile,
              out);
}

}  // namespace

EncodedValue::EncodedValue(const Field& field, const Extents& shape, Bytes values)
    : grid_{shape, {}}, borrowed_(values) {
  if (!is_large(field, values.size())) {
    return;
  }
  grid_ = choose_grid(field, shape);
  // Raw chunks that are cut along the first axis alone already lie in order.
  const bool in_order = field.codec.value_or(Codec::raw) == Codec::raw &&
                        std::equal(shape.begin() + 1, shape.end(), grid_.chunk.begin() + 1);
  const Box all = whole(shape);
  std::vector<std::byte> tile;
  std::size_t offset = 0;
  if (!in_order) {
    owned_.reserve(values.size());  // Pages that compression saves are never touched.
  }
  grid_.for_each(all, [&](std::int64_t /*number*/, const Box& box) {
    const std::size_t size = byte_size(field.dtype, shape_of(box));
    if (!in_order) {
      encode_box(field, box, values, all, tile, owned_);
    }
    const Bytes stored = in_order ? values.subspan(offset, size) : Bytes(owned_).subspan(offset);
    chunks_.push_back({offset, stored.size(), size, checksum64(stored)});
    offset += stored.size();
  });
}

EncodedValue::EncodedValue(const Field& field, const Extents& shape, const ReadRows& read)
    : grid_(choose_grid(field, shape)), field_(&field), read_(&read), streamed_(true) {}

EncodedValue::EncodedValue(std::shared_ptr<const Path> old_shard, const Grid& grid,
                           std::span<const Chunk> chunks, bool streamed)
    : grid_(grid),
      chunks_(chunks.begin(), chunks.end()),
      old_shard_(std::move(old_shard)),
      streamed_(streamed) {}

std::uint64_t EncodedValue::stored_size() const {
  std::uint64_t size = chunks_.empty() ? bytes().size() : 0;
  for (const Chunk& chunk : chunks_) {
    size += chunk.stored_size;
  }
  return size;
}

void EncodedValue::stream(const std::function<void(const Chunk&, Bytes)>& write) const {
  const std::int64_t rows = grid_.shape[0];
  const auto row_bytes = static_cast<std::int64_t>(byte_size(field_->dtype, grid_.shape)) / rows;
  const std::int64_t step = round_up(divide_up(kMinBandBytes, row_bytes), grid_.chunk[0]);
  const auto memory = allocate(static_cast<std::size_t>(std::min(step, rows) * row_bytes));
  std::vector<std::byte> tile;
  std::vector<std::byte> stored;
  Box band = whole(grid_.shape);
  for (std::int64_t start = 0; start < rows; start += step) {
    band[0] = {start, std::min(start + step, rows)};
    const std::span values(memory.get(), static_cast<std::size_t>(band[0].size() * row_bytes));
    (*read_)(band[0], values);
    grid_.for_each(band, [&](std::int64_t /*number*/, const Box& box) {
      stored.clear();
      encode_box(*field_, box, values, band, tile, stored);
      write({0, stored.size(), tile.size(), checksum64(stored)}, stored);
    });
  }
}

}  // namespace dlcache
