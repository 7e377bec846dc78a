#include "compiler/estimate.hpp"

#include <cmath>
#include <map>

#include "base/machine.hpp"
#include "compiler/image_stream.hpp"

namespace dlcache {
namespace {

/// For each sample, beside its values and key: their index entries.
constexpr std::size_t kSampleOverhead = 56;
/// Its index entry, and the mean padding.
constexpr std::size_t kChunkOverhead = sizeof(Chunk) + (kChunkAlignment / 2);

struct Tally {
  double bytes = 0;
  double squares = 0;
  double seconds = 0;
  bool holds_images = true;
};

/// Returns 0 for a file that cannot be opened.
std::uint64_t bytes_in(const SourceFile& file) try {
  return file.name.empty() ? 0 : file.open()->size();
} catch (const Error&) {
  return 0;
}

/// The items are in the source's order, in which a compressed archive is quickest to read.
std::vector<SourceItem> choose_sample(const Source& source, std::size_t size,
                                      const Heartbeat& heartbeat) {
  if (source.summary().items == kUncounted) {
    fail(
        "{} has no length, so the size of its cache cannot be estimated. Build it without "
        "--dry-run",
        source.summary().description);
  }
  const bool is_random = source.summary().access == Access::random;
  std::map<std::uint64_t, std::pair<std::uint64_t, SourceItem>> chosen;
  std::uint64_t position = 0;
  source.for_each([&](SourceItem item) {
    heartbeat();
    // The largest hashes, since the smallest are the ones that end shards.
    const std::uint64_t rank = is_random ? checksum64(bytes_of(item.key)) : UINT64_MAX - position;
    chosen.emplace(rank, std::pair(position++, std::move(item)));
    if (chosen.size() > size) {
      chosen.erase(chosen.begin());
    }
  });
  std::map<std::uint64_t, SourceItem> in_order;
  for (auto& [rank, entry] : chosen) {
    in_order.insert(std::move(entry));
  }
  std::vector<SourceItem> items;
  items.reserve(in_order.size());
  for (auto& [place, item] : in_order) {
    items.push_back(std::move(item));
  }
  return items;
}

double stored_bytes_of_sample(const CompiledImage& image, std::span<const EncodedValue> values) {
  double bytes = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    // A value in rows has not been read, and counts as raw.
    const EncodedValue& value = values[i];
    bytes += static_cast<double>(
        value.streamed() ? byte_size(image.fields[i].dtype, value.grid().shape)
                         : value.bytes().size() + (value.chunks().size() * kChunkOverhead));
  }
  return bytes;
}

}  // namespace

Estimate estimate_build(const Source& source, const BuildOptions& options,
                        const std::vector<Codec>& codecs, std::size_t images, Observer& observer) {
  Estimate estimate;
  const auto heartbeat = [&] { observer.progress("estimating", estimate.sampled, 0); };
  std::vector<SourceItem> sample = choose_sample(source, images, heartbeat);

  std::vector<Tally> tallies(codecs.size());
  const auto consume = [&](CompiledImage& image) {
    ++estimate.sampled;
    if (image.item.problem.empty() && !image.prepared.size.empty()) {
      if (image.item.records == nullptr) {
        estimate.source_bytes += bytes_in(image.item.image()) + bytes_in(image.item.mask());
      }
      for (std::size_t i = 0; i < image.paired.size(); ++i) {
        estimate.source_bytes += bytes_in(image.item.paired(i));
      }
      estimate.sizes.push_back(image.prepared.size);
      estimate.has_scenes |= image.prepared.wants_tiles;
    }
    for (std::size_t i = 0; i < image.encoded.size(); ++i) {
      auto bytes = static_cast<double>(image.item.key.size() + kSampleOverhead);
      // Only some of a scene's rows were compiled.
      const double scale =
          image.prepared.is_scene()
              ? image.prepared.size.height / static_cast<double>(image.prepared.rows.size())
              : 1;
      bytes += scale * stored_bytes_of_sample(image, image.encoded[i]);
      tallies[i].holds_images = !image.encoded[i].empty();
      tallies[i].bytes += bytes;
      tallies[i].squares += bytes * bytes;
      tallies[i].seconds += scale * (image.decode_seconds + image.encode_seconds[i]);
    }
    if (!image.item.problem.empty()) {
      estimate.unreadable.push_back(std::move(image.item));
    }
  };
  // More jobs than cores would slow each image down, and finish no sooner.
  BuildOptions sampling = options;
  sampling.jobs = std::min(options.jobs, usable_cores());
  ImageStream stream(sampling, source.summary().fields, codecs, consume, heartbeat);
  for (SourceItem& item : sample) {
    stream.push(std::move(item));
  }
  stream.finish();

  const auto count = static_cast<double>(std::max<std::int64_t>(estimate.sampled, 1));
  const auto total = static_cast<double>(source.summary().items);
  estimate.source_bytes =
      static_cast<std::uint64_t>(static_cast<double>(estimate.source_bytes) / count * total);
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (!tallies[i].holds_images) {
      continue;
    }
    const double mean = tallies[i].bytes / count;
    const double variance = std::max((tallies[i].squares / count) - (mean * mean), 0.0);
    const double error = std::sqrt(variance / count * std::max(1 - (count / total), 0.0));
    estimate.codecs.push_back({
        codecs[i],
        static_cast<std::uint64_t>(mean * total),
        static_cast<std::uint64_t>(2 * error * total),
        tallies[i].seconds / count * total / sampling.jobs,
    });
  }
  return estimate;
}

}  // namespace dlcache
