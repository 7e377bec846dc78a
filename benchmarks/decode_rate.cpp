// decode_rate CACHE SECONDS
// Decodes whole images of a cache in RAM, in random order, on one thread. Prints their bytes a
// second.
#include <iostream>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "dataset/dataset_impl.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

double measure(const Path& path, double duration) {
  const Dataset dataset(path, {.cache = CacheMode::ram});
  const DatasetImpl& data = *DatasetImpl::of(dataset);
  const std::size_t field = find_field(data.fields(), "image");
  const auto image = [&](std::int64_t index) { return data.cache->value(data.find(index), field); };
  // Only a first epoch computes checksums.
  for (std::int64_t index = 0; index < dataset.size(); ++index) {
    image(index).check();
  }
  std::vector<std::byte> pixels;
  Random random{0};
  std::size_t decoded = 0;
  const auto start = Clock::now();
  while (seconds(Clock::now() - start) < duration) {
    const StoredValue value = image(random.below(dataset.size()));
    const std::size_t bytes = byte_size(data.fields()[field].dtype, value.shape());
    pixels.resize(std::max(pixels.size(), bytes));
    value.read(whole(value.shape()), pixels.data());
    decoded += bytes;
  }
  return static_cast<double>(decoded) / seconds(Clock::now() - start);
}

}  // namespace
}  // namespace dlcache

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  std::cout << dlcache::measure(arguments.at(1), std::stod(arguments.at(2)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
