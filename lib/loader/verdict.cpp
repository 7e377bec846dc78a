#include "loader/verdict.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/machine.hpp"
#include "loader/options.hpp"
#include "store/advice.hpp"

namespace dlcache {
namespace {

/// Shares of the time spent waiting.
constexpr double kHarmless = 0.05;
constexpr double kStarved = 0.2;

double time_in(const WorkerTime& time_spent, std::string_view activity) {
  const auto found = std::ranges::find_if(
      time_spent.activities, [&](const auto& entry) { return entry.first == activity; });
  return found == time_spent.activities.end() ? 0 : found->second;
}

class Diagnosis {
 public:
  Diagnosis(const LoaderStats& stats, const LoaderFacts& facts)
      : f_(stats), c_(facts), work_(f_.time_spent.total()) {}

  [[nodiscard]] Verdict verdict() const {
    if (f_.for_python >= f_.waited / 2) {
      return python();
    }
    if (f_.for_upload >= f_.waited / 2) {
      return {
          "upload",
          "Uploads to the GPU are the bottleneck. Use smaller images, load fewer `fields`, or pass "
          "a dict as `device` to keep the fields that the model does not need on the CPU."};
    }
    if (c_.workers > 0 && f_.at_epoch_starts >= f_.waited / 2 &&
        f_.epoch_starts * 4 <= f_.batches) {
      return epoch_starts();
    }
    const bool for_storage = f_.for_storage >= (f_.waited - f_.for_python) / 2;
    if (is_stalling(for_storage)) {
      return stalls(for_storage);
    }
    if (for_storage) {
      return storage();
    }
    if (f_.time_spent.cpu_time < 0.6 * f_.time_spent.occupied) {
      return f_.time_spent.major_faults > f_.batches && c_.held_bytes > 0 ? evicted() : cores();
    }
    return time_in(f_.time_spent, kDecoding) >= work_ / 2 ? decoding() : transforms();
  }

 private:
  /// Between stalls there is time to spare, where a slow loader never rests. Groups of blocks come
  /// in bursts however slow the storage is, and so do the batches of many workers.
  [[nodiscard]] bool is_stalling(bool for_storage) const {
    if (c_.workers == 0 || (for_storage ? c_.reads_block_groups : f_.share_waited() >= 0.5)) {
      return false;
    }
    const double occupied = for_storage ? f_.reading : f_.time_spent.occupied / c_.workers;
    return f_.waits.sum_of_largest(0.1) >= 0.8 * f_.waited &&
           occupied - f_.waited < 0.8 * (f_.elapsed - f_.waited);
  }

  [[nodiscard]] Verdict python() const {
    return {"python", c_.maps ? "Your `map` function or `collate_fn` is the bottleneck, because it "
                                "runs on the training thread. Move its work into `transforms`, or "
                                "apply it to the whole batch at once."
                              : "Handing batches to Python is the bottleneck. Use larger batches, "
                                "or load fewer `fields`."};
  }

  [[nodiscard]] Verdict epoch_starts() const {
    return {"epoch_starts",
            c_.persistent ? "Most of the wait was for the first batch of each epoch, because the "
                            "batches that were prefetched for it had to be discarded. Call "
                            "set_epoch with consecutive numbers or not at all, and use "
                            "shuffle=True or dlcache.samplers instead of a sampler of your own."
                          : "Most of the wait was for the first batch of each epoch. Use "
                            "persistent_workers=True."};
  }

  [[nodiscard]] Verdict stalls(bool for_storage) const {
    const double step = (f_.elapsed - f_.waited) / static_cast<double>(f_.batches);
    const double depth = c_.prefetch + std::ceil(f_.waits.largest() / std::max(step, 1e-6));
    const std::string absorb =
        depth <= kMaxPrefetched
            ? fmt::format(
                  "prefetch_factor={} would hide these stalls, if there is enough memory for it.",
                  depth)
            : "These stalls are too long for prefetching to hide.";
    return {
        "stalls",
        fmt::format(
            "The loader keeps up on average, but a few batches stall for up to {:.3g} s {}. {}{}",
            f_.waits.largest(),
            for_storage ? "while they wait for the storage"
                        : "in the workers, because of large samples or busy cores",
            absorb,
            for_storage ? " If the cache is on a shared filesystem, copy it to a local disk with "
                          "`dlcache stage`."
                        : ""),
        for_storage && is_loading()};
  }

  [[nodiscard]] bool is_loading() const { return c_.held_bytes == c_.stored_bytes; }

  [[nodiscard]] Verdict storage() const {
    const std::string rate = human_bytes(static_cast<std::uint64_t>(
        static_cast<double>(f_.bytes_read) /
        std::max(c_.reads_block_groups ? f_.elapsed : f_.reading, 1e-6)));
    if (is_loading()) {
      return {"storage",
              fmt::format("The cache was still being read into RAM, at {}/s. This finishes during "
                          "the first epoch.",
                          rate),
              true};
    }
    std::vector<std::string> remedies;
    if (c_.stored_bytes <= c_.available_bytes / 4 * 3) {
      remedies.push_back(
          fmt::format(R"(use cache="ram", because the cache's {} would fit in memory)",
                      human_bytes(c_.stored_bytes)));
    } else if (c_.held_bytes < c_.available_bytes / 3 * 2) {
      remedies.push_back(fmt::format("raise ram_budget, because {} of memory is available",
                                     human_bytes(c_.available_bytes)));
    }
    if (c_.codec && !is_lossy(*c_.codec)) {
      remedies.push_back(
          c_.codec == Codec::raw
              ? fmt::format("rebuild the cache with --codec {} or jpeg", name_of(c_.other_codec))
              : "rebuild the cache with --codec jpeg");
    }
    if (!c_.reads_runs) {
      remedies.emplace_back(
          c_.mixes ? "use samplers.BlockShuffle, which reads the samples of a mosaic only once"
                   : "use samplers.BlockShuffle, if the disk is a spinning or network one");
    }
    remedies.emplace_back("copy the cache to a faster disk with `dlcache stage`");
    return {"storage",
            fmt::format("The storage is the bottleneck, at {}/s. You can {}.{}", rate,
                        fmt::join(remedies, "; or "), c_.codec == Codec::raw ? c_.recode : "")};
  }

  [[nodiscard]] static Verdict evicted() {
    return {"storage",
            "The system is evicting the cache from RAM, so the loader has to read it again. Set a "
            "smaller ram_budget, or give the job more memory."};
  }

  [[nodiscard]] Verdict cores() const {
    return {"cores",
            fmt::format(
                "The workers were running on a core for only {:.0f}% of their working time. {}",
                100 * f_.time_spent.cpu_time / f_.time_spent.occupied,
                c_.workers > c_.cores ? fmt::format("This process has only {}, so more workers "
                                                    "will not help. Request more cores.",
                                                    counted(c_.cores, "core"))
                                      : "Other threads or processes are using the cores. Request "
                                        "more cores, or lower OMP_NUM_THREADS if it is above 1.")};
  }

  [[nodiscard]] std::string more_workers() const {
    return c_.workers < c_.cores || c_.workers == 0
               ? fmt::format("Raise num_workers from {} to {}", c_.workers, c_.cores)
               : fmt::format("Give this process more than its {}", counted(c_.cores, "core"));
  }

  [[nodiscard]] Verdict decoding() const {
    return {"decoding",
            fmt::format(
                "Decoding is the bottleneck, and takes {:.0f}% of the workers' time. {}, or "
                "rebuild the cache with --codec {}.{}",
                100 * time_in(f_.time_spent, kDecoding) / work_, more_workers(),
                name_of(c_.codec.value_or(Codec::raw) == Codec::raw ? Codec::raw : c_.other_codec),
                c_.codec == Codec::raw ? "" : c_.recode)};
  }

  [[nodiscard]] Verdict transforms() const {
    std::pair<std::string_view, double> largest(kGeometry, 0);
    for (const auto& entry : f_.time_spent.activities) {
      largest = entry.first != kDecoding && entry.second > largest.second ? entry : largest;
    }
    const bool named = largest.first != kGeometry && largest.first != kPlanning;
    return {"transforms",
            fmt::format("The transforms are the bottleneck. The largest cost is {}, which takes "
                        "{:.0f}% of the workers' time. {}, or {}.",
                        largest.first, 100 * largest.second / std::max(work_, 1e-9), more_workers(),
                        named ? "apply that transform less often or after a crop"
                              : "store the images at a size closer to the one that you train at")};
  }

  const LoaderStats& f_;
  const LoaderFacts& c_;
  double work_;
};

/// Returns a smaller lossless codec for raw images, and a faster one for any others.
Codec codec_to_advise(const Field& image) {
  const bool packs = can_hold(Codec::packed, image);
  if (image.codec == Codec::raw) {
    return packs ? Codec::packed : Codec::zstd;
  }
  return packs && image.codec == Codec::zstd ? Codec::packed : Codec::raw;
}

}  // namespace

LoaderFacts LoaderFacts::of(const ResolvedConfig& resolved) {
  const DatasetImpl& impl = *resolved.impl;
  LoaderFacts found{
      .workers = resolved.options.num_workers.value_or(0),
      .cores = cores_for_this_rank(),
      .prefetch = resolved.options.prefetch_factor.value_or(0),
      .persistent = resolved.options.persistent_workers,
      .maps = resolved.collation != Collation::by_workers,
      .mixes = resolved.pipeline.mixes(),
      .codec = std::nullopt,
      .reads_runs = resolved.order->sampler<samplers::BlockShuffle>() != nullptr ||
                    (resolved.order->name() == "sequential" && !resolved.pipeline.mixes()),
      .reads_block_groups = resolved.reads_block_groups,
      .stored_bytes = impl.stored_bytes,
      .held_bytes = impl.options.ram_budget.value_or(impl.stored_bytes),
      .available_bytes = available_memory()};
  for (const Output& output : resolved.pipeline.outputs()) {
    if (output.field.kind == Kind::image) {
      found.codec = output.field.codec;
      found.other_codec = codec_to_advise(output.field);
    }
  }
  found.recode = recode_advice(impl.cache->path(), impl.cache->manifest(), found.other_codec);
  return found;
}

bool is_starved(const LoaderStats& stats) { return stats.share_waited() >= kStarved; }

Verdict diagnose(const LoaderStats& stats, const LoaderFacts& facts) {
  if (stats.batches < 2 || stats.elapsed <= 0) {
    return {"unknown", "The loader has not yielded enough batches for a diagnosis."};
  }
  const std::string waited =
      fmt::format("Training waited for batches {:.1f}% of the time.", 100 * stats.share_waited());
  if (stats.share_waited() < kHarmless) {
    return {"none", "The loader is not the bottleneck. " + waited +
                        " If the GPU is idle, profile the training step itself."};
  }
  Verdict verdict = Diagnosis(stats, facts).verdict();
  verdict.words = waited + " " + verdict.words;
  return verdict;
}

Json write_stats(const LoaderStats& stats, const LoaderFacts& facts) {
  Json passes = {{kGeometry, 0.0}};
  for (const auto& [activity, time] : stats.time_spent.activities) {
    if (activity != kPlanning && activity != kDecoding) {
      passes[std::string(activity)] = time;
    }
  }
  const Verdict verdict = diagnose(stats, facts);
  return {{"bottleneck", verdict.bottleneck},
          {"verdict", verdict.words},
          {"batches", stats.batches},
          {"samples", stats.samples},
          {"bytes_read", stats.bytes_read},
          {"wait",
           {{"share", stats.share_waited()},
            {"first_ms", 1e3 * stats.first_wait},
            {"median_ms", 1e3 * stats.waits.quantile(0.5)},
            {"p99_ms", 1e3 * stats.waits.quantile(0.99)},
            {"worst_ms", 1e3 * stats.waits.largest()}}},
          {"seconds",
           {{"elapsed", stats.elapsed},
            {"waiting", stats.waited},
            {"reading", stats.reading},
            {"planning", time_in(stats.time_spent, kPlanning)},
            {"decoding", time_in(stats.time_spent, kDecoding)},
            {"transforms", passes},
            {"python", stats.for_python},
            {"upload", stats.for_upload}}}};
}

}  // namespace dlcache
