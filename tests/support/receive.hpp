// What a caller does with a staged batch, on the simulated GPUs.
#pragma once

#include <array>

#include "dlcache/loader.hpp"
#include "support/simulation.hpp"
#include "support/values.hpp"

namespace dlcache::test {

/// The handle of one of a caller's three streams. The first is the default stream.
inline void* caller_stream(std::int64_t number) {
  static std::array<char, 3> addresses;
  return number == 0 ? nullptr : &addresses.at(static_cast<std::size_t>(number));
}

/// The whole batch. Its arrays must be kept until the stream's work has run.
inline Batch receive(const StagedBatch& staged, void* stream = nullptr) {
  Batch batch = staged.host;
  for (const Upload& upload : staged.uploads) {
    std::vector<void*> destinations;
    for (const ArrayLayout& layout : upload.arrays()) {
      Array& array = batch[layout.name] = make_array(layout.dtype, layout.shape);
      array.strides = layout.strides;
      std::ranges::fill(bytes_in(array), std::byte{0x5a});
      destinations.push_back(array.data.get());
    }
    upload.deliver(destinations, stream);
  }
  return batch;
}

/// The next batch, from the next epoch if need be.
inline StagedBatch take(Loader& loader) {
  if (loader.remaining() == 0) {
    loader.start_epoch();
  }
  return loader.next_staged().value_or(StagedBatch());
}

}  // namespace dlcache::test
