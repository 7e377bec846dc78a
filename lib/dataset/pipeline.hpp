// Plans the samples of a dataset: it finds their stored values, and runs the transforms on their
// plans. A pipeline is immutable, so any thread may use it.
#pragma once

#include <map>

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
  /// For each array that comes once for each view, this has its names, such as "image.0". A view
  /// that lacks the array has an empty name.
  using ViewArrays = std::map<std::string, std::vector<std::string>>;

  /// The transforms must have been checked. Each view of a MultiView among them is a branch.
  /// Throws std::invalid_argument if the transforms do not suit the fields.
  Pipeline(std::shared_ptr<const DatasetImpl> impl, std::span<const std::string> fields,
           const std::vector<Transform>& transforms, bool with_matrix);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = default;

  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }
  [[nodiscard]] ViewArrays view_arrays() const;

  /// Returns whether sample i of a batch of B reads the pixels of sample B - 1 - i.
  [[nodiscard]] bool pairs_samples() const { return pairs_samples_; }

  /// Returns whether a sample's values depend on its random numbers.
  [[nodiscard]] bool is_random() const { return is_random_; }
  /// Returns whether other samples are mixed into a sample.
  [[nodiscard]] bool mixes() const { return mixes_; }
  /// Returns whether planning runs a Callback, which is slow and renders pixels.
  [[nodiscard]] bool calls_back() const { return calls_back_; }
  /// Returns the number of plans for each sample, which is 1 unless the samples are clips.
  [[nodiscard]] std::size_t frames() const { return frames_; }

  /// Describes a field as this pipeline would put it into a batch if it came only once.
  [[nodiscard]] Output describe_field(const Field& field) const {
    return describe_field(field, 0, false);
  }

  /// Plans the samples `request(0)` to `request(count - 1)`, and then runs the batch steps. `count`
  /// is at least 1. The plans refer to this pipeline and to `reads`, which may be null. Throws
  /// Error, naming the sample, for one that the transforms cannot take.
  [[nodiscard]] BatchPlan plan(std::size_t count,
                               const std::function<SampleRequest(std::size_t)>& request,
                               Reads* reads) const;

  /// These three are the parts of `plan`. Any threads may plan different samples at once, each with
  /// its own `reads`. The batch steps take the draws of the batch's first sample.
  [[nodiscard]] BatchPlan empty_plan(std::size_t count) const {
    return {count * frames_, branches_.size(), stored_values_};
  }
  void plan_sample(BatchPlan& batch, std::size_t number, const SampleRequest& request,
                   Reads* reads) const;
  void run_batch_steps(BatchPlan& batch, const Random& first_draws) const;

  /// Adds to `reads` all that any plan of the sample could need.
  void request_all_reads(std::int64_t index, Reads& reads) const;

 private:
  struct Branch {
    SampleStep step;
    std::vector<BatchStep> batch_steps;
    bool needs_one_size = false;
    std::optional<transforms::PadInstances> padding;
    /// The images and labels that are loaded into its plans, under their fields' own names.
    std::vector<Output> inputs = {};
  };

  [[nodiscard]] Output describe_field(const Field& field, std::size_t branch, bool per_view) const;
  void add_outputs(std::span<const Field* const> loaded, const BindContext& context,
                   std::size_t branch, bool changes_labels);
  void add_transform_outputs(const BindContext& context, std::size_t branch);
  void locate(SamplePlan& plan, std::int64_t index, std::size_t frame, const Random& draws) const;
  [[nodiscard]] ValueSlice find_value(const SamplePlan& plan, const Output& output) const;
  void load_stored_values(const SamplePlan& plan) const;
  /// `is_own` is false for a sample that is only mixed into another.
  void load_branch(const SamplePlan& plan, std::size_t number, BranchPlan& branch,
                   bool is_own) const;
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
  bool sets_targets_ = false;
  bool pairs_samples_ = false;
  bool has_views_ = false;
  bool calls_back_ = false;
};

}  // namespace dlcache
