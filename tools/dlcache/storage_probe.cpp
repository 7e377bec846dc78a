#include "storage_probe.hpp"

#include <mntent.h>

#include <algorithm>
#include <array>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "batch/buffer_pool.hpp"

namespace dlcache::cli {
namespace {

class Probe final : public Job {
 public:
  Probe(const Cache& cache, std::int64_t piece, Clock::time_point end)
      : cache_(&cache),
        piece_(round_up(piece, Pages::kAlignment)),
        end_(end),
        memory_(
            std::make_shared<BufferPool>()->take(static_cast<std::size_t>(kMaxReaders * piece_))) {}

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::size_t prepare() override { return 0; }
  [[nodiscard]] std::size_t reads() const override { return kMaxReaders; }

  void read(std::size_t number) override {
    const Manifest& manifest = cache_->manifest();
    std::byte* out = memory_.get() + (static_cast<std::int64_t>(number) * piece_);
    Random random{number};
    do {
      const std::size_t shard = cache_->find(random.below(manifest.samples())).shard;
      Pages& pages = cache_->file(shard, manifest.shards[shard].pixels.has_value()).pages();
      const std::int64_t size = std::ssize(pages.bytes());
      const std::int64_t at = random.below(divide_up(size, piece_)) * piece_;
      pages.copy({at, std::min(at + piece_, round_up(size, Pages::kAlignment))}, out);
      bytes_ += std::min(piece_, size - at);
    } while (Clock::now() < end_);
  }

  const Cache* cache_;
  std::int64_t piece_;
  Clock::time_point end_;
  /// In huge pages as a loader's is, which matters to the rate. It is large enough to be aligned.
  std::shared_ptr<std::byte> memory_;
  std::atomic<std::int64_t> bytes_ = 0;
};

}  // namespace

std::string filesystem_of(const Path& path) {
  const Path own = std::filesystem::canonical(path);
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "r"),
                                                    ::endmntent);
  std::string type = "unknown";
  std::size_t longest = 0;
  std::array<char, 16384> text = {};
  for (mntent entry = {};
       table && ::getmntent_r(table.get(), &entry, text.data(), text.size()) != nullptr;) {
    const Path point = entry.mnt_dir;
    if (std::ranges::mismatch(point, own).in1 == point.end() && point.native().size() >= longest) {
      longest = point.native().size();
      type = entry.mnt_type;
    }
  }
  return type;
}

double measure_reads(const Cache& cache, std::int64_t piece, double time) {
  const auto start = Clock::now();
  const auto probe = std::make_shared<Probe>(
      cache, piece,
      start + std::chrono::round<Clock::duration>(std::chrono::duration<double>(time)));
  JobQueue queue(0);
  queue.push(probe);
  queue.wait(*probe, std::chrono::milliseconds::max());
  probe->rethrow();
  return static_cast<double>(probe->bytes()) / seconds(Clock::now() - start);
}

}  // namespace dlcache::cli
