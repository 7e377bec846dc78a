#include "device/self_check.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <vector>

#include "base/errors.hpp"
#include "base/fork.hpp"
#include "base/random.hpp"
#include "device/gpu.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {
namespace {

// An image has enough pixels for two blocks of threads, and does not divide evenly among them.
constexpr std::size_t kImages = 2;
constexpr std::size_t kPixels = 1031;
constexpr std::size_t kChannels = 3;
constexpr std::size_t kValues = kImages * kPixels * kChannels;

/// The test data is a row of regions, each with room for the images in any dtype.
constexpr std::size_t kRegionBytes = std::size_t{32} << 10U;
static_assert(kValues * sizeof(float) <= kRegionBytes);

// The inputs come first. Then each of the 32 conversions and the two copies has a region to fill.
constexpr std::size_t kIntegers = 0;
constexpr std::size_t kFloats = kRegionBytes;
constexpr std::size_t kFactors = 2 * kRegionBytes;
constexpr std::size_t kResults = 3 * kRegionBytes;
constexpr std::size_t kTotalBytes = kResults + (34 * kRegionBytes);

std::vector<std::byte> make_test_data() {
  Random random{1};
  std::vector<std::byte> data(kTotalBytes);
  std::ranges::generate(std::span(data).subspan(kIntegers, kRegionBytes),
                        [&] { return static_cast<std::byte>(random.bits()); });
  std::vector<float> floats(kValues);
  std::ranges::generate(floats, [&] { return static_cast<float>(random.uniform(-300, 300)); });
  std::ranges::copy(std::as_bytes(std::span(floats)), &data[kFloats]);
  constexpr std::array kScalesAndBiases = {0.0171F, 0.0175F, 0.0174F, -2.118F, -2.036F, -1.804F};
  std::ranges::copy(std::as_bytes(std::span(kScalesAndBiases)), &data[kFactors]);
  return data;
}

/// Calls `run` with a job for each kernel and layout. The jobs read and write the test data at
/// `data`, which may be on the host or on the GPU.
template <typename Run>
void for_each_job(std::byte* data, const Run& run) {
  using enum Element;
  std::byte* result = data + kResults;
  for (const Element from : {uint8, uint16, int16, float32}) {
    for (const Element to : {from, float16, bfloat16, float32}) {
      for (const bool planar : {false, true}) {
        run(Conversion{.from = data + (from == float32 ? kFloats : kIntegers),
                       .to = result,
                       .from_type = from,
                       .to_type = to,
                       .planar = planar,
                       .images = kImages,
                       .pixels = kPixels,
                       .channels = kChannels,
                       .factors = reinterpret_cast<const float*>(data + kFactors)});
        result += kRegionBytes;
      }
    }
  }
  // One destination is aligned, and the other is not.
  run(Copies{
      {{data + kIntegers, result, kValues}, {data + kIntegers, result + kRegionBytes + 1, kValues}},
      2});
}

constexpr ThreadPlace kOnlyThread = {0, 1, 0, 1};

void run_on_cpu(const Copies& job) { copy_share(job, kOnlyThread); }

void run_on_cpu(const Conversion& job) {
  with_elements(job, [&]<typename From, typename To>(From /*from*/, To /*to*/) {
    convert_share<From, To>(job, kOnlyThread);
  });
}

/// Returns `data` as the GPU's kernels leave it.
std::vector<std::byte> run_on_gpu(Gpu& gpu, std::span<const std::byte> data) {
  const auto stream = gpu.make_stream();
  const auto event = gpu.make_event();
  const auto pinned = gpu.allocate_pinned(data.size());
  const auto device = gpu.allocate_device(data.size());
  if (!pinned || !device) {
    throw OutOfGpuMemory(
        fmt::format("cannot allocate {} of {} memory for dlcache's check of the GPU",
                    human_bytes(data.size()), pinned ? "GPU" : "pinned"));
  }
  const auto finish = [&] {
    gpu.record(stream.get(), event.get());
    gpu.synchronize(event.get());
  };
  std::ranges::copy(data, pinned.get());
  gpu.upload(stream.get(), pinned.get(), device.get(), data.size());
  try {
    for_each_job(device.get(), [&](const auto& job) { gpu.launch(stream.get(), job); });
    gpu.download(stream.get(), device.get(), pinned.get(), data.size());
  } catch (const Error&) {
    finish();  // The queued work still uses the memory that is about to be freed.
    throw;
  }
  finish();
  return {pinned.get(), pinned.get() + data.size()};
}

std::optional<std::string> find_fault(int index) {
  try {
    const auto gpu = open_gpu(index);
    std::vector<std::byte> expected = make_test_data();
    const std::vector<std::byte> found = run_on_gpu(*gpu, expected);
    for_each_job(expected.data(), [](const auto& job) { run_on_cpu(job); });
    if (found != expected) {
      return fmt::format("dlcache's kernels compute different values on cuda:{} than on the CPU",
                         index);
    }
    return std::nullopt;
  } catch (const OutOfGpuMemory&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

std::optional<std::string> check_gpu(int index) {
  // A forked child cannot use its parent's GPUs, so it gets answers of its own.
  const std::pair key(fork_generation(), index);
  std::unique_lock lock(fork_safe_mutex());
  static std::map<std::pair<std::uint64_t, int>, std::optional<std::string>> answers;
  if (const auto known = answers.find(key); known != answers.end()) {
    return known->second;
  }
  lock.unlock();
  auto fault = find_fault(index);
  lock.lock();
  return answers.try_emplace(key, std::move(fault)).first->second;
}

}  // namespace dlcache
