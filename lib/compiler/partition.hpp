// Divides a source's items among the parts of a build.
#pragma once

#include <string>

#include "compiler/options.hpp"

namespace dlcache {

/// A digest of what a source lists: its keys, labels, splits, classes, metadata, kinds of label
/// and mask colours. No image or annotation is read for it.
class ListingDigest {
 public:
  explicit ListingDigest(const SourceSummary& summary);

  void add(const SourceItem& item);
  [[nodiscard]] std::string value() const;

 private:
  void add_text(std::string_view text);

  /// This holds the digest so far, followed by the text that has been added since.
  std::string text_;
};

/// Which items of its source a part holds. The part's manifest records this for the merge.
struct PartPlan {
  /// These two are digests of the whole source: its ListingDigest, and one of all its annotations.
  std::string listing;
  std::string annotations;
  /// These are positions among all of the source's items, readable or not.
  std::int64_t start = 0;
  std::int64_t stop = 0;
  /// This is false if a build of the whole source would not end a shard at `stop`.
  bool ends_with_shard = true;

  void walk(JsonMembers& members);
};

/// Neighbouring parts find the same boundary without communicating. It is a shard boundary near the
/// even split or, if there is none within half a part's length, the even split itself.
PartPlan plan_part(const Source& source, BuildPart part, const BuildOptions& options,
                   Observer& observer);

}  // namespace dlcache
