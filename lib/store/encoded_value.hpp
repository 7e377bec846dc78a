// An EncodedValue is ready for a shard. Encoding is the slow part of writing; any thread may do it.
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
  /// Encodes `values`, which must suit the field. The field must have a codec. Unless `copies()` is
  /// true, `values` must outlive this.
  EncodedValue(const Field& field, const Extents& shape, Bytes values);

  /// Defers reading and encoding a large value to `stream`. `field` and `read` must outlive this.
  EncodedValue(const Field& field, const Extents& shape, const ReadRows& read);

  /// Reuses a large value whose chunks lie in the shard file `old_shard`. `streamed` says whether
  /// it was streamed when it was encoded, so that the new shard can lay it out in the same way.
  EncodedValue(std::shared_ptr<const Path> old_shard, const Grid& grid,
               std::span<const Chunk> chunks, bool streamed);

  /// A streamed value has no `bytes`. It has `chunks` only if it has an `old_shard`.
  [[nodiscard]] bool streamed() const { return streamed_; }

  /// Returns the shard file that holds the value's chunks, or null if there is none.
  [[nodiscard]] const std::shared_ptr<const Path>& old_shard() const { return old_shard_; }

  /// Reads the rows in order, one band of chunks at a time, and passes each encoded chunk to
  /// `write`. The value must not have an `old_shard`.
  void stream(const std::function<void(const Chunk&, Bytes)>& write) const;

  /// A small value's grid has no chunk shape.
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// Returns a large value's chunks. Their offsets point into `bytes` or into its `old_shard`.
  [[nodiscard]] const std::vector<Chunk>& chunks() const { return chunks_; }

  /// Returns a large value's stored chunks, or a small value's elements.
  [[nodiscard]] Bytes bytes() const { return copies() ? Bytes(owned_) : borrowed_; }

  [[nodiscard]] bool copies() const { return !owned_.empty(); }

  /// Returns the size of the value's `bytes`, or of its chunks in its `old_shard`.
  [[nodiscard]] std::uint64_t stored_size() const;

 private:
  Grid grid_;
  std::vector<Chunk> chunks_;
  Bytes borrowed_;
  std::vector<std::byte> owned_;
  const Field* field_ = nullptr;
  const ReadRows* read_ = nullptr;
  std::shared_ptr<const Path> old_shard_;
  bool streamed_ = false;
};

}  // namespace dlcache
