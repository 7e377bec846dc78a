// Plans the samples of a dataset: it finds their stored values, and runs the transforms on their
// plans. A pipeline is immutable, so any thread may use it.
#pragma once

#include "dataset/dataset_impl.hpp"
#include "transforms/bind_context.hpp"

namespace dlcache {

/// A sample to plan.
struct SampleRequest {
  std::int64_t index = 0;
  /// Everything that is random about the sample is a function of this.
  Random draws;
  /// Returns the index of a sample to mix in. It is called only if the transforms mix samples.
  std::function<std::int64_t(Random)> pick_partner = {};
};

class Pipeline {
 public:
  /// Each list of checked transforms is a branch, and there is at least one. The outputs of a later
  /// branch are those that transforms can change, with its number after the name, as in "image.1".
  /// Throws std::invalid_argument if the transforms do not suit the fields.
  Pipeline(std::shared_ptr<const DatasetImpl> impl, std::span<const std::string> fields,
           std::span<const std::vector<Transform>> branches, bool with_matrix);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }
  /// Returns whether a sample's values depend on its random numbers.
  [[nodiscard]] bool is_random() const { return is_random_; }
  /// Returns whether other samples are mixed into a sample.
  [[nodiscard]] bool mixes() const { return mixes_; }
  /// Returns the number of plans for each sample, which is 1 unless the samples are clips.
  [[nodiscard]] std::size_t frames() const { return frames_; }

  /// Describes a field as this pipeline's first branch would put it into a batch.
  [[nodiscard]] Output describe_field(const Field& field) const { return describe_field(field, 0); }

  /// Plans the samples `request(0)` to `request(count - 1)`, and then runs the batch steps. `count`
  /// is at least 1. The plans refer to this pipeline and to `reads`, which may be null. Throws
  /// Error, naming the sample, for one that the transforms cannot take.
  [[nodiscard]] BatchPlan plan(std::size_t count,
                               const std::function<SampleRequest(std::size_t)>& request,
                               Reads* reads) const;

  /// Adds to `reads` all that any plan of the sample could need.
  void request_all_reads(std::int64_t index, Reads& reads) const;

 private:
  struct Branch {
    SampleStep step;
    std::vector<BatchStep> batch_steps;
    bool needs_one_size = false;
    std::optional<transforms::PadInstances> padding;
  };

  [[nodiscard]] Output describe_field(const Field& field, std::size_t branch) const;
  void add_outputs(std::span<const Field* const> loaded, const BindContext& context,
                   std::size_t branch, bool changes_labels);
  void locate(SamplePlan& plan, std::int64_t index, std::size_t frame, const Random& draws) const;
  [[nodiscard]] ValueSlice find_value(const SamplePlan& plan, const Output& output) const;
  void load_stored_values(const SamplePlan& plan) const;
  void load_branch(const SamplePlan& plan, std::size_t number, BranchPlan& branch) const;
  void plan_branch(const SampleRequest& request, std::size_t number,
                   std::span<SamplePlan> frames) const;

  std::shared_ptr<const DatasetImpl> impl_;
  std::vector<Branch> branches_;
  std::vector<Output> outputs_;
  std::size_t stored_values_ = 0;
  std::size_t frames_ = 1;
  Fills window_fills_;
  bool is_random_ = false;
  bool mixes_ = false;
};

}  // namespace dlcache
