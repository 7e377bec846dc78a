// The plans of a sample and of a batch: all that rendering needs beside the stored bytes.
#pragma once

#include "base/errors.hpp"
#include "plan/branch_plan.hpp"
#include "store/cache.hpp"

namespace dlcache {

/// Where a sample, or one frame of a clip, lies among the stored samples.
struct FrameLocation {
  /// The index in the dataset, or in the dataset beneath if this is a view.
  std::int64_t row = 0;
  /// The rows and columns of a view's window. They may overhang the image.
  std::optional<std::array<Slice, 2>> window = std::nullopt;
  /// For a clip, these are the rows of the sequence that it is cut from.
  Slice sequence = {};
};

/// The plan of one sample. A clip has one of these for each frame. It owns nothing: the spans point
/// into its BatchPlan, and the cache and the reads must outlive it.
struct SamplePlan {
  /// The sample's index in the dataset that the loader was given.
  std::int64_t index = 0;
  FrameLocation location;
  const Cache* cache = nullptr;
  Record record;
  /// Collects the bytes to fetch from storage. If it is null, they are read through the mapping.
  Reads* reads = nullptr;
  /// Whether the transforms may have mixed other samples into this one.
  bool may_be_mixed = false;
  /// The values that no transform changes, which all branches share.
  std::span<ValueSlice> stored_values;
  /// One for each view of MultiView, or else just one.
  std::span<BranchPlan> branches;
};

/// Returns words such as `sample 3 ("cat/1.jpg")`, for a message.
std::string describe_sample(std::int64_t index, const Cache& cache, Record record);

inline std::string describe_sample(const SamplePlan& plan) {
  return describe_sample(plan.index, *plan.cache, plan.record);
}

/// Runs `body`, and puts the sample's name in front of any Error that it throws.
template <typename Body>
void naming_sample(const SamplePlan& plan, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    fail("{}{}: {}", describe_sample(plan), plan.may_be_mixed ? ", or a sample mixed into it" : "",
         error.what());
  }
}

/// Owns the plans of a batch. They share three allocations, since a batch of small rows would
/// otherwise spend most of its time allocating.
class BatchPlan {
 public:
  BatchPlan() = default;
  /// Makes empty plans, each with room for this many branches and stored values.
  BatchPlan(std::size_t plans, std::size_t branches, std::size_t stored_values);
  BatchPlan(BatchPlan&&) = default;
  BatchPlan& operator=(BatchPlan&&) = default;
  ~BatchPlan() = default;

  /// The frames of a clip follow each other.
  [[nodiscard]] std::span<SamplePlan> samples() { return samples_; }

 private:
  std::vector<SamplePlan> samples_;
  std::vector<BranchPlan> branches_;
  std::vector<ValueSlice> stored_values_;
};

}  // namespace dlcache
