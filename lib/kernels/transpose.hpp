// Transposes a matrix, for quarter turns and for converting between pixels and planes.
#pragma once

#include <cstdint>

namespace dlcache {

/// `from` has `rows` × `columns` elements of 1, 2 or 4 bytes, and `to` receives `columns` × `rows`.
/// Strides are the bytes from one row to the next, and may be negative.
struct Transposition {
  const void* from = nullptr;
  std::int64_t from_stride = 0;
  void* to = nullptr;
  std::int64_t to_stride = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t element_bytes = 1;
};

/// Nothing outside the two matrices is touched.
void transpose(const Transposition& job);

}  // namespace dlcache
