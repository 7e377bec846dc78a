// A value made ready for a shard. Encoding is the slow part of writing, and any thread may do it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "store/format.hpp"
#include "store/grid.hpp"

namespace dlcache {

/// Fills `out` with these indices of a value's first axis, in C order.
using ReadRows = std::function<void(Slice rows, std::span<std::byte> out)>;

class EncodedValue {
 public:
  /// `values` must suit the field, which has a codec. Unless `copies`, they must outlive this.
  EncodedValue(const Field& field, const Extents& shape, Bytes values);

  /// A large value that is only read and encoded by `stream`. `field` and `read` must outlive this.
  EncodedValue(const Field& field, const Extents& shape, const ReadRows& read);

  /// A large value whose chunks lie in the shard file `home`. It is laid out in its new shard as it
  /// was when it was encoded, for which it must say whether it was `streamed` then.
  EncodedValue(std::shared_ptr<const Path> home, const Grid& grid, std::span<const Chunk> chunks,
               bool streamed);

  /// If so, it has no `bytes`, and no `chunks` without a `home`.
  [[nodiscard]] bool streamed() const { return streamed_; }

  /// Null unless it lies in a shard file.
  [[nodiscard]] const std::shared_ptr<const Path>& home() const { return home_; }

  /// Reads the rows in order, holding one band of chunks at a time, and hands over each chunk. Not
  /// for a value with a `home`.
  void stream(const std::function<void(const Chunk&, Bytes)>& write) const;

  /// A small value's grid has no chunk shape.
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// A large value's chunks, with offsets into `bytes` or its `home`.
  [[nodiscard]] const std::vector<Chunk>& chunks() const { return chunks_; }

  /// A large value's stored chunks, or a small value's elements.
  [[nodiscard]] Bytes bytes() const { return copies() ? Bytes(owned_) : borrowed_; }

  [[nodiscard]] bool copies() const { return !owned_.empty(); }

  /// The size of its `bytes`, or of its chunks in its `home`.
  [[nodiscard]] std::uint64_t stored_size() const;

 private:
  Grid grid_;
  std::vector<Chunk> chunks_;
  Bytes borrowed_;
  std::vector<std::byte> owned_;
  const Field* field_ = nullptr;
  const ReadRows* read_ = nullptr;
  std::shared_ptr<const Path> home_;
  bool streamed_ = false;
};

}  // namespace dlcache
