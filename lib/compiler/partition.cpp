#include "compiler/partition.hpp"

#include <bit>
#include <map>

#include "compiler/image_stream.hpp"
#include "sources/skipping.hpp"
#include "store/shard_ends.hpp"

namespace dlcache {
namespace {

/// Looks for the cut in front of one part. Whether a sample ends a shard depends on its decoded
/// size, but those that do have the smallest hashes. So it compiles only the one with the smallest
/// in each stretch, and the stretches double in length away from the even cut.
class CutFinder {
 public:
  CutFinder(std::int64_t items, std::int64_t number, std::int64_t count)
      : even_(items * number / count), position_(even_) {
    if (number > 0 && number < count) {
      reach_ = {items * ((2 * number) - 1) / (2 * count), items * ((2 * number) + 1) / (2 * count)};
    }
    at_boundary_ = even_ == 0 || even_ == items;
  }

  /// `end` is the position just after the item.
  void offer(const SourceItem& item, std::int64_t end) {
    if (end <= reach_.start || end > reach_.stop || !item.problem.empty()) {
      return;
    }
    const auto distance = static_cast<std::uint64_t>(std::abs(end - even_));
    const std::uint64_t hash = checksum64(bytes_of(item.key));
    Candidate& best = stretches_[{static_cast<int>(std::bit_width(distance)), end > even_}];
    if (hash <= best.hash) {
      best = {hash, end, item};
    }
  }

  void decide(const SourceFields& declared, const BuildOptions& options,
              const Heartbeat& heartbeat) {
    for (auto& [stretch, candidate] : stretches_) {
      if (at_boundary_) {
        return;
      }
      const auto consume = [&, end = candidate.end](const CompiledImage& image) {
        if (image.item.problem.empty() && ends_shard(image.item.key, image.raw_bytes)) {
          position_ = end;
          at_boundary_ = true;
        }
      };
      heartbeat();
      ImageStream stream(options, declared, {Codec::raw}, consume, heartbeat);
      stream.push(std::move(candidate.item));
      stream.finish();
    }
  }

  [[nodiscard]] std::int64_t position() const { return position_; }
  [[nodiscard]] bool at_boundary() const { return at_boundary_; }

 private:
  struct Candidate {
    std::uint64_t hash = UINT64_MAX;
    std::int64_t end = 0;
    SourceItem item;
  };

  std::int64_t even_;
  std::int64_t position_;
  bool at_boundary_ = false;
  /// The items that the cut may follow. No two cuts share any.
  Slice reach_ = {0, 0};
  /// By distance, and then side.
  std::map<std::pair<int, bool>, Candidate> stretches_;
};

/// Of an item's annotations, without its image. None if they are bad.
Fingerprint fingerprint_unseen(const SourceItem& item) try {
  if (item.records != nullptr) {
    return fingerprint(item.values);
  }
  // Large enough that a layout cuts nothing off.
  constexpr FrameSize kAnyFrame = {1 << 16, 1 << 16};
  const FrameSize declared = item.declared_size;
  const FrameSize frame = declared.width > 0 && declared.height > 0 ? declared : kAnyFrame;
  return fingerprint(
      declared, item.annotations ? fingerprint_labels(item.annotations(frame)) : Fingerprint());
} catch (const Error& error) {
  check_storage(error);
  return {};
}

}  // namespace

ListingDigest::ListingDigest(const SourceSummary& summary) {
  const Fingerprint declared = fingerprint_fields(summary.fields);
  add_text(
      dump_json(Json::array({summary.items, summary.classes, summary.splits, summary.name_lists,
                             summary.number_lists, declared.high, declared.low})));
}

void ListingDigest::add(const SourceItem& item) {
  add_text(item.key);
  add_text(fmt::format("{} {} {}", item.label, item.image_id, item.splits.size()));
  for (const std::string& split : item.splits) {
    add_text(split);
  }
}

void ListingDigest::add_text(std::string_view text) {
  text_ += fmt::format("{}:{}", text.size(), text);
  if (text_.size() > std::size_t{1} << 16U) {
    text_ = value();
  }
}

std::string ListingDigest::value() const { return digest(bytes_of(text_)); }

void PartPlan::walk(JsonMembers& members) {
  members.required("listing", listing);
  members("annotations", annotations);
  members.required("start", start);
  members.required("stop", stop);
  members.required("ends_with_shard", ends_with_shard);
}

PartPlan plan_part(const Source& source, BuildPart part, const BuildOptions& options,
                   Observer& observer) {
  const SourceSummary& summary = source.summary();
  const auto heartbeat = [&] { observer.progress("finding the samples of this part", 0, 0); };
  CutFinder start(summary.items, part.number, part.count);
  CutFinder stop(summary.items, part.number + 1, part.count);
  ListingDigest listing(summary);
  Fingerprint annotations;
  std::int64_t seen = 0;
  source.for_each([&](const SourceItem& item) {
    heartbeat();
    listing.add(item);
    annotations += fingerprint(seen, fingerprint_unseen(item));
    start.offer(item, ++seen);
    stop.offer(item, seen);
  });
  if (seen != summary.items) {
    fail("the source had {} and now has {}. Build the parts after it has stopped changing",
         counted(summary.items, "image"), seen);
  }
  if (summary.access != Access::once) {
    start.decide(summary.fields, options, heartbeat);
    stop.decide(summary.fields, options, heartbeat);
  }
  return {listing.value(), fmt::format("{:016x}{:016x}", annotations.high, annotations.low),
          start.position(), stop.position(), stop.at_boundary()};
}

}  // namespace dlcache
